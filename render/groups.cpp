#include "api/groups.h"
#include "base/ranges.h"

#include "base/text.h"
#include "graph/host_list.h"
#include "render/printer.h"

namespace fabscope::render {

template <>
void write<Format::table>(const api::Page<api::Group>& page, Printer& out) {
  if (page.items.empty()) out.line("No groups.");
  Table table({"GROUP", "HOSTS", "GPUS"});
  for (const api::Group& group : page.items)
    table.add(group.id, or_dash(hosts_text(group.hosts)), group.gpus.empty() ? "-" : cell(group.gpus.size()));
  out.table(table);
}

template <>
void write<Format::table>(const api::Group& group, Printer& out) {
  out.line("{} {}: {} and {}", group.removed ? "Removed group" : "Group", group.id,
           counted(group.hosts.size(), "host"), counted(group.gpus.size(), "single GPU"));
  if (!group.hosts.empty()) out.line("  Hosts: {}", compress_host_list(group.hosts));
  if (!group.gpus.empty()) out.line("  GPUs: {}", joined(group.gpus, &api::GroupGpu::name));
  if (!group.unknown_hosts.empty()) out.line("  No source has reported {}", hosts_text(group.unknown_hosts));
}

template <>
void write<Format::table>(const api::Page<api::Watch>& page, Printer& out) {
  if (page.items.empty()) out.line("No watches.");
  Table table({"WATCH", "GROUP", "EVERY", "MAX AGE", "MAX SAMPLES", "SAMPLES", "LATEST", "COUNTERS"});
  for (const api::Watch& watch : page.items)
    table.add(watch.id, watch.group, length_text(watch.every_s), length_text(watch.max_age_s),
              or_dash(cell(watch.max_samples)), watch.samples, or_dash(cell(watch.latest)),
              names_text(mapped(watch.counters, cell<Counter>)));
  out.table(table);
}

template <>
void write<Format::table>(const api::Watch& watch, Printer& out) {
  if (watch.removed) out.line("Removed:");
  write<Format::table>(api::Page<api::Watch>{{watch}}, out);
}

template <>
void write<Format::table>(const api::WatchSamples& watch, Printer& out) {
  write<Format::table, api::Watch>(watch, out);
  out.blank();
  if (watch.items.empty())
    out.line("No samples: no running probe or agent has read these counters in this group.");
  std::map<std::string, Time> latest;
  for (const api::Sample& sample : watch.items) latest[sample.source] = sample.time;
  Table table({"TIME", "PORT", "COUNTER", "VALUE", "PER SECOND"});
  bool left_out = false;
  for (const api::Sample& sample : watch.items) {
    if (!out.style.all && latest[sample.source] != sample.time) {
      left_out = true;
      continue;
    }
    // Samples can be less than a second apart, so their times are exact.
    for (const auto& [counter, value] : sample.counters)
      table.add(exact(sample.time), sample.name + "/" + sample.port, counter, value,
                bound_text(sample.at_least) + amount_text(sample.rates.at(counter)));
  }
  out.table(table);
  if (left_out) out.line("These are the latest; --all lists the earlier samples too");
}

template <>
void write<Format::csv>(const api::WatchSamples& watch, Printer& out) {
  out.csv("time", "source", "name", "fabric", "port", "counter", "value", "rate");
  for (const api::Sample& sample : watch.items) {
    for (const auto& [counter, value] : sample.counters)
      out.csv(sample.time, sample.source, sample.name, sample.fabric, sample.port, counter, value,
              sample.rates.at(counter));
  }
}

template <>
void write<Format::table>(const api::Swept& swept, Printer& out) {
  if (!swept.sources.empty()) out.line("Swept {}", names_text(swept.sources));
  if (!swept.asked.empty())
    out.line("Every watch gets a sample from the next report of {}", names_text(swept.asked));
}

}  // namespace fabscope::render
