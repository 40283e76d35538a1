#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "query/fabric/past.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/results.h"

namespace fabscope::query {
namespace {

std::int64_t cursor_part(const Parameters& asked, std::string_view part) {
  const auto number = parse_number(part);
  if (!number || *number > storage::kNewest)
    Parameters::reject("cursor", asked.text("cursor"), "the next of an earlier page");
  return static_cast<std::int64_t>(*number);
}

template <class E>
std::vector<std::string> checked_names(const Parameters& asked, const std::string& parameter) {
  std::vector<std::string> words;
  for (const E value : asked.any_of<E>(parameter)) words.emplace_back(name_of(value));
  return words;
}

}  // namespace

// A cursor is "SEQ" or "SEQ-TIME".
storage::Window window_of(const Parameters& asked) {
  storage::Window window{
      .since = asked.time("since").value_or(Time::min()),
      .until = std::min(asked.time("until").value_or(Time::max()), asked.time("at").value_or(Time::max())),
      .limit = asked.limit() + 1};
  if (window.since > window.until) Parameters::reject("since", asked.text("since"), "before until");
  const std::string cursor = asked.text("cursor");
  const std::size_t dash = cursor.find('-');
  if (!cursor.empty()) window.before_seq = cursor_part(asked, cursor.substr(0, dash));
  if (dash != std::string::npos) window.until = Time(Duration(cursor_part(asked, cursor.substr(dash + 1))));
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
  std::vector<api::Event> events;
  for (const auto& event : asked.history().events({.until = asked.moment(), .limit = count}, filter))
    events.push_back(to_api(event));
  return events;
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
  storage::EventFilter filter{.kinds = checked_names<EventKind>(asked, "kind"),
                              .fabrics = checked_names<Fabric>(asked, "fabric"),
                              .statuses = checked_names<Status>(asked, "status")};
  if (!asked.text("host").empty()) {
    for (const std::string& host : hosts_asked_for(asked, Known::to_history)) filter.hosts.push_back(host);
  }

  if (const std::string link = asked.text("link"); !link.empty())
    filter.links = {past_or_present_link(asked, link).id};
  if (!asked.text("device").empty()) {
    for (const std::string& id : devices_asked_for(asked, Known::to_history)) filter.devices.push_back(id);
  }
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
    if (asked.history().reports({.limit = 1}, std::set{named}).empty()) {
      std::vector<std::string_view> known;
      asked.view().sources.for_each([&](const Source& source) { known.push_back(source.id); });
      throw Error(fmt::format("no source is called {}{}", in_quotes(named), nearest_names(named, known)),
                  Error::Cause::not_found);
    }
    sources = !sources || sources->contains(named) ? std::set{named} : std::set<std::string>{};
  }
  return page_of(asked, asked.history().reports(window_of(asked), sources), shape,
                 &storage::Numbered<Report>::seq);
}

}  // namespace

std::vector<Route> event_routes() {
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
