#include "probes/infiniband/probe.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/error.h"
#include "probes/infiniband/discovery.h"

namespace fabscope::infiniband {
namespace {

Port to_port(NodePort& found, std::size_t number) {
  Port port{.port = std::to_string(number), .state = found.info ? found.info->state : PortState::unknown};
  // A datagram crossed it, so the link came or went between two reads.
  if (found.peer && port.state == PortState::down) port.state = PortState::unknown;
  if (found.peer && !found.peer->duplicate)
    port.remote = {guid_id(found.peer->info.guid), std::to_string(found.peer_port)};
  if (!has_signal(port.state)) return port;
  set_rates(port, found.info->active, found.info->enabled, found.info->supported);
  if (found.speed_unread) {
    port.rate.lane_gbps = port.enabled.lane_gbps = port.supported.lane_gbps = std::nullopt;
    port.speed.clear();
  }
  port.counters = std::move(found.counters);
  port.counters_unread = found.counters_unread;
  return port;
}

Device to_device(Node& node) {
  Device device{.id = guid_id(node.info.guid),
                .kind = kind_of(node.info.type),
                .name = node.description,
                .model = model_name(node.info.vendor, node.info.product)};
  if (node.is_switch()) device.ports.reserve(node.ports.size() - 1);
  for (std::size_t number = 0; number < node.ports.size(); ++number) {
    NodePort& port = node.ports[number];
    add_port_guid(device, port.guid);
    if (number > 0 && port.subnet >= 0) device.ports.push_back(to_port(port, number));
  }
  return device;
}

Failure to_failure(const Survey::Problem& problem) {
  const std::string port = problem.port > 0 ? std::to_string(problem.port) : "";
  return {problem.code,
          fmt::format("{} {}{}{}{}", problem.before_name, problem.node->name(), port.empty() ? "" : "/", port,
                      problem.after_name),
          guid_id(problem.node->info.guid), port};
}

std::size_t ports_read(const Snapshot& snapshot) {
  std::size_t count = 0;
  for (const Device& device : snapshot.devices) {
    for (const Port& port : device.ports) count += port.state != PortState::unknown ? 1 : 0;
  }
  return count;
}

class Sweep {
 public:
  Sweep(LocalPorts& local, const Options& options, const SweepControl& control, bool highest_port_first)
      : local_(local),
        options_(options),
        control_(control),
        all_ports_(local.list()),
        survey_{highest_port_first} {}

  bool had_lossy_route() const { return survey_.lossy_route; }

  Snapshot run() {
    const std::vector<LocalPort> ports = choose_ports();
    std::optional<Error> first_error;
    bool opened_any = false;
    for (const LocalPort& port : ports) {
      try {
        sweep_from(port);
        opened_any = true;
      } catch (const Error& error) {
        snapshot_.failures.push_back({"cannot_open", error.what()});
        snapshot_.complete = false;
        if (!first_error) first_error = error;
      }
    }
    if (first_error && !opened_any) throw Error(*first_error);

    for (const Survey::Problem& problem : survey_.problems) snapshot_.failures.push_back(to_failure(problem));
    snapshot_.devices.reserve(survey_.nodes.size());
    for (Node& node : survey_.nodes) {
      if (!node.duplicate) snapshot_.devices.push_back(to_device(node));
    }
    finish_nodes(snapshot_.devices);
    snapshot_.source = "infiniband";
    snapshot_.complete &= survey_.complete;
    return std::move(snapshot_);
  }

 private:
  // A multi-plane adapter shows one port as two devices with one GUID: SMPs go through one, and all
  // else through the other, which has the SM-disabled bit.
  const LocalPort* twin_of(const LocalPort& port) const {
    const auto twin = std::find_if(all_ports_.begin(), all_ports_.end(), [&](const LocalPort& other) {
      return other.is_infiniband && other.guid == port.guid && other.sm_disabled != port.sm_disabled;
    });
    return port.guid != 0 && twin != all_ports_.end() ? &*twin : nullptr;
  }

