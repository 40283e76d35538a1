#include "api/diff.h"

#include "base/text.h"
#include "render/printer.h"

namespace fabscope::render {

template <>
void write<Format::table>(const api::Diff& diff, Printer& out) {
  constexpr std::size_t kMostOfAKind = 6;
  const std::string counts = counts_text(diff.summary);
  out.line("From {} to {}: {}", diff.since, diff.until,
           counts.empty() ? "no change of wiring, rates or names" : counts);

  Table table({"CHANGE", "WHAT"});
  std::map<std::string, std::size_t> listed;
  const auto list = [&](const std::string& kind, const std::string& text) {
    if (++listed[kind] <= out.room(kMostOfAKind)) table.add(kind, text);
  };
  for (const api::Link& link : diff.went_bad)
    list(cell(link.status), link_text(link) + ": " + why_text(link));
  for (const api::Change& change : diff.changes) list(cell(change.kind), change.text);
  for (const api::Link& link : diff.recovered) list("recovered", link_text(link));
  out.table_apart(table);
  out.rest(diff.went_bad.size() + diff.recovered.size() + diff.changes.size(), table.rows.size() - 1);
  if (diff.not_compared > 0)
    out.line("Not compared: {} that could not be read at one of the times",
             counted(diff.not_compared, "link"));
}

template <>
void write<Format::csv>(const api::Diff& diff, Printer& out) {
  const auto write_links = [&](const char* kind, const std::vector<api::Link>& links) {
    for (const api::Link& link : links)
      out.csv(kind, "link", link.id, link.id, link_text(link) + ": " + cell(link.status));
  };
  const auto id_of = [](const api::Changed& thing) {
    return thing ? std::visit([](const auto& one) { return one.id; }, *thing) : "";
  };
  out.csv("kind", "thing", "before", "after", "text");
  write_links("went_bad", diff.went_bad);
  write_links("recovered", diff.recovered);
  for (const api::Change& change : diff.changes)
    out.csv(change.kind, change.thing, id_of(change.before), id_of(change.after), change.text);
}

}  // namespace fabscope::render
