#include "render/parts.h"

namespace fabscope::render {

// Oldest first, like a log.
void write_events(const std::vector<api::Event>& newest_first, Printer& out) {
  Table table({"TIME", "EVENT", "WHAT"});
  for (auto event = newest_first.rbegin(); event != newest_first.rend(); ++event) {
    // An action's text names its user.
    const bool with_user = !event->user.empty() && event->kind != EventKind::action;
    table.add(event->time, event->status ? cell(event->status) : cell(event->kind),
              event->text + (with_user ? ", by " + event->user : ""));
  }
  out.table(table);
}

template <>
void write<Format::table>(const api::Page<api::Event>& page, Printer& out) {
  if (page.items.empty()) out.line("No events.");
  if (!page.next.empty()) out.line("... earlier events are left out; --limit shows more");
  write_events(page.items, out);
}

template <>
void write<Format::csv>(const api::Page<api::Event>& page, Printer& out) {
  out.csv("time", "kind", "status", "link", "text");
  for (const api::Event& event : page.items)
    out.csv(event.time, event.kind, event.status, event.link, event.text);
}

// A verdict is recorded anew whenever its numbers move. Here it stands once, with the sums of the rises that
// followed it.
void write_records(Fabric fabric, const std::vector<api::Record>& newest_first, Printer& out) {
  struct Sum {
    std::uint64_t amount = 0;
    std::size_t samples = 0;
    Time first;
    Time last;
  };
  Table table({"TIME", "HISTORY", "WHAT"});
  std::map<std::array<std::string, 3>, Sum> rises;  // sources count the same errors, so each has its own
  const auto add_rises = [&] {
    std::multimap<Time, std::string> by_time;
    for (const auto& [key, sum] : std::exchange(rises, {})) {
      const std::string span =
          sum.samples > 1 ? fmt::format(", in {} samples to {}", sum.samples, cell(sum.last)) : "";
      by_time.emplace(sum.first, fmt::format("{} +{} at {}{}", key[0], sum.amount, key[1], span));
    }
    for (const auto& [time, text] : by_time) table.add(time, "rise", text);
  };
  std::string shown;
  for (auto record = newest_first.rbegin(); record != newest_first.rend(); ++record) {
    if (const auto* rise = std::get_if<api::RiseRecord>(&*record)) {
      Sum& sum = rises[{cell(rise->counter), end_text(rise->end), rise->source}];
      sum = {sum.amount + rise->amount, sum.samples + 1, sum.samples == 0 ? rise->time : sum.first,
             rise->time};
      continue;
    }
    const auto& verdict = std::get<api::VerdictRecord>(*record);
    const std::string rate = rate_text(fabric, verdict);
    const std::string gist = cell(verdict.status) + rate + joined(verdict.reasons, &api::Finding::code);
    if (std::exchange(shown, gist) == gist) continue;
    add_rises();
    table.add(verdict.time, verdict.status, why_text(verdict).empty() ? rate : why_text(verdict));
  }
  add_rises();
  out.table(table);
}

}  // namespace fabscope::render
