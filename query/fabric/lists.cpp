#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/formats/files/reader.h"
#include "query/fabric/lists.h"
#include "query/lookup.h"
#include "query/network.h"
#include "query/pager.h"
#include "query/parameters.h"
#include "query/results.h"
#include "storage/records/closed.h"

namespace fabscope::query {
namespace {

// The links that pass the filters, and the devices that go with them.
class Selection {
 public:
  explicit Selection(const Parameters& asked, Known known = Known::to_fabric)
      : view_(asked.view()), filter_(asked, known) {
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
    // A host is also hurt by what cuts it off, or befalls it as a whole.
    const auto is_asked_for = [&](const std::string& host) { return filter_.hosts.contains(host); };
    if (!filter_.hosts.empty() &&
        (filter_.statuses.empty() || filter_.statuses.contains(incident.severity)) &&
        (filter_.fabrics.empty() || filter_.fabrics.contains(incident.fabric)) &&
        (std::ranges::any_of(incident.hosts, is_asked_for) ||
         std::ranges::any_of(incident.cut_off, is_asked_for)))
      return true;
    if (incident.kind == IncidentKind::subnet_manager && incident.links.empty())
      return filter_.fabrics.empty() || filter_.fabrics.contains(incident.fabric);
    return filter_.empty() || std::ranges::any_of(incident.links, [&](const std::string& id) {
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

api::Counts counts_of(const Selection& selection) {
  api::Counts counts{{}, selection.device_count(), selection.links().size()};
  for (const Link* link : selection.links()) ++counts[link->status];
  return counts;
}

// Whether a probe could not see all of its fabric, or hardware is unaccounted for. A dump that is only a part
// of one is no such matter.
bool misses_links(const View& view, const Selection& selection) {
  std::set<std::string> hosts;
  if (!selection.filter().empty()) {
    view.devices.for_each([&](const KnownDevice& device) {
      if (selection.touches(device)) hosts.insert(device.host);
    });
  }
  bool misses = false;
  bool has_listing = false;
  bool has_map = false;
  view.sources.for_each([&](const Source& source) {
    if (source.is_sweep()) (is_listing(source.coverage.failures) ? has_listing : has_map) = true;
    for (const Failure& item : source.coverage.unaccounted) {
      const KnownDevice* device = view.devices.find(item.device);
      misses |= selection.filter().empty() ||
                (device && (hosts.contains(device->host) || selection.filter().hosts.contains(device->host)));
    }
    if (source.coverage.complete) return;
    const std::string& host = source.host;
    const bool tried_the_rest = source.silent_after || !source.coverage.seen_from.empty() ||
                                source.coverage.blind ||
                                contains(source.coverage.failures, kSwitchUnread, &Failure::code);
    misses |=
        selection.filter().empty() ? !host.empty() || tried_the_rest : !host.empty() && hosts.contains(host);
  });
  view.incidents.for_each([&](const Incident& incident) {
    misses |= incident.kind == IncidentKind::name_clash && incident.state == IncidentState::open &&
              (selection.filter().empty() || hosts.contains(incident.subject));
  });
  return misses || (has_listing && !has_map);
}

api::Verdict overall(const View& view, const Selection& selection) {
  using enum api::Verdict;
  api::Verdict verdict = view.devices.size() == 0 ? none : misses_links(view, selection) ? warning : ok;
  // It harms every host, whatever the filter, before it shows on any link.
  view.sources.for_each([&](const Source& source) {
    const bool is_asked =
        selection.filter().fabrics.empty() || selection.filter().fabrics.contains(Fabric::infiniband);
    if (is_asked && std::ranges::any_of(source.coverage.subnets, &Management::is_fault)) verdict = critical;
  });
  for (const Link* link : selection.links()) {
    const api::Verdict own = verdict_on(*link);
    if (own == critical || (own == warning && verdict != critical)) verdict = own;
  }
  return verdict;
}

api::Headline headline_of(const Parameters& asked, const Selection& selection) {
  const View& view = asked.view();
  const Context& context = asked.context();
  api::Headline headline{.verdict = overall(view, selection), .problems = context.problems};
  if (view.sources.size() > 0) headline.time = view.time;
  view.sources.for_each([&](const Source& source) { headline.simulated |= source.coverage.simulated; });

  // In these two cases the readings of the present are not in the view.
  bool is_behind = contains(context.problems, api::ProblemCode::storage, &api::ServerProblem::code);
  if (context.now != Time{} && context.view.time > context.now + kFurthestAhead) {
    headline.problems.push_back(
        {api::ProblemCode::clock,
         fmt::format("the history ends {} in the future; {}",
                     format_duration(context.view.time - context.now), kRewindAdvice)});
    is_behind = true;
  }
  if (is_behind && headline.verdict == api::Verdict::ok && !asked.time("at"))
    headline.verdict = api::Verdict::warning;
  return headline;
}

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

api::Page<api::Link> sorted_links(const Parameters& asked, const Filter& filter, Time since) {
  const std::string sort = lower(asked.text("sort"));
  const auto precedes = [&](const std::string& a, const std::string& b) {
    return sort.starts_with('-') ? b < a : a < b;
  };
  Pager<api::Link> page(asked);
  std::map<std::string, const Link*, decltype(precedes)> links(precedes);
  asked.view().links.for_each([&](const Link& link) {
    if (filter.admits(link) && link.since >= since)
      links.emplace(link_order(asked.view(), link, sort), &link);
  });
  auto next = page.after().empty() ? links.begin() : links.upper_bound(page.after());
  while (next != links.end() && page.add(next->first, [&] { return to_api(asked.view(), *next->second); }))
    ++next;
  return page.take();
}

bool covers_everything(const View& view, Time moment) {
  bool complete = view.sources.size() > 0;
  view.sources.for_each([&](const Source& source) {
    complete &= source.coverage.complete && source.coverage.unaccounted.empty() && !source.silent_at(moment);
  });
  return complete;
}

api::Topology topology(const Parameters& asked) {
  const bool only_problems = asked.text("only") == "problems";
  if (!only_problems && !asked.text("only").empty())
    Parameters::reject("only", asked.text("only"), "problems");
  const View& view = asked.view();
  const Selection selection(asked);
  api::Topology result{headline_of(asked, selection), counts_of(selection)};

  std::unordered_set<std::string_view> troubled;
  std::vector<const Link*> listed;
  for (const Link* link : selection.links()) {
    std::set<Reason> notes;
    for (const Finding& note : link->notes) result.notes[note.code] += notes.insert(note.code).second ? 1 : 0;
    result.not_monitored += link->has_reason(Reason::not_monitored) ? 1 : 0;
    if (only_problems && !is_amiss(*link)) continue;
    listed.push_back(link);
    if (only_problems) troubled.insert({link->wire.a.device, link->end(link->wire.b ? 1 : 0)->device});
  }
  result.links = to_api(view, listed);
  view.devices.for_each([&](const KnownDevice& device) {
    if (only_problems ? troubled.contains(device.id) : selection.touches(device))
      result.devices.push_back(to_api(device));
  });

  for (const Incident* incident : live_incidents(view)) {
    if (selection.touches(*incident)) result.incidents.push_back(to_api(asked, *incident));
  }

  result.coverage.complete = covers_everything(view, asked.present());
  view.sources.for_each(
      [&](const Source& source) { result.coverage.items.push_back(to_api(source, asked.present())); });
  return result;
}

api::Page<api::Device> devices(const Parameters& asked) {
  const Selection selection(asked);
  const Filter& filter = selection.filter();
  const std::set<Kind> kinds = asked.any_of<Kind>("kind");
  const bool by_links = !filter.statuses.empty() || !filter.fabrics.empty();
  Pager<api::Device> page(asked);
  asked.view().devices.for_each_after(page.after(), [&](const KnownDevice& device) {
    const bool wanted = (kinds.empty() || kinds.contains(device.kind)) &&
                        (!by_links || selection.touches(device)) &&
                        (!filter.devices || filter.devices->contains(device.id));
    return !wanted || page.add(device.id, [&] { return to_api(device); });
  });
  return page.take();
}

api::Page<api::Link> links(const Parameters& asked) {
  const Filter filter(asked);
  const Time since = asked.time("since").value_or(Time::min());
  if (!asked.text("sort").empty()) return sorted_links(asked, filter, since);
  Pager<api::Link> page(asked);
  asked.view().links.for_each_after(page.after(), [&](const Link& link) {
    return !filter.admits(link) || link.since < since ||
           page.add(link.id, [&] { return to_api(asked.view(), link); });
  });
  return page.take();
}

api::CoveragePage coverage(const Parameters& asked) {
  const auto wanted = sources_admitted(asked);
  Pager<api::Source> pager(asked);
  asked.view().sources.for_each_after(pager.after(), [&](const Source& source) {
    return (wanted && !wanted->contains(source.id)) ||
           pager.add(source.id, [&] { return to_api(source, asked.present()); });
  });
  api::Page<api::Source> page = pager.take();
  return {{covers_everything(asked.view(), asked.present()), std::move(page.items)}, page.next};
}

}  // namespace

std::vector<const Incident*> live_incidents(const View& view) {
  auto live = all_where(view.incidents, [](const Incident&) { return true; });
  std::ranges::sort(live, [](const Incident* a, const Incident* b) { return more_harmful(*a, *b); });
  return live;
}

api::Verdict verdict_on(const Link& link) {
  if (link.status == Status::failed || link.status == Status::flapping) return api::Verdict::critical;
  const bool is_unread = link.status == Status::unknown && !link.has_reason(Reason::not_monitored);
  return link.status == Status::degraded || is_unread ? api::Verdict::warning : api::Verdict::ok;
}

api::Summary summary(const Parameters& asked) {
  const Selection selection(asked);
  api::Summary result{headline_of(asked, selection), counts_of(selection)};
  asked.view().incidents.for_each([&](const Incident& incident) {
    if (incident.state == IncidentState::open && selection.touches(incident)) ++result.open_incidents;
  });
  return result;
}

api::Page<api::Incident> incidents(const Parameters& asked) {
  const Selection selection(asked, Known::to_history);
  const std::set<IncidentState> states = asked.any_of<IncidentState>("state");
  const std::set<IncidentKind> kinds = asked.any_of<IncidentKind>("kind");

  Pager<api::Incident> page(asked);
  const auto is_wanted = [&](const Incident& incident) {
    return selection.touches(incident) && (states.empty() || states.contains(incident.state)) &&
           (kinds.empty() || kinds.contains(incident.kind));
  };

  std::vector<Incident> all;
  const bool nothing_fits =
      !selection.filter().empty() && selection.links().empty() && selection.filter().hosts.empty();
  if (asked.context().history && !nothing_fits &&
      (states.empty() || states.contains(IncidentState::closed))) {
    constexpr std::size_t kFewLinks = 2000;
    storage::ClosedWanted wanted{{asked.time("since").value_or(Time::min()), asked.moment()},
                                 asked.names_of<IncidentKind>("kind"),
                                 page.after(),
                                 asked.limit() + 1,
                                 is_wanted};
    if (!selection.filter().empty() && selection.links().size() <= kFewLinks) {
      wanted.keys = mapped(selection.links(), &Link::id);
      append(wanted.keys, mapped(selection.filter().hosts, storage::key_of_host));
    }
    all = storage::worst_closed(asked.history(), wanted);
  }
  asked.view().incidents.for_each([&](const Incident& incident) {
    if (is_wanted(incident) && incident_order(incident) > page.after()) all.push_back(incident);
  });
  std::ranges::sort(all, more_harmful);
  for (const Incident& incident : all) {
    if (!page.add(incident_order(incident), [&] { return to_api(asked, incident); })) break;
  }
  return page.take();
}

template <>
std::vector<Route> routes_of<Feature::lists>() {
  using enum Format;
  const auto filters_and = [](std::initializer_list<std::string_view> more) {
    std::vector<std::string_view> names{"at", "status", "fabric", "host", "device"};
    names.insert(names.end(), more);
    return names;
  };
  return {{.path = "summary",
           .summary = "Count the links of each status",
           .parameters = filters_and({}),
           .handler = handler<summary>()},
          {.path = "topology",
           .summary = "Give every device, link and live incident",
           .parameters = filters_and({"only"}),
           .handler = handler<topology, table, csv, dot, graphml>()},
          {.path = "devices",
           .summary = "List devices, by id",
           .parameters = filters_and({"limit", "cursor", "kind"}),
           .handler = handler<devices>()},
          {.path = "links",
           .summary = "List links, by id",
           .parameters = filters_and({"limit", "cursor", "since", "sort"}),
           .handler = handler<links, csv>(),
           .descriptions =
               {{"sort",
                 "status (the worst first), a, b, fabric, gbps or since; with - before it, the other way"}}},
          {.path = "coverage",
           .summary = "Say what each source could and could not read",
           .parameters = filters_and({"limit", "cursor"}),
           .handler = handler<coverage>()}};
}

}  // namespace fabscope::query
