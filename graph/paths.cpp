#include "graph/paths.h"

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>

namespace fabscope {
namespace {

// Each edge is in it once for each direction, and holds its number.
using Arcs = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, std::size_t>;

struct StepRecorder : boost::default_bfs_visitor {
  ShortestPaths* paths;

  void examine_edge(Arcs::edge_descriptor arc, const Arcs& arcs) const {
    const std::size_t near = source(arc, arcs);
    const std::size_t far = target(arc, arcs);
    if (paths->distance[far] <= paths->distance[near]) return;
    paths->distance[far] = paths->distance[near] + 1;
    paths->count[far] += paths->count[near];
    paths->steps.push_back({arcs[arc], near, far});
  }
};

}  // namespace

struct Graph::Impl {
  Arcs arcs;
};

Graph::Graph(std::size_t count, const std::vector<Edge>& edges) {
  std::vector<Edge> arcs;
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    arcs.insert(arcs.end(), {edges[i], Edge(edges[i].second, edges[i].first)});
    numbers.insert(numbers.end(), 2, i);
  }
  impl_ = std::make_shared<const Impl>(
      Impl{Arcs(boost::edges_are_unsorted_multi_pass, arcs.begin(), arcs.end(), numbers.begin(), count)});
}

ShortestPaths Graph::paths_from(const std::vector<std::size_t>& starts) const {
  const std::size_t count = num_vertices(impl_->arcs);
  ShortestPaths paths{std::vector(count, kUnreached), std::vector(count, 0.0)};
  std::vector<std::size_t> distinct;
  for (const std::size_t start : starts) {
    if (std::exchange(paths.distance[start], 0) != 0) distinct.push_back(start);
    paths.count[start] = 1;
  }
  std::vector<boost::default_color_type> colours(count, boost::white_color);
  boost::queue<std::size_t> queue;
  boost::breadth_first_visit(impl_->arcs, distinct.begin(), distinct.end(), queue, StepRecorder{{}, &paths},
                             colours.data());
  return paths;
}

void ShortestPaths::spread(std::vector<double> load, std::vector<double>& on_edges) const {
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (load[step->far] == 0) continue;
    const double share = load[step->far] * count[step->near] / count[step->far];
    load[step->near] += share;
    on_edges[step->edge] += share;
  }
}

}  // namespace fabscope
