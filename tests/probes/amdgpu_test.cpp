#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>

#include "probes/amdgpu/metrics.h"
#include "probes/amdgpu/probe.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

constexpr const char* kCounts =
    "[([.devices[] | select(.kind == \"gpu\")] | length), .summary.links, .summary.healthy]";
constexpr const char* kTroubled =
    R"([.links[] | select(.status != "healthy") | [.status, ([.a, .b | values | .name] | sort[])]])";

struct Offsets {
  char revision = 7;
  std::size_t width = 72;
  std::size_t read = 136;
  std::size_t status = 264;
};

// A letter for each slot: up, down, not available, or left unfilled.
std::string table(const std::string& slots, const Offsets& at = {}, std::uint16_t gbps = 32) {
  std::string bytes(400, '\xff');
  const auto put = [&](std::size_t offset, auto value) { std::memcpy(&bytes[offset], &value, sizeof value); };
  put(0, std::uint16_t{400});
  bytes[2] = 1;
  bytes[3] = at.revision;
  put(at.width, std::uint16_t{16});
  put(at.width + 2, gbps);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i] == '-') continue;
    put(at.read + 8 * i, std::uint64_t{10 + i});
    put(at.read + 64 + 8 * i, std::uint64_t{20 + i});
    if (at.status != 0) put(at.status + 2 * i, static_cast<std::uint16_t>(std::string("DUN").find(slots[i])));
  }
  return bytes;
}

class Amdgpu : public testing::Test {
 protected:
  void put(const std::string& path, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(shell.path("root/sys/" + path)).parent_path());
    shell.write("root/sys/" + path, content);
  }
  void put_node(int node, const std::string& file, const std::string& content) const {
    put(fmt::format("class/kfd/kfd/topology/nodes/{}/{}", node, file), content);
  }
  void put_pci(int gpu, const std::string& file, const std::string& content) const {
    put(fmt::format("bus/pci/devices/0000:{}0:00.0/{}", gpu + 1, file), content);
  }
  void describe(int node, int gpu, std::uint64_t unique_id, int partition = 0, int product = 0x74a1) const {
    put_node(node, "properties",
             fmt::format("simd_count 152\ndevice_id {}\nlocation_id {}\ndomain 0\nhive_id {}\nunique_id {}\n",
                         product, (gpu + 1) << 12 | partition, UINT64_MAX - 5, unique_id));
  }
  void route(int a, int b, int weight, int bandwidth) const {
    for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
      put_node(from + 1, fmt::format("io_links/{}/properties", to + 1),
               fmt::format("type 11\nnode_from {}\nnode_to {}\nweight {}\nmax_bandwidth {}\nflags 1\n",
                           from + 1, to + 1, weight, bandwidth));
    }
  }

  // A full mesh of four GPUs, in nodes 1 to 4.
  void SetUp() override {
    put_node(0, "properties", "cpu_cores_count 64\nsimd_count 0\n");
    for (int gpu = 0; gpu < 4; ++gpu) {
      describe(gpu + 1, gpu, 0xf000000000000000 + gpu);
      put_node(gpu + 1, "io_links/0/properties", "type 2\nnode_to 0\nweight 20\nmax_bandwidth 64000\n");
      for (int peer = 0; peer < gpu; ++peer) route(gpu, peer, 15, 64000);
    }
  }

  void slots(const std::vector<std::string>& each) const {
    for (int gpu = 0; gpu < std::ssize(each); ++gpu) put_pci(gpu, "gpu_metrics", table(each[gpu]));
  }
  // The hive numbers its nodes backwards, and port 9 + N leads to the Nth next GPU.
  void number_ports() const {
    for (int gpu = 0; gpu < 4; ++gpu) {
      std::string text;
      for (int step = 1; step < 4; ++step)
        text += fmt::format("{:02x}:{:02x} ->  {:02x}:{:02x}\n", 4 - gpu, 9 + step, 4 - (gpu + step) % 4,
                            13 - step);
      put_pci(gpu, "xgmi_port_num", text);
    }
  }

  std::string scan(const std::string& filter,
                   const std::string& more = "--format json --sysroot root") const {
    const Ran ran = shell.run(fmt::format(
        "fabscope scan --probe amdgpu --host n1 {} >result; status=$?; jq -cr '{}' result; exit $status",
        more, filter));
    return fmt::format("{} {}", ran.status, ran.out);
  }
  std::string keep(const std::string& filter, int minute) const {
    return scan(filter,
                fmt::format("--format json --sysroot root --db db --time 2026-01-01T10:{:02}:00Z", minute));
  }
  Snapshot read() const { return amdgpu::read({"n1", open_sysroot(shell.path("root"))}); }

  Shell shell;
};

