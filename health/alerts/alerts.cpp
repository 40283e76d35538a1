#include "health/alerts/alerts.h"

#include <algorithm>
#include <utility>

#include "base/ranges.h"
#include "health/alerts/storm.h"
#include "health/staleness.h"

namespace fabscope {
namespace {

using Cause = std::pair<IncidentKind, std::string>;

Cause cause_of(const View& view, const Incident& incident) {
  return {incident.kind, incident.kind == IncidentKind::monitor_blind ? view.reporter_of(incident.subject)
                                                                      : incident.subject};
}

std::size_t links_of(const View& view, const Source& source) {
  std::size_t count = 0;
  view.links.for_each(
      [&](const Link& link) { count += std::count(link.sources.begin(), link.sources.end(), source.id); });
  return count;
}

// Of a whole subnet, or of most hosts. No fault there can page anyone now.
bool has_lost_sight(const View& view, const Incident& incident) {
  if (incident.kind != IncidentKind::monitor_blind && incident.subject != kSilentAgents) return false;
  const Source* source = view.sources.find(incident.subject);
  if (source && source->is_sweep())
    return source->coverage.blind || incident.links.size() * 2 > links_of(view, *source);
  return incident.subject == kSilentAgents && 2 * incident.links.size() > view.links.size();
}

Urgency urgency_of(const View& view, const Incident& incident) {
  if (has_lost_sight(view, incident)) return Urgency::critical;
  const Link* link = incident.kind == IncidentKind::link ? view.links.find(incident.subject) : nullptr;
  const auto is_switch = [&](End end) {
    const KnownDevice* device = view.device_at(*link, end);
    return device && is_relay(*device);
  };
  // The subnet manager routes around it, which it cannot do for one that keeps coming back.
  if (link && is_switch(0) && is_switch(1) && incident.hosts.empty() && incident.severity == Status::failed)
    return Urgency::warning;
  const bool lost = incident.severity == Status::failed || incident.severity == Status::flapping;
  return lost || !incident.cut_off.empty() ? Urgency::critical : Urgency::warning;
}

// After our own restart every source looks silent, so each gets its usual time to report.
View aged_since_start(View view, const Alerts& alerts, Time started, Time now) {
  std::set<Cause> known;
  for (const auto& entry : alerts) known.insert(cause_of(view, entry.second.incident));
  SharedMap(view.sources).for_each([&](const Source& source) {
    if (!source.silent_at(now) || now > started + (*source.silent_after - source.time) ||
        known.contains({IncidentKind::monitor_blind, source.reporter()}))
      return;
    Source excused = source;
    excused.silent_after = Time::max();
    view.sources.put(std::move(excused));
  });
  return aged(std::move(view), now);
}

void renew(Allowance& allowance, const View& view, Time now) {
  // What is held back does not wait for ever.
  const Source* first = view.sources.find(allowance.source);
  if (first && first->time == allowance.sample &&
      std::chrono::abs(now - allowance.granted) < std::chrono::minutes{1})
    return;
  const Source* latest = nullptr;
  view.sources.for_each([&](const Source& source) {
    if (!latest || source.time > latest->time) latest = &source;
  });
  if (latest) std::tie(allowance.source, allowance.sample) = std::tie(latest->id, latest->time);
  allowance.granted = now;
  allowance.left = kMostAlertsInASample;
}

class Round {
 public:
  Round(Alerts& alerts, View view, std::vector<Silence> silences, const AlertRules& rules, Time now,
        Allowance& allowance)
      : allowance_(allowance),
        alerts_(alerts),
        view_(std::move(view)),
        silences_(std::move(silences)),
        rules_(rules),
        now_(now) {
    for (auto& [id, alert] : alerts_) {
      if (alert.incident.kind == IncidentKind::storm) continue;
      by_incident_[alert.incident.id] = &alert;
      if (!view_.incidents.find(alert.incident.id)) orphans_[cause_of(view_, alert.incident)] = &alert;
    }
  }

  std::vector<Notice> run(const std::vector<Incident>& closed) {
    for (const Incident& incident : closed) orphans_[cause_of(view_, incident)] = &follow(incident);
    view_.incidents.for_each([&](const Incident& incident) {
      if (!is_rest_of_silent_agents(incident)) follow(incident);
    });
    std::vector<Alert*> all;
    Alert* storm = nullptr;
    std::ptrdiff_t waiting = 0;
    for (auto& [id, alert] : alerts_) {
      (alert.incident.kind == IncidentKind::storm ? storm : all.emplace_back()) = &alert;
      waiting += is_summed_up(alert) && alert.incident.state == IncidentState::open ? 1 : 0;
    }
    // Those of a storm that are left are told one by one, once they all can be.
    storm_is_over_ = waiting < allowance_.left;
    std::ranges::stable_sort(
        all, [](const Alert* a, const Alert* b) { return more_harmful(a->incident, b->incident); });
    std::vector<Alert*> summed;
    for (Alert* alert : all) {
      if (!goes_on(*alert)) {
        allowance_.changed.erase(alert->id);
        alerts_.erase(std::string(alert->id));
      } else if (is_summed_up(*alert)) {
        summed.push_back(alert);
      }
    }
    sum_up(summed, storm);
    return std::move(notices_);
  }

