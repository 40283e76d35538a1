#pragma once

#include <string>
#include <vector>

#include "health/incidents/causes.h"

// Switches and hosts that go away together have one cause, such as a rack's power.

namespace fabscope {

// Makes one `outage` of such causes of the kinds `switch_down` and `host_down`. It takes from `links` the
// only cables of hosts that went with them.
void group_outages(const State& state, LinkSet& links, Causes& causes);

// The host at this link, if none of its cables has signal. One with no name goes by its adapter's id.
const std::string* dark_host(const State& state, const LinkEntry& entry);

// Adds what is gone at these links to the incident's members, and notes who is back. Returns a line for its
// timeline, or nothing.
std::string follow_members(const State& state, const LinkSet& links, Incident& incident);

// "2 switches (leaf1, leaf2) and 1 host (gpu01)"
std::string name_members(const std::vector<Member>& members);

}  // namespace fabscope
