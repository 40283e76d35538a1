#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/shell.h"

// An operator's slip, or a wrong clock, must lose no history.

namespace fabscope::test {
namespace {

using testing::HasSubstr;

// a.net has a narrow link, b.net lacks a cable as well, and other.net is another subnet.
class Mistakes : public testing::Test {
 protected:
  Mistakes() {
    shell.run(R"(grep -v generated $FIXTURES/small.net >a.net; sed '/^\[7\]/d' a.net >b.net
                 sed 's/-00000000000/-000000000f0/g; s/guid=0x/guid=0xf00/; s/(\([0-9a-f]*\))/(f00\1)/; s/leaf/edge/; s/gpu/disk/; s/store/tape/' a.net >other.net)");
  }

  std::string json(const std::string& command, const std::string& filter) const {
    return shell.out(fmt::format("fabscope {} --format json | jq -c '{}'", command, filter));
  }
  std::string events() const { return json("events --db h.db --kind status", ".items | length"); }
  void begin_history(const std::string& flags = "") const {
    shell.run(
        fmt::format("fabscope scan --db h.db --from a.net --time 100d {0}; fabscope scan --db h.db --from "
                    "b.net --time 99d {0}",
                    flags));
  }
  void write_dated(const std::string& name, const std::string& when) const {
    shell.run(fmt::format("(date -d '{}' '+# Topology file: generated on %a %b %e %T %Y'; cat a.net) >{}",
                          when, name));
  }

