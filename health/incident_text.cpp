#include "health/incident_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/text.h"
#include "health/causes.h"
#include "health/modules.h"
#include "health/repairs.h"
#include "health/together.h"

namespace fabscope {
namespace {

struct Advice {
  std::string remedy;
  std::string action;
};

Advice advice_after_repair(const LinkEntry& entry, Repair repair) {
  const std::string when = format_time(*entry.memory->repaired);
  const auto is_new = [&](const Fitted& fitted) {
    return fitted.replaced >= *entry.memory->repaired - kSameRound;
  };
  if (repair == Repair::failed &&
      std::any_of(entry.link->modules.begin(), entry.link->modules.end(), is_new)) {
    return {
        "check_port",
        fmt::format("Suspect a port, and try another: the cable was replaced at {}, and the trouble is back.",
                    when)};
  }
  if (repair == Repair::failed) {
    return {"replace",
            fmt::format("Replace the cable: it was down until {}, as for a repair, and the trouble is "
                        "back. If this cable is new, suspect a port.",
                        when)};
  }
  if (!entry.memory->pinned.empty())
    return {"clear_counters",
            "Clear this link's counters: one is at its ceiling, and would hide new errors."};
  return {"watch",
          fmt::format("Leave it: it was down until {}, as for a repair, and has been clean since.", when)};
}

Advice cable_advice(const State& state, const LinkEntry& entry) {
  const Finding& reason = entry.link->reasons.front();
  const bool of_rate = reason.code == "width" || reason.code == "speed" || reason.code == "below_peers";
  const std::string accept = fmt::format("If this rate is meant, run: fabscope accept {}", entry.link->id);
  if (reason.code == "driver") return {"check_driver", "Read the driver's log on that host."};
  if (of_rate && reason.end) {
    return {"configure", fmt::format("Check the settings of {}: it enables no more than this. {}",
                                     entry.end_name(*reason.end), accept)};
  }
  if (const auto findings = examine_modules(entry); !findings.empty() && !findings.front().remedy.empty())
    return {findings.front().remedy,
            fmt::format("{} The evidence: {}.", findings.front().action, findings.front().note.text)};
  if (const DeviceEntry* dark =
          is_down(&entry) && reason.code != "flaps" ? dark_end(state, entry) : nullptr) {
    return {"check_power",
            fmt::format("Check that {} has power; if it has, reseat the cable at both ends.",
                        dark->info.host.empty() ? dark->info.display_name() : dark->info.host)};
  }
  if (const Repair repair = repair_of(state, entry); repair != Repair::none)
    return advice_after_repair(entry, repair);
  if (reason.code == "flaps")
    return {"reseat", "Disable the port so that jobs route around it, then reseat the cable at both ends."};
  if (const auto why = why_not_clean(*entry.link); why && entry.link->has_reason("errors"))
    return {"reseat",
            fmt::format(
                "Reseat the cable at both ends; replace it if the errors go on. Cleaning will not help: {}.",
                *why)};
  if (entry.link->has_reason("errors"))
    return {"clean", "Clean and reseat the cable at both ends; replace it if the errors go on."};
  if (!of_rate) return {"reseat", "Reseat the cable at both ends; replace it if the link stays down."};
  if (reason.code == "speed")
    return {"bounce",
            "Bounce the port so that it trains again; reseat the cable if it stays slow. " + accept};
  return {"reseat", "Reseat the cable at both ends. " + accept};
}

Advice link_advice(const State& state, const LinkEntry& entry) {
  const Finding& reason = entry.link->reasons.front();
  if (!entry.is_cable()) {
    return {"check_switch",
            "This link is inside the switch and has no cable: check the switch's SHARP settings and log."};
  }
  if (reason.code == "flaps" && reason.end)  // only a driver names an end
    return {"bounce", "Disable the port and re-enable it; if it flaps again, have the link repaired."};
  if (joins_gpus(entry.link->wire.fabric)) {
    return {"reset_gpu",
            "Drain the host, read its kernel log and reset the GPU. If that does not help, reseat the GPU or "
            "its bridge."};
  }
  if (entry.link->wire.fabric == Fabric::pcie)
    return {"reseat_card",
            "Drain the host, and reseat the card and its riser. Check the slot's settings in the firmware."};
  return cable_advice(state, entry);
}

class Describer {
 public:
  Describer(const State& state, const LinkSet& links, Incident& incident)
      : state_(state), links_(links), incident_(incident), count_(counted(links.size(), "link")) {
    if (const auto found = state.devices.find(incident.subject); found != state.devices.end())
      device_ = &found->second;
    name_ = device_ ? device_->info.display_name() : incident.subject;
  }

