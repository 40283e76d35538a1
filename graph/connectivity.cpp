#include "graph/connectivity.h"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>

namespace fabscope {

std::vector<std::size_t> components(std::size_t count, const std::vector<Edge>& edges) {
  const boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> graph(edges.begin(), edges.end(),
                                                                                  count);
  std::vector<std::size_t> component(count);
  boost::connected_components(graph, component.data());
  return component;
}

}  // namespace fabscope
