#pragma once

#include <optional>
#include <string_view>

#include "probes/host/host.h"
#include "probes/modules/schedule.h"
#include "probes/probe.h"

namespace fabscope::modules {

// The output of `ethtool -m`. Nothing if it describes no module.
std::optional<Module> parse_ethtool(std::string_view text);

// Adds the modules of this machine's own ports to a snapshot of its adapters.
class HostModules {
 public:
  explicit HostModules(Host host) : host_(std::move(host)) {}

  void add_to(Snapshot& snapshot, const SweepControl& control, Duration now);

 private:
  Host host_;
  Schedule schedule_;
};

}  // namespace fabscope::modules
