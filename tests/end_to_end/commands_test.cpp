#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/shell.h"

namespace fabscope::test {
namespace {

// monday.net has a narrow link; in tuesday.net another between the two switches is gone.
class Commands : public testing::Test {
 protected:
  Commands() {
    shell.run(
        R"(cp $FIXTURES/small.net monday.net; sed 's/1xHDR/4xHDR/; s/Mar  1/Feb 28/' monday.net >sunday.net
                 sed '/^\[7\]/d; s/Mar  1/Mar  2/' monday.net >tuesday.net)");
  }

  Shell shell;
};

TEST_F(Commands, ScanPrintsTheWorstFirstAndExitsAsAPluginDoes) {
  EXPECT_EQ(shell.run("fabscope scan --from sunday.net").status, 0);
  EXPECT_EQ(shell.run("fabscope scan --from monday.net").status, 1);
  const Ran ran = shell.run("fabscope scan --from sunday.net --from tuesday.net");
  EXPECT_EQ(ran.status, 2);
  EXPECT_EQ(ran.out,
            R"(7 links, 6 devices: 1 failed, 1 degraded, 5 healthy (as of 2025-03-02T10:00:00Z)

STATUS    END A    END B    RATE    WHY
failed    leaf1/7  leaf2/7  -       missing since 2025-03-02T10:00:00Z from dumps that still have both of its devices
degraded  leaf1/8  leaf2/8  1x HDR  runs 1x; it ran 4x before)");
  EXPECT_EQ(ran.err, "");
}

TEST_F(Commands, TheOrderOfFilesDoesNotMatterNorDoesARunForEach) {
  const std::string expected =
      shell.out("fabscope scan --format json --from sunday.net monday.net tuesday.net");
  EXPECT_EQ(shell.out("fabscope scan --format json --from tuesday.net sunday.net monday.net"), expected);
  EXPECT_EQ(shell.out("fabscope scan --format json --from monday.net tuesday.net sunday.net"), expected);
  shell.run(
      "for day in sunday monday monday tuesday sunday; do fabscope scan --db h.db --from $day.net; done");
  EXPECT_EQ(shell.out("fabscope status --db h.db --format json"), expected);
}

TEST_F(Commands, StatusShowAndEventsTellThePast) {
  shell.run("fabscope scan --db h.db --from *day.net");
  EXPECT_EQ(shell.run("fabscope status --db h.db --at 2025-02-28T12:00:00Z").status, 0);
  EXPECT_EQ(shell.run("TZ=Etc/GMT-2 fabscope status --db h.db --at '2025-03-02 11:59'").status, 1);
  EXPECT_EQ(shell.run("TZ=Etc/GMT-2 fabscope status --db h.db --at '2025-03-02 12:00'").status, 2);
  EXPECT_EQ(shell.out("fabscope show leaf2/7 --db h.db --format json | jq -c '[.history[].status]'"),
            R"(["failed","healthy"])");
  EXPECT_EQ(
      shell.out("fabscope events --db h.db --since 2025-03-01 --format json | jq -c '[.items[].status]'"),
      R"(["failed","degraded"])");
  for (const char* name : {"leaf1", "LEAF1", "0x100", "ib:0x0000000000000100"}) {
    EXPECT_EQ(shell.out(fmt::format("fabscope show {} --db h.db | head -1", name)),
              "switch leaf1, ib:0x0000000000000100, model 0x2c9:0xd2f0");
  }
}

TEST_F(Commands, AcceptTakesALowerRateAsNormalForGood) {
  shell.run("fabscope scan --db h.db --from sunday.net monday.net; fabscope accept leaf1/8 --db h.db");
  EXPECT_EQ(shell.run("fabscope scan --db h.db --from monday.net --time 2025-04-01").status, 0);
}

TEST_F(Commands, ANameMapAndThresholdsApply) {
  shell.write("names", "0x100 \"rack3-leaf\"\n");
  EXPECT_EQ(shell.out("fabscope scan --from monday.net --node-name-map names | grep -o 'rack3-leaf/8'"),
            "rack3-leaf/8");
  shell.write("lax.toml", "[thresholds.infiniband]\npeer_links = 2\npeer_share = 0.5\n");
  shell.run("sed '/gpu1 mlx5_0\" lid 1/s/4xHDR/4xEDR/' sunday.net >slow.net");
  EXPECT_EQ(shell.run("fabscope scan --from slow.net").status, 0);
  EXPECT_EQ(shell.run("fabscope scan --from slow.net --config lax.toml").status, 1);
}

TEST_F(Commands, ColourIsForATerminalOnly) {
  const char* count_colours = R"( | grep -c $'\e\[')";
  EXPECT_EQ(shell.out(std::string("fabscope scan --from monday.net") + count_colours), "0");
  EXPECT_EQ(shell.out(std::string("NO_COLOR= script -qc 'fabscope scan --from monday.net' /dev/null") +
                      count_colours),
            "2");
}

TEST_F(Commands, OddBytesInANameBreakNoFormat) {
  std::string dump = shell.read("monday.net");
  const std::string heading = "leaf1\" base";
  shell.write("odd.net", dump.replace(dump.find(heading), 5, "=cmd|'a',\"b\" <i>&amp;\\N \x1b]2;\xff\\"));
  const std::string shown = "=cmd|'a',\"b\" <i>&amp;\\N \uFFFD]2;\uFFFD\\";
  shell.write("csv_cell.py",
              "import csv, sys; print(*{c for r in csv.reader(sys.stdin) for c in r if 'cmd' in c})");
  shell.write("xml_text.py",
              "import sys, xml.etree.ElementTree as x\n"
              "print(*{e.text for e in x.parse(sys.stdin).iter() if 'cmd' in (e.text or '')})");
  const auto through = [&](const char* format, const char* reader) {
    return shell.out(fmt::format("fabscope scan --from odd.net --format {} | {}", format, reader));
  };
  EXPECT_EQ(through("json", "jq -r '.devices[0].name'"), shown);
  EXPECT_EQ(through("snapshot", "jq -r '.devices[0].name'"), shown);
  EXPECT_EQ(through("table", "grep -o '=cmd.*/8  leaf2'"), shown + "/8  leaf2");
  EXPECT_EQ(through("csv", "python3 csv_cell.py"), "'" + shown);
  EXPECT_EQ(through("graphml", "python3 xml_text.py"), shown);
  EXPECT_EQ(through("dot", "dot -Tsvg | python3 xml_text.py"), shown);
}

TEST_F(Commands, BadInputExitsThreeNamingFileLineAndCauseAndLeavesTheDatabaseAlone) {
  shell.run(R"sh(fabscope scan --db h.db --from monday.net; cp h.db before.db
    : >empty; head -c 4096 $BUILD/fabscope >binary; echo 'Dear support,' >letter; mkdir folder
    head -c 700 tuesday.net >cut; gzip <tuesday.net | head -c 300 >cut.gz; head -n 11 $FIXTURES/small.db_csv >cut.csv
    printf '{"devices": [\n{"id": "x",' >cut.json; truncate -s 513M huge
    cat $FIXTURES/small.net{,} >two.net; sed s/2025/2925/ monday.net >typo.net
    python3 -c "print('{\"x\":' + '[' * 100000)" >deep; echo '{"schema": 3, "devices": []}' >future)sh");
  const std::pair<const char*, const char*> cases[] = {
      {"empty", "is empty"},
      {"binary", "is binary data"},
      {"letter", "is not a dump"},
      {"absent", "cannot be read: No such file"},
      {"folder", "holds no dump or snapshot"},
      {"cut", "line 26: the file is cut short"},
      {"cut.gz", "the gzip data is cut short"},
      {"cut.csv", "line 11: the file is cut short"},
      {"cut.json", "the JSON is cut short: parse error at line 2"},
      {"huge", "larger than the limit of 512 MiB"},
      {"deep", "is nested deeper than the limit of 32"},
      {"future", "schema is 3"},
      {"two.net", "line 56: 'Topology file' is here again, in a second dump"},
      {"typo.net", "its time, 2925-"},
      {"sunday.net", "this snapshot of 2025-02-28T10:00:00Z is older"}};
  for (const auto& [file, cause] : cases) {
    const Ran ran = shell.run(fmt::format("fabscope scan --db h.db --from tuesday.net {}", file));
    EXPECT_EQ(ran.status, 3) << file;
    EXPECT_TRUE(ran.err.starts_with(fmt::format("fabscope: {}: {}", file, cause))) << ran.err;
    EXPECT_EQ(ran.out + shell.out("cmp h.db before.db"), "") << file;
  }
}

TEST_F(Commands, SavedOutputIsOfTheOneHostThatIsNamed) {
  shell.run(
      R"(for n in 1 2; do printf "GPU 0: Tesla V100-PCIE (UUID: GPU-0000000$n-1111-2222-3333-444444444444)\n\t Link 0: 25 GB/s\n" >$n; done)");
  EXPECT_EQ(shell.out("fabscope status --from 1 --host node7 --format json | jq -c '[.devices[].host]'"),
            R"(["node7"])");
  EXPECT_TRUE(shell.run("fabscope scan --from 1 --from 2").err.starts_with("fabscope: 2: shares no GPU"));
}

TEST_F(Commands, TwoNodesWithOneGuidInADumpAreReported) {
  EXPECT_EQ(shell.out("sed s/0000000000000a30/0000000000000a10/ $FIXTURES/small.net | fabscope scan --from - "
                      "--format json |"
                      "jq -c '.coverage | [.complete, .items[].failures[].code]'"),
            R"([false,"duplicate_guid"])");
}

TEST_F(Commands, ADatabaseThatIsNotOursToWriteIsLeftAlone) {
  shell.run(R"(fabscope scan --db newer.db --from monday.net; sqlite3 newer.db 'PRAGMA user_version = 999'
               sqlite3 other.db 'CREATE TABLE jobs (id)'; cp monday.net text.db)");
  for (const auto& [file, cause] :
       {std::pair("newer.db", "newer version of fabscope"), std::pair("other.db", "some other program"),
        std::pair("text.db", "not a database")}) {
    for (const char* command : {"scan --from tuesday.net", "status"}) {
      const Ran ran = shell.run(fmt::format("cp {0} before; fabscope {1} --db {0}", file, command));
      EXPECT_EQ(ran.status, 3);
      EXPECT_TRUE(ran.err.find(file) != std::string::npos && ran.err.find(cause) != std::string::npos)
          << ran.err;
      EXPECT_EQ(shell.out(fmt::format("cmp before {}", file)), "");
    }
  }
}

TEST_F(Commands, BadUsageExitsThree) {
  for (const char* arguments :
       {"", "scna", "scan --form monday.net", "scan --from monday.net --format xml",
        "scan --probe token-ring", "status --db absent.db", "show nothing --from monday.net",
        "serve --probe none --listen 0.0.0.0:0", "scan --from monday.net --time soon"}) {
    const Ran ran = shell.run(fmt::format("timeout 20 fabscope {}", arguments));
    EXPECT_EQ(ran.status, 3) << arguments;
    EXPECT_TRUE(ran.out.empty() && !ran.err.empty()) << arguments;
  }
}

}  // namespace
}  // namespace fabscope::test
