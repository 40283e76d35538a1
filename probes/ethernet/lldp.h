#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fabscope::ethernet {

// What one of our interfaces heard. All but `interface` and `protocol` is the neighbour's own word.
struct Neighbour {
  std::string interface;
  std::string protocol;
  std::string chassis_id;
  std::string name;
  std::string description;
  std::string port_id;
  bool port_id_is_mac = false;
  std::string port_description;
  bool is_station = false;
  std::vector<std::string> addresses;  // for its management
};

// Those that it has enabled.
struct Capabilities {
  bool forwards = false;  // as a bridge or a router
  bool station = false;
};
// Whether it is a host, and no switch. Where that cannot be told, it is more likely what the hearer is not.
bool is_station(const Neighbour& neighbour, Capabilities capabilities, bool is_heard_by_switch);

// Switches describe themselves in several lines, and some pad their fields with zero bytes.
std::string one_line(std::string_view text);

// Where the JSON of lldpctl starts, after any prompt or title; npos if this is something else.
std::size_t find_lldp_json(std::string_view text);
// The output of `lldpctl -f json` or `-f json0`. Throws Error.
std::vector<Neighbour> parse_lldp(std::string_view text);

}  // namespace fabscope::ethernet
