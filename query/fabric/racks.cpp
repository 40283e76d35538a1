#include <algorithm>
#include <map>

#include "api/domains.h"
#include "base/ranges.h"
#include "base/text.h"
#include "query/domains.h"
#include "query/fabric/lists.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/results.h"

namespace fabscope::query {
namespace {

using LinksByGpu = std::unordered_map<const KnownDevice*, std::vector<api::DomainLink>>;

LinksByGpu links_into_domains(const View& view) {
  LinksByGpu links;
  view.links.for_each([&](const Link& link) {
    if (link.wire.fabric != Fabric::nvlink) return;
    const std::array devices{view.device_at(link, 0), view.device_at(link, 1)};
    if (const auto end = end_in_rack(link, devices))
      links[devices[*end]].push_back({link.id, link.end(*end)->port, link.status});
  });
  for (auto& entry : links) std::ranges::sort(entry.second, port_less, &api::DomainLink::port);
  return links;
}

// From the top of the rack down.
std::vector<api::Tray> trays_of(std::vector<const KnownDevice*> gpus, LinksByGpu& links) {
  std::ranges::sort(gpus, natural_less, &KnownDevice::display_name);
  std::vector<api::Tray> trays;
  for (const KnownDevice* gpu : gpus) {
    const Placement& place = gpu->placement;
    api::Tray* tray = first_with(trays, gpu->host.str(), &api::Tray::host);
    if (!tray) tray = &trays.emplace_back(api::Tray{gpu->host, place.chassis.str(), place.slot, place.tray});
    tray->gpus.push_back({gpu->id, gpu->display_name(), std::move(links[gpu])});
  }
  sort_by(trays, [](const api::Tray& tray) {
    return std::pair<std::string, int>(tray.chassis, -tray.slot.value_or(0));
  });
  return trays;
}

// A domain goes by its name, the start of that, or one of its hosts.
void keep_only(Domains& all, const std::string& typed) {
  const api::Names names = mapped(all, [](const auto& entry) { return entry.first; });
  const bool is_whole = all.contains(typed);
  std::erase_if(all, [&](const auto& entry) {
    const auto is_there = [&](const KnownDevice* gpu) { return is_same_host(gpu->host, typed); };
    if (is_whole) return entry.first != typed;
    return !lower(entry.first).starts_with(lower(typed)) && std::ranges::none_of(entry.second, is_there);
  });
  if (all.empty())
    refuse_name("no NVLink domain has the name or the host", typed, {names.begin(), names.end()});
}

api::Domains domains(const Parameters& asked) {
  const View& view = asked.view();
  Domains all = domains_in(view);
  if (!asked.text("domain").empty()) keep_only(all, asked.text("domain"));
  api::Domains result{view.time, all.empty() ? api::Verdict::none : api::Verdict::ok};
  if (all.empty()) return result;
  LinksByGpu links = links_into_domains(view);
  std::unordered_map<std::string_view, std::vector<const Incident*>> incidents;  // by link
  for (const Incident* incident : live_incidents(view)) {
    for (const std::string& id : incident->links) incidents[id].push_back(incident);
  }
  for (const auto& [name, gpus] : all) {
    api::Domain& item =
        result.items.emplace_back(api::Domain{name, api::Verdict::ok, hosts_of(gpus), gpus.size()});
    for (const KnownDevice* gpu : gpus) {
      if (links[gpu].empty()) item.verdict = std::max(item.verdict, api::Verdict::warning);
      for (const api::DomainLink& link : links[gpu]) {
        ++item.links;
        item.healthy += link.status == Status::healthy ? 1 : 0;
        item.verdict = std::max(item.verdict, verdict_on(*view.links.find(link.id)));
        for (const Incident* incident : incidents[link.id]) {
          if (!contains(item.incidents, incident->id, &api::Incident::id))
            item.incidents.push_back(to_api(asked, *incident));
        }
      }
    }
    if (all.size() == 1) item.trays = trays_of(gpus, links);
    result.verdict = std::max(result.verdict, item.verdict);
  }
  return result;
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::domains>() {
  return {{.path = "domains",
           .summary = "List the NVLink domains, or show one tray by tray",
           .parameters = {"domain", "at"},
           .handler = handler<domains, Format::table>(),
           .command = "domains",
           .descriptions = {{"domain", "Only this one: its name, the start of that, or one of its hosts"}}}};
}

}  // namespace fabscope::query