TEST_F(Amdgpu, GivesTheInventoryItsBoardAndItsJunctionsTemperature) {
  for (const auto& [file, text] : {std::pair("vbios_version", "113-M3000100-102\n"),
                                   {"serial_number", "692\n"},
                                   {"product_number", "102-G30211-0C\n"},
                                   {"hwmon/hwmon3/temp2_input", "47000\n"}})
    put_pci(0, file, text);
  EXPECT_EQ(shell.out("fabscope inventory --probe amdgpu --sysroot root --format json | "
                      "jq -c '.items[:2][] | [.part, .serial, .firmware, .temperature_c]'"),
            R"(["102-G30211-0C","692","113-M3000100-102",47])"
            "\n[null,null,null,null]");
}

TEST_F(Amdgpu, GivesWiringAloneAsNotMonitored) {
  EXPECT_EQ(scan(kCounts), "0 [4,6,0]");
  EXPECT_EQ(scan("[.links[] | .fabric, .reasons[].code] | unique"), R"(0 ["not_monitored","xgmi"])");
  const Device gpu = read().devices.at(1);
  EXPECT_EQ(gpu.id, "gpu:GPU-f000000000000001");
  EXPECT_EQ(gpu.aliases, std::vector<Interned>{"pci:n1/0000:20:00.0"});
}

TEST_F(Amdgpu, FindsNothingOnAnotherHost) {
  std::filesystem::remove_all(shell.path("root/sys/class/kfd"));
  EXPECT_EQ(read(), Snapshot{});
}

TEST_F(Amdgpu, FoldsPartitionsWhetherOrNotTheyShareAnId) {
  describe(5, 0, 0xf000000000000000, 1);
  describe(6, 0, 77, 2);
  route(0, 4, 13, 819200);
  route(1, 4, 41, 0);
  route(1, 5, 41, 0);
  EXPECT_EQ(scan(kCounts), "0 [4,6,0]");
}

// Field case 31.
TEST_F(Amdgpu, KeepsOnlyDirectLinksAndCountsParallelOnes) {
  route(0, 1, 15, 200000);
  route(0, 2, 15, 0);
  route(1, 3, 30, 50000);
  EXPECT_EQ(scan("[.links[] | .a.name[-1:] + .b.name[-1:]] | sort | join(\" \")"), "0 01 01 01 01 03 12 23");
}

TEST_F(Amdgpu, TrustsTheHopsOfADriverThatGivesNoBandwidth) {
  for (int gpu = 0; gpu < 4; ++gpu) {
    for (int peer = 0; peer < gpu; ++peer) route(gpu, peer, gpu - peer == 2 ? 30 : 15, 0);
  }
  EXPECT_EQ(scan(kCounts), "0 [4,4,0]");
}

TEST_F(Amdgpu, NamesPortsByTheirNumbersWhereTheFirmwareGivesThem) {
  number_ports();
  EXPECT_EQ(scan(kCounts), "0 [4,6,0]");
  const Port port = read().devices.at(0).ports.at(0);
  EXPECT_EQ(port.port, "10");
  EXPECT_EQ(port.remote, (PortRef{"gpu:GPU-f000000000000001", "12"}));
  put_pci(0, "xgmi_port_num", "04:00 ->  03:00\n04:00 ->  02:00\n04:00 ->  01:00\n");
  EXPECT_EQ(scan(kCounts), "0 [4,6,0]");
  EXPECT_EQ(read().devices.at(0).ports.at(0).port, "to-0000:20:00.0");
}

TEST_F(Amdgpu, CallsEachLinkHealthyOnceWhenAllAreUp) {
  slots({"-UUU", "-UUU", "-UUU", "-UUUNNNN"});
  EXPECT_EQ(scan(kCounts), "0 [4,6,6]");
  number_ports();
  EXPECT_EQ(scan("[.summary.healthy] + ([.links[].gbps] | unique)"), "0 [6,512]");
  const Port slot = read().devices.at(0).ports.back();
  EXPECT_EQ(slot.port, "slot3");
  EXPECT_EQ(slot.counters.get(Counter::rx_bytes), Count{13 * 1024});
}

TEST_F(Amdgpu, IgnoresASpareSlotThatReadsDown) {
  slots({"DUUU", "UDUU", "UUDU", "UUUD"});
  EXPECT_EQ(scan(kCounts), "0 [4,6,6]");
}

