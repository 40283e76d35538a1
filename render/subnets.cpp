#include "api/subnets.h"

#include "render/printer.h"

namespace fabscope::render {

template <>
void write<Format::table>(const api::Subnets& subnets, Printer& out) {
  if (subnets.items.empty()) out.line("No source looks at an InfiniBand subnet.");
  for (const api::Subnet& subnet : subnets.items) {
    if (&subnet != &subnets.items.front()) out.blank();
    const std::string from =
        subnet.seen_from ? fmt::format(", seen from {}/{}", subnet.seen_from->device, subnet.seen_from->port)
                         : "";
    out.line("{}{}: {} (as of {}{})", subnet.source, from, subnet.verdict, out.when(subnet.time),
             subnet.stale ? ", and silent since" : "");
    Table table({"STATE", "ON", "PORT", "PRIORITY", "ACTIVITY", "GUID"});
    for (const api::SubnetManager& one : subnet.managers)
      table.add(one.state, one.name, one.port, one.priority, one.activity, one.device);
    out.table(table);
    for (const api::SubnetNote& note : subnet.notes) out.line("Note: {}.", note.text);
    // A subscription runs out only some time after its manager has gone.
    if (subnet.events != EventWay::none && (subnet.master || subnet.events == EventWay::polling))
      out.line("Changes between sweeps are heard by {}.", subnet.events);
  }
}

}  // namespace fabscope::render
