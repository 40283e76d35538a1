#include "health/incidents/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"
#include "graph/place.h"
#include "health/incidents/causes.h"
#include "health/incidents/outages.h"
#include "health/incidents/racks.h"
#include "health/incidents/together.h"
#include "health/rules/managers.h"
#include "health/rules/modules.h"
#include "health/rules/repairs.h"
#include "health/topology/inventory.h"
#include "health/topology/moves.h"

namespace fabscope {
namespace {

struct Advice {
  Remedy remedy;
  std::string action;
};

constexpr std::size_t kMostNamed = 3;

std::string and_more(std::size_t count) {
  return count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "";
}

Advice advice_after_repair(const LinkEntry& entry, const Repair& repair) {
  const std::string when = format_second(repair.time);
  if (repair.relapsed && repair.new_link) {
    return {
        Remedy::check_port,
        fmt::format("Suspect a port, and try another: the cable was replaced at {}, and the trouble is back.",
                    when)};
  }
  if (repair.relapsed) {
    return {Remedy::replace,
            fmt::format("Replace the cable: it was down until {}, as for a repair, and the trouble is "
                        "back. If this cable is new, suspect a port.",
                        when)};
  }
  if (!entry.memory->pinned.empty())
    return {Remedy::clear_counters,
            "Clear this link's counters: one is at its ceiling, and would hide new errors."};
  return {Remedy::watch,
          fmt::format("Leave it: it was down until {}, as for a repair, and has been clean since.", when)};
}

Advice cable_advice(const State& state, const LinkEntry& entry) {
  const Finding& reason = entry.link->reasons.front();
  const bool of_rate = traits(reason.code).is_of_rate;
  const std::string accept = fmt::format("If this rate is meant, run: fabscope accept {}", entry.link->id);
  if (reason.code == Reason::driver) return {Remedy::check_driver, "Read the driver's log on that host."};
  if (contains(entry.memory->logged, LogKind::adapter_health, &Logged::kind))
    return {
        Remedy::check_driver,
        "Drain the host, and check the adapter's firmware, cooling and seating before touching its cable."};
  if (reason.code == Reason::logged)
    return {Remedy::reseat,
            "Check the module that the kernel names and its cooling. Reseat it, and replace it if the line "
            "comes again."};
  if (of_rate && reason.end) {
    return {Remedy::configure, fmt::format("Check the settings of {}: it enables no more than this. {}",
                                           entry.end_name(*reason.end), accept)};
  }
  if (const auto findings = examine_modules(entry); !findings.empty() && findings.front().remedy)
    return {*findings.front().remedy,
            fmt::format("{} The evidence: {}.", findings.front().action, findings.front().note.text)};
  if (const DeviceEntry* dark =
          is_down(&entry) && reason.code != Reason::flaps ? dark_end(state, entry) : nullptr) {
    return {Remedy::check_power,
            fmt::format("Check that {} has power; if it has, reseat the cable at both ends.",
                        dark->info.host.empty() ? dark->info.title() : dark->info.host.str())};
  }
  if (const auto repair = recent_repair(state, entry)) return advice_after_repair(entry, *repair);
  for (const DeviceEntry* device : entry.joins()) {  // Nothing routes around a host's own cable.
    if (reason.code == Reason::flaps && device->info.kind == Kind::adapter) {
      return {Remedy::reseat, fmt::format("Drain {}, then reseat the cable at both ends.",
                                          device->info.host.empty() ? "the host of " + device->info.title()
                                                                    : device->info.host.str())};
    }
  }
  const bool is_ethernet = entry.fabric() == Fabric::ethernet;
  if (reason.code == Reason::flaps && is_ethernet && !entry.devices[1])
    return {Remedy::reseat,
            "Find what is at the far end, and drain it if it is a host. Then reseat the cable at both ends."};
  if (reason.code == Reason::flaps && is_ethernet)
    return {Remedy::reseat,
            "Shut the port down on its switch so that traffic takes the other paths, then reseat the cable "
            "at both ends."};
  if (reason.code == Reason::flaps)
    return {Remedy::reseat,
            "Disable the port so that jobs route around it, then reseat the cable at both ends."};
  if (const auto why = why_not_clean(*entry.link); why && entry.link->has_reason(Reason::errors))
    return {Remedy::reseat,
            fmt::format(
                "Reseat the cable at both ends; replace it if the errors go on. Cleaning will not help: {}.",
                *why)};
  if (entry.link->has_reason(Reason::errors))
    return {Remedy::clean, "Clean and reseat the cable at both ends; replace it if the errors go on."};
  if (!of_rate) return {Remedy::reseat, "Reseat the cable at both ends; replace it if the link stays down."};
  if (reason.code == Reason::speed && is_ethernet)
    return {Remedy::configure,
            "Check the speed and the auto-negotiation that are set at both ends; reseat the cable if they "
            "are right. " +
                accept};
  if (reason.code == Reason::speed)
    return {Remedy::bounce,
            "Bounce the port so that it trains again; reseat the cable if it stays slow. " + accept};
  return {Remedy::reseat, "Reseat the cable at both ends. " + accept};
}

Advice link_advice(const State& state, const LinkEntry& entry) {
  const Finding& reason = entry.link->reasons.front();
  if (!entry.is_cable()) {
    return {Remedy::check_switch,
            "This link is inside the switch and has no cable: check the switch's settings and log."};
  }
  if (reason.code == Reason::flaps && reason.end)  // only a driver names an end
    return {Remedy::bounce, "Disable the port and re-enable it; if it flaps again, have the link repaired."};
  const bool driver_asks = reason.code == Reason::driver && entry.link->status == Status::degraded;
  if (gpu_in_rack(entry)) {
    return {Remedy::reset_gpu,
            "Drain the host, read its kernel log and reset the GPU. If that does not help, reseat its "
            "compute tray."};
  }
  if (joins_gpus(entry.fabric()) || (driver_asks && entry.fabric() == Fabric::pcie)) {
    return {Remedy::reset_gpu,
            "Drain the host, read its kernel log and reset the GPU. If that does not help, reseat the GPU or "
            "its bridge."};
  }
  if (entry.fabric() == Fabric::pcie)
    return {Remedy::reseat_card,
            "Drain the host, and reseat the card and its riser. Check the slot's settings in the firmware."};
  return cable_advice(state, entry);
}

class Describer {
 public:
  Describer(const State& state, const LinkSet& links, Incident& incident)
      : state_(state), links_(links), incident_(incident), count_(counted(links.size(), "link")) {
    device_ = value_at(state.devices, incident.subject);
    name_ = device_ ? device_->info.title() : incident.subject;
  }

