#include "probes/infiniband/firmware.h"

#include <gtest/gtest.h>

#include "probes/facts.h"
#include "probes/rdma/memory.h"
#include "support/fake_sysfs.h"
#include "support/scripted_fabric.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using namespace std::chrono_literals;

class SweptFirmware : public testing::Test {
 protected:
  SweptFirmware() {
    fabric->cable(own, 1, leaf, 1);
    fabric->cable(card, 1, leaf, 2);
    fabric->attach(own);
    leaf.has_vendor_class = card.has_vendor_class = true;
    leaf.psid = "MT_0000000579";
    leaf.firmware = {31, 2012, 1024};
    leaf.celsius = 52.25;
    card.psid = "SIXTEEN_LETTERS_";
    card.firmware = {28, 40, 1000};
    fabric->loses = [this](const infiniband::Mad& mad) {
      asked += infiniband::class_of(mad) == infiniband::MadClass::vendor ? 1 : 0;
      return false;
    };
  }

  static std::string facts_in(const Snapshot& snapshot, const std::string& name) {
    for (const Device& device : snapshot.devices) {
      if (device.name.str() != name) continue;
      return facts::find(device.details, facts::kFirmware) + "|" +
             facts::find(device.details, facts::kBoard) + "|" +
             facts::find(device.ports.front().details.items(), facts::kTemperature);
    }
    return "absent";
  }

  Snapshot sweep_at(Duration time) {
    asked = 0;
    infiniband::Sweep sweep(*fabric, options, false);
    Snapshot snapshot = sweep.run({.routine = true});
    reader.add_to(snapshot, sweep, {.routine = true}, time);
    return snapshot;
  }

  std::shared_ptr<ScriptedFabric> fabric = std::make_shared<ScriptedFabric>();
  ScriptedFabric::Node& own = fabric->add("own");
  ScriptedFabric::Node& leaf = fabric->add("leaf", 4);
  ScriptedFabric::Node& card = fabric->add("card");
  infiniband::Options options;
  infiniband::FirmwareReader reader;
  int asked = 0;
};

TEST_F(SweptFirmware, NeitherAScanNorAQuietSweepAsks) {
  const Probe probe = infiniband::make_probe(fabric, {});
  EXPECT_EQ(facts_in(probe.collect({}), "leaf"), "||");
  EXPECT_EQ(asked, 0);
  for (int round = 0; round < 3; ++round) {
    const Snapshot snapshot = probe.collect({.routine = true});
    EXPECT_EQ(facts_in(snapshot, "leaf"), "31.2012.1024|MT_0000000579|52");
    EXPECT_EQ(facts_in(snapshot, "card"), "28.40.1000|SIXTEEN_LETTERS_|");
    EXPECT_EQ(asked, 4);
  }
}

TEST_F(SweptFirmware, IsReadAgainAfterAWhileOrAnAbsence) {
  sweep_at(0min);
  leaf.celsius = 70;
  fabric->pull(leaf, 2);
  EXPECT_EQ(facts_in(sweep_at(1min), "card"), "absent");
  card.firmware[1] = 41;
  fabric->cable(card, 1, leaf, 2);
  EXPECT_EQ(facts_in(sweep_at(2min), "card"), "28.41.1000|SIXTEEN_LETTERS_|");
  EXPECT_EQ(facts_in(sweep_at(14min), "leaf"), "31.2012.1024|MT_0000000579|52");
  EXPECT_EQ(facts_in(sweep_at(15min), "leaf"), "31.2012.1024|MT_0000000579|70");
  leaf.vendor_class_silent = true;
  EXPECT_EQ(facts_in(sweep_at(30min), "leaf"), "31.2012.1024|MT_0000000579|");
}

TEST_F(SweptFirmware, ANodeThatNeverAnswersIsLeftAlone) {
  leaf.vs_key = card.vs_key = 7;
  const Snapshot snapshot = sweep_at(0min);
  EXPECT_GT(asked, 0);
  EXPECT_TRUE(snapshot.complete);
  EXPECT_EQ(facts_in(snapshot, "leaf"), "||");
  sweep_at(5h);
  EXPECT_EQ(asked, 0);
  leaf.vs_key = 0;
  EXPECT_EQ(facts_in(sweep_at(6h), "leaf"), "31.2012.1024|MT_0000000579|52");
}

TEST(CardTemperature, StandsUntilItIsDueAndHasMoved) {
  const Shell shell;
  const FakeSysfs sys(shell.path("root"));
  const auto root = open_sysroot(shell.path("root"));
  rdma::Memory memory;
  const auto read = [&](const char* thousandths, Duration time) {
    sys.write("/sys/card/hwmon/hwmon0", {{"temp1_input", thousandths}});
    return memory.temperature(*root, "/sys/card", std::chrono::steady_clock::time_point(time));
  };
  EXPECT_EQ(read("50000", 0min), 50);
  EXPECT_EQ(read("60000", 9min), 50);
  EXPECT_EQ(read("52000", 10min), 50);
  EXPECT_EQ(read("53000", 20min), 53);
  EXPECT_EQ(read("", 30min), std::nullopt);
}

TEST(CardTemperature, AGpusStandsLikewiseAndGoesWithItsReading) {
  GpuThermometers thermometers;
  const auto read = [&](std::optional<double> celsius, Duration time) {
    Snapshot snapshot{.devices = {{.id = "gpu:1", .kind = Kind::gpu, .ports = {{.port = "0"}}}}};
    facts::add_temperature(snapshot.devices.front(), celsius);
    thermometers.steady(snapshot, Instant(time));
    return facts::take_temperature(snapshot.devices.front());
  };
  EXPECT_EQ(read(50, 0min), 50);
  EXPECT_EQ(read(80, 9min), 50);
  EXPECT_EQ(read(80, 10min), 80);
  EXPECT_EQ(read(std::nullopt, 11min), std::nullopt);
}

}  // namespace
}  // namespace fabscope::test
