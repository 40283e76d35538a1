#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "probes/formats/plans/plan.h"
#include "query/cabling/faults.h"

namespace fabscope::query::cabling {

// A row that is neither confirmed nor contradicted.
struct Doubt {
  std::size_t line = 0;
  std::vector<Spot> ends;
  std::string text;
};

struct Comparison {
  std::vector<Fault> faults;  // one for each cable, however many rows list it
  std::vector<Doubt> doubts;  // likewise
  // These three are of rows, and add up to the plan's.
  std::size_t matched = 0;
  std::size_t mismatched = 0;
  std::size_t not_compared = 0;
  std::size_t repeated = 0;  // rows that list a cable again
  std::size_t outside = 0;   // live cables in parts of the fabric that the plan is not about
  bool names_a_device = false;
};

Comparison compare(const Wiring& wiring, const plans::Plan& plan);

}  // namespace fabscope::query::cabling
