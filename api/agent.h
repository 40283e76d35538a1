#pragma once

#include "api/answer.h"
#include "graph/action.h"
#include "health/kinds.h"

namespace fabscope::api {

// What agents, and commands on other machines, send to a server and hear from it.

// A watch that a source is to sample for.
struct WatchOrder {
  std::string id;
  double every_s = 0;
  Names devices;
};
DESCRIBE(WatchOrder, (), (id, every_s, devices))

struct Posted {
  std::string source;
  Time time;
  bool applied = true;     // else it had been already
  Omitted<Names> remarks;  // on the members of an archive
  Omitted<std::vector<WatchOrder>> watches;
};
DESCRIBE(Posted, (), (source, time, applied, remarks, watches))

// Several snapshots in one request, each a gzip member of its own.
inline constexpr std::size_t kMostInBatch = 16;
inline constexpr std::size_t kLargestInBatch = 1 << 20;  // once unpacked
struct PostedBatch {
  std::vector<std::optional<Posted>> snapshots;  // null for one that was refused
};
DESCRIBE(PostedBatch, (), (snapshots))

struct ActionTarget {
  Fabric fabric{};
  std::string device;
  std::string port;
  std::map<Counter, Count> wiped;
};
DESCRIBE(ActionTarget, (), (fabric, device, port, wiped))

struct ActionRecord {
  Time time;
  Verb verb{};
  std::string user;
  std::string reason;
  std::string detail;
  std::string failure;
  std::vector<ActionTarget> targets;
};
DESCRIBE(ActionRecord, (), (time, verb, user, reason, detail, failure, targets))

struct Recorded {
  Time time;
  Count ports = 0;
};
DESCRIBE(Recorded, (), (time, ports))

WORDS(EndName, a, b)
struct LinkNote {
  std::string link;
  std::optional<EndName> end;
  Reason code{};
  std::string text;
};
DESCRIBE(LinkNote, (), (link, end, code, text))

struct LinkNotes {
  std::vector<LinkNote> notes;
};
DESCRIBE(LinkNotes, (), (notes))

struct Annotated {
  Count links = 0;
};
DESCRIBE(Annotated, (), (links))

}  // namespace fabscope::api
