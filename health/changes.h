#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "health/memory.h"
#include "health/traffic/flow.h"
#include "health/view.h"

namespace fabscope {

// The record of one applied snapshot.
struct Report {
  std::string source;
  Time time;
  std::optional<Time> silent_after;
  std::uint64_t digest = 0;
  std::uint64_t devices = 0;
  std::uint64_t failures = 0;
  bool complete = true;
  std::string host;
  std::string user;  // who posted it, if anyone did
};

// What a late report says of a link, from `link.since` until a fresher reading at the latest.
struct PastVerdict {
  Link link;
  Time until;
  std::optional<Time> follows;  // the start of the backlog's previous verdict
  std::optional<Event> event;
  std::optional<Incident> incident;
};

// What one step of the engine changed: all that storage has to write.
struct Changes {
  View view;  // after the step
  Time time;  // of its snapshot, which is before the view's if another source has reported past it

  // Ids whose entry in the view is new, different or gone.
  std::set<std::string> devices;
  std::set<std::string> links;
  std::set<std::string> incidents;
  std::set<std::string> coverage;
  std::vector<Incident> closed_incidents;
  std::vector<PastVerdict> past;

  std::optional<Report> report;  // of a whole snapshot
  std::vector<Event> events;
  std::vector<std::pair<std::string, Rise>> rises;  // with the link's id
  std::vector<std::pair<std::string, Rise>>
      retracted;                // what was taken for rises within these times was misread
  std::vector<PortFlow> flows;  // of the report's source

  // Rule state to overwrite or, where empty, to delete.
  std::vector<std::pair<std::string, std::shared_ptr<const LinkMemory>>> link_memory;  // to apply in order
  std::map<std::string, std::optional<Unit>> units;
  std::map<std::string, std::vector<Baseline>> baselines;  // for each source whose latest snapshot changed
  std::set<std::string> outlines;                          // those of them of which more changed than numbers
};

}  // namespace fabscope