  void run() {
    using Is = IncidentKind;
    switch (incident_.kind) {
      case Is::link:
        return say(fmt::format("{} {}: {}", first().name(), predicate_of(first().link->status),
                               first().link->reasons.front().text),
                   link_advice(state_, first()));
      case Is::adapter:
      case Is::gpu:
      case Is::gpu_board:
      case Is::host:
      case Is::switch_: return say(shared_part_summary(), shared_part_advice());
      case Is::host_down:
      case Is::switch_down: return outage();
      case Is::outage: return shared_outage();
      case Is::moved: return moved();
      case Is::unaccounted: return unaccounted();
      case Is::nvlink_domain: return nvlink_domain();
      case Is::gpu_fabric: return gpu_fabric();
      case Is::rebooting: return rebooting();
      case Is::subnet_manager: return subnet_manager();
      case Is::name_clash:
        return say(
            fmt::format("the name {} clashes: two or more hosts report under it, with different boot ids",
                        name_),
            {Remedy::rename_host,
             "Give each of these hosts a name of its own, or its agent a --host of its own."});
      case Is::monitor_blind:
      case Is::unseen: return unread();
      case Is::storage:
      case Is::storm: break;  // no link has such a cause
    }
  }

 private:
  const LinkEntry& first() const { return **links_.begin(); }

