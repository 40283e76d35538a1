#include "query/kubernetes/nodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/triage/fit.h"
#include "render/shortened.h"

namespace fabscope::query::kubernetes {
namespace {

using api::ConditionReason;
using api::ConditionStatus;
using api::Count;
using api::Names;

constexpr Duration kOldDump = std::chrono::minutes{10};

// Every kubelet and controller gets the whole node at each change.
constexpr std::size_t kLongestMessage = 500;

// The hosts of a view. A sweep and an agent may spell one host in two ways.
class Spellings {
 public:
  explicit Spellings(const View& view) {
    view.devices.for_each([&](const KnownDevice& device) {
      if (!device.host.empty()) all_.insert(device.host);
    });
    for (const std::string_view host : all_) by_key_[host_key(host)].emplace_back(host);
  }

  const std::set<std::string_view>& all() const { return all_; }

  // Sorted.
  Names called(std::string_view name) const {
    const Names* alike = value_at(by_key_, host_key(name));
    Names found = alike ? *alike : Names();
    std::erase_if(found, [&](const std::string& host) { return !is_same_host(name, host); });
    return found;
  }

  // By its name or, where a cloud has named it, by the name that its kubelet found.
  Names of(const Node& node) const {
    const Names found = called(node.metadata.name);
    const std::string* hostname = value_at(node.metadata.labels, api::kHostnameLabel);
    return found.empty() && hostname ? called(*hostname) : found;
  }

 private:
  std::set<std::string_view> all_;
  std::map<std::string, Names> by_key_;
};

// Throws Error if the node could be given another machine's verdict.
void require_own_host(const std::string& node, const Names& hosts, const Spellings& spellings,
                      const std::map<std::string, Names>& claims) {
  require_one_host(node, {hosts.begin(), hosts.end()});
  for (const std::string& host : spellings.called(fullest_name(hosts))) {
    if (!contains(hosts, host))
      throw Error(fmt::format("the host {} could be {} too", fullest_name(hosts), host));
    if (const Names& nodes = claims.at(host); nodes.size() > 1 && lower(host) != node)
      throw Error(fmt::format("the host {} could be the node {} or the node {}", host, nodes[0], nodes[1]));
  }
}

Place place_of(const Names& spellings, const Places& places) {
  Place whole;
  for (const std::string& host : spellings) {
    const Place* part = value_at(places, host);
    if (part && whole.leaf.empty()) whole = {part->spine, part->leaf, whole.domain, part->leaves};
    if (part && whole.domain.empty()) whole.domain = part->domain;
  }
  return whole;
}

std::pair<ConditionStatus, ConditionReason> as_condition(api::Fitness fit) {
  switch (fit) {
    case api::Fitness::yes: return {ConditionStatus::False, ConditionReason::LinksHealthy};
    case api::Fitness::no: return {ConditionStatus::True, ConditionReason::LinkFault};
    case api::Fitness::unknown: break;
  }
  return {ConditionStatus::Unknown, ConditionReason::LinksUnknown};
}

Count cables_of(const api::Fit& fit) {
  const api::PartFit* network = first_with(fit.parts, Role::network, &api::PartFit::part);
  return network ? network->links : 0;
}

// A dump lists no link that is down, so only a host's neighbours show that one is missing.
class UsualCables {
 public:
  void add(const Place& place, Count cables) { by_leaf_[place.leaf].insert(cables); }

  // As many as three in four of them have; 0 if they do not agree.
  Count of(const Place& place) const {
    const std::multiset<Count>* counts = place.leaf.empty() ? nullptr : value_at(by_leaf_, place.leaf);
    if (!counts) return 0;
    const Count middle = *std::next(counts->begin(), std::ssize(*counts) / 2);
    return 4 * counts->count(middle) >= 3 * counts->size() ? middle : 0;
  }

