#include "support/lab.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace fabscope::test {
namespace {

Counters fresh_counters() {
  Counters counters;
  using enum Counter;
  for (const Counter counter : {symbol_errors, link_recoveries, link_downs, rcv_errors, rcv_remote_errors,
                                link_integrity_errors, xmit_discards, xmit_wait, tx_bytes, rx_bytes}) {
    counters.set(counter, {0});
  }
  return counters;
}

std::string name_of_ref(const PortRef& ref) { return ref.device.str().substr(3) + "/" + ref.port; }

}  // namespace

PortRef port_ref(const std::string& name) {
  const std::size_t slash = name.find('/');
  return {"ib:" + name.substr(0, slash), name.substr(slash + 1)};
}

Lab::Lab(int hosts) {
  for (const char* name : {"leaf1", "leaf2", "spine1", "spine2"}) add(name, Kind::network_switch);
  for (const int leaf : {1, 2}) {
    cable(fmt::format("leaf{}/101", leaf), fmt::format("spine1/{}", leaf));
    cable(fmt::format("leaf{}/102", leaf), fmt::format("spine2/{}", leaf));
    for (int host = 1; host <= hosts; ++host) {
      const std::string adapter = fmt::format("gpu{}{}", host, leaf == 1 ? 'a' : 'b');
      add(adapter, Kind::adapter, fmt::format("gpu{}", host));
      cable(adapter + "/1", fmt::format("leaf{}/{}", leaf, host));
    }
  }
}

void Lab::add(const std::string& name, Kind kind, const std::string& host) {
  devices_["ib:" + name] = {"ib:" + name, kind, name, host, std::string(name_of(kind))};
}

void Lab::cable(const std::string& a, const std::string& b) {
  for (const auto& [own, other] : {std::pair(a, b), std::pair(b, a)}) {
    Port& end = port(own);
    if (end.remote) far(own) = {.port = end.remote->port, .state = PortState::down};
    end = {
        .port = end.port, .state = PortState::up, .remote = port_ref(other), .rate = kHdr, .enabled = kHdr};
    end.counters = fresh_counters();
    end.counters.set(Counter::tx_bytes, {1'000'000});
  }
}

Port& Lab::port(const std::string& name) {
  const PortRef ref = port_ref(name);
  std::vector<Port>& ports = devices_.at(ref.device).ports;
  ports.reserve(256);  // so that references to ports last
  const auto found =
      std::find_if(ports.begin(), ports.end(), [&](const Port& p) { return p.port == ref.port; });
  return found != ports.end() ? *found : ports.emplace_back(Port{.port = ref.port, .state = PortState::down});
}

Port& Lab::far(const std::string& name) { return port(name_of_ref(port(name).remote.value())); }

void Lab::set_state(const std::string& name, PortState state) { port(name).state = far(name).state = state; }

void Lab::set_rate(const std::string& name, Rate rate) { port(name).rate = far(name).rate = rate; }

void Lab::count(const std::string& name, Counter counter, std::uint64_t amount) {
  Counters& counters = port(name).counters;
  counters.set(counter, {counters.get(counter).value_or(Count{}).value + amount});
}

void Lab::bounce(const std::string& name, std::uint64_t times) {
  count(name, Counter::link_downs, times);
  count(name_of_ref(port(name).remote.value()), Counter::link_downs, times);
}

void Lab::power(const std::string& name, bool on) {
  for (auto& [id, device] : devices_) {
    if (device.name != name && device.host != name) continue;
    if (on) {
      off_.erase(id);
    } else if (off_.insert(id).second) {
      for (Port& port : device.ports) {
        port.counters = fresh_counters();
        if (port.remote) count(name_of_ref(*port.remote), Counter::link_downs, 1);
      }
    }
  }
}

Snapshot Lab::snapshot() const {
  Snapshot snapshot = header;
  snapshot.time = now;
  for (auto [id, device] : devices_) {
    bool reachable = device.kind != Kind::adapter;
    for (Port& port : device.ports) {
      if (port.remote && off_.contains(port.remote->device)) port.state = PortState::down;
      reachable |= has_signal(port.state);
      if (!has_signal(port.state))
        port = {.fabric = port.fabric, .port = port.port, .state = port.state, .expected = port.expected};
    }
    if (!header.lists_down_ports)
      std::erase_if(device.ports, [](const Port& p) { return !has_signal(p.state); });
    if (reachable && !off_.contains(id)) snapshot.devices.push_back(std::move(device));
  }
  return snapshot;
}

