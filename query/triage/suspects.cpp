#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "query/jobs/jobs.h"
#include "query/link_history.h"
#include "query/lookup.h"
#include "query/period.h"
#include "query/results.h"
#include "query/triage/answers.h"
#include "query/triage/exposure.h"
#include "query/triage/job_routes.h"
#include "query/triage/log.h"
#include "query/triage/log_links.h"

namespace fabscope::query {
namespace {

constexpr std::size_t kMostSuspects = 10000;

using LinkHistories = std::vector<LinkHistory>;

LinkHistories histories_during(const storage::History& history, Period period) {
  const auto rises = storage::rises_during(history, period);
  LinkHistories histories;
  storage::for_each_link(history, period, [&](std::span<storage::LinkVersion> versions) {
    histories.push_back(history_of(versions, value_at(rises, versions.front().link.id), period));
  });
  return histories;
}

// An Ethernet port also discards the stray frames of other VLANs and protocols, a few at a time.
bool may_hurt_a_job(const Rise& drops) {
  constexpr std::uint64_t kMostStrays = 30;
  return drops.counter != Counter::rx_discards || drops.amount > kMostStrays;
}

// What makes a link a suspect, with the weightiest first.
struct Suspicion {
  bool confirmed = false;    // the job's log names it, and it had trouble
  bool singled_out = false;  // the log names it for half of the failed connections or more
  bool dropped = false;      // lost its signal in the window
  bool changed = false;      // went bad, or counted errors, in the window
  double named = 0;          // for what part of the failed connections
  double complained = 0;     // the same, of those that its own adapter reported
  bool own = false;
  int gravity = 0;
  double share = 0;

  auto operator<=>(const Suspicion&) const = default;
};

class Inquiry {
 public:
  Inquiry(const Parameters& asked, Period period, const View& known, const std::vector<std::string>& hosts,
          AskedLog* log)
      : asked_(asked),
        log_(log),
        period_(period),
        known_(known),
        hosts_(hosts),
        histories_(histories_during(asked.history(), period)),
        network_(known.devices,
                 mapped(histories_, [](const LinkHistory& history) { return &history.worst; })),
        exposure_(network_, hosts),
        routes_(asked, hosts, period.since, period.until),
        incidents_(incidents_during(asked, period)),
        coverages_(asked.history(), period) {
    for (const Incident& incident : incidents_) {
      for (const std::string& link : incident.links) incidents_by_link_[link].push_back(&incident);
    }
    follow_routes(exposure_, Exposure::Traffic::along_rails);
    routes_lost_ = routes_.has_lost();
    basis_ = wiring_basis(network_, [&](std::size_t edge) { return exposure_.touches(edge); });
    if (basis_ == kByWiring) basis_ = routes_.basis();
    if (log) mentions_ = links_named(log->digest(), network_, period.until);
    for (std::size_t edge = 0; edge < histories_.size(); ++edge) {
      if (!exposure_.touches(edge) && !cuts_off_a_host(edge) && !mentions_.contains(edge)) continue;
      in_scope_.push_back(edge);
      // Between switches, some other job's packets are as likely the ones that were dropped.
      if (exposure_.own[edge])
        std::ranges::copy_if(histories_[edge].drops, std::back_inserter(histories_[edge].rises),
                             may_hurt_a_job);
      for (const std::string& source : histories_[edge].worst.sources) coverages_.of(source);
      if (const auto suspicion = suspicion_of(edge)) suspects_.emplace_back(*suspicion, edge);
    }
    if (log) rank_by_log();
    std::ranges::stable_sort(suspects_, [](const auto& a, const auto& b) { return a.first > b.first; });
  }

  api::Triage answer() {
    api::Triage result{{period_.since, period_.until},
                       {},
                       hosts_,
                       in_scope_.size(),
                       suspects_.size(),
                       basis_,
                       coverage(),
                       just_after(),
                       between_rails()};
    result.routes_lost = routes_lost_;
    std::set<const Incident*> involved;
    for (const auto& [suspicion, edge] : api::first_of(suspects_, kMostSuspects)) {
      result.suspects.push_back(suspect_at(suspicion, edge));
      for (const Incident* incident : incidents_of(edge)) involved.insert(incident);
    }
    for (const Incident* incident : involved)
      result.incidents.push_back(to_api(asked_, *incident, period_.until));
    if (log_) result.log = log_->reading();
    return result;
  }

