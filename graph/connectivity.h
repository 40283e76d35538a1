#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace fabscope {

using Edge = std::pair<std::size_t, std::size_t>;

// For each of the vertices 0 to count - 1, the number of its connected component, counted from 0.
std::vector<std::size_t> components(std::size_t count, const std::vector<Edge>& edges);

}  // namespace fabscope
