#include <gmock/gmock.h>

#include <fmt/core.h>
#include "support/sysfs_fixture.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

const FakeSysfs::Files kDark{{"ports/1/state", "1: DOWN"}, {"ports/1/phys_state", "2: Polling"}};

class Inventory : public SysfsTest {
 protected:
  void add(int number, FakeSysfs::Files files = {}, const std::string& function = "") {
    files.try_emplace("board_id", "MT_1");
    sys.rdma(function.empty() ? slot(number + 1) : function, fmt::format("mlx5_{}", number),
             fmt::format("0002:c903:0000:00{}0", number + 1), files);
  }

  // The exit status of a first scan, and what it finds.
  std::string prolog(const std::string& site = "") {
    shell.write("site.toml", site);
    return shell.out(
        R"sh(fabscope scan --sysroot root --host gpu01 --config site.toml --format json >result; echo -n "$?:"
      jq -r '[(.links[].reasons[].text), .coverage.items[].unaccounted[].text] | unique | join("; ")' result)sh");
  }
};

TEST_F(Inventory, ACardWithNoWorkingPortIsNoPassWhileItsLikeWork) {
  add(0);
  add(1, kDark);
  EXPECT_EQ(prolog(), "1:gpu01 mlx5_1 has no working port, while a card like it works");
  EXPECT_THAT(shell.out("fabscope fit gpu01 --sysroot root --host gpu01"),
              StartsWith("unknown: network: gpu01 mlx5_1 has no"));
  EXPECT_EQ(prolog("[hosts.a]\nnames = 'gpu[01-04]'\nunused = ['mlx5_1']"), "0:");
  EXPECT_EQ(prolog("[hosts.a]\nnames = 'GPU*'\ninfiniband_ports = 1"), "0:");
  EXPECT_THAT(prolog("[hosts.a]\nnames = 'cpu*'\nunused = ['mlx5_1']"), StartsWith("1:"));
}

TEST_F(Inventory, SoIsARoceCard) {
  FakeSysfs::Files dark = kDark;
  dark["ports/1/link_layer"] = "Ethernet";
  add(0, {{"ports/1/link_layer", "Ethernet"}});
  add(1, dark);
  EXPECT_EQ(prolog(), "1:gpu01 mlx5_1 has no working port, while a card like it works");
}

TEST_F(Inventory, AnUnusedSecondPortAndAnotherKindOfCardStayQuiet) {
  const std::string bridge = sys.bridge("", "0000:10:01.0");
  add(0, {}, sys.adapter(bridge, "0000:11:00.0"));
  add(1, kDark, sys.adapter(bridge, "0000:11:00.1"));
  FakeSysfs::Files other = kDark;
  other["board_id"] = "MT_2";
  add(2, other);
  EXPECT_EQ(prolog(), "0:");
}

TEST_F(Inventory, ASiteMakesTheFirstScanExact) {
  for (int i = 0; i < 4; ++i) add(i, {{"ports/1/rate", "200 Gb/sec (2X NDR)"}});
  EXPECT_EQ(prolog(), "0:");
  EXPECT_EQ(prolog("[hosts.a]\ninfiniband_ports = 4\ninfiniband_gbps = 200"), "0:");
  EXPECT_EQ(prolog("[hosts.a]\ninfiniband_ports = 4\ninfiniband_gbps = 400"),
            "1:runs 2x NDR; [hosts.a] states 400 Gb/s");
  EXPECT_EQ(prolog("[hosts.a]\ninfiniband_ports = 2\ninfiniband_gbps = 400"),
            "1:gpu01 has 0 infiniband ports at 400 Gb/s or more, and [hosts.a] states 2");
  EXPECT_EQ(prolog("[hosts.a]\ninfiniband_ports = 5"),
            "1:gpu01 has a link on 4 infiniband ports, and [hosts.a] states 5");
  EXPECT_EQ(prolog("[hosts.a]\ngpus = 8"), "1:gpu01 has 0 GPUs, and [hosts.a] states 8");
  EXPECT_EQ(prolog("[hosts.a]\nethernet_ports = 1"),
            "1:gpu01 has a link on 0 ethernet ports, and [hosts.a] states 1");
  EXPECT_THAT(shell.out("fabscope fit gpu01 --sysroot root --host gpu01 --config site.toml"),
              StartsWith("no: "));
  EXPECT_THAT(shell.out("echo -e '[hosts.a]\\ngpu = 1' >bad; fabscope scan --sysroot root --config bad"),
              HasSubstr("line 2: unknown key 'gpu' in [hosts.a]"));
}

