#include "probes/snmp/traps.h"

#include <fmt/core.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "probes/snmp/addresses.h"

namespace fabscope::snmp {

TrapSocket::TrapSocket(const std::string& listen) {
  constexpr int kTrapPort = 162;
  const Endpoint own = list_endpoints({listen}, kTrapPort).at(0);
  const addrinfo wanted{.ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(own.host.c_str(), std::to_string(own.port).c_str(), &wanted, &found);
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  if (error == 0) socket_.number = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (error != 0 || socket_.number < 0 || bind(socket_.number, found->ai_addr, found->ai_addrlen) != 0) {
    throw Error(fmt::format("cannot listen for traps on {}: {}", own.text(),
                            error != 0 ? gai_strerror(error) : std::strerror(errno)));
  }
}

std::set<std::string> TrapSocket::senders() const {
  constexpr int kWaitMs = 100;
  constexpr int kMostAtOnce = 10'000;
  std::set<std::string> addresses;
  pollfd waiting{socket_.number, POLLIN, 0};
  poll(&waiting, 1, kWaitMs);
  for (int count = 0; count < kMostAtOnce; ++count) {
    sockaddr_storage sender{};
    socklen_t length = sizeof sender;
    auto* generic = reinterpret_cast<sockaddr*>(&sender);
    if (recvfrom(socket_.number, nullptr, 0, 0, generic, &length) < 0) break;
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(generic, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0) continue;
    constexpr std::string_view kMapped = "::ffff:";  // an IPv4 sender, on a socket of IPv6
    const std::string address = text.data();
    addresses.insert(address.starts_with(kMapped) ? address.substr(kMapped.size()) : address);
  }
  return addresses;
}

}  // namespace fabscope::snmp
