#include "support/switch_lab.h"

#include <fmt/core.h>

#include "probes/ethernet/far_ends.h"
#include "probes/formats/walks/walks.h"
#include "probes/host/host.h"
#include "probes/host/interfaces.h"

namespace fabscope::test {
namespace {

std::string node_in(const std::string& port) { return port.substr(0, port.find('/')); }
std::string interface_in(const std::string& port) { return port.substr(port.find('/') + 1); }
bool is_host(const std::string& name) { return name.starts_with("gpu"); }

std::string mac_of(const SwitchLab::Node& node, const std::string& interface = "") {
  return fmt::format("00:53:00:00:{:02x}:{:02x}", node.number, interface.empty() ? 0 : interface.back());
}

// What the far end of a cable announces.
ethernet::Neighbour heard_from(const SwitchLab& lab, const std::string& port) {
  const SwitchLab::Node& node = lab.nodes.at(node_in(port));
  const std::string name = interface_in(port);
  const std::string& other = node.interfaces.at(name).announced;
  const bool is_station = is_host(port);
  return {.chassis_id = mac_of(node),
          .name = node_in(port),
          .port_id = is_station      ? mac_of(node, name)
                     : other.empty() ? name
                                     : other,
          .port_id_is_mac = is_station,
          .port_description = !is_station     ? ""
                              : other.empty() ? name
                                              : other,
          .is_station = is_station};
}

}  // namespace

SwitchLab::SwitchLab() {
  for (const int leaf : {1, 2}) {
    for (const int n : {1, 2, 3})
      plug(fmt::format("leaf{}/swp{}", leaf, n), fmt::format("gpu{}/eth{}", n, leaf));
    for (const int n : {1, 2})
      plug(fmt::format("leaf{}/swp5{}", leaf, n), fmt::format("spine{}/swp{}", n, leaf));
  }
}

SwitchLab::Interface& SwitchLab::at(const std::string& port) {
  Node& node = nodes.try_emplace(node_in(port), Node{static_cast<int>(nodes.size()) + 1}).first->second;
  return node.interfaces
      .try_emplace(interface_in(port), Interface{static_cast<int>(node.interfaces.size()) + 1})
      .first->second;
}

void SwitchLab::plug(const std::string& a, const std::string& b) {
  for (const auto& [own, far] : {std::pair(a, b), std::pair(b, a)}) {
    at(own).far = far;
    at(own).status = 1;
    at(own).changed = nodes.at(node_in(own)).ticks + 500;
  }
}

void SwitchLab::pull(const std::string& port) {
  for (const std::string& end : {port, at(port).far}) {
    at(end).far.clear();
    at(end).status = 2;
    at(end).changed = nodes.at(node_in(end)).ticks + 200;
  }
}

void SwitchLab::bounce(const std::string& port) { plug(port, std::string(at(port).far)); }

void SwitchLab::power_off(const std::string& name) {
  nodes.at(name).answers = false;
  for (const auto& [interface, state] : nodes.at(name).interfaces) {
    if (!state.far.empty()) pull(name + "/" + interface);
  }
}

std::string SwitchLab::walk(const std::string& name) const {
  const Node& node = nodes.at(name);
  std::string text = fmt::format(
      "1.3.6.1.2.1.1.3.0|67|{}\n1.3.6.1.2.1.1.5.0|4|{}\n"
      "1.0.8802.1.1.2.1.3.1.0|2|4\n1.0.8802.1.1.2.1.3.2.0|4|{}\n",
      node.ticks, name, mac_of(node));
  for (const auto& entry : node.interfaces) {
    const std::string& port = entry.first;
    const Interface& own = entry.second;
    const auto put = [&](const char* column, int tag, const auto& value) {
      text += fmt::format("1.3.6.1.2.1.{}.{}|{}|{}\n", column, own.index, tag, value);
    };
    put("31.1.1.1.1", 4, port);
    put("2.2.1.3", 2, own.type);
    put("2.2.1.6", 4, mac_of(node, port));
    put("2.2.1.7", 2, 1);
    put("2.2.1.8", 2, own.status);
    put("2.2.1.9", 67, own.changed);
    put("2.2.1.14", 65, own.errors);
    put("31.1.1.1.6", 70, own.bytes);
    put("31.1.1.1.15", 66, own.mbps);
    const int number = 100 + own.index;  // LLDP's own
    text += fmt::format("1.0.8802.1.1.2.1.3.7.1.3.{0}|4|{1}\n1.0.8802.1.1.2.1.3.7.1.4.{0}|4|{2}\n", number,
                        own.announced.empty() ? port : own.announced, port);
    if (own.far.empty()) continue;
    const ethernet::Neighbour far = heard_from(*this, own.far);
    const auto hear = [&](int column, const char* tag, const auto& value) {
      text +=
          fmt::format("1.0.8802.1.1.2.1.4.1.1.{}.{}.{}.1|{}|{}\n", column, own.changed, number, tag, value);
    };
    hear(4, "2", 4);
    hear(5, "4", far.chassis_id);
    hear(6, "2", far.port_id_is_mac ? 3 : 7);
    hear(7, "4", far.port_id);
    hear(8, "4", far.port_description);
    hear(9, "4", far.name);
    hear(12, "4x", far.is_station ? "01" : "28");
  }
  return text + node.more;
}

void SwitchLab::poll() {
  now += 30s;
  std::vector<ethernet::SwitchReading> readings;
  for (auto& [name, node] : nodes) {
    node.ticks += 3000;
    for (auto& entry : node.interfaces) entry.second.bytes += 1000;
    if (is_host(name)) continue;
    readings.push_back(node.answers
                           ? walks::read_walk(walk(name), name)
                           : ethernet::SwitchReading{.failures = {{kSwitchUnread, name + " is silent",
                                                                   ethernet::chassis_id(mac_of(node))}}});
  }
  Snapshot snapshot = ethernet::join_switches(std::move(readings));
  snapshot.source = "snmp";
  apply(std::move(snapshot));
}

Snapshot SwitchLab::report_of(const std::string& host, bool hears) const {
  Snapshot snapshot{.source = "ethernet@" + host};
  for (const auto& [name, own] : nodes.at(host).interfaces) {
    Device card = host_device(host, Kind::adapter, name, fmt::format("0000:0{}:00.0", own.index));
    card.aliases = {ethernet::mac_id(mac_of(nodes.at(host), name))};
    Port& port = card.ports.emplace_back(Port{.fabric = Fabric::ethernet,
                                              .port = name,
                                              .state = own.far.empty() ? PortState::down : PortState::up});
    if (!own.far.empty()) set_ethernet_rate(port, static_cast<double>(own.mbps) / 1000);
    if (!own.far.empty() && hears)
      snapshot.devices.push_back(ethernet::connect(port, heard_from(*this, own.far), ethernet::HostKey::mac));
    snapshot.devices.push_back(std::move(card));
  }
  return snapshot;
}

void SwitchLab::report(const std::string& host, bool hears) {
  now += 1s;
  apply(report_of(host, hears));
}

void SwitchLab::apply(Snapshot snapshot) {
  snapshot.time = now;
  snapshot.interval = 30s;
  if (const auto changes = engine.apply(std::move(snapshot))) append(events, changes->events);
}

const Link& SwitchLab::link(const std::string& port) const {
  const PortRef wanted{ethernet::chassis_id(mac_of(nodes.at(node_in(port)))), interface_in(port)};
  const Link* found = nullptr;
  engine.view().links.for_each([&](const Link& one) {
    if (one.wire.a == wanted || one.wire.b == wanted) found = &one;
  });
  if (!found) throw std::runtime_error("no link at " + port);
  return *found;
}

std::string SwitchLab::verdict(const std::string& port) const { return verdict_of(link(port)); }

std::string SwitchLab::ends(const std::string& port) const {
  const Wire& wire = link(port).wire;
  const auto title = [&](const PortRef& end) {
    return engine.view().devices.find(end.device)->title(end.port);
  };
  return title(wire.a) + " - " + (wire.b ? title(*wire.b) : "?");
}

Strings SwitchLab::incidents() const {
  Strings kinds;
  engine.view().incidents.for_each(
      [&](const Incident& incident) { kinds.emplace_back(name_of(incident.kind)); });
  return kinds;
}

Strings SwitchLab::news() const {
  Strings texts;
  for (const Event& event : events) {
    if (event.kind != EventKind::source && event.kind != EventKind::link_added)
      texts.push_back(fmt::format("{}: {}", name_of(event.kind), event.text));
  }
  return texts;
}

}  // namespace fabscope::test
