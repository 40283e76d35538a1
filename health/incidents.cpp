#include "health/incidents.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "health/incident_facts.h"
#include "health/incident_text.h"
#include "health/together.h"

namespace fabscope {
namespace {

using Cause = Causes::value_type;

// Gives each cause its incident, so that one which grows, shrinks or is better understood keeps its id.
class Reconciler {
 public:
  explicit Reconciler(State& state)
      : state_(state), before_(state.view.incidents), causes_(find_causes(state)) {}

  void run() {
    std::vector<const Incident*> live;
    before_.for_each([&](const Incident& old) { live.push_back(&old); });
    std::stable_sort(live.begin(), live.end(),
                     [](const Incident* a, const Incident* b) { return a->opened < b->opened; });
    std::vector<const Incident*> strays;
    for (const Incident* old : live) {
      const CauseKey key{old->kind, old->subject};
      if (has_expired(state_, *old)) {
        close(*old, "closed");
      } else if (causes_.contains(key)) {
        absorb(*old, key);
      } else {
        strays.push_back(old);
      }
    }
    for (const Incident* old : strays) settle(*old);
    for (const auto& [key, links] : causes_) {
      const auto owner = owners_.find(key);
      Incident incident = owner != owners_.end() ? std::move(owner->second) : open(key);
      refresh_incident(state_, key, links, incident);
      publish(std::move(incident));
    }
  }

 private:
  Incident open(const CauseKey& key) const {
    Incident incident{.opened = state_.now()};
    // An incident that has since changed its kind may have opened with this one's, at this very time.
    for (Time salt = incident.opened; incident.id.empty() || before_.find(incident.id); salt += Duration{1})
      incident.id = incident_id(key.first, key.second, salt);
    if (const auto origin = origins_.find(key); origin != origins_.end())
      add_milestone(incident, state_.now(), origin->second);
    return incident;
  }

  // The first to come keeps its id. A later one was never a cause of its own, and so is not kept as closed.
  void absorb(const Incident& old, const CauseKey& key) {
    const auto [found, added] = owners_.try_emplace(key, old);
    if (added) return;
    Incident& owner = found->second;
    owner.opened = std::min(owner.opened, old.opened);
    owner.merged.push_back(old.id);
    owner.merged.insert(owner.merged.end(), old.merged.begin(), old.merged.end());
    state_.view.incidents.erase(old.id);
    state_.changes.incidents.insert(old.id);
  }

  // Of an incident whose kind and subject are no cause now.
  void settle(const Incident& old) {
    if (const CauseKey again{"rebooting", old.subject}; is_outage(old.kind) && causes_.contains(again))
      return absorb(old, again);
    const auto exists = [&](const std::string& id) { return state_.links.contains(id); };
    if (!old.links.empty() && std::none_of(old.links.begin(), old.links.end(), exists))
      return close(old, "closed: its links have been moved, replaced or forgotten");

    std::map<CauseKey, std::size_t> heirs;
    if (old.state == IncidentState::open) {
      for (const std::string& id : old.peak.summary.empty() ? old.links : old.still_bad) {
        if (const Cause* cause = cause_of(id)) ++heirs[cause->first];
      }
    }
    if (!heirs.empty()) {
      const auto main = std::max_element(heirs.begin(), heirs.end(),
                                         [](const auto& a, const auto& b) { return a.second < b.second; });
      const Cause& cause = *causes_.find(main->first);
      const bool wider = scope_of(cause.first.first) > scope_of(old.kind);
      if (wider ? was_first_sign(old, cause) : was_misread(old, cause)) return absorb(old, cause.first);
      if (wider) return hold(old, cause.first);
    }
    for (const auto& heir : heirs)
      origins_[heir.first] = fmt::format("left over from incident {}: {}", old.id, old.peak.summary);
    recover(old);
  }

  const Cause* cause_of(const std::string& link) {
    if (claims_.empty()) {
      for (const Cause& cause : causes_) {
        for (const LinkEntry* entry : cause.second) {
          if (!entry->is_troubled()) continue;
          const Cause*& known = claims_[entry->link->id];
          if (!known || scope_of(cause.first.first) < scope_of(known->first.first)) known = &cause;
        }
      }
    }
    const auto found = claims_.find(link);
    return found != claims_.end() ? found->second : nullptr;
  }

