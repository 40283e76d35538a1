#include "src/host_probes.h"

#include <fmt/core.h>

#include <array>
#include <mutex>

#include "base/error.h"
#include "base/log.h"
#include "base/ranges.h"
#include "base/text.h"
#include "probes/amdgpu/probe.h"
#include "probes/ethernet/probe.h"
#include "probes/formats/files/reader.h"
#include "probes/host/attributes.h"
#include "probes/host/host.h"
#include "probes/host/kernel_events.h"
#include "probes/host/thermometer.h"
#include "probes/kernel_log/ring.h"
#include "probes/modules/ethtool.h"
#include "probes/pcie/probe.h"
#include "probes/rdma/probe.h"
#include "src/library_helper.h"

namespace fabscope {
namespace {

using Steady = std::chrono::steady_clock;

struct HostProbe {
  const char* name;
  // Null where a helper loads a vendor's library, which knows nothing of --sysroot.
  Snapshot (*read)(const Host&);
  bool listens = false;  // to the kernel
  bool has_modules = false;
};

// The one list of them. Those that know a card by its UUID or GUID go before those that know only its slot.
constexpr std::array<HostProbe, 6> kHostProbes{{{"nvml", nullptr},
                                                {"level-zero", nullptr},
                                                {"amdgpu", amdgpu::read},
                                                {"rdma", rdma::read, true, true},
                                                {"pcie", pcie::read, true},
                                                {"ethernet", ethernet::read, true, true}}};

// Without the domain, as in node descriptions and in Slurm.
Host find_host(const Options& options, const std::shared_ptr<const Sysroot>& root = nullptr) {
  const bool live = options.sysroot.empty();
  Host host{options.host, root ? root : open_sysroot(live ? "/" : options.sysroot), live, options.interfaces};
  if (!host.name.empty()) return host;
  const std::string name = read_line(*host.root, live ? "/proc/sys/kernel/hostname" : "/etc/hostname");
  host.name = name.substr(0, name.find('.'));
  if (host.name.empty()) host.name = kUnnamedHost;
  return host;
}

void add_boot(const Host& host, Snapshot& snapshot) {
  snapshot.boot_id = read_line(*host.root, "/proc/sys/kernel/random/boot_id");
  snapshot.uptime = read_uptime(*host.root);
}

// Loading a vendor's library is costly, so one that found nothing is not loaded every time.
auto reader_through(const LibraryHelper& helper) {
  return [helper, found_before = false,
          absent_until = Steady::time_point()](const SweepControl& control) mutable {
    constexpr std::chrono::minutes kLookAgainAfter{2};
    const auto now = Steady::now();
    if (now < absent_until) return Snapshot{};
    Snapshot snapshot = helper.read(control.stop);
    found_before |= !snapshot.devices.empty() || !snapshot.failures.empty();
    if (!found_before) absent_until = now + kLookAgainAfter;
    return snapshot;
  };
}

void add_utilization(Snapshot& snapshot, const SweepControl& control, const LibraryHelper& helper) {
  PortOrder order;
  std::vector<Port*> ports;
  for (Device& device : snapshot.devices) {
    for (Port& port : device.ports) {
      if (device.kind != Kind::gpu || port.fabric != Fabric::nvlink ||
          !control.inspected.contains({device.id, port.port}))
        continue;
      order.targets.push_back({port.fabric, {device.id, port.port}});
      ports.push_back(&port);
    }
  }
  if (ports.empty()) return;
  const std::vector<PortResult> results = helper.run_order("utilization", order);
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (results[i].ok) ports[i]->details.push_back({"utilization", results[i].text});
  }
}

Probe make_probe(const HostProbe& kind, const Host& host, const LibraryHelper& helper) {
  std::function<Snapshot(const SweepControl&)> read = [&kind, host](const SweepControl&) {
    return kind.read(host);
  };
  if (!kind.read) read = reader_through(helper);
  const auto cables = kind.has_modules && host.live ? std::make_shared<modules::HostModules>(host) : nullptr;
  Probe probe{.name = kind.name, .source = fmt::format("{}@{}", kind.name, host.name), .host = host.name};
  probe.collect = [&kind, host, helper, cables, read = std::move(read),
                   thermometers = GpuThermometers()](const SweepControl& control) mutable {
    Snapshot snapshot;
    try {
      snapshot = read(control);
      add_utilization(snapshot, control, helper);
    } catch (const Error& error) {
      snapshot.complete = false;
      snapshot.failures.push_back(
          {"probe_failed", fmt::format("probe {} on {} {}", kind.name, host.name, error.what())});
    }
    if (cables)
      cables->add_to(snapshot, control, std::chrono::floor<Duration>(Steady::now().time_since_epoch()));
    thermometers.steady(snapshot, Steady::now());
    add_boot(host, snapshot);
    return snapshot;
  };
  if (!kind.read) {
    probe.act = [helper](const PortOrder& order) {
      return order.rehearsal ? std::vector<PortResult>(order.targets.size()) : helper.run_order("act", order);
    };
  }
  return probe;
}

// Made at first use, so that a single scan subscribes to nothing.
class SharedEvents {
 public:
  explicit SharedEvents(Host host) : host_(std::move(host)) {}

