#include "probes/nvml/wiring.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/ranges.h"
#include "probes/host/host.h"

namespace fabscope::nvml {
namespace {

using Numbers = std::vector<unsigned>;

// No GPU so far has a link of this number.
constexpr unsigned kSwitchLinksFrom = 18;

template <class Predicate>
Numbers links_where(const Gpu& gpu, Predicate holds) {
  Numbers numbers;
  for (const auto& [number, link] : gpu.links) {
    if (holds(link)) numbers.push_back(number);
  }
  return numbers;
}

Numbers links_to(const Gpu& gpu, const Gpu& peer) {
  return links_where(
      gpu, [&](const Nvlink& link) { return !peer.address.empty() && link.peer_address == peer.address; });
}

bool is_loose(const Nvlink& link) { return link.peer_address.empty() && !link.port.remote; }

// Whether each of these links names a link of its own at the peer, which does not say otherwise.
bool far_numbers_hold(const Gpu& gpu, const Numbers& numbers, const Gpu& peer) {
  std::set<unsigned> named;
  return std::ranges::all_of(numbers, [&](unsigned number) {
    const auto far_number = gpu.links.at(number).peer_link;
    if (!far_number || !named.insert(*far_number).second) return false;
    const Nvlink* far = value_at(peer.links, *far_number);
    return !far || is_loose(*far) || (far->peer_address == gpu.address && far->peer_link == number);
  });
}

// Where one end of a link is up and the other is not, the lists differ, and pairing them would slip by one.
void fill_gaps(const Gpu& gpu, Numbers& numbers, const Numbers& far) {
  if (numbers.size() >= far.size()) return;
  Numbers spare = links_where(gpu, is_loose);
  const std::size_t gaps = far.size() - numbers.size();
  if (spare.size() != gaps) std::erase_if(spare, [&](unsigned number) { return !contains(far, number); });
  if (spare.size() != gaps) return;
  append(numbers, spare);
  std::sort(numbers.begin(), numbers.end());
}

void join(Gpu& a, unsigned at_a, Gpu& b, unsigned at_b, const std::string& host) {
  if (a.links.contains(at_a)) a.links[at_a].port.remote = PortRef{b.id(host), std::to_string(at_b)};
  if (b.links.contains(at_b)) b.links[at_b].port.remote = PortRef{a.id(host), std::to_string(at_a)};
}

void join_pair(Gpu& a, Gpu& b, const std::string& host) {
  Numbers from_a = links_to(a, b);
  Numbers from_b = links_to(b, a);
  if (far_numbers_hold(a, from_a, b) && far_numbers_hold(b, from_b, a)) {
    for (const unsigned number : from_a) join(a, number, b, *a.links[number].peer_link, host);
    for (const unsigned number : from_b) join(b, number, a, *b.links[number].peer_link, host);
    return;
  }
  fill_gaps(a, from_a, from_b);
  fill_gaps(b, from_b, from_a);
  for (std::size_t i = 0; i < std::min(from_a.size(), from_b.size()); ++i)
    join(a, from_a[i], b, from_b[i], host);
}

// A dead link names no peer. If just two GPUs that are joined have such ends, they are of the same links.
void join_dead_ends(std::vector<Gpu>& gpus, const std::string& host) {
  std::vector<std::pair<Gpu*, Numbers>> dead;
  for (Gpu& gpu : gpus) {
    Numbers numbers = links_where(gpu, [](const Nvlink& link) {
      return is_loose(link) && link.port.expected && link.port.state == PortState::down;
    });
    if (!numbers.empty()) dead.emplace_back(&gpu, std::move(numbers));
  }
  if (dead.size() != 2) return;
  Gpu& a = *dead[0].first;
  Gpu& b = *dead[1].first;
  const Numbers& at_a = dead[0].second;
  const Numbers& at_b = dead[1].second;
  const Numbers live = links_to(a, b);
  const bool straight = std::ranges::all_of(live, [&](unsigned number) {
    return a.links[number].port.remote == PortRef{b.id(host), std::to_string(number)};
  });
  // Of several, a wrong guess would retire the true links as moved.
  if (live.empty() || !((at_a.size() == 1 && at_b.size() == 1) || (straight && at_a == at_b))) return;
  for (std::size_t i = 0; i < at_a.size(); ++i) join(a, at_a[i], b, at_b[i], host);
}

}  // namespace

void identify_peers(std::vector<Gpu>& gpus) {
  bool direct = false;
  bool high_numbers = false;
  std::map<std::string, std::set<unsigned>> reached_by;
  std::set<std::string> unlisted_gpus;
  for (Gpu& gpu : gpus) {
    for (auto& [number, link] : gpu.links) {
      if (link.peer_address.empty()) continue;
      if (contains(gpus, link.peer_address, &Gpu::address)) {
        link.peer = Peer::gpu;
      } else if (link.peer == Peer::gpu) {
        unlisted_gpus.insert(link.peer_address);
      }
      direct |= link.peer == Peer::gpu;
      high_numbers |= link.peer_link >= kSwitchLinksFrom;
      reached_by[link.peer_address].insert(gpu.index);
    }
  }
  const std::vector<Gpu*> nameless = lost_without_address(gpus);
  if (nameless.size() == 1 && unlisted_gpus.size() == 1) nameless[0]->address = *unlisted_gpus.begin();
  // No board has both switches and links between its GPUs.
  if (direct) return;
  for (Gpu& gpu : gpus) {
    for (auto& [number, link] : gpu.links) {
      if (link.peer != Peer::unknown || link.peer_address.empty()) continue;
      if (high_numbers || reached_by[link.peer_address].size() > 1) link.peer = Peer::nvswitch;
    }
  }
}

void join_gpus(std::vector<Gpu>& gpus, const std::string& host) {
  for (auto a = gpus.begin(); a != gpus.end(); ++a) {
    for (auto b = a + 1; b != gpus.end(); ++b) join_pair(*a, *b, host);
  }
  join_dead_ends(gpus, host);
}

std::vector<Device> join_switches(std::vector<Gpu>& gpus, const std::string& host) {
  struct Arrival {
    Nvlink* link;
    std::string origin;
  };
  std::map<std::string, std::vector<Arrival>> switches;
  for (Gpu& gpu : gpus) {
    for (auto& [number, link] : gpu.links) {
      if (link.peer == Peer::nvswitch && !link.peer_address.empty())
        switches[link.peer_address].push_back({&link, fmt::format("gpu{}.{}", gpu.index, number)});
    }
  }
  std::vector<Device> devices;
  for (const auto& [address, arrivals] : switches) {
    std::set<unsigned> numbers;
    bool repeats = false;
    for (const Arrival& arrival : arrivals) {
      if (arrival.link->peer_link) repeats |= !numbers.insert(*arrival.link->peer_link).second;
    }
    const std::string id = pci_id(host, address);
    for (const auto& [link, origin] : arrivals) {
      // Where the driver does not number a switch's ports, each is named after the link that ends there.
      if (repeats || numbers.empty()) {
        link->port.remote = PortRef{id, origin};
      } else if (link->peer_link) {
        link->port.remote = PortRef{id, std::to_string(*link->peer_link)};
      }
    }
    devices.push_back(host_device(host, Kind::gpu_switch, "nvswitch " + address, address));
    devices.back().model = "NVSwitch";
  }
  return devices;
}

}  // namespace fabscope::nvml
