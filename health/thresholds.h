#pragma once

#include <array>
#include <chrono>

#include "graph/snapshot.h"
#include "health/host_class.h"

namespace fabscope {

// The limits for one fabric. docs/guide/configuration.md says where each default comes from.
struct Limits {
  using minutes = std::chrono::minutes;

  int flap_downs = 3;
  Duration flap_window = minutes{60};
  Duration flap_failed_after = minutes{5};

  int peer_links = 20;
  double peer_share = 0.95;

  int min_errors = 3;
  int small_burst = 100;
  Duration short_window = minutes{12};
  Duration long_window = minutes{125};
  double short_ber = 1e-14;
  double long_ber = 1e-15;
  double legacy_ber = 1e-12;  // for lanes slower than HDR's
  Duration error_window = minutes{60};
  int recoveries = 3;
  int integrity_errors = 1;
  int replays = 1;
  double pcie_replays_per_gt = 0.06;
  double crc_per_second = 100;
  double corrected_per_minute = 100;
  int uncorrected_errors = 1;
  double effective_ber = 1e-12;

  Duration inactive_after = minutes{1};
  Duration manager_grace = minutes{1};

  int past_errors = 10;
  int past_downs = 50;
  double congested_wait_per_second = 1000;
  int congested_discards = 10;
  Duration congested_hold = minutes{10};

  Duration action_grace = minutes{2};

  Duration reboot_grace = minutes{5};
  Duration reboot_spread = std::chrono::seconds{60};
  int reboot_downs = 4;
  int reboots = 3;
  Duration reboot_window = minutes{60};

  int missed_reports = 3;
  Duration recovering = minutes{10};
  int together_links = 4;
  Duration together_within = minutes{2};
  int outage_hosts = 3;
  Duration repair_window = std::chrono::days{7};
};

struct Thresholds {
  Thresholds() {
    // DCGM fails an NVLink on any one of these, which are counted after correction.
    Limits& nvlink = of(Fabric::nvlink);
    nvlink.recoveries = nvlink.min_errors = 1;
    nvlink.short_ber = 1e-18;
    // One GPU of eight may have a quarter of its host's links.
    for (const Fabric fabric : kValues<Fabric>) {
      if (joins_gpus(fabric)) of(fabric).peer_share = 0.7;
    }
  }

  Limits& of(Fabric fabric) { return by_fabric.at(static_cast<std::size_t>(fabric)); }
  const Limits& of(Fabric fabric) const { return by_fabric.at(static_cast<std::size_t>(fabric)); }

  std::array<Limits, names(Fabric{}).size()> by_fabric;
  std::vector<HostClass> host_classes;
};

}  // namespace fabscope
