// A libibverbs with one adapter, mlx5_0, whose events come from the FIFO `events` in the current folder.

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct context {
  const char* device;
  void* operations[32];
  int command_descriptor;
  int event_descriptor;
};

const char** ibv_get_device_list(int* count) {
  static const char* devices[] = {"mlx5_0", NULL};
  if (count) *count = 1;
  return devices;
}

void ibv_free_device_list(const char** devices) { (void)devices; }

const char* ibv_get_device_name(const char* device) { return device; }

struct context* ibv_open_device(const char* device) {
  struct context* context = malloc(sizeof *context);
  *context = (struct context){.device = device, .event_descriptor = open("events", O_RDWR | O_CLOEXEC)};
  return context;
}

int ibv_close_device(struct context* context) {
  close(context->event_descriptor);
  free(context);
  return 0;
}
