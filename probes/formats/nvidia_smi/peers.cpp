#include "probes/formats/nvidia_smi/peers.h"

#include <algorithm>
#include <set>

#include "probes/nvml/boards.h"

namespace fabscope::nvidia_smi {
namespace {

using nvml::Gpu;
using Addresses = std::set<std::string>;

// No GPU names itself, and each is named by those that it names.
bool fits(const std::vector<Addresses>& named, const std::vector<std::string>& own) {
  if (Addresses(own.begin(), own.end()).size() != named.size()) return false;
  for (std::size_t a = 0; a < named.size(); ++a) {
    if (named[a].contains(own[a])) return false;
    for (std::size_t b = 0; b < a; ++b) {
      if (named[a].contains(own[b]) != named[b].contains(own[a])) return false;
    }
  }
  return true;
}

// A card's links are numbered like its peer's, so a gap shows there.
bool has_no_gaps(const Gpu& gpu) {
  const nvml::Board board = nvml::board_of(gpu.model);
  const auto is_beyond = [&](const auto& entry) { return entry.second.peer_link >= gpu.links.size(); };
  return board.card ? std::ranges::none_of(gpu.links, is_beyond) : gpu.links.size() >= board.links;
}

}  // namespace

void infer_addresses(std::vector<Gpu>& gpus) {
  std::vector<Gpu*> linked;
  std::vector<Addresses> named;
  Addresses all;
  for (Gpu& gpu : gpus) {
    Addresses peers;
    for (const auto& [number, link] : gpu.links) {
      if (!link.peer_address.empty()) peers.insert(link.peer_address);
    }
    if (peers.empty()) continue;
    all.insert(peers.begin(), peers.end());
    linked.push_back(&gpu);
    named.push_back(std::move(peers));
  }
  for (const Gpu& gpu : gpus) all.erase(gpu.address);  // of one that is lost
  if (all.size() != linked.size()) return;

  // GPUs are numbered in the order of their addresses. Failing that, each is the one that it does not name.
  std::vector<std::string> own(all.begin(), all.end());
  if (!fits(named, own)) {
    own.clear();
    for (const Addresses& peers : named)
      std::set_difference(all.begin(), all.end(), peers.begin(), peers.end(), std::back_inserter(own));
    if (own.size() != named.size() || !fits(named, own)) return;
  }
  for (std::size_t i = 0; i < linked.size(); ++i) linked[i]->address = own[i];
}

bool restore_numbers(Gpu& gpu, const std::vector<Gpu>& gpus, const Gpu* status) {
  const std::size_t count = gpu.links.size();
  if (count == 0 || gpu.links.rbegin()->first != count - 1 || gpu.links_up() != count) return true;

  std::set<unsigned> active;
  std::set<unsigned> named_by_peers;
  if (status) {
    for (const auto& [number, link] : status->links) {
      if (link.up()) active.insert(number);
    }
  }
  for (const Gpu& other : gpus) {
    for (const auto& [number, link] : other.links) {
      if (!gpu.address.empty() && link.peer_address == gpu.address && link.peer_link < nvml::kMaxLinks)
        named_by_peers.insert(*link.peer_link);
    }
  }
  // The peers come first, as they were read at the same moment.
  const std::set<unsigned>& numbers = named_by_peers.size() == count ? named_by_peers : active;
  if (numbers.size() != count) return has_no_gaps(gpu);
  std::map<unsigned, nvml::Nvlink> links;
  auto next = gpu.links.begin();
  for (const unsigned number : numbers) links[number] = std::move(next++->second);
  gpu.links = std::move(links);
  return true;
}

}  // namespace fabscope::nvidia_smi
