#pragma once

#include "api/answer.h"

namespace fabscope::api {

// A port, which need not exist.
struct Spot {
  TextOrNull device;  // null if the fabric has none such
  std::string name;
  TextOrNull port;
  TextOrOmitted label;
};
DESCRIBE(Spot, (), (device, name, port, label))

WORDS(FaultKind, wrong_peer, wrong_rail, missing, few_uplinks, extra, no_route, routing_loop, credit_loop,
      unbalanced, no_partition)
struct CablingFault {
  FaultKind kind{};
  std::vector<Spot> ends;
  std::string text;
  std::string action;
  std::optional<Count> line;  // of the plan, if it has lines
  TextOrOmitted sheet;
};
DESCRIBE(CablingFault, (), (kind, ends, text, action, line, sheet))

// A row of the plan that is neither confirmed nor contradicted.
struct Doubt {
  std::vector<Spot> ends;
  std::string text;
  std::optional<Count> line;
  TextOrOmitted sheet;
};
DESCRIBE(Doubt, (), (ends, text, line, sheet))

// The three counts after `rows` add up to it.
struct PlanCounts {
  Count rows = 0;
  Count matched = 0;
  Count mismatched = 0;
  Count not_compared = 0;
  Count repeated = 0;  // rows that list a cable again
  Count skipped = 0;
  Count cables_outside = 0;  // live cables in parts of the fabric that the plan is not about
};
DESCRIBE(PlanCounts, (), (rows, matched, mismatched, not_compared, repeated, skipped, cables_outside))

struct PatternCounts {
  Count hosts = 0;
  Count hosts_on_rails = 0;
  Count nameless_adapters = 0;
  Count leaves = 0;
  Count leaves_compared = 0;
  Count links_unread = 0;
};
DESCRIBE(PatternCounts, (), (hosts, hosts_on_rails, nameless_adapters, leaves, leaves_compared, links_unread))

WORDS(CablingNoteCode, other_fabric, columns, repeated, skipped, outside, no_rails, nameless, unread,
      uplinks_unread, routes, routes_unread, partitions, partitions_unread, sheets_unread, management,
      switches_unread)
struct CablingNote {
  CablingNoteCode code{};
  std::string text;
};
DESCRIBE(CablingNote, (), (code, text))

struct Verification {
  Time time;
  Verdict verdict{};
  std::map<FaultKind, Count> summary;
  std::optional<PlanCounts> plan;
  std::optional<PatternCounts> pattern;
  std::vector<CablingNote> notes;
  std::vector<CablingFault> findings;
  std::vector<Doubt> not_compared;
};
DESCRIBE(Verification, (), (time, verdict, summary, plan, pattern, notes, findings, not_compared))

}  // namespace fabscope::api
