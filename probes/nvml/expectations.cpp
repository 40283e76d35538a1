#include "probes/nvml/expectations.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "graph/text.h"

namespace fabscope::nvml {
namespace {

constexpr unsigned kMostOnAChip = 18;
constexpr unsigned kLinksOfABridge = 4;
constexpr unsigned kMostWithoutSwitches = 4;

struct Chip {
  std::string_view name;
  unsigned links;
  bool says_sxm = false;  // else the module has the plain name, and the card says PCIe or NVL
  bool fewer_than_chip = false;
};

constexpr std::array<Chip, 13> kChips{{{"P100", 4, true},
                                       {"V100", 6, true},
                                       {"A100", 12, true},
                                       {"A800", 8, true, true},
                                       {"H100", 18},
                                       {"H200", 18},
                                       {"H20", 18},
                                       {"H800", 8, false, true},
                                       {"B100", 18},
                                       {"B200", 18},
                                       {"B300", 18},
                                       {"GB200", 18},
                                       {"GB300", 18}}};

using Siblings = std::vector<const Gpu*>;

// The other GPUs of its model that have a link up. One too broken to give its model may be of any.
Siblings linked_siblings(const Gpu& gpu, const std::vector<Gpu>& gpus) {
  Siblings siblings;
  for (const Gpu& other : gpus) {
    if (&other != &gpu && (other.model == gpu.model || gpu.model.empty()) && other.links_up() > 0)
      siblings.push_back(&other);
  }
  return siblings;
}

bool is_up_on_most(unsigned number, const Siblings& siblings) {
  const std::size_t up = std::count_if(siblings.begin(), siblings.end(), [&](const Gpu* sibling) {
    const auto found = sibling->links.find(number);
    return found != sibling->links.end() && found->second.up();
  });
  return up * 2 > siblings.size();
}

void add_down(Gpu& gpu, unsigned number) {
  if (!gpu.links.contains(number)) gpu.links[number].port.state = PortState::down;
}

// Without switches, a GPU that turns its links off takes down their far ends too.
bool may_face_links_that_are_off(const Gpu& gpu, const std::vector<Gpu>& gpus) {
  const auto any = [&](auto holds) { return std::any_of(gpus.begin(), gpus.end(), holds); };
  const bool direct = any([](const Gpu& other) { return other.reaches(Peer::gpu); }) ||
                      (gpus.size() <= kMostWithoutSwitches &&
                       !any([](const Gpu& other) { return other.reaches(Peer::nvswitch); }));
  return direct && any([&](const Gpu& other) {
           return other.links_off && other.model == gpu.model && other.links_up() == 0;
         });
}

// Bridges join cards in twos or fours, so where that many are linked, none of them misses this one.
bool is_unbridged(const Gpu& gpu, const Board& board, const Siblings& siblings) {
  const auto is_bridged = [&](const Gpu* sibling) { return board.card || sibling->reaches(Peer::gpu); };
  return gpu.links_up() == 0 && siblings.size() % 2 == 0 &&
         std::all_of(siblings.begin(), siblings.end(), is_bridged);
}

// Cards need not have their bridges on the same links.
bool has_its_bridges(const Gpu& gpu, const Siblings& siblings) {
  const auto has_more = [&](const Gpu* sibling) { return sibling->links_up() > gpu.links_up(); };
  return gpu.links_up() % kLinksOfABridge == 0 && std::none_of(siblings.begin(), siblings.end(), has_more);
}

void expect_like(Gpu& gpu, const Siblings& siblings) {
  for (unsigned number = 0; number < kMaxLinks; ++number) {
    if (!is_up_on_most(number, siblings)) continue;
    add_down(gpu, number);
    Nvlink& link = gpu.links[number];
    link.port.expected = !link.up();
  }
}

// Returns how many of the board's links are not even listed.
unsigned expect_at_least(Gpu& gpu, unsigned count) {
  const auto counts = [](const auto& entry) { return entry.second.up() || entry.second.port.expected; };
  unsigned have = std::count_if(gpu.links.begin(), gpu.links.end(), counts);
  for (auto& entry : gpu.links) {
    if (have >= count || counts(entry)) continue;
    entry.second.port.expected = true;
    ++have;
  }
  return count - std::min(count, have);
}

}  // namespace

Board board_of(std::string_view model) {
  std::vector<std::string> words;
  boost::split(words, upper(model), boost::is_any_of(" -_"));
  const auto says = [&](std::initializer_list<std::string_view> wanted) {
    return std::find_first_of(words.begin(), words.end(), wanted.begin(), wanted.end()) != words.end();
  };
  const bool superchip = says({"GH200", "GB200", "GB300"});
  if (!superchip && says({"PCIE", "NVL", "CNX", "RTX", "GEFORCE", "QUADRO", "TITAN", "A30", "A40"}))
    return {.card = true};
  const bool sxm = upper(model).find("SXM") != std::string::npos;
  for (const Chip& chip : kChips) {
    if (says({chip.name}) && (sxm || !chip.says_sxm))
      return {chip.links, chip.fewer_than_chip, false, superchip};
  }
  return {.superchip = superchip};
}

void expect_links(std::vector<Gpu>& gpus, const std::string& host, Snapshot& snapshot) {
  for (Gpu& gpu : gpus) {
    if (!gpu.all_inactive && (gpu.states_unread || !gpu.lost.empty())) continue;
    const Board board = board_of(gpu.model);
    // The ports must be there and down for links that were seen before to fail.
    const unsigned listed = board.links > 0 && !board.fewer_than_chip ? board.links : kMostOnAChip;
    for (unsigned number = 0; gpu.all_inactive && number < listed; ++number) add_down(gpu, number);

    if (gpu.links_off) {
      for (auto& [number, link] : gpu.links) {
        if (link.port.state == PortState::down) link.port.state = PortState::disabled;
      }
      continue;
    }
    if (may_face_links_that_are_off(gpu, gpus)) continue;

    const Siblings siblings = linked_siblings(gpu, gpus);
    if (board.links == 0) {
      if (!is_unbridged(gpu, board, siblings) && !has_its_bridges(gpu, siblings)) expect_like(gpu, siblings);
      continue;
    }
    if (gpu.links_up() >= board.links) continue;
    expect_like(gpu, siblings);
    if (const unsigned unlisted = expect_at_least(gpu, board.links)) {
      snapshot.complete = false;
      snapshot.failures.push_back(
          {"links_unlisted",
           fmt::format("{}: nothing is said of {} of the {} NVLinks that the model {} has", gpu.name(host),
                       unlisted, board.links, gpu.model),
           gpu.id(host)});
    }
  }
}

}  // namespace fabscope::nvml
