#include "src/cli/port/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "query/lookup.h"

namespace fabscope {
namespace {

using Ports = std::vector<Reached>;

bool is_of_utilization(Verb verb) { return verb >= Verb::control; }

// Empty if it can be done.
std::string_view why_not(const Reached& at, Verb verb) {
  const Fabric fabric = at.port->fabric;
  if (is_of_utilization(verb) && fabric != Fabric::nvlink) return "only NVLink has utilisation counters";
  if (verb == Verb::beacon && fabric != Fabric::xelink) return "only Xe Link ports have a beacon";
  switch (fabric) {
    case Fabric::infiniband:
      return at.source->host.empty() ? ""
                                     : "that takes the probe infiniband, and it has not reached this port";
    case Fabric::xelink: return verb == Verb::clear ? "Level Zero cannot clear a port's counters" : "";
    case Fabric::nvlink:
      if (verb != Verb::clear && !is_of_utilization(verb))
        return "NVML cannot switch an NVLink off or on; resetting the GPU retrains its links";
      return at.device->kind == Kind::gpu ? "" : "NVML reaches only a GPU's end of a link";
    case Fabric::xgmi: return "amdgpu offers no control of xGMI links or their counters";
    case Fabric::pcie: return "a PCIe link cannot be switched or cleared from here";
    case Fabric::ethernet: return "fabscope does not change Ethernet ports; ip link set does";
  }
  return "";
}

// Where two probes read a port, the one that can act on it, or else that read more.
template <class Wanted>
Ports ports_where(const View& view, const std::vector<const KnownDevice*>& devices, Wanted wanted) {
  Ports ports;
  const auto merit = [](const Reached& at) {
    return std::pair(at.source->host.empty(), std::popcount(at.port->counters.present()));
  };
  for (const KnownDevice* known : devices) {
    const auto first = std::ssize(ports);
    view.sources.for_each([&](const Source& source) {
      const std::shared_ptr<const Snapshot> snapshot = source.whole();
      const Device* device = find_device(*snapshot, known->id);
      for (std::size_t i = 0; device && i < device->ports.size(); ++i) {
        const Reached at{&source, device, &device->ports[i], snapshot};
        if (!wanted(*at.port)) continue;
        const auto same = std::find_if(ports.begin() + first, ports.end(), [&](const Reached& other) {
          return other.port->fabric == at.port->fabric && other.port->port == at.port->port;
        });
        if (same == ports.end()) {
          ports.push_back(at);
        } else if (merit(at) > merit(*same)) {
          *same = at;
        }
      }
    });
  }
  return ports;
}

std::vector<const KnownDevice*> owners_called(const View& view, const std::string& name) {
  if (!query::devices_called(view, name).empty()) return {&query::the_device(view, name)};
  return query::devices_of_host(view, name);
}

// Nothing if the name is not that of a port.
std::optional<Reached> port_called(const View& view, const std::string& name) {
  for (std::size_t slash = name.rfind('/'); slash != std::string::npos && slash > 0;
       slash = name.rfind('/', slash - 1)) {
    const auto owners = owners_called(view, name.substr(0, slash));
    const std::string number = name.substr(slash + 1);
    const Ports ports = ports_where(
        view, owners, [&](const Port& port) { return query::names_port(number, port.port, port.label); });
    if (ports.size() == 1) return ports.front();
    if (ports.size() > 1)
      throw Error(
          fmt::format("{} names {} ports, such as {}", in_quotes(name), ports.size(), ports.front().name()));
    if (!owners.empty())
      throw Error(fmt::format("{} has no port {} that can be read from here", name.substr(0, slash),
                              in_quotes(number)),
                  Error::Cause::not_found);
  }
  return std::nullopt;
}

Ports ports_of(const View& view, const std::string& thing, std::optional<Verb> verb) {
  Ports ports;
  const auto add = [&](Fabric fabric, const PortRef& ref) {
    const auto is_it = [&](const Port& port) { return port.fabric == fabric && port.port == ref.port; };
    append(ports, ports_where(view, {view.devices.find(ref.device)}, is_it));
  };
  if (const Link* link = view.links.find(thing)) {
    add(link->wire.fabric, link->wire.a);
    if (link->wire.b) add(link->wire.fabric, *link->wire.b);
  } else if (const auto at = query::ports_with_lid(view, thing); at.size() == 1) {
    add(Fabric::infiniband, *at.begin());
  } else if (const auto owners = owners_called(view, thing); !owners.empty()) {
    // A GPU's link that is down is the one with errors.
    ports = ports_where(view, owners, [&](const Port& port) {
      return !verb || has_signal(port.state) ||
             (verb == Verb::clear && port.fabric == Fabric::nvlink && !port.counters.empty());
    });
  } else if (const auto port = port_called(view, thing)) {
    ports = {*port};
  } else {
    query::the_device(view, thing.substr(0, thing.rfind('/')));
  }
  if (ports.empty())
    throw Error(fmt::format("{} has no port in use that can be read from here", in_quotes(thing)),
                Error::Cause::not_found);
  if (!verb) return ports;
  const Reached first = ports.front();
  std::erase_if(ports, [&](const Reached& at) { return !why_not(at, *verb).empty(); });
  if (ports.empty())
    throw Error(
        fmt::format("{} is {}: {}", first.name(), name_of(first.port->fabric), why_not(first, *verb)));
  return ports;
}

}  // namespace

std::vector<Reached> ports_named(const View& view, const std::vector<std::string>& things, bool all,
                                 std::optional<Verb> verb) {
  if (all == !things.empty())
    throw Error(all ? "give ports or --all, not both" : "name a port, such as leaf0001/21");
  Ports ports;
  if (all) {
    std::vector<const KnownDevice*> devices;
    view.devices.for_each([&](const KnownDevice& device) { devices.push_back(&device); });
    ports = ports_where(view, devices, [](const Port& port) {
      return port.fabric == Fabric::infiniband && has_signal(port.state);
    });
    std::erase_if(ports, [&](const Reached& at) { return !why_not(at, *verb).empty(); });
    if (ports.empty()) throw Error("no InfiniBand port can be reached from here");
  }
  std::set<const Port*> taken;
  for (const std::string& thing : things) {
    for (const Reached& at : ports_of(view, thing, verb)) {
      if (taken.insert(at.port).second) ports.push_back(at);
    }
  }
  if (verb && (takes_link_down(*verb) || verb == Verb::enable) && ports.size() > 1)
    throw Error(fmt::format("port {} takes one port, such as {} or {}", name_of(*verb), ports[0].name(),
                            ports[1].name()));
  return ports;
}

}  // namespace fabscope
