#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "health/thresholds.h"
#include "health/view.h"
#include "storage/history.h"

namespace fabscope::storage {
struct RemoteReader;
}

// The questions that can be asked, by the command line and over HTTP alike. Each answer is JSON.

namespace fabscope::query {

using Json = nlohmann::ordered_json;

struct Question {
  std::vector<std::string> path;  // {"links", ID, "history"}
  std::map<std::string, std::string> parameters;
  std::optional<std::string> upload;  // a file that comes with it, plain or gzipped
};

// Trouble of the server itself, for as long as it lasts.
struct ServerProblem {
  enum class Code : std::uint8_t { storage, clock, remote_write, upkeep };
  Code code = Code::storage;
  std::string text;
};
constexpr auto names(ServerProblem::Code) {
  return std::to_array<std::string_view>({"storage", "clock", "remote_write", "upkeep"});
}

struct Context {
  View view;                                  // the present
  const storage::History* history = nullptr;  // null where none is kept
  Time now;                                   // by the wall clock
  Thresholds thresholds;
  std::vector<ServerProblem> problems;
  const storage::RemoteReader* remote = nullptr;  // null unless counters are read back from there
};

// Throws Error for a question that is unknown, malformed or about nothing that exists.
Json answer(const Context& context, const Question& question);

enum class Format : std::uint8_t { table, json, csv, dot, graphml };
constexpr auto names(Format) {
  return std::to_array<std::string_view>({"table", "json", "csv", "dot", "graphml"});
}

struct Style {
  Format format = Format::table;
  bool colour = false;
  bool all = false;  // every link, not only the worst
};

// A form of an answer other than JSON. It is made from the JSON, so it looks the same from any source.
struct Rendering {
  std::string_view format;  // "table", "csv", "html"
  void (*write)(const Json& answer, const Style& style, std::ostream& out);
};

class Parameters;
struct Editor;

// One question, from which its HTTP route, its command and its entry in openapi.json are all made.
struct Route {
  std::string_view path;  // "links/{id}/history"
  std::string_view summary;
  std::vector<std::string_view> parameters;
  Json (*answer)(const Parameters&);
  std::vector<Rendering> renderings;  // the first is its command's default
  // Such as "export slurm". If "things/{id}" has the command of "things", that takes an optional ID.
  std::string_view command;
  std::vector<std::string_view> operands;  // the parameters that its command takes by place
  std::string_view upload;                 // the flag that names a file; over HTTP it is the body of a POST
  bool compares_files = false;             // its command takes the files of --from by place too
  bool judges = false;                     // its `verdict` is its command's exit status
  std::map<std::string_view, std::string_view> descriptions;  // of parameters that are its own
  bool of_rates = false;                                      // without a history, its command samples twice

  // A form is a route that changes something, and has these in place of `answer`.
  std::string_view method;
  Json (*change)(const Parameters&, const Editor&) = nullptr;
  bool may_begin = false;  // it makes the database, if there is none

  std::string_view describe(std::string_view parameter) const;
  // Null for JSON. Throws Error if it has no such format.
  const Rendering* rendering(std::string_view format) const;
};
std::span<const Route> routes();
// Null if there is none.
const Route* find_route(const std::vector<std::string>& path);
// The forms that have a `change`.
std::span<const Route> forms();
std::vector<const Route*> find_forms(const std::vector<std::string>& path);
// Throws Error, as `answer` does.
Json submit(const Route& form, const Context& context, const Question& question, const Editor& editor);
// Throws Error for a parameter that the route does not have. Its message names the route as `called`.
void check_parameters(std::string_view called, const Route& route, const Question& question);
// Of a parameter that several routes share.
std::string_view describe_parameter(std::string_view name);

}  // namespace fabscope::query
