#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/shell.h"

// Forwarding tables: our own small ones, OpenSM's under ibsim, and a real cluster's.

namespace fabscope::test {
namespace {

using testing::HasSubstr;

constexpr const char* kHops = R"jq([.hops[].from | "\(.name)/\(.port)"] | join(" "))jq";
constexpr const char* kKinds = R"([.findings[].kind] | join(" "))";

class SavedRoutes : public testing::Test {
 protected:
  SavedRoutes() { shell.run("cp $FIXTURES/small.* ."); }

  std::string ask(const std::string& question, const std::string& tables, const std::string& filter) const {
    return shell.out(fmt::format("fabscope {} --from small.net --from {} --format json | jq -cr '{}'",
                                 question, tables, filter));
  }

  Shell shell;
};

TEST_F(SavedRoutes, GiveEachDirectionItsOwnPath) {
  shell.run(
      "mkdir d && csplit -sz -f d/ small.fts /^Unicast/ '{*}' && tar czf d.tgz d && sed 's/$/\\r/' small.fts "
      ">crlf");
  for (const char* tables : {"small.fts", "small.fdbs", "d", "d.tgz", "crlf"}) {
    EXPECT_EQ(ask("path gpu1 0xa30", tables, kHops), "gpu1 mlx5_0/1 leaf1/8 leaf2/1") << tables;
    EXPECT_EQ(ask("path 0xa30 gpu1", tables, "[.hops[1].from.port, .troubled, .routed]"), R"(["7",[],true])");
  }
  EXPECT_EQ(ask("path leaf1 leaf2", "small.fts", kHops), "leaf1/7");
  EXPECT_EQ(ask("impact leaf1/8", "small.fts", ".routes"), "2");
  EXPECT_EQ(ask("impact leaf1/7", "small.fts", ".routes"), "6");
  EXPECT_EQ(ask("path gpu1 0xa30 --at now", "small.fts", ".routed"), "false");
}

TEST_F(SavedRoutes, LeadToEachPortOfAnAdapter) {
  for (const char* nearer : {"store1", "'store1 HCA-1/1'", "lid:4"})
    EXPECT_EQ(ask(fmt::format("path gpu1 {}", nearer), "small.fts", kHops), "gpu1 mlx5_0/1 leaf1/2");
  for (const char* farther : {"store1/2", "'store1 HCA-1/2'", "lid:5", "leaf2/2"}) {
    EXPECT_EQ(ask(fmt::format("path gpu1 {}", farther), "small.fts", kHops), "gpu1 mlx5_0/1 leaf1/7 leaf2/2");
    EXPECT_EQ(ask(fmt::format("path {} gpu1", farther), "small.fts", ".a"), "store1 HCA-1/2");
  }
}

TEST_F(SavedRoutes, ClearALinkThatNoRouteOfTheJobCrosses) {
  shell.run(
      "sed -i 's/MT4123 ConnectX6 Mellanox Technologies/gpu2 mlx5_0/' small.net; sed 's/^0x0006 008/0x0006 "
      "007/' small.fts >around");
  const std::string triage = "triage --hosts gpu1,gpu2";
  EXPECT_EQ(ask(triage, "small.fts", "[.suspects[] | [.a.port, .share]]"), R"([["8",0.5]])");
  EXPECT_EQ(ask(triage, "around", "[.suspect_count, .basis]"),
            R"([0,"This follows the forwarding tables."])");
  EXPECT_THAT(shell.run("fabscope verify --from small.net --from small.fts --from around").err,
              HasSubstr("around replaces 1 table of an earlier file"));
  shell.run("sed 's/^0x0006 008/0x0006 005/' small.fts >hole");
  EXPECT_EQ(ask(triage, "hole", ".routes_lost"), "true");
  EXPECT_EQ(ask(triage, "around", ".routes_lost"), "false");
  EXPECT_EQ(ask(triage, "small.net", ".routes_lost"), "null");
  EXPECT_THAT(shell.out("fabscope " + triage + " --from small.net --from hole"),
              testing::StartsWith("Some routes between these hosts do not arrive"));
  shell.write("ibdiagnet2.far", "# only a header\n");
  EXPECT_EQ(ask(triage, "around --from ibdiagnet2.far", ".suspect_count"), "0");
  shell.write("ibdiagnet2.far", "Switch 0x0000000000000100\n");
  EXPECT_EQ(
      ask(triage, "around --from ibdiagnet2.far", R"([.suspect_count, (.basis | test("any equal path"))])"),
      "[1,true]");
}

TEST_F(SavedRoutes, ChangeNoVerdictIfTheyAreBrokenOrDoNotFit) {
  for (const auto& [make, message] :
       {std::pair("head -n 6 small.fts", "cut short"),
        {"sed 's/^0x0005 007/0x0005 999/' small.fts", "line 8: expected a LID and a port"},
        {"sed 9d small.fts", "has lost lines: it has 6 LIDs"},
        {"sed 's/guid 0x00/guid 0x11/' small.fts", "another fabric"},
        {"sed 's/a11:/a31:/' small.fts", "stale"},
        {"sed 's/^0x0001 : 001/0x0001 : 002/' small.fdbs", "LID 1 is at port 1"}}) {
    const Ran ran = shell.run(fmt::format("{} >bad; fabscope verify --from small.net --from bad", make));
    EXPECT_EQ(ran.status, 0) << make;
    EXPECT_THAT(ran.err, HasSubstr(message));
    EXPECT_THAT(ask("verify", "bad", R"(.notes[] | select(.code == "routes_unread").text)"),
                HasSubstr(message));
    EXPECT_THAT(ask("path gpu1 0xa30", "bad", ".basis"), HasSubstr("follows the wiring"));
  }
}

TEST_F(SavedRoutes, HaveNoHoleWhereTheyWereNotRead) {
  for (const char* make :
       {"head -n 11 small.fts", "sed '/^0x000[67]/d; s/-0x7]/-0x5]/; s/^7 valid/5 valid/' small.fts",
        "head -n 15 small.fdbs",
        R"(sed -E '12,$s/^(0x....) .../\1 000/; 14a0x0000 000 : (path #1 out of 1)' small.fts)"}) {
    shell.run(fmt::format("{} >part", make));
    EXPECT_EQ(ask("verify", "part", "[.verdict, .findings]"), R"(["warning",[]])") << make;
    EXPECT_EQ(ask("verify --basis wiring", "part", ".verdict"), "ok");
    EXPECT_EQ(ask("impact leaf1/8", "part", ".routes"), "null");
    EXPECT_THAT(ask("path gpu1 0xa30", "part", ".basis"), HasSubstr("was not read")) << make;
  }
}

TEST_F(SavedRoutes, HaveNoLoopWhereABlockOfUplinksStandsForOneOfHosts) {
  shell.run(
      "sed -i 's/lid 1 /lid 134 /; s/lid 6 /lid 70 /' small.net; "
      "sed 's/-0x7]/-0x86]/; s/^0x0001/0x0086/; s/^0x0006/0x0046/' small.fts >whole; "
      "sed 's/^0x0086 001/0x0086 008/' whole >repeated");
  EXPECT_EQ(ask("verify", "whole", "[.verdict, .findings]"), R"(["ok",[]])");
  EXPECT_EQ(ask("verify", "repeated", "[.verdict, .findings]"), R"(["warning",[]])");
}

TEST_F(SavedRoutes, AreReadFromAPastedSessionWithNoRemark) {
  const Ran ran = shell.run(
      "(echo '[root@a ~]# ibnetdiscover'; cat small.net; echo '[root@a ~]# dump_fts'; cat small.fts) >both; "
      "fabscope verify --from both");
  EXPECT_THAT(ran.out, HasSubstr("Followed the forwarding tables"));
  EXPECT_EQ(ran.err, "");
}

TEST_F(SavedRoutes, ServeOnlyUntilTheCablingChanges) {
  const Daemon server(shell, "fabscope serve --from small.net --from small.fts");
  const std::string path =
      "fabscope path gpu1 0xa30 --server $URL --format json | jq -c '[.routed, .connected]'";
  EXPECT_EQ(shell.out(path), "[true,true]");
  shell.run(
      "grep -v -e '^.8.' -e '^# Topology' small.net >later.net; fabscope scan --from later.net --format "
      "snapshot | "
      "curl -s --data-binary @- $URL/api/v1/snapshots");
  EXPECT_EQ(shell.await(path, "[false,true]"), "[false,true]");
}

TEST_F(SavedRoutes, AreLeftOutOfAScanAndNeedATopology) {
  const Ran ran = shell.run("fabscope scan --from small.net --from small.fts");
  EXPECT_EQ(ran.status, shell.run("fabscope scan --from small.net").status);
  EXPECT_THAT(ran.err, HasSubstr("not kept in the history"));
  EXPECT_THAT(shell.out("fabscope verify --from small.fts"), HasSubstr("need a topology"));
}

TEST_F(SavedRoutes, ShowThatLimitedMembersCannotTalk) {
  EXPECT_EQ(ask("verify", "small.pkey", ".findings[].text"),
            "gpu1,store1 share no partition with each other");
  shell.run("sed -i 's/Limited gpu1/Full gpu1/' small.pkey");
  EXPECT_EQ(ask("verify", "small.pkey", kKinds), "");
}

TEST_F(SavedRoutes, KeepTheOnlyWayToTheOnlyManager) {
  const auto risk = [&](const char* thing, const std::string& managers) {
    shell.write("managed", shell.read("small.db_csv") +
                               "START_SM_INFO\nNodeGUID,PortNumber,ActCount,SmState,Priority\n" + managers +
                               "END_SM_INFO\n");
    return shell.out(fmt::format(
        "fabscope impact {} --from managed --format json | jq -c '[.loses_last_manager, .managers_lost]'",
        thing));
  };
  const std::string master = "0xa10,1,5,3,1\n";
  EXPECT_EQ(risk("0x100/1", master), R"([true,["gpu1 mlx5_0"]])");
  EXPECT_EQ(risk("0x100/2", master), "[false,[]]");
  EXPECT_EQ(risk("0x100/1", master + "0x100,0,5,2,0\n"), R"([false,["gpu1 mlx5_0"]])");
}

class RoutedFabric : public testing::Test {
 protected:
  RoutedFabric() {
    if (shell.run("fat-tree 160 >fabric.net && sim start fabric fabric.net").status != 0)
      throw std::runtime_error("ibsim did not start");
  }
  ~RoutedFabric() override { shell.run("sim stop fabric"); }

