#include <gtest/gtest.h>

#include "graph/route_faults.h"

namespace fabscope::test {
namespace {

// Switches in a ring. Port 1 leads on, port 2 back, and port 3 to an adapter whose LID has a block of its
// own.
struct Ring {
  explicit Ring(std::size_t size, const std::function<bool(std::size_t at, std::size_t to)>& goes_on) {
    constexpr auto kWorks = Exit::State::works;
    for (std::size_t at = 0; at < size; ++at) {
      const std::size_t back = (at + size - 1) % size;
      switches.push_back({std::to_string(at),
                          {{}, {kWorks, at, (at + 1) % size}, {kWorks, back, back}, {kWorks, size + at}}});
      terminals.push_back({static_cast<std::uint16_t>(at * kLidsInBlock + 1), at, 3});
      for (std::size_t to = 0; to < size; ++to) entry(at, to) = to == at ? 3 : goes_on(at, to) ? 1 : 2;
    }
  }

  std::uint8_t& entry(std::size_t at, std::size_t to) { return tables[std::to_string(at)].blocks[to][1]; }

  RouteFaults faults() const {
    Router router(switches, reader);
    return find_route_faults(router, terminals);
  }

  std::vector<Forwarder> switches;
  std::vector<Terminal> terminals;
  Tables tables;
  std::vector<WantedBlocks> calls;
  TableReader reader{[this](const WantedBlocks& wanted) {
    calls.push_back(wanted);
    Tables found;
    for (const auto& [id, numbers] : wanted) {
      if (!tables.contains(id)) continue;
      for (const std::uint16_t number : numbers) found[id].blocks[number] = tables.at(id).blocks.at(number);
    }
    return found;
  }};
};

bool as_a_line(std::size_t at, std::size_t to) { return to > at; }

TEST(Router, AsksOnlyForTheBlocksOnItsRoutesAndOnceForEachHop) {
  Ring ring(6, as_a_line);
  Router router(ring.switches, ring.reader);
  const auto shares = routed_shares(router, {{ring.terminals[0]}, {ring.terminals[2]}}, true, 12);
  EXPECT_EQ(shares, (std::vector<double>{1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_EQ(ring.calls,
            (std::vector<WantedBlocks>{{{"0", {2}}, {"2", {0}}}, {{"1", {0, 2}}}, {{"0", {0}}, {"2", {2}}}}));
  EXPECT_TRUE(router.unread().empty());
}

TEST(Router, CountsEachRouteOnceHoweverManyOfTheEdgesItCrosses) {
  Ring ring(5, as_a_line);
  const auto count = [&](const std::vector<std::size_t>& marked) {
    std::vector<bool> edges(10);
    for (const std::size_t edge : marked) edges[edge] = true;
    Router router(ring.switches, ring.reader);
    return count_routes(router, ring.terminals, edges);
  };
  EXPECT_EQ(count({1}), 12U);
  EXPECT_EQ(count({4}), 0U);
  EXPECT_EQ(count({5}), 8U);
  EXPECT_EQ(count({1, 2, 7}), 16U);
}

TEST(Router, FindsACreditLoopOnlyWhereRoutesCloseTheRing) {
  EXPECT_TRUE(Ring(5, as_a_line).faults().credit_loops.empty());
  const RouteFaults found =
      Ring(5, [](std::size_t at, std::size_t to) { return (to + 5 - at) % 5 <= 2; }).faults();
  ASSERT_EQ(found.credit_loops.size(), 1U);
  EXPECT_EQ(found.credit_loops[0].size(), 5U);
  EXPECT_TRUE(found.holes.empty() && found.loops.empty() && found.imbalances.empty());
}

TEST(Router, SumsUpOneCauseAsOneFault) {
  Ring ring(5, as_a_line);
  for (const std::size_t at : {0, 1, 2}) ring.entry(at, 4) = kNoRoute;
  ring.entry(2, 0) = ring.entry(2, 1) = 1;
  const RouteFaults found = ring.faults();
  ASSERT_EQ(found.holes.size(), 1U);
  EXPECT_EQ(found.holes[0].where.size(), 3U);
  ASSERT_EQ(found.loops.size(), 1U);
  EXPECT_EQ(found.loops[0].where, (std::vector<Channel>{{2, 1}, {3, 2}}));
  EXPECT_EQ(found.loops[0].terminals, (std::vector<std::size_t>{0, 1}));
  EXPECT_TRUE(found.credit_loops.empty());
}

TEST(Router, KnowsNoRouteOverAnUnreadLink) {
  Ring ring(5, as_a_line);
  ring.switches[2].exits[1].state = Exit::State::unread;
  Router router(ring.switches, ring.reader);
  EXPECT_TRUE(find_route_faults(router, ring.terminals).holes.empty());
  EXPECT_EQ(router.unread(), std::set<std::size_t>{2});
}

TEST(Router, TakesNoUnreadTableForAHole) {
  Ring ring(5, as_a_line);
  ring.tables.erase("2");
  Router router(ring.switches, ring.reader);
  EXPECT_TRUE(find_route_faults(router, ring.terminals).holes.empty());
  EXPECT_EQ(router.unread(), std::set<std::size_t>{2});
}

}  // namespace
}  // namespace fabscope::test
