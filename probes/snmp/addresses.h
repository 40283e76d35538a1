#pragma once

#include <netdb.h>

#include <array>
#include <compare>
#include <memory>
#include <string>
#include <vector>

namespace fabscope::snmp {

inline constexpr int kSnmpPort = 161;
inline constexpr std::size_t kMostSwitches = 10'000;

struct Endpoint {
  std::string host;  // a name or an address
  int port = 0;

  // The port is left out where it is SNMP's own.
  std::string text() const;
  auto operator<=>(const Endpoint&) const = default;
};

// Each entry is "HOST", "HOST:PORT", "[::1]:PORT" or a host list such as "leaf[01-16]". Throws Error.
std::vector<Endpoint> list_endpoints(const std::vector<std::string>& entries, int port);

bool is_address(const std::string& host);
// Throws Error, whose cause is `unavailable` if no name server answers.
std::shared_ptr<const addrinfo> socket_address(const Endpoint& endpoint);
// Without the port. Empty if it is of neither IPv4 nor IPv6.
std::string address_text(const sockaddr* address, socklen_t length);
// The host's first address, as text. Throws as `socket_address` does.
std::string resolve(const std::string& host);

// Such as "10.1.0.0/16", or a single address.
class Range {
 public:
  // Throws Error.
  explicit Range(const std::string& text);

  bool contains(const std::string& address) const;

 private:
  std::string first_;  // its octets
  std::size_t bits_ = 0;
};

}  // namespace fabscope::snmp
