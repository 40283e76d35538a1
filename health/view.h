#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "base/ranges.h"
#include "base/shared_map.h"
#include "graph/action.h"
#include "graph/builder.h"
#include "graph/folded.h"
#include "graph/snapshot.h"
#include "health/kinds.h"

// What readers see: the judged fabric at one moment. Nothing here changes while the fabric is quiet,
// so that history can keep one row for each change. Texts therefore give times, never "5 minutes ago".

namespace fabscope {

WORDS(Status, healthy, degraded, flapping, failed, disabled, unknown)

// Higher for a worse status, from healthy to failed.
int gravity(Status status);
// For a sentence: "has failed", "is degraded".
std::string predicate_of(Status status);

inline bool is_bad(Status status) {
  return status == Status::degraded || status == Status::flapping || status == Status::failed;
}

// An end of a link: 0 is `a`, 1 is `b`.
using End = std::uint8_t;
inline constexpr std::array<End, 2> kEnds{0, 1};

// A reason for a verdict, or a note beside it.
struct Finding {
  Reason code = Reason::unseen;
  std::string text;
  std::optional<End> end;          // empty where the evidence cannot tell the ends apart
  std::optional<Counter> counter;  // whose rise passed its limit

  bool operator==(const Finding&) const = default;
};

struct KnownDevice {
  Interned id;
  Kind kind = Kind::unknown;
  Interned name;
  Interned host;
  Interned model;
  Interned vendor;
  std::vector<Interned> aliases;
  bool seen = false;  // in some source's latest snapshot
  std::vector<Detail> details;
  bool has_namesake = false;  // as switches with their factory's description do
  Placement placement;        // as last stated: a GPU whose registration is stuck states no domain

  const std::string& display_name() const { return name.empty() ? id : name; }
  // For messages, with the id where the name does not say which device it is: "leaf1", "leaf1/21".
  std::string title(const std::string& port = "") const;
  bool operator==(const KnownDevice&) const = default;
};

// Switches and routers, which forward between hosts.
inline bool is_relay(const KnownDevice& device) {
  return device.kind == Kind::network_switch ||
         (device.kind == Kind::router && !is_inside_switch(device.kind, device.name));
}

inline bool is_inside_switch(const KnownDevice& device) { return is_inside_switch(device.kind, device.name); }

// The module at one end of a link, as last read.
struct Fitted {
  End end = 0;
  Time time;
  Module module;
  std::string former_serial;  // of the one that it took the place of
  std::optional<Time> replaced;
  bool found_late = false;  // it was swapped before the present trouble, and is no repair of that

  bool operator==(const Fitted&) const = default;
};

struct Link {
  std::string id;
  Wire wire;
  std::array<Interned, 2> labels;
  std::vector<Interned> sources;  // all that have reported it, sorted
  Rate rate;
  Interned speed;
  std::optional<double> expected_gbps;
  PortState state = PortState::unknown;
  Status status = Status::unknown;
  Time since;
  SharedList<Finding> reasons;
  SharedList<Finding> notes;
  SharedList<Fitted> modules;
  Time revised;  // when any of this last changed; a later verdict is never dated before it

  // Null for an anonymous far end.
  const PortRef* end(End which) const { return which == 0 ? &wire.a : wire.b ? &*wire.b : nullptr; }
  bool has_reason(Reason code) const { return contains(reasons, code, &Finding::code); }
  bool has_note(Reason code) const { return contains(notes, code, &Finding::code); }
  // Unknown, but on its way up and no cause for an incident.
  bool is_starting() const { return has_reason(Reason::booting) || has_reason(Reason::initializing); }
  // Degraded only by errors that are over, or were one small burst. That is no reason to keep jobs away.
  bool is_fit_for_jobs() const;
  // Null if it has not been read.
  const Fitted* module_at(End which) const { return first_with(modules, which, &Fitted::end); }
  bool operator==(const Link&) const = default;
};

WORDS(IncidentState, open, recovering, closed)

// A line of an incident's timeline.
struct Milestone {
  Time time;
  std::string text;

  bool operator==(const Milestone&) const = default;
};
inline constexpr std::size_t kMaxMilestones = 24;

// An incident at its worst, which is what it says again once it has recovered.
struct Peak {
  std::uint64_t links = 0;
  Status severity = Status::healthy;
  std::vector<std::string> cut_off;
  std::string summary;
  std::string action;
  std::optional<Remedy> remedy;

  bool operator==(const Peak&) const = default;
};

// A switch or a host that an outage took away.
struct Member {
  std::string id;  // a switch's id, or a host's name
  std::string name;
  bool is_switch = false;
  std::optional<Time> back;

  bool operator==(const Member&) const = default;
};

struct Incident {
  std::string id;
  IncidentKind kind = IncidentKind::link;
  std::string subject;
  IncidentState state = IncidentState::open;
  Time opened;
  std::optional<Time> recovered;
  Fabric fabric = Fabric::infiniband;
  std::vector<std::string> links;  // all that it has taken in, sorted
  std::vector<std::string> hosts;  // at the ends of those
  std::string summary;
  std::string action;
  // These two are of the present while it is open, and of its peak afterwards.
  std::vector<std::string> cut_off;    // hosts left with no working network link
  Status severity = Status::unknown;   // the worst of its links
  std::uint64_t gpus = 0;              // on the hosts touched, where known
  std::optional<Remedy> remedy;        // the earliest releases stored none
  std::vector<Milestone> timeline;     // the first and the latest, kMaxMilestones in all
  std::vector<std::string> still_bad;  // those of its links that have not come back, sorted
  std::optional<Time> rebooted;        // when its switch or host came back from a restart
  std::uint64_t reopened = 0;
  Peak peak;
  std::vector<std::string> merged;  // ids that its first signs had, before they proved to be one cause
  bool in_hindsight = false;        // a late report told of it after a fresher one had shown it over
  std::vector<Member> members;      // of an `outage`: switches first, then by name

