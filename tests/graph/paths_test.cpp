#include "graph/paths.h"

#include <gtest/gtest.h>

#include <random>

namespace fabscope {
namespace {

// Every walk of this many edges from `from` to `to`, counted on the edges that it takes.
double count_walks(const std::vector<Edge>& edges, std::size_t from, std::size_t to, std::size_t length,
                   std::vector<double>& on_edges) {
  if (length == 0) return from == to ? 1 : 0;
  double walks = 0;
  for (std::size_t edge = 0; edge < edges.size(); ++edge) {
    const auto [a, b] = edges[edge];
    if (a == b || (a != from && b != from)) continue;
    const double onward = count_walks(edges, a == from ? b : a, to, length - 1, on_edges);
    on_edges[edge] += onward;
    walks += onward;
  }
  return walks;
}

TEST(Paths, AreThoseThatTryingEveryWalkFinds) {
  constexpr std::size_t kCount = 6;
  std::mt19937 random(4);
  for (int round = 0; round < 200; ++round) {
    std::vector<Edge> edges(1 + random() % 9);
    for (Edge& edge : edges) edge = {random() % kCount, random() % kCount};
    std::vector<double> expected(edges.size());
    std::size_t length = 0;
    double walks = 0;
    while (walks == 0 && ++length < kCount) walks = count_walks(edges, 0, 1, length, expected);

    const ShortestPaths paths = Graph(kCount, edges).paths_from({0, 0});
    EXPECT_EQ(paths.distance[1], walks > 0 ? length : kUnreached);
    EXPECT_EQ(paths.count[1], walks);
    std::vector<double> crossing(edges.size());
    paths.spread({0, walks, 0, 0, 0, 0}, crossing);
    EXPECT_EQ(crossing, expected);
  }
}

}  // namespace
}  // namespace fabscope
