/* Preloaded, it gives one program a bad day, by files in its working directory.
 *
 *   disk-full    while this exists, SQLite's writes fail for lack of space
 *   clock-step   holds the seconds that are added to the time of day
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  if (access("disk-full", F_OK) != 0) return syscall(SYS_pwrite64, file, bytes, size, offset);
  errno = ENOSPC;
  return -1;
}

/* By bare system calls, since it also runs while an allocator or a sanitizer starts. */
int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = (int)syscall(SYS_clock_gettime, clock, time);
  const int error = errno;
  const long file = clock == CLOCK_REALTIME ? syscall(SYS_openat, AT_FDCWD, "clock-step", O_RDONLY) : -1;
  if (file >= 0) {
    char text[32] = {0};
    if (syscall(SYS_read, file, text, sizeof(text) - 1) > 0) time->tv_sec += atol(text);
    syscall(SYS_close, file);
  }
  errno = error;
  return result;
}