TEST_F(Amdgpu, FindsTheLinksThatAreDownByElimination) {
  slots({"-UUU", "-DUU", "-UUU", "-UUD"});
  EXPECT_EQ(scan(kTroubled), R"(2 [["failed","n1 gpu1","n1 gpu3"]])");
  number_ports();
  slots({"-UDU", "-DUU", "-DUD", "-UUU"});
  EXPECT_EQ(scan(std::string(kTroubled) + " | sort"),
            R"(2 [["failed","n1 gpu0","n1 gpu2"],["failed","n1 gpu1","n1 gpu2"]])");
  EXPECT_EQ(scan(kCounts), "2 [4,6,4]");
}

TEST_F(Amdgpu, ReportsAFaultThatFitsNoPeerUntilItEnds) {
  slots({"-UUU", "-UDU", "-UUU", "-UUU"});
  EXPECT_EQ(keep(kTroubled, 0), R"(2 [["failed","n1 gpu1","unidentified peer"]])");
  slots({"-UUU", "-UUU"});
  EXPECT_EQ(keep(kCounts, 1), "0 [4,6,6]");
}

TEST_F(Amdgpu, GuessesNoPairWhenSeveralWouldFit) {
  slots({"-DUU", "-DUU", "-DUU", "-DUU"});
  EXPECT_EQ(scan(R"([.links[] | select(.status == "failed") | .b.name] | [length, unique[]])"),
            R"(2 [4,"unidentified peer"])");
}

TEST_F(Amdgpu, MissesALinkThatWasDeadWhenTheDriverLoaded) {
  route(0, 1, 30, 0);
  describe(5, 4, 99);
  slots({"DUDU", "DUUD", "DUUU", "DUUU", "DUUU"});
  EXPECT_EQ(scan(R"jq([.links[] | select(.status == "failed").a | "\(.name)/\(.port)"] | sort)jq"),
            R"(2 ["n1 gpu0/slot2","n1 gpu1/slot3"])");
}

// Field case 10.
TEST_F(Amdgpu, TakesNoVerdictFromAVirtualFunction) {
  const std::string filter = "[.summary.unknown] + ([.coverage.items[].failures[].code] | unique)";
  const std::string unsupported = R"(0 [6,"errors_not_monitored","metrics_unread"])";
  slots({"DDDDDDDD", "DDDDDDDD", "DDDDDDDD", "DDDDDDDD"});
  EXPECT_EQ(scan(filter), unsupported);
  slots({"-DDD", "-DDD", "-DDD", "-DDD"});
  EXPECT_EQ(scan(".summary.failed"), "2 6");
  for (int gpu = 0; gpu < 4; ++gpu) describe(gpu + 1, gpu, gpu + 1, 0, 0x74b5);
  EXPECT_EQ(scan(filter), unsupported);
}

TEST(AmdgpuMetrics, DecodesEachKnownRevisionAndNoOther) {
  for (const Offsets& at : {Offsets{4, 52, 104, 0}, Offsets{5, 116, 176, 0}, Offsets{6, 64, 128, 0},
                            Offsets{}, Offsets{.revision = 8}}) {
    const amdgpu::Metrics metrics = amdgpu::decode_metrics(table("-UUUUUUD", at));
    EXPECT_EQ(metrics.rate, (Rate{16, 32}));
    EXPECT_TRUE(metrics.slots[0].traffic.empty());
    EXPECT_EQ(metrics.slots[7].traffic.get(Counter::tx_bytes), Count{27 * 1024});
    EXPECT_EQ(metrics.count(PortState::up), at.status != 0 ? 6 : 0);
  }
  EXPECT_EQ(amdgpu::decode_metrics(table("U", {.revision = 10})).problem, "has the unknown revision 1.10");
  EXPECT_EQ(amdgpu::decode_metrics(table("U", {.revision = 3})).rate, Rate{});
  EXPECT_EQ(amdgpu::decode_metrics(table("U").substr(0, 279)).problem, "is cut short");
  EXPECT_EQ(amdgpu::decode_metrics("").problem, "is cut short");
  EXPECT_FALSE(amdgpu::decode_metrics(table("", {}, 0xffff)).rate.lane_gbps);
}

// Field case 16.
TEST_F(Amdgpu, JudgesTheRiseOfRasCounts) {
  for (int gpu = 0; gpu < 4; ++gpu) put_pci(gpu, "ras/xgmi_wafl_err_count", "ue: 3\nce: 900\nde: 0\n");
  EXPECT_EQ(keep("[.summary.degraded, .coverage.items[].failures[]]", 0), "0 [0]");
  put_pci(2, "ras/xgmi_wafl_err_count", "ue: 4\nce: 900\n");
  EXPECT_EQ(
      keep(R"([.links[] | select(.reasons[0].code == "errors") | .a.name[-1:] + .b.name[-1:]] | sort)", 1),
      R"(1 ["02","12","23"])");
}

