#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <regex>

#include "graph/builder.h"
#include "probes/formats/nccl/topology.h"
#include "support/refusal.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

std::string sample() { return Shell::read_file(TESTS_FOLDER "/fixtures/nccl-topology.xml"); }

std::string with(const std::string& pattern, const std::string& replacement) {
  return std::regex_replace(sample(), std::regex(pattern), replacement);
}

Snapshot read(const std::string& text) {
  Snapshot snapshot = read_saved(text, "n1").snapshot;
  normalize(snapshot);
  return snapshot;
}

// The exit status; GPUs, adapters and NVSwitches; links between GPUs, and of PCIe; and every reason given.
std::string summary(const Shell& shell, const std::string& file) {
  return shell.out(fmt::format(
      R"(fabscope scan --host n1 --format json --from {} >result; echo $? $(jq -c '. as $all |
         [(("gpu", "adapter", "gpu_switch") as $kind | [$all.devices[] | select(.kind == $kind)] | length),
          ((false, true) as $pcie | [$all.links[] | select((.fabric == "pcie") == $pcie)] | length),
          ([.links[].reasons[].code] | unique[])]' result))",
      file));
}

std::string summary_of(const std::string& text) {
  const Shell shell;
  shell.write("topology", text);
  return summary(shell, "topology");
}

TEST(NcclTopology, OfSeveralHostsOnlyTheWritersIsRead) {
  std::string text = "<system version=\"1\">\n";
  for (const int rank : {1, 0, 2}) {
    text +=
        fmt::format(R"(<cpu host_hash="0xa{0}" numaid="0"><pci busid="0008:01:00.0"><gpu dev="0" rank="{0}">
      <nvlink target="fffffff:ff:ff.0" count="{1}" tclass="0x068000"/></gpu></pci></cpu>)",
                    rank, 18 - rank);
  }
  text += "</system>";
  EXPECT_EQ(summary_of(text), R"(0 [1,0,0,18,1,"not_monitored"])");
  EXPECT_EQ(read(text).failures.at(0).code, "other_hosts");
}

TEST(NcclTopology, GivesEachLinkOnceAsWiring) {
  EXPECT_EQ(summary_of(sample()), R"(0 [3,1,1,5,5,"not_monitored"])");
  const Snapshot snapshot = read(with("nvlink", "xgmi"));
  EXPECT_EQ(snapshot.source, "nccl@n1");
  const Port* second = find_port(snapshot, Fabric::xgmi, {"pci:n1/0000:1a:00.0", "to-0000:1b:00.0-2"});
  ASSERT_TRUE(second);
  EXPECT_EQ(second->remote, (PortRef{"pci:n1/0000:1b:00.0", "to-0000:1a:00.0-2"}));
}

TEST(NcclTopology, NamesThePcieTreeAsTheProbeDoes) {
  const Snapshot snapshot = read(sample());
  const auto uplink = [&](const std::string& address) {
    return find_device(snapshot, "pci:n1/" + address)->ports.back();
  };
  EXPECT_EQ(uplink("0000:1a:00.0").remote->device, "pci:n1/0000:10:00.0");
  EXPECT_EQ(uplink("0000:1a:00.0").enabled, (Rate{8, pcie_lane_gbps(4)}));
  EXPECT_EQ(uplink("0000:1b:00.0").enabled, Rate{});
  EXPECT_EQ(uplink("0000:80:00.0").remote->device, "n1/cpu1");
  EXPECT_EQ(find_device(snapshot, "pci:n1/0000:10:00.0")->kind, Kind::bridge);
  EXPECT_EQ(find_device(snapshot, "pci:n1/0000:1c:00.0")->name, "n1 mlx5_0");
}

TEST(NcclTopology, LeavesAHiddenPeerAnonymousAndAddsOneOutsideTheJob) {
  for (const char* target : {"0000:80:00.0", "fffffff:ffff:ff", ""})
    EXPECT_EQ(summary_of(with("0000:c0:00.0", target)), R"(0 [3,1,0,5,5,"not_monitored"])") << target;
  EXPECT_EQ(summary_of(with("0x068000", "0x030200")), R"(0 [4,1,0,5,5,"not_monitored"])");
}

