#pragma once

#include <string>
#include <vector>

#include "health/rules/sampling.h"
#include "health/topology/state.h"

namespace fabscope {

// Looks for signs of reboots in the samples of the reporting source, and takes what they explain out of
// the links' memory. `before` is the time of that source's previous snapshot.
void explain_reboots(State& state, const std::vector<Sample>& samples, Time before);

// The key of a host in State::units. A device's is its id.
std::string host_unit(const std::string& host);
// The largest thing that goes down together with this device.
std::string unit_of(const DeviceEntry& device);
// The host's name, or nothing for a device's key.
std::string host_of_unit(const std::string& unit);
std::string unit_name(const State& state, const std::string& unit);
LinkSet links_of_unit(const State& state, const std::string& unit);

// Whether it came back from a reboot less than the grace period ago.
bool in_grace(const State& state, const Unit& unit, Time now);
// The end of a link whose host or device is in its grace period, if any.
std::optional<End> end_in_grace(const State& state, const LinkEntry& entry);

}  // namespace fabscope