  void say(std::string summary, Advice advice) {
    incident_.summary = std::move(summary);
    incident_.action = std::move(advice.action);
    incident_.remedy = advice.remedy;
  }

  std::string harm() const {
    const std::string cut_off =
        incident_.cut_off.empty() ? "" : fmt::format(", {} cut off", incident_.cut_off.size());
    return fmt::format("{} touched{}", counted(incident_.hosts.size(), "host"), cut_off);
  }

  // A rack's fabric manager runs on its switch trays, and not on its hosts.
  void gpu_fabric() {
    const auto is_in_a_rack = [](const DeviceEntry* device) {
      const std::string& model = device->info.model;
      return model.find("GB200") != std::string::npos || model.find("GB300") != std::string::npos;
    };
    const bool is_rack = gpu_in_rack(first()) || std::ranges::any_of(first().joins(), is_in_a_rack);
    say(fmt::format("the GPU fabric of {} is not working, on {}: {}", name_, count_,
                    first().link->reasons.back().text),
        {Remedy::check_fabric_manager,
         is_rack
             ? "Check the rack's NVLink switch trays and the fabric manager on them before touching any GPU."
             : "Check the host's fabric manager service and its log before touching any GPU."});
  }

  void nvlink_domain() {
    std::set<std::string, decltype(&port_less)> numbers(port_less);
    std::set<const DeviceEntry*> gpus;
    const LinkEntry* flagged = nullptr;
    for (const LinkEntry* entry : links_) {
      const DeviceEntry* gpu = *gpus.insert(gpu_in_rack(*entry)).first;
      if (const std::string& number = ailment_of(*entry, *gpu); !number.empty()) numbers.insert(number);
      if (!flagged && gpu_of_fabric_fault(*entry)) flagged = entry;
    }
    const std::string where =
        fmt::format("{} of {} in {}{}", counted(gpus.size(), "GPU"), counted(hosts_at(links_).size(), "host"),
                    (*gpus.begin())->info.placement.domain.empty() ? "" : "the NVLink domain ", name_);
    const Advice of_manager{
        Remedy::check_fabric_manager,
        "Check the rack's fabric manager (NMX-C, on the leading switch tray), its partitions and the switch "
        "trays' power, before touching any compute tray."};
    const auto links_of_one = std::ranges::count_if(
        (*gpus.begin())->links, [](const LinkEntry* entry) { return gpu_in_rack(*entry); });
    const bool is_all = std::ssize(numbers) >= links_of_one;
    if (flagged && (numbers.empty() || is_all))
      return say(
          fmt::format("the fabric is not working for {}: {}", where, flagged->link->reasons.back().text),
          of_manager);
    if (is_all)
      return say(fmt::format("all NVLinks are in trouble on {}: {}", where, symptoms()), of_manager);
    say(fmt::format("NVLink{} {} {} in trouble on {}: {}", numbers.size() == 1 ? "" : "s", joined(numbers),
                    numbers.size() == 1 ? "is" : "are", where, symptoms()),
        {Remedy::check_switch_tray,
         "Suspect the switch tray that these links lead to, or its cable cartridge. Check the trays' power "
         "and "
         "health (nv show system health) and the rack's manager, before touching any compute tray."});
  }

  void rebooting() {
    const Unit& unit = *state_.units.find(unit_of_subject(state_, incident_.subject));
    say(fmt::format("{} keeps rebooting: {} since {}{}", name_, counted(unit.reboots.size(), "time"),
                    format_second(unit.reboots.front()), unit.away_since ? ", and is down now" : ""),
        {Remedy::check_power, "Read its log, and check its power and cooling."});
  }

  void moved() {
    std::vector<std::string> moves;
    for (const LinkEntry* entry : links_) {
      if (moves.size() < kMostNamed) moves.push_back(describe_move(state_, *entry));
    }
    say(fmt::format("{}{}", fmt::join(moves, "; "), and_more(links_.size())),
        {Remedy::move_back, fmt::format("Put {} back. If the new place is meant, run: fabscope accept {}",
                                        links_.size() > 1 ? "the cables" : "the cable", first().link->id)});
  }

