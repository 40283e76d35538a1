#include <fmt/core.h>
#include <gmock/gmock.h>

#include <SQLiteCpp/Database.h>

#include <csignal>

#include "probes/formats/snapshot/json.h"
#include "support/fake_sysfs.h"
#include "support/lab.h"
#include "support/shell.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;

constexpr const char* kBadDay = "env LD_PRELOAD=$BUILD/tests/libbad_day.so ";
constexpr const char* kServe = "fabscope serve --probe none --db h.db";
constexpr const char* kState = "curl -s $URL/api/v1/summary | jq -c '[.verdict, .problems[].code]'";

class BadDays : public testing::Test {
 protected:
  std::string post() {
    lab.now += 30s;
    shell.write("sweep.json", to_snapshot_json(lab.snapshot()));
    return post_again();
  }
  std::string post_again() const { return shell.out(kPost); }
  std::string verdicts(const std::string& from) const {
    return shell.out("fabscope status " + from + " --format json | jq -c '[.links[].reasons[].code]'");
  }

  // While the cause lasts nothing is acknowledged and the old verdicts stand; afterwards nothing is missed.
  void expect_outage_and_recovery(const std::string& said, const std::function<void()>& mend) {
    lab.count("leaf1/1", Counter::symbol_errors, 500);
    EXPECT_EQ(post(), "503");
    EXPECT_THAT(shell.read("body"), HasSubstr(said));
    EXPECT_EQ(shell.out(kState), R"(["warning","storage"])");
    EXPECT_THAT(shell.out("fabscope status --server $URL"),
                HasSubstr("Server: no new reading can be kept: h.db: " + said));
    EXPECT_EQ(shell.out("curl -s $URL/readyz | jq .status"), "503");
    EXPECT_EQ(shell.out("curl -s $URL/metrics | grep 'problem.*storage'"),
              R"(fabscope_server_problem{code="storage"} 1)");
    EXPECT_EQ(verdicts("--server $URL"), "[]");
    mend();
    EXPECT_EQ(shell.await(kPost, "200"), "200");
    EXPECT_EQ(verdicts("--server $URL"), R"(["errors"])");
    EXPECT_EQ(
        shell.out("curl -s $URL/api/v1/summary | jq -c .problems; sqlite3 h.db 'PRAGMA integrity_check'"),
        "[]\nok");
  }

  static constexpr const char* kPost =
      "curl -s -o body -w '%{http_code}' --data-binary @sweep.json $URL/api/v1/snapshots";
  Shell shell;
  Lab lab;
};

TEST_F(BadDays, TwoHundredKillsLoseNoAcknowledgedSnapshot) {
  shell.write("a.json", to_snapshot_json(lab.snapshot()));
  lab.set_state("leaf1/101", PortState::down);
  lab.count("leaf2/1", Counter::symbol_errors, 500);
  shell.write("b.json", to_snapshot_json(lab.snapshot()));
  EXPECT_EQ(shell.out("kill-nine 200 a.json b.json | jq -c '[.integrity, .lost, .torn, .acknowledged > 20]'"),
            R"(["ok",0,false,true])");
  EXPECT_EQ(shell.out("fabscope status --db h.db --format json | jq .summary.links"), "12");
}

TEST_F(BadDays, AFullDisk) {
  const Daemon server(shell, kBadDay + std::string(kServe));
  ASSERT_EQ(post(), "200");
  shell.write("disk-full", "");
  expect_outage_and_recovery("its disk is full", [&] { shell.run("rm disk-full"); });
}

