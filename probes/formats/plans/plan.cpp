#include "probes/formats/plans/plan.h"

#include "base/error.h"
#include "base/text.h"
#include "graph/builder.h"
#include "probes/formats/dumps/formats.h"
#include "probes/formats/dumps/lines.h"
#include "probes/formats/files/reader.h"
#include "probes/formats/plans/table.h"

namespace fabscope::plans {
namespace {

// This is asked first, since ibdiagnet's tables also have columns for two nodes and their ports.
bool is_saved_fabric(std::string_view text) {
  if (trim(text).starts_with('{')) return true;
  for (dumps::Lines lines(text); lines.next();) {
    const std::string_view line = lines.text();
    if (dumps::is_db_csv_line(line) || dumps::is_ibnetdiscover_line(line) || dumps::is_ports_line(line) ||
        dumps::is_iblinkinfo_line(line))
      return true;
  }
  return false;
}

Plan plan_of(Snapshot snapshot) {
  normalize(snapshot);
  Plan plan{.is_dump = true};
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

}  // namespace

Plan read_plan(std::string_view text) {
  if (trim(text).empty()) throw Error("is empty");
  if (text.starts_with("PK\x03\x04") || text.starts_with("\xd0\xcf\x11\xe0"))
    throw Error("is a workbook or an archive: save the sheet as CSV");
  Plan plan = is_saved_fabric(text) ? plan_of(read_saved(text).snapshot) : read_table(text);
  if (plan.rows.empty()) throw Error("lists no cable");
  return plan;
}

}  // namespace fabscope::plans
