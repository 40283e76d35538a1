#include "support/week.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "support/shell.h"

// The twelve tasks of docs/guide/week.md: each example as it is printed there, and then its route.

namespace fabscope::test {
namespace {

struct Example {
  std::string command;
  std::string output;
};

std::vector<Example> examples_of(int task) {
  std::istringstream page(Shell::read_file(TESTS_FOLDER "/../docs/guide/week.md"));
  std::vector<Example> examples;
  bool in_task = false;
  bool in_block = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("```")) {
      in_block = !in_block;
    } else if (!in_block) {
      if (line.starts_with("## ")) in_task = line.starts_with(fmt::format("## {}.", task));
    } else if (in_task && line.starts_with("$ ")) {
      examples.push_back({line.substr(2), ""});
    } else if (in_task) {
      examples.back().output += line + '\n';
    }
  }
  return examples;
}

// In the pattern, "..." stands for any text.
bool matches(std::string_view pattern, std::string_view text) {
  const std::size_t gap = pattern.find("...");
  if (gap == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, gap))) return false;
  for (std::size_t rest = gap; rest <= text.size(); ++rest) {
    if (matches(pattern.substr(gap + 3), text.substr(rest))) return true;
  }
  return false;
}

class Week : public testing::Test {
 protected:
  // Returns the exit status of the last example.
  int run_examples(int task) const {
    const std::vector<Example> examples = examples_of(task);
    EXPECT_FALSE(examples.empty());
    int status = 0;
    for (const Example& example : examples) {
      const Ran ran = shell.run(example.command);
      EXPECT_TRUE(matches(example.output, ran.out + '\n')) << example.command << '\n' << ran.out << ran.err;
      EXPECT_LE(std::count(ran.out.begin(), ran.out.end(), '\n'), task == 1 ? 18 : 45) << "not on a screen";
      status = ran.status;
    }
    return status;
  }

  std::string ask(const std::string& route, const std::string& filter, const std::string& flags = "") const {
    return shell.out(fmt::format("curl -sg {} \"$URL/api/v1/{}\" | jq -c '{}'", flags, route, filter));
  }

  const Shell shell;
  const std::string plan = record_week(shell.path("week.db"));
  const Daemon server{shell, "fabscope serve --probe none --db week.db --report-every off"};
};

TEST_F(Week, WhatBrokeSinceFriday) {
  EXPECT_EQ(run_examples(1), 0);
  EXPECT_EQ(ask("incidents?since=2025-02-28T17:00:00Z&at=2025-03-03T09:00:00Z",
                "[.items[] | [.kind, .state, .hosts]]"),
            R"([["link","open",["gpu07"]],["link","open",[]],["host_down","closed",["gpu33"]]])");
}

TEST_F(Week, WasItTheFabric) {
  EXPECT_EQ(run_examples(2), 0);
  const std::string window = "&since=2025-03-04T03:00:00Z&until=2025-03-04T03:15:00Z";
  EXPECT_EQ(ask("triage?hosts=gpu[01-40]" + window, R"([.suspects[].a | .name + "/" + .port])"),
            R"(["leaf1/22","leaf1/7","leaf3/25"])");
  EXPECT_EQ(ask("triage?hosts=gpu[01-06]" + window, "[.suspects, (.coverage.not_covered | length > 0)]"),
            "[[],true]");
}

TEST_F(Week, AJobRunsSlowly) {
  EXPECT_EQ(run_examples(3), 0);
  EXPECT_EQ(ask("bottlenecks?hosts=gpu[01-40]&at=2025-03-04T11:00:00Z",
                "[(.congested | length), .queues[].from.port]"),
            R"([3,"3"])");
}

TEST_F(Week, PagedForManyLinksDown) {
  EXPECT_EQ(run_examples(4), 0);
  const std::string id = ask("incidents?kind=switch_down&at=2025-03-04T22:48:00Z", ".items[].id");
  EXPECT_EQ(ask(fmt::format("incidents/{}?at=2025-03-04T22:48:00Z", id),
                "[.rebooted, (.links, .hosts | length), .bad_links[].a.port]"),
            R"([true,40,20,"17"])");
}

TEST_F(Week, TheTechniciansList) {
  EXPECT_EQ(run_examples(5), 0);
  EXPECT_EQ(shell.out("curl -s \"$URL/api/v1/report?until=2025-03-05T09:00:00Z&format=csv\" | cut -d, -f1-3"),
            "remedy,a_name,a_port\nreseat,leaf2,17\nclean,leaf1,7\nreseat,leaf3,25");
}