TEST_F(BadDays, ALockedDatabase) {
  const Daemon server(shell, kServe);
  ASSERT_EQ(post(), "200");
  SQLite::Database other(shell.path("h.db"), SQLite::OPEN_READWRITE, 10'000);
  other.exec("BEGIN EXCLUSIVE");
  expect_outage_and_recovery("another program has locked it", [&] { other.exec("ROLLBACK"); });
}

TEST_F(BadDays, ADatabaseThatIsMovedAway) {
  const Daemon server(shell, kServe);
  ASSERT_EQ(post(), "200");
  ASSERT_EQ(verdicts("--server $URL"), "[]");
  shell.run("mkdir away; mv h.db* away");
  expect_outage_and_recovery("has been moved", [&] { shell.run("mv away/* ."); });
}

TEST_F(BadDays, ABackupNamesTheCopyWhoseDiskIsFull) {
  shell.write("a.json", to_snapshot_json(lab.snapshot()));
  shell.run("fabscope scan --from a.json --db h.db; touch disk-full");
  EXPECT_THAT(shell.run(kBadDay + std::string("fabscope backup --db h.db copy.db")).err,
              HasSubstr(": copy.db: its disk is full"));
}

TEST_F(BadDays, ADamagedDatabaseIsLeftAloneAndABackupTakesItsPlace) {
  {
    Daemon server(shell, kServe);
    post();
    lab.set_state("leaf1/101", PortState::down);
    post();
    EXPECT_EQ(shell.run("fabscope backup --db h.db copy.db").status, 0);
    server.stop(SIGTERM);
  }
  for (const char* damage : {"dd if=/dev/zero of=h.db bs=4096 seek=1 count=12 conv=notrunc",
                             "truncate -s 9000 h.db", "yes | head -c 9000 >h.db"}) {
    const std::string before =
        shell.out(fmt::format("cp copy.db h.db; {} 2>/dev/null; tail -c +100 h.db | cksum", damage));
    for (const char* command :
         {"serve --probe none --listen 127.0.0.1:0", "status", "backup --force copy.db"}) {
      const Ran ran = shell.run(fmt::format("timeout 60 fabscope {} --db h.db", command));
      EXPECT_EQ(ran.status, 3) << damage;
      EXPECT_THAT(ran.err, HasSubstr("h.db: is damaged")) << damage << command;
    }
    EXPECT_EQ(shell.out("tail -c +100 h.db | cksum"), before) << damage;
  }
  shell.run("rm h.db*; cp copy.db h.db");
  const Daemon server(shell, kServe);
  EXPECT_EQ(verdicts("--server $URL"), R"(["down"])");
}

TEST_F(BadDays, ASecondServerOnTheFileIsRefusedUntilTheFirstIsGone) {
  Daemon first(shell, kServe);
  const Ran ran = shell.run(
      "ln -s h.db other.db; timeout 60 fabscope serve --probe none --db other.db --listen 127.0.0.1:0");
  EXPECT_EQ(ran.status, 3);
  EXPECT_THAT(ran.err, HasSubstr("another fabscope is writing to it"));
  EXPECT_EQ(post(), "200");
  first.stop(SIGKILL);
  const Daemon second(shell, kServe);
  EXPECT_EQ(post(), "200");
}

TEST_F(BadDays, BackupsOfALiveDatabaseAreWholeAndOverwriteNothingUnasked) {
  const Daemon server(shell, "fabscope demo --db h.db --interval 20ms --gpu-hosts 0");
  shell.await("curl -s $URL/readyz | jq -r .status", "ok");
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(shell.out("fabscope backup --db h.db --to copy.db --force >/dev/null; ls copy*; sqlite3 "
                        "copy.db 'PRAGMA integrity_check'\n"
                        "fabscope status --db copy.db --at 12h --format json | jq .summary.links"),
              "copy.db\nok\n320");
  }
  for (const auto& [copy, said] :
       {std::pair("copy.db", "exists"), std::pair("--force ./h.db", "the database itself"),
        std::pair("--force h.db-wal", "the database itself"), std::pair(".", "not a file"),
        std::pair("no/such", "cannot be written")})
    EXPECT_THAT(shell.out(fmt::format("fabscope backup --db h.db {}", copy)), HasSubstr(said));
}

TEST_F(BadDays, AClockStepStopsNoSweepAndSilencesNoAgent) {
  const FakeSysfs sys(shell.path("root"));
  sys.rdma(sys.adapter(sys.bridge("", "0000:00:01.0"), "0000:01:00.0"), "mlx5_0", "0002:c903:0000:0001");
  const std::string serve =
      kBadDay + std::string("fabscope serve --db h.db --sysroot root --probe rdma --host s --interval 200ms");
  const auto await_sweeps = [&] {
    const std::string latest =
        "curl -s \"$URL/api/v1/snapshots?limit=1&source=rdma@s\" | jq '.items[0].id // 0";
    ASSERT_EQ(shell.await(fmt::format("{} | . >= {} + 3'", latest, shell.out(latest + "'")), "true"), "true");
  };
  {
    const Daemon server(shell, serve);
    ASSERT_EQ(
        shell.run("fabscope agent --server $URL --sysroot root --probe pcie --host s --once --interval 5m")
            .status,
        0);
    for (const char* step : {"63072000", "-3600", "0"}) {
      shell.write("clock-step", step);
      await_sweeps();
      EXPECT_EQ(shell.await(kState, *step == '0' ? R"(["ok"])" : R"(["ok","clock"])"),
                *step == '0' ? R"(["ok"])" : R"(["ok","clock"])")
          << step;
      EXPECT_EQ(shell.out("curl -s $URL/api/v1/incidents | jq -c .items"), "[]");
    }
  }
  shell.write("clock-step", "-3600");  // while no server runs
  const Daemon server(shell, serve);
  await_sweeps();
  EXPECT_THAT(shell.out("fabscope status --server $URL"), HasSubstr("is 60 min behind"));
}

TEST_F(BadDays, AStartYearsAheadErasesNoHistory) {
  const FakeSysfs sys(shell.path("root"));
  sys.adapter(sys.bridge("", "0000:00:01.0"), "0000:01:00.0");
  for (const char* step : {"0", "63072000", "0"}) {
    shell.write("clock-step", step);
    const Daemon server(shell, kBadDay + std::string("fabscope serve --db h.db --sysroot root --probe pcie"));
    shell.await("curl -s $URL/readyz | jq -r .status", "ok");
    EXPECT_THAT(shell.out("fabscope events --server $URL"), HasSubstr("first report")) << step;
  }
}

}  // namespace
}  // namespace fabscope::test
