#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ostream>

#include "graph/error.h"
#include "graph/text.h"
#include "query/kept/kept.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/render/cells.h"

namespace fabscope::query {
namespace {

template <class T>
Json absent_from(const SharedMap<T>& kept, const std::set<std::string>& changed) {
  Json ids = Json::array();
  for (const std::string& id : changed) {
    if (!kept.find(id)) ids.push_back(id);
  }
  return ids;
}

void write_forgotten(const Json& answer, const Style&, std::ostream& out) {
  out << fmt::format("{}; {} closed. Its history is kept.\n", text_at(answer, "text"),
                     counted(answer.at("incidents").size(), "incident"));
}

}  // namespace

const Route& forget_form() {
  static const Route kForm{
      .path = "forget",
      .summary = "Retire a link, a device, a host or a source that is gone for good",
      .parameters = {"thing"},
      .renderings = {{"table", write_forgotten}},
      .command = "forget",
      .descriptions = {
          {"thing",
           "A link's id, a port such as leaf0001/21, a device's id, GUID or name, a host or a source"}}};
  return kForm;
}

Gone read_gone(const Context& context, const Question& question) {
  check_parameters(forget_form().command, forget_form(), question);
  const View& view = context.view;
  const std::string thing = Parameters(context, question).text("thing");
  if (thing.empty()) Parameters::reject("thing", thing, "a link, a device, a host or a source");
  if (const Link* link = find_link(view, thing)) return {Gone::Sort::link, link->id};
  // An adapter can bear its host's name, and can still be named by its id.
  if (const auto in_host = devices_of_host(view, thing); !in_host.empty())
    return {Gone::Sort::host, in_host.front()->host};
  if (!devices_called(view, thing).empty()) return {Gone::Sort::device, the_device(view, thing).id};
  if (view.sources.find(thing)) return {Gone::Sort::source, thing};

  std::vector<std::string_view> known;
  view.sources.for_each([&](const Source& source) { known.push_back(source.id); });
  view.devices.for_each([&](const KnownDevice& device) {
    known.push_back(device.display_name());
    if (!device.host.empty()) known.push_back(device.host);
  });
  throw Error(fmt::format("no link, device, host or source is called {}{}", in_quotes(thing),
                          nearest_names(thing, known)),
              Error::Cause::not_found);
}

Json forgotten_json(const Gone& thing, const Changes& changes) {
  std::string text;
  for (const Event& event : changes.events) {
    if (event.kind == "forgotten") text = event.text;  // the last one sums up
  }
  const View& view = changes.view;
  return {{"thing", name_of(thing.sort)},
          {"id", thing.id},
          {"time", format_time(view.time)},
          {"text", text},
          {"links", absent_from(view.links, changes.links)},
          {"devices", absent_from(view.devices, changes.devices)},
          {"sources", absent_from(view.sources, changes.coverage)},
          {"incidents", absent_from(view.incidents, changes.incidents)}};
}

}  // namespace fabscope::query
