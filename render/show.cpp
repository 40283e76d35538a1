#include "base/text.h"
#include "render/parts.h"

namespace fabscope::render {

template <>
void write<Format::table>(const api::ShownIncident& incident, Printer& out);

namespace {

std::string repair_text(const api::Repair& repair) {
  return fmt::format("{} at {}{}", repair.new_link ? "was recabled or replaced" : "came back",
                     cell(repair.time), repair.trouble.empty() ? "" : ", after: " + repair.trouble);
}

void write_repair(const api::LatestRepair& repair, Printer& out) {
  using enum api::RepairVerdict;
  const auto minutes = [](double seconds) { return static_cast<std::int64_t>(seconds / 60); };
  out.line("\nThe repair {}.", repair.verdict == held       ? "has held"
                               : repair.verdict == watching ? "holds so far"
                               : repair.verdict == relapsed
                                   ? "did not hold: at " + cell(repair.relapsed) + ", " + repair.relapse
                                   : "is unproven, since the link's state or counters cannot be read");
  out.line("  It {}", repair_text(repair));
  out.line("  Since then: {}, {} and {}; watched for {} min, of the {} needed",
           !repair.full_rate   ? "no rate now"
           : *repair.full_rate ? "full rate"
                               : "a reduced rate",
           repair.errors ? counted(*repair.errors, "error") : "errors unread", counted(repair.downs, "down"),
           minutes(repair.observed_s), minutes(repair.needed_s));
  for (const api::Repair& earlier : repair.earlier)
    out.line("  Earlier it {}{}", repair_text(earlier),
             earlier.relapsed ? "; that lasted until " + cell(earlier.relapsed) : "");
}

void write_shown(const api::ShownLink& link, Printer& out) {
  const std::string rate = link.gbps ? fmt::format(" {}, {} of {} Gb/s", rate_text(link.fabric, link),
                                                   cell(link.gbps), cell(link.expected_gbps))
                                     : "";
  out.line("{}", link_text(link));
  out.line("{} since {}, {}{}, link {}", out.paint(cell(link.status), link.status), out.when(link.since),
           link.fabric, rate, link.id);
  for (const api::Finding& reason : link.reasons) out.line("  {}: {}", reason.code, reason.text);
  for (const api::Finding& note : link.notes) out.line("  note {}: {}", note.code, note.text);
  if (link.queue_starts) out.line("  {}", link.queue_starts->text);
  write_incident_notes(link.incidents, true, out);
  write_readings(link.readings, out);
  write_modules(link.modules, out);
  if (!link.history.empty()) out.blank();
  write_records(link.fabric, link.history, out);
  if (link.repair) write_repair(*link.repair, out);
}

void write_surroundings(const api::Surroundings& thing, const std::vector<api::Event>& events, Printer& out) {
  write_incident_notes(thing.incidents, false, out);
  out.blank();
  write_links(pointers_to(thing.links), out);
  if (!events.empty()) out.blank();
  write_events(events, out);
}

void write_shown(const api::ShownDevice& device, Printer& out) {
  Row facts{device.id};
  if (!device.model.empty()) facts.push_back("model " + device.model);
  if (!device.host.empty()) facts.push_back("host " + device.host);
  for (const auto& [name, value] : device.details) facts.push_back(printable(name) + " " + value);
  if (!device.seen) facts.emplace_back("not seen in the latest snapshot");
  out.line("{} {}, {}", device.kind, device.name, joined(facts));
  write_surroundings(device, device.events, out);
}

void write_shown(const api::ShownHost& host, Printer& out) {
  out.line("host {}{}, {}", host.name, host.place.empty() ? "" : " in " + cell(host.place),
           counted(host.devices.size(), "device"));
  write_surroundings(host, host.events, out);
}

void write_shown(const api::ShownIncident& incident, Printer& out) { write<Format::table>(incident, out); }

}  // namespace

template <>
void write<Format::table>(const api::Shown& shown, Printer& out) {
  std::visit([&](const auto& thing) { write_shown(thing, out); }, shown);
}

}  // namespace fabscope::render
