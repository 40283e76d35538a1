#include "support/week.h"

#include <fmt/core.h>

#include "src/server/writer.h"
#include "support/lab.h"

namespace fabscope::test {
namespace {

// Forty hosts with two rails. Each of the four leaves has 20 hosts, and 10 uplinks to each of two spines.
class Week : Lab {
 public:
  Week() : Lab(0) {
    for (int leaf = 1; leaf <= 4; ++leaf) {
      const std::string name = fmt::format("leaf{}", leaf);
      add(name, Kind::network_switch);
      for (int n = 0; n < 20; ++n) {
        const std::string host = fmt::format("gpu{:02}", (leaf - 1) / 2 * 20 + n + 1);
        const std::string adapter = fmt::format("{} mlx5_{}", host, (leaf - 1) % 2);
        add(adapter, Kind::adapter, host);
        wire(name, n + 1, adapter, 1);
        wire(name, n + 21, fmt::format("spine{}", n / 10 + 1), (leaf - 1) * 10 + n % 10 + 1);
      }
    }
    for (const char* name : {"leaf1", "leaf2"}) std::erase_if(device(name).ports, is_of_the_bare_lab);
  }

  std::vector<Input> play() {
    now = at("02-28T12:00");
    until("03-01T14:00");  // Saturday: a cable starts to count errors
    errors_ = true;
    fit_transceivers("leaf1/7", /*dirty=*/true);
    until("03-02T09:00");  // Sunday: a host reboots, and an uplink turns narrow
    power("gpu33", false);
    until("03-02T09:04", 1min);
    power("gpu33", true);
    until("03-02T11:00");
    set_rate("leaf3/25", {1, 50});
    until("03-04T03:12");  // Tuesday: an uplink bounces
    bounce("leaf1/22", 4);
    until("03-04T10:00");
    set_rate("leaf4/6", {4, 25});
    congestion_ = true;
    until("03-04T12:00");
    congestion_ = false;
    until("03-04T22:40");  // a leaf reboots, and one of its links stays down
    power("leaf2", false);
    until("03-04T22:46", 1min);
    power("leaf2", true);
    set_state("leaf2/17", PortState::down);
    until("03-04T23:00", 1min);
    until("03-05T14:00");  // Wednesday: repairs
    set_state("leaf1/7", PortState::down);
    until("03-05T14:08", 1min);
    errors_ = false;
    fit_transceivers("leaf1/7", /*dirty=*/false);
    for (const char* name : {"leaf1/7", "leaf2/17"}) set_state(name, PortState::up);
    until("03-06T02:00");  // Thursday: the monitor is away for a while, and two cables get swapped
    now = at("03-06T03:30");
    until("03-06T09:00");
    bounce("leaf1/22", 3);
    until("03-06T11:00");
    cable("gpu12 mlx5_0/1", "leaf2/12");
    cable("gpu12 mlx5_1/1", "leaf1/12");
    until("03-06T22:00");  // a leaf gets new firmware, and one of its links comes back slow
    power("leaf4", false);
    until("03-06T22:04", 1min);
    power("leaf4", true);
    set_rate("leaf4/6", kHdr);
    set_rate("leaf4/31", kEdr);
    until("03-06T22:20", 1min);
    until("03-07T16:00");
    return std::move(inputs_);
  }

  std::string plan = "Switch,Switch port,Peer,Peer port\n";

 private:
  static Time at(const std::string& when) { return parse_rfc3339("2025-" + when + ":00Z").value(); }
  static bool is_of_the_bare_lab(const Port& port) { return port.port.size() == 3; }

  void wire(const std::string& a, int a_port, const std::string& b, int b_port) {
    cable(fmt::format("{}/{}", a, a_port), fmt::format("{}/{}", b, b_port));
    plan += fmt::format("{},{},{},{}\n", a, a_port, b, b_port);
  }

  void fit_transceivers(const std::string& name, bool dirty) {
    const Module sound{Medium::transceiver, "Example",   "SR4-200G", "EX1001", {}, 48,
                       {0, 0, 0, 0},        {1, 1, 1, 1}};
    port(name).module = far(name).module = {sound};
    far(name).module.front().serial = "EX1002";
    if (dirty) port(name).module.front().rx_dbm[2] = -4.2;
  }

  // Sweeps up to that time, and not at it.
  void until(const std::string& when, Duration step = 10min) {
    const Time end = at(when);
    for (; now < end; now = std::min(now + step, end)) {
      if (errors_ && port("leaf1/7").state == PortState::up) count("leaf1/7", Counter::symbol_errors, 40);
      if (congestion_) {
        for (const char* name : {"leaf3/21", "spine1/1", "leaf1/3"})
          count(name, Counter::xmit_wait, 900'000'000);
      }
      for (Snapshot snapshot : {sweep(), inside_of_gpu07()}) {
        // The last promises no next one, or all would be stale by the wall clock.
        if (now + step < at("03-07T16:00")) snapshot.interval = 10min;
        inputs_.push_back({"the week", std::move(snapshot)});
      }
    }
  }

  // The lab names its devices by name, and a real sweep by GUID.
  Snapshot sweep() {
    Snapshot seen = snapshot();
    seen.source = "infiniband";
    const auto rename = [&](Interned& id) {
      id = fmt::format("ib:0x0002c9030010{:04x}", guids_.try_emplace(id, guids_.size()).first->second);
    };
    for (Device& device : seen.devices) {
      rename(device.id);
      for (Port& port : device.ports) {
        if (port.remote) rename(port.remote->device);
      }
    }
    return seen;
  }

  // One host has an agent. On Friday one of its GPUs loses half of its PCIe lanes.
  Snapshot inside_of_gpu07() const {
    Snapshot inside{.source = "agent@gpu07", .time = now};
    const auto up = [](Fabric fabric, const std::string& name, PortRef remote, Rate rate, Rate enabled) {
      return Port{.fabric = fabric,
                  .port = name,
                  .state = PortState::up,
                  .remote = std::move(remote),
                  .rate = rate,
                  .enabled = enabled};
    };
    Device root{"pci:gpu07/root", Kind::cpu, "gpu07 cpu0", "gpu07"};
    for (const int n : {0, 1}) {
      const std::string id = fmt::format("gpu:{}", n);
      const Rate full{16, 31.5};
      const Rate rate{n == 1 && now >= at("03-07T08:00") ? 8 : 16, 31.5};
      root.ports.push_back(up(Fabric::pcie, std::to_string(n), {id, "pcie"}, rate, full));
      Device gpu{id, Kind::gpu, fmt::format("gpu07 gpu{}", n), "gpu07"};
      gpu.ports.push_back(up(Fabric::pcie, "pcie", {root.id, std::to_string(n)}, rate, full));
      for (const char* link : {"0", "1"})
        gpu.ports.push_back(
            up(Fabric::nvlink, link, {fmt::format("gpu:{}", 1 - n), link}, {2, 100}, {2, 100}));
      inside.devices.push_back(std::move(gpu));
    }
    inside.devices.push_back(std::move(root));
    return inside;
  }

  std::map<std::string, std::size_t> guids_;
  bool errors_ = false;
  bool congestion_ = false;
  std::vector<Input> inputs_;
};

}  // namespace

std::string record_week(const std::string& db) {
  Week week;
  Writer(Config{}, db).apply(week.play());
  return week.plan;
}

}  // namespace fabscope::test
