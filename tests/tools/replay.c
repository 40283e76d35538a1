/* A bare client: sends the datagrams that madmeter has recorded, in a sweep's windows, and waits for their
 * replies. It reads nothing of them.
 *
 *   replay FILE
 */
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAD = 256, MOST = 1 << 20 };

static int is_smp(void* umad) { return ((uint8_t*)umad_get_mad(umad))[1] == 0x81; }

int main(int argc, char** argv) {
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  const int port = umad_open_port(NULL, 0);
  if (!file || port < 0) return 2;
  const int agents[] = {umad_register(port, 0x04, 1, 0, NULL), umad_register(port, 0x81, 1, 0, NULL)};
  const size_t size = umad_size() + MAD;
  char* all = malloc(MOST * size);
  char* reply = malloc(size);
  const size_t count = fread(all, size, MOST, file);
  int room[] = {64, 16};
  size_t next[] = {0, 0};
  for (size_t answered = 0; answered < count; ++answered) {
    for (int kind = 0; kind < 2; ++kind) {
      for (; room[kind] > 0 && next[kind] < count; ++next[kind]) {
        char* umad = all + next[kind] * size;
        if (is_smp(umad) != kind) continue;
        if (umad_send(port, agents[kind], umad, MAD, 200, 0) != 0) return 1;
        --room[kind];
      }
    }
    int length = MAD;
    if (umad_recv(port, reply, &length, 5000) < 0) return 1;
    ++room[is_smp(reply)];
  }
  printf("%zu datagrams answered\n", count);
  return 0;
}
