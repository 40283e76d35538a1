#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "graph/text.h"
#include "query/answers.h"
#include "query/shapes.h"
#include "storage/closed.h"

namespace fabscope::query {
namespace {

// The links that pass the filters, and the devices that go with them.
class Selection {
 public:
  explicit Selection(const Parameters& asked) : view_(asked.view()), filter_(asked) {
    view_.links.for_each([&](const Link& link) {
      if (!filter_.admits(link)) return;
      links_.push_back(&link);
      if (filter_.empty()) return;
      touched_.insert(link.wire.a.device);
      if (link.wire.b) touched_.insert(link.wire.b->device);
    });
  }

  const std::vector<const Link*>& links() const { return links_; }
  const Filter& filter() const { return filter_; }
  std::size_t device_count() const { return filter_.empty() ? view_.devices.size() : touched_.size(); }
  bool touches(const KnownDevice& device) const { return filter_.empty() || touched_.contains(device.id); }

  bool touches(const Incident& incident) const {
    return filter_.empty() ||
           std::any_of(incident.links.begin(), incident.links.end(), [&](const std::string& id) {
             const Link* link = view_.links.find(id);
             return link && filter_.admits(*link);
           });
  }

 private:
  const View& view_;
  Filter filter_;
  std::vector<const Link*> links_;
  std::unordered_set<std::string_view> touched_;
};

Json counts_json(const Selection& selection) {
  std::array<std::size_t, names(Status{}).size()> by_status{};
  for (const Link* link : selection.links()) ++by_status.at(static_cast<std::size_t>(link->status));
  Json counts{{"devices", selection.device_count()}, {"links", selection.links().size()}};
  for (std::size_t i = 0; i < by_status.size(); ++i) counts[std::string(names(Status{})[i])] = by_status[i];
  return counts;
}

// Whether a probe could not see all of its fabric. A dump that is only a part of one is no such matter.
bool misses_links(const View& view, const Selection& selection) {
  std::set<std::string> hosts;
  if (!selection.filter().empty()) {
    view.devices.for_each([&](const KnownDevice& device) {
      if (selection.touches(device)) hosts.insert(device.host);
    });
  }
  bool misses = false;
  view.sources.for_each([&](const Source& source) {
    if (source.coverage.complete) return;
    const std::string host = host_of_source(source.id);
    misses |= selection.filter().empty()
                  ? !host.empty() || !source.coverage.seen_from.empty() || source.coverage.blind
                  : !host.empty() && hosts.contains(host);
  });
  return misses;
}

// As a monitoring plugin would say it.
const char* overall(const View& view, const Selection& selection) {
  const char* verdict = selection.device_count() == 0   ? "none"
                        : misses_links(view, selection) ? "warning"
                                                        : "ok";
  for (const Link* link : selection.links()) {
    if (link->status == Status::failed || link->status == Status::flapping) return "critical";
    if (link->status == Status::degraded ||
        (link->status == Status::unknown && !link->has_reason("not_monitored"))) {
      verdict = "warning";
    }
  }
  return verdict;
}

Json head_json(const Parameters& asked, const Selection& selection) {
  const View& view = asked.view();
  bool simulated = false;
  view.sources.for_each([&](const Source& source) { simulated |= source.coverage.simulated; });
  std::string_view verdict = overall(view, selection);
  Json problems = Json::array();
  for (const ServerProblem& problem : asked.context().problems) {
    problems.push_back({{"code", name_of(problem.code)}, {"text", printable(problem.text)}});
    // What came since it began is not in this view.
    if (problem.code == ServerProblem::Code::storage && verdict == "ok" && !asked.time("at"))
      verdict = "warning";
  }
  return {{"time", view.sources.size() > 0 ? Json(format_time(view.time)) : Json()},
          {"verdict", verdict},
          {"simulated", simulated},
          {"problems", std::move(problems)}};
}

Json note_counts_json(const Selection& selection) {
  std::map<std::string, std::size_t> counts;
  for (const Link* link : selection.links()) {
    std::set<std::string> codes;
    for (const Finding& note : link->notes) codes.insert(note.code);
    for (const std::string& code : codes) ++counts[code];
  }
  return counts;
}

void sort_incidents(std::vector<Incident>& incidents) {
  std::sort(incidents.begin(), incidents.end(), more_harmful);
}

// A cursor is the last key of the page before, in hexadecimal, so that it is safe in a URL.
std::string to_cursor(std::string_view key) {
  std::string cursor;
  for (const char byte : key) cursor += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return cursor;
}

std::string from_cursor(const std::string& cursor) {
  std::string key;
  for (std::size_t i = 0; i < cursor.size(); i += 2) {
    const auto byte = parse_hex(cursor.substr(i, 2));
    if (!byte || cursor.size() % 2 != 0) Parameters::reject("cursor", cursor, "the next of an earlier page");
    key += static_cast<char>(*byte);
  }
  return key;
}

class Page {
 public:
  explicit Page(const Parameters& asked) : limit_(asked.limit()), after_(from_cursor(asked.text("cursor"))) {}

