#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/evidence.h"
#include "query/parameters.h"
#include "storage/records/period.h"

// What the questions about a stretch of time share: its bounds, its incidents, and what was not watched.

namespace fabscope::query {

using storage::Period;

// From `since` and `until`, which is the present at the latest. Without `since` it is `usual` long.
Period period_asked(const Parameters& asked, Duration usual);

// Those that were open at some time in it, as they are now, the most harmful first.
std::vector<Incident> incidents_during(const Parameters& asked, Period period);

// A time in which a source saw nothing.
struct Gap {
  Time from;
  Time to;
  std::string_view cause;
};

// How one source watched a period.
struct SourceCoverage {
  std::string host;  // of the source, if it is a host's
  std::size_t samples = 0;
  std::size_t incomplete = 0;  // samples that show only a part of its fabric
  std::vector<Gap> gaps;       // in order, and apart
  std::optional<Time> next;    // its first sample after the period
};

class Coverages {
 public:
  Coverages(const storage::History& history, Period period) : history_(history), period_(period) {}

  const SourceCoverage& of(const std::string& source);
  // The times in which none of these sources saw anything.
  const std::vector<Gap>& unwatched(const std::vector<Interned>& sources);

  // The gaps of the sources asked about so far, longest first. Sources with the same gap share an item.
  std::vector<api::Gap> gaps() const;
  const std::map<std::string, SourceCoverage>& all() const { return by_source_; }

 private:
  const storage::History& history_;
  Period period_;
  std::map<std::string, SourceCoverage> by_source_;
  std::map<std::vector<Interned>, std::vector<Gap>> by_sources_;
};

// How much of the time from `from` to `to` lies in the gaps.
Duration time_in(const std::vector<Gap>& gaps, Time from, Time to);

}  // namespace fabscope::query
