#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "api/cabling.h"
#include "probes/formats/plans/plan.h"
#include "query/cabling/wiring.h"

// What `verify` finds.

namespace fabscope::query::cabling {

using Fault = api::CablingFault;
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

struct Comparison : api::PlanCounts {
  std::vector<Fault> faults;         // one for each cable, however many rows list it
  std::vector<api::Doubt> doubts;    // likewise
  api::Count management_doubts = 0;  // those of them that are of the management network
  bool names_a_device = false;
};
Comparison compare(const Wiring& wiring, const plans::Plan& plan);

// Whether a cable is of a network whose pattern is checked.
using InPattern = std::function<bool(const Plug&)>;

// What is wrong with a fabric by its own pattern, where there is no plan.
struct Pattern : api::PatternCounts {
  std::vector<Fault> faults;
  api::Count leaves_unread = 0;
};
void check_rails(const Wiring& wiring, const InPattern& in_pattern, Pattern& result);
void check_uplinks(const Wiring& wiring, const InPattern& in_pattern, Pattern& result);

}  // namespace fabscope::query::cabling
