#pragma once

#include <string>

#include "health/incidents/causes.h"

namespace fabscope {

// Makes it an open incident of this cause: its links, hosts, harm, text, peak and timeline.
void refresh_incident(const State& state, const CauseKey& key, const LinkSet& links, Incident& incident);

// Its cause is gone. Also keeps one that is recovering up to date.
void recover_incident(const State& state, Incident& incident);

// Past the bound, the oldest line after the first few makes room.
void add_milestone(Incident& incident, Time time, std::string text);

}  // namespace fabscope
