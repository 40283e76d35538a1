#include "graph/identity.h"

#include <algorithm>

#include "graph/builder.h"

namespace fabscope {
namespace {

enum class Strength { name, slot, burnt_in };

Strength strength(const std::string& id) {
  if (id.starts_with("ib:") || id.starts_with("gpu:")) return Strength::burnt_in;
  return id.starts_with("pci:") ? Strength::slot : Strength::name;
}

}  // namespace

std::vector<Interned> Identities::learn(const Interned& id, const std::vector<Interned>& aliases) {
  std::vector<Interned> replaced;
  owner_.try_emplace(id, id);
  for (const Interned& alias : aliases) {
    const Interned mine = resolve(id);
    const bool known = owner_.contains(alias);
    const Interned other = resolve(alias);
    if (other == mine) continue;
    // Another GUID in the same PCI slot, or under the same interface name, is another card.
    const bool swapped_card = strength(alias) < std::min(strength(mine), strength(other));
    if (swapped_card || (!known && strength(alias) <= strength(mine))) {
      owner_[alias] = mine;
      continue;
    }
    // Between equals, a node GUID lists its port GUIDs and never the other way round.
    const bool mine_stays =
        strength(mine) != strength(other) ? strength(mine) > strength(other) : other == alias || mine < other;
    const Interned& loser = mine_stays ? other : mine;
    const Interned& winner = mine_stays ? mine : other;
    owner_[loser] = winner;
    owner_[winner] = winner;
    replaced.push_back(loser);
  }
  return replaced;
}

Interned Identities::resolve(const Interned& name) const {
  const Interned* current = &name;
  for (auto found = owner_.find(name); found != owner_.end() && found->second != *current;
       found = owner_.find(*current)) {
    current = &found->second;
  }
  return *current;
}

void Identities::resolve(Snapshot& snapshot) const {
  for (Device& device : snapshot.devices) {
    if (resolve(device.id) != device.id) device.aliases.push_back(device.id);
  }
  rename_devices(snapshot, [&](const Interned& id) { return resolve(id); });
}

void rename_devices(Snapshot& snapshot, const std::function<Interned(const Interned&)>& renamed) {
  bool changed = false;
  const auto rewrite = [&](auto& id) {
    const Interned resolved = renamed(id);
    if (resolved == id) return;
    id = resolved;
    changed = true;
  };
  for (Device& device : snapshot.devices) {
    rewrite(device.id);
    for (Port& port : device.ports) {
      if (port.remote) rewrite(port.remote->device);
    }
  }
  for (Failure& failure : snapshot.failures) rewrite(failure.device);
  if (changed) normalize(snapshot);
}

void Identities::forget(const Interned& id, const std::vector<Interned>& aliases) {
  if (resolve(id) != id) return;
  std::vector<Interned> own{id};
  for (const Interned& alias : aliases) {
    if (resolve(alias) == id) own.push_back(alias);
  }
  for (const Interned& name : own) owner_.erase(name);
}

}  // namespace fabscope
