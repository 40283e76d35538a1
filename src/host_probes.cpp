#include "src/host_probes.h"

#include <fmt/core.h>

#include <array>

#include "graph/error.h"
#include "graph/text.h"
#include "probes/amdgpu/probe.h"
#include "probes/ethernet/probe.h"
#include "probes/host/attributes.h"
#include "probes/host/subprocess.h"
#include "probes/level_zero/probe.h"
#include "probes/nvml/probe.h"
#include "probes/pcie/probe.h"
#include "probes/rdma/probe.h"
#include "probes/snapshot/json.h"

namespace fabscope {
namespace {

struct HostProbe {
  const char* name;
  Snapshot (*read)(const Host&);
  bool loads_library = false;  // a vendor's, which may hang or crash, and knows nothing of --sysroot
};

// The one list of them. Those that know a card by its UUID or GUID go before those that know only its slot.
constexpr std::array<HostProbe, 6> kHostProbes{{{"nvml", nvml::read, true},
                                                {"level-zero", level_zero::read, true},
                                                {"amdgpu", amdgpu::read},
                                                {"rdma", rdma::read},
                                                {"pcie", pcie::read},
                                                {"ethernet", ethernet::read}}};

// Without the domain, as in node descriptions and in Slurm.
Host find_host(const Options& options) {
  const bool live = options.sysroot.empty();
  Host host{options.host, open_sysroot(live ? "/" : options.sysroot), live, options.interfaces};
  if (!host.name.empty()) return host;
  const std::string name = read_line(*host.root, live ? "/proc/sys/kernel/hostname" : "/etc/hostname");
  host.name = name.substr(0, name.find('.'));
  if (host.name.empty()) host.name = kUnnamedHost;
  return host;
}

void add_boot(const Host& host, Snapshot& snapshot) {
  snapshot.boot_id = read_line(*host.root, "/proc/sys/kernel/random/boot_id");
  const std::string uptime = read_line(*host.root, "/proc/uptime");
  if (const auto whole = parse_number(uptime.substr(0, uptime.find_first_of(". \n")));
      whole && *whole < UINT32_MAX)
    snapshot.uptime = std::chrono::seconds{*whole};
}

// Loading a vendor's library is costly, so one that found nothing is not loaded every time.
class ChildReader {
 public:
  ChildReader(const HostProbe& kind, Host host, Duration deadline)
      : kind_(kind), host_(std::move(host)), deadline_(deadline) {}

  Snapshot operator()(const SweepControl& control) {
    constexpr std::chrono::minutes kLookAgainAfter{2};
    const auto now = std::chrono::steady_clock::now();
    if (now < absent_until_) return {};
    const auto work = [&] { return to_snapshot_json(kind_.read(host_)); };
    Snapshot snapshot = read_snapshot_json(run_in_child(kind_.name, work, deadline_, control.stop)).snapshot;
    found_before_ |= !snapshot.devices.empty() || !snapshot.failures.empty();
    if (!found_before_) absent_until_ = now + kLookAgainAfter;
    return snapshot;
  }

 private:
  const HostProbe& kind_;
  Host host_;
  Duration deadline_;
  bool found_before_ = false;
  std::chrono::steady_clock::time_point absent_until_;
};

Probe make_probe(const HostProbe& kind, const Host& host, Duration deadline) {
  std::function<Snapshot(const SweepControl&)> read = [&kind, host](const SweepControl&) {
    return kind.read(host);
  };
  if (kind.loads_library) read = ChildReader(kind, host, deadline);
  return {.name = kind.name,
          .source = fmt::format("{}@{}", kind.name, host.name),
          .collect = [&kind, host, read = std::move(read)](const SweepControl& control) {
            Snapshot snapshot;
            try {
              snapshot = read(control);
            } catch (const Error& error) {
              snapshot.complete = false;
              snapshot.failures.push_back(
                  {"probe_failed", fmt::format("probe {} on {} {}", kind.name, host.name, error.what())});
            }
            add_boot(host, snapshot);
            return snapshot;
          }};
}

}  // namespace

std::vector<Probe> host_probes(const Options& options, const Config& config) {
  const Host host = find_host(options);
  std::vector<Probe> probes;
  for (const HostProbe& kind : kHostProbes) {
    probes.push_back(make_probe(kind, host, config.library_deadline));
    probes.back().by_default = host.live || options.local || !kind.loads_library;
  }
  return probes;
}

std::string host_name(const Options& options) { return find_host(options).name; }

}  // namespace fabscope
