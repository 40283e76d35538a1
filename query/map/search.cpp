
#include "api/map.h"
#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/place.h"
#include "probes/facts.h"
#include "probes/host/host.h"
#include "query/cabling/wiring.h"
#include "query/fabric/incidents.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/results.h"
#include "storage/records/jobs.h"

namespace fabscope::query {
namespace {

enum class Fit : std::uint8_t { exact, similar, partial };

Fit fit_of(bool is_exact) { return is_exact ? Fit::exact : Fit::partial; }

struct Hit {
  Fit fit{};
  std::string name;
  std::string_view kind;
  std::string id;

  auto operator<=>(const Hit&) const = default;
};

void add_in_place_of_partial(const Hit& hit, std::set<Hit>& hits) {
  hits.erase({Fit::partial, hit.name, hit.kind, hit.id});
  hits.insert(hit);
}

bool is_in_slot(const KnownDevice& device, const std::string& address) {
  const std::string id = pci_id(device.host.str(), address);
  return device.id.str() == id || contains(device.aliases, id, &Interned::str);
}

// "gpu2", of "gpu002" and of "gpu0002".
std::string without_padding(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::string bare;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool leads = bare.empty() || !is_digit(bare.back());
    if (!leads || name[i] != '0' || i + 1 == name.size() || !is_digit(name[i + 1])) bare += name[i];
  }
  return lower(bare);
}

// Names with the same numbers, and where nothing else fits, those that a slip of the finger is away from.
void suggest(const View& view, const std::string& typed, std::set<Hit>& hits) {
  constexpr std::size_t kMostSlips = 2;
  std::multimap<std::string_view, Hit> known;
  view.devices.for_each([&](const KnownDevice& device) {
    if (!device.host.empty() && !known.contains(device.host.str()))
      known.emplace(device.host.str(), Hit{Fit::similar, device.host, "host", device.host});
    if (device.host.empty())
      known.emplace(cabling::switch_name(device.name.str()).system,
                    Hit{Fit::similar, device.display_name(), name_of(device.kind), device.id});
  });
  const std::vector<std::string_view> names = mapped(known, [](const auto& entry) { return entry.first; });
  const std::vector<std::string_view> near =
      hits.empty() ? nearest_of(typed, names, kMostSlips) : std::vector<std::string_view>{};
  const std::string bare = without_padding(typed);
  for (const auto& [name, hit] : known) {
    if (without_padding(name) == bare || contains(near, name)) add_in_place_of_partial(hit, hits);
  }
}

void find_devices(const View& view, const std::string& typed, std::set<Hit>& hits) {
  const std::string wanted = lower(typed);
  const auto holds = [&](const std::string& text) { return lower(text).find(wanted) != std::string::npos; };
  const std::vector<const KnownDevice*> named = devices_called(view, typed);
  const std::optional<std::string> address = pci_address(typed);

  view.devices.for_each([&](const KnownDevice& device) {
    const bool is_host = is_same_host(typed, device.host);
    const bool of_host = is_host || holds(device.host);
    if (of_host) hits.insert({fit_of(is_host), device.host, "host", device.host});
    const bool exact = contains(named, &device) || (address && is_in_slot(device, *address)) ||
                       lower(facts::find(device.details, facts::kSerial)) == wanted;
    // A host stands for its devices, whose names begin with its own.
    if (exact || (!of_host && (holds(device.name) || holds(device.id))))
      hits.insert({fit_of(exact), device.display_name(), name_of(device.kind), device.id});
  });
}

// The hosts and switches that stand there. A rack answers to "B07" too, and the rest as in "row B".
void find_in_place(const View& view, const std::string& typed, std::set<Hit>& hits) {
  const std::string wanted = lower(typed);
  view.devices.for_each([&](const KnownDevice& device) {
    const Place place = Place::in(device.details);
    if (place.empty() || is_inside_switch(device)) return;
    if (lower(place.parts[Place::rack]) != wanted &&
        lower(", " + place.text() + ",").find(", " + wanted + ",") == std::string::npos)
      return;
    add_in_place_of_partial(device.host.empty()
                                ? Hit{Fit::exact, device.display_name(), name_of(device.kind), device.id}
                                : Hit{Fit::exact, device.host, "host", device.host},
                            hits);
  });
}

void find_incident_by_id(const Parameters& asked, const std::string& typed, std::set<Hit>& hits) {
  try {
    const auto incident = incident_detail(asked, typed);
    if (!incident) return;
    const bool is_whole = incident->id == lower(typed) || contains(incident->merged, lower(typed));
    hits.insert({fit_of(is_whole), incident->summary, "incident", incident->id});
  } catch (const Error& error) {
    // The start of several ids is more likely a part of a name.
    if (error.cause() != Error::Cause::bad_input) throw;
  }
}

void add_places(const View& view, std::vector<api::Hit>& items) {
  std::map<std::string_view, api::Hit*> by_id;
  for (api::Hit& item : items) by_id.emplace(item.id, &item);
  view.devices.for_each([&](const KnownDevice& device) {
    for (const std::string_view id :
         {std::string_view(device.id.str()), std::string_view(device.host.str())}) {
      if (api::Hit** item = value_at(by_id, id); item && (*item)->place.empty())
        (*item)->place = Place::in(device.details).text();
    }
  });
}

void find_links(const View& view, const std::string& typed, std::set<Hit>& hits) {
  const auto add = [&](const Link& link) {
    hits.insert({Fit::exact, render::link_text(to_api(view, link)), "link", link.id});
  };
  try {
    if (const Link* link = find_link(view, typed)) add(*link);
  } catch (const Error&) {
    // Several devices have that name, so offer those.
    find_devices(view, typed.substr(0, typed.rfind('/')), hits);
  }
  const std::string serial = lower(typed);
  const std::optional<std::string> address = pci_address(typed);
  view.links.for_each([&](const Link& link) {
    // A bridge's ports are named by their addresses.
    for (const End end : kEnds) {
      if (address && link.end(end) && link.end(end)->port == *address) add(link);
    }
    for (const Fitted& fitted : link.modules) {
      if (lower(fitted.module.serial) == serial) add(link);
    }
  });
}

api::Hits search(const Parameters& asked) {
  const std::string typed = asked.required("q");
  std::set<Hit> hits;
  find_devices(asked.view(), typed, hits);
  find_in_place(asked.view(), typed, hits);
  find_links(asked.view(), typed, hits);
  if (storage::find_job(asked.history(), typed)) hits.insert({Fit::exact, typed, "job", typed});
  find_incident_by_id(asked, typed, hits);
  if (!contains(hits, Fit::exact, &Hit::fit)) suggest(asked.view(), typed, hits);

  api::Hits result{hits.size()};
  for (const Hit& hit : hits) {
    if (result.items.size() == asked.limit(50)) break;
    result.items.push_back({std::string(hit.kind), hit.id, hit.name, hit.fit == Fit::exact});
  }
  add_places(asked.view(), result.items);
  return result;
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::search>() {
  return {{.path = "search",
           .summary = "Hosts, devices, links, incidents and jobs by a part of their name",
           .parameters = {"q", "at", "limit"},
           .handler = handler<search>(),
           .descriptions = {{"q",
                             "A name, a GUID, a port such as leaf0001/21, a PCI address, a serial number, a "
                             "place such as rack B07, or an id"}}}};
}

}  // namespace fabscope::query
