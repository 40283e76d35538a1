
#include "api/map.h"
#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "query/fabric/incidents.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/results.h"
#include "storage/records/jobs.h"

namespace fabscope::query {
namespace {

struct Hit {
  bool partial = false;
  std::string name;
  std::string_view kind;
  std::string id;

  auto operator<=>(const Hit&) const = default;
};

void find_devices(const View& view, const std::string& typed, std::set<Hit>& hits) {
  const std::string wanted = lower(typed);
  const auto holds = [&](const std::string& text) { return lower(text).find(wanted) != std::string::npos; };
  const std::vector<const KnownDevice*> named = devices_called(view, typed);

  view.devices.for_each([&](const KnownDevice& device) {
    const bool is_host = is_same_host(typed, device.host);
    const bool of_host = is_host || holds(device.host);
    if (of_host) hits.insert({!is_host, device.host, "host", device.host});
    const bool exact = contains(named, &device);
    // A host stands for its devices, whose names begin with its own.
    if (exact || (!of_host && (holds(device.name) || holds(device.id))))
      hits.insert({!exact, device.display_name(), name_of(device.kind), device.id});
  });
}

void find_links(const View& view, const std::string& typed, std::set<Hit>& hits) {
  const auto add = [&](const Link& link) {
    hits.insert({false, render::link_text(to_api(view, link)), "link", link.id});
  };
  try {
    if (const Link* link = find_link(view, typed)) add(*link);
  } catch (const Error&) {
    // Several devices have that name, so offer those.
    find_devices(view, typed.substr(0, typed.rfind('/')), hits);
  }
  const std::string serial = lower(typed);
  view.links.for_each([&](const Link& link) {
    for (const Fitted& fitted : link.modules) {
      if (lower(fitted.module.serial) == serial) add(link);
    }
  });
}

api::Hits search(const Parameters& asked) {
  const std::string typed = asked.required("q");
  std::set<Hit> hits;
  find_devices(asked.view(), typed, hits);
  find_links(asked.view(), typed, hits);
  if (storage::find_job(asked.history(), typed)) hits.insert({false, typed, "job", typed});
  if (const auto incident = incident_detail(asked, typed))
    hits.insert({false, incident->summary, "incident", typed});

  api::Hits result{hits.size()};
  for (const Hit& hit : hits) {
    if (result.items.size() == asked.limit(50)) break;
    result.items.push_back({std::string(hit.kind), hit.id, hit.name, !hit.partial});
  }
  return result;
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::search>() {
  return {{.path = "search",
           .summary = "Hosts, devices, links, incidents and jobs by a part of their name",
           .parameters = {"q", "at", "limit"},
           .handler = handler<search>(),
           .descriptions = {{"q", "A name, a GUID, a port such as leaf0001/21, a serial number or an id"}}}};
}

}  // namespace fabscope::query
