// How long sweeps take while nodes are silent, on the scripted transport. Its clock is simulated, and a
// request to a silent node takes its whole timeout by that clock.
#include <fmt/core.h>
#include <infiniband/mad.h>

#include <random>

#include "health/engine.h"
#include "probes/infiniband/probe.h"
#include "support/scripted_fabric.h"

int main() {
  using namespace fabscope;
  using namespace std::chrono_literals;
  constexpr int kAdapters = 16000;
  const auto fabric = std::make_shared<test::ScriptedFabric>();
  fabric->round_trip = 100us;
  fabric->build_fat_tree(kAdapters);
  const Probe probe = infiniband::make_probe(fabric, {});
  Engine engine({});
  Time now;

  const auto sweep = [&](const char* name) {
    fabric->seen = {};
    Snapshot snapshot = probe.collect({.routine = true});
    snapshot.time = now += 30s;
    engine.apply(std::move(snapshot));
    std::map<Status, int> links;
    engine.view().links.for_each([&](const Link& link) { ++links[link.status]; });
    const double taken = std::chrono::duration<double>(fabric->seen.elapsed).count();
    fmt::print("  {:22} {:5.1f} s, {:.2f} of the interval; {} healthy, {} unknown, {} otherwise\n", name,
               taken, taken / 30, links[Status::healthy], links[Status::unknown],
               engine.view().links.size() - links[Status::healthy] - links[Status::unknown]);
  };

  fmt::print("Sweeps of {} adapters on the scripted transport, by its clock, for an interval of 30 s\n",
             kAdapters);
  sweep("all answer");
  std::mt19937 random(1);
  for (test::ScriptedFabric::Node& node : fabric->nodes())
    node.silent = random() % 20 == 0 && node.name != "leaf0" && node.name != "gpu0 mlx5_0";
  sweep("5% of nodes go silent");
  sweep("and stay so");
  for (test::ScriptedFabric::Node& node : fabric->nodes()) node.silent = false;
  fabric->loses = [&](const infiniband::Mad&) { return random() % 10 == 0; };
  sweep("10% of datagrams lost");

  // As on Sequoia: tables of port states, and 64-bit error counters whose narrow sums have overflowed.
  fabric->loses = {};
  for (test::ScriptedFabric::Node& node : fabric->nodes()) {
    node.wide_errors = true;
    node.has_state_table = node.is_switch;
    for (std::size_t port = 1; node.is_switch && port <= 20; ++port)
      node.ports[port].counters = {{IB_PC_LINK_DOWNED_F, 20}, {IB_PC_EXT_LINK_DOWNED_F, 20}};
  }
  const auto datagrams = [&](bool afresh) {
    fabric->seen = {};
    probe.collect({.routine = true, .afresh = afresh});
    return fabric->seen.requests;
  };
  const int cold = datagrams(true);
  const int quiet = datagrams(false);
  fmt::print("On such hardware as Quantum-2, a quiet sweep sends {} datagrams: {:.3f} of a cold one's {}\n",
             quiet, static_cast<double>(quiet) / cold, cold);
}