  void unaccounted() {
    const std::vector<Failure> items = state_.unaccounted.of(incident_.subject);
    std::vector<std::string_view> texts;
    for (std::size_t i = 0; i < std::min(items.size(), kMostNamed); ++i) texts.push_back(items[i].text);
    say(fmt::format("unaccounted for: {}{}", fmt::join(texts, "; "), and_more(items.size())),
        {Remedy::check_hardware,
         "Read the host's kernel log, and check the card, its driver and its cable. If it is meant to be so, "
         "state that under [hosts] in the configuration."});
  }

  // " in rack B07", if the site has said where all of them stand.
  std::string where(const std::vector<Member>& members) const {
    const std::string shared = shared_place(mapped(members, [&](const Member& member) {
      const DeviceSet* inside = member.is_switch ? nullptr : value_at(state_.hosts, member.id);
      const DeviceEntry* device =
          inside && !inside->empty() ? *inside->begin() : value_at(state_.devices, member.id);
      return device ? Place::in(device->info.details) : Place{};
    }));
    return shared.empty() ? "" : " in " + shared;
  }

  void shared_outage() {
    std::vector<Member> away = incident_.members;
    std::erase_if(away, [](const Member& member) { return member.back.has_value(); });
    const std::string all = name_members(incident_.members) + where(incident_.members);
    if (away.empty()) {
      return say(fmt::format("{} have returned; {} not back: {}", all, count_,
                             name_links(state_, incident_.still_bad)),
                 training_advice());
    }
    const std::size_t back = incident_.members.size() - away.size();
    say(back == 0 ? fmt::format("{} went down together: {} lost, {}", all, count_, harm())
                  : fmt::format("{} of {} that went down together{} {} back; not yet: {}", back,
                                incident_.members.size(), where(incident_.members), back == 1 ? "is" : "are",
                                name_members(away)),
        {Remedy::check_power,
         "Check the power and cooling that they share, and any switch that they all hang on, before touching "
         "any cable."});
  }

  Advice training_advice() const {
    return {Remedy::reseat, fmt::format("Links take a while to train. Reseat those that are not up in {}.",
                                        format_duration(state_.limits(first()).reboot_grace))};
  }

  void outage() {
    const bool is_switch = incident_.kind == IncidentKind::switch_down;
    const char* what = is_switch ? "switch" : "host";
    const bool away = state_.units.away_since(unit_of_subject(state_, incident_.subject)).has_value();
    if (!away && !is_switch && links_.size() == 1 && incident_.links.size() == 1 &&
        dark_host(state_, first())) {
      return say(
          fmt::format("host {} is down, or has lost its last cable: {}", name_, first().name()),
          {Remedy::check_power, "Check the host's power and console. If it is up, reseat that cable."});
    }
    if (!away && (!is_switch || (device_ && state_.sees(*device_)))) {
      return say(fmt::format("{} {} {}; {} not back: {}", what, name_,
                             incident_.rebooted ? "has rebooted" : "has returned", count_,
                             name_links(state_, incident_.still_bad)),
                 training_advice());
    }
    const auto down = static_cast<std::size_t>(std::ranges::count_if(links_, is_down));
    const std::string placed = name_ + where({{incident_.subject, name_, is_switch}});
    say(is_switch ? fmt::format("switch {}{} is down or cut off: {} down, {} unseen, {}", placed,
                                other_switches(), counted(down, "link"), links_.size() - down, harm())
                  : fmt::format("host {} is down or rebooting: {} lost", placed, count_),
        {Remedy::check_power,
         fmt::format("Check the {}'s power and console before touching any cable.", what)});
  }

