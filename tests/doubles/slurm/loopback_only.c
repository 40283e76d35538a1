// slurmctld listens on every address, even with NoCtldInAddrAny. Preloaded, this keeps it on loopback.
#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr* address, socklen_t size) {
  if (address->sa_family == AF_INET6) {
    errno = EAFNOSUPPORT;
    return -1;
  }
  if (address->sa_family != AF_INET) return (int)syscall(SYS_bind, socket, address, size);
  struct sockaddr_in local = *(const struct sockaddr_in*)address;
  local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return (int)syscall(SYS_bind, socket, &local, sizeof local);
}