  const std::string& after() const { return after_; }

  // Returns whether there is room for more.
  template <class Make>
  bool add(const std::string& key, Make make) {
    if (items_.size() == limit_) {
      next_ = to_cursor(last_);
      return false;
    }
    items_.push_back(make());
    last_ = key;
    return true;
  }

  Json take() { return page_json(std::move(items_), next_); }

 private:
  std::size_t limit_;
  std::string after_;
  std::string last_;
  std::string next_;
  Json items_ = Json::array();
};

// Sorts links as `sort` asks. It is the cursor.
std::string link_order(const View& view, const Link& link, const std::string& sort) {
  const auto by_end = [&](const PortRef* end) {
    return end ? fmt::format("{}\t{:>12}", view.devices.find(end->device)->display_name(), end->port) : "";
  };
  const std::string by = sort.substr(sort.starts_with('-') ? 1 : 0);
  std::string key;
  if (by == "status") {
    key = fmt::format("{}{}", 9 - gravity(link.status), by_end(link.end(0)));
  } else if (by == "a" || by == "b") {
    key = by_end(link.end(by == "a" ? 0 : 1));
  } else if (by == "fabric") {
    key = fmt::format("{}\t{}", name_of(link.wire.fabric), by_end(link.end(0)));
  } else if (by == "gbps") {
    key = fmt::format("{:015.3f}", link.rate.gbps().value_or(0));
  } else if (by == "since") {
    key = fmt::format("{:016x}", link.since.time_since_epoch().count());
  } else {
    Parameters::reject("sort", sort, "status, a, b, fabric, gbps or since");
  }
  return key + '\t' + link.id;
}

Json sorted_links(const Parameters& asked, const Filter& filter, Time since) {
  const std::string sort = lower(asked.text("sort"));
  const auto precedes = [&](const std::string& a, const std::string& b) {
    return sort.starts_with('-') ? b < a : a < b;
  };
  Page page(asked);
  std::map<std::string, const Link*, decltype(precedes)> links(precedes);
  asked.view().links.for_each([&](const Link& link) {
    if (filter.admits(link) && link.since >= since)
      links.emplace(link_order(asked.view(), link, sort), &link);
  });
  auto next = page.after().empty() ? links.begin() : links.upper_bound(page.after());
  while (next != links.end() && page.add(next->first, [&] { return link_json(asked.view(), *next->second); }))
    ++next;
  return page.take();
}

bool covers_everything(const View& view, Time moment) {
  bool complete = view.sources.size() > 0;
  view.sources.for_each(
      [&](const Source& source) { complete &= source.coverage.complete && !source.silent_at(moment); });
  return complete;
}

}  // namespace

Json summary(const Parameters& asked) {
  const Selection selection(asked);
  Json result = head_json(asked, selection);
  result.update(counts_json(selection));
  std::size_t open = 0;
  asked.view().incidents.for_each([&](const Incident& incident) {
    if (incident.state == IncidentState::open && selection.touches(incident)) ++open;
  });
  result["open_incidents"] = open;
  return result;
}

Json topology(const Parameters& asked) {
  const bool only_problems = asked.text("only") == "problems";
  if (!only_problems && !asked.text("only").empty())
    Parameters::reject("only", asked.text("only"), "problems");
  const View& view = asked.view();
  const Selection selection(asked);

  Json links = Json::array();
  std::unordered_set<std::string_view> troubled;
  for (const Link* link : selection.links()) {
    if (only_problems && (link->status == Status::healthy || link->has_reason("not_monitored"))) continue;
    links.push_back(link_json(view, *link));
    if (only_problems) troubled.insert({link->wire.a.device, link->end(link->wire.b ? 1 : 0)->device});
  }
  // Namesakes come along, so that a reader can tell that a name is not enough.
  std::unordered_set<std::string_view> troubled_names;
  for (const std::string_view id : troubled) troubled_names.insert(view.devices.find(id)->display_name());
  Json devices = Json::array();
  view.devices.for_each([&](const KnownDevice& device) {
    if (only_problems ? troubled_names.contains(device.display_name()) : selection.touches(device)) {
      devices.push_back(device_json(device));
    }
  });
  std::vector<Incident> live;
  view.incidents.for_each([&](const Incident& incident) {
    if (selection.touches(incident)) live.push_back(incident);
  });
  sort_incidents(live);
  Json incidents = Json::array();
  for (const Incident& incident : live) incidents.push_back(incident_json(asked, incident));
  Json sources = Json::array();
  view.sources.for_each(
      [&](const Source& source) { sources.push_back(source_json(source, asked.moment())); });

  Json result = head_json(asked, selection);
  result["summary"] = counts_json(selection);
  result["not_monitored"] = std::count_if(selection.links().begin(), selection.links().end(),
                                          [](const Link* link) { return link->has_reason("not_monitored"); });
  result["notes"] = note_counts_json(selection);
  // All keys first: an object that grows copies its members.
  for (const char* key : {"devices", "links", "incidents", "coverage"}) result[key];
  result["devices"] = std::move(devices);
  result["links"] = std::move(links);
  result["incidents"] = std::move(incidents);
  result["coverage"] = {{"complete", covers_everything(view, asked.moment())}, {"items", std::move(sources)}};
  return result;
}

Json devices(const Parameters& asked) {
  const Selection selection(asked);
  const Filter& filter = selection.filter();
  const std::set<Kind> kinds = asked.any_of<Kind>("kind");
  const bool by_links = !filter.statuses.empty() || !filter.fabrics.empty();
  Page page(asked);
  asked.view().devices.for_each_after(page.after(), [&](const KnownDevice& device) {
    const bool wanted = (kinds.empty() || kinds.contains(device.kind)) &&
                        (!by_links || selection.touches(device)) &&
                        (!filter.devices || filter.devices->contains(device.id));
    return !wanted || page.add(device.id, [&] { return device_json(device); });
  });
  return page.take();
}

Json links(const Parameters& asked) {
  const Filter filter(asked);
  const Time since = asked.time("since").value_or(Time::min());
  if (!asked.text("sort").empty()) return sorted_links(asked, filter, since);
  Page page(asked);
  asked.view().links.for_each_after(page.after(), [&](const Link& link) {
    return !filter.admits(link) || link.since < since ||
           page.add(link.id, [&] { return link_json(asked.view(), link); });
  });
  return page.take();
}

Json incidents(const Parameters& asked) {
  const Selection selection(asked);
  const std::set<IncidentState> states = asked.any_of<IncidentState>("state");
  const std::set<std::string> kinds = incident_kinds_asked_for(asked);
  refuse_unknown_names(asked);
  Page page(asked);
  const auto is_wanted = [&](const Incident& incident) {
    return selection.touches(incident) && (states.empty() || states.contains(incident.state)) &&
           (kinds.empty() || kinds.contains(incident.kind));
  };

  std::vector<Incident> all;
  const bool nothing_fits = !selection.filter().empty() && selection.links().empty();
  if (asked.context().history && !nothing_fits &&
      (states.empty() || states.contains(IncidentState::closed))) {
    constexpr std::size_t kFewLinks = 2000;
    storage::ClosedWanted wanted{{asked.time("since").value_or(Time::min()), asked.moment()},
                                 {kinds.begin(), kinds.end()},
                                 page.after(),
                                 asked.limit() + 1,
                                 is_wanted};
    if (!selection.filter().empty() && selection.links().size() <= kFewLinks) {
      wanted.keys.clear();
      for (const Link* link : selection.links()) wanted.keys.push_back(link->id);
    }
    all = storage::worst_closed(asked.history(), wanted);
  }
  asked.view().incidents.for_each([&](const Incident& incident) {
    if (is_wanted(incident) && incident_order(incident) > page.after()) all.push_back(incident);
  });
  sort_incidents(all);
  for (const Incident& incident : all) {
    if (!page.add(incident_order(incident), [&] { return incident_json(asked, incident); })) break;
  }
  return page.take();
}

Json coverage(const Parameters& asked) {
  const auto wanted = sources_admitted(asked);
  Page page(asked);
  asked.view().sources.for_each_after(page.after(), [&](const Source& source) {
    return (wanted && !wanted->contains(source.id)) ||
           page.add(source.id, [&] { return source_json(source, asked.moment()); });
  });
  Json result = page.take();
  result["complete"] = covers_everything(asked.view(), asked.moment());
  return result;
}

}  // namespace fabscope::query
