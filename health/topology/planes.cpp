#include "health/topology/planes.h"

#include <algorithm>
#include <map>
#include <set>

namespace fabscope {
namespace {

constexpr int kLanesOfACable = 4;

using Plug = std::pair<std::string_view, std::string_view>;  // a chassis and a port

// Of a cable between two switches, the same end for all planes.
std::optional<Plug> plug_of(const LinkEntry& entry) {
  std::optional<Plug> first;
  for (const End end : kEnds) {
    const DeviceEntry* device = entry.devices[end];
    const std::string_view chassis = device && device->is_switch() ? chassis_of(device->info.name) : "";
    const Plug plug{chassis, entry.link->end(device ? end : 0)->port};
    if (!chassis.empty() && (!first || plug < *first)) first = plug;
  }
  return first;
}

Rate rate_of(const Sample& sample) { return or_else(sample.evidence.rate, sample.entry->memory->best); }

bool may_be_a_plane(const Sample& sample) {
  const LinkEntry& entry = *sample.entry;
  return entry.fabric() == Fabric::infiniband &&
         (!entry.memory->plane.empty() || (rate_of(sample).width == 1 && entry.is_cable()));
}

// One plane at XDR is enough: the others may have trained slower.
bool is_xdr(const Sample* plane) {
  static const std::optional<double> kXdr = infiniband_lane_gbps("XDR");
  return !plane->entry->memory->plane.empty() || rate_of(*plane).lane_gbps == kXdr;
}

std::set<std::string_view> chips_of(std::string_view chassis, const std::vector<const Sample*>& planes) {
  std::set<std::string_view> chips;
  for (const Sample* plane : planes) {
    for (const DeviceEntry* device : plane->entry->joins()) {
      if (chassis_of(device->info.name) == chassis) chips.insert(device->info.name);
    }
  }
  return chips;
}

}  // namespace

void join_planes(const Source& source, const std::vector<Sample>& samples) {
  std::map<Plug, std::vector<const Sample*>> cables;
  for (const Sample& sample : samples) {
    if (const auto plug = may_be_a_plane(sample) ? plug_of(*sample.entry) : std::nullopt)
      cables[*plug].push_back(&sample);
  }
  std::erase_if(cables, [](const auto& cable) { return std::ranges::none_of(cable.second, is_xdr); });
  std::map<std::set<std::string_view>, int> halves;  // by their chips
  for (const auto& [plug, planes] : cables) {
    if (planes.size() == 2) ++halves[chips_of(plug.first, planes)];
  }

  for (const auto& [plug, planes] : cables) {
    // A host's agent sees too few of a switch's cables to overrule the sweep.
    const std::vector<Plane>& before = planes.front()->entry->memory->plane;
    const bool sees_all = source.is_sweep() && source.coverage.complete;
    if (!sees_all && !before.empty() && before.front().known > std::ssize(planes)) continue;
    Plane cable{.cable = planes.front()->entry->link->id, .known = static_cast<int>(planes.size())};
    // 400 Gb/s ports have two planes. One such cable alone on its two chips is likelier to have lost two.
    cable.whole = cable.known == 2 && halves.at(chips_of(plug.first, planes)) > 1
                      ? 2
                      : std::max(cable.known, kLanesOfACable);
    for (const Sample* plane : planes) cable.working += has_signal(plane->evidence.state) ? 1 : 0;
    for (const Sample* plane : planes) plane->entry->memory.edit().plane = {cable};
  }
}

}  // namespace fabscope