  std::string other_switches() const {
    std::map<const DeviceEntry*, std::size_t> shares;
    for (const LinkEntry* entry : links_) {
      for (const DeviceEntry* device : entry->joins()) {
        if (device != device_ && device->is_switch() && !state_.sees(*device)) ++shares[device];
      }
    }
    std::vector<Member> behind;
    for (const auto& [device, share] : shares) {
      // One that has most of its links in another incident is a loss of its own.
      if (2 * share >= device->links.size())
        behind.push_back({.name = device->info.title(), .is_switch = true});
    }
    sort_by(behind, &Member::name);
    return behind.empty() ? "" : fmt::format(", with {} out of reach behind it,", name_members(behind));
  }

  // "3 failed (down), 1 degraded (errors)"
  std::string symptoms() const {
    std::map<std::string, int> counts;
    for (const LinkEntry* entry : links_)
      ++counts[fmt::format("{} ({})", name_of(entry->link->status),
                           name_of(entry->link->reasons.front().code))];
    return joined(
        mapped(counts, [](const auto& kind) { return fmt::format("{} {}", kind.second, kind.first); }));
  }

  bool is_off_the_bus() const {
    return incident_.kind != IncidentKind::switch_ && contains(links_, Fabric::pcie, &LinkEntry::fabric);
  }

  std::string shared_part_summary() const {
    const IncidentKind kind = incident_.kind;
    if (is_off_the_bus() && kind == IncidentKind::gpu_board)
      return fmt::format("all GPUs of {} have left the PCIe bus: {}", name_, symptoms());
    if (is_off_the_bus()) return fmt::format("{} has lost its PCIe link: {}", name_, symptoms());
    const std::size_t all = incident_.links.size();
    const bool together = std::ranges::all_of(links_, [&](const LinkEntry* entry) {
      const Onset onset = onset_of(*entry);
      return onset.well_at &&
             std::chrono::abs(onset.time - incident_.opened) <= state_.limits(*entry).recovering;
    });
    return fmt::format("{} {} links of {}{} {}: {}{}", all, name_of(incident_.fabric),
                       kind == IncidentKind::gpu_board ? "the GPUs of "
                       : kind == IncidentKind::switch_ ? "switch "
                       : kind == IncidentKind::host    ? "host "
                                                       : "",
                       name_, together ? "went bad together" : "are in trouble",
                       links_.size() < all ? "still " : "", symptoms());
  }

  Advice shared_part_advice() const {
    const IncidentKind kind = incident_.kind;
    // When the rest have come back, the part that they share is no longer the suspect.
    if (links_.size() == 1 && first().link->status != Status::unknown) {
      Advice advice = link_advice(state_, first());
      return {advice.remedy, fmt::format("Only {} is left. {}", first().name(), advice.action)};
    }
    if (is_off_the_bus() && kind != IncidentKind::gpu_board)
      return {Remedy::reseat_card, "Drain the host, read its kernel log, and reseat the card and its riser."};
    if (kind == IncidentKind::gpu) {
      return {Remedy::reset_gpu,
              "Drain the host, read its kernel log and reset the GPU. If that does not help, have the GPU "
              "replaced."};
    }
    if (is_inside_host(incident_.fabric))
      return {
          Remedy::check_board,
          "Drain the host and read its kernel log: suspect the switch or the board that these links share."};
    if (kind == IncidentKind::switch_) {
      return {Remedy::check_switch,
              "Read the switch's log, and check its temperature, its modules and the bundle that these "
              "cables share, before replacing any cable."};
    }
    return {Remedy::check_driver,
            "Read the host's kernel log, and check the driver and firmware of its adapters, before touching "
            "any cable."};
  }

