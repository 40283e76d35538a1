#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>

#include "probes/level_zero/ports.h"
#include "support/shell.h"

// The real program, through the real loader, against tests/doubles/level_zero. With LD_LIBRARY_PATH set to a
// newer loader, the same tests run through that.

namespace fabscope::test {
namespace {

constexpr const char* kTroubled =
    R"jq([.links[] | select(.status != "healthy") | [.status, .reasons[0].code, ([.a, .b | values |
       "\(.name)/\(.port)"] | sort[])]] | sort)jq";

class LevelZero : public testing::Test {
 protected:
  // Four cards of two tiles. Port N of a tile leads to the same tile of the Nth next card, so port 4 is
  // empty. `changes` are by "GPU", "GPU/PORT" or "driver". A port that timed out in training knows no peer.
  void play(std::map<std::string, std::string> changes = {}, int first_fabric = 0x100) const {
    std::string text = "driver " + changes["driver"] + "\n";
    for (int gpu = 0; gpu < 4; ++gpu) {
      text += fmt::format("gpu fabric={} bus={} {}\n", first_fabric + gpu, 0x29 + gpu,
                          changes[std::to_string(gpu)]);
      for (int tile = 0; tile < 2; ++tile) {
        for (int number = 1; number <= 4; ++number) {
          const std::string change = changes[fmt::format("{}/{}", gpu, tile * 1000 + number)];
          const std::string cable = number == 4 || change.starts_with("status=3 failure=2")
                                        ? "status=3 failure=1"
                                        : fmt::format("to_fabric={} to_tile={} to_number={}",
                                                      first_fabric + (gpu + number) % 4, tile, 4 - number);
          text += fmt::format("port tile={} number={} {} {}\n", tile, number, cable, change);
        }
      }
    }
    shell.write("host", text);
  }

  Ran scan(const std::string& more, const std::string& filter) const {
    return shell.run(
        fmt::format("export FAKE_ZE=$PWD/host ZE_ENABLE_ALT_DRIVERS=$BUILD/tests/libfake_ze_driver.so "
                    "ZE_AFFINITY_MASK=0\n"
                    "fabscope scan --probe level-zero --config $FIXTURES/no-grace.toml {} {} >result\n"
                    "status=$?; jq -cr '{}' result; exit $status",
                    more.find("--host") == std::string::npos ? "--host n1" : "", more, filter));
  }
  std::string verdicts(const std::string& filter = kTroubled, const std::string& more = "") const {
    const Ran ran = scan("--format json " + more, filter);
    return fmt::format("{} {}", ran.status, ran.out);
  }
  std::string snapshot(const std::string& filter) const { return scan("--format snapshot", filter).out; }
  std::string calls(const std::string& pattern) const {
    return shell.out(fmt::format("grep -E '{}' host.calls | sort -u | xargs", pattern));
  }
  bool has_newer_loader() const { return calls("zesInit") == "zesInit"; }

  Shell shell;
};

TEST_F(LevelZero, JoinsThePortsOfBothTilesAndIgnoresEmptyOnes) {
  play();
  EXPECT_EQ(verdicts("[.summary | .devices, .links, .healthy] + ([.links[].gbps] | unique)"),
            "0 [4,12,12,212.5]");
  EXPECT_EQ(snapshot("[.devices[0].ports[].port] | join(\" \")"), "1 2 3 4 1001 1002 1003 1004");
  EXPECT_EQ(snapshot(".devices[0].ports[4] | [.label, .remote.port]"), R"(["tile 1 port 1","1003"])");
  EXPECT_EQ(calls("Init|SetConfig"), has_newer_loader() ? "zesInit" : "zeInit");
}

TEST_F(LevelZero, FallsBackOnTheOlderInitialisation) {
  play({{"driver", "zes_init=0x78000003"}});
  EXPECT_EQ(verdicts(".summary.healthy"), "0 12");
}

TEST_F(LevelZero, ReadsSettingsAndTraffic) {
  play({{"0/1", "beaconing=1 rx=5000000000 tx=7"}, {"0/2", "traffic_error=0x70010000"}});
  EXPECT_EQ(
      snapshot(".devices[0].ports[0] | [.counters | .rx_bytes, .tx_bytes] + [.max_width, .max_lane_gbps]"),
      "[5000000000,7,4,53.125]");
  EXPECT_EQ(snapshot(".devices[0].ports[0].details | [.link_type, .beaconing]"), R"(["XeLink","yes"])");
  EXPECT_EQ(snapshot(".devices[0].ports[1].counters.rx_bytes"), "null");
}

TEST_F(LevelZero, UsesTheNewerCallsOnlyWhereTheLoaderHasThem) {
  play({{"0/1", "failures=2 degrades=3 fw_errors=4 fw_comm_errors=5"}});
  const std::string errors = snapshot(
      ".devices[0].ports[0] | [.counters.link_downs, .counters.link_degrades, "
      ".details.tile_firmware_errors]");
  EXPECT_EQ(errors, has_newer_loader() ? R"([2,3,"4"])" : "[null,null,null]");
  EXPECT_EQ(calls("Throughput"), has_newer_loader() ? "GetMultiPortThroughput" : "GetThroughput");
}

TEST_F(LevelZero, ReadsErrorCountersFromTheDriversFiles) {
  const std::string tile = "root/sys/bus/pci/devices/0000:29:00.0/i915.iaf.0/sd.1";
  std::filesystem::create_directories(shell.path(tile + "/port.3"));
  shell.write(tile + "/port.3/link_failures", "6\n");
  shell.write(tile + "/fw_error", "1\n");
  std::vector<level_zero::FabricPort> ports{{.id = {.number = 3}, .tile = 1}, {.id = {.number = 3}}};
  level_zero::read_error_files(*open_sysroot(shell.path("root")), "0000:29:00.0", ports);
  EXPECT_EQ(ports[0].port.counters.get(Counter::link_downs), Count{6});
  EXPECT_FALSE(ports[0].port.counters.get(Counter::link_degrades));
  EXPECT_EQ(ports[0].port.details, (std::vector<Detail>{{"tile_firmware_errors", "1"}}));
  EXPECT_TRUE(ports[1].port.counters.empty());
}

