#include "api/triage.h"
#include "base/ranges.h"

#include "base/text.h"
#include "render/parts.h"

namespace fabscope::render {
namespace {

constexpr std::size_t kMostTriageRows = 10;
constexpr std::size_t kFewRows = 4;

// "19 of 20 uplinks, 3800 of 4000 Gb/s, for 4000 Gb/s of hosts"
std::string uplinks_text(const api::Uplinks& uplinks, const api::Capacity& part) {
  std::string text = fmt::format("{} of {}", part.links, counted(uplinks.cabled.links, "uplink"));
  if (uplinks.unread != 0) text += fmt::format(" for sure; {} could not be read", uplinks.unread);
  if (part.gbps && uplinks.cabled.gbps)
    text += fmt::format(", {} of {} Gb/s", cell(part.gbps), cell(uplinks.cabled.gbps));
  if (uplinks.host_gbps) text += fmt::format(", for {} Gb/s of hosts", cell(uplinks.host_gbps));
  return text;
}

// The latest of the verdicts at its worst, or with none, the counter that shows a down.
std::string evidence_text(const api::Suspect& suspect) {
  std::string text;
  for (const api::Evidence& item : suspect.evidence) {
    if (item.kind == api::EvidenceKind::job_log) continue;
    const bool shows_a_down =
        suspect.status == Status::healthy && item.counter && *item.counter == Counter::link_downs;
    if (text.empty() || name_of(item.kind) == name_of(suspect.status) || shows_a_down) text = item.text;
  }
  const auto* logged = first_with(suspect.evidence, api::EvidenceKind::job_log, &api::Evidence::kind);
  return !logged ? text : text.empty() ? logged->text : text + "; " + logged->text;
}

// An incident of many links gets a line of its own, and one row.
void write_suspects(const api::Triage& triage, Printer& out) {
  std::map<std::string, std::size_t> members;
  for (const api::Suspect& suspect : triage.suspects) {
    for (const std::string& id : suspect.incidents) ++members[id];
  }
  std::vector<const api::Incident*> large = pointers_to(triage.incidents);
  std::erase_if(large, [&](const api::Incident* incident) { return members[incident->id] <= 1; });
  if (!large.empty()) out.blank();
  out.lines(kFewRows, large, [&](const api::Incident* incident) {
    return fmt::format("Incident {}, with {}: {}", incident->id, counted(members[incident->id], "suspect"),
                       incident->summary);
  });

  Table table({"#", "WAS", "WHERE", "LINK", "EVIDENCE"});
  std::set<std::string> represented;
  std::size_t shown = 0;
  for (const api::Suspect& suspect : triage.suspects) {
    bool is_news = out.style.all || suspect.incidents.empty() || suspect.named.has_value();
    for (const std::string& id : suspect.incidents) is_news |= represented.insert(id).second;
    if (!is_news || shown == out.room(kMostTriageRows)) continue;
    table.add(++shown,
              suspect.status != Status::healthy   ? cell(suspect.status)
              : suspect.downs > 0                 ? "bounced"
              : suspect.named && !suspect.changed ? "named"
                                                  : "dropping",
              suspect.where == api::Where::inside_host ? cell(suspect.fabric) : cell(suspect.where),
              link_text(suspect), evidence_text(suspect));
  }
  out.blank();
  out.table(table);
  out.rest(triage.suspect_count, shown);
}

// Hosts whose slowest hops are sound and alike share a row.
void write_slowest_hops(const std::vector<api::SlowestHop>& hops, Printer& out) {
  const auto groups = hosts_by(hops, [](const api::SlowestHop& hop) -> std::string {
    if (!hop.link) return "";
    const bool is_alike = hop.link->status == Status::healthy || hop.link->status == Status::unknown;
    return is_alike ? cell(hop.link->status) + cell(hop.link->fabric) + cell(hop.gbps) : "=" + hop.host;
  });
  Table table({"HOSTS", "STATUS", "GBIT/S", "FABRIC", "HOP"});
  for (const auto& [hop, hosts] : out.first(kMostTriageRows, groups)) {
    if (const std::optional<api::Link>& link = hop->link) {
      table.add(hosts_text(hosts), link->status, or_dash(cell(hop->gbps)), link->fabric,
                (hosts.size() > 1 ? "such as " : "") + link_text(*link) +
                    (link->reasons.empty() ? "" : ": ") + reasons_text(*link));
    } else {
      table.add(hosts_text(hosts), Status::unknown, "-", "", "no such link is known");
    }
  }
  out.table(table);
  out.rest(groups.size(), out.room(kMostTriageRows));
}

std::string advice_of(const api::Impact& impact, const Printer& out) {
  if (impact.risk == api::Risk::none) return out.paint("Safe", Status::healthy);
  if (impact.risk == api::Risk::cut_off || impact.risk == api::Risk::unmanaged)
    return out.paint("Not safe", Status::failed);
  if (impact.risk == api::Risk::reduced && !(impact.link && impact.link->status == Status::unknown))
    return out.paint("Drain first", Status::degraded) + ", then it is safe";
  return out.paint("Cannot tell", Status::unknown) + " whether it is safe";
}

}  // namespace

template <>
void write<Format::table>(const api::Triage& triage, Printer& out) {
  if (triage.log) {
    out.line("{}", triage.log->text);
    for (const std::string& note : triage.log->notes) out.line("{}", note);
    if (triage.links_checked == 0)
      out.line(
          "No source knows the log's hosts under these names, so no link was checked: give --hosts or "
          "--job.");
    out.blank();
  }
  if (triage.routes_lost.value_or(false))
    out.line("{} between these hosts do not arrive now; fabscope verify says where.",
             out.paint("Some routes", Status::failed));
  out.line("{} among the {} in and between {}, from {} to {}",
           triage.suspect_count == 0 ? "None seen" : counted(triage.suspect_count, "suspect"),
           counted(triage.links_checked, "link"), counted(triage.hosts.size(), "host"), triage.since,
           triage.until);
  if (triage.suspect_count > 0) write_suspects(triage, out);
  out.blank();
  out.lines(kFewRows, triage.between_rails, [](const api::Suspect& link) {
    return "Only for traffic between rails: " + link_text(link) +
           (link.status == Status::healthy ? " bounced" : " was " + cell(link.status));
  });
  out.lines(kFewRows, triage.just_after, [](const api::FoundAfter& link) {
    return fmt::format("Just after: the next sample, at {}, found {} bad or bounced", cell(link.time),
                       link_text({{}, link.a, link.b}));
  });
  std::size_t gaps = 0;
  for (const api::NotCovered& item : triage.coverage.not_covered) {
    if (item.code != api::Uncovered::gap || ++gaps <= out.room(kFewRows))
      out.line("Not covered: {}", item.text);
  }
  out.rest(gaps, out.room(kFewRows));
  if (triage.coverage.complete) out.line("Every one of these links was watched throughout.");
  out.line("{}", triage.basis);
}

template <>
void write<Format::csv>(const api::Triage& triage, Printer& out) {
  write_links_csv(mapped(triage.suspects, [](const api::Link& link) { return &link; }), out);
}

template <>
void write<Format::table>(const api::Bottlenecks& found, Printer& out) {
  out.line("The slowest hop from GPU to leaf, for {} (as of {})\n", counted(found.hosts.size(), "host"),
           out.when(found.time));
  write_slowest_hops(found.hosts, out);
  out.blank();
  if (found.reduced_uplinks.empty() && found.unread_uplinks == 0)
    out.line("No uplink between these hosts is reduced.");
  out.lines(kFewRows, found.reduced_uplinks, [](const api::ReducedUplinks& item) {
    const api::Link& first = item.links.at(0);
    return fmt::format("Reduced: {} has {}; {} {}", item.name, uplinks_text(item, item.working),
                       link_text(first), predicate_of(first.status));
  });
  out.lines(kFewRows, found.congested,
            [](const api::Link& link) { return "Congested, which is no damage: " + link_text(link); });
  out.lines(kFewRows, found.queues, [](const api::Queue& queue) { return queue.text; });
  if (found.unread_uplinks > 0)
    out.line("Not covered: {} could not be read", counted(found.unread_uplinks, "uplink"));
  api::Names unseen_inside;
  for (const api::SlowestHop& hop : found.hosts) {
    if (!hop.inside_seen) unseen_inside.push_back(hop.host);
  }
  if (!unseen_inside.empty())
    out.line("Not covered: no agent reports the GPU links and PCIe of {}", hosts_text(unseen_inside));
  out.line("{}", found.basis);
}

template <>
void write<Format::table>(const api::Path& path, Printer& out) {
  if (path.hops.empty() && path.routed) return out.line("{} to {}: no route\n{}", path.a, path.b, path.basis);
  if (path.hops.empty()) return out.line("{} to {}: no known link joins them", path.a, path.b);
  if (path.routed) {
    out.line("{} to {}: {}\n", path.a, path.b,
             path.connected == true ? counted(path.hops.size(), "hop") + ", as routed"
                                    : "no route; packets get this far:");
  } else if (path.equal_paths > 0) {
    out.line("{} to {}: {}, {}{}\n", path.a, path.b, counted(path.hops.size(), "hop"),
             counted(path.equal_paths, "equal path"),
             path.equal_paths > 1 ? "; this one has the weakest hop" : "");
  } else {
    out.line("{} to {}: {}; as cabled, one is:\n", path.a, path.b,
             path.connected.has_value() ? "no working path" : "no path could be read");
  }
  Table table({"STATUS", "FABRIC", "FROM", "TO", "RATE", ""});
  std::vector<const api::Hop*> elsewhere = pointers_to(path.troubled);
  for (const api::Hop& hop : path.hops) {
    const std::string why = reasons_text(hop);
    const bool is_weakest = path.weakest && hop.id == path.weakest->id;
    table.add(hop.status, hop.fabric, end_text(hop.from), end_text(hop.to), rate_text(hop.fabric, hop),
              !is_weakest   ? why
              : why.empty() ? "weakest"
                            : "weakest: " + why);
    std::erase_if(elsewhere, [&](const api::Hop* other) { return other->id == hop.id; });
  }
  out.table(table);
  out.blank();
  out.lines(kFewRows, elsewhere, [](const api::Hop* link) {
    return fmt::format("On another path, {} {}: {}", link_text(*link), predicate_of(link->status),
                       why_text(*link));
  });
  out.line("{}", path.basis);
}

template <>
void write<Format::table>(const api::Impact& impact, Printer& out) {
  if (!impact.link) {
    out.line("{} to turn off {} ({} working)", advice_of(impact, out), impact.device.value().name,
             counted(impact.working_links, "link"));
  } else if (impact.is_cable) {
    out.line("{} to pull {} ({})", advice_of(impact, out), link_text(*impact.link), impact.link->status);
  } else {
    out.line(
        "Nothing to pull: {} ({}) is no cable, but inside a host or a switch. Drain that before working on "
        "it.",
        link_text(*impact.link), impact.link->status);
  }
  if (!impact.cut_off.empty())
    out.line("Losing their last path: {}, {}", counted(impact.cut_off.size(), "host"),
             hosts_text(impact.cut_off));
  if (!impact.reduced.empty())
    out.line("Losing a link, and keeping a path: {}, {}", counted(impact.reduced.size(), "host"),
             hosts_text(impact.reduced));
  if (impact.in_domain)
    out.line("A job that spans the NVLink domain {} can fail on any of its {}: {}", impact.domain,
             counted(impact.in_domain->size(), "host"), hosts_text(*impact.in_domain));
  if (impact.risk == api::Risk::none) out.line("No host loses a path.");
  if (impact.has_no_master)
    out.line(
        "No master subnet manager answers. Until one does, no route goes around it, and it will not come "
        "back.");
  if (!impact.managers_lost.empty())
    out.line("Losing the subnet manager on {}: {}", joined(impact.managers_lost),
             impact.loses_last_manager ? "no other would take over" : "another remains");
  if (impact.routes) out.line("Crossing it now: {} between adapters", counted(*impact.routes, "route"));
  if (impact.blinds_monitor) out.line("The monitor would lose its own way into the fabric.");
  if (!impact.certain)
    out.line("This depends on links that flap, or on what could not be read; see fabscope status.");
  out.lines(kFewRows, impact.uplinks, [](const api::UplinksLeft& item) {
    return item.name + " keeps " + uplinks_text(item, item.left);
  });
  if (impact.commands)
    out.line("To disable it: {}\nTo undo that:  {}", impact.commands->disable, impact.commands->enable);
  out.line("{}", impact.basis);
}

template <>
void write<Format::table>(const api::Fit& fit, Printer& out) {
  out.line("{}: {}\n", fit.fit, fit.reason);
  Table table({"PART", "FIT", "LINKS", "WHY"});
  for (const api::PartFit& part : fit.parts) table.add(part.part, part.fit, part.links, part.reason);
  out.table(table);
}

}  // namespace fabscope::render
