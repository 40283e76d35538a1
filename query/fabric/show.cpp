#include <fmt/core.h>

#include <algorithm>

#include "api/panel.h"
#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/place.h"
#include "probes/facts.h"
#include "query/editor.h"
#include "query/fabric/incidents.h"
#include "query/fabric/past.h"
#include "query/fabric/repairs.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/results.h"
#include "query/traffic/answers.h"

namespace fabscope::query {
namespace {

constexpr std::size_t kRecent = 20;

std::vector<api::Incident> incidents_of(const Parameters& asked, const std::vector<const Link*>& links) {
  std::vector<api::Incident> incidents;
  asked.view().incidents.for_each([&](const Incident& incident) {
    const auto is_member = [&](const Link* link) {
      return std::ranges::binary_search(incident.links, link->id);
    };
    if (std::ranges::any_of(links, is_member)) incidents.push_back(to_api(asked, incident));
  });
  return incidents;
}

api::LinkDetail link_detail(const Parameters& asked, const Link& link) {
  const View& view = asked.view();
  api::LinkDetail detail{to_api(view, link), {link.sources.begin(), link.sources.end()}};
  for (const End end : kEnds) {
    for (const std::string& id : link.sources) {
      const Source* source = view.sources.find(id);
      if (const auto port =
              source && link.end(end) ? source->port(link.wire.fabric, *link.end(end)) : nullptr)
        detail.readings.push_back({to_api(*source, *port), *to_api(view, link, end)});
    }
  }
  for (const Fitted& fitted : link.modules)
    detail.modules.push_back({to_api(fitted.module), to_api(view, link, fitted.end), fitted.time,
                              fitted.former_serial, fitted.replaced});
  if (link.has_note(Reason::congested)) {
    if (const std::vector<api::Queue> queues = queues_of(asked, {link.id}); !queues.empty())
      detail.queue_starts = queues.front();
  }
  detail.incidents = incidents_of(asked, {&link});
  return detail;
}

// The links are in the order of the devices' own ports.
api::Surroundings surroundings_of(const Parameters& asked, const std::vector<const KnownDevice*>& devices) {
  const View& view = asked.view();
  const auto own_end = [&](const Link* link) -> const PortRef* {
    for (const KnownDevice* device : devices) {
      for (const End end : kEnds) {
        if (link->end(end) && link->end(end)->device == device->id) return link->end(end);
      }
    }
    return nullptr;
  };
  auto links = all_where(view.links, [&](const Link& link) { return own_end(&link) != nullptr; });
  std::ranges::sort(links, [&](const Link* x, const Link* y) {
    const PortRef& a = *own_end(x);
    const PortRef& b = *own_end(y);
    return a.device != b.device ? a.device < b.device : port_less(a.port, b.port);
  });
  return {mapped(links, [&](const Link* link) { return to_api(view, *link); }), incidents_of(asked, links)};
}

api::DeviceDetail device_detail(const Parameters& asked, const KnownDevice& device) {
  return {to_api(device), surroundings_of(asked, {&device})};
}

api::ShownHost show_host(const Parameters& asked, const std::vector<const KnownDevice*>& devices) {
  api::ShownHost host{surroundings_of(asked, devices), {}, devices.front()->host};
  for (const KnownDevice* device : devices) {
    host.devices.push_back(to_api(*device));
    if (host.place.empty()) host.place = Place::in(device->details).text();
  }
  host.events = latest_events(asked, kRecent, {.hosts = {host.name}});
  return host;
}

api::ShownLink show_link(const Parameters& asked, const Link& link) {
  api::ShownLink shown{link_detail(asked, link), {}, latest_repair(asked, link)};
  for (const auto& record :
       asked.history().link_records(link.id, {.until = asked.moment(), .limit = kRecent}))
    shown.history.push_back(to_api(asked.view(), link, record));
  return shown;
}

api::LinkDetail one_link(const Parameters& asked) {
  return link_detail(asked, the_link(asked.view(), asked.id()));
}

api::DeviceDetail one_device(const Parameters& asked) {
  return device_detail(asked, the_device(asked.view(), asked.id()));
}

// A silent source's word does not count, and of the others' the newest does.
api::Page<api::Socket> ports_of_device(const Parameters& asked) {
  const View& view = asked.view();
  const KnownDevice& device = the_device(view, asked.id());
  const std::string& id = device.id;
  // The past keeps no readings. A panel's ports and labels are still those of today, but not their states.
  const bool is_past = asked.moment() < asked.context().view.time;
  std::vector<const Source*> sources =
      all_where((is_past ? asked.context().view : view).sources,
                [&](const Source& source) { return source.latest && find_device(*source.latest, id); });
  sort_by(sources, &Source::time);
  api::Page<api::Socket> page;
  for (const Source* source : sources) {
    for (const Port& port : source->ports(*find_device(*source->latest, id))) {
      const auto known = std::ranges::find_if(page.items, [&](const api::Socket& one) {
        return one.fabric == port.fabric && one.port == port.port.str();
      });
      api::Socket& socket =
          known != page.items.end() ? *known : page.items.emplace_back(api::Socket{port.fabric, port.port});
      if (!port.label.empty()) socket.label = port.label.str();
      if (!is_past && port.state != PortState::unknown && !source->silent_at(asked.present()))
        socket.state = port.state;
    }
  }
  for (const auto& [name, label] : device.details) {
    if (!name.str().starts_with(facts::kLabelOfPort)) continue;
    const std::string port = name.str().substr(facts::kLabelOfPort.size());
    api::Socket* socket = first_with(page.items, port, &api::Socket::port);
    if (!socket) socket = &page.items.emplace_back(api::Socket{Fabric::infiniband, port});
    if (socket->label.empty()) socket->label = label.str();
  }
  std::ranges::sort(page.items, port_less, &api::Socket::port);
  return page;
}

api::LinkDetail accept(const Parameters& asked) {
  Context after = asked.context();
  const std::string id = the_link(after.view, asked.id()).id;
  after.view = asked.editor().commit(after.user, [&](Engine& engine) { return engine.accept(id); }).view;
  return one_link(Parameters(after, {{"links", id}}));
}

api::Shown show(const Parameters& asked) {
  const View& view = asked.view();
  const std::string thing = asked.text("thing");
  if (thing.empty()) Parameters::reject("thing", thing, "a link, a port, a device, a host or an incident");
  if (const Link* link = find_link(view, thing)) return show_link(asked, *link);

  const auto in_host = devices_of_host(view, thing);
  if (!in_host.empty() && devices_called(view, thing).size() != 1) return show_host(asked, in_host);
  const std::size_t slash = thing.rfind('/');
  if (slash != std::string::npos && devices_called(view, thing).empty() &&
      !devices_called(view, thing.substr(0, slash)).empty())
    throw Error(in_quotes(thing) + " has no link: that port has never been seen up", Error::Cause::not_found);
  // A device's name outranks the start of an id.
  if (devices_called(view, thing).empty()) {
    if (auto incident = incident_detail(asked, thing)) return std::move(*incident);
  }
  const KnownDevice& device = the_device(view, thing);
  api::ShownDevice shown{
      device_detail(asked, device), {}, latest_events(asked, kRecent, {.devices = {device.id}})};
  std::erase_if(shown.details,
                [](const auto& entry) { return entry.first.starts_with(facts::kLabelOfPort); });
  return shown;
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::show>() {
  using enum Format;
  return {{.path = "devices/{id}",
           .summary = "Show one device and its links",
           .parameters = {"at"},
           .handler = handler<one_device>(),
           .descriptions = {{"id", "A device's id, GUID or name"}}},
          {.path = "devices/{id}/ports",
           .summary = "List a device's ports as they were last read, the unused ones too",
           .parameters = {"at"},
           .handler = handler<ports_of_device>(),
           .descriptions = {{"id", "A device's id, GUID or name"}}},
          {.path = "links/{id}",
           .summary = "Show one link, with the latest readings of its ends",
           .parameters = {"at"},
           .handler = handler<one_link>(),
           .descriptions = {{"id", describe_parameter("link")}}},
          {.path = "show",
           .summary = "Show the evidence on a link, a port, a device, a host or an incident",
           .parameters = {"thing", "at"},
           .handler = handler<show, table, csv, dot, graphml>(),
           .command = "show",
           .operands = {"thing"}},
          {.method = "POST",
           .path = "links/{id}/accept",
           .summary = "Take a link's present rate, or its new place, as normal",
           .handler = handler<accept>(),
           .command = "accept",
           .descriptions = {{"id", describe_parameter("link")}},
           .keeps_its_user = true}};
}

}  // namespace fabscope::query
