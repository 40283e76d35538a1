#include "api/subnets.h"

#include <fmt/format.h>

#include "base/ranges.h"
#include "query/network.h"
#include "query/parameters.h"

namespace fabscope::query {
namespace {

api::SubnetManager manager_of(const View& view, const Manager& manager, bool has_activity) {
  const KnownDevice* device = view.devices.find(manager.port.device);
  const bool is_counted = has_activity && manager.state != ManagerState::silent;
  return {manager.port.device,
          device ? device->display_name() : manager.port.device.str(),
          device ? device->host.str() : "",
          manager.port.port,
          manager.state,
          manager.priority,
          is_counted ? std::optional(manager.activity) : std::nullopt};
}

void add_subnet_notes(api::Subnet& item, const Management& known) {
  using enum api::SubnetCode;
  const std::size_t masters = known.masters().size();
  if (known.amiss_since) {
    const std::string since = format_second(*known.amiss_since);
    item.notes.push_back(masters == 0
                             ? api::SubnetNote{no_master, "no master has answered since " + since}
                             : api::SubnetNote{several_masters, fmt::format("it has had {} masters since {}",
                                                                            masters, since)});
  }
  if (known.is_stalled)
    item.notes.push_back(
        {stalled, "the master's activity stands still: it hangs, or its sweeps are turned off"});
  for (const api::SubnetManager& manager : item.managers) {
    if (manager.state == ManagerState::silent)
      item.notes.push_back({silent_standby, fmt::format("the manager on {} does not answer", manager.name)});
  }
  if (masters == 1 && item.standbys.empty())
    item.notes.push_back({no_standby, "no standby would take over from the master"});
}

api::Subnet subnet_of(const Parameters& asked, const Source& source, const Management& known) {
  api::Subnet item{source.id, source.time, source.silent_at(asked.present())};
  item.events = source.coverage.events;
  const PortRef& from = known.subnet.seen_from;
  if (!from.device.empty()) item.seen_from = {from.device, from.port};
  const std::vector<Subnet> counted = source.folded ? source.folded->subnets() : std::vector<Subnet>();
  const Subnet* latest = first_with(counted, from, &Subnet::seen_from);
  const std::vector<Manager> managers =
      !known.is_read ? std::vector<Manager>() : (latest ? *latest : known.subnet).managers;
  for (const Manager& manager : managers) {
    const api::SubnetManager& one =
        item.managers.emplace_back(manager_of(asked.view(), manager, latest != nullptr));
    if (one.state == ManagerState::standby) item.standbys.push_back(one);
    if (one.state == ManagerState::master && !known.amiss_since) item.master = one;
  }
  if (known.is_read) {
    add_subnet_notes(item, known);
  } else {
    item.notes.push_back({api::SubnetCode::not_read,
                          source.silent_after
                              ? "the last sweep could not ask its managers; see fabscope status"
                              : "its managers were not read; a live sweep and ibdiagnet2.db_csv have them"});
  }
  if (source.silent_after && item.events == EventWay::none)
    item.notes.push_back({api::SubnetCode::sweeps_only, "changes are found only by sweeps"});
  using enum api::Verdict;
  item.verdict = known.is_fault ? critical : !item.master || item.stale ? warning : ok;
  return item;
}

api::Subnets subnets(const Parameters& asked) {
  api::Subnets result{asked.view().time};
  asked.view().sources.for_each([&](const Source& source) {
    if (!source.is_sweep() || source.coverage.is_of_ethernet) return;
    for (const Management& known : source.coverage.subnets)
      result.items.push_back(subnet_of(asked, source, known));
    if (source.coverage.subnets.empty()) result.items.push_back(subnet_of(asked, source, {.is_read = false}));
  });
  for (const api::Subnet& item : result.items) result.verdict = std::max(result.verdict, item.verdict);
  if (result.items.empty()) result.verdict = api::Verdict::none;
  return result;
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::subnets>() {
  return {{.path = "subnets",
           .summary = "List the InfiniBand subnets, each with its master and standby subnet managers",
           .parameters = {"at"},
           .handler = handler<subnets, Format::table>(),
           .command = "subnets"}};
}

}  // namespace fabscope::query