  // Lets OpenSM route, and saves the result in every format.
  void route(const std::string& options) const {
    ASSERT_EQ(shell
                  .run(fmt::format("sim sweep fabric -D 0x43 --dump_files_dir $PWD/fabric {} && "
                                   "sim run fabric ibnetdiscover >topology && sim run fabric dump_fts >fts",
                                   options))
                  .status,
              0);
  }

  // Loads OpenSM's tables again, after an awk program in which `name` is the switch.
  void plant(const std::string& program) const {
    route("");
    shell.run(
        fmt::format(R"(awk '/^Unicast/ {{ name = $NF }} {} 1' fabric/opensm-lfts.dump >planted)", program));
    route("-R file -U $PWD/planted");
  }

  std::string ask(const std::string& question, const char* source, const std::string& filter) const {
    return shell.out(
        fmt::format("sim run fabric fabscope {} {} --format json | jq -cr '{}'", question, source, filter));
  }

  std::string lid_of(const std::string& adapter) const {
    return shell.out(fmt::format(R"(awk "/'{}'/ {{ print \$1; exit }}" fts)", adapter));
  }

  static constexpr std::array kSources{
      "--from topology --from fts",
      "--from topology --from fabric/opensm-lfts.dump",
      "--from topology --from fabric/opensm.fdbs",
      "--probe infiniband --from fts",
      "--probe infiniband",
  };
  Shell shell;
};

TEST_F(RoutedFabric, HasThePathsOfIbtracertAndNoFinding) {
  for (const char* engine : {"-R minhop", "-R ftree"}) {
    route(engine);
    for (const auto& [a, b] : {std::pair("gpu0001 mlx5_0", "gpu0011 mlx5_7"),
                               {"gpu0020 mlx5_3", "gpu0002 mlx5_4"},
                               {"gpu0005 mlx5_2", "gpu0006 mlx5_2"}}) {
      const std::string traced = shell.out(fmt::format(
          R"sh(sim run fabric ibtracert {} {} | sed -nE 's/^\[([0-9]+)\] -> .*\[([0-9]+)\] lid .* "(.*)"/\1 \3 \2/p')sh",
          lid_of(a), lid_of(b)));
      ASSERT_THAT(traced, HasSubstr(b));
      for (const char* source : kSources)
        EXPECT_EQ(ask(fmt::format("path '{}' '{}'", a, b), source,
                      R"jq(.hops[] | "\(.from.port) \(.to.name) \(.to.port)")jq"),
                  traced)
            << source;
    }
    for (const char* source : kSources) {
      EXPECT_EQ(ask("verify", source, "[.verdict, .notes[].code]"), R"(["ok","routes"])") << engine << source;
      EXPECT_EQ(ask("impact leaf0001/1", source, ".routes"), "318");
      EXPECT_THAT(ask("path gpu0001 gpu0002", source, ".basis"),
                  HasSubstr("gpu0001 mlx5_0 to gpu0002 mlx5_0"));
    }
  }
}

TEST_F(RoutedFabric, ShowsAPlantedHoleAndLoop) {
  // Port 21 of a leaf leads to the first spine, and port 1 of a spine to the first leaf.
  plant(R"(name ~ /leaf0003/ && /gpu0007 mlx5_5/ { next }
           name ~ /leaf0001/ && /gpu0009 mlx5_6/ { $2 = "021" } name ~ /spine0001/ && /gpu0009 mlx5_6/ { $2 = "001" })");
  for (const char* source : kSources) {
    EXPECT_EQ(ask("verify", source, R"jq([.findings[] | "\(.kind) \([.ends[].name] | sort | join(" "))"])jq"),
              R"(["no_route leaf0003","routing_loop leaf0001 spine0001"])")
        << source;
    EXPECT_EQ(ask("path 'gpu0001 mlx5_2' 'gpu0007 mlx5_5'", source, "[.connected, (.hops | length)]"),
              "[false,1]");
    EXPECT_THAT(ask("path 'gpu0002 mlx5_0' 'gpu0009 mlx5_6'", source, ".basis"), HasSubstr("loops back"));
  }
}

TEST_F(RoutedFabric, ShowsALeafThatUsesOneUplink) {
  plant(R"(name ~ /leaf0002/ && /Channel Adapter/ && $2 + 0 > 20 { $2 = "021" })");
  for (const char* source : kSources)
    EXPECT_EQ(ask("verify", source, "[.findings[] | .kind, .ends[0].name, .ends[0].port]"),
              R"(["unbalanced","leaf0002","21"])")
        << source;
}

class RealRoutes : public testing::Test {
 protected:
  void SetUp() override {
    const std::string folder = TESTS_FOLDER "/../../shared/captures";
    if (!std::filesystem::exists(folder + "/routes")) GTEST_SKIP() << "no captures at " << folder;
    std::filesystem::create_directory_symlink(folder, shell.path("captures"));
  }

  Shell shell;
};

TEST_F(RealRoutes, OfPlafrimAllArrive) {
  EXPECT_EQ(
      shell.out(
          "fabscope verify --from captures/ibnetdiscover/ports-plafrim-subnet0-2016.txt --from "
          "captures/routes/plafrim-subnet0-ibroute.tar.gz "
          R"(--format json | jq -c '[.summary.no_route, .summary.routing_loop, (.notes[].code | select(startswith("routes")))]')"),
      R"([0,0,"routes"])");
}

TEST_F(RealRoutes, OfSequoiaDependOnOneManager) {
  const auto impact = [&](const char* thing) {
    return shell.out(
        fmt::format("fabscope impact {} --from captures/ibdiagnet/sequoia-folder.tar.gz --format json | jq "
                    "-c '[.safe, .loses_last_manager]'",
                    thing));
  };
  EXPECT_EQ(impact("0xb0cf0e0300d33fc0"), "[false,true]");
  EXPECT_THAT(impact("0xfc6a1c030091cf00"), HasSubstr(",false]"));
}

}  // namespace
}  // namespace fabscope::test
