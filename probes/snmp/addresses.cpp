#include "probes/snmp/addresses.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "graph/host_list.h"

namespace fabscope::snmp {
namespace {

// Four or sixteen; none if it is no address.
std::string octets_of(const std::string& address) {
  std::array<char, sizeof(in6_addr)> octets{};
  if (inet_pton(AF_INET, address.c_str(), octets.data()) == 1) return {octets.data(), sizeof(in_addr)};
  return inet_pton(AF_INET6, address.c_str(), octets.data()) == 1 ? std::string(octets.data(), octets.size())
                                                                  : "";
}

}  // namespace

std::string Endpoint::text() const {
  if (port == kSnmpPort) return host;
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::vector<Endpoint> list_endpoints(const std::vector<std::string>& entries, int port) {
  std::vector<Endpoint> endpoints;
  for (const std::string& entry : entries) {
    std::string hosts(trim(entry));
    std::optional<std::uint64_t> own_port = port;
    const std::size_t colon = hosts.rfind(':');
    if (colon != std::string::npos && octets_of(hosts).empty() && !hosts.ends_with(']')) {
      own_port = parse_number(hosts.substr(colon + 1));
      hosts.resize(colon);
    }
    const bool is_ipv6 = hosts.find(':') != std::string::npos;
    if (is_ipv6 && hosts.starts_with('[')) hosts = hosts.substr(1, hosts.size() - 2);
    if (own_port.value_or(0) == 0 || own_port > UINT16_MAX || hosts.empty() ||
        hosts.find_first_of("/@") != std::string::npos || (is_ipv6 && octets_of(hosts).empty()))
      throw Error(
          fmt::format("{} is not a switch's name or address, with or without :PORT", in_quotes(entry)));
    for (std::string& host : is_ipv6 ? std::vector{hosts} : expand_host_list(hosts))
      endpoints.push_back({std::move(host), static_cast<int>(own_port.value_or(0))});
    if (endpoints.size() > kMostSwitches)
      throw Error(fmt::format("there are more than the limit of {} switches", kMostSwitches));
  }
  return endpoints;
}

bool is_address(const std::string& host) { return !octets_of(host).empty(); }

std::shared_ptr<const addrinfo> socket_address(const Endpoint& endpoint) {
  const addrinfo wanted{.ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found))
    throw Error(gai_strerror(error),
                error == EAI_AGAIN ? Error::Cause::unavailable : Error::Cause::not_found);
  return {found, freeaddrinfo};
}

std::string address_text(const sockaddr* address, socklen_t length) {
  std::array<char, NI_MAXHOST> text{};
  return getnameinfo(address, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0 ? text.data()
                                                                                                 : "";
}

std::string resolve(const std::string& host) {
  const auto found = socket_address({host, kSnmpPort});
  return address_text(found->ai_addr, found->ai_addrlen);
}

Range::Range(const std::string& text) {
  const std::size_t slash = text.find('/');
  first_ = octets_of(std::string(trim(text.substr(0, slash))));
  const auto bits =
      slash == std::string::npos ? 8 * first_.size() : parse_number(trim(text.substr(slash + 1)));
  if (first_.empty() || !bits || *bits > 8 * first_.size())
    throw Error(fmt::format("{} is not a range of addresses, such as \"10.1.0.0/16\"", in_quotes(text)));
  bits_ = *bits;
}

bool Range::contains(const std::string& address) const {
  const std::string octets = octets_of(address);
  if (octets.size() != first_.size()) return false;
  for (std::size_t bit = 0; bit < bits_; ++bit) {
    if ((static_cast<unsigned char>(octets[bit / 8] ^ first_[bit / 8]) & (0x80U >> bit % 8)) != 0)
      return false;
  }
  return true;
}

}  // namespace fabscope::snmp
