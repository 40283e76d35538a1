#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "graph/action.h"
#include "health/rules/repair_log.h"
#include "health/view.h"

// What the rules remember between snapshots. All of it is stored, so that a restart, or a run from cron,
// reaches the verdicts of a server that never stopped. A quiet link's memory does not change.

namespace fabscope {

// One source's view of one end of a link. Counters are only compared within a witness.
struct Witness {
  std::string source;
  End end = 0;

  auto operator<=>(const Witness&) const = default;
};

// A time that the link was sampled without signal.
struct Outage {
  Time time;
  std::optional<Time> ended;
  bool excused = false;
  std::vector<Witness> counted_by;  // whose down counter has caught up with it
  bool end_is_guessed =
      false;  // a late report saw it begin, and `ended` is only when a fresher one saw signal

  bool operator==(const Outage&) const = default;
};

// A counter's value at the moment when it was first seen, or pinned.
struct CounterMark {
  Time time;
  Witness witness;
  Counter counter = Counter::symbol_errors;
  std::uint64_t value = 0;

  bool operator==(const CounterMark&) const = default;
};

// That a link is slower than others like it, or than its ends can be, as one source's snapshot showed.
struct PeerFinding {
  std::string source;
  Rate rate;
  Rate usual;
  bool parallel = false;
  bool of_capability = false;  // `usual` is what its ends can do, and not what others run

  bool operator==(const PeerFinding&) const = default;
};

// That a link is one plane of an XDR cable.
struct Plane {
  std::string cable;  // the id of the link of its first plane
  int working = 0;
  int known = 0;  // those that have a link
  int whole = 0;

  bool operator==(const Plane&) const = default;
};

// That a host's cable was put into another switch port while the host ran.
struct Move {
  Time time;
  PortRef from;

  bool operator==(const Move&) const = default;
};

// A note that outlives the sample behind it, so that it does not come and go with every sweep.
struct HeldNote {
  Finding note;
  Time until;

  bool operator==(const HeldNote&) const = default;
};

// The start of a link's present trouble, which outlasts changes of its status.
struct Onset {
  Time time;
  std::optional<Time> well_at;  // the sample before; empty if it was bad when first seen

  bool operator==(const Onset&) const = default;
};

// An operator's action on one end, for as long as it can explain what a source reads.
struct Intervention {
  Time time;
  Verb verb = Verb::disable;
  End end = 0;
  std::string user;
  Counters wiped;  // by a clear
  std::vector<std::string>
      seen_by;  // the sources that have reported since it was over, or have counted `wiped`

  bool operator==(const Intervention&) const = default;
};

// Trouble that a late source has got to in its backlog, at a time that a fresher reading has passed.
struct Backlog {
  Link link;
  Time until;  // of that fresher reading
  Incident incident;

  bool operator==(const Backlog&) const = default;
};

// What a partial snapshot read at one end, until a whole one of its source is as fresh.
struct Spot {
  std::string source;
  Time time;
  End end = 0;
  Port port;

  bool operator==(const Spot&) const = default;
};

// A line of a kernel's log, for as long as it gives the link a verdict.
struct Logged {
  Time time;
  End end = 0;
  LogKind kind = LogKind::nvlink;
  LogSeverity severity = LogSeverity::error;
  bool may_echo = false;
  std::string text;
  bool has_recovered = false;
  std::vector<std::string> echoes;  // the other GPUs that logged it too, sorted

  bool operator==(const Logged&) const = default;
};

struct LinkMemory {
  PortState last_read = PortState::unknown;  // kept while the link is unseen
  Time last_read_since;
  Rate best;
  std::optional<Rate> accepted;
  std::vector<Outage> outages;
  std::vector<Rise> rises;  // of physical errors, and of downs that no sample saw
  std::optional<Time> flapping_since;
  std::vector<CounterMark> pinned;
  std::vector<CounterMark> first_totals;
  std::optional<PeerFinding> below_peers;
  std::vector<HeldNote> held_notes;
  std::optional<Onset> onset;

  std::vector<Intervention> interventions;
  // One at most of each; an optional would grow every link's memory.
  std::vector<Backlog> backlog;
  std::vector<RepairLog> repair_log;  // only from its first trouble until that has long been over
  std::vector<Plane> plane;
  std::vector<Move> move;
  std::vector<Spot> spot;
  std::vector<PortRef> also_hears;  // the far end of another link that was up beside this one
  std::vector<Logged> logged;       // and one of each kind here

  bool operator==(const LinkMemory&) const = default;
};

// Something that reboots as a whole: a host, a switch, or an adapter on its own.
struct Unit {
  enum Sign : std::uint8_t { links_dropped = 1, new_boot = 2, counters_reset = 4 };

  std::optional<Time> away_since;
  std::optional<Time> back_at;
  std::vector<Time> reboots;
  std::uint8_t signs = 0;  // those seen of the latest reboot
  std::string boot_id;
  Fabric fabric = Fabric::infiniband;        // whose limits apply
  Time boot_seen;                            // when `boot_id` was first reported
  std::vector<std::string> former_boot_ids;  // the latest few
  std::optional<Time> clashes_until;         // several hosts report under this one's name

  bool is_settled() const { return !away_since && !back_at && reboots.empty() && !clashes_until; }
  bool operator==(const Unit&) const = default;
};

// The values that a port's counters had before a fall or a jump which may yet prove to be a misreading.
struct Trusted {
  Counters counters;
  Time time;
  Time doubted;  // the time of that fall or jump
};

// What is known of a port's counters beyond its source's latest snapshot: the last values of those that it
// could not read, or that it may have misread.
struct Baseline {
  Fabric fabric = Fabric::infiniband;
  PortRef port;
  Time time;
  Counters counters;
  Counters read_at;  // for each counter, in milliseconds since 1970
  Trusted trusted;

  bool operator<(const Baseline& other) const {
    return std::tie(port, fabric) < std::tie(other.port, other.fabric);
  }
};

struct Memory {
  std::unordered_map<std::string, std::shared_ptr<const LinkMemory>> links;  // by link id
  std::map<std::string, Unit> units;                                         // by "host:NAME" or device id
  std::map<std::string, std::vector<Baseline>> baselines;                    // by source
};

}  // namespace fabscope