TEST_F(Amdgpu, NeverOpensTheFileThatClearsItself) {
  struct Watched : Sysroot {
    std::shared_ptr<const Sysroot> real;
    mutable std::string opened;
    std::optional<std::string> read(const std::string& path) const override {
      opened += path + "\n";
      return real->read(path);
    }
    std::vector<std::string> list(const std::string& path) const override { return real->list(path); }
    std::optional<std::string> resolve(const std::string& path) const override { return real->resolve(path); }
    std::string link_target(const std::string& folder, const std::string& name) const override {
      return real->link_target(folder, name);
    }
  };
  put_pci(0, "xgmi_error", "1\n");
  const auto root = std::make_shared<Watched>();
  root->real = open_sysroot(shell.path("root"));
  EXPECT_EQ(amdgpu::read({"n1", root}).failures.at(0).code, "errors_not_monitored");
  EXPECT_NE(root->opened.find("xgmi_wafl_err_count"), std::string::npos);
  EXPECT_EQ(root->opened.find("xgmi_error"), std::string::npos);
}

TEST_F(Amdgpu, KeepsItsPortsNamesWhenAGpuCannotBeRead) {
  slots({"-UUU", "-UUU", "-UUU", "-UUU"});
  keep(".", 0);
  put_node(2, "properties", "");
  EXPECT_EQ(keep(R"([.summary.links, (.coverage.items[].failures[].code | select(. == "gpus_unread"))])", 1),
            R"(1 [6,"gpus_unread"])");
}

TEST_F(Amdgpu, ReadsTheCapturesOfRealHosts) {
  const std::string folder = TESTS_FOLDER "/../../shared/captures/sysfs-kfd";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "no captures at " << folder;
  for (const auto& [file, counts] :
       {std::pair("mi210-xgmi-pcie", "0 [8,12,0]"), std::pair("mi300-cpx", "0 [8,28,0]"),
        std::pair("mi308", "0 [8,28,0]"), std::pair("single-gpu-duplicated", "0 [2,0,0]")})
    EXPECT_EQ(scan(kCounts, fmt::format("--format json --sysroot {}/{}.tar.gz", folder, file)), counts)
        << file;
}

TEST_F(Amdgpu, IgnoresThePaddingThatTarAdds) {
  number_ports();
  const Snapshot plain = read();
  ASSERT_EQ(shell.run("find root -type f -exec truncate -s 4096 {} +").status, 0);
  EXPECT_EQ(read(), plain);
}

TEST_F(Amdgpu, MissesAGpuThatIsOnTheBusAndNotInKfd) {
  for (int gpu = 0; gpu < 5; ++gpu) {
    put_pci(gpu, "vendor", "0x1002\n");
    put_pci(gpu, "class", "0x120000\n");
  }
  const std::string filter = R"([.coverage.items[].failures[] | select(.code == "gpu_not_in_kfd").device])";
  EXPECT_EQ(scan(filter), R"(1 ["pci:n1/0000:50:00.0"])");
  put_pci(4, "uevent", "DRIVER=vfio-pci\n");
  EXPECT_EQ(scan(filter), "0 []");

  std::filesystem::remove_all(shell.path("root/sys/class/kfd"));
  put("bus/pci/drivers/amdgpu/0000:10:00.0", "");
  EXPECT_EQ(read(), Snapshot{});
  const Snapshot live = amdgpu::read({"n1", open_sysroot(shell.path("root")), true});
  EXPECT_FALSE(live.complete);
  EXPECT_EQ(live.failures.at(0).device, "pci:n1/0000:10:00.0");
}

TEST_F(Amdgpu, MissesTheEighthGpuOfABoard) {
  const auto mesh_of = [&](int count, const std::string& each) {
    for (int gpu = 4; gpu < count; ++gpu) {
      describe(gpu + 1, gpu, gpu);
      for (int peer = 0; peer < gpu; ++peer) route(gpu, peer, 15, 64000);
    }
    slots(std::vector(count, each));
    return scan(R"(any(.coverage.items[].failures[]; .code == "hive_short"))");
  };
  EXPECT_EQ(mesh_of(7, "UUUUUUD-"), "1 true");
  EXPECT_EQ(mesh_of(8, "UUUUUUUD"), "0 false");
}

}  // namespace
}  // namespace fabscope::test