 private:
  // An alert that was never fired has no kind of its own yet.
  static bool is_summed_up(const Alert& alert) {
    return alert.kind == IncidentKind::storm && alert.incident.kind != IncidentKind::storm;
  }

  // The last one or two of the agents that fell silent together are still that alert's.
  bool is_rest_of_silent_agents(const Incident& incident) {
    const auto orphan = orphans_.find({IncidentKind::outage, std::string(kSilentAgents)});
    if (incident.kind != IncidentKind::monitor_blind || orphan == orphans_.end()) return false;
    const Incident& outage = orphan->second->incident;
    const bool is_rest =
        has_sorted(outage.hosts, incident.subject) && std::chrono::abs(incident.opened - outage.opened) <=
                                                          rules_.thresholds.of(outage.fabric).together_within;
    agents_are_still_silent_ |= is_rest;
    return is_rest;
  }

  // The last message is kept for the one that sums up the rest.
  bool can_send(int messages = 1) const { return allowance_.left > messages; }

  void sum_up(const std::vector<Alert*>& summed, Alert* storm) {
    // In a round of agents, more may follow.
    const Source* sampler = view_.sources.find(allowance_.source);
    const bool is_whole_sample = !sampler || sampler->is_sweep();
    if (!storm && summed.size() == 1 && is_whole_sample && allowance_.left > 0) return fire(*summed.front());
    if (summed.empty()) {
      if (!storm || allowance_.left < 1) return;
      storm->incident.state = IncidentState::closed;
      storm->incident.recovered = now_;
      end(*storm, Phase::resolved);
      alerts_.erase(std::string(storm->id));
      return;
    }
    std::vector<const Incident*> incidents;
    Urgency urgency = Urgency::warning;
    for (const Alert* alert : summed) {
      incidents.push_back(&alert->incident);
      urgency = std::max(urgency, urgency_of(view_, alert->incident));
    }
    Incident whole = storm_of(incidents, storm ? storm->incident.opened : now_);
    if (!storm) storm = &alerts_.try_emplace(whole.id, Alert{.id = whole.id, .noticed = now_}).first->second;
    const bool is_news = whole != storm->incident;
    storm->incident = std::move(whole);
    if (urgency > storm->urgency && allowance_.left > 1) end(*storm, Phase::escalated);
    const bool tells_growth = allowance_.storm_has_grown && allowance_.left > 0;
    if ((is_news || tells_growth) && !storm->told.empty())
      send({tells_growth ? Phase::changed : Phase::updated, *storm, storm->told});
    allowance_.storm_has_grown &= !tells_growth;
    if (allowance_.left > 0) fire(*storm, urgency);
  }

  Alert& alert_for(const Incident& incident) {
    if (const auto known = by_incident_.find(incident.id); known != by_incident_.end()) return *known->second;
    if (const auto orphan = orphans_.extract(cause_of(view_, incident))) return *orphan.mapped();
    return alerts_.try_emplace(incident.id, Alert{.id = incident.id, .noticed = now_}).first->second;
  }

  Alert& follow(const Incident& incident) {
    for (const std::string& id : incident.merged) merged_into_[id] = incident.id;
    Alert& alert = alert_for(incident);
    if (alert.incident == incident) return alert;
    const bool is_worse = alert.incident.kind != incident.kind ||
                          std::ranges::count_if(incident.members, &Member::is_switch) >
                              std::ranges::count_if(alert.incident.members, &Member::is_switch);
    updates_.insert(alert.id);
    if (is_worse && !alert.told.empty()) allowance_.changed.insert(alert.id);
    alert.incident = incident;
    return alert;
  }