  bool began_with(const Incident& old, const LinkSet& links) const {
    const LinkEntry& last = **std::max_element(
        links.begin(), links.end(),
        [](const LinkEntry* a, const LinkEntry* b) { return onset_of(*a).time < onset_of(*b).time; });
    return is_together(old.opened, onset_of(last), state_.limits(last));
  }

  // As opposed to a fault of its own, which the wider cause only hides.
  bool was_first_sign(const Incident& old, const Cause& cause) const {
    const std::string& kind = cause.first.first;
    if (is_shared_part(kind)) return true;
    if (!began_with(old, cause.second)) return false;
    if (is_blind_spot(kind)) {
      // The cable through which we look is the one link that an agent still reads.
      return old.kind == "unseen" || (old.kind == "link" && is_down(&state_.links.at(old.links.front())));
    }
    return kind == "gpu_fabric" || old.severity == Status::failed || old.severity == Status::unknown;
  }

  // As opposed to a cause that is over, and has left some of its links behind.
  bool was_misread(const Incident& old, const Cause& cause) {
    const bool taken = owners_.contains(cause.first);
    const auto was_its_own = [&](const LinkEntry* entry) {
      return std::binary_search(old.links.begin(), old.links.end(), entry->link->id);
    };
    if (!taken && old.kind == cause.first.first &&
        std::all_of(cause.second.begin(), cause.second.end(), was_its_own))
      return true;
    return ((!taken && old.kind != "monitor_blind") || began_with(old, cause.second)) &&
           std::all_of(old.links.begin(), old.links.end(),
                       [&](const std::string& id) { return cause_of(id) != nullptr; });
  }

  // It stays open, to go on when its links can be judged again.
  void hold(Incident incident, const CauseKey& key) {
    const auto device = state_.devices.find(key.second);
    std::string text =
        fmt::format("hidden by {} of {}", key.first,
                    device != state_.devices.end() ? device->second.info.display_name() : key.second);
    if (!incident.timeline.empty() && incident.timeline.back().text == text) return;
    add_milestone(incident, state_.now(), std::move(text));
    publish(std::move(incident));
  }

  void recover(Incident incident) {
    const bool was_open = incident.state == IncidentState::open;
    recover_incident(state_, incident);
    if (was_open) {
      add_milestone(incident, state_.now(),
                    incident.still_bad.empty()
                        ? "recovered"
                        : "over, but for faults of their own: " + name_links(state_, incident.still_bad));
    }
    publish(std::move(incident));
  }

  void close(Incident incident, const char* why) {
    recover_incident(state_, incident);
    incident.state = IncidentState::closed;
    add_milestone(incident, state_.now(), why);
    publish(std::move(incident));
  }

  void publish(Incident incident) {
    const Incident* old = before_.find(incident.id);
    publish_incident(state_, std::move(incident), old);
  }

  State& state_;
  const SharedMap<Incident> before_;
  const Causes causes_;
  std::map<CauseKey, Incident> owners_;
  std::map<CauseKey, std::string> origins_;                    // the first line of a leftover's timeline
  std::unordered_map<std::string_view, const Cause*> claims_;  // by link; filled when first needed
};

}  // namespace

void publish_incident(State& state, Incident incident, const Incident* old) {
  if (old && *old == incident) return;
  // A single link's story is told by its status events.
  if ((!old || old->state != incident.state || old->kind != incident.kind) && incident.kind != "link")
    state.record("incident",
                 fmt::format("{} {}: {}", incident.id, name_of(incident.state), incident.summary));
  state.changes.incidents.insert(incident.id);
  if (incident.state == IncidentState::closed) {
    state.view.incidents.erase(incident.id);
    state.changes.closed_incidents.push_back(std::move(incident));
  } else {
    state.view.incidents.put(std::move(incident));
  }
}

void update_incidents(State& state) { Reconciler(state).run(); }

}  // namespace fabscope
