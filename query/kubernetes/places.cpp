#include "query/kubernetes/places.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.h"
#include "base/ranges.h"
#include "base/text.h"
#include "query/kubernetes/spines.h"

namespace fabscope::query::kubernetes {
namespace {

constexpr std::string_view kStandIn = "none-";

std::string label_value(std::string_view start, std::string_view name) {
  std::string value = fmt::format("{}{}", start, name);
  return is_label_value(value) ? value : fmt::format("{}{:016x}", start, Hash().add(name).value());
}

// By its GUID or its MAC address. A name may be shared or change, and a group's number depends on the other
// hosts.
std::string switch_value(std::string_view start, const cabling::Node& node) {
  std::string_view id = node.device->id;
  for (const std::string_view prefix : {"ib:", "0x", "lldp:"}) {
    if (id.starts_with(prefix)) id.remove_prefix(prefix.size());
  }
  std::string value(id);
  if (node.device->id.starts_with("lldp:")) std::erase(value, ':');
  return label_value(start, value);
}

}  // namespace

Places places_in(const View& view, const std::vector<std::string>& compute) {
  Places places;
  const cabling::Wiring wiring(view);
  const std::vector<slurm::Subnet> subnets = slurm::subnets_of(view, wiring);
  for (const std::vector<slurm::Group>& groups :
       slurm::groups_of(slurm::roles_of(view, subnets, mapped(compute, lower)))) {
    const std::vector<const cabling::Node*> spines = first_spines(wiring, groups);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const Place place{
          .spine = switch_value("spine-", *spines[i]),
          .leaf = switch_value("leaf-", *std::ranges::min(groups[i].leaves, {}, &cabling::Node::index)),
          .leaves = slurm::names_of(groups[i].leaves)};
      for (const std::string_view host : groups[i].hosts) places.emplace(host, place);
    }
  }
  for (const auto& [host, domain] : slurm::domain_of_each_host(domains_in(view)))
    places[std::string(host)].domain = label_value("", domain);
  return places;
}

api::NodeLabels labels_of(const Place& place, const std::string& node, const api::NodeLabels& present,
                          const NodeRules& rules) {
  api::NodeLabels labels;
  if (place.leaf.empty() && place.domain.empty()) return labels;
  const auto add = [&](const std::string& key, const std::string& value, const std::string& shared_by) {
    if (key == kNoLabel) return;
    const std::string* old = value_at(present, key);
    labels[key] = !value.empty()                       ? value
                  : old && !old->starts_with(kStandIn) ? *old
                                                       : label_value(kStandIn, shared_by);
  };
  // As in Slurm's tree, a domain stands in for leaves. Hosts without a domain must not seem to share one.
  add(rules.spine_label, place.spine, place.domain);
  add(rules.leaf_label, place.leaf, place.domain);
  add(rules.domain_label, place.domain, node);
  return labels;
}

}  // namespace fabscope::query::kubernetes
