#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/snapshot.h"

namespace fabscope {

// Gives each device the id that `renamed` has for it, wherever it is named. Leaves the snapshot normalized.
void rename_devices(Snapshot& snapshot, const std::function<Interned(const Interned&)>& renamed);

// Knows which ids and aliases are one device, and under which id it goes: its GUID or UUID if it has one.
class Identities {
 public:
  // Takes in one device's id and aliases. Returns the ids that devices went under until now and no
  // longer do.
  std::vector<Interned> learn(const Interned& id, const std::vector<Interned>& aliases);

  // The id that `name` goes under: itself, if it is unknown.
  Interned resolve(const Interned& name) const;

  // Rewrites every id in a normalized snapshot, and leaves it normalized.
  void resolve(Snapshot& snapshot) const;

  void forget(const Interned& id, const std::vector<Interned>& aliases);

 private:
  std::unordered_map<Interned, Interned> owner_;  // a device's own id maps to itself
};

}  // namespace fabscope
