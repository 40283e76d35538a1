#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>

#include "graph/names.h"
#include "query/questions.h"

// Answers as people and other programs read them. All work from the JSON, so an answer looks the same
// whether it came from a sweep, a database or a server.

namespace fabscope::query {

enum class Format : std::uint8_t { table, json, csv, dot, graphml };
constexpr auto names(Format) {
  return std::to_array<std::string_view>({"table", "json", "csv", "dot", "graphml"});
}

struct Style {
  Format format = Format::table;
  bool colour = false;
  bool all = false;  // every link, not only the worst
};

void render_topology(const Json& answer, const Style& style, std::ostream& out);
void render_thing(const Json& answer, const Style& style, std::ostream& out);
void render_events(const Json& answer, const Style& style, std::ostream& out);

}  // namespace fabscope::query
