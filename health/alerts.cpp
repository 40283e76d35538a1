#include "health/alerts.h"

#include <algorithm>
#include <utility>

#include "health/staleness.h"

namespace fabscope {
namespace {

constexpr std::string_view kBlind = "monitor_blind";

using Cause = std::pair<std::string, std::string>;

Cause cause_of(const Incident& incident) {
  return {incident.kind, incident.kind == kBlind ? reporter_of(incident.subject) : incident.subject};
}

Urgency urgency_of(const Incident& incident) {
  const bool lost = incident.severity == Status::failed || incident.severity == Status::flapping;
  return lost || !incident.cut_off.empty() ? Urgency::critical : Urgency::warning;
}

// After our own restart every source looks silent, so each gets its usual time to report.
View aged_since_start(View view, const Alerts& alerts, Time started, Time now) {
  std::set<Cause> known;
  for (const auto& entry : alerts) known.insert(cause_of(entry.second.incident));
  SharedMap(view.sources).for_each([&](const Source& source) {
    if (!source.silent_at(now) || now > started + (*source.silent_after - source.time) ||
        known.contains({std::string(kBlind), reporter_of(source.id)}))
      return;
    Source excused = source;
    excused.silent_after = Time::max();
    view.sources.put(std::move(excused));
  });
  return aged(std::move(view), now);
}

class Round {
 public:
  Round(Alerts& alerts, View view, std::vector<Silence> silences, const AlertRules& rules, Time now)
      : alerts_(alerts), view_(std::move(view)), silences_(std::move(silences)), rules_(rules), now_(now) {
    for (auto& [id, alert] : alerts_) {
      by_incident_[alert.incident.id] = &alert;
      if (!view_.incidents.find(alert.incident.id)) orphans_[cause_of(alert.incident)] = &alert;
    }
  }

  std::vector<Notice> run(const std::vector<Incident>& closed) {
    for (const Incident& incident : closed) orphans_[cause_of(incident)] = &follow(incident);
    view_.incidents.for_each([&](const Incident& incident) { follow(incident); });
    for (auto entry = alerts_.begin(); entry != alerts_.end();)
      entry = goes_on(entry->second) ? std::next(entry) : alerts_.erase(entry);
    return std::move(notices_);
  }

 private:
  Alert& alert_for(const Incident& incident) {
    if (const auto known = by_incident_.find(incident.id); known != by_incident_.end()) return *known->second;
    if (const auto orphan = orphans_.extract(cause_of(incident))) return *orphan.mapped();
    return alerts_.try_emplace(incident.id, Alert{.id = incident.id, .noticed = now_}).first->second;
  }

  Alert& follow(const Incident& incident) {
    for (const std::string& id : incident.merged) merged_into_[id] = incident.id;
    Alert& alert = alert_for(incident);
    if (alert.incident == incident) return alert;
    updates_[alert.id] = alert.incident.kind != incident.kind ? Phase::changed : Phase::updated;
    alert.incident = incident;
    return alert;
  }

  // Sends what is due for one alert. Returns whether it lives on.
  bool goes_on(Alert& alert) {
    const Incident& incident = alert.incident;
    const bool closed = incident.state == IncidentState::closed;
    const bool live = view_.incidents.find(incident.id) != nullptr;
    if (!live && !closed && !outlasts_its_incident(alert)) return false;
    if (is_silenced(view_, incident, silences_)) {
      end(alert, closed ? Phase::resolved : Phase::silenced);
      alert.was_silenced = true;
      return !closed;
    }
    // What broke and mended under a silence is no news when that ends.
    if (incident.state == IncidentState::open) alert.was_silenced = false;
    const bool has_lasted = incident.recovered ? *incident.recovered - incident.opened >= rules_.wait
                                               : now_ >= alert.noticed + rules_.wait;
    const bool is_due = !alert.told.empty() || ((live || closed) && has_lasted);
    if (is_due && !alert.was_silenced) {
      if (incident.state == IncidentState::open && urgency_of(incident) > alert.urgency)
        end(alert, Phase::escalated);
      const auto update = updates_.find(alert.id);
      if (update != updates_.end() && !alert.told.empty() && !closed)
        notices_.push_back({update->second, alert, alert.told});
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
    // A silent source's incident vanishes with its next report, so the alert does the lingering.
    if (reporters().contains(reporter_of(incident.subject))) {
      if (incident.state == IncidentState::open) {
        incident.state = IncidentState::recovering;
        incident.recovered = now_;
        updates_[alert.id] = Phase::updated;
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
      if (other.state == IncidentState::open &&
          std::binary_search(other.hosts.begin(), other.hosts.end(), incident.subject))
        larger = other.id;
    });
    return larger;
  }

  // Each with whether it is silent.
  const std::map<std::string, bool>& reporters() {
    if (reporters_.empty()) {
      view_.sources.for_each(
          [&](const Source& source) { reporters_[reporter_of(source.id)] |= source.silent_at(now_); });
    }
    return reporters_;
  }

  void fire(Alert& alert) {
    if (alert.told.empty()) {
      alert.kind = alert.incident.kind;
      alert.fabric = alert.incident.fabric;
      alert.urgency = urgency_of(alert.incident);
    }
    std::set<std::string> untold;
    for (const std::string& receiver : rules_.receivers) {
      if (alert.told.insert(receiver).second) untold.insert(receiver);
    }
    if (!untold.empty()) notices_.push_back({Phase::firing, alert, std::move(untold)});
  }

  void end(Alert& alert, Phase phase, const std::string& absorbed_by = "") {
    if (!alert.told.empty()) notices_.push_back({phase, alert, alert.told, absorbed_by});
    alert.told.clear();
  }

  Alerts& alerts_;
  const View view_;
  const std::vector<Silence> silences_;
  const AlertRules& rules_;
  const Time now_;
  std::map<std::string, Alert*> by_incident_;
  std::map<Cause, Alert*> orphans_;                 // those whose incident is not in the view
  std::map<std::string, std::string> merged_into_;  // by incident
  std::map<std::string, Phase> updates_;            // by alert
  std::map<std::string, bool> reporters_;
  std::vector<Notice> notices_;
};

}  // namespace

std::vector<Notice> update_alerts(Alerts& alerts, const View& view, const std::vector<Incident>& closed,
                                  std::vector<Silence> silences, const AlertRules& rules, Time now) {
  std::erase_if(silences, [&](const Silence& silence) { return !silence.holds_at(now); });
  return Round(alerts, aged_since_start(view, alerts, rules.started, now), std::move(silences), rules, now)
      .run(closed);
}

}  // namespace fabscope
