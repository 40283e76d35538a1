/* Preloaded, it refuses the umad device as the kernel refuses a user without permission. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

int open(const char* path, int flags, ...) {
  if (strstr(path, "/dev/infiniband/umad")) {
    errno = EACCES;
    return -1;
  }
  va_list rest;
  va_start(rest, flags);
  const unsigned mode = va_arg(rest, unsigned);
  va_end(rest);
  int (*real)(const char*, int, ...) = dlsym(RTLD_NEXT, "open");
  return real(path, flags, mode);
}