  void mismanagement(const Management& subnet) {
    const std::string since = format_second(*subnet.amiss_since);
    const std::string stuck = links_.empty() ? "" : fmt::format("; {} with signal but not activated", count_);
    const auto name = [&](const Manager& manager) { return manager_name(state_, manager.port); };
    if (const std::vector<Manager> masters = subnet.masters(); !masters.empty()) {
      return say(
          fmt::format("{} has had {} master subnet managers since {}, on {}{}", name_, masters.size(), since,
                      joined(mapped(masters, name)), stuck),
          {Remedy::check_subnet_manager,
           "Stop all but one. Managers that do not yield to each other usually differ in their SM_Key."});
    }
    const std::string last =
        subnet.last_master ? "; the last ran on " + manager_name(state_, *subnet.last_master) : "";
    say(fmt::format("{} has had no master subnet manager since {}{}{}", name_, since, last, stuck),
        {Remedy::check_subnet_manager,
         "Start the subnet manager, or restart one that hangs. Until then no port is activated, and no route "
         "goes around a failed link."});
  }

  void subnet_manager() {
    const SourceEntry* source = value_at(state_.sources, incident_.subject);
    const Management* subnet = source ? mismanaged(source->info) : nullptr;
    if (subnet) return mismanagement(*subnet);
    if (source && std::ranges::none_of(source->links, is_active)) {
      return say(fmt::format("no subnet manager has activated {}: {} with signal and no traffic, {}", name_,
                             count_, harm()),
                 {Remedy::check_subnet_manager,
                  "Start the subnet manager, or read its log (sminfo names it). No cable is at fault."});
    }
    say(fmt::format("{} with signal but not activated: {}", count_, name_links(state_, incident_.still_bad)),
        {Remedy::check_subnet_manager,
         "Check that a subnet manager is running (sminfo) and read its log. If it is well, bounce these "
         "ports."});
  }

  // The names of those at these links that this source has asked in vain.
  std::vector<std::string> unread_switches() const {
    const SourceEntry* source = value_at(state_.sources, incident_.subject);
    if (!source) return {};
    std::vector<std::string> names;
    for (const Failure& failure : source->info.coverage.failures) {
      const DeviceEntry* device =
          failure.code == kSwitchUnread ? value_at(state_.devices, failure.device) : nullptr;
      if (device &&
          std::ranges::any_of(device->links, [&](LinkEntry* entry) { return links_.contains(entry); }))
        names.push_back(device->info.display_name());
    }
    sort_unique(names);
    return names;
  }

  void unread() {
    if (incident_.kind == IncidentKind::monitor_blind) {
      say(fmt::format("source {} cannot see its fabric: {} unknown", name_, count_),
          {Remedy::check_monitor,
           !state_.sources.contains(name_) ? "Check that the host is up, and that its agent is running."
           : state_.source(name_).is_sweep() && incident_.fabric == Fabric::ethernet
               ? "Check the management network to the switches, and their credentials; /api/v1/coverage has "
                 "the cause."
           : state_.source(name_).is_sweep()
               ? "Check the monitoring host's own port and cable; /api/v1/coverage has the cause."
               : "Check the driver and the kernel log on that host; /api/v1/coverage has the cause."});
    } else if (device_ && !device_->is_switch()) {
      say(fmt::format("{} is no longer seen: {} unknown", name_, count_),
          {Remedy::check_driver, "Check that it is still on the host's PCIe bus, and read the kernel log."});
    } else if (const std::vector<std::string> switches = unread_switches(); !switches.empty()) {
      say(fmt::format("{} at {}{} could not be read", count_,
                      joined(std::span(switches).first(std::min(switches.size(), kMostNamed))),
                      and_more(switches.size())),
          {Remedy::check_monitor,
           "Check the management network and the SNMP agent there; coverage has the cause."});
    } else {
      say(fmt::format("{} {} {} could not be read", count_, device_ ? "at or behind" : "of source", name_),
          {Remedy::check_monitor, "See coverage for what did not answer."});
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
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(ids.size(), kMostNamed); ++i) {
    const LinkEntry* found = state.find_link(ids[i]);
    names.push_back(found ? found->name() : ids[i]);
  }
  std::sort(names.begin(), names.end());
  return fmt::format("{}{}", fmt::join(names, ", "), and_more(ids.size()));
}

}  // namespace fabscope
