#pragma once

#include <array>
#include <boost/container/flat_set.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/identity.h"
#include "health/changes.h"
#include "health/thresholds.h"
#include "health/topology/copy_on_write.h"
#include "health/topology/resting.h"
#include "health/topology/unaccounted.h"

// The engine's working copy of the fabric, with the indexes that keep a step's cost in proportion to its
// snapshot. Private to this folder.

namespace fabscope {

struct LinkEntry;
struct SourceEntry;

struct Sighting {
  const SourceEntry* source;
  const Device* device;  // in that source's latest snapshot

  std::shared_ptr<const Port> port(const LinkEntry& entry, End end) const;
};

// Empty for a device that its host tells apart from others.
inline Interned hostless_name(const KnownDevice& device) {
  return device.host.empty() ? device.name : Interned();
}

struct DeviceEntry {
  KnownDevice info;
  std::vector<LinkEntry*> links;
  std::vector<Sighting> sightings;

  bool is_switch() const { return info.kind == Kind::network_switch; }
};

struct LinkEntry {
  CopyOnWrite<Link> link;
  CopyOnWrite<LinkMemory> memory;
  std::array<DeviceEntry*, 2> devices{};  // the second is null for an anonymous far end

  // As opposed to a link inside a switch.
  bool is_cable() const;
  // The same for all planes of one cable.
  const std::string& cable() const { return memory->plane.empty() ? link->id : memory->plane.front().cable; }
  // Whether it belongs in an incident.
  bool is_troubled() const;
  bool reported_by(const std::string& source) const;
  // "leaf0001/21"
  std::string end_name(End end) const;
  // "leaf0001/21 - spine0001/1"
  std::string name() const;
};

// Sets of entries go in a snapshot's order. No result then depends on addresses, and a walk over a
// source's links reads memory in sequence.
struct InOrder {
  bool operator()(const LinkEntry* a, const LinkEntry* b) const {
    const Wire& x = a->link->wire;
    const Wire& y = b->link->wire;
    if (a->devices[0] != b->devices[0]) return x.a.device < y.a.device;
    return x.fabric != y.fabric ? x.fabric < y.fabric : port_less(x.a.port, y.a.port);
  }
  bool operator()(const DeviceEntry* a, const DeviceEntry* b) const { return a->info.id < b->info.id; }
};
using LinkSet = std::set<LinkEntry*, InOrder>;
using DeviceSet = std::set<DeviceEntry*, InOrder>;

struct SourceEntry {
  Source info;
  std::vector<Baseline> baselines;  // sorted by port, then fabric
  boost::container::flat_set<LinkEntry*, InOrder> links;
};

// Hashes and compares links by their ids, which need no second copy as keys.
struct ByLinkId {
  using is_transparent = void;

  static std::string_view id_of(const std::unique_ptr<LinkEntry>& entry) { return entry->link->id; }
  static std::string_view id_of(std::string_view id) { return id; }
  std::size_t operator()(const auto& link) const { return std::hash<std::string_view>()(id_of(link)); }
  bool operator()(const auto& a, const auto& b) const { return id_of(a) == id_of(b); }
};

using Islands =
    std::map<std::string, std::size_t>;  // by the id of each switch outside its subnet's main part

struct State {
  Thresholds thresholds;
  Identities identities;
  std::unordered_map<Interned, DeviceEntry> devices;
  boost::unordered_flat_set<std::unique_ptr<LinkEntry>, ByLinkId, ByLinkId> links;
  std::map<std::string, SourceEntry> sources;
  std::unordered_map<std::string, DeviceSet> hosts;
  std::unordered_map<std::string, DeviceSet> by_name;  // those of no host, as they are published
  std::map<std::string, Unit> units;
  std::set<std::string> unsettled_units;  // away, or rebooted lately
  std::set<std::string> blind_sources;

  LinkSet troubled;            // those for which `is_troubled` holds
  bool has_undecided = false;  // a troubled link's cause is awaited from the next samples
  LinkSet moved;               // those that remember a move
  Unaccounted unaccounted;
  Resting resting;
  mutable std::optional<Islands> islands;  // worked out when needed, and kept until a cable's state changes
  View view;

  // Of the step under way.
  Changes changes;
  Time clock;  // its snapshot's time, but see `NoEarlierThan`
  std::vector<std::pair<std::string, std::shared_ptr<const Link>>> link_updates;  // null for a removal
  std::shared_ptr<const LinkMemory> last_memory;  // most links remember just what their neighbour does
  const SourceEntry* reporting = nullptr;
  LinkSet disturbed;                   // other sources' links that it has touched
  std::vector<std::string> displaced;  // devices whose PCI slot it shows with another card
  bool trouble_changed = false;
  // Thousands of agents report each second, so what only time changes is looked at in some steps only.
  bool is_tick = false;

  Time now() const { return clock; }
  // The time of its sources' latest report. Others' reports do not move a link's time on.
  Time read_until(const LinkEntry& entry) const;
  const Source& source(const std::string& id) const { return sources.at(id).info; }
  // The first of the link's sources that looks at a subnet. Null if only hosts report it.
  const Source* sweep_of(const LinkEntry& entry) const;
  // Whether a latest snapshot has it. A part of a dump does not count once the whole has come again.
  bool sees(const DeviceEntry& device) const;
  const Limits& limits(const LinkEntry& entry) const { return thresholds.of(entry.link->wire.fabric); }

  // Creates the device if it is new.
  DeviceEntry& device(const Interned& id);
  void set_host(DeviceEntry& device, const std::string& host);
  void publish(DeviceEntry& device);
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
  // Throws Error if there is none.
  LinkEntry& the_link(const std::string& id) const;
  // Both give null if there is none.
  LinkEntry* find_link(std::string_view id) const;
  LinkEntry* link_at(Fabric fabric, const PortRef& port);
  // Marks what differs from the view and the stored memory; `update_view` then takes all such links at once.
  void publish(LinkEntry& entry);
  void wake_hosts(const LinkEntry& entry);
  void update_view();
  void remove(LinkEntry& entry);

  void record(EventKind kind, std::string text);
  void record(EventKind kind, std::string text, const KnownDevice& device);
  void record(EventKind kind, const std::string& text, const LinkEntry& entry);
  Event event_of(EventKind kind, const std::string& text, const LinkEntry& entry) const;
};

// Moves the step's clock on for a while, for something that is already known of a later time.
class NoEarlierThan {
 public:
  NoEarlierThan(State& state, Time time) : state_(state), before_(state.clock) {
    state.clock = std::max(before_, time);
  }
  NoEarlierThan(const NoEarlierThan&) = delete;
  NoEarlierThan& operator=(const NoEarlierThan&) = delete;
  ~NoEarlierThan() { state_.clock = before_; }

 private:
  State& state_;
  Time before_;
};

}  // namespace fabscope