  KernelEvents& get() {
    const std::lock_guard lock(mutex_);
    if (!events_) events_ = std::make_unique<KernelEvents>(host_);
    return *events_;
  }

 private:
  const Host host_;
  std::mutex mutex_;
  std::unique_ptr<KernelEvents> events_;
};

void listen_to_the_kernel(Probe& probe, const std::shared_ptr<SharedEvents>& shared) {
  probe.listen = [shared](const Listener& listener) { shared->get().listen(listener); };
  probe.collect = [shared, collect = probe.collect](const SweepControl& control) {
    KernelEvents* events = control.listens ? &shared->get() : nullptr;
    Snapshot snapshot = collect(control);
    if (events && events->follow(snapshot)) snapshot.events = EventWay::kernel;
    return snapshot;
  };
}

// Most users may not read the log, which only adds to what the other probes see. So that is no failure.
Probe kernel_log_probe(const Host& host, bool is_named) {
  const auto ring = std::make_shared<kernel_log::Ring>(host);
  return {
      .name = std::string(kKernelLog),
      .source = fmt::format("{}@{}", kKernelLog, host.name),
      .host = host.name,
      .collect =
          [ring, host, is_named, has_warned = false](const SweepControl& control) mutable {
            if (!ring->refusal().empty() && (is_named || control.routine) && !std::exchange(has_warned, true))
              log_warning(
                  fmt::format("the kernel's log is not followed: /dev/kmsg: {}; reading it takes CAP_SYSLOG",
                              ring->refusal()));
            Snapshot snapshot{.logged = ring->take()};
            add_boot(host, snapshot);
            return snapshot;
          },
      .listen = [ring](const Listener& listener) { ring->listen(listener); }};
}

}  // namespace

std::vector<Probe> host_probes(const Options& options, const Config& config,
                               const std::shared_ptr<const Sysroot>& root) {
  const Host host = find_host(options, root);
  const auto events = std::make_shared<SharedEvents>(host);
  std::vector<Probe> probes;
  for (const HostProbe& kind : kHostProbes) {
    probes.push_back(
        make_probe(kind, host, {kind.name, host.name, options.sysroot, config.library_deadline}));
    probes.back().by_default = host.live || options.local || kind.read;
    if (kind.listens && host.live) listen_to_the_kernel(probes.back(), events);
  }
  // Last, so that the links which it names are known.
  probes.push_back(kernel_log_probe(host, contains(options.probes, kKernelLog)));
  return probes;
}

std::string host_name(const Options& options) { return find_host(options).name; }

}  // namespace fabscope