  Shell shell;
};

TEST_F(Mistakes, ADumpDatedFarAheadIsRefusedAndOneOfAnotherZoneIsTakenAsNow) {
  begin_history();
  const std::string before = shell.out("sqlite3 h.db .dump");
  write_dated("ahead.net", "360 days");
  EXPECT_THAT(shell.out("fabscope scan --db h.db --from ahead.net"), HasSubstr("in the future"));
  EXPECT_THAT(shell.out("fabscope scan --db h.db --from a.net --time $(date -d '360 days' +%F)"),
              HasSubstr("in the future"));
  EXPECT_EQ(shell.out("sqlite3 h.db .dump"), before);
  write_dated("tokyo.net", "9 hours");
  EXPECT_EQ(json("scan --db h.db --from tokyo.net", R"(.time | sub("\\.\\d+"; "") | fromdate <= now)"),
            "true");
}

TEST_F(Mistakes, AScanOnAClockYearsAheadAgesNothingOutAndIsTakenBack) {
  begin_history();
  const std::string before = events();
  shell.run("fabscope job start 7 --hosts gpu1 --db h.db");
  shell.write("clock-step", "63072000");
  shell.run("LD_PRELOAD=$BUILD/tests/libbad_day.so fabscope scan --db h.db --from b.net");
  EXPECT_EQ(events(), before);
  EXPECT_THAT(shell.out("fabscope scan --db h.db --from a.net"), HasSubstr("fabscope rewind"));
  EXPECT_EQ(json("rewind --db h.db", "[.ahead, .done]"), "[true,false]");
  EXPECT_EQ(json("rewind --db h.db --yes", ".done"), "true");
  EXPECT_EQ(json("scan --db h.db --from a.net", ".summary.failed"), "0");
  EXPECT_EQ(json("status --db h.db --at 98d", ".summary.failed"), "1");
  EXPECT_EQ(json("job show 7 --db h.db", ".state"), R"("running")");
}

TEST_F(Mistakes, ARewindKeepsAHistoryThatWasIdleForLongerThanItsRetention) {
  shell.run(
      "fabscope scan --db h.db --from a.net --time 900d; fabscope scan --db h.db --from b.net --time 899d\n"
      "later() { echo $1 >clock-step; LD_PRELOAD=$BUILD/tests/libbad_day.so fabscope scan --db h.db --from "
      "a.net; }\n"
      "later 63072000; fabscope rewind --db h.db --yes; later 7200");
  EXPECT_EQ(json("status --db h.db --at 899.5d", "[.summary.links, .summary.failed]"), "[7,0]");
}

TEST_F(Mistakes, RetentionAndThresholdsChangeOnlyWhenSomeoneStatesThem) {
  shell.write("own.toml",
              "[history]\nkeep = '3d'\n[thresholds.infiniband]\npeer_links = 2\npeer_share = 0.5\n");
  const std::string stated =
      json("scan --db h.db --from a.net --time 9d --config own.toml", "[.links[].reasons[].code]");
  for (int days = 8; days > 2; --days)
    EXPECT_EQ(json(fmt::format("scan --db h.db --from a.net --time {}d", days), "[.links[].reasons[].code]"),
              stated);
  EXPECT_THAT(shell.out("fabscope status --db h.db --at 8d"), HasSubstr("the history begins at"));
  shell.write("own.toml", "[history]\nkeep = '900d'\n");
  shell.run(
      "fabscope scan --db h.db --from a.net --time 2d --config own.toml; fabscope scan --db h.db --from "
      "a.net");
  EXPECT_THAT(shell.out("fabscope settings --db h.db"),
              testing::AllOf(HasSubstr("900d"), HasSubstr("peer_links")));
}

TEST_F(Mistakes, AnUnrelatedDumpIsAnotherSubnet) {
  shell.run(
      "fabscope scan --db h.db --from a.net --time 3h; fabscope scan --db h.db --from other.net --time 2h");
  EXPECT_EQ(json("status --db h.db", "[.summary.links, .summary.unknown, (.coverage.items | length)]"),
            "[14,0,2]");
  const Daemon server(shell, "fabscope serve --probe none --db h.db");
  shell.run("for dump in b.net other.net; do curl -s --data-binary @$dump $URL/api/v1/snapshots; done");
  EXPECT_EQ(json("status --server $URL", "[.summary.links, .summary.unknown, .summary.failed]"), "[14,0,1]");
}

TEST_F(Mistakes, AFolderOrAnArchiveIsReadWholeByItsRichestFiles) {
  shell.run(
      "mkdir d; echo notes >d/0.log; cp a.net other.net d; cp $FIXTURES/small.db_csv d/z.db_csv; tar czf "
      "d.tgz d\n"
      "python3 -m zipfile -c d.zip d");
  const std::string shown = "[.summary.links, ([.coverage.items[].ports_with_counters] | add > 0)]";
  for (const std::string bundle : {"d", "d.tgz", "d.zip"}) {
    EXPECT_EQ(json("scan --from " + bundle, shown), "[9,true]") << bundle;
    const std::string said = shell.run("fabscope scan --from " + bundle).err;
    for (const char* member : {"0.log", "a.net", "other.net", "z.db_csv"})
      EXPECT_THAT(said, HasSubstr(member)) << bundle;
  }
  EXPECT_THAT(shell.out("cat a.net b.net | fabscope scan --from -"), HasSubstr("a second dump"));
}

TEST_F(Mistakes, ReadingNeverWrites) {
  shell.run(
      "mkdir copy; sqlite3 copy/h.db <$FIXTURES/history-v3.sql; sqlite3 copy/h.db 'PRAGMA journal_mode = "
      "wal'");
  const std::string state = "ls copy; cksum copy/*";
  const std::string before = shell.out(state);
  for (const std::string command : {"status", "incidents", "events", "report", "job list", "silences"})
    EXPECT_LT(shell.run("fabscope " + command + " --db copy/h.db").status, 3) << command;
  EXPECT_EQ(shell.out(state), before);
  // Root may write anywhere, unless it is without its capabilities.
  const Ran ran = shell.run(
      "chmod -R a-w copy; as=(); ((EUID)) || as=(setpriv --bounding-set -all --inh-caps -all)\n"
      "\"${as[@]}\" fabscope status --db copy/h.db; status=$?; chmod -R u+w copy; exit $status");
  EXPECT_LT(ran.status, 3) << ran.err;
}

TEST_F(Mistakes, AnInputOfTooManyPortsOrOfEndlessNamesIsRefused) {
  shell.write("make.py", R"(import gzip, json
def write(name, devices, port):
    with gzip.open(name, "wt", compresslevel=1) as out:
        json.dump({"source": "s", "time": "2025-03-01T10:00:00Z", "devices": [
            {"id": f"d{d}", "kind": "switch", "name": port, "ports": [
                {"fabric": "infiniband", "port": str(p), "state": "up", "remote": {"device": f"d{d ^ 1}", "port": str(p)}}
                for p in range(1, 41 if port else 1)]} for d in range(devices)]}, out)
write("many.gz", 260000, "")
write("long.gz", 2000, "x" * 10000)
)");
  shell.run("python3 make.py");
  const Daemon server(shell, "fabscope serve --probe none --db h.db");
  for (const std::string file : {"many.gz", "long.gz"}) {
    EXPECT_THAT(shell.out("curl -s --data-binary @" + file + " $URL/api/v1/snapshots | jq -r .detail"),
                HasSubstr("limit"))
        << file;
  }
  EXPECT_EQ(shell.out("curl -s $URL/api/v1/summary | jq .devices"), "0");
}

TEST_F(Mistakes, ATimeCanBeTypedAsItIsPrintedOrSpoken) {
  shell.run(
      "fabscope scan --db h.db --from a.net --time '2025-03-01 10:00:00 UTC'; fabscope scan --db h.db --from "
      "b.net --time '30 hours ago'");
  for (const std::string time : {"2025-03-01 10:00:00 UTC", "2025-03-01\u00a010:00:00\u00a0UTC",
                                 "2025-03-01 19:00 JST", "3 days ago"}) {
    const Ran ran = shell.run("TZ=Asia/Tokyo fabscope status --db h.db --at '" + time + "'");
    EXPECT_EQ(fmt::format("{} {}", ran.status, ran.err), "1 ") << time;
  }
  const Ran ran = shell.run("TZ=Asia/Tokyo fabscope status --db h.db --at 03:12");
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, testing::AllOf(HasSubstr("JST (+09:00)"), HasSubstr("T18:12:00Z")));
  EXPECT_THAT(shell.run("TZ=Asia/Tokyo fabscope status --db h.db --at yesterday").err,
              HasSubstr("T15:00:00Z"));
  EXPECT_THAT(shell.run("fabscope events --db h.db --since '2025-03-01 23:00' --until 01:00").err,
              HasSubstr("2025-03-02T01:00:00Z"));
  EXPECT_EQ(json("silence --all --reason work --until 03:12 --db h.db", ".state"), R"("active")");
  const Daemon server(shell, "fabscope serve --probe none --db h.db");
  for (const std::string time :
       {"2025-03-01%2010:00:00%20UTC", "2025-03-01T11:00:00+01:00", "2025-03-01+11:00+01:00"})
    EXPECT_EQ(shell.out("curl -s \"$URL/api/v1/summary?at=" + time + "\" | jq .links"), "7") << time;
  EXPECT_THAT(shell.out("curl -si \"$URL/api/v1/summary?at=03:12\""),
              HasSubstr("Fabscope-Assumed-Zone: UTC (+00:00)"));
}

TEST_F(Mistakes, AServerChecksAChangeAsItWasTyped) {
  shell.run("fabscope scan --db h.db --from a.net");
  const std::string start = "fabscope job start 1 --hosts $'a\\nb' ";
  EXPECT_EQ(shell.run(start + "--db h.db").status, 3);
  const Daemon server(shell, "fabscope serve --probe none --db h.db");
  EXPECT_EQ(shell.run(start + "--server $URL").status, 3);
  EXPECT_EQ(json("job list --server $URL", ".items | length"), "0");
}

TEST_F(Mistakes, APortAnswersToItsPaddedNumberAndItsLid) {
  for (const std::string dump : {"small.net", "small.linkinfo", "small.ports"}) {
    const auto link = [&](const std::string& name) {
      return json("show '" + name + "' --from $FIXTURES/" + dump, "[.thing, .id]");
    };
    EXPECT_THAT(link("leaf1/7"), HasSubstr("link"));
    for (const char* name : {"leaf1/07", "lid:2/7", "3/7"})
      EXPECT_EQ(link(name), link("leaf1/7")) << dump << name;
    for (const char* name : {"lid:5", "LID 0x5", "5"}) EXPECT_EQ(link(name), link("leaf2/2")) << dump << name;
  }
}

}  // namespace
}  // namespace fabscope::test
