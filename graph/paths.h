#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <vector>

#include "graph/connectivity.h"

namespace fabscope {

inline constexpr std::size_t kUnreached = std::numeric_limits<std::size_t>::max();

// All the shortest paths from a set of vertices. Parallel edges make different paths.
struct ShortestPaths {
  struct Step {
    std::size_t edge;
    std::size_t near;
    std::size_t far;
  };

  std::vector<std::size_t> distance;  // of each vertex, in edges
  std::vector<double> count;          // of the paths that end there
  std::vector<Step> steps;            // every edge that is on one, nearest first

  // Sends each vertex's `load` back to the start, split evenly over its paths, and adds to `on_edges` what
  // crosses each edge.
  void spread(std::vector<double> load, std::vector<double>& on_edges) const;
};

// An undirected graph of the vertices 0 to count - 1. An edge is known by its place in the list.
class Graph {
 public:
  Graph(std::size_t count, const std::vector<Edge>& edges);

  ShortestPaths paths_from(const std::vector<std::size_t>& starts) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace fabscope
