#include "health/incident_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/text.h"
#include "health/reboots.h"

namespace fabscope {
namespace {

bool is_down(const LinkEntry* entry) { return entry->link.state == PortState::down; }

std::string link_action(const LinkEntry& entry) {
  const Finding& reason = entry.link.reasons.front();
  if (!entry.is_cable())
    return "This link is inside the switch and has no cable: check the switch's SHARP settings and log.";
  if (reason.code == "flaps" && reason.end)  // only a driver names an end
    return "Disable the port and re-enable it; if it flaps again, have the link repaired.";
  if (joins_gpus(entry.link.wire.fabric))
    return "Drain the host, read its kernel log and reset the GPU. If that does not help, reseat the GPU or "
           "its bridge.";
  if (entry.link.wire.fabric == Fabric::pcie)
    return "Drain the host, and reseat the card and its riser. Check the slot's settings in the firmware.";
  if (reason.code == "driver") return "Read the driver's log on that host.";
  if (reason.code == "flaps")
    return "Disable the port so that jobs route around it, then reseat or replace the cable.";
  if (reason.code == "errors")
    return "Clean and reseat the cable at both ends; replace it if the errors go on.";
  if (entry.link.status == Status::failed)
    return "Check that the far end has power, then reseat or replace the cable.";
  return fmt::format("Reseat or replace the cable. If this rate is meant, run: fabscope accept {}",
                     entry.link.id);
}

}  // namespace

void describe_incident(const State& state, const LinkSet& links, Incident& incident) {
  const std::string& kind = incident.kind;
  const auto device = state.devices.find(incident.subject);
  const std::string name =
      device != state.devices.end() ? device->second.info.display_name() : incident.subject;
  const auto down = static_cast<std::size_t>(std::count_if(links.begin(), links.end(), is_down));
  if (kind == "link") {
    const LinkEntry& entry = **links.begin();
    incident.summary = fmt::format("{} is {}: {}", entry.name(), name_of(entry.link.status),
                                   entry.link.reasons.front().text);
    incident.action = link_action(entry);
  } else if (kind == "switch_down") {
    incident.summary =
        fmt::format("switch {} is down or cut off: {} down, {} unseen, {} touched", name,
                    counted(down, "link"), links.size() - down, counted(incident.hosts.size(), "host"));
    incident.action = "Check the switch's power and console before touching any cable.";
  } else if (kind == "host_down") {
    incident.summary =
        fmt::format("host {} is down or rebooting: {} lost", name, counted(links.size(), "link"));
    incident.action = "Check the host's power and console before touching any cable.";
  } else if (kind == "gpu") {
    const Link& first = (*links.begin())->link;
    const std::string why = first.reasons.front().text;
    incident.summary = fmt::format("all {} {} links of {} are in trouble; the first is {}: {}", links.size(),
                                   name_of(first.wire.fabric), name, name_of(first.status), why);
    incident.action =
        "Drain the host, read its kernel log and reset the GPU. If that does not help, have the GPU "
        "replaced.";
  } else if (kind == "gpu_fabric") {
    incident.summary = fmt::format("the GPU fabric of {} is not working, on {}: {}", name,
                                   counted(links.size(), "link"), (*links.begin())->link.reasons.back().text);
    incident.action = "Check the host's fabric manager service and its log before touching any GPU.";
  } else if (kind == "rebooting") {
    const Unit& unit = state.units.at(device != state.devices.end() ? incident.subject : host_unit(name));
    incident.summary = fmt::format("{} keeps rebooting: {} since {}", name,
                                   counted(unit.reboots.size(), "time"), format_time(unit.reboots.front()));
    incident.action = "Read its log, and check its power and cooling.";
  } else if (kind == "subnet_manager") {
    incident.summary = fmt::format("{} with signal but not activated", counted(links.size(), "link"));
    incident.action = "Check that a subnet manager is running (sminfo) and read its log.";
  } else if (kind == "monitor_blind") {
    incident.summary =
        fmt::format("source {} cannot see its fabric: {} unknown", name, counted(links.size(), "link"));
    incident.action = !state.sources.contains(name)
                          ? "Check that the host is up, and that its agent is running."
                      : host_of_source(name).empty()
                          ? "Check the monitoring host's own port and cable; coverage has the cause."
                          : "Check the driver and the kernel log on that host; coverage has the cause.";
  } else if (device != state.devices.end() && !device->second.is_switch()) {
    incident.summary = fmt::format("{} is no longer seen: {} unknown", name, counted(links.size(), "link"));
    incident.action = "Check that it is still on the host's PCIe bus, and read the kernel log.";
  } else {
    incident.summary = fmt::format("{} {} {} could not be read", counted(links.size(), "link"),
                                   device != state.devices.end() ? "at or behind" : "of source", name);
    incident.action = "See coverage for what did not answer.";
  }
}

}  // namespace fabscope