TEST_F(LevelZero, KeepsItsLinksWhenTheDriverRenumbersItsPorts) {
  play();
  const std::string before = verdicts("[.links[].id]");
  play({}, 0);
  EXPECT_EQ(verdicts("[.links[].id]"), before);
}

TEST_F(LevelZero, TellsTilesApartWhereTheDriverNamesNone) {
  shell.write("host", "gpu bus=1\nport on_tile=0 tile=7 number=1\nport on_tile=0 tile=9 number=1\n");
  EXPECT_EQ(snapshot("[.devices[0].ports[].port]"), R"(["1","1001"])");
}

TEST_F(LevelZero, KeepsApartTwoHostsWhoseUuidsAreMadeOfAddresses) {
  play({{"1", "serial=0x1122334455667788"}, {"2", "serial=5"}, {"3", "serial=5"}});
  EXPECT_EQ(snapshot(".devices[].id"),
            "gpu:11223344-5566-7788-1122-334455667788\ngpu:n1/00000000-0000-0029-0000-002f0bd58086\n"
            "pci:n1/0000:2b:00.0\npci:n1/0000:2c:00.0");
  play();
  verdicts(".", "--db db");
  EXPECT_EQ(verdicts("[.summary | .devices, .healthy]", "--db db --host n2"), "0 [8,24]");
}

TEST_F(LevelZero, PassesOnTheDriversVerdictWithItsFlags) {
  play({{"0/1", "status=2 quality=0x13"}});
  EXPECT_EQ(verdicts(), R"(1 [["degraded","driver","n1 gpu0/1","n1 gpu1/3"]])");
  EXPECT_EQ(snapshot(".devices[0].ports[0].driver_flags"), R"(["link errors","speed","flags 0x10"])");
  play({{"0/1001", "status=3 failure=5"}});
  EXPECT_EQ(verdicts(), R"(2 [["flapping","flaps","n1 gpu0/1001","n1 gpu1/1003"]])");
}

TEST_F(LevelZero, JudgesEachDirectionAndNoUnknownSpeed) {
  play({{"0/1", "tx_width=2"}, {"0/2", "rx_rate=26562500000"}, {"0/3", "rx_rate=-1 rx_width=-1"}});
  EXPECT_EQ(verdicts(".links | map(.reasons[0].code | values) | sort"), R"(1 ["speed","width"])");
}

TEST_F(LevelZero, FailsAPortWithAKnownPeerThoughNoSiblingHasItUp) {
  play({{"0/4", "to_fabric=0x102 to_number=4"}});
  EXPECT_EQ(verdicts(), R"(2 [["failed","down","n1 gpu0/4","n1 gpu2/4"]])");
}

TEST_F(LevelZero, FailsAPortWithoutAPeerOnlyIfItIsExpected) {
  play({{"0/1", "status=3 failure=2"}, {"1/3", "status=3 failure=2"}});
  EXPECT_EQ(verdicts(), R"(2 [["failed","down","n1 gpu0/1"],["failed","down","n1 gpu1/3"]])");
  play({{"0/4", "failure=4"}});
  EXPECT_EQ(verdicts(), R"(2 [["flapping","flaps","n1 gpu0/4"]])");
  play({{"0/4", "to_fabric=0"},
        {"1/4", "to_fabric=0x102 to_number=1"},
        {"2/4", "status=0"},
        {"3/4", "status=4"}});
  EXPECT_EQ(verdicts(), "0 []");
}

TEST_F(LevelZero, CallsAPortThatIsSwitchedOffDisabled) {
  play({{"0/1", "status=3 enabled=0"}, {"1/3", "status=3 failure=1"}});
  EXPECT_EQ(verdicts(), R"(0 [["disabled","disabled","n1 gpu0/1","n1 gpu1/3"]])");
}

TEST_F(LevelZero, SaysWhatItCouldNotRead) {
  const std::string filter = "[.summary.devices, .coverage.items[].failures[].code]";
  play({{"3", "error=0x70000001"}});
  EXPECT_EQ(verdicts(filter), R"(1 [4,"gpu_lost"])");
  play({{"0/1", "error=0x70010000"}});
  EXPECT_EQ(verdicts(filter), R"(1 [4,"port_unread"])");
  play({{"driver", "list_error=0x70010000"}});
  const Ran ran = scan("--format json", ".");
  EXPECT_NE(ran.status, 0);
  EXPECT_NE((ran.out + ran.err).find("permission denied"), std::string::npos) << ran.err;
}

TEST_F(LevelZero, NoticesACardWithoutItsPortsAndSkipsOtherAccelerators) {
  play();
  shell.write("host", shell.read("host") + "gpu bus=0x50\ngpu bus=0x60 type=5\n");
  EXPECT_EQ(verdicts("[.summary.devices, .coverage.items[].failures[].code]"), R"(1 [5,"no_fabric_ports"])");
}

TEST_F(LevelZero, FindsNothingWithoutADriver) {
  play({{"driver", "init=0x78000001 zes_init=0x78000001"}});
  const Ran ran = scan("", ".");
  EXPECT_EQ(ran.status, 3);
  EXPECT_TRUE(ran.err.starts_with("fabscope: no fabric found: no probe finds")) << ran.err;
}

}  // namespace
}  // namespace fabscope::test
