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

// That a link is slower than others like it, as one source's snapshot showed.
struct PeerFinding {
  std::string source;
  Rate rate;
  Rate usual;
  bool parallel = false;

  bool operator==(const PeerFinding&) const = default;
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
  std::optional<Time> repaired;  // when it last came up after being taken down with a fault of its own
  bool in_repair = false;        // down now, with such a fault
  std::vector<Intervention> interventions;

  // Whether some of it expires with time alone.
  bool is_timed() const { return flapping_since || !rises.empty() || !held_notes.empty(); }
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
  Fabric fabric = Fabric::infiniband;  // whose limits apply

  bool operator==(const Unit&) const = default;
};

// The last counters of a port that its source's latest snapshot could not read.
struct Baseline {
  Fabric fabric = Fabric::infiniband;
  PortRef port;
  Time time;
  Counters counters;
  Counters read_at;  // for each counter, in milliseconds since 1970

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