void disturb(Lab& lab, std::mt19937& random) {
  // One draw to a statement, as compilers evaluate arguments in different orders.
  const int number = std::array{1, 2, 3, 101, 102}[random() % 5];
  const std::string port = fmt::format("leaf{}/{}", random() % 2 + 1, number);
  const std::string unit = std::array{"gpu1", "gpu2", "gpu3a", "leaf1", "spine1"}[random() % 5];
  switch (random() % 12) {
    case 0: return lab.set_state(port, static_cast<PortState>(random() % 5));
    case 1: return lab.set_state(port, PortState::up);
    case 2: return lab.set_rate(port, random() % 2 == 0 ? kEdr : kHdr);
    case 3: return lab.bounce(port, random() % 3 + 1);
    case 4: {
      const auto few = random() % 5;
      const auto amount = few * (random() % 2 * 1000 + 1);
      return lab.count(port, static_cast<Counter>(random() % 14), amount);
    }
    case 5: return lab.power(unit, false);
    case 6:
    case 7: return lab.power(unit, true);
    case 8: return lab.port(port).counters.set(Counter::symbol_errors, {65535, true});
    case 9: lab.port(port).counters = {}; return;
    case 10: lab.header.source = random() % 3 == 0 ? "other" : "lab"; return;
    default: lab.device("gpu2a").name = lab.device("gpu2a").name + "x";
  }
}

Snapshot Lab::report_of(const std::string& host) const {
  Snapshot report{.source = "rdma@" + host, .time = now, .interval = 1min, .lists_down_ports = true};
  for (const auto& [id, device] : devices_) {
    if (device.host != host) continue;
    for (Port& port : report.devices.emplace_back(device).ports) port.remote.reset();
  }
  return report;
}

void WatchedLab::apply(Snapshot snapshot) {
  const Changes changes = engine.apply(std::move(snapshot)).value();
  events.insert(events.end(), changes.events.begin(), changes.events.end());
}

void WatchedLab::sweep(Duration after) {
  now += after;
  apply(snapshot());
}

void WatchedLab::wait(Duration duration) {
  for (; duration > 0s; duration -= 1min) sweep(std::min<Duration>(duration, 1min));
}

const Link& link_at(const View& view, const std::string& port) {
  const PortRef ref = port_ref(port);
  const Link* found = nullptr;
  view.links.for_each([&](const Link& link) {
    if (link.wire.a == ref || link.wire.b == ref) found = &link;
  });
  if (!found) throw std::out_of_range("no link at " + port);
  return *found;
}

std::string verdict_of(const Link& link) {
  std::string text(name_of(link.status));
  for (const Finding& reason : link.reasons) text += fmt::format(" {}", name_of(reason.code));
  return text;
}

const Link& WatchedLab::link(const std::string& port) const { return link_at(engine.view(), port); }

std::string WatchedLab::verdict(const std::string& port) const { return verdict_of(link(port)); }

Strings WatchedLab::notes(const std::string& port) const {
  Strings codes;
  for (const Finding& note : link(port).notes) codes.emplace_back(name_of(note.code));
  return codes;
}

Strings WatchedLab::incidents() const {
  Strings lines;
  engine.view().incidents.for_each([&](const Incident& incident) {
    lines.push_back(fmt::format("{} {}{}", name_of(incident.state), name_of(incident.kind),
                                incident.kind == IncidentKind::link ? "" : " " + incident.subject));
  });
  std::sort(lines.begin(), lines.end());
  return lines;
}

std::size_t WatchedLab::links_with(Status status) const {
  std::size_t count = 0;
  engine.view().links.for_each([&](const Link& link) { count += link.status == status ? 1 : 0; });
  return count;
}

Strings WatchedLab::event_kinds() const {
  Strings kinds;
  for (const Event& event : events) kinds.emplace_back(name_of(event.kind));
  return kinds;
}

}  // namespace fabscope::test