 private:
  // Every host that talks to a broken link complains, so being named once among many counts for little.
  void rank_by_log() {
    log_->weigh(std::ranges::any_of(suspects_, [&](const auto& suspect) {
      return suspect.first.changed || mentions_.contains(suspect.second);
    }));
    std::map<std::size_t, Suspicion> by_edge;
    for (const auto& [suspicion, edge] : suspects_) by_edge[edge] = suspicion;
    std::erase_if(mentions_, [&](const auto& entry) {
      const Mention& mention = entry.second;
      return !mention.went_down &&
             (log_->clears_fabric() || (!mention.is_exact && !by_edge.contains(entry.first)));
    });
    for (const auto& [edge, mention] : mentions_) {
      constexpr double kHalf = 0.499;
      const bool had_trouble = by_edge.contains(edge);
      Suspicion& suspicion = by_edge[edge];
      // Where only its host is named, an old fault is as likely beside the point.
      suspicion.confirmed = mention.went_down || (had_trouble && (mention.is_exact || suspicion.changed));
      suspicion.singled_out = mention.went_down || mention.share >= kHalf;
      suspicion.dropped |= mention.went_down;
      suspicion.named = mention.share;
      suspicion.complained = mention.own_share;
      suspicion.own = true;
    }
    suspects_ = mapped(by_edge, [](const auto& entry) { return std::pair(entry.second, entry.first); });
  }

  std::span<const Incident* const> incidents_of(std::size_t edge) const {
    const auto* found = value_at(incidents_by_link_, histories_[edge].worst.id);
    return found ? *found : std::span<const Incident* const>();
  }

  // A link that went down has been routed around since, so only the wiring can tell whether it was in use.
  // The same holds for any suspect if the routes have moved meanwhile.
  void follow_routes(Exposure& exposure, Exposure::Traffic traffic) {
    const auto shares = routes_.shares(traffic);
    for (std::size_t edge = 0; shares && edge < histories_.size(); ++edge) {
      const Link& link = histories_[edge].worst;
      if (!has_tables(link) || !network_.joins_relays(edge)) continue;
      const double* share = value_at(*shares, link.id);
      const auto suspicion = suspicion_of(edge);
      if (share || !suspicion || !(suspicion->dropped || routes_.may_have_moved()))
        exposure.share[edge] = share ? *share : 0;
    }
  }

  // A host that is asked about alone has no path to lose but the one to the rest.
  bool cuts_off_a_host(std::size_t edge) const {
    if (!network_.joins_relays(edge)) return false;
    const auto is_asked = [&](const std::string& host) { return std::ranges::binary_search(hosts_, host); };
    return std::ranges::any_of(incidents_of(edge), [&](const Incident* incident) {
      // Behind a dead switch, its own link is the suspect.
      return !is_outage(incident->kind) && std::ranges::any_of(incident->cut_off, is_asked);
    });
  }

  // A link that vanished with its switch or host is lost. One that the monitor could not see is a blind spot.
  bool is_fault(std::size_t edge, const Spell& spell) const {
    if (spell.status == Status::disabled) return spell.from >= period_.since;
    if (spell.code != Reason::unseen) return is_bad(spell.status);
    return std::ranges::any_of(incidents_of(edge), [&](const Incident* incident) {
      return !is_blind_spot(incident->kind) && incident->kind != IncidentKind::link;
    });
  }

  std::optional<Suspicion> suspicion_of(std::size_t edge) const {
    const LinkHistory& history = histories_[edge];
    // A link with one end is retired as soon as a source names the other.
    Suspicion suspicion{.dropped = history.downs > 0 || (history.retired && history.worst.wire.b),
                        .own = exposure_.own[edge],
                        .gravity = gravity(history.worst.status),
                        .share = exposure_.share[edge]};
    bool faulty = false;
    for (const Spell& spell : history.spells) {
      if (!is_fault(edge, spell)) continue;
      faulty = true;
      suspicion.changed |= spell.from >= period_.since;
      suspicion.dropped |= spell.from >= period_.since && spell.status != Status::degraded;
    }
    suspicion.changed |= suspicion.dropped || !history.rises.empty();
    return faulty || suspicion.dropped || (suspicion.own && !history.drops.empty()) ? std::optional(suspicion)
                                                                                    : std::nullopt;
  }

