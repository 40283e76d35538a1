#include "probes/nvml/expectations.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::nvml {
namespace {

constexpr unsigned kMostOnAChip = 18;
constexpr unsigned kMostWithoutSwitches = 4;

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
  const std::size_t up = std::ranges::count_if(siblings, [&](const Gpu* sibling) {
    const Nvlink* link = value_at(sibling->links, number);
    return link && link->up();
  });
  return up * 2 > siblings.size();
}

void add_down(Gpu& gpu, unsigned number) {
  if (gpu.links.contains(number)) return;
  gpu.links[number].port.state = gpu.unanswered.contains(number) ? PortState::unknown : PortState::down;
}

// Without switches, a GPU that turns its links off takes down their far ends too.
bool may_face_links_that_are_off(const Gpu& gpu, const std::vector<Gpu>& gpus) {
  const auto any = [&](auto holds) { return std::ranges::any_of(gpus, holds); };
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
  return gpu.links_up() == 0 && siblings.size() % 2 == 0 && std::ranges::all_of(siblings, is_bridged);
}

// Cards need not have their bridges on the same links.
bool has_its_bridges(const Gpu& gpu, const Siblings& siblings) {
  const auto has_more = [&](const Gpu* sibling) { return sibling->links_up() > gpu.links_up(); };
  return gpu.links_up() % kLinksOfABridge == 0 && std::ranges::none_of(siblings, has_more);
}

void expect_like(Gpu& gpu, const Siblings& siblings) {
  for (unsigned number = 0; number < kMaxLinks; ++number) {
    if (!is_up_on_most(number, siblings)) continue;
    add_down(gpu, number);
    Nvlink& link = gpu.links[number];
    link.port.expected = !link.up();
  }
}

bool is_in_use(const Nvlink& link) { return link.up() || link.port.expected; }

unsigned links_in_use(const Gpu& gpu) {
  return std::ranges::count_if(gpu.links, [](const auto& entry) { return is_in_use(entry.second); });
}

// A bridge brings all its links or none. Returns whether it is clear which links should be up.
bool expect_whole_bridges(Gpu& gpu, const Board& board) {
  std::vector<unsigned> gaps;
  unsigned on_bridges = 0;
  for (const unsigned first : board.bridges) {
    std::vector<unsigned> idle;
    for (unsigned number = first; number < first + kLinksOfABridge; ++number) {
      if (!gpu.links.contains(number) || !is_in_use(gpu.links[number])) idle.push_back(number);
    }
    on_bridges += kLinksOfABridge - idle.size();
    if (idle.size() < kLinksOfABridge) append(gaps, idle);
  }
  const unsigned in_use = links_in_use(gpu);
  const bool whole = in_use % kLinksOfABridge == 0;
  if (board.bridges.empty()) return whole || in_use == gpu.links.size();
  // These may be whole bridges on other links than we know of.
  if (whole || on_bridges != in_use) return on_bridges == in_use && gaps.empty();
  for (const unsigned number : gaps) {
    if (gpu.unanswered.contains(number)) add_down(gpu, number);
    if (gpu.links.contains(number)) gpu.links[number].port.expected = true;
  }
  return links_in_use(gpu) == in_use + gaps.size();
}

// Returns how many of the board's links are not even listed.
unsigned expect_at_least(Gpu& gpu, unsigned count) {
  unsigned have = links_in_use(gpu);
  for (auto& entry : gpu.links) {
    if (have >= count || is_in_use(entry.second)) continue;
    entry.second.port.expected = true;
    ++have;
  }
  return count - std::min(count, have);
}

// A card that seems to have no partner may have one that could not be read.
bool may_have_unread_partner(const Gpu& gpu, const std::vector<Gpu>& gpus) {
  return std::ranges::any_of(gpus, [&](const Gpu& other) {
    return &other != &gpu && other.model == gpu.model && !other.refusal.empty();
  });
}

bool has_unlinked_partner(const Gpu& gpu, const std::vector<Gpu>& gpus) {
  return std::ranges::any_of(gpus, [&](const Gpu& other) {
    return &other != &gpu && other.model == gpu.model && other.links_up() == 0 && !other.links_off;
  });
}

void expect_links_of(Gpu& gpu, const std::vector<Gpu>& gpus, const std::string& host, Snapshot& snapshot) {
  const auto report = [&](const char* code, const std::string& text) {
    snapshot.failures.push_back({code, fmt::format("{}: {}", gpu.name(host), text), gpu.id(host)});
  };
  const auto fail = [&](const char* code, const std::string& text) {
    snapshot.complete = false;
    report(code, text);
  };
  const Board board = board_of(gpu.model);
  // The ports must be there and down for links that were seen before to fail.
  const unsigned listed = board.links > 0 && !board.fewer_than_chip ? board.links : kMostOnAChip;
  for (unsigned number = 0; gpu.all_inactive && number < listed; ++number) add_down(gpu, number);

  if (gpu.links_off || board.vgpu) {
    for (auto& [number, link] : gpu.links) {
      if (link.port.state == PortState::down) link.port.state = PortState::disabled;
    }
    return;
  }
  const Siblings siblings = linked_siblings(gpu, gpus);
  const bool unbridged = board.links == 0 && is_unbridged(gpu, board, siblings);
  if (gpu.lost.empty() && (gpu.refusal.empty() || gpu.denies_links)) {
    if (board.may_be_alone && gpus.size() == 1 && gpu.links_up() == 0 && !gpu.is_in_a_fabric) return;
    if (board.sold_bridged && unbridged && !gpu.states_unread && has_unlinked_partner(gpu, gpus))
      report(kNoBridge,
             fmt::format("it has no NVLink up, and the model {} is sold in bridged pairs", gpu.model));
  }
  if (!gpu.refusal.empty() && gpu.lost.empty()) {
    if (!gpu.denies_links || !unbridged) fail("links_unread", "its NVLinks were not read: " + gpu.refusal);
    return;
  }
  if (!gpu.all_inactive && (gpu.states_unread || !gpu.lost.empty())) return;
  if (may_face_links_that_are_off(gpu, gpus)) return;

  if (board.links == 0) {
    if (unbridged || (board.card && gpu.links_up() == 0 && may_have_unread_partner(gpu, gpus))) return;
    if (!has_its_bridges(gpu, siblings)) expect_like(gpu, siblings);
    if (!expect_whole_bridges(gpu, board)) {
      report("expectation_unknown",
             fmt::format("it has {} up, and which others the model {} should have is not known",
                         counted(gpu.links_up(), "NVLink"), gpu.model));
    }
  } else if (gpu.links_up() < board.links) {
    expect_like(gpu, siblings);
    if (const unsigned unlisted = expect_at_least(gpu, board.links)) {
      fail("links_unlisted", fmt::format("nothing is said of {} of the {} NVLinks that the model {} has",
                                         unlisted, board.links, gpu.model));
    }
  }
  const auto is_wanted = [&](unsigned number) { return gpu.links.contains(number); };
  if (const auto unread = std::ranges::count_if(gpu.unanswered, is_wanted))
    fail("links_unread", fmt::format("the driver gives no state for {}", counted(unread, "NVLink")));
}

}  // namespace

void expect_links(std::vector<Gpu>& gpus, const std::string& host, Snapshot& snapshot) {
  for (Gpu& gpu : gpus) expect_links_of(gpu, gpus, host, snapshot);
}

}  // namespace fabscope::nvml
