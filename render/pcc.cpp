#include "api/pcc.h"

#include "base/text.h"
#include "render/printer.h"

namespace fabscope::render {

template <>
void write<Format::table>(const api::PccSummary& summary, Printer& out) {
  out.line("{} of {} over {} s: {}\n", counted(summary.records, "PCC record"), summary.device,
           fmt::format("{:.3g}", summary.duration_s), counts_text(summary.types));

  Table table({"OF", "SENT", "RATE", "CNPS", "CNPS/S", "NACKS", "NACKS/S", "RTT P50 US", "P99", "MAX"});
  const auto add = [&](const std::string& name, const api::PccFigures& of) {
    table.add(name, amount_text(of.bytes, "B"), bits_text(of.bytes_per_s), of.cnps,
              amount_text(of.cnps_per_s), of.nacks, amount_text(of.nacks_per_s),
              of.rtt_us ? row_of(of.rtt_us->p50, of.rtt_us->p99, of.rtt_us->max) : Row(3, "-"));
  };
  for (const api::PccPort& port : summary.ports) {
    add("port " + cell(port.port), port);
    for (const api::PccPlane& plane : summary.planes) {
      if (plane.port == port.port) add("  plane " + cell(plane.plane), plane);
    }
  }
  for (const api::PccFlow& flow : summary.flows)
    add(fmt::format("flow qp {} tag {}", flow.qp, flow.flow_tag), flow);
  out.table(table);
  out.line("\nThe flows are the worst {} of {}, by CNPs and NACKs and then by round trip.",
           summary.flows.size(), summary.flow_count);
  if (summary.flows_dropped != 0)
    out.line("There were too many to keep: {} quiet ones count in their ports alone.", summary.flows_dropped);
  if (summary.annotated) out.line("Noted on {}.", counted(summary.annotated->size(), "link"));
  out.line("This decoder has not been checked against hardware.");
}

}  // namespace fabscope::render
