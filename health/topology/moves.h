#pragma once

#include <map>
#include <string>

#include "health/incidents/causes.h"

// A host's cable that is put elsewhere works as well as before, but may now be on the wrong rail.

namespace fabscope {

// Notices moves while one snapshot's links take the place of older ones.
class MoveFinder {
 public:
  explicit MoveFinder(State& state);

  // Before a link is retired because one of its ports has a new partner.
  void leave(const LinkEntry& old);
  void arrive(LinkEntry& entry);

 private:
  State& state_;
  std::map<PortRef, PortRef> former_;  // for a host's port, where it belongs
};

// Forgets a move that has been accepted or has lapsed.
void track_move(State& state, LinkEntry& entry);

// Cables that moved together, as in a swap, are one cause.
void add_moves(const State& state, Causes& causes);

// "gpu01 mlx5_0/1 was moved from leaf1/3 to leaf2/3 at ..."
std::string describe_move(const State& state, const LinkEntry& entry);

}  // namespace fabscope