TEST(NcclTopology, IsReadAsPeopleSaveIt) {
  for (const std::string& text :
       {with("\n", "\r\n"), with("\n", ""), with("\n", "\n    "), "<?xml version=\"1.0\"?>" + sample(),
        "n1's <system> topology\n$ cat topo.xml\n" + sample() + "$ ",
        "<!--\n<system version=\"0\">\n-->\n" + sample()})
    EXPECT_EQ(read(text), read(sample())) << text;
}

TEST(NcclTopology, ClaimsNoOtherFormat) {
  for (const char* text :
       {R"({"devices": [{"name": "<system version=\"1\">"}]})", "<topology version=\"2.0\">",
        "<systems version=\"1\">", "<system><name>x</name></system>"})
    EXPECT_FALSE(nccl::is_topology_output(text)) << text;
}

TEST(NcclTopology, RefusesBadInputWithTheLineAndTheCause) {
  std::string deep = "<system version=\"1\"><cpu>";
  for (const char* tag : {"<pci busid=\"0000:01:00.0\">", "</pci>"}) {
    for (int i = 0; i < 50'000; ++i) deep += tag;
  }
  const std::pair<std::string, std::string> cases[] = {
      {sample().substr(0, sample().find("<nic>")), "line 16: the file is cut short, before </system>"},
      {with("</nic>", "</net>"), "line 18: bad XML: start-end tags mismatch"},
      {with("0000:80:00.0", "here"), "line 26: expected a PCI address as busid, found 'here'"},
      {with("count=\"3\"", "count=\"-3\""), "line 28: expected a number as count, found '-3'"},
      {with("count=\"3\"", "count=\"4000000000\""), "line 28: over 128 links, the limit for a GPU"},
      {with("numaid|rank", "host_hash"),
       "line 2: the topology has 2 hosts, and not just one has rank 0, so which wrote it is not known"},
      {sample() + sample(), "line 34: a second topology; give each host's in a file of its own"},
      {"<system version=\"1\"></system>", "line 1: the topology has no <cpu>"},
      {deep + "</cpu></system>", "line 1: <pci> is nested over 32 deep, the limit"},
      {sample() + std::string(4 << 20, ' '), "is over 4 MiB, the limit for a topology file"}};
  for (const auto& bad : cases) EXPECT_EQ(refusal([&] { read(bad.first); }), bad.second);
}

// The numbers follow from the manifest: a link for each <pci>, and one between two GPUs is listed by both.
TEST(NcclTopology, ReadsTheCapturesOfRealHosts) {
  const std::string folder = TESTS_FOLDER "/../../shared/captures/nccl-xml";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "no captures at " << folder;
  const Shell shell;
  const std::pair<const char*, const char*> cases[] = {
      {"aws-p4d", "8,4,0,0,16"},      {"azure-ncv4", "4,0,0,48,4"},   {"azure-ndv2", "8,1,0,0,9"},
      {"azure-ndv4", "8,8,0,0,20"},   {"azure-ndv5", "8,8,0,0,24"},   {"nccl-dump-sugarlxn", "4,1,0,0,5"},
      {"oci-h100", "8,8,4,144,40"},   {"rccl-16p1h", "16,8,0,56,52"}, {"rccl-8p6l_4nic", "8,4,0,24,20"},
      {"rccl-8p_90a", "8,1,0,12,10"}, {"rccl-8p_940", "8,8,0,28,40"}};
  for (const auto& [file, counts] : cases) {
    EXPECT_EQ(summary(shell, fmt::format("{}/{}.xml", folder, file)),
              fmt::format(R"(0 [{},"not_monitored"])", counts))
        << file;
  }
}

}  // namespace
}  // namespace fabscope::test
