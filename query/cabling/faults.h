#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/cabling.h"
#include "query/cabling/wiring.h"

// What `verify` finds.

namespace fabscope::query::cabling {

using api::FaultKind;
using api::Spot;
Spot spot_of(const Plug& plug);
Spot spot_of(const Node& node, const std::string& port);

// For a technician: "leaf1/21", without the model, and with the id where the name is the factory's.
std::string to_text(const Spot& spot);
std::string to_text(const Plug& plug);
// Whether this says what the device is, and not which.
bool is_factory_name(std::string_view name);

std::string swap_text(const Plug& a, const Plug& b);

struct Fault {
  FaultKind kind = FaultKind::missing;
  std::vector<Spot> ends;
  std::string text;
  std::string action;
  std::size_t line = 0;  // of the plan, if it has lines
};

}  // namespace fabscope::query::cabling
