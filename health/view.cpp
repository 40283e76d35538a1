#include "health/view.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/hash.h"

namespace fabscope {

bool Link::has_reason(std::string_view code) const {
  return std::any_of(reasons.begin(), reasons.end(),
                     [&](const Finding& reason) { return reason.code == code; });
}

std::string incident_id(std::string_view kind, std::string_view subject, Time opened) {
  const Hash hash = Hash().add(kind).add(subject).add(opened.time_since_epoch().count());
  return fmt::format("i{:012x}", hash.value() >> 16);
}

}  // namespace fabscope
