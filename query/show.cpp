#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "graph/error.h"
#include "graph/text.h"
#include "query/answers.h"
#include "query/incidents.h"
#include "query/lookup.h"
#include "query/repairs.h"
#include "query/shapes.h"
#include "query/traffic/answers.h"

namespace fabscope::query {
namespace {

constexpr std::size_t kRecent = 20;

Json readings_json(const View& view, const Link& link) {
  Json readings = Json::array();
  for (const End end : kEnds) {
    for (const std::string& id : link.sources) {
      const Source* source = view.sources.find(id);
      if (!source || !link.end(end)) continue;
      const auto port = source->port(link.wire.fabric, *link.end(end));
      if (!port) continue;
      Json reading{{"end", end_json(view, link, end)}};
      reading.update(reading_json(*source, *port));
      readings.push_back(std::move(reading));
    }
  }
  return readings;
}

Json incidents_of(const Parameters& asked, const std::vector<const Link*>& links) {
  Json incidents = Json::array();
  asked.view().incidents.for_each([&](const Incident& incident) {
    const auto is_member = [&](const Link* link) {
      return std::binary_search(incident.links.begin(), incident.links.end(), link->id);
    };
    if (std::any_of(links.begin(), links.end(), is_member))
      incidents.push_back(incident_json(asked, incident));
  });
  return incidents;
}

Json modules_json(const View& view, const Link& link) {
  Json modules = Json::array();
  for (const Fitted& fitted : link.modules) {
    Json& item = modules.emplace_back(
        Json{{"end", end_json(view, link, fitted.end)}, {"time", format_time(fitted.time)}});
    item.update(module_json(fitted.module));
    item["former_serial"] = or_null(fitted.former_serial);
    item["replaced"] = or_null(fitted.replaced);
  }
  return modules;
}

Json link_detail(const Parameters& asked, const Link& link) {
  const View& view = asked.view();
  Json detail = link_json(view, link);
  detail["sources"] = link.sources;
  detail["readings"] = readings_json(view, link);
  detail["modules"] = modules_json(view, link);
  detail["queue_starts"] = queue_start_json(asked, link);
  detail["incidents"] = incidents_of(asked, {&link});
  return detail;
}

// In the order of the devices' own ports.
void add_links(Json& detail, const Parameters& asked, const std::vector<const KnownDevice*>& devices) {
  const View& view = asked.view();
  const auto own_end = [&](const Link* link) -> const PortRef* {
    for (const KnownDevice* device : devices) {
      for (const End end : kEnds) {
        if (link->end(end) && link->end(end)->device == device->id) return link->end(end);
      }
    }
    return nullptr;
  };
  std::vector<const Link*> links;
  view.links.for_each([&](const Link& link) {
    if (own_end(&link)) links.push_back(&link);
  });
  std::sort(links.begin(), links.end(), [&](const Link* x, const Link* y) {
    const PortRef& a = *own_end(x);
    const PortRef& b = *own_end(y);
    return a.device != b.device ? a.device < b.device : port_less(a.port, b.port);
  });
  detail["links"] = Json::array();
  for (const Link* link : links) detail["links"].push_back(link_json(view, *link));
  detail["incidents"] = incidents_of(asked, links);
}

Json device_detail(const Parameters& asked, const KnownDevice& device) {
  Json detail = device_json(device);
  add_links(detail, asked, {&device});
  return detail;
}

Json host_detail(const Parameters& asked, const std::vector<const KnownDevice*>& devices) {
  Json detail{{"name", devices.front()->host}, {"devices", Json::array()}};
  for (const KnownDevice* device : devices) detail["devices"].push_back(device_json(*device));
  add_links(detail, asked, devices);
  return detail;
}

Json labelled(const char* thing, const Json& detail) {
  Json result{{"thing", thing}};
  result.update(detail);
  return result;
}

Json show_link(const Parameters& asked, const Link& link) {
  Json result = labelled("link", link_detail(asked, link));
  Json history = Json::array();
  for (const auto& record :
       asked.history().link_records(link.id, {.until = asked.moment(), .limit = kRecent})) {
    history.push_back(record_json(asked.view(), link, record));
  }
  result["repair"] = repair_json(asked, link);
  result["history"] = std::move(history);
  return result;
}

Json with_events(const Parameters& asked, Json result, const storage::EventFilter& filter) {
  Json events = Json::array();
  for (const auto& event : asked.history().events({.until = asked.moment(), .limit = kRecent}, filter)) {
    events.push_back(event_json(event));
  }
  result["events"] = std::move(events);
  return result;
}

}  // namespace

Json one_link(const Parameters& asked) { return link_detail(asked, the_link(asked.view(), asked.id())); }

Json one_device(const Parameters& asked) {
  return device_detail(asked, the_device(asked.view(), asked.id()));
}

Json show(const Parameters& asked) {
  const View& view = asked.view();
  const std::string thing = asked.text("thing");
  if (thing.empty()) Parameters::reject("thing", thing, "a link, a port, a device, a host or an incident");
  if (const Link* link = find_link(view, thing)) return show_link(asked, *link);
  if (Json incident = incident_detail(asked, thing); !incident.is_null()) return incident;

  const auto in_host = devices_of_host(view, thing);
  if (!in_host.empty() && devices_called(view, thing).size() != 1) {
    return with_events(asked, labelled("host", host_detail(asked, in_host)),
                       {.hosts = {in_host.front()->host}});
  }
  const std::size_t slash = thing.rfind('/');
  if (slash != std::string::npos && devices_called(view, thing).empty() &&
      !devices_called(view, thing.substr(0, slash)).empty()) {
    throw Error(fmt::format("{} has no link: that port has never been seen up", in_quotes(thing)),
                Error::Cause::not_found);
  }
  const KnownDevice& device = the_device(view, thing);
  return with_events(asked, labelled("device", device_detail(asked, device)), {.devices = {device.id}});
}

}  // namespace fabscope::query
