#pragma once

#include <set>

#include "api/report.h"
#include "query/period.h"

namespace fabscope::query {

// What the faults of a period cost, in hours of hosts and of their GPUs. Unwatched time costs nothing.
class Tolls {
 public:
  // `known` has the devices of the period.
  Tolls(const View& known, Period period, Coverages& coverages);

  // A version in any other status is passed over.
  static bool counts(Status status) { return status == Status::unknown || is_bad(status); }
  void add(const storage::LinkVersion& version);
  // Once all links are added. It reads the history.
  void sum_up();

  // Of a part of the period, after `sum_up`. `openings` are the times at which incidents began.
  api::Toll during(Period part, const std::vector<Time>& openings) const;
  std::vector<api::Toll> in_steps(const std::vector<Time>& openings) const;

 private:
  struct Fault {
    Time from;
    Time to;
    std::vector<Interned> sources;
  };

  const View& known_;
  Period period_;
  Coverages& coverages_;
  std::map<Interned, std::set<std::string>> gpus_;  // by host; one that was replaced has its successor's name
  std::set<std::pair<Time, Time>> unread_;          // when a host's link was
  std::map<Interned, std::vector<Fault>> faults_;   // by host
  std::map<Interned, std::vector<Gap>> exposed_;    // by host, in order and apart
};

// Of as long a time just before the period, if the history covers that.
std::optional<api::Toll> toll_before(const Parameters& asked, Period period);

}  // namespace fabscope::query