  bool operator==(const Incident&) const = default;
};
std::string incident_id(IncidentKind kind, std::string_view subject, Time opened);
// What incidents are ranked by, the weightiest first: its state; its reach times its severity; GPUs; links.
std::array<std::uint64_t, 4> harm_of(const Incident& incident);
// A strict order: by harm, then the newer first, then by id.
bool more_harmful(const Incident& a, const Incident& b);
// A text that sorts the same way. It is a cursor, and is stored: to change it, empty `closed_ranks` in a
// migration.
std::string incident_order(const Incident& incident);

// How a subnet is managed, as of its source's latest snapshot.
struct Management {
  Subnet subnet;                    // without the managers' activity, which moves all the time
  bool is_read = true;              // else that snapshot did not get as far, and the managers are older
  std::optional<Time> amiss_since;  // it has had no master since then, or several
  bool is_fault = false;            // and that has lasted
  bool is_stalled = false;          // the master's activity stands still
  std::optional<PortRef> last_master;

  std::vector<Manager> masters() const;

  bool operator==(const Management&) const = default;
};

// How much of its fabric a source's latest snapshot could read.
struct Coverage {
  bool complete = true;
  bool blind = false;
  bool simulated = false;
  std::uint64_t devices = 0;
  std::uint64_t ports_up = 0;
  std::uint64_t ports_with_counters = 0;
  std::uint64_t ports_saturated = 0;
  std::vector<PortRef> seen_from;
  std::uint64_t failure_count = 0;
  std::vector<Failure> failures;  // the first of them
  std::vector<Failure> saturated;
  std::vector<Failure> unaccounted;  // hardware that is neither judged nor known to be unused
  std::vector<Management> subnets;
  EventWay events = EventWay::none;
  bool is_of_ethernet = false;  // it has Ethernet ports or switches, and no InfiniBand port

  bool operator==(const Coverage&) const = default;
};

// Snapshots this close in time are of one look at the fabric.
inline constexpr Duration kSameRound = std::chrono::minutes{1};

struct Source {
  std::string id;
  Time time;                         // of its latest snapshot
  std::optional<Time> silent_after;  // when it will have missed too many reports
  std::uint64_t digest = 0;
  Coverage coverage;
  std::string host;  // that reports on itself; empty for a look at a subnet
  // Null in a view of the past. It lacks its ports and its numbers, so ask for those through the functions
  // below. Only while the engine takes a snapshot in is it whole, and `folded` null.
  std::shared_ptr<const Snapshot> latest;
  std::shared_ptr<const FoldedSnapshot> folded;
  // The ids of its links, once the engine has found it silent.
  std::shared_ptr<const std::vector<std::string>> stale_links;

  void take(FoldedSnapshot snapshot);
  std::shared_ptr<const Snapshot> whole() const;
  // Null if it has none such. Valid for as long as `latest` is, of which `device` must be.
  std::shared_ptr<const Port> port(const Device& device, Fabric fabric, std::string_view number) const;
  std::shared_ptr<const Port> port(Fabric fabric, const PortRef& where) const;
  std::vector<Port> ports(const Device& device) const;
  std::size_t count_ports(const Device& device) const;

  // Its role: it looks at a subnet, or else it is a host that reports on itself.
  bool is_sweep() const { return host.empty(); }
  // What falls silent as a whole: the host, for each of an agent's sources, and else the source.
  const std::string& reporter() const { return host.empty() ? id : host; }
  bool silent_at(Time now) const { return silent_after && now > *silent_after; }
  // A dump never turns stale by itself, but it does not stand in for a monitor that came after it, nor a
  // part for a later whole.
  bool is_superseded_by(const Source& other) const {
    if (silent_after) return false;
    if (!coverage.complete && host.empty() && other.id + "-partial" == id && other.time > time) return true;
    return other.time - time > kSameRound && (other.silent_after || other.coverage.blind);
  }
};

struct View {
  Time time;  // of the newest snapshot applied
  SharedMap<KnownDevice> devices;
  SharedMap<Link> links;
  SharedMap<Incident> incidents;  // open and recovering
  SharedMap<Source> sources;

  // Null for an anonymous far end.
  const KnownDevice* device_at(const Link& link, End end) const {
    return link.end(end) ? devices.find(link.end(end)->device) : nullptr;
  }
  // Any other name than a source's is its own reporter.
  std::string reporter_of(const std::string& name) const {
    const Source* source = sources.find(name);
    return source ? source->reporter() : name;
  }
};

// As opposed to a link inside a host or a switch.
bool is_cable(const View& view, const Link& link);

struct Event {
  Time time;
  EventKind kind = EventKind::change;
  std::string text;
  std::string link;
  std::optional<Fabric> fabric;
  std::optional<Status> status;
  std::array<std::string, 2> devices;
  std::array<std::string, 2> hosts;
  std::string user;          // who made the change, if a person or a program did
  std::string reason;        // of an action
  std::optional<Verb> verb;  // of an action, unless this says that it failed
};

// An error counter's growth between two samples.
struct Rise {
  Time from;
  Time time;
  std::string source;
  End end = 0;
  Counter counter = Counter::symbol_errors;
  std::uint64_t amount = 0;

  bool operator==(const Rise&) const = default;
};

}  // namespace fabscope
