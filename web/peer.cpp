#include "web/peer.h"

#include <fmt/core.h>
#include <pwd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <sstream>

namespace fabscope::web {
namespace {

// As proc(5) prints it: words of 32 bits in the host's order.
std::string endpoint_text(const std::string& address, std::uint16_t port) {
  std::string text;
  for (std::size_t at = 0; at < address.size(); at += sizeof(std::uint32_t)) {
    std::uint32_t word = 0;
    std::memcpy(&word, address.data() + at, sizeof(word));
    text += fmt::format("{:08X}", word);
  }
  return fmt::format("{}:{:04X}", text, port);
}

std::optional<unsigned> owner_in(const char* table, const std::string& ends) {
  std::ifstream sockets(table);
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t at = line.find(ends);
    if (at == std::string::npos) continue;
    std::istringstream rest(line.substr(at + ends.size()));
    std::string skipped;
    unsigned uid = 0;
    std::uint64_t inode = 0;
    rest >> skipped >> skipped >> skipped >> skipped >> uid >> skipped >> inode;
    // A socket that its owner has closed is listed as root's, and has no inode.
    if (rest && inode != 0) return uid;
  }
  return std::nullopt;
}

}  // namespace

std::optional<unsigned> owner_of_socket(const std::string& from, std::uint16_t from_port,
                                        const std::string& to, std::uint16_t to_port) {
  // Java's sockets, among others, reach an IPv4 address as a mapped IPv6 one.
  const std::string mapped = from.size() == 4 ? std::string(10, '\0') + "\xff\xff" : "";
  const auto ends = [&](const std::string& prefix) {
    return fmt::format(" {} {} ", endpoint_text(prefix + from, from_port),
                       endpoint_text(prefix + to, to_port));
  };
  // The tables are read in pieces, and can skip a line while other sockets come and go.
  for (int tries = 0; tries < 2; ++tries) {
    if (const auto owner = from.size() == 4 ? owner_in("/proc/self/net/tcp", ends("")) : std::nullopt)
      return owner;
    if (const auto owner = owner_in("/proc/self/net/tcp6", ends(mapped))) return owner;
  }
  return std::nullopt;
}

// A directory service may be slow, and each of a local agent's reports asks.
std::string user_name(unsigned uid) {
  thread_local std::pair<unsigned, std::string> last;
  if (last.first == uid && !last.second.empty()) return last.second;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  if (!found) return fmt::format("uid {}", uid);
  last = {uid, found->pw_name};
  return last.second;
}

}  // namespace fabscope::web