TEST_F(Week, MayThisUplinkBeDisabled) {
  EXPECT_EQ(run_examples(6), 0);
  EXPECT_EQ(ask("impact?thing=leaf3/25", "[.safe, .cut_off]"), "[true,[]]");
}

TEST_F(Week, DidTheRepairWork) {
  EXPECT_EQ(run_examples(7), 0);
  EXPECT_EQ(ask("show?thing=leaf1/7&at=2025-03-05T15:00:00Z", ".repair.verdict"), R"("watching")");
  EXPECT_EQ(ask("show?thing=leaf1/7", ".repair.verdict"), R"("held")");
}

TEST_F(Week, AcceptANewPod) {
  shell.write("pod.csv", plan);
  EXPECT_EQ(run_examples(8), 1);
  EXPECT_EQ(ask("verify", "[.findings[].kind]", "--data-binary @pod.csv"), R"(["wrong_peer","wrong_peer"])");
  EXPECT_EQ(ask("verify", "[.findings[].kind]"), R"(["wrong_rail","wrong_rail"])");
}

TEST_F(Week, RollingFirmwareReboots) {
  EXPECT_EQ(run_examples(9), 0);
  EXPECT_EQ(ask("silences?devices=spine1&for=1h&reason=firmware", "[.id, .state]", "-X POST"),
            R"([2,"active"])");
  EXPECT_EQ(ask("diff?since=2025-03-06T21:00:00Z&until=2025-03-06T23:00:00Z", "[.changes[].kind]"),
            R"(["slower","faster"])");
}

TEST_F(Week, MayThisHostReturn) {
  EXPECT_EQ(run_examples(10), 2);
  EXPECT_EQ(ask("fit?host=gpu07&at=2025-03-07T07:00:00Z", ".fit"), R"("yes")");
  EXPECT_EQ(ask("fit?host=gpu17&at=2025-03-04T22:42:00Z", ".fit"), R"("no")") << "behind a dead leaf";
  EXPECT_EQ(ask("fit?host=gpu07&at=2025-03-06T03:00:00Z", ".fit"), R"("unknown")") << "the monitor was away";
  EXPECT_EQ(shell.run("fabscope fit gpu08 --server $URL").status, 1) << "it has no agent";
  EXPECT_EQ(shell.run("fabscope fit gpu08 --fabric infiniband --server $URL").status, 0);
  EXPECT_EQ(shell.run("fabscope fit gpu07 --fabric xgmi --server $URL").status, 1);
  EXPECT_EQ(shell.run("fabscope fit 'gpu[07-08]' --server $URL").status, 3);
}

TEST_F(Week, RefreshTheSchedulersTopology) {
  shell.write("topology.conf", "SwitchName=a Nodes=gpu[01-20]\nSwitchName=b Nodes=gpu[21-38]\n");
  EXPECT_EQ(run_examples(11), 1);
  EXPECT_EQ(ask("export/slurm?at=2025-03-04T22:42:00Z", ".switches"), ask("export/slurm", ".switches"));
  EXPECT_EQ(ask("export/slurm", "[.switches[].hosts | length]"), "[20,20,0]");
}

TEST_F(Week, ReviewAndVendorClaim) {
  EXPECT_EQ(run_examples(12), 0);
  EXPECT_EQ(ask("report?since=2025-02-28T12:00:00Z&until=2025-03-07T15:00:00Z",
                "[[.repeat_offenders[] | .downs, (.evidence | length)], [.blind[].seconds]]"),
            "[[7,4],[5520]]");
}

TEST(KeptReports, AreMadeOnTheScheduleAndOutliveTheServer) {
  const Shell shell;
  {
    const Daemon server(shell,
                        "fabscope serve --from $FIXTURES/small.net --time now --db h.db --report-every 1s");
    ASSERT_EQ(shell.await("curl -s $URL/api/v1/reports | jq '.items | length >= 2'", "true"), "true");
  }
  EXPECT_EQ(shell.out("fabscope reports --db h.db --format json | jq '.items[0].since == .items[1].until'"),
            "true");
  EXPECT_EQ(shell.out("fabscope reports 1 --db h.db --format html | grep -ic '<!doctype html'"), "1");
  EXPECT_EQ(shell.run("fabscope reports 999 --db h.db").status, 3);
}

}  // namespace
}  // namespace fabscope::test
