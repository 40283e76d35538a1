#pragma once

#include <map>
#include <set>

#include "health/changes.h"
#include "health/rules/units.h"
#include "health/thresholds.h"
#include "health/topology/resting.h"
#include "health/topology/topology.h"
#include "health/topology/unaccounted.h"

// All that the rules work on. Private to health/.

namespace fabscope {

// The scratch of one call of the engine. Each starts with a new one.
struct Step {
  Time clock;  // its snapshot's time, but see `NoEarlierThan`
  // Thousands of agents report each second, so what only time changes is looked at in some steps only.
  bool is_tick = false;
  const SourceEntry* reporting = nullptr;
  LinkSet disturbed;                   // other sources' links that it has touched
  std::vector<std::string> displaced;  // devices whose PCI slot it shows with another card
  bool trouble_changed = false;
  std::map<std::string, std::shared_ptr<const Link>> link_updates;  // null for a removal
  Changes changes;
};

// By the id of each switch outside its subnet's main part.
using Islands = std::map<std::string, std::size_t>;

struct State : Topology {
  Thresholds thresholds;
  View view;
  Step step;
  std::shared_ptr<const LinkMemory> last_memory;  // most links remember just what their neighbour does

  // Each of these belongs to the file that is named beside it.
  Units units;                             // rules/reboots.cpp
  Resting resting;                         // rules/quiet.cpp
  LinkSet troubled;                        // rules/verdict.cpp
  LinkSet moved;                           // topology/moves.cpp
  std::map<PortRef, Move> unplugged;       // topology/moves.cpp
  Unaccounted unaccounted;                 // topology/inventory.cpp
  std::set<std::string> blind_sources;     // engine.cpp
  bool has_undecided = false;              // incidents/tracker.cpp: a cause is awaited from the next samples
  mutable std::optional<Islands> islands;  // incidents/cut_off.cpp: kept until a cable's state changes

  Time now() const { return step.clock; }
  const Limits& limits(const LinkEntry& entry) const { return thresholds.of(entry.fabric()); }
  // Whether it came back from a reboot less than the grace period ago.
  bool in_grace(const std::string& unit, Time time) const { return units.in_grace(unit, time, thresholds); }

  // These change the topology, and keep the view and the step's changes in line with it.
  void set_host(DeviceEntry& device, const std::string& host);
  void publish(DeviceEntry& device);
  void move_between_racks(DeviceEntry& device, const std::string& from, const std::string& to);
  // Publishes which of the devices of this name have a namesake.
  void mark_namesakes(const std::string& name);
  // Publishes the source with this as its latest snapshot, which may have no device that the last one lacked.
  void publish(SourceEntry& source, FoldedSnapshot snapshot);
  // The device must have no links left.
  void remove(DeviceEntry& device);
  LinkEntry& add(CopyOnWrite<Link> link, CopyOnWrite<LinkMemory> memory);
  LinkEntry& add(Link link, LinkMemory memory) {
    return add(CopyOnWrite(std::move(link)), CopyOnWrite(std::move(memory)));
  }
  // Marks what differs from the view and the stored memory; `update_view` then takes all such links at once.
  void publish(LinkEntry& entry);
  void wake_hosts(const LinkEntry& entry);
  void update_view();
  void remove(LinkEntry& entry);

  Event& record(EventKind kind, std::string text, const KnownDevice& device = {});
  Event& record(EventKind kind, const std::string& text, const LinkEntry& entry);
  Event event_of(EventKind kind, const std::string& text, const LinkEntry& entry) const;
};

// Moves the step's clock on for a while, for something that is already known of a later time.
class NoEarlierThan {
 public:
  NoEarlierThan(State& state, Time time) : clock_(state.step.clock), before_(clock_) {
    clock_ = std::max(before_, time);
  }
  NoEarlierThan(const NoEarlierThan&) = delete;
  NoEarlierThan& operator=(const NoEarlierThan&) = delete;
  ~NoEarlierThan() { clock_ = before_; }

 private:
  Time& clock_;
  Time before_;
};

}  // namespace fabscope
