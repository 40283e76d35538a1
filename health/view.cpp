#include "health/view.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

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

bool more_harmful(const Incident& a, const Incident& b) {
  const auto harm = [](const Incident& incident) {
    return std::tuple(incident.state == IncidentState::open, incident.cut_off.size(),
                      gravity(incident.severity), incident.gpus, incident.hosts.size(),
                      incident.links.size());
  };
  return harm(a) != harm(b) ? harm(a) > harm(b) : std::tie(a.opened, a.id) < std::tie(b.opened, b.id);
}

int gravity(Status status) {
  constexpr std::array kMildestFirst{Status::healthy,  Status::disabled, Status::unknown,
                                     Status::degraded, Status::flapping, Status::failed};
  return static_cast<int>(std::find(kMildestFirst.begin(), kMildestFirst.end(), status) -
                          kMildestFirst.begin());
}

}  // namespace fabscope