  // Sends what is due for one alert. Returns whether it lives on.
  bool goes_on(Alert& alert) {
    const Incident& incident = alert.incident;
    const bool closed = incident.state == IncidentState::closed;
    const bool live = view_.incidents.find(incident.id) != nullptr;
    // What ends now can be told with a later sample.
    if (!alert.told.empty() && !can_send()) {
      if (updates_.contains(alert.id) && live) notices_.push_back({Phase::updated, alert, alert.told});
      return true;
    }
    if (!live && !closed && !outlasts_its_incident(alert)) return false;
    if (is_silenced(view_, incident, silences_)) {
      end(alert, closed ? Phase::resolved : Phase::silenced);
      alert.was_silenced = true;
      if (is_summed_up(alert)) alert.kind.reset();
      return !closed;
    }
    // What broke and mended under a silence is no news when that ends.
    if (incident.state == IncidentState::open) alert.was_silenced = false;
    const bool has_lasted = incident.recovered ? *incident.recovered - incident.opened >= rules_.wait
                                               : now_ >= alert.noticed + rules_.wait;
    const bool is_due = !alert.told.empty() || ((live || closed) && has_lasted);
    if (is_due && !alert.was_silenced) {
      if (is_summed_up(alert) && (!storm_is_over_ || incident.state != IncidentState::open)) return !closed;
      if (alert.told.empty() && !can_send(closed ? 2 : 1)) {
        allowance_.storm_has_grown |= !closed && !is_summed_up(alert);
        if (!closed) alert.kind = IncidentKind::storm;
        return true;
      }
      if (incident.state == IncidentState::open && urgency_of(view_, incident) > alert.urgency && can_send(2))
        end(alert, Phase::escalated);
      const bool has_changed = allowance_.changed.erase(alert.id) > 0;
      if ((has_changed || updates_.contains(alert.id)) && !alert.told.empty() && !closed)
        send({has_changed ? Phase::changed : Phase::updated, alert, alert.told});
      fire(alert);
    }
    if (closed) end(alert, Phase::resolved);
    return !closed;
  }

  // For an alert whose incident has gone without closing. If it does not outlast it, it is ended.
  bool outlasts_its_incident(Alert& alert) {
    Incident& incident = alert.incident;
    if (const std::string larger = absorber_of(incident); !larger.empty()) {
      end(alert, Phase::absorbed, larger);
      return false;
    }
    if (incident.subject == kSilentAgents && agents_are_still_silent_) return true;
    // A silent source's incident vanishes with its next report, so the alert does the lingering.
    if (incident.subject == kSilentAgents || reporters().contains(view_.reporter_of(incident.subject))) {
      if (incident.state == IncidentState::open) {
        incident.state = IncidentState::recovering;
        incident.recovered = now_;
        updates_.insert(alert.id);
      }
      if (now_ < incident.recovered.value_or(now_) + rules_.thresholds.of(incident.fabric).recovering)
        return true;
    }
    incident.state = IncidentState::closed;
    end(alert, Phase::resolved);
    return false;
  }

  // The id of the incident that has taken this one in, if any has.
  std::string absorber_of(const Incident& incident) {
    if (const auto merged = merged_into_.find(incident.id); merged != merged_into_.end())
      return merged->second;
    // An agent that is still silent has been explained by what has befallen its host.
    const auto reporter = reporters().find(incident.subject);
    if (reporter == reporters().end() || !reporter->second) return "";
    std::string larger;
    view_.incidents.for_each([&](const Incident& other) {
      if (other.state == IncidentState::open && has_sorted(other.hosts, incident.subject)) larger = other.id;
    });
    return larger;
  }

  // Each with whether it is silent.
  const std::map<std::string, bool>& reporters() {
    if (reporters_.empty()) {
      view_.sources.for_each(
          [&](const Source& source) { reporters_[source.reporter()] |= source.silent_at(now_); });
    }
    return reporters_;
  }

  void send(Notice notice) {
    if (notice.phase != Phase::updated) --allowance_.left;
    notices_.push_back(std::move(notice));
  }

  void fire(Alert& alert, std::optional<Urgency> urgency = std::nullopt) {
    if (alert.told.empty()) {
      alert.kind = alert.incident.kind;
      alert.fabric = alert.incident.fabric;
      alert.urgency = urgency ? *urgency : urgency_of(view_, alert.incident);
    }
    std::set<std::string> untold;
    for (const std::string& receiver : rules_.receivers) {
      if (alert.told.insert(receiver).second) untold.insert(receiver);
    }
    if (!untold.empty()) send({Phase::firing, alert, std::move(untold)});
  }

  void end(Alert& alert, Phase phase, const std::string& absorbed_by = "") {
    if (!alert.told.empty()) send({phase, alert, alert.told, absorbed_by});
    alert.told.clear();
  }

  Allowance& allowance_;
  bool storm_is_over_ = false;
  bool agents_are_still_silent_ = false;
  Alerts& alerts_;
  const View view_;
  const std::vector<Silence> silences_;
  const AlertRules& rules_;
  const Time now_;
  std::map<std::string, Alert*> by_incident_;
  std::map<Cause, Alert*> orphans_;                 // those whose incident is not in the view
  std::map<std::string, std::string> merged_into_;  // by incident
  std::set<std::string> updates_;                   // of alerts
  std::map<std::string, bool> reporters_;
  std::vector<Notice> notices_;
};

}  // namespace

std::vector<Notice> update_alerts(Alerts& alerts, const View& view, const std::vector<Incident>& closed,
                                  std::vector<Silence> silences, const AlertRules& rules, Time now,
                                  Allowance& allowance) {
  renew(allowance, view, now);
  std::erase_if(silences, [&](const Silence& silence) { return !silence.holds_at(now); });
  return Round(alerts, aged_since_start(view, alerts, rules.started, now), std::move(silences), rules, now,
               allowance)
      .run(closed);
}

}  // namespace fabscope
