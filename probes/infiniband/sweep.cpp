#include "probes/infiniband/sweep.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "probes/infiniband/discovery.h"
#include "probes/infiniband/losses.h"
#include "probes/infiniband/managers.h"
#include "probes/infiniband/recheck.h"

namespace fabscope::infiniband {
namespace {

Port to_port(NodePort& found, std::size_t number, bool keep) {
  Port port{.port = std::to_string(number), .state = found.info ? found.info->state : PortState::unknown};
  port.label = found.label;
  // A datagram crossed it, so the link came or went between two reads.
  if (found.peer && port.state == PortState::down) port.state = PortState::unknown;
  if (found.peer && !found.peer->duplicate)
    port.remote = {guid_id(found.peer->info.guid), std::to_string(found.peer_port)};
  if (!has_signal(port.state)) return port;
  set_rates(port, found.info->active, found.info->enabled, found.info->supported);
  if (found.speed_unread) {
    port.rate.lane_gbps = port.enabled.lane_gbps = port.supported.lane_gbps = std::nullopt;
    port.speed = {};
  }
  port.counters = keep ? Counters(found.counters) : std::move(found.counters);
  port.counters_unread = found.counters_unread;
  if (!port.counters.empty()) port.clock_us = std::chrono::microseconds(found.counted).count();
  return port;
}

Device to_device(Node& node, bool keep) {
  Device device{.id = guid_id(node.info.guid),
                .kind = kind_of(node.info.type),
                .name = node.description,
                .model = model_name(node.info.vendor, node.info.product)};
  if (node.is_switch()) device.ports.reserve(node.ports.size() - 1);
  for (std::size_t number = 0; number < node.ports.size(); ++number) {
    NodePort& port = node.ports[number];
    add_port_guid(device, port.guid);
    if (number == 0 || port.subnet < 0) continue;
    device.ports.push_back(to_port(port, number, keep));
    if (const auto& info = node.ports[node.managing_port(number)].info)
      device.ports.back().lid = unicast_lid(info->lid);
  }
  return device;
}

// Counters that are all zero, and are not kept, blame no one even if they are another node's.
bool shows_errors(const Node& node) {
  return std::ranges::any_of(node.ports, [](const NodePort& port) {
    return std::ranges::any_of(counters_in(port.counters.moved()), is_error);
  });
}

std::string cannot_send_smps(const LocalPort& port) {
  if (port.is_virtual)
    return fmt::format("{} is a virtual function, which may not send SMPs; sweep from a physical port",
                       port.name());
  return fmt::format(
      "{} cannot send SMPs; unless it is a virtual function, it may be a multi-plane adapter that needs its "
      "SMI device: rdma dev add smi0 type SMI parent {}",
      port.name(), port.adapter);
}

Failure to_failure(const Survey::Problem& problem) {
  const std::string port = problem.port > 0 ? std::to_string(problem.port) : "";
  return {problem.code,
          fmt::format("{} {}{}{}{}", problem.before_name, problem.node->name(), port.empty() ? "" : "/", port,
                      problem.after_name),
          guid_id(problem.node->info.guid), port};
}

}  // namespace

std::vector<Device> devices_of(Survey& survey) {
  std::vector<Device> devices;
  devices.reserve(survey.nodes.size());
  for (Node& node : survey.nodes) {
    if (!node.duplicate) devices.push_back(to_device(node, survey.is_of_series));
  }
  finish_nodes(devices);
  return devices;
}

Snapshot Sweep::run(const SweepControl& control, Sweep* earlier) {
  if (earlier) {
    known_ = &earlier->survey_;
    round_ = earlier->round_;
    // What could not be read is asked again, so that this snapshot says why.
    for (const Survey::Problem& problem : known_->problems) known_->nodes[problem.node->index].changed = true;
  }
  survey_.is_of_series = control.routine;
  survey_.errors_only = control.errors_only;
  const std::vector<LocalPort> ports = choose_ports();
  std::optional<Error> first_error;
  bool opened_any = false;
  for (const LocalPort& port : ports) {
    try {
      sweep_from(port, control);
      opened_any = true;
    } catch (const Error& error) {
      snapshot_.failures.push_back({"cannot_open", error.what()});
      snapshot_.complete = false;
      if (!first_error) first_error = error;
    }
  }
  known_ = nullptr;
  if (first_error && !opened_any) throw Error(*first_error);
  if (mute_.size() == ports.size())
    throw Error("no fabric found: " + cannot_send_smps(mute_.front()), Error::Cause::unavailable);
  // Most of the traffic was the recheck's.
  if (earlier && !contains(snapshot_.failures, kLostDatagrams, &Failure::code)) {
    std::ranges::copy_if(earlier->snapshot_.failures, std::back_inserter(snapshot_.failures),
                         [](const Failure& failure) { return failure.code == kLostDatagrams; });
  }
  return finish();
}

Charts Sweep::charts() const {
  Charts charts;
  for (const Entry& subnet : subnets_) {
    const LocalPort* twin = twin_of(subnet.local);
    charts.push_back(std::make_shared<const Chart>(subnet.local, twin ? *twin : subnet.local, survey_,
                                                   static_cast<int>(charts.size())));
  }
  return charts;
}

Sweep::Repeat Sweep::repeat(const SweepControl& control) {
  if (!survey_.repeatable || subnets_.empty() || local_.list() != all_ports_) return Repeat::needs_walk;
  snapshot_ = {};
  mute_.clear();
  survey_.problems.clear();
  survey_.complete = survey_.is_repeat = true;  // the neighbours that were silent are asked again
  ++round_;
  try {
    const std::vector<Entry> known = subnets_;
    for (const LocalPort& port : choose_ports()) {
      const Entry* subnet = first_with(known, port, &Entry::local);
      if (!subnet) {
        sweep_from(port, control);  // it may have come up
        if (subnets_.size() > known.size()) return Repeat::needs_walk;
      } else if (!contains(snapshot_.seen_from, subnet->own_port())) {
        const int number = static_cast<int>(subnet - known.data());
        Way way = open(port);
        if (!recheck(way, survey_, number, round_, control)) return Repeat::broken_route;
        snapshot_.seen_from.push_back(subnet->own_port());
        finish_subnet(way, number, control);
      }
    }
  } catch (const Error&) {
    return Repeat::needs_walk;  // which says why
  }
  return std::ranges::any_of(survey_.nodes, &Node::changed) ? Repeat::changed : Repeat::same;
}

void Sweep::finish_subnet(Way& way, int number, const SweepControl& control) {
  const Entry& subnet = subnets_.at(number);
  if (auto failure = describe_losses(way.pipelines, survey_, number, *subnet.origin, subnet.local.name()))
    snapshot_.failures.push_back(std::move(*failure));
  // Two limited members cannot talk, and OpenSM makes ports so unless its partitions file says otherwise.
  const LocalPort& general = twin_of(subnet.local) ? *twin_of(subnet.local) : subnet.local;
  const auto is_unanswered = [&](const Survey::Problem& problem) {
    return problem.code == outcome_code(Outcome::timeout) &&
           std::ranges::any_of(problem.node->ports, [&](const NodePort& port) {
             return port.subnet == number && port.counters_unread;
           });
  };
  if (!contains(local_.partitions(general), kDefaultPKey) &&
      std::ranges::any_of(survey_.problems, is_unanswered)) {
    snapshot_.failures.push_back(
        {"limited_member",
         fmt::format("our own port {} lacks the P_Key 0xffff, which counter queries need; make it a "
                     "full member of the default partition",
                     general.name())});
  }
  if (auto managers = read_managers(way, survey_, number, *subnet.origin, subnet.origin_port, control))
    snapshot_.subnets.push_back({subnet.own_port(), std::move(*managers)});
}

// One that the walk met from another port hides nothing.
void Sweep::report_mute_ports() {
  for (const LocalPort& port : mute_) {
    const auto has_it = [&](const Node& node) { return contains(node.ports, port.guid, &NodePort::guid); };
    if (!port.is_virtual && std::ranges::none_of(survey_.nodes, has_it))
      snapshot_.failures.push_back({"no_smi", cannot_send_smps(port)});
  }
}

Snapshot Sweep::finish() {
  report_mute_ports();
  for (const Survey::Problem& problem : survey_.problems) snapshot_.failures.push_back(to_failure(problem));
  snapshot_.devices = devices_of(survey_);
  snapshot_.source = "infiniband";
  snapshot_.complete &= survey_.complete;
  return std::move(snapshot_);
}

Node* Sweep::find_node(const std::string& id) const {
  Node* const* found = value_at(survey_.by_guid, guid_of(id).value_or(0));
  return found && !(*found)->duplicate ? *found : nullptr;
}

std::optional<Sweep::Found> Sweep::find(const PortRef& port) const {
  Node* node = find_node(port.device);
  const std::uint64_t number = parse_number(port.port).value_or(0);
  if (!node || number == 0 || number >= node->ports.size() || node->ports[number].subnet < 0 ||
      !node->ports[number].info || !node->ports[node->managing_port(number)].info)
    return std::nullopt;
  return Found{node, static_cast<std::uint8_t>(number)};
}

Way Sweep::open(const LocalPort& port) const {
  return {local_.open(port, twin_of(port) ? *twin_of(port) : port), options_};
}

// A multi-plane adapter shows one port as two devices with one GUID: SMPs go through one, and all
// else through the other, which has the SM-disabled bit.
const LocalPort* Sweep::twin_of(const LocalPort& port) const {
  const auto twin = std::ranges::find_if(all_ports_, [&](const LocalPort& other) {
    return other.is_infiniband && other.guid == port.guid && other.sm_disabled != port.sm_disabled;
  });
  return port.guid != 0 && twin != all_ports_.end() ? &*twin : nullptr;
}

std::vector<LocalPort> Sweep::choose_ports() const {
  const auto is_named = [](const LocalPort& port, const std::string& name) {
    return name == port.adapter || name == port.name();
  };
  for (const std::string& name : options_.ports) {
    if (std::ranges::none_of(all_ports_, [&](const LocalPort& p) { return is_named(p, name); })) {
      throw Error(fmt::format("this machine has no InfiniBand port {}", name), Error::Cause::unavailable);
    }
  }
  std::vector<LocalPort> chosen;
  std::string why_none = "this machine has no InfiniBand port";
  for (const LocalPort& port : all_ports_) {
    const bool named =
        std::ranges::any_of(options_.ports, [&](const std::string& n) { return is_named(port, n); });
    if (!named && !options_.ports.empty()) continue;
    if (!port.is_infiniband) {
      why_none = fmt::format("{} runs Ethernet (RoCE), not InfiniBand", port.name());
    } else if (port.manages_nvswitches && !named) {
      why_none = fmt::format("{} only manages this machine's NVSwitches", port.name());
    } else {
      chosen.push_back(port.sm_disabled && twin_of(port) ? *twin_of(port) : port);
    }
  }
  if (options_.ports.empty() && !std::ranges::all_of(chosen, &LocalPort::is_virtual))
    std::erase_if(chosen, [](const LocalPort& port) { return port.is_virtual; });
  if (chosen.empty()) throw Error("no fabric found: " + why_none, Error::Cause::unavailable);
  return chosen;
}

void Sweep::sweep_from(const LocalPort& port, const SweepControl& control) {
  // libibumad passes over a port with the SM-disabled bit. Some do send SMPs, so it is tried.
  const bool may_be_mute = port.sm_disabled || port.is_virtual;
  std::unique_ptr<Transport> transport;
  try {
    transport = local_.open(port, twin_of(port) ? *twin_of(port) : port);
  } catch (const NoSmi&) {
    return mute_.push_back(port);
  }
  Way way(std::move(transport), options_);
  const int subnet = static_cast<int>(subnets_.size());
  const Origin origin = discover(way.pipelines, survey_, subnet, options_.m_key, control, known_);
  const PortRef own{guid_id(origin.info.guid), std::to_string(origin.info.local_port)};
  switch (origin.result) {
    case Origin::Result::already_covered: return;
    case Origin::Result::port_down:
      if (control.for_action) return add_dark_port(way, origin.info, port);
      snapshot_.failures.push_back({std::string(kOwnPortDown),
                                    fmt::format("our own port {} is down", port.name()), own.device,
                                    own.port});
      return;
    case Origin::Result::zero_guid:
      snapshot_.failures.push_back(
          {"zero_guid", fmt::format("our own port {} has a GUID of zero", port.name())});
      return;
    case Origin::Result::no_answer:
      if (may_be_mute && !control.stop.stop_requested()) return mute_.push_back(port);
      snapshot_.failures.push_back(
          {"timeout",
           fmt::format("our own port {} does not answer; does the fabric need an M_Key?", port.name())});
      snapshot_.complete = false;
      return;
    case Origin::Result::discovered: snapshot_.seen_from.push_back(own);
  }
  subnets_.push_back({port, survey_.by_guid.at(origin.info.guid), origin.info.local_port});
  if (origin.activated)
    confirm_lids(way.pipelines, survey_, subnet, options_.m_key, control, [&](const Node& node) {
      return !node.is_recalled && (!control.errors_only || shows_errors(node));
    });
  finish_subnet(way, subnet, control);
  if (origin.activated) return;
  snapshot_.complete = survey_.repeatable = false;
  snapshot_.failures.push_back(
      {"no_subnet_manager",
       fmt::format("no subnet manager has activated our own port {}, so no counters could be read",
                   port.name())});
}

// Our own port, which leads nowhere and can still be enabled.
void Sweep::add_dark_port(Way& way, const NodeInfo& info, const LocalPort& port) {
  const auto [outcome, state] = way.call(smp_request({}, Attribute::port_info, info.local_port, way.m_key));
  const auto [described, description] = way.call(smp_request({}, Attribute::node_description, 0, way.m_key));
  if (outcome != Outcome::answered) return;
  Node*& node = survey_.by_guid[info.guid];
  if (!node) node = &survey_.nodes.emplace_back(Node{survey_.nodes.size(), info});
  if (described == Outcome::answered) node->description = decode_description(description);
  node->ports.resize(std::max<std::size_t>(node->ports.size(), info.local_port + 1));
  node->ports[info.local_port] = {
      .info = decode_port_info(state), .guid = info.port_guid, .subnet = static_cast<int>(subnets_.size())};
  subnets_.push_back({port, node, info.local_port});
}

}  // namespace fabscope::infiniband
