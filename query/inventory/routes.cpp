#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "query/inventory/notes.h"
#include "query/pager.h"
#include "query/parameters.h"
#include "query/routes.h"

namespace fabscope::query {
namespace {

// With `status` or `fabric`, a device needs such a link, and a module must be at the end of one.
class InventoryFilter {
 public:
  explicit InventoryFilter(const Parameters& asked)
      : filter_(asked),
        kinds_(asked.any_of<api::InventoryKind>("kind")),
        codes_(asked.any_of<api::InventoryCode>("note")),
        by_links_(!filter_.statuses.empty() || !filter_.fabrics.empty()) {
    if (!by_links_) return;
    asked.view().links.for_each([&](const Link& link) {
      if (!filter_.admits(link)) return;
      for (const End end : kEnds) {
        if (const PortRef* port = link.end(end)) linked_[port->device.str()].insert(port->port.str());
      }
    });
  }

  bool admits(const inventory::Entry& entry) const {
    const api::InventoryItem& item = entry.item;
    const auto is_asked_for = [&](const api::InventoryNote& note) { return codes_.contains(note.code); };
    return (kinds_.empty() ? entry.is_own : kinds_.contains(item.kind)) &&
           (codes_.empty() || std::ranges::any_of(item.notes, is_asked_for)) &&
           (!filter_.devices || filter_.devices->contains(item.device)) && (!by_links_ || is_linked(item));
  }

 private:
  bool is_linked(const api::InventoryItem& item) const {
    const std::set<std::string>* ports = value_at(linked_, item.device);
    return ports && (item.ports.empty() || std::ranges::any_of(item.ports, [&](const auto& port) {
                       return ports->contains(port);
                     }));
  }

  Filter filter_;
  std::set<api::InventoryKind> kinds_;
  std::set<api::InventoryCode> codes_;
  bool by_links_;
  std::map<std::string, std::set<std::string>> linked_;  // ports, by device
};

// By name, with each device's modules after it in the order of their ports.
std::string inventory_order(const api::InventoryItem& item) {
  return fmt::format("{}\t{}\t{:>16}", item.name, item.device, item.ports.empty() ? "" : item.ports.front());
}

api::Inventory list_inventory(const Parameters& asked) {
  const View& view = asked.view();
  const InventoryFilter filter(asked);
  const bool noted_first = asked.choice("sort", {"name", "notes"}) == "notes";
  std::vector<inventory::Entry> entries = inventory::entries_in(view, asked.present());
  inventory::add_notes(entries);

  api::Inventory result;
  std::map<std::string, api::InventoryItem*> ordered;
  std::map<std::tuple<api::InventoryKind, std::string, std::string, std::string>, api::Count> groups;
  for (inventory::Entry& entry : entries) {
    if (!filter.admits(entry)) continue;
    api::InventoryItem& item = entry.item;
    ordered.emplace((!noted_first ? "" : item.notes.empty() ? "1" : "0") + inventory_order(item), &item);
    ++groups[{item.kind, item.model, item.part, item.firmware}];
    ++(item.kind == api::InventoryKind::module ? result.modules : result.devices);
    result.noted += item.notes.empty() ? 0 : 1;
  }
  for (const auto& [key, count] : groups) {
    const auto& [kind, model, part, firmware] = key;
    result.groups.push_back({kind, model, part, firmware, count});
  }
  Pager<api::InventoryItem> pager(asked);
  for (auto next = ordered.upper_bound(pager.after()); next != ordered.end(); ++next) {
    if (!pager.add(next->first, [&] { return std::move(*next->second); })) break;
  }
  static_cast<api::Page<api::InventoryItem>&>(result) = pager.take();
  view.sources.for_each([&](const Source& source) {
    result.time = view.time;
    result.simulated |= source.coverage.simulated;
  });
  return result;
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::inventory>() {
  return {
      {.path = "inventory",
       .summary = "List devices and modules with their models, serials, firmware and temperatures",
       .parameters = {"at", "status", "fabric", "host", "device", "kind", "note", "sort", "limit", "cursor"},
       .handler = handler<list_inventory, Format::table, Format::csv>(),
       .command = "inventory",
       .descriptions = {{"kind", "Only these kinds of device, or module"},
                        {"sort", "name, or notes to put the items that have one first"},
                        {"note",
                         "Only items with one of these notes: firmware_differs, "
                         "firmware_unusual or shared_description"}},
       .of_modules = true}};
}

}  // namespace fabscope::query
