#pragma once

#include <array>
#include <string>
#include <string_view>

#include "graph/snapshot.h"

namespace fabscope::amdgpu {

// One of the table's eight places for a link. Drivers order them differently, so its number names no peer.
struct Slot {
  PortState state = PortState::unknown;  // also for what is no link
  Counters traffic;
};

// The xGMI part of the file `gpu_metrics`. What its revision lacks or leaves unfilled is absent.
struct Metrics {
  Rate rate;
  std::array<Slot, 8> slots;
  bool has_status =
      false;        // its slots then read as no link both where there is none and where it is disabled
  int strange = 0;  // slots whose status we do not know
  bool is_undecoded = false;
  std::string problem;  // why the file was not decoded, to follow its name

  int count(PortState state) const;
};

Metrics decode_metrics(std::string_view bytes);

}  // namespace fabscope::amdgpu