  void run() {
    const std::string& kind = incident_.kind;
    if (kind == "link") {
      say(fmt::format("{} is {}: {}", first().name(), name_of(first().link->status),
                      first().link->reasons.front().text),
          link_advice(state_, first()));
    } else if (is_outage(kind)) {
      outage();
    } else if (is_shared_part(kind)) {
      say(shared_part_summary(), shared_part_advice());
    } else if (kind == "gpu_fabric") {
      say(fmt::format("the GPU fabric of {} is not working, on {}: {}", name_, count_,
                      first().link->reasons.back().text),
          {"check_fabric_manager",
           "Check the host's fabric manager service and its log before touching any GPU."});
    } else if (kind == "rebooting") {
      const Unit& unit = state_.units.at(unit_of_subject(state_, incident_.subject));
      say(fmt::format("{} keeps rebooting: {} since {}{}", name_, counted(unit.reboots.size(), "time"),
                      format_time(unit.reboots.front()), unit.away_since ? ", and is down now" : ""),
          {"check_power", "Read its log, and check its power and cooling."});
    } else if (kind == "subnet_manager") {
      subnet_manager();
    } else {
      unread();
    }
  }

 private:
  const LinkEntry& first() const { return **links_.begin(); }

  void say(std::string summary, Advice advice) {
    incident_.summary = std::move(summary);
    incident_.action = std::move(advice.action);
    incident_.remedy = std::move(advice.remedy);
  }

  std::string harm() const {
    const std::string cut_off =
        incident_.cut_off.empty() ? "" : fmt::format(", {} cut off", incident_.cut_off.size());
    return fmt::format("{} touched{}", counted(incident_.hosts.size(), "host"), cut_off);
  }

  void outage() {
    const bool is_switch = incident_.kind == "switch_down";
    const char* what = is_switch ? "switch" : "host";
    const auto unit = state_.units.find(unit_of_subject(state_, incident_.subject));
    const bool away = unit != state_.units.end() && unit->second.away_since;
    if (!away && (!is_switch || (device_ && !device_->sightings.empty()))) {
      return say(fmt::format("{} {} {}; {} not back: {}", what, name_,
                             incident_.rebooted ? "has rebooted" : "has returned", count_,
                             name_links(state_, incident_.still_bad)),
                 {"reseat", fmt::format("Links take a while to train. Reseat those that are not up in {}.",
                                        format_duration(state_.limits(first()).reboot_grace))});
    }
    const auto down = static_cast<std::size_t>(std::count_if(links_.begin(), links_.end(), is_down));
    say(is_switch ? fmt::format("switch {}{} is down or cut off: {} down, {} unseen, {}", name_,
                                other_switches(), counted(down, "link"), links_.size() - down, harm())
                  : fmt::format("host {} is down or rebooting: {} lost", name_, count_),
        {"check_power", fmt::format("Check the {}'s power and console before touching any cable.", what)});
  }

  std::string other_switches() const {
    std::map<const DeviceEntry*, std::size_t> shares;
    for (const LinkEntry* entry : links_) {
      for (const DeviceEntry* device : entry->devices) {
        if (device && device != device_ && device->is_switch() && device->sightings.empty()) ++shares[device];
      }
    }
    // One that has most of its links in another incident is a loss of its own.
    std::erase_if(shares, [](const auto& share) { return 2 * share.second < share.first->links.size(); });
    return shares.empty() ? "" : fmt::format(", with {} more,", shares.size());
  }

  // "3 failed (down), 1 degraded (errors)"
  std::string symptoms() const {
    std::map<std::string, int> counts;
    for (const LinkEntry* entry : links_)
      ++counts[fmt::format("{} ({})", name_of(entry->link->status), entry->link->reasons.front().code)];
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [symptom, count] : counts) parts.push_back(fmt::format("{} {}", count, symptom));
    return fmt::format("{}", fmt::join(parts, ", "));
  }

  bool is_off_the_bus() const {
    return incident_.kind != "switch" &&
           std::any_of(links_.begin(), links_.end(),
                       [](const LinkEntry* entry) { return entry->link->wire.fabric == Fabric::pcie; });
  }

