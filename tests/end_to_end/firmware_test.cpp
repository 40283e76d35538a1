#include <gmock/gmock.h>

#include <filesystem>

#include "support/sysfs_fixture.h"

namespace fabscope::test {
namespace {

using namespace std::string_literals;

constexpr const char* kFacts =
    R"jq(.items[] | [.id[-5:], .model, .part, .serial, .firmware, .temperature_c, .notes[].code] | map(tostring) | join("|"))jq";
constexpr const char* kDump = "--from $FIXTURES/firmware.db_csv";

class Firmware : public SysfsTest {
 protected:
  std::string list(const std::string& options, const std::string& filter = kFacts) const {
    return shell.out(fmt::format("fabscope inventory {} --format json | jq -cr '{}'", options, filter));
  }
};

TEST_F(Firmware, ADumpGivesItsDevicesAndModules) {
  EXPECT_EQ(
      list(kDump),
      "00100|Quantum-2 MQM9700-NS2F|MT_01|MT2301X00777|31.2012.1024|46|firmware_differs|shared_description\n"
      "100/1|Acme P800|P800|TWIN1|1.8.0|58|firmware_differs\n"
      "00200|Quantum-2|MT_01|null|31.2012.1068|null|shared_description\n"
      "200/1|Acme P800|P800|TWIN2|1.10.0|null\n"
      "00a10|ConnectX-7|MT_02|null|28.10.1000|51\n"
      "00a20|ConnectX-7|MT_02|null|28.9.1000|null|firmware_differs\n"
      "00a30|ConnectX-7|MT_02|null|28.10.1000|null\n"
      "00a40|ConnectX-7|MT_03|null|28.2.3|null\n"
      "00a50|ConnectX-7|MT_03|null|null|null");
}

TEST_F(Firmware, FiltersChooseWhatIsListedAndNotWhatIsCompared) {
  EXPECT_EQ(list(kDump + " --host gpu2"s, ".items[].notes[].text"),
            "firmware 28.9.1000 is older than 28.10.1000, which is on 2 of the 3 MT_02");
  EXPECT_EQ(list(kDump + " --kind module --note firmware_differs"s, "[.items[].ports]"), R"([["1","2"]])");
  EXPECT_EQ(list(kDump + " --kind aggregation_node"s, "[.items[].notes]"), "[[],[]]");
  EXPECT_EQ(list(kDump + " --fabric nvlink"s, ".items"), "[]");
}

TEST_F(Firmware, AServerGivesTheSameInPages) {
  shell.run("fabscope scan --db h.db "s + kDump);
  EXPECT_EQ(list("--db h.db"), list(kDump));
  const Daemon server(shell, "fabscope serve --probe none --db h.db");
  EXPECT_EQ(list("--server $URL"), list(kDump));
  EXPECT_EQ(
      shell.out(
          "next=$(curl -s \"$URL/api/v1/inventory?limit=3\" | jq -r .next); "
          "curl -s \"$URL/api/v1/inventory?limit=2&cursor=$next\" | jq -c '[.items[].id[-5:], .devices]'"),
      R"(["200/1","00a10",7])");
}

TEST_F(Firmware, UnknownBoardsAreNeverSaidToDiffer) {
  shell.run("sed 's/MT_0[23]/N\\/A/' $FIXTURES/firmware.db_csv >d.db_csv");
  EXPECT_EQ(list("--from d.db_csv --kind adapter", "[.items[].notes[0].code]"),
            R"([null,"firmware_unusual",null,"firmware_unusual",null])");
  shell.run("sed -i '/0a20,.*0x0000001c/s/0x0000001c/0x00000016/' d.db_csv");
  EXPECT_EQ(list("--from d.db_csv --host gpu2", ".items[] | [.firmware, .notes]"), R"(["22.9.1000",[]])");
}

TEST_F(Firmware, CablesAddToADumpOfTheirRun) {
  shell.run(
      "mkdir d; cp $FIXTURES/small.db_csv d; sed '/^SN: SN1/a FW Version: 2.1.0' "
      "$FIXTURES/pasted/small.cables >d/small.cables");
  EXPECT_EQ(list("--from d",
                 R"(.items[] | select(.ports == ["1"] and .serial == "SN1") | [.firmware, .temperature_c])"),
            R"(["2.1.0",58])");
}

TEST_F(Firmware, AHostGivesItsCardsAndOverrulesAnOlderDump) {
  const std::string card = slot(
      1, {{"vpd", "\x82\x02\0CX\x90\x10\0PN\x02X1SN\x08MT2232  "s}, {"hwmon/hwmon3/temp1_input", "61000"}});
  sys.rdma(card, "mlx5_0", "0000:0000:0000:0a20",
           {{"fw_ver", "28.10.1000"}, {"board_id", "MT_02"}, {"hca_type", "MT4129"}});
  shell.run("fabscope scan --db h.db "s + kDump);
  scan("--probe rdma");
  EXPECT_EQ(list("--db h.db --host h"), "00a20|ConnectX-7|MT_02|MT2232|28.10.1000|61");
}

TEST_F(Firmware, ACaptureHidesSerialsAndKeepsTheNotes) {
  shell.run("fabscope capture hidden.tgz --anonymize "s + kDump);
  EXPECT_EQ(shell.out("zcat hidden.tgz | grep -ac 'MT2301X00777\\|TWIN'"), "0");
  EXPECT_EQ(list("--from hidden.tgz --note firmware_differs", "[.items[].firmware] | sort"),
            R"(["1.8.0","28.9.1000","31.2012.1024"])");
}

TEST_F(Firmware, GpusGiveTheirBoards) {
  shell.run(
      "LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML='down 0 3' fabscope scan --probe nvml --db h.db --sysroot "
      "root");
  EXPECT_EQ(list("--db h.db --kind gpu", ".items[0] | [.part, .serial, .firmware, .temperature_c]"),
            R"(["692-2G520-0200-000","1650124031590","96.00.74.00.0D",40])");
}

TEST_F(Firmware, NotedItemsCanComeFirst) {
  EXPECT_EQ(list(kDump + " --sort notes"s, "[.items[].id[-5:]][:5]"),
            R"(["00100","100/1","00200","00a20","200/1"])");
}

TEST_F(Firmware, MarksTheSevenSwitchesOfWhichIbdiagnetWarns) {
  const std::string folder = TESTS_FOLDER "/../../shared/captures/ibdiagnet/";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "no captures at " << folder;
  // The log has the first five, and leaves the rest to this section.
  const std::string warned = shell.out("grep NODE_WRONG_FW_VERSION " + folder +
                                       "sequoia-2025-03-31.db_csv | cut -d, -f2 | sed s/^/ib:/ | sort");
  ASSERT_EQ(std::ranges::count(warned, '\n'), 6);
  for (const char* file : {"sequoia-2025-03-31.db_csv", "sequoia-folder.tar.gz"}) {
    const std::string from = "--from " + folder + file;
    EXPECT_EQ(list(from + " --note firmware_differs", "[.items[].id] | sort[]"), warned);
    EXPECT_EQ(list(from + " --note firmware_unusual", ".items[].firmware"), "31.2012.1068");
    EXPECT_EQ(list(from + " --note shared_description", "[.items[].kind == \"switch\"] | [all, length]"),
              "[true,8]");
  }
  // Thirteen of them are in ports that have no link.
  EXPECT_EQ(list("--from " + folder + "sequoia-folder.tar.gz", ".modules"), "387");
}

}  // namespace
}  // namespace fabscope::test
