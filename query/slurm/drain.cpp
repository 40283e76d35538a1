#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "graph/error.h"
#include "graph/text.h"
#include "query/cabling/wiring.h"
#include "query/network.h"
#include "query/slurm/exports.h"
#include "query/slurm/node_names.h"

namespace fabscope::query::slurm {
namespace {

struct Trouble {
  Status status = Status::healthy;
  std::string reason;  // of its worst link
  std::set<std::string> links;
  std::set<std::string> incidents;
};

std::string reason_for(const KnownDevice& device, const Link& link, End end, const Incident* incident) {
  if (incident && incident->kind != "link") return incident->summary;
  return fmt::format("{} link {}/{} {}{}{}", name_of(link.wire.fabric), device.display_name(),
                     link.end(end)->port, name_of(link.status), link.reasons.empty() ? "" : ": ",
                     link.reasons.empty() ? "" : link.reasons.front().text);
}

// Behind a dead switch a link cannot be read, and is as good as failed. Draining cures no subnet manager.
Status status_for_jobs(const Link& link, const Incident* incident) {
  if (!incident) return link.status;
  if (incident->kind == "subnet_manager") return Status::healthy;
  return is_outage(incident->kind) && link.status == Status::unknown ? Status::failed : link.status;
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

Json drain(const Parameters& asked) {
  const View& view = asked.view();
  if (view.links.size() == 0) throw Error("no verdict: no link is known");
  const std::set<Status> statuses = statuses_of(asked);
  const std::vector<std::string> listed = hosts_asked_for(asked);
  const auto is_wanted = [&](const std::string& host) {
    return !host.empty() && (listed.empty() || std::binary_search(listed.begin(), listed.end(), host));
  };

  std::map<std::string_view, const Incident*> causes;
  view.incidents.for_each([&](const Incident& incident) {
    if (incident.state != IncidentState::open) return;
    for (const std::string& link : incident.still_bad) causes[link] = &incident;
  });

  std::map<std::string, Trouble, cabling::ByNumber> troubles;
  std::set<std::string> unread;
  std::set<std::string> hostless;
  const auto stranded = stranded_cables(view);
  view.links.for_each([&](const Link& link) {
    const bool is_stranded = stranded.contains(&link);
    if ((link.status == Status::healthy && !is_stranded) || link.has_reason("not_monitored")) return;
    const Incident* incident = causes.contains(link.id) ? causes.at(link.id) : nullptr;
    const Status status = is_stranded ? Status::failed : status_for_jobs(link, incident);
    for (const End end : kEnds) {
      const KnownDevice* device = link.end(end) ? view.devices.find(link.end(end)->device) : nullptr;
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
    if (incident.state == IncidentState::open && incident.kind == "rebooting" &&
        statuses.contains(Status::flapping) && !view.devices.find(incident.subject) &&
        is_wanted(incident.subject))
      add(troubles[incident.subject], Status::flapping, incident.summary, &incident);
  });

  Json items = Json::array();
  for (const auto& [host, trouble] : troubles) {
    unread.erase(host);
    items.push_back({{"host", host},
                     {"status", name_of(trouble.status)},
                     {"reason", trouble.reason},
                     {"links", trouble.links},
                     {"incidents", trouble.incidents}});
  }
  return {{"time", format_time(view.time)},
          {"hosts", std::move(items)},
          {"unknown", unread},
          {"adapters_without_host", hostless}};
}

}  // namespace fabscope::query::slurm