TEST_F(Inventory, WhatLastsIsAnIncidentAndTheHistoryKeepsTheSitesWord) {
  add(0);
  add(1, kDark);
  const std::string incidents = "[.incidents[] | .kind, .state, .hosts[]]";
  EXPECT_EQ(scan("", incidents), "[]");
  EXPECT_EQ(scan("", incidents), R"(["unaccounted","open","h"])");
  shell.write("site.toml", "[hosts.'a \"b\"']\nunused = ['mlx5_1', 'x']");
  EXPECT_EQ(scan("--config site.toml", incidents), R"(["unaccounted","recovering","h"])");
  EXPECT_EQ(scan("", ".verdict"), "ok");
  shell.write("site.toml", "[hosts]");
  EXPECT_EQ(scan("--config site.toml", ".verdict"), "warning");
}

TEST_F(Inventory, SdrIsNeverByDesignOnACardThatDoesBetter) {
  add(0, {{"ports/1/rate", "10 Gb/sec (4X)"}, {"hca_type", "MT4129"}});
  EXPECT_EQ(prolog(), "1:runs 4x SDR; the adapter can do 4x HDR");
}

TEST_F(Inventory, AWholeSetOfDeadCardsIsNoPassBesideAWorkingOneOfAnotherKind) {
  add(0, {{"board_id", "MT_2"}});
  for (int i = 1; i <= 3; ++i) add(i, kDark);
  EXPECT_THAT(prolog(), StartsWith("1:gpu01 mlx5_1 has no working port, nor has any card like it"));
}

TEST_F(Inventory, WhatIsNotUnderstoodMeetsNoStatedRate) {
  add(0, {{"ports/1/rate", "invalid"}});
  EXPECT_EQ(
      prolog("[hosts.a]\ninfiniband_gbps = 400"),
      "1:gpu01 has no rate on 1 infiniband port as far as could be read, and [hosts.a] states 400 Gb/s");
  EXPECT_EQ(prolog("[hosts.a]\ninfiniband_gbps = 400\ncards = ['mlx_0']"),
            "1:gpu01 has a link on 0 infiniband ports of the stated cards, and [hosts.a] states 1");
}

TEST_F(Inventory, AStateThatIsNotKnownIsNotUp) {
  add(0, {{"ports/1/state", "9: NEW"}});
  EXPECT_THAT(prolog(), StartsWith("1:"));
}

TEST_F(Inventory, OneLaneIsNeverByDesign) {
  add(0, {{"ports/1/rate", "50 Gb/sec (1X HDR)"}});
  EXPECT_EQ(prolog(), "1:runs 1x HDR; the adapter can do 4x HDR");
}

TEST_F(Inventory, GpuLinksThatAreOffOrUnreadAreNotMissing) {
  shell.write("site.toml", "[hosts.a]\ngpu_links = 18");
  const auto fit = [&](const std::string& scenario) {
    return shell
        .run(fmt::format(
            "LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML='{}' fabscope fit h --probe nvml --host h "
            "--fabric nvlink --config site.toml",
            scenario))
        .status;
  };
  EXPECT_EQ(fit("board pair"), 2);
  EXPECT_EQ(fit("mig 3"), 0);
  EXPECT_EQ(fit("fail GetNvLinkState 3 4; fail GetFieldValues 3 4"), 1);
}

}  // namespace
}  // namespace fabscope::test