  std::string shared_part_summary() const {
    const std::string& kind = incident_.kind;
    if (is_off_the_bus()) return fmt::format("{} has lost its PCIe link: {}", name_, symptoms());
    const std::size_t all = incident_.links.size();
    const bool together = std::all_of(links_.begin(), links_.end(), [&](const LinkEntry* entry) {
      const Onset onset = onset_of(*entry);
      return onset.well_at &&
             std::chrono::abs(onset.time - incident_.opened) <= state_.limits(*entry).recovering;
    });
    return fmt::format("{} {} links of {}{} {}: {}{}", all, name_of(incident_.fabric),
                       kind == "gpu_board"                  ? "the GPUs of "
                       : kind == "switch" || kind == "host" ? kind + " "
                                                            : "",
                       name_, together ? "went bad together" : "are in trouble",
                       links_.size() < all ? "still " : "", symptoms());
  }

  Advice shared_part_advice() const {
    const std::string& kind = incident_.kind;
    // When the rest have come back, the part that they share is no longer the suspect.
    if (links_.size() == 1 && first().link->status != Status::unknown) {
      Advice advice = link_advice(state_, first());
      return {advice.remedy, fmt::format("Only {} is left. {}", first().name(), advice.action)};
    }
    if (is_off_the_bus())
      return {"reseat_card", "Drain the host, read its kernel log, and reseat the card and its riser."};
    if (kind == "gpu") {
      return {"reset_gpu",
              "Drain the host, read its kernel log and reset the GPU. If that does not help, have the GPU "
              "replaced."};
    }
    if (is_inside_host(incident_.fabric))
      return {
          "check_board",
          "Drain the host and read its kernel log: suspect the switch or the board that these links share."};
    if (kind == "switch") {
      return {"check_switch",
              "Read the switch's log, and check its temperature, its modules and the bundle that these "
              "cables share, before replacing any cable."};
    }
    return {"check_driver",
            "Read the host's kernel log, and check the driver and firmware of its adapters, before touching "
            "any cable."};
  }

  void subnet_manager() {
    const auto source = state_.sources.find(incident_.subject);
    const bool whole =
        source != state_.sources.end() &&
        std::none_of(source->second.links.begin(), source->second.links.end(),
                     [](const LinkEntry* entry) { return entry->link->state == PortState::up; });
    if (whole) {
      return say(fmt::format("no subnet manager has activated {}: {} with signal and no traffic, {}", name_,
                             count_, harm()),
                 {"check_subnet_manager",
                  "Start the subnet manager, or read its log (sminfo names it). No cable is at fault."});
    }
    say(fmt::format("{} with signal but not activated: {}", count_, name_links(state_, incident_.still_bad)),
        {"check_subnet_manager",
         "Check that a subnet manager is running (sminfo) and read its log. If it is well, bounce these "
         "ports."});
  }

  void unread() {
    if (incident_.kind == "monitor_blind") {
      say(fmt::format("source {} cannot see its fabric: {} unknown", name_, count_),
          {"check_monitor",
           !state_.sources.contains(name_) ? "Check that the host is up, and that its agent is running."
           : host_of_source(name_).empty()
               ? "Check the monitoring host's own port and cable; coverage has the cause."
               : "Check the driver and the kernel log on that host; coverage has the cause."});
    } else if (device_ && !device_->is_switch()) {
      say(fmt::format("{} is no longer seen: {} unknown", name_, count_),
          {"check_driver", "Check that it is still on the host's PCIe bus, and read the kernel log."});
    } else {
      say(fmt::format("{} {} {} could not be read", count_, device_ ? "at or behind" : "of source", name_),
          {"check_monitor", "See coverage for what did not answer."});
    }
  }

  const State& state_;
  const LinkSet& links_;
  Incident& incident_;
  std::string count_;
  const DeviceEntry* device_ = nullptr;
  std::string name_;
};

}  // namespace

void describe_incident(const State& state, const LinkSet& links, Incident& incident) {
  Describer(state, links, incident).run();
}

std::string name_links(const State& state, const std::vector<std::string>& ids) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(ids.size(), kMostNamed); ++i) {
    const auto found = state.links.find(ids[i]);
    names.push_back(found != state.links.end() ? found->second.name() : ids[i]);
  }
  std::sort(names.begin(), names.end());
  return fmt::format("{}{}", fmt::join(names, ", "),
                     ids.size() > kMostNamed ? fmt::format(" and {} more", ids.size() - kMostNamed) : "");
}

}  // namespace fabscope
