#include <fmt/format.h>

#include <algorithm>

#include "base/ranges.h"
#include "query/fabric/past.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/results.h"

namespace fabscope::query {
// A cursor is "SEQ" or "SEQ-TIME".
storage::Window window_of(const Parameters& asked) {
  storage::Window window{
      .since = asked.time("since").value_or(Time::min()),
      .until = std::min(asked.time("until").value_or(Time::max()), asked.time("at").value_or(Time::max())),
      .limit = asked.limit() + 1};
  if (window.since > window.until) Parameters::reject("since", asked.text("since"), "before until");
  const std::string cursor = asked.text("cursor");
  const std::size_t dash = cursor.find('-');
  if (!cursor.empty()) window.before_seq = asked.cursor_number(cursor.substr(0, dash));
  if (dash != std::string::npos) window.until = Time(Duration(asked.cursor_number(cursor.substr(dash + 1))));
  return window;
}

Link past_or_present_link(const Parameters& asked, const std::string& name) {
  const View& view = asked.context().view;
  if (!view.links.find(name)) {
    if (auto retired = asked.history().last_version(name)) return std::move(*retired);
  }
  return the_link(view, name);
}

std::vector<api::Event> latest_events(const Parameters& asked, std::size_t count,
                                      const storage::EventFilter& filter) {
  return mapped(asked.history().events({.until = asked.moment(), .limit = count}, filter),
                [](const auto& row) { return to_api(row); });
}

api::LinkRecords link_records(const Parameters& asked) {
  const Link link = past_or_present_link(asked, asked.id());
  const auto shape = [&](const storage::LinkRecord& record) {
    return to_api(asked.context().view, link, record);
  };
  const auto cursor = [](const storage::LinkRecord& record) {
    return fmt::format("{}-{}", record.seq, record.time.time_since_epoch().count());
  };
  return {page_of(asked, asked.history().link_records(link.id, window_of(asked)), shape, cursor),
          link.wire.fabric};
}

namespace {

api::Page<api::Event> events(const Parameters& asked) {
  storage::EventFilter filter{.kinds = asked.names_of<EventKind>("kind"),
                              .fabrics = asked.names_of<Fabric>("fabric"),
                              .statuses = asked.names_of<Status>("status")};
  if (!asked.text("host").empty()) append(filter.hosts, hosts_asked_for(asked, Known::to_history));

  if (const std::string link = asked.text("link"); !link.empty())
    filter.links = {past_or_present_link(asked, link).id};
  if (!asked.text("device").empty()) append(filter.devices, devices_asked_for(asked, Known::to_history));
  return page_of(
      asked, asked.history().events(window_of(asked), filter), [](const auto& row) { return to_api(row); },
      &storage::Numbered<Event>::seq);
}

api::Page<api::AppliedSnapshot> snapshots(const Parameters& asked) {
  const auto shape = [](const storage::Numbered<Report>& row) {
    const Report& report = row.value;
    return api::AppliedSnapshot{row.seq,        report.source,   report.time, report.complete,
                                report.devices, report.failures, report.user};
  };
  auto sources = sources_admitted(asked);
  if (const std::string named = asked.text("source"); !named.empty()) {
    if (asked.history().reports({.limit = 1}, std::set{named}).empty())
      refuse_name("no source is called", named, ids_in(asked.view().sources));
    sources = !sources || sources->contains(named) ? std::set{named} : std::set<std::string>{};
  }
  return page_of(asked, asked.history().reports(window_of(asked), sources), shape,
                 &storage::Numbered<Report>::seq);
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::events>() {
  return {{.path = "events",
           .summary = "List what changed, newest first",
           .parameters = {"at", "status", "fabric", "host", "device", "limit", "cursor", "since", "until",
                          "kind", "link"},
           .handler = handler<events, Format::table, Format::csv>()},
          {.path = "snapshots",
           .summary = "List the snapshots applied, newest first",
           .parameters = {"at", "status", "fabric", "host", "device", "limit", "cursor", "since", "until",
                          "source"},
           .handler = handler<snapshots>()}};
}

}  // namespace fabscope::query
