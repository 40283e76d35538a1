#include "support/sysfs_fixture.h"

// The sysfs probes against the real kernel and lldpd, ibsim, and captures of real hosts.

namespace fabscope::test {
namespace {

class Veth : public testing::Test {
 protected:
  void SetUp() override {
    if (const Ran ran = shell.run("lldp-pair can"); ran.status != 0)
      GTEST_SKIP() << "making network namespaces needs root. " << ran.err;
  }

  // In the script, `scan HOST` reads that host's interface into one history.
  std::string run(const std::string& script) const {
    shell.write("links.jq", kLinkLines);
    shell.write("script", R"(scan() {
      on $1 fabscope scan --probe ethernet --interface ${1}0 --db h.db --config $FIXTURES/no-grace.toml \
        --format json | jq -rf links.jq
    }
    )" + script);
    const Ran ran = shell.run("lldp-pair run '. ./script'");
    return ran.out + ran.err;
  }

  Shell shell;
};

TEST_F(Veth, TwoHostsSeeOneLink) {
  EXPECT_EQ(run("scan a; scan b >/dev/null; scan a | wc -l; fabscope status --db h.db --format json | jq "
                ".summary.devices"),
            "a a0/a0 - b/b0 healthy\n1\n2");
}

TEST_F(Veth, FlapsBetweenTwoScansAreCounted) {
  EXPECT_EQ(run(R"(flap() { on b ip link set b0 down; on b ip link set b0 up; }
                   scan a; flap; flap; scan a; flap; scan a)"),
            "a a0/a0 - b/b0 healthy\na a0/a0 - b/b0 healthy\na a0/a0 - b/b0 flapping flaps");
}

TEST_F(Veth, LostCarrierIsFailedAndSwitchedOffIsDisabled) {
  EXPECT_EQ(run("scan a >/dev/null; on b ip link set b0 down; scan a; on a ip link set a0 down; scan a"),
            "a a0/a0 - b/b0 failed down\na a0/a0 - b/b0 disabled disabled");
}

TEST_F(Veth, IsNotPhysical) {
  EXPECT_EQ(run("on a fabscope scan --probe ethernet 2>&1 | grep -o 'no fabric found'"), "no fabric found");
}

TEST_F(Veth, BothShapesOfLldpctlGiveTheLink) {
  EXPECT_EQ(run(R"(for shape in json json0; do
                     on a lldpctl -f $shape | fabscope scan --host a --from - --format json | jq -rf links.jq
                   done)"),
            "a a0/a0 - b/b0 healthy\na a0/a0 - b/b0 healthy");
}

TEST_F(Veth, WithoutLldpctlTheFarEndIsAnonymous) {
  EXPECT_EQ(run(R"(on a env PATH=$BUILD fabscope scan --probe ethernet --interface a0 --format snapshot |
                   jq -c '[.failures // [], (.devices[].ports[] | .state, .remote, .lane_gbps, .counters.rx_bytes > 0)]')"),
            R"([[],"up",null,10,true])");
}

TEST(SimulatedAdapter, ReadFromSysfsAsWellAddsNothingToTheSweep) {
  const Shell shell;
  ASSERT_EQ(shell.run("fat-tree 160 >fabric.net && sim start fabric fabric.net").status, 0);
  const auto links = [&](const char* probes) {
    return shell.out(fmt::format(
        "sim run fabric fabscope scan {} --format json | jq -c '[.links[] | [.id, .gbps, .status]]'",
        probes));
  };
  const std::string swept = links("--probe infiniband");
  EXPECT_NE(swept.find("healthy"), std::string::npos) << swept;
  EXPECT_EQ(links("--probe infiniband --probe rdma"), swept);
  shell.run("sim stop fabric");
}

class HostCaptures : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder + "/manifest.tsv")) GTEST_SKIP() << "no captures at " << folder;
  }

  // The number of links by fabric, rate and status, and then the exit status.
  std::string links(const std::string& option, const std::string& file) const {
    return shell.out(fmt::format(R"jq(fabscope scan {} {}/{} --format json |
        jq -j '[.links[] | "\(.fabric) \(.gbps // 0 | round) \(.status)"] | group_by(.)[] | "\(length) \(.[0]), "'; echo $?)jq",
                                 option, folder, file));
  }

  const std::string folder = TESTS_FOLDER "/../../shared/captures";
  Shell shell;
};

TEST_F(HostCaptures, OfSysfsGiveTheirPortsAndNoAlarm) {
  EXPECT_EQ(links("--sysroot", "sysfs-ib/gpud-h100.tar.gz"),
            "1 ethernet 200 healthy, 8 infiniband 400 healthy, 0");
  EXPECT_EQ(
      links("--sysroot", "sysfs-ib/procfs-ib-and-pci.tar.gz"),
      "1 infiniband 100 healthy, 1 infiniband 25 healthy, 2 infiniband 32 healthy, 1 pcie 126 healthy, 0");
  EXPECT_EQ(links("--sysroot", "sysfs-ib/node-exporter-ib-and-pci.tar.gz"),
            "2 infiniband 32 healthy, 1 infiniband 8 healthy, 1 pcie 16 healthy, 0");
}

TEST_F(HostCaptures, OfLldpGiveTheirCables) {
  // 16 of its 49 entries are virtual functions and their representors.
  EXPECT_EQ(links("--from", "lldp/topograph-lldpctl.json"), "33 ethernet 0 healthy, 0");
  EXPECT_EQ(links("--from", "lldp/sichek-clnet36.json"), "2 ethernet 0 healthy, 0");
  EXPECT_EQ(links("--from", "lldp/sichek-bjg45.json"), "1 ethernet 0 healthy, 0");
  EXPECT_EQ(links("--from", "lldp/sichek-dracog24.json"), "1 ethernet 0 healthy, 0");
  EXPECT_EQ(links("--from", "lldp/sichek-empty.json"), "3");
}

}  // namespace
}  // namespace fabscope::test