  api::Suspect suspect_at(const Suspicion& suspicion, std::size_t edge) const {
    using enum api::Where;
    const LinkHistory& history = histories_[edge];
    api::Suspect suspect{
        to_api(known_, history, period_, asked_.view().links.find(history.worst.id)),
        !suspicion.own                              ? path
        : is_inside_host(history.worst.wire.fabric) ? inside_host
                                                    : adapter,
        suspicion.own || exposure_.in_domain[edge] ? std::nullopt : api::Number(suspicion.share),
        suspicion.changed, mapped(incidents_of(edge), &Incident::id)};
    if (const Mention* mention = value_at(mentions_, edge)) {
      suspect.named = true;
      append(suspect.evidence, mention->evidence);
      sort_by(suspect.evidence, &api::Evidence::time);
    }
    return suspect;
  }

  // Links that are on no shortest path between the hosts, but are on one between two of their adapters.
  std::vector<api::Suspect> between_rails() {
    std::optional<Exposure> any_to_any;
    std::vector<api::Suspect> links;
    for (std::size_t edge = 0; edge < histories_.size() && links.size() < kMostSuspects; ++edge) {
      const auto suspicion = network_.joins_relays(edge) && !exposure_.touches(edge) && !cuts_off_a_host(edge)
                                 ? suspicion_of(edge)
                                 : std::nullopt;
      if (!suspicion) continue;
      constexpr auto kAnyToAny = Exposure::Traffic::between_rails;
      if (!any_to_any) follow_routes(any_to_any.emplace(network_, hosts_, kAnyToAny), kAnyToAny);
      if (any_to_any->touches(edge)) links.push_back(suspect_at(*suspicion, edge));
    }
    return links;
  }

  // What the first sample after the window found may have begun inside it.
  std::vector<api::FoundAfter> just_after() {
    std::vector<api::FoundAfter> links;
    std::map<Time, std::set<std::string>> found_at;
    for (const auto& [source, coverage] : coverages_.all()) {
      if (coverage.next && !found_at.contains(*coverage.next))
        found_at[*coverage.next] = links_upset_at(*coverage.next);
    }
    for (const std::size_t edge : in_scope_) {
      const Link& link = histories_[edge].worst;
      for (const std::string& source : link.sources) {
        const auto next = coverages_.of(source).next;
        if (!next || !found_at.at(*next).contains(link.id) || suspicion_of(edge)) continue;
        links.push_back({link.id, *to_api(known_, link, 0), to_api(known_, link, 1), *next});
        break;
      }
    }
    return links;
  }

  std::set<std::string> links_upset_at(Time time) const {
    std::set<std::string> links;
    const storage::EventFilter went_bad{.kinds = {"status"}, .statuses = {"degraded", "flapping", "failed"}};
    for (const auto& event :
         asked_.history().events({.since = time, .until = time, .limit = kMostSuspects}, went_bad))
      links.insert(event.value.link);
    for (const auto& [link, rises] : storage::rises_during(asked_.history(), {time, time})) {
      if (contains(rises, Counter::link_downs, &Rise::counter)) links.insert(link);
    }
    return links;
  }

  bool has_counters(const Link& link) const {
    return std::ranges::any_of(link.sources, [&](const std::string& id) {
      const Source* source = asked_.view().sources.find(id);
      return source && (source->coverage.ports_with_counters > 0 || source->coverage.blind);
    });
  }

