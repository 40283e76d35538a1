#include "probes/pcie/probe.h"
#include "support/sysfs_fixture.h"

namespace fabscope::test {
namespace {

const FakeSysfs::Files kGen1{{"current_link_speed", "2.5 GT/s PCIe"}};
const FakeSysfs::Files kEightLanes{{"current_link_width", "8"}};

// A GPU behind a switch.
class Pcie : public SysfsTest {
 protected:
  void set_own_link(const FakeSysfs::Files& files) const {
    for (const std::string& end : {gpu, downstream}) sys.write(end, files);
  }
  void set_upper_link(const FakeSysfs::Files& files) const {
    for (const std::string& end : {upstream, root_port}) sys.write(end, files);
  }
  void add_adapter() const { sys.adapter(sys.bridge(upstream, "0000:02:01.0"), "0000:04:00.0"); }

  const std::string own_link = "h 0000:01:00.0/0000:02:00.0 - h gpu0/pcie ";
  const std::string upper_link = "h 0000:01:00.0/pcie - h cpu0/0000:00:01.0 ";
  std::string root_port = sys.bridge("", "0000:00:01.0");
  std::string upstream = sys.bridge(root_port, "0000:01:00.0");
  std::string downstream = sys.bridge(upstream, "0000:02:00.0");
  std::string gpu = sys.gpu(downstream, "0000:03:00.0");
};

TEST_F(Pcie, FoldsSwitchesAndRootPorts) {
  add_adapter();
  sys.rdma(
      sys.adapter(sys.bridge("", "0000:80:01.0", {{"numa_node", "1"}}), "0000:81:00.0", {{"numa_node", "1"}}),
      "mlx5_3", "0002:c903:0000:0001");
  EXPECT_EQ(scan("--probe pcie"), own_link +
                                      "healthy\n"
                                      "h 0000:01:00.0/0000:02:01.0 - h 0000:04:00.0/pcie healthy\n" +
                                      upper_link + "healthy\nh cpu1/0000:80:01.0 - h mlx5_3/pcie healthy");
  const Snapshot snapshot = sys.read(pcie::read);
  EXPECT_EQ(find_device(snapshot, "pci:h/0000:81:00.0")->details, (std::vector<Detail>{{"numa_node", "1"}}));
  EXPECT_EQ(find_device(snapshot, "pci:h/0000:01:00.0")->kind, Kind::bridge);
}

TEST_F(Pcie, LeavesOutWhatIsNoGpuOrAdapterOrSharesItsLink) {
  sys.gpu(sys.bridge(sys.bridge("", "0000:00:02.0"), "0000:10:00.0"), "0000:11:00.0",
          {{"class", "0x030000"}, {"vendor", "0x1a03"}});  // a BMC's display
  sys.gpu("", "0000:00:03.0", {{"class", "0x030000"}, {"vendor", "0x8086"}, {"current_link_width", "0"}});
  sys.adapter(sys.bridge("", "0000:00:04.0"), "0000:12:00.0", {{"class", "0x010802"}});  // a disk
  sys.adapter(sys.bridge("", "0000:00:05.0"), "0000:13:00.0", {{"vendor", "0x1af4"}});   // virtio
  sys.gpu(downstream, "0000:03:00.1");
  sys.link(sys.gpu("", "0000:00:06.0") + "/physfn", gpu);
  EXPECT_EQ(scan(), own_link + "healthy\n" + upper_link + "healthy");
}

TEST_F(Pcie, ExpectsTheLowerOfBothEndsMaxima) {
  set_own_link({{"current_link_speed", "16.0 GT/s PCIe"}, {"current_link_width", "8"}});
  sys.write(downstream, {{"max_link_speed", "16 GT/s"}});
  sys.write(gpu, {{"max_link_width", "8"}, {"gpu_busy_percent", "100"}});
  EXPECT_EQ(trouble(), "");
}

TEST_F(Pcie, ExpectsNothingOfAHiddenOrEmulatedPort) {
  sys.gpu("", "0000:00:07.0", kEightLanes);
  sys.gpu(sys.bridge("", "0000:00:08.0", {{"vendor", "0x1b36"}}), "0000:20:00.0", kEightLanes);
  EXPECT_EQ(scan("", ".summary | [.links, .healthy]"), "[4,4]");
}

TEST_F(Pcie, SparesAnIdleGpuItsSpeedAndNotItsWidth) {
  for (int i = 0; i < 4; ++i) {
    set_own_link({{"current_link_speed", "32.0 GT/s PCIe"}});
    EXPECT_EQ(trouble(), "");
    set_own_link(kGen1);
    EXPECT_EQ(trouble(), "");
  }
  set_own_link(kEightLanes);
  EXPECT_EQ(trouble(), own_link + "degraded width");
}

TEST_F(Pcie, FaultsABusyGpuAtALowSpeed) {
  set_own_link({{"current_link_speed", "5.0 GT/s PCIe"}});
  sys.write(gpu, {{"gpu_busy_percent", "0"}});
  EXPECT_EQ(trouble(), "");
  sys.write(gpu, {{"gpu_busy_percent", "99"}});
  EXPECT_EQ(trouble(), own_link + "degraded speed");
}

TEST_F(Pcie, FindsTheNarrowHopAboveTheDevice) {
  set_upper_link({{"current_link_speed", "16.0 GT/s PCIe"}, {"current_link_width", "8"}});
  EXPECT_EQ(trouble(), upper_link + "degraded width speed");
}

TEST_F(Pcie, SparesTheSwitchOnAnIdleCard) {
  sys.write(gpu, {{"vendor", "0x1002"}});
  sys.write(upstream, {{"vendor", "0x1022"}});
  set_upper_link(kGen1);
  EXPECT_EQ(trouble(), "");
  sys.write(gpu, {{"gpu_busy_percent", "0"}});
  EXPECT_EQ(trouble(), "");
  sys.write(gpu, {{"gpu_busy_percent", "100"}});
  EXPECT_EQ(trouble(), upper_link + "degraded speed");
}

TEST_F(Pcie, DoesNotSpareASharedSwitch) {
  add_adapter();
  sys.write(gpu, {{"gpu_busy_percent", "0"}});
  set_upper_link(kGen1);
  EXPECT_EQ(trouble(), upper_link + "degraded speed");
}

TEST_F(Pcie, DoesNotWakeASuspendedGpu) {
  set_own_link({{"current_link_width", "63"}, {"power/runtime_status", "suspended"}});
  EXPECT_EQ(trouble(), "");
}

TEST_F(Pcie, FailsADeviceThatFellOffTheBus) {
  sys.write(gpu,
            {{"current_link_width", "63"}, {"max_link_width", "255"}, {"current_link_speed", "Unknown"}});
  EXPECT_EQ(trouble(), own_link + "unknown unseen");
  EXPECT_FALSE(sys.read(pcie::read).complete);
  sys.write(gpu, {{"config", std::string(64, '\xff')}});
  EXPECT_EQ(trouble(), own_link + "failed down");
}

TEST_F(Pcie, TakesTheRateFromTheEndThatGivesIt) {
  sys.make_unreadable(gpu + "/current_link_width");
  sys.write(downstream, kEightLanes);
  EXPECT_EQ(trouble(), own_link + "degraded width");
}

TEST_F(Pcie, CountsOnlyTheErrorsOfTheLinkAtBothEnds) {
  sys.write(gpu,
            {{"aer_dev_correctable",
              "RxErr 1\nBadTLP 2\nBadDLLP 4\nRollover 8\nTimeout 16\nNonFatalErr 900\nTOTAL_ERR_COR 931"}});
  sys.write(downstream, {{"aer_dev_nonfatal", "DLP 0\nCmpltTO 1\nUnsupReq 70\nTOTAL_ERR_NONFATAL 71"},
                         {"aer_dev_fatal", "DLP 2\nSDES 4\nTOTAL_ERR_FATAL 6"}});
  const auto counters = [&](const PortRef& end) {
    return find_port(sys.read(pcie::read), Fabric::pcie, end)->counters;
  };
  const PortRef upper{"pci:h/0000:01:00.0", "0000:02:00.0"};
  EXPECT_EQ(counters({"pci:h/0000:03:00.0", "pcie"}).get(Counter::corrected_errors), Count{31});
  EXPECT_EQ(counters(upper).get(Counter::uncorrected_errors), Count{7});
  sys.make_unreadable(downstream + "/aer_dev_fatal");
  EXPECT_TRUE(counters(upper).empty());
}

TEST_F(Pcie, CountsEveryFatalErrorAndReadsEachFormOfTheFiles) {
  const auto count = [&](const char* file, const std::string& text, Counter counter) {
    sys.write(gpu, {{file, text}});
    return find_port(sys.read(pcie::read), Fabric::pcie, {"pci:h/0000:03:00.0", "pcie"})
        ->counters.get(counter);
  };
  const Counter corrected = Counter::corrected_errors;
  const Counter uncorrected = Counter::uncorrected_errors;
  EXPECT_EQ(count("aer_dev_correctable",
                  "Receiver Error 1\nBad TLP 2\nAdvisory Non-Fatal 9\nTOTAL_ERR_COR 12", corrected),
            Count{3});
  EXPECT_EQ(count("aer_dev_correctable", std::string("TOTAL_ERR_COR 12").append(9, '\0'), corrected),
            Count{12});
  EXPECT_EQ(count("aer_dev_fatal", "DLP 0\nMalfTLP 3\nFCP 2\nTOTAL_ERR_FATAL 4", uncorrected), Count{5});
  EXPECT_EQ(count("aer_dev_fatal", "TOTAL_ERR_FATAL 4", uncorrected), Count{4});
  EXPECT_EQ(count("aer_dev_nonfatal", "Completion Timeout 2\nUnsupported Request 7", uncorrected), Count{6});
}

TEST_F(Pcie, FailsADeviceThatVanishedAndNotASlotThatWasAlwaysEmpty) {
  const FakeSysfs::Files empty{{"current_link_width", "0"}};
  sys.bridge("", "0000:00:09.0", empty);
  sys.bridge(upstream, "0000:02:05.0", empty);
  add_adapter();
  const std::string card = slot(7);
  EXPECT_EQ(scan("", ".summary | [.links, .healthy]"), "[4,4]");
  sys.remove(gpu);
  sys.write(downstream, empty);
  EXPECT_EQ(trouble(), own_link + "failed down");
  sys.remove(card);
  sys.write("/sys/devices/pci0000:00/0000:00:07.0", {{"power/runtime_status", "suspended"}});
  EXPECT_EQ(scan("", ".summary | [.links, .failed]"), "[4,2]");
}

TEST_F(Pcie, FailsTheLastDeviceOfASwitchAndFindsNothingOnAHostWithNone) {
  const std::string card = slot(7);
  scan();
  sys.remove(gpu);
  sys.write(downstream, {{"current_link_width", "0"}});
  EXPECT_EQ(trouble(), own_link + "failed down\n" + upper_link + "unknown unseen");
  sys.remove(card);
  EXPECT_EQ(sys.read(pcie::read), Snapshot{});
}

TEST_F(Pcie, SaysThatANarrowLinkWithNoKnownSlotIsNotJudged) {
  sys.gpu("", "0000:00:07.0", kEightLanes);
  sys.gpu("", "0000:00:08.0");
  set_own_link(kEightLanes);
  const Snapshot snapshot = sys.read(pcie::read);
  EXPECT_TRUE(snapshot.complete);
  ASSERT_EQ(snapshot.failures.size(), 1);
  EXPECT_EQ(snapshot.failures[0].code, "width_unjudged");
  EXPECT_EQ(snapshot.failures[0].device, "pci:h/0000:00:07.0");
}

TEST_F(Pcie, SparesAnUplinkOnlyWhileItsGpuHasSlowedToo) {
  const FakeSysfs::Files gen4{{"current_link_speed", "16.0 GT/s PCIe"}};
  set_own_link(gen4);
  set_upper_link(gen4);
  EXPECT_EQ(trouble(), "");
  sys.write(gpu, {{"max_link_speed", "16.0 GT/s PCIe"}});
  EXPECT_EQ(trouble(), upper_link + "degraded speed");
}

}  // namespace
}  // namespace fabscope::test
