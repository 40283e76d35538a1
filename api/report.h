#pragma once

#include "api/evidence.h"
#include "api/watchlist.h"

namespace fabscope::api {

struct ReportSummary {
  Count opened = 0;
  Count recovered = 0;
  Count open = 0;
  Count repeat_offenders = 0;
  std::optional<Count> watchlist;  // null in a report that was made without one
};
DESCRIBE(ReportSummary, (), (opened, recovered, open, repeat_offenders, watchlist))

struct RepairTimes {
  Count count = 0;
  Number median_s;
  Number longest_s;
};
DESCRIBE(RepairTimes, (), (count, median_s, longest_s))

struct Availability {
  Fabric fabric{};
  Count links = 0;
  Number available_percent;
  Number healthy_percent;
  Number watched_percent;
  std::map<Status, double> link_seconds;
};
DESCRIBE(Availability, (), (fabric, links, available_percent, healthy_percent, watched_percent, link_seconds))

struct Offender : TroubledLink {
  Count episodes = 0;
  double bad_s = 0;
};
DESCRIBE(Offender, (TroubledLink), (episodes, bad_s))

struct CableWork : Link {
  Remedy remedy{};
  std::string action;
  std::string incident;
  std::string trouble;
  TextOrNull part;
  Number length_m;
};
DESCRIBE(CableWork, (Link), (remedy, action, incident, trouble, part, length_m))

struct CableList : Page<CableWork> {
  Time time;
};
DESCRIBE(CableList, (Page<CableWork>), (time))

// A host is exposed while a link in it or on it is bad.
struct Toll : Period {
  Count opened = 0;  // incidents
  double host_hours = 0;
  Number gpu_hours;  // of the hosts whose GPUs are known; null if no exposed host's are
  Count hosts = 0;   // that were exposed at some time
  Count hosts_of_unknown_gpus = 0;
  bool is_watched = true;  // else some links were not, for a part of the time
  bool is_blind = false;   // none was, at any time, so a figure of 0 says nothing
};
DESCRIBE(Toll, (Period), (opened, host_hours, gpu_hours, hosts, hosts_of_unknown_gpus, is_watched, is_blind))

struct Trend {
  Toll period;
  std::optional<Toll> before;  // null unless the history covers as long a time before
  std::vector<Toll> steps;     // the period in equal parts
};
DESCRIBE(Trend, (), (period, before, steps))

// Histories keep these as JSON, so a member that is added must do without its key.
struct Report : Period {
  bool simulated = false;
  ReportSummary summary;
  RepairTimes time_to_repair;
  std::vector<Availability> availability;
  std::vector<Gap> blind;
  std::vector<Incident> open;
  std::vector<Incident> recovered;
  std::vector<Offender> repeat_offenders;
  std::vector<CableWork> cables;
  std::vector<WatchedLink> watchlist;
  TextOrOmitted cluster;
  Omitted<Trend> trend;
};
DESCRIBE(Report, (Period),
         (simulated, summary, time_to_repair, availability, blind, open, recovered, repeat_offenders, cables,
          watchlist, cluster, trend))

struct KeptReport : Report {
  using WrittenAs = Report;
  std::int64_t id = 0;
  Time made;
};
DESCRIBE(KeptReport, (Report), (id, made))

struct ListedReport : Period {
  std::int64_t id = 0;
  Time made;
  ReportSummary summary;
  bool is_blind = false;  // nothing was watched in its period
};
DESCRIBE(ListedReport, (Period), (id, made, summary, is_blind))

}  // namespace fabscope::api
