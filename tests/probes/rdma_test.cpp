#include "probes/rdma/memory.h"
#include "probes/rdma/probe.h"
#include "support/sysfs_fixture.h"

namespace fabscope::test {
namespace {

constexpr const char* kGuid = "0002:c903:0000:0001";
constexpr const char* kOtherGuid = "0002:c903:0000:0002";
const FakeSysfs::Files kRoce{{"ports/1/link_layer", "Ethernet"}};
const FakeSysfs::Files kPolling{{"ports/1/state", "1: DOWN"}, {"ports/1/phys_state", "2: Polling"}};

class Rdma : public SysfsTest {
 protected:
  Port port() const {
    const Snapshot snapshot = sys.read(rdma::read);
    const Device* device = find_device(snapshot, "ib:0x0002c90300000001");
    return device ? device->ports.at(0) : Port{};
  }

  std::string function = slot(1);
  std::string adapter = sys.rdma(function, "mlx5_0", kGuid);
};

TEST_F(Rdma, IsOneDeviceWithItsPcieFunctionAndWithTheSweeps) {
  shell.write("sweep.json",
              R"({"source": "infiniband", "devices": [{"id": "ib:0x9", "kind": "switch", "name": "leaf",
    "ports": [{"fabric": "infiniband", "port": "7", "state": "up",
               "remote": {"device": "ib:0x0002c90300000001", "port": "1"}}]}]})");
  EXPECT_EQ(scan("--from sweep.json"),
            "h cpu0/0000:00:01.0 - h mlx5_0/pcie healthy\nh mlx5_0/1 - leaf/7 healthy");
}

