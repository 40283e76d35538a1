#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Who is at the other end of a connection within this machine.
namespace fabscope::web {

// The owner of the open TCP socket that is connected from one loopback port to another. Nothing if there is
// none. Addresses are in network order: 4 bytes, or 16.
std::optional<unsigned> owner_of_socket(const std::string& from, std::uint16_t from_port,
                                        const std::string& to, std::uint16_t to_port);

// "root", or "uid 1234" for one that has no name.
std::string user_name(unsigned uid);

}  // namespace fabscope::web
