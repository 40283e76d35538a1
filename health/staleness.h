#pragma once

#include "health/view.h"

namespace fabscope {

// The subject of an outage that only the silence of several agents shows.
inline constexpr std::string_view kSilentAgents = "agents";

// Whether its switches or hosts are seen to be gone. Those of silent agents may be at work.
inline bool is_proven_outage(const Incident& incident) {
  return is_outage(incident.kind) && incident.subject != kSilentAgents;
}

// The view as it stands at `now`: links that only silent sources saw are unknown, and each such source
// is an incident. It is worked out when asked and never stored, so it also holds while no writer runs.
View aged(View view, Time now);

}  // namespace fabscope