TEST_F(Rdma, CountsFourBytesAWordAtEveryWidth) {
  for (const int width : {1, 2, 4}) {
    sys.write(adapter, {{"ports/1/rate", fmt::format("{} Gb/sec ({}X HDR)", 50 * width, width)},
                        {"ports/1/counters/port_xmit_data", "5000000000"}});
    EXPECT_EQ(port().rate, (Rate{width, 50}));
    EXPECT_EQ(port().counters.get(Counter::tx_bytes), Count{20'000'000'000});
  }
}

TEST_F(Rdma, NotesPinnedCountersAndPrefersWideOnes) {
  sys.write(adapter + "/ports/1", {{"counters/link_downed", "255"},
                                   {"counters/port_xmit_discards", "65535"},
                                   {"counters/excessive_buffer_overrun_errors", "15"},
                                   {"counters/port_xmit_wait", "4294967295"},
                                   {"counters/port_rcv_data", "4294967295"},
                                   {"counters_ext/port_rcv_data_64", "6000000000"}});
  for (const Counter counter :
       {Counter::link_downs, Counter::xmit_discards, Counter::buffer_overruns, Counter::xmit_wait})
    EXPECT_TRUE(port().counters.get(counter).value_or(Count{}).saturated) << name_of(counter);
  EXPECT_EQ(port().counters.get(Counter::rx_bytes), Count{24'000'000'000});
  scan("--probe rdma");
  EXPECT_EQ(scan("--probe rdma", R"(.links[] | [.status, any(.notes[]; .code == "saturated")])"),
            R"(["healthy",true])");
}

TEST_F(Rdma, LosesOnlyTheValueThatCannotBeRead) {
  sys.make_unreadable(adapter + "/ports/1/counters/VL15_dropped");
  sys.make_unreadable(adapter + "/ports/1/rate");
  sys.write(adapter,
            {{"ports/1/counters/link_downed", "N/A (no PMA)"}, {"ports/1/counters/symbol_error", "7"}});
  sys.write("/sys/class/infiniband", {{"odd0/fw_ver", "1"}, {"stray", ""}});
  sys.rdma(slot(2), "mlx5_1", kOtherGuid);
  Counters expected;
  expected.set(Counter::symbol_errors, {7});
  EXPECT_EQ(port().counters, expected);
  EXPECT_EQ(port().rate, Rate{});
  EXPECT_EQ(scan("--probe rdma"), "h mlx5_0/1 healthy\nh mlx5_1/1 healthy");
  EXPECT_EQ(shell.run("fabscope scan --sysroot root").status, 0);
  EXPECT_EQ(sys.read(rdma::read).failures.at(0).text, "h mlx5_0/1 does not give VL15_dropped");
}

TEST_F(Rdma, DoesNotCallAnUnreadPortHealthy) {
  sys.make_unreadable(adapter + "/ports/1/state");
  EXPECT_EQ(trouble(), "h mlx5_0/1 unknown unseen");
  EXPECT_EQ(shell.run("fabscope scan --sysroot root").status, 1);
}

TEST_F(Rdma, TriesAFailingFileLessAndLessOften) {
  const auto root = open_sysroot(shell.path("root"));
  const auto read = [&] { return rdma::Memory::of(root)->read_sparingly(*root, "/sys/counter"); };
  for (int i = 0; i < 8; ++i) read();  // tried at 1, 2, 4 and 8
  sys.write("/sys", {{"counter", "1"}});
  for (int i = 0; i < 7; ++i) EXPECT_EQ(read(), std::nullopt);
  EXPECT_EQ(read(), "1\n");
  EXPECT_EQ(read(), "1\n");
}

TEST_F(Rdma, LeavesOutFunctionsThatHaveNoCableOfTheirOwn) {
  const std::string bridge = sys.bridge("", "0000:00:05.0");
  sys.rdma(sys.adapter(bridge, "0000:05:00.0", {{"vpd", "SMDL=SW_MNG"}}), "mlx5_1", kOtherGuid);
  sys.rdma(sys.adapter(bridge, "0000:05:00.2"), "mlx5_2", "0002:c903:0000:0003");
  const std::string virtual_function = sys.adapter("", "0000:01:00.4");
  sys.link(virtual_function + "/physfn", function);
  sys.rdma(virtual_function, "mlx5_3", "0000:0000:0000:0000");
  sys.rdma("/sys/devices/virtual", "rxe0", "0002:c903:0000:0004", {{"parent", "eth0"}});
  sys.rdma(function, "smi0", kGuid);
  EXPECT_EQ(scan("--probe rdma"), "h mlx5_0/1 healthy");
}

TEST_F(Rdma, FailsAPortThatWasUpAndNotOneThatNeverWas) {
  sys.rdma(slot(2), "mlx5_1", kOtherGuid, kPolling);
  sys.write(adapter, {{"ports/1/cap_mask", "0xa751ec48"}});  // no subnet manager may run here
  EXPECT_EQ(scan("--probe rdma"), "h mlx5_0/1 healthy");
  sys.write(adapter, kPolling);
  EXPECT_EQ(scan("--probe rdma"), "h mlx5_0/1 failed down");
}

TEST_F(Rdma, KnowsAnAdapterUnderANewName) {
  scan();
  sys.write(adapter, kPolling);
  EXPECT_EQ(trouble(), "h mlx5_0/1 failed down");
  sys.remove("/sys/class/infiniband/mlx5_0");
  sys.remove(adapter);
  sys.rdma(function, "ibp1s0", kGuid);
  EXPECT_EQ(scan(), "h cpu0/0000:00:01.0 - h ibp1s0/pcie healthy\nh ibp1s0/1 healthy");
}

TEST_F(Rdma, NeverKeysOnAZeroOrRepeatedGuid) {
  sys.rdma(slot(2), "mlx5_1", "0000:0000:0000:0000");
  sys.rdma(slot(3), "mlx5_2", kGuid);
  EXPECT_EQ(
      scan("--probe rdma", "[.devices[].id, .coverage.items[].failures[].code]"),
      R"(["ib:0x0002c90300000001","pci:h/0000:02:00.0","pci:h/0000:03:00.0","duplicate_guid","zero_guid"])");
}

TEST_F(Rdma, TakesRoceForEthernetAndSharesItsLinkWithTheInterface) {
  sys.write(adapter, kRoce);
  EXPECT_EQ(port().fabric, Fabric::ethernet);
  EXPECT_EQ(port().rate, (Rate{1, 400}));
  sys.interface(function, "eth0", {{"speed", "400000"}});
  sys.interface(function, "eth0_rep0", {{"phys_port_name", "pf0vf0"}});
  EXPECT_EQ(
      scan("", R"([.links[] | select(.fabric != "pcie") | .fabric, .a.device, .a.port, .gbps, .status])"),
      R"(["ethernet","ib:0x0002c90300000001","eth0",400,"healthy"])");
}

TEST_F(Rdma, DoesNotTakeLostCarrierForSwitchedOff) {
  sys.write(adapter, kRoce);
  sys.write(adapter, {{"ports/1/state", "1: DOWN"}, {"ports/1/phys_state", "3: Disabled"}});
  EXPECT_EQ(port().state, PortState::down);
}

TEST_F(Rdma, FindsTheInterfaceOfEachPortOfOneFunction) {
  sys.write(adapter, {{"ports/2/link_layer", "Ethernet"}});
  sys.interface(function, "ib0", {{"type", "32"}, {"dev_port", "0"}});
  sys.interface(function, "eth1", {{"dev_port", "1"}});
  EXPECT_EQ(scan("--probe rdma --probe ethernet"), "h mlx5_0/1 healthy\nh mlx5_0/eth1 healthy");
}

TEST_F(Rdma, TrustsNeitherStateNorRateOfEfa) {
  sys.write(adapter + "/ports/1", {{"link_layer", "Unknown"},
                                   {"hw_counters/rx_drops", "3"},
                                   {"hw_counters/retrans_pkts", "4"},
                                   {"hw_counters/lifespan", "10"}});
  EXPECT_EQ(port().counters.get(Counter::transport_errors), Count{7});
  EXPECT_EQ(scan("--probe rdma"), "h mlx5_0/1 unknown not_monitored");
}

// Field case 3.
TEST_F(Rdma, ListsPortsThatTryForALink) {
  sys.rdma(slot(2), "mlx5_1", kOtherGuid, kPolling);
  sys.rdma(slot(3), "mlx5_2", "0002:c903:0000:0003",
           {{"ports/1/state", "1: DOWN"}, {"ports/1/phys_state", "6: LinkErrorRecovery"}});
  sys.rdma(slot(4), "mlx5_3", "0002:c903:0000:0004",
           {{"ports/1/state", "1: DOWN"}, {"ports/1/phys_state", "3: Disabled"}});
  EXPECT_EQ(scan("--probe rdma", ".summary.links, .coverage.items[].failures[].text"),
            "1\nno link on 2 InfiniBand ports, taken as unused unless seen up before: h mlx5_1/1 (Polling), "
            "h mlx5_2/1 (LinkErrorRecovery)");
  EXPECT_EQ(shell.run("fabscope scan --sysroot root").status, 1);  // they are like the one that works
}

TEST_F(Rdma, DoesNotPassAHostWithNoWorkingInfiniband) {
  const auto status = [&] { return shell.run("fabscope scan --sysroot root").status; };
  scan();
  sys.write(adapter, kPolling);
  sys.rdma(slot(2), "mlx5_1", kOtherGuid, kPolling);
  EXPECT_EQ(status(), 0);
  sys.rdma(slot(3), "mlx5_2", "0002:c903:0000:0003", kPolling);
  EXPECT_EQ(status(), 1);
  EXPECT_EQ(sys.read(rdma::read).failures.at(0).code, "no_signal");
  EXPECT_EQ(trouble(), "h mlx5_0/1 failed down");
  sys.write(adapter, {{"ports/1/state", "2: INIT"}, {"ports/1/phys_state", "5: LinkUp"}});
  EXPECT_EQ(status(), 1);
  EXPECT_EQ(sys.read(rdma::read).failures.at(0).code, "no_active_port");
}

}  // namespace
}  // namespace fabscope::test
