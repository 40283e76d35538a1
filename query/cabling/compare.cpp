
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "graph/port_names.h"
#include "query/cabling/extras.h"
#include "query/cabling/faults.h"
#include "query/cabling/places.h"

namespace fabscope::query::cabling {
namespace {

enum class Outcome { matched, missing, wrong_peer, doubtful };

// A row in the fabric. End 0 is the one nearer the core.
struct Cable {
  const plans::Row* row = nullptr;
  std::array<const plans::PlannedEnd*, 2> planned{};
  std::array<Place, 2> places;
  std::array<const Plug*, 2> plugs{};
  Outcome outcome = Outcome::doubtful;
  const char* doubt = "";

  std::optional<api::Count> line() const { return api::unless_zero(row->line); }
  bool is_for_management() const { return places[0].is_for_management || places[1].is_for_management; }
  bool is_ethernet() const {
    const auto says_so = [&](End end) {
      if (places[end].nodes.empty() || !places[end].understood)
        return ethernet::PortName(planned[end]->port).is_of_ethernet();
      return places[end].nodes.front()->is_ethernet() && places[end].nodes.back()->is_ethernet();
    };
    return row->is_ethernet || says_so(0) || says_so(1);
  }
  const Plug* live(End end) const { return plugs[end] && plugs[end]->is_live() ? plugs[end] : nullptr; }
  const Plug* either_live() const { return live(0) ? live(0) : live(1); }
  const Finding* lost_planes() const {
    return outcome == Outcome::matched ? either_live()->lost_planes : nullptr;
  }
  Spot spot(End end) const { return spot_of(places[end], *planned[end]); }
};

// 0 for a host or what is absent, 1 for a leaf, 2 for the switches above.
std::vector<int> heights_of(const Wiring& wiring) {
  std::vector<int> heights;
  for (const Node& node : wiring.nodes()) {
    const auto to_host = [](const Plug& plug) { return plug.far && plug.far->node->is_adapter(); };
    heights.push_back(!node.is_switch() ? 0 : std::ranges::any_of(node.plugs, to_host) ? 1 : 2);
  }
  return heights;
}

Cable locate(const plans::Row& row, const Directory& directory, const std::vector<int>& heights) {
  Cable cable{&row, {&row.ends[0], &row.ends[1]}, {directory.find(row.ends[0]), directory.find(row.ends[1])}};
  const auto height = [&](End end) {
    return cable.places[end].nodes.empty() ? 0 : heights[cable.places[end].nodes.front()->index];
  };
  const auto is_adapter_name = [&](End end) {
    return row.ends[end].port.starts_with(row.ends[end].device + " ");
  };
  if (height(0) < height(1) || (height(0) == height(1) && is_adapter_name(0))) {
    std::swap(cable.planned[0], cable.planned[1]);
    std::swap(cable.places[0], cable.places[1]);
  }
  cable.plugs = {cable.places[0].plug(), cable.places[1].plug()};
  // A row that gives no port for a dual-port adapter says nothing of the other one.
  if (cable.live(0) && cable.plugs[0]->far && cable.places[1].port.empty() && cable.plugs[1] &&
      cable.places[1].admits(*cable.plugs[0]->far))
    cable.plugs[1] = cable.plugs[0]->far;
  return cable;
}

// A device that nobody has named may be the planned one, unless that was found elsewhere.
bool may_be(const Plug& found, const Cable& cable, End end) {
  const KnownDevice& device = *found.node->device;
  const bool is_nameless = device.name.empty() || is_factory_name(device.name) ||
                           (found.node->is_adapter() && found.node->host().empty());
  const Place& place = cable.places[end];
  return is_nameless && cable.planned[end]->id.empty() && (place.nodes.empty() || !place.understood) &&
         !cable.planned[end]->device.starts_with("0x") && !cable.planned[end]->device.starts_with("ib:");
}

// A sweep of InfiniBand finds every device, but an Ethernet device may be nobody's to read.
bool is_seen_empty(const Cable& cable, End end, const Wiring& wiring) {
  const Place& place = cable.places[end];
  if (!place.is_certain()) return false;
  if (cable.plugs[end]) return true;
  if (place.node())
    return (place.node()->is_read || !place.node()->is_ethernet()) &&
           !wiring.may_hide(*place.node(), place.port);
  if (!cable.is_ethernet()) return wiring.is_whole();
  return place.is_free_on_host && !cable.places[1 - end].nodes.empty();
}

std::pair<Outcome, const char*> judge(const Cable& cable, const Wiring& wiring) {
  for (const End end : kEnds) {
    const Plug* plug = cable.live(end);
    const Place& other = cable.places[1 - end];
    if (!plug || !plug->far || !other.admits(*plug->far)) continue;
    if (other.understood) return {Outcome::matched, ""};
    return {Outcome::doubtful,
            "it reaches the planned device, whose port the fabric does not know by that name"};
  }
  // Only a neighbour can say what is at a management port.
  const auto sees_far = [&](End end) { return cable.live(end) && cable.plugs[end]->far; };
  if (cable.is_for_management() && !sees_far(0) && !sees_far(1))
    return {Outcome::doubtful, "a switch's management port is not checked"};
  bool leads_elsewhere = false;
  for (const End end : kEnds) {
    const Plug* plug = cable.plugs[end];
    if (plug && plug->is_unread()) return {Outcome::doubtful, "its link could not be read"};
    if (!cable.live(end)) continue;
    if (!plug->far) return {Outcome::doubtful, "it is up, and its far end is not known"};
    if (may_be(*plug->far, cable, 1 - end))
      return {Outcome::doubtful, "it leads to a device that has no name"};
    leads_elsewhere = true;
  }
  if (leads_elsewhere) return {Outcome::wrong_peer, ""};

  if (is_seen_empty(cable, 0, wiring) || is_seen_empty(cable, 1, wiring)) return {Outcome::missing, ""};
  const auto is_misnamed = [](const Place& place) {
    return place.node() && place.node()->is_switch() && place.node()->is_ethernet() && !place.understood;
  };
  if (std::ranges::any_of(cable.places, is_misnamed))
    return {Outcome::doubtful, "the switch has no port by that name"};
  if (cable.is_ethernet()) return {Outcome::doubtful, "neither of its ports was read"};
  if (std::ranges::any_of(cable.places, &Place::is_certain))
    return {Outcome::doubtful, "the sweep did not reach it"};
  return {Outcome::doubtful, "neither end names one port: use names that are unique, or GUIDs"};
}

Fault missing(const Cable& cable) {
  Fault fault{FaultKind::missing, {cable.spot(0), cable.spot(1)}, "", "", cable.line(), cable.row->sheet};
  const std::string near = to_text(fault.ends[0]);
  const std::string far = to_text(fault.ends[1]);
  fault.text = fmt::format("{} has no link; the plan has {} there", near, far);
  const Plug* old = cable.plugs[0];
  if (old && old->far && cable.places[1].admits(*old->far)) {
    const bool disabled = old->link->status == Status::disabled;
    fault.text +=
        fmt::format(", {} since {}", disabled ? "switched off" : "down", format_second(old->link->since));
    fault.action = disabled ? "enable the port" : "reseat the cable at both ends, or replace it";
    for (const Node* node : {old->node, old->far->node}) {
      if (!disabled && node->is_switch() && !node->device->seen)
        fault.action = fmt::format("check the power of {}, which is not seen", node->device->display_name());
    }
  } else if (cable.places[0].nodes.empty()) {
    fault.text += ", and neither is in the fabric";
    fault.action = "check that both are powered, named as planned and cabled";
  } else if (cable.places[1].nodes.empty() && !cable.places[1].is_free_on_host) {
    fault.text += ", which is not in the fabric";
    fault.action = fmt::format("check that {} is powered, and fit or reseat its cable", far);
  } else {
    fault.action = fmt::format("fit or reseat the cable from {} to {}", near, far);
  }
  return fault;
}

Fault missing_planes(const Cable& cable) {
  const std::vector<Spot> ends{cable.spot(0), cable.spot(1)};
  return {FaultKind::missing,
          ends,
          fmt::format("{} leads to {} as planned, but {}", to_text(ends[0]), to_text(ends[1]),
                      cable.lost_planes()->text),
          "reseat the cable at both ends, or replace it",
          cable.line(),
          cable.row->sheet};
}

api::Doubt doubt_of(const Cable& cable) {
  const std::vector<Spot> ends{cable.spot(0), cable.spot(1)};
  return {ends, fmt::format("{} - {}: {}", to_text(ends[0]), to_text(ends[1]), cable.doubt), cable.line(),
          cable.row->sheet};
}

// For each port that the plan uses, the first cable planned there.
using Claims = std::unordered_map<const Plug*, const Cable*>;

bool is_same_unit(const Plug& a, const Plug& b) {
  return a.node == b.node || (!a.node->host().empty() && is_same_host(a.node->host(), b.node->host()));
}

std::string move_for(const Cable& cable, const Claims& claims) {
  const auto claimant = [&](const Plug* plug) { return claims.contains(plug) ? claims.at(plug) : nullptr; };
  for (const Plug* plug : cable.plugs) {
    const Cable* other = claimant(plug);
    if (other && other != &cable && other->line())
      return fmt::format("correct the plan: line {}{} uses {} too", other->row->line,
                         other->row->sheet == cable.row->sheet ? "" : " of " + in_quotes(other->row->sheet),
                         to_text(*plug));
  }
  const Plug* upper = cable.live(0);
  const Plug* lower = cable.live(1);
  if (upper && lower && claimant(upper->far) && claimant(upper->far) == claimant(lower->far)) {
    // Either pair of plugs will do. Two on one host or switch are within reach of each other.
    const bool below = is_same_unit(*lower, *upper->far) && !is_same_unit(*upper, *lower->far);
    return below ? swap_text(*lower, *upper->far) : swap_text(*upper, *lower->far);
  }
  if (lower) {
    return fmt::format("move the cable at {} to {}{}", to_text(*lower->far), to_text(cable.spot(0)),
                       upper ? ", in place of the one there" : "");
  }
  if (claimant(upper->far)) {
    return fmt::format("once the cable of {} is moved off it, cable {} to {}", to_text(*upper->far),
                       to_text(*upper), to_text(cable.spot(1)));
  }
  return fmt::format("move the cable at {} to {}, or correct the plan", to_text(*upper->far),
                     to_text(cable.spot(1)));
}

Fault wrong_peer(const Cable& cable, const Claims& claims) {
  const End end = cable.live(0) ? 0 : 1;
  const Plug& plug = *cable.plugs[end];
  return {FaultKind::wrong_peer,
          {cable.spot(0), cable.spot(1), spot_of(*plug.far)},
          fmt::format("{} leads to {}; the plan has {}", to_text(plug), to_text(*plug.far),
                      to_text(cable.spot(1 - end))),
          move_for(cable, claims),
          cable.line(),
          cable.row->sheet};
}

// Tells a cable that is listed again, from either end.
class Listed {
 public:
  bool add(const Cable& cable) {
    if (cable.outcome == Outcome::matched) return links_.insert(cable.either_live()->link).second;
    std::array<std::string, 2> ends;
    for (const End end : kEnds) {
      const Spot spot = cable.spot(end);
      ends[end] = lower(spot.device + "\n" + spot.name + "\n" + spot.port);
    }
    return others_.insert(std::minmax(ends[0], ends[1])).second;
  }

