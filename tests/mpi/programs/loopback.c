/* Preloaded into mpirun, which listens on every address whatever oob_tcp_if_include says. A network namespace
 * would do too, but few containers permit one. */
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int descriptor, const struct sockaddr* address, socklen_t size_bytes) {
  struct sockaddr_in four;
  struct sockaddr_in6 six;
  if (address->sa_family == AF_INET && size_bytes >= sizeof four) {
    four = *(const struct sockaddr_in*)address;
    four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return (int)syscall(SYS_bind, descriptor, &four, sizeof four);
  }
  if (address->sa_family == AF_INET6 && size_bytes >= sizeof six) {
    six = *(const struct sockaddr_in6*)address;
    six.sin6_addr = in6addr_loopback;
    return (int)syscall(SYS_bind, descriptor, &six, sizeof six);
  }
  return (int)syscall(SYS_bind, descriptor, address, size_bytes);
}
