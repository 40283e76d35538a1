#include "health/view.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/hash.h"

namespace fabscope {

std::string incident_id(IncidentKind kind, std::string_view subject, Time opened) {
  const Hash hash = Hash().add(name_of(kind)).add(subject).add(opened.time_since_epoch().count());
  return fmt::format("i{:012x}", hash.value() >> 16);
}

std::array<std::uint64_t, 4> harm_of(const Incident& incident) {
  const bool open = incident.state == IncidentState::open;
  const std::size_t links =
      (open && !incident.still_bad.empty() ? incident.still_bad : incident.links).size();
  // A link between switches counts like a host, and a host that is cut off like four.
  const std::size_t touched = incident.hosts.empty() ? links : std::min(links, incident.hosts.size());
  const std::uint64_t reach = std::max<std::size_t>(touched, 1) + 3 * incident.cut_off.size();
  const int grade = gravity(incident.severity);
  const std::uint64_t weight = grade >= gravity(Status::flapping)   ? 4
                               : grade == gravity(Status::degraded) ? 2
                                                                    : 1;
  return {open                                          ? 2U
          : incident.state == IncidentState::recovering ? 1U
                                                        : 0U,
          reach * weight, incident.gpus, links};
}

bool more_harmful(const Incident& a, const Incident& b) {
  return std::forward_as_tuple(harm_of(a), a.opened, b.id) >
         std::forward_as_tuple(harm_of(b), b.opened, a.id);
}

std::string incident_order(const Incident& incident) {
  std::string key;
  for (const std::uint64_t measure : harm_of(incident))
    key += fmt::format("{:08x}", ~static_cast<std::uint32_t>(measure));
  return fmt::format("{}{:016x}{}", key, (Time::max() - incident.opened).count(), incident.id);
}

std::vector<Manager> Management::masters() const {
  std::vector<Manager> masters = subnet.managers;
  std::erase_if(masters, [](const Manager& manager) { return manager.state != ManagerState::master; });
  return masters;
}

void Source::take(FoldedSnapshot snapshot) {
  latest = snapshot.bare();
  folded = std::make_shared<const FoldedSnapshot>(std::move(snapshot));
}

std::shared_ptr<const Snapshot> Source::whole() const {
  return folded ? std::make_shared<const Snapshot>(folded->unfold()) : latest;
}

std::shared_ptr<const Port> Source::port(const Device& device, Fabric fabric, std::string_view number) const {
  if (!folded) return {std::shared_ptr<void>(), find_port(device, fabric, number)};
  std::optional<Port> found = folded->find(&device - latest->devices.data(), fabric, number);
  return found ? std::make_shared<const Port>(std::move(*found)) : nullptr;
}

std::shared_ptr<const Port> Source::port(Fabric fabric, const PortRef& where) const {
  const Device* device = latest ? find_device(*latest, where.device) : nullptr;
  return device ? port(*device, fabric, where.port) : nullptr;
}

std::vector<Port> Source::ports(const Device& device) const {
  return folded ? folded->ports_of(&device - latest->devices.data()) : device.ports;
}

std::size_t Source::count_ports(const Device& device) const {
  return folded ? folded->count_ports(&device - latest->devices.data()) : device.ports.size();
}

std::string predicate_of(Status status) {
  return fmt::format("{} {}", status == Status::failed ? "has" : "is", name_of(status));
}

std::string KnownDevice::title(const std::string& port) const {
  return fmt::format("{}{}{}{}", display_name(), port.empty() ? "" : "/", port,
                     has_namesake ? " (" + id + ")" : "");
}

int gravity(Status status) {
  constexpr std::array kMildestFirst{Status::healthy,  Status::disabled, Status::unknown,
                                     Status::degraded, Status::flapping, Status::failed};
  return static_cast<int>(std::find(kMildestFirst.begin(), kMildestFirst.end(), status) -
                          kMildestFirst.begin());
}

bool Link::is_fit_for_jobs() const {
  return status == Status::degraded && has_note(Reason::errors_mild) &&
         std::ranges::all_of(reasons, [](const Finding& reason) { return reason.code == Reason::errors; });
}

bool is_cable(const View& view, const Link& link) {
  const auto is_inside = [&](End end) {
    const KnownDevice* device = view.device_at(link, end);
    return device && is_inside_switch(*device);
  };
  return !is_inside_host(link.wire.fabric) && !is_inside(0) && !is_inside(1);
}

}  // namespace fabscope
