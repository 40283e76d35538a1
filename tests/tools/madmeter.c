/* Counts the management datagrams that a program sends through libibumad, and can delay replies.
 *
 *   cc -O2 -shared -fPIC madmeter.c -o madmeter.so -ldl -lpthread
 *   LD_PRELOAD=./madmeter.so:libumad2sim.so MADMETER_OUT=FILE MADMETER_DELAY_US=100 PROGRAM
 *
 * At exit, and once a second while sending, FILE (default: standard error, at exit only) gets
 * one JSON line. The delay is a fixed round trip per datagram: pipelined requests overlap.
 * MADMETER_LOSS=10 drops that percentage of the datagrams in silence, which ibsim's own losses are not.
 * MADMETER_RECORD=FILE saves them all, for replay.c.
 * MADMETER_IS_SM=1 has the port say IsSM from the first datagram on.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

enum {
  SLOTS = 1 << 16,
  SUBN_LID = 0x01,
  SUBN_DIRECT = 0x81,
  PERF = 0x04,
  METHOD_GET = 0x01,
  METHOD_SET = 0x02
};

extern void* umad_get_mad(void* umad) __attribute__((weak));
extern size_t umad_size(void) __attribute__((weak));
extern int umad_status(void* umad) __attribute__((weak));

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t sent_at[2][SLOTS], last_report;
static long smp, pma, other, sets, in_flight[2], peak[2];

static int64_t now_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static int is_smp(const uint8_t* mad) { return mad[1] == SUBN_LID || mad[1] == SUBN_DIRECT; }
static int64_t* slot(const uint8_t* mad) { return &sent_at[is_smp(mad)][mad[14] << 8 | mad[15]]; }

__attribute__((destructor)) static void report(void) {
  if (smp + pma + other == 0) return;
  const char* path = getenv("MADMETER_OUT");
  FILE* out = path ? fopen(path, "w") : stderr;
  if (!out) return;
  fprintf(out, "{\"smp\":%ld,\"pma\":%ld,\"other\":%ld,\"sets\":%ld,\"peak_smp\":%ld,\"peak_other\":%ld}\n",
          smp, pma, other, sets, peak[1], peak[0]);
  if (path) fclose(out);
}

static void record(const void* umad, int length) {
  static int is_known;
  static FILE* file;
  if (!is_known && getenv("MADMETER_RECORD")) file = fopen(getenv("MADMETER_RECORD"), "wb");
  is_known = 1;
  if (file) fwrite(umad, umad_size() + length, 1, file);
}

static int says_is_sm(void) {
  static int is_set = -1;
  if (is_set < 0) is_set = getenv("MADMETER_IS_SM") != NULL;
  return is_set;
}

/* OpenSM asks a new manager at once, and ibsim's library crashes on a class that has no agent yet. So its own
 * SIM_SET_ISSM comes too early. */
static void say_is_sm(void) {
  if (says_is_sm() && open("/dev/infiniband/issm0", O_RDONLY) < 0) abort();
}

int umad_send(int port, int agent, void* umad, int length, int timeout_ms, int retries) {
  static int (*real)(int, int, void*, int, int, int);
  if (!real) real = dlsym(RTLD_NEXT, "umad_send");
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, say_is_sm);
  const uint8_t* mad = umad_get_mad(umad);
  const int kind = is_smp(mad);
  pthread_mutex_lock(&lock);
  ++*(kind ? &smp : mad[1] == PERF ? &pma : &other);
  sets += mad[3] == METHOD_SET;
  if (++in_flight[kind] > peak[kind]) peak[kind] = in_flight[kind];
  const int64_t now = *slot(mad) = now_ns();
  if (now - last_report > 1000000000LL && getenv("MADMETER_OUT")) last_report = now, report();
  record(umad, length);
  static unsigned seed = 1;
  static int loss = -1;
  if (loss < 0) loss = getenv("MADMETER_LOSS") ? atoi(getenv("MADMETER_LOSS")) : 0;
  const int is_lost = rand_r(&seed) % 100 < loss;
  in_flight[kind] -= is_lost;
  pthread_mutex_unlock(&lock);
  return is_lost ? 0 : real(port, agent, umad, length, timeout_ms, retries);
}

/* The kernel refuses an SMP that no program has claimed. ibsim hands it to a client that says IsSM, and
 * OpenSM then waits for ever. */
static int refuse(int port, int agent, void* umad) {
  uint8_t* mad = umad_get_mad(umad);
  if (!is_smp(mad) || mad[3] != METHOD_GET || umad_status(umad) != 0) return 0;
  mad[3] |= 0x80;
  mad[4] = mad[1] == SUBN_DIRECT ? 0x80 : 0;
  mad[5] = 0x0c;
  ((int (*)(int, int, void*, int, int, int))dlsym(RTLD_NEXT, "umad_send"))(port, agent, umad, 256, 0, 0);
  return 1;
}

int umad_recv(int port, void* umad, int* length, int timeout_ms) {
  static int (*real)(int, void*, int*, int);
  static int64_t delay = -1;
  if (!real) real = dlsym(RTLD_NEXT, "umad_recv");
  if (delay < 0) delay = getenv("MADMETER_DELAY_US") ? atol(getenv("MADMETER_DELAY_US")) * 1000 : 0;
  int result = real(port, umad, length, timeout_ms);
  while (result >= 0 && says_is_sm() && refuse(port, result, umad))
    result = real(port, umad, length, timeout_ms);
  if (result < 0) return result;
  const uint8_t* mad = umad_get_mad(umad);
  pthread_mutex_lock(&lock);
  if (in_flight[is_smp(mad)] > 0) --in_flight[is_smp(mad)];
  const int64_t due = *slot(mad) + delay;
  pthread_mutex_unlock(&lock);
  if (delay && due > now_ns()) {
    prctl(PR_SET_TIMERSLACK, 1);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){due / 1000000000, due % 1000000000},
                    NULL);
  }
  return result;
}