  api::TriageCoverage coverage() {
    std::set<std::string> unseen_inside(hosts_.begin(), hosts_.end());
    std::set<std::string> unplaced = unseen_inside;
    std::set<Interned> domains;
    std::set<std::string> in_a_domain;
    std::size_t unknown = 0;
    std::size_t uncounted = 0;
    for (const std::size_t edge : in_scope_) {
      const LinkHistory& history = histories_[edge];
      for (const End end : kEnds) {
        const std::string& host = network_.device(edge, end).host;
        if (is_inside_host(history.worst.wire.fabric)) unseen_inside.erase(host);
        if (network_.attachment(edge)) unplaced.erase(host);
      }
      if (const KnownDevice* gpu = exposure_.own[edge] ? network_.enters_domain(edge) : nullptr) {
        domains.insert(gpu->placement.domain);
        in_a_domain.insert(gpu->host);
      }
      unknown += std::ranges::any_of(history.spells, [&](const Spell& spell) {
        return spell.status == Status::unknown && !is_fault(edge, spell);
      });
      uncounted += history.counters_missed || !has_counters(history.worst);
    }

    // Within one NVLink domain, they need no switch.
    if (domains.size() == 1 && in_a_domain.size() == hosts_.size()) unplaced.clear();

    using Code = api::Uncovered;
    std::vector<api::NotCovered> missed;
    const auto miss = [&](Code code, std::size_t count, const std::string& text) {
      if (count > 0) missed.push_back({code, count, text});
    };
    const std::vector<api::Gap> gaps = coverages_.gaps();
    for (const api::Gap& gap : gaps) miss(Code::gap, 1, gap.text);
    if (const auto begins = storage::history_begins(asked_.history()); period_.since < begins && gaps.empty())
      miss(Code::history, 1, "the history begins at " + format_second(*begins));
    std::size_t partial = 0;
    for (const auto& [source, coverage] : coverages_.all()) partial += coverage.incomplete;
    miss(Code::incomplete, partial, counted(partial, "sample") + " showed only a part of the fabric");
    miss(Code::unknown, unknown,
         fmt::format("the state of {} was unknown for some of the time", counted(unknown, "link")));
    miss(Code::counters, uncounted,
         fmt::format("the counters of {} were unread or pinned, so errors and brief downs there are unseen",
                     counted(uncounted, "link")));
    miss(Code::unplaced, unplaced.size(),
         "no source says which switch leads to " + render::hosts_text(api::list_of(unplaced)));
    miss(Code::unplaced, hosts_.empty() ? 1 : 0, "the log names no host; add --hosts or --job");
    miss(Code::inside, unseen_inside.size(),
         "no agent reported the GPU links and PCIe of " + render::hosts_text(api::list_of(unseen_inside)));
    return {missed.empty(), missed, gaps};
  }

  const Parameters& asked_;
  AskedLog* log_;  // null if none came
  std::map<std::size_t, Mention> mentions_;
  Period period_;
  const View& known_;
  const std::vector<std::string>& hosts_;
  LinkHistories histories_;  // one for each edge
  Network network_;
  Exposure exposure_;
  JobRoutes routes_;
  std::optional<bool> routes_lost_;
  std::string basis_;
  std::vector<Incident> incidents_;
  std::map<std::string_view, std::vector<const Incident*>> incidents_by_link_;
  Coverages coverages_;
  std::vector<std::size_t> in_scope_;
  std::vector<std::pair<Suspicion, std::size_t>> suspects_;
};

// A host of the job that no source knows is a hole in the coverage, not a mistake of the asker's.
api::Triage triage_job(const Parameters& asked, AskedLog* log) {
  if (!asked.text("hosts").empty()) throw Error("give hosts or job, not both");
  const storage::Job job = the_job(asked, asked.text("job"));
  const Time since = asked.time("since").value_or(job.starts);
  const Period period{since,
                      asked.time("until").value_or(std::max(since, std::min(job.ends, asked.moment())))};
  if (period.since > period.until) Parameters::reject("since", format_time(since), "before until");
  const View known{.devices = storage::devices_during(asked.history(), period, asked.view().devices)};
  const std::vector<std::string> hosts = as_the_fabric_spells(known, job.members.hosts);
  if (log) log->place(known);
  api::Triage result = Inquiry(asked, period, known, hosts, log).answer();
  result.job = job.id;
  return result;
}

}  // namespace

api::Triage triage(const Parameters& asked) {
  std::optional<AskedLog> uploaded = AskedLog::of(asked);
  AskedLog* log = uploaded ? &*uploaded : nullptr;
  if (!asked.text("job").empty()) return triage_job(asked, log);
  if (asked.text("hosts").empty() && !log)
    throw Error("hosts is needed: a Slurm host list, such as gpu[0001-0016]; or else job or log");
  const Period period = log ? log->period(asked) : period_asked(asked, std::chrono::hours{1});
  const View known{.devices = storage::devices_during(asked.history(), period, asked.view().devices)};
  std::vector<std::string> hosts = log ? api::list_of(log->place(known)) : std::vector<std::string>();
  if (!asked.text("hosts").empty()) hosts = the_hosts(known, asked.text("hosts"));
  return Inquiry(asked, period, known, hosts, log).answer();
}

}  // namespace fabscope::query
