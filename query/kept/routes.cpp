#include <fmt/core.h>

#include "graph/error.h"
#include "graph/text.h"
#include "query/answers.h"
#include "query/kept/kept.h"

namespace fabscope::query {

std::vector<Route> kept_routes() {
  std::vector<Route> all = silence_routes();
  for (Route& route : kept_report_routes()) all.push_back(std::move(route));
  return all;
}

std::int64_t read_id(const char* noun, const std::string& text) {
  const auto number = parse_number(trim(text));
  if (!number || *number > storage::kNewest)
    throw Error(fmt::format("no {} {}: its id is a number", noun, in_quotes(text)), Error::Cause::not_found);
  return static_cast<std::int64_t>(*number);
}

}  // namespace fabscope::query
