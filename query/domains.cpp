#include "query/domains.h"

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::query {

Domains domains_in(const View& view) {
  Domains domains;
  view.devices.for_each([&](const KnownDevice& device) {
    if (const std::string rack = rack_of(device); !rack.empty()) domains[rack].push_back(&device);
  });
  return domains;
}

std::vector<std::string> hosts_of(const std::vector<const KnownDevice*>& gpus) {
  std::vector<std::string> hosts = mapped(gpus, [](const KnownDevice* gpu) { return gpu->host.str(); });
  sort_unique(hosts);
  std::erase(hosts, "");
  std::ranges::sort(hosts, natural_less);
  return hosts;
}

}  // namespace fabscope::query
