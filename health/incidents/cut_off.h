#pragma once

#include <set>
#include <string>

#include "health/state.h"

// Whom an incident's links leave without a way to the others, by the rules of graph/reach.h.
namespace fabscope {

// The hosts on the switches that these links have parted from their subnet.
std::set<std::string> hosts_stranded_by(const State& state, const LinkSet& links);

// Whether it has no path, and one of its cables is among these links or is `stranded` by them. With
// `are_dead`, the links carry nothing, whatever they read.
bool is_cut_off(const State& state, const std::string& host, const LinkSet& links, bool are_dead,
                bool stranded);

}  // namespace fabscope
