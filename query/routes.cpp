#include "query/routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "query/editor.h"
#include "query/parameters.h"
#include "storage/records/events.h"

namespace fabscope::query {

namespace {

template <std::size_t... kFeatures>
std::vector<Route> all_routes(std::index_sequence<kFeatures...>) {
  std::vector<Route> all;
  (append(all, routes_of<kValues<Feature>[kFeatures]>()), ...);
  return all;
}

bool matches(std::string_view pattern, const std::vector<std::string>& path) {
  for (const std::string& segment : path) {
    const std::string_view expected = pattern.substr(0, pattern.find('/'));
    if (expected.empty() || (expected != "{id}" && expected != segment)) return false;
    pattern.remove_prefix(std::min(pattern.size(), expected.size() + 1));
  }
  return pattern.empty();
}

}  // namespace

std::span<const Route> routes() {
  static const std::vector<Route> kRoutes = all_routes(std::make_index_sequence<kValues<Feature>.size()>());
  return kRoutes;
}

const Route* find_route(std::string_view method, const std::vector<std::string>& path) {
  for (const Route& route : routes()) {
    if (matches(route.path, path) && (route.method == method || (method == "POST" && !route.upload.empty())))
      return &route;
  }
  return nullptr;
}

const Route& route_of(const api::Request& request) {
  if (const Route* route = find_route(request.method, request.path)) return *route;
  throw Error("no route " + in_quotes(joined(request.path, "/")), Error::Cause::not_found);
}

api::Answer answer(const Context& context, const api::Request& request) {
  const Route& route = route_of(request);
  check_parameters(route, request);
  const Parameters asked(context, request);
  api::Answer result = route.handler.answer(asked);
  if (route.is_mutation() && !route.keeps_its_user) {
    const std::string name = request.path.size() > 1 ? asked.id() : asked.text("id");
    storage::add_event(*asked.editor().store,
                       {.time = context.now,
                        .kind = EventKind::change,
                        .text = std::string(trim(fmt::format("{} {}", route.command, printable(name)))),
                        .user = context.user});
  }
  return result;
}

std::string_view describe_parameter(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kDescriptions{
      {"at", "Answer as of this time: as it is printed, a local 03:12, yesterday, or 2h for two hours ago"},
      {"basis", "routes, to follow the forwarding tables where they are known, or wiring, to read none"},
      {"since", "Only what changed at or after this time"},
      {"until", "Only what happened at or before this time"},
      {"status", "Link statuses, separated by commas"},
      {"fabric", "Fabrics, separated by commas"},
      {"host", "A Slurm host list, such as gpu[0001-0016]"},
      {"hosts", "A Slurm host list, such as gpu[0001-0016]"},
      {"device", "Devices by id, GUID or name, separated by commas"},
      {"link", "A link's id, or a port such as leaf0001/21 or lid:42"},
      {"kind", "Kinds, separated by commas"},
      {"state", "open, recovering or closed, separated by commas"},
      {"source", "A source's name"},
      {"id", "Its name or id"},
      {"group", "A group's name"},
      {"only", "With problems, leave out healthy and not_monitored links, and devices that have no others"},
      {"thing",
       "A link's id, a port such as leaf0001/21, a device's id, GUID or name, a host, or an incident's id"},
      {"limit", "The most items to return, from 1 to 100000; 1000 by default"},
      {"cursor", "The value of next in the previous page"},
  };
  return kDescriptions.at(name);
}

std::string_view Route::describe(std::string_view parameter) const {
  const auto own = descriptions.find(parameter);
  return own != descriptions.end() ? own->second : describe_parameter(parameter);
}

// A mistyped filter must not quietly return everything.
void check_parameters(const Route& route, const api::Request& request) {
  for (const auto& [name, value] : request.parameters) {
    if (contains(route.parameters, name)) continue;
    throw Error(fmt::format("{} has no parameter {}; it takes {}", route.path, in_quotes(name),
                            route.parameters.empty() ? "none" : joined(route.parameters)));
  }
}

}  // namespace fabscope::query
