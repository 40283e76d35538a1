#include <fmt/core.h>

#include "api/admin.h"
#include "query/editor.h"
#include "query/lookup.h"
#include "query/parameters.h"

namespace fabscope::query {
namespace {

template <class T>
api::Names absent_from(const SharedMap<T>& kept, const std::set<std::string>& changed) {
  api::Names ids;
  for (const std::string& id : changed) {
    if (!kept.find(id)) ids.push_back(id);
  }
  return ids;
}

Gone the_thing(const View& view, const std::string& thing) {
  if (thing.empty()) Parameters::reject("thing", thing, "a link, a device, a host or a source");
  if (const Link* link = find_link(view, thing)) return {Gone::Sort::link, link->id};
  // An adapter can bear its host's name, and can still be named by its id.
  if (const auto in_host = devices_of_host(view, thing); !in_host.empty())
    return {Gone::Sort::host, in_host.front()->host};
  if (!devices_called(view, thing).empty()) return {Gone::Sort::device, the_device(view, thing).id};
  if (view.sources.find(thing)) return {Gone::Sort::source, thing};

  std::vector<std::string_view> known = ids_in(view.sources);
  view.devices.for_each([&](const KnownDevice& device) {
    known.push_back(device.display_name());
    if (!device.host.empty()) known.push_back(device.host);
  });
  refuse_name("no link, device, host or source is called", thing, known);
}

api::Forgotten forget(const Parameters& asked) {
  const Context& context = asked.context();
  const Gone thing = the_thing(context.view, asked.text("thing"));
  const Changes changes =
      asked.editor().commit(context.user, [&](Engine& engine) { return engine.forget(thing, context.now); });
  std::string text;
  for (const Event& event : changes.events) {
    if (event.kind == EventKind::forgotten) text = event.text;  // the last one sums up
  }
  const View& view = changes.view;
  return {.thing = thing.sort,
          .id = thing.id,
          .time = view.time,
          .text = text,
          .links = absent_from(view.links, changes.links),
          .devices = absent_from(view.devices, changes.devices),
          .sources = absent_from(view.sources, changes.coverage),
          .incidents = absent_from(view.incidents, changes.incidents)};
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::forget>() {
  return {{.method = "POST",
           .path = "forget",
           .summary = "Retire a link, a device, a host or a source that is gone for good",
           .parameters = {"thing"},
           .handler = handler<forget, Format::table>(),
           .command = "forget",
           .operands = {"thing"},
           .descriptions =
               {{"thing",
                 "A link's id, a port such as leaf0001/21, a device's id, GUID or name, a host or a source"}},
           .keeps_its_user = true}};
}

}  // namespace fabscope::query
