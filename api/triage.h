#pragma once

#include "api/evidence.h"
#include "api/traffic.h"
#include "graph/job_log.h"

namespace fabscope::api {

WORDS(Where, inside_host, adapter, path)
struct Suspect : TroubledLink {
  Where where{};
  Number share;
  bool changed = false;
  Names incidents;
  Omitted<bool> named;  // by the job's log
};
DESCRIBE(Suspect, (TroubledLink), (where, share, changed, incidents, named))

WORDS(Culprit, fabric, process, host, software, unknown)
struct LogReading {
  Count lines = 0;
  Culprit points_at{};
  std::string text;
  Names notes;
  Names unknown_peers;
  std::vector<JobClue> clues;
};
DESCRIBE(LogReading, (), (lines, points_at, text, notes, unknown_peers, clues))

struct FoundAfter {
  std::string id;
  LinkEnd a;
  FarEnd b;
  Time time;
};
DESCRIBE(FoundAfter, (), (id, a, b, time))

WORDS(Uncovered, gap, history, incomplete, unknown, counters, unplaced, inside)
struct NotCovered {
  Uncovered code{};
  Count count = 0;
  std::string text;
};
DESCRIBE(NotCovered, (), (code, count, text))

struct TriageCoverage {
  bool complete = false;
  std::vector<NotCovered> not_covered;
  std::vector<Gap> gaps;
};
DESCRIBE(TriageCoverage, (), (complete, not_covered, gaps))

struct Triage : Period {
  TextOrOmitted job;
  Names hosts;
  Count links_checked = 0;
  Count suspect_count = 0;
  std::string basis;
  TriageCoverage coverage;
  std::vector<FoundAfter> just_after;
  std::vector<Suspect> between_rails;
  std::vector<Incident> incidents;
  std::vector<Suspect> suspects;
  Omitted<LogReading> log;
  std::optional<bool> routes_lost;  // by today's forwarding tables, some between the hosts do not arrive
};
DESCRIBE(Triage, (Period),
         (job, hosts, links_checked, suspect_count, basis, coverage, just_after, between_rails, incidents,
          suspects, log, routes_lost))

struct Capacity {
  Count links = 0;
  Number gbps;
};
DESCRIBE(Capacity, (), (links, gbps))

// A switch's links toward the core.
struct Uplinks {
  std::string device;
  std::string name;
  Number host_gbps;
  Capacity cabled;
  Capacity working;
  Count unread = 0;
};
DESCRIBE(Uplinks, (), (device, name, host_gbps, cabled, working, unread))

struct ReducedUplinks : Uplinks {
  std::vector<Link> links;
};
DESCRIBE(ReducedUplinks, (Uplinks), (links))

struct UplinksLeft : Uplinks {
  Capacity left;
};
DESCRIBE(UplinksLeft, (Uplinks), (left))

struct SlowestHop {
  std::string host;
  Number gbps;
  bool inside_seen = false;
  std::optional<Link> link;
};
DESCRIBE(SlowestHop, (), (host, gbps, inside_seen, link))

struct Bottlenecks {
  Time time;
  std::vector<SlowestHop> hosts;
  std::vector<ReducedUplinks> reduced_uplinks;
  Count unread_uplinks = 0;
  std::vector<Link> congested;
  std::vector<Queue> queues;
  std::string basis;
};
DESCRIBE(Bottlenecks, (), (time, hosts, reduced_uplinks, unread_uplinks, congested, queues, basis))

struct Hop : Link {
  FarEnd from;
  FarEnd to;
};
DESCRIBE(Hop, (Link), (from, to))

struct Path {
  std::string a;
  std::string b;
  Time time;
  std::optional<bool> connected;  // null if no path could be read
  Count equal_paths = 0;
  std::vector<Hop> hops;
  std::optional<Hop> weakest;
  std::vector<Hop> troubled;
  bool routed = false;  // `hops` is the route of the forwarding tables
  std::string basis;
};
DESCRIBE(Path, (), (a, b, time, connected, equal_paths, hops, weakest, troubled, routed, basis))

struct PortCommands {
  std::string disable;
  std::string enable;
};
DESCRIBE(PortCommands, (), (disable, enable))

WORDS(Risk, none, reduced, cut_off, unknown, unmanaged)
struct Impact {
  Time time;
  std::optional<Link> link;
  std::optional<Device> device;
  Risk risk{};
  bool safe = false;
  bool certain = false;
  bool is_cable = true;
  Count working_links = 0;
  Names cut_off;
  Names reduced;
  TextOrOmitted domain;      // of NVLink, if it is a part of one
  Omitted<Names> in_domain;  // the hosts that this joins
  bool blinds_monitor = false;
  Names managers_lost;
  bool loses_last_manager = false;
  bool has_no_master = false;   // none answered in the latest reading of its subnet
  std::optional<Count> routes;  // null without forwarding tables
  std::vector<UplinksLeft> uplinks;
  std::optional<PortCommands> commands;
  std::string basis;
};
DESCRIBE(Impact, (),
         (time, link, device, risk, safe, certain, is_cable, working_links, cut_off, reduced, domain,
          in_domain, blinds_monitor, managers_lost, loses_last_manager, has_no_master, routes, uplinks,
          commands, basis))

// From the best to the worst.
WORDS(Fitness, yes, unknown, no)
struct PartFit {
  Role part{};
  Fitness fit{};
  Count links = 0;
  std::string reason;
};
DESCRIBE(PartFit, (), (part, fit, links, reason))

struct Fit {
  Time time;
  std::string host;
  Fitness fit{};
  Verdict verdict{};
  std::string reason;
  std::vector<PartFit> parts;
  std::vector<Link> links;
  Names incidents;
  Omitted<Time> dumped;  // when the oldest of its links was read, of those that no monitor watches
};
DESCRIBE(Fit, (), (time, host, fit, verdict, reason, parts, links, incidents, dumped))

}  // namespace fabscope::api
