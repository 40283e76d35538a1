#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "health/staleness.h"
#include "query/network.h"
#include "query/slurm/exports.h"

namespace fabscope::query::slurm {
namespace {

struct Trouble {
  Status status = Status::healthy;
  std::string reason;  // of its worst link
  std::set<std::string> links;
  std::set<std::string> incidents;
};

std::string reason_for(const KnownDevice& device, const Link& link, End end, const Incident* incident) {
  if (incident && incident->kind != IncidentKind::link) return incident->summary;
  return fmt::format("{} link {}/{} {}{}{}", name_of(link.wire.fabric), device.display_name(),
                     link.end(end)->port, name_of(link.status), link.reasons.empty() ? "" : ": ",
                     link.reasons.empty() ? "" : link.reasons.front().text);
}

// Behind a dead switch a link cannot be read, and is as good as failed. Draining cures no subnet manager.
Status status_for_jobs(const Link& link, const Incident* incident) {
  if (!incident) return link.status;
  if (incident->kind == IncidentKind::subnet_manager) return Status::healthy;
  return is_proven_outage(*incident) && link.status == Status::unknown ? Status::failed : link.status;
}

void add(Trouble& trouble, Status status, const std::string& reason, const Incident* incident) {
  if (gravity(status) > gravity(trouble.status)) {
    trouble.status = status;
    trouble.reason = reason;
  }
  if (incident) trouble.incidents.insert(incident->id);
}

std::set<Status> statuses_of(const Parameters& asked) {
  std::set<Status> statuses = asked.any_of<Status>("status");
  for (const Status status : {Status::healthy, Status::unknown}) {
    if (statuses.contains(status))
      Parameters::reject("status", std::string(name_of(status)),
                         "one of: failed, flapping, degraded, disabled");
  }
  return statuses.empty() ? std::set{Status::failed, Status::flapping, Status::degraded} : statuses;
}

}  // namespace

api::Drain drain(const Parameters& asked) {
  const View& view = asked.view();
  if (view.links.size() == 0) throw Error("no verdict: no link is known");
  const std::set<Status> statuses = statuses_of(asked);
  const std::vector<std::string> listed = nodes_asked_for(asked);
  const auto is_wanted = [&](const std::string& host) {
    return !host.empty() && (listed.empty() || std::ranges::binary_search(listed, host));
  };

  std::map<std::string_view, const Incident*> causes;
  view.incidents.for_each([&](const Incident& incident) {
    if (incident.state != IncidentState::open || incident.kind == IncidentKind::moved) return;
    for (const std::string& link : incident.still_bad) causes[link] = &incident;
  });

  std::map<std::string, Trouble, ByNumber> troubles;
  std::set<std::string> unread;
  std::set<std::string> hostless;
  const auto stranded = stranded_cables(view);
  view.links.for_each([&](const Link& link) {
    const bool is_stranded = stranded.contains(&link);
    if (((link.status == Status::healthy || link.is_fit_for_jobs()) && !is_stranded) ||
        link.has_reason(Reason::not_monitored))
      return;
    const Incident* incident = causes.contains(link.id) ? causes.at(link.id) : nullptr;
    const Status status = is_stranded ? Status::failed : status_for_jobs(link, incident);
    for (const End end : kEnds) {
      const KnownDevice* device = device_at(view, link.end(end));
      if (device && device->kind == Kind::adapter && device->host.empty() && statuses.contains(status))
        hostless.insert(device->id);
      if (!device || !is_wanted(device->host)) continue;
      if (status == Status::unknown) unread.insert(device->host);
      if (!statuses.contains(status)) continue;
      add(troubles[device->host], status,
          is_stranded ? fmt::format("the switch of {} is cut off", device->display_name())
                      : reason_for(*device, link, end, incident),
          incident);
      troubles[device->host].links.insert(link.id);
    }
  });
  // Between its reboots, such a host's links are all healthy.
  view.incidents.for_each([&](const Incident& incident) {
    if (incident.state == IncidentState::open && incident.kind == IncidentKind::rebooting &&
        statuses.contains(Status::flapping) && !view.devices.find(incident.subject) &&
        is_wanted(incident.subject))
      add(troubles[incident.subject], Status::flapping, incident.summary, &incident);
  });

  view.sources.for_each([&](const Source& source) {
    for (const Failure& item : source.coverage.unaccounted) {
      const KnownDevice* device = view.devices.find(item.device);
      if (device && is_wanted(device->host)) unread.insert(device->host);
    }
  });
  std::vector<api::HostToDrain> items;
  for (const auto& [host, trouble] : troubles) {
    unread.erase(host);
    items.push_back(
        {host, trouble.status, trouble.reason, api::list_of(trouble.links), api::list_of(trouble.incidents)});
  }
  return {view.time, std::move(items), api::list_of(unread), api::list_of(hostless)};
}

}  // namespace fabscope::query::slurm