 private:
  std::unordered_set<const Link*> links_;
  std::set<std::pair<std::string, std::string>> others_;
};

void add_to_scope(const Cable& cable, Scope& scope) {
  const auto is_switch = [&](End end) {
    return !cable.places[end].nodes.empty() && cable.places[end].nodes.front()->is_switch();
  };
  const bool is_located = cable.plugs[0] || cable.plugs[1];
  for (const End end : kEnds) {
    if (const Plug* plug = cable.plugs[end]) {
      scope.accounted.insert(plug->link);
      // The far end may be one of many that share a name.
      if (cable.live(end) && plug->far && cable.outcome == Outcome::matched && !cable.is_for_management())
        scope.mention(*plug->far->node, is_switch(0) && is_switch(1));
    }
    const Place& place = cable.places[end];
    if (!place.node() || cable.is_for_management()) continue;
    // A host's cable to a switch that nobody reads, such as its management switch, is none of those seen.
    const bool is_unseen = cable.is_ethernet() && cable.places[1 - end].nodes.empty();
    if (!place.understood && !is_located && !is_unseen) scope.vague.insert(place.node());
    // What is absent could be a host or a switch, so it says nothing of what the plan is about.
    if (!cable.places[1 - end].nodes.empty()) scope.mention(*place.node(), is_switch(0) && is_switch(1));
  }
}

// Switches' management ports lead to a network of their own, and hosts' cables to its switches are part of
// it.
void note_management(const std::vector<Cable>& cables, Comparison& result) {
  const auto is_in_fabric = [](const Node& node) {
    return node.is_read || std::ranges::any_of(node.plugs, [](const Plug& plug) {
             return plug.far && plug.far->node->is_switch();
           });
  };
  std::set<std::string> switches;
  for (const Cable& cable : cables) {
    for (const End end : kEnds) {
      const Node* node = cable.places[end].node();
      if (cable.places[1 - end].is_for_management && !cable.places[end].is_for_management &&
          !(node && is_in_fabric(*node)))
        switches.insert(lower(cable.planned[end]->device));
    }
  }
  const auto is_of_management = [&](const Cable& cable) {
    return cable.is_for_management() || switches.contains(lower(cable.planned[0]->device)) ||
           switches.contains(lower(cable.planned[1]->device));
  };
  // A switch that is to take the interfaces which are on the fabric in other hosts is of the fabric too.
  std::set<std::string> on_the_fabric;
  for (const Cable& cable : cables) {
    const Node* lower_end = cable.places[1].node();
    if (cable.outcome == Outcome::matched && !is_of_management(cable) && lower_end && lower_end->is_adapter())
      on_the_fabric.insert(lower(cable.planned[1]->port));
  }
  // A host with no other cable may be the management network's own server, so it can be outvoted.
  std::map<std::string, int> cables_of;
  for (const Cable& cable : cables) {
    for (const End end : kEnds) ++cables_of[lower(cable.planned[end]->device)];
  }
  std::map<std::string, std::array<int, 2>> votes;  // against and for
  for (const Cable& cable : cables) {
    for (const End end : kEnds) {
      if (cable.is_for_management()) continue;
      const std::string name = lower(cable.planned[end]->device);
      const auto& host = *cable.planned[1 - end];
      const bool is_like_others = on_the_fabric.contains(lower(host.port));
      if (is_like_others && cables_of.at(lower(host.device)) > 1) switches.erase(name);
      if (is_like_others || !ethernet::is_front_panel_name(host.port)) ++votes[name][is_like_others ? 1 : 0];
    }
  }
  for (const auto& [name, count] : votes) {
    if (count[1] >= count[0]) switches.erase(name);
  }
  for (const Cable& cable : cables) {
    if (cable.outcome == Outcome::doubtful && is_of_management(cable)) ++result.management_doubts;
  }
}

}  // namespace

Comparison compare(const Wiring& wiring, const plans::Plan& plan) {
  const Directory directory(wiring, plan);
  const std::vector<int> heights = heights_of(wiring);
  Comparison result{{.rows = plan.rows.size(), .skipped = plan.skipped}};
  std::vector<Cable> cables;
  cables.reserve(plan.rows.size());
  Listed listed;
  const bool sees_ethernet = std::ranges::any_of(wiring.nodes(), [](const Node& node) {
    return !std::ranges::all_of(node.plugs, &Plug::is_infiniband);
  });
  for (const plans::Row& row : plan.rows) {
    Cable cable = locate(row, directory, heights);
    std::tie(cable.outcome, cable.doubt) = judge(cable, wiring);
    if (row.is_ethernet && !sees_ethernet && cable.outcome != Outcome::matched)
      cable = {.row = cable.row, .planned = cable.planned, .doubt = "no Ethernet link has been read"};
    ++(cable.outcome == Outcome::matched && !cable.lost_planes() ? result.matched
       : cable.outcome == Outcome::doubtful                      ? result.not_compared
                                                                 : result.mismatched);
    if (listed.add(cable)) cables.push_back(std::move(cable));
  }
  result.repeated = plan.rows.size() - cables.size();

  // A row that the fabric bears out has the better claim to a port.
  Claims claims;
  Scope scope(wiring, plan.is_dump);
  for (const Cable& cable : cables) {
    add_to_scope(cable, scope);
    for (const End end : kEnds) {
      result.names_a_device = result.names_a_device || !cable.places[end].nodes.empty();
      const Plug* plug = cable.plugs[end];
      if (plug && (cable.outcome == Outcome::matched || !claims.contains(plug))) claims[plug] = &cable;
    }
  }
  for (const Cable& cable : cables) {
    if (cable.outcome == Outcome::missing) result.faults.push_back(missing(cable));
    if (cable.lost_planes()) result.faults.push_back(missing_planes(cable));
    if (cable.outcome == Outcome::wrong_peer) result.faults.push_back(wrong_peer(cable, claims));
    if (cable.outcome == Outcome::doubtful) result.doubts.push_back(doubt_of(cable));
  }
  note_management(cables, result);
  result.cables_outside = find_extras(wiring, scope, result.faults);
  return result;
}

}  // namespace fabscope::query::cabling