  std::vector<LocalPort> choose_ports() const {
    const auto is_named = [](const LocalPort& port, const std::string& name) {
      return name == port.adapter || name == port.name();
    };
    for (const std::string& name : options_.ports) {
      if (std::none_of(all_ports_.begin(), all_ports_.end(),
                       [&](const LocalPort& p) { return is_named(p, name); })) {
        throw Error(fmt::format("this machine has no InfiniBand port {}", name), Error::Cause::unavailable);
      }
    }
    std::vector<LocalPort> chosen;
    std::string ethernet;
    for (const LocalPort& port : all_ports_) {
      const bool wanted =
          options_.ports.empty() || std::any_of(options_.ports.begin(), options_.ports.end(),
                                                [&](const std::string& n) { return is_named(port, n); });
      if (wanted && !port.is_infiniband) ethernet = port.name();
      if (wanted && port.is_infiniband)
        chosen.push_back(port.sm_disabled && twin_of(port) ? *twin_of(port) : port);
    }
    if (!chosen.empty()) return chosen;
    throw Error(ethernet.empty()
                    ? "no fabric found: this machine has no InfiniBand port"
                    : fmt::format("no fabric found: {} runs Ethernet (RoCE), not InfiniBand", ethernet),
                Error::Cause::unavailable);
  }

  Pacing pacing(int window) const { return {window, options_.per_node, options_.timeout, options_.retries}; }

  void sweep_from(const LocalPort& port) {
    const auto transport = local_.open(port, twin_of(port) ? *twin_of(port) : port);
    Pipelines pipelines{{*transport, pacing(options_.smp_window)},
                        {*transport, pacing(options_.counter_window)}};
    const int subnet = static_cast<int>(snapshot_.seen_from.size());
    const Origin origin = discover(pipelines, survey_, subnet, options_.m_key, control_);
    const PortRef own{guid_id(origin.info.guid), std::to_string(origin.info.local_port)};
    switch (origin.result) {
      case Origin::Result::already_covered: return;
      case Origin::Result::port_down:
        snapshot_.failures.push_back({std::string(kOwnPortDown),
                                      fmt::format("our own port {} is down", port.name()), own.device,
                                      own.port});
        return;
      case Origin::Result::zero_guid:
        snapshot_.failures.push_back(
            {"zero_guid", fmt::format("our own port {} has a GUID of zero", port.name())});
        return;
      case Origin::Result::no_answer:
        snapshot_.failures.push_back(
            {"timeout",
             fmt::format("our own port {} does not answer; does the fabric need an M_Key?", port.name())});
        snapshot_.complete = false;
        return;
      case Origin::Result::discovered: snapshot_.seen_from.push_back(own);
    }
    if (origin.activated) return confirm_lids(pipelines, survey_, subnet, options_.m_key, control_);
    snapshot_.complete = false;
    snapshot_.failures.push_back(
        {"no_subnet_manager",
         fmt::format("no subnet manager has activated our own port {}, so no counters could be read",
                     port.name())});
  }

  LocalPorts& local_;
  const Options& options_;
  const SweepControl& control_;
  std::vector<LocalPort> all_ports_;
  Survey survey_;
  Snapshot snapshot_;
};

}  // namespace

bool has_port(LocalPorts& local) {
  const std::vector<LocalPort> ports = local.list();
  return std::any_of(ports.begin(), ports.end(), [](const LocalPort& port) { return port.is_infiniband; });
}

Probe make_probe(std::shared_ptr<LocalPorts> local, Options options) {
  Probe probe{.name = "infiniband", .source = "infiniband"};
  probe.collect = [local = std::move(local), options = std::move(options)](const SweepControl& control) {
    Sweep sweep(*local, options, control, /*highest_port_first=*/false);
    Snapshot first = sweep.run();
    if (!sweep.had_lossy_route() || control.stop.stop_requested()) return first;
    // One bad cable must not hide all that was reached through it, where there are other ways.
    Snapshot second = Sweep(*local, options, control, /*highest_port_first=*/true).run();
    return ports_read(second) > ports_read(first) ? second : first;
  };
  return probe;
}

}  // namespace fabscope::infiniband
