#pragma once

#include "probes/infiniband/sweep.h"
#include "probes/modules/schedule.h"

namespace fabscope::infiniband {

// Reads the FEC counters and the modules of suspect links, and of those asked for; and the FEC counters of
// ports that can count no more symbol errors. What the hardware does not offer is left out, and is no failure
// of the sweep.
class CableReader {
 public:
  void add_to(Snapshot& snapshot, const Sweep& sweep, const SweepControl& control);

 private:
  modules::Schedule schedule_;
  std::size_t fec_turn_ = 0;  // where the rotation goes on
};

}  // namespace fabscope::infiniband
