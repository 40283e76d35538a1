#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fabscope::plans {

// Whether it begins as a graph in Graphviz's DOT language does.
bool is_dot(std::string_view text);

// A graph in the part of DOT that Boost.Graph reads rightly, and in bounded time and memory. Given the whole
// language, it refuses indented `#` comments, HTML labels and bare `{`, drops the second cable between two
// switches of a strict graph, and copies every default attribute and every group without limit.
struct PlainDot {
  std::string text;
  std::vector<std::size_t> lines;  // of each edge, in the order of the file
};

// Throws Error past a limit, or for a comment, a quote or a bracket that is never closed.
PlainDot plain_dot(std::string_view text);

}  // namespace fabscope::plans
