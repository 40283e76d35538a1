#include "graph/folded.h"

#include <gtest/gtest.h>

#include <random>

#include "graph/builder.h"

namespace fabscope::test {
namespace {

Port any_port(std::mt19937_64& random) {
  const auto maybe = [&] { return random() % 2 == 0; };
  Port port{.fabric = static_cast<Fabric>(random() % 6),
            .port = std::to_string(random() % 20),
            .state = static_cast<PortState>(random() % 3)};
  if (maybe()) port.remote = {"d" + std::to_string(random() % 3), std::to_string(random() % 9)};
  while (maybe()) port.counters.set(static_cast<Counter>(random() % 30), {random(), maybe()});
  if (maybe()) port.gauges = {{"ber", -1e-9 * static_cast<double>(random() % 9)}};
  if (maybe()) port.sampled_at = Time(Duration(random() % 100000));
  if (maybe()) port.clock_us = random();
  if (maybe()) port.details = {{"version", "4"}};
  return port;
}

TEST(FoldedPorts, GiveBackEachPortAndTheWholeSnapshot) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    Snapshot snapshot{.devices = {{"a"}, {"b"}, {.id = "c", .ports = {{Fabric::xgmi, "1"}}}}};
    for (auto left = random() % 60; left > 0; --left)
      snapshot.devices[random() % 2].ports.push_back(any_port(random));
    normalize(snapshot);
    const auto folded = FoldedPorts::of(snapshot);
    ASSERT_TRUE(folded->unfold(FoldedPorts::rest_of(snapshot)) == snapshot) << round;
    for (const Port& port : snapshot.devices[1].ports)
      ASSERT_TRUE(folded->find(1, port.fabric, port.port) ==
                  (joins_gpus(port.fabric) ? std::optional(port) : std::nullopt));
  }
}

}  // namespace
}  // namespace fabscope::test
