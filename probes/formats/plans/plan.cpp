#include "probes/formats/plans/plan.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "graph/builder.h"
#include "probes/formats/files/reader.h"
#include "probes/formats/files/workbook.h"
#include "probes/formats/plans/dot.h"
#include "probes/formats/plans/dot_text.h"
#include "probes/formats/plans/table.h"
#include "probes/formats/walks/walks.h"

namespace fabscope::plans {
namespace {

Plan plan_of(Snapshot snapshot) {
  normalize(snapshot);
  // A switch that only its neighbour names has cables of which the dump knows nothing.
  const auto is_only_heard = [](const Device& device) {
    return device.id.starts_with("lldp:") && device.ports.empty();
  };
  Plan plan{.is_dump = std::ranges::none_of(snapshot.devices, is_only_heard)};
  for (const Wire& wire : join_ports(snapshot)) {
    if (!wire.b || is_inside_host(wire.fabric)) continue;
    Row row;
    bool is_cable = true;
    for (std::size_t i = 0; i < row.ends.size(); ++i) {
      const PortRef& ref = i == 0 ? wire.a : *wire.b;
      const Device* device = find_device(snapshot, ref.device);
      row.ends[i] = {device && !device->name.empty() ? device->name : ref.device, ref.port, ref.device};
      is_cable = is_cable && !(device && is_inside_switch(device->kind, device->name));
    }
    if (is_cable) plan.rows.push_back(std::move(row));
  }
  return plan;
}

Plan read_any_form(std::string_view text, const Choice& choice) {
  if (is_workbook(text)) return read_sheets(text, choice);
  if (!choice.sheet.empty()) throw Error("is no workbook, and so has no sheet");
  const bool is_graph = is_dot(text);
  // This is asked first, since ibdiagnet's tables also have columns for two nodes and their ports.
  if (!is_graph && !trim(text).starts_with('{') && !holds_dump(text) && !walks::is_walk(text))
    return read_text_table(text, choice);
  if (!choice.columns.empty()) throw Error("is no table, and so has no columns");
  return is_graph ? read_dot(text) : plan_of(read_saved(text).snapshot);
}

}  // namespace

Plan read_plan(std::string_view text, const Choice& choice) {
  if (trim(text).empty()) throw Error("is empty");
  Plan plan = read_any_form(text, choice);
  if (plan.rows.empty()) throw Error("lists no cable");
  return plan;
}

}  // namespace fabscope::plans