 private:
  std::map<std::string, std::multiset<Count>> by_leaf_;
};

NodeRules rules_asked_for(const Parameters& asked) {
  NodeRules rules = asked.context().node_rules ? *asked.context().node_rules : NodeRules{};
  if (asked.given("fabric")) rules.fabrics = asked.names_of<Fabric>("fabric");
  if (asked.given("compute")) rules.compute = asked.list("compute");
  for (const auto& [name, value] :
       {std::pair("condition", &rules.condition), std::pair("spine_label", &rules.spine_label),
        std::pair("leaf_label", &rules.leaf_label), std::pair("domain_label", &rules.domain_label)}) {
    if (!asked.text(name).empty()) *value = asked.text(name);
  }
  rules.check();
  return rules;
}

// With no list from the cluster, each host is taken for a node of its fullest name.
std::vector<Node> nodes_for_hosts(const Spellings& spellings, Names& left_out) {
  std::set<std::string> names;
  for (const std::string_view host : spellings.all())
    names.insert(lower(fullest_name(spellings.called(host))));
  std::vector<Node> nodes;
  for (const std::string& name : names) {
    if (is_node_name(name)) {
      nodes.push_back({.metadata = {name}});
    } else {
      left_out.push_back(name);
    }
  }
  return nodes;
}

}  // namespace

std::vector<api::KubernetesNode> wanted_of(const std::vector<Node>& nodes, const View& view,
                                           const Places& places, const NodeRules& rules, Time now) {
  now = std::chrono::floor<std::chrono::seconds>(now);  // as Kubernetes keeps times
  const Spellings spellings(view);
  const std::vector<Names> hosts = mapped(nodes, [&](const Node& node) { return spellings.of(node); });
  std::map<std::string, Names> claims;  // the nodes that each host could be
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& host : hosts[i]) claims[host].push_back(nodes[i].metadata.name);
  }
  std::set<Fabric> fabrics;
  for (const std::string& fabric : rules.fabrics) fabrics.insert(from_name<Fabric>(lower(fabric)).value());
  const std::vector<api::Fit> fits = fit_of_each(
      view,
      mapped(hosts, [](const Names& names) { return names.empty() ? std::string() : fullest_name(names); }),
      fabrics);

  UsualCables usual_cables;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!hosts[i].empty()) usual_cables.add(place_of(hosts[i], places), cables_of(fits[i]));
  }

  std::vector<api::KubernetesNode> wanted;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const ObjectMeta& meta = nodes[i].metadata;
    api::KubernetesNode& node = wanted.emplace_back(api::KubernetesNode{.name = meta.name});
    api::NodeCondition& condition = node.condition;
    condition = {rules.condition,
                 ConditionStatus::Unknown,
                 ConditionReason::HostUnknown,
                 "fabscope knows no host of this name",
                 now,
                 now};
    try {
      if (!hosts[i].empty()) {
        require_own_host(meta.name, hosts[i], spellings, claims);
        const Place place = place_of(hosts[i], places);
        node.host = fits[i].host;
        node.labels = labels_of(place, meta.name, meta.labels, rules);
        node.leaves = place.leaves;
        std::tie(condition.status, condition.reason) = as_condition(fits[i].fit);
        condition.message = fits[i].reason;
        // A dump never turns stale, so its age must show where a dead monitor's would.
        if (fits[i].dumped && now - *fits[i].dumped > kOldDump) {
          condition.lastHeartbeatTime = std::chrono::floor<std::chrono::seconds>(*fits[i].dumped);
          condition.message += ", as of " + format_time(condition.lastHeartbeatTime);
        }
        if (const Count usual = usual_cables.of(place);
            fits[i].fit == api::Fitness::yes && fits[i].dumped && cables_of(fits[i]) < usual) {
          std::tie(condition.status, condition.reason) = as_condition(api::Fitness::unknown);
          condition.message =
              fmt::format("a dump shows {} of {}, and {} of most hosts at its leaves; one may be down",
                          counted(cables_of(fits[i]), "network link"), fits[i].host, usual);
        }
      }
    } catch (const Error& error) {
      condition.reason = ConditionReason::NameAmbiguous;
      condition.message = error.what();
    }
    // An apply would take away the labels that it leaves out.
    if (node.labels.empty()) {
      for (const std::string& key : rules.levels()) {
        if (const std::string* present = value_at(meta.labels, key)) node.labels[key] = *present;
      }
    }
    condition.message = render::shortened(printable(condition.message), kLongestMessage);
    if (const StatedCondition* old = nodes[i].condition(rules.condition);
        old && old->status == name_of(condition.status))
      condition.lastTransitionTime = old->lastTransitionTime.value_or(now);
  }
  return wanted;
}

api::KubernetesNodes export_nodes(const Parameters& asked) {
  const NodeRules rules = rules_asked_for(asked);
  std::optional<NodeList> list = asked.upload("the output of kubectl get nodes -o json", read_node_list);
  if (list && list->items.empty()) throw Error("the list of nodes is empty");
  const View& view = asked.view();
  const Spellings spellings(view);
  if (spellings.all().empty()) {
    throw Error(
        "no host is known: this needs an agent, or adapters whose descriptions, or a --node-name-map, name "
        "their hosts");
  }
  api::KubernetesNodes result{.time = view.time, .levels = rules.levels()};
  const std::vector<Node> nodes = list ? std::move(list->items) : nodes_for_hosts(spellings, result.left_out);
  result.nodes =
      wanted_of(nodes, view, places_in(asked.view_as_read(), rules.compute), rules, asked.present());
  if (!asked.text("hosts").empty()) {
    const Names listed = the_hosts(view, asked.text("hosts"));
    std::erase_if(result.nodes, [&](const api::KubernetesNode& node) {
      return std::ranges::none_of(spellings.called(node.host),
                                  [&](const std::string& host) { return has_sorted(listed, host); });
    });
  }
  return result;
}

}  // namespace fabscope::query::kubernetes
