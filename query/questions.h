#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "health/view.h"
#include "storage/history.h"

// The questions that can be asked, by the command line and over HTTP alike. Each answer is JSON.

namespace fabscope::query {

using Json = nlohmann::ordered_json;

struct Question {
  std::vector<std::string> path;  // {"links", ID, "history"}
  std::map<std::string, std::string> parameters;
};

struct Context {
  View view;                                  // the present
  const storage::History* history = nullptr;  // null where none is kept
  Time now;                                   // by the wall clock
};

// Throws Error for a question that is unknown, malformed or about nothing that exists.
Json answer(const Context& context, const Question& question);

class Parameters;

struct Route {
  std::string_view path;  // "links/{id}/history"
  std::string_view summary;
  std::vector<std::string_view> parameters;
  Json (*answer)(const Parameters&);
};
std::span<const Route> routes();
// Null if there is none.
const Route* find_route(const std::vector<std::string>& path);
std::string_view describe_parameter(std::string_view name);

}  // namespace fabscope::query
