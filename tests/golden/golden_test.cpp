#include <gtest/gtest.h>

#include <cstdlib>
#include <sstream>

#include "probes/demo/demo.h"
#include "src/server/writer.h"
#include "support/golden.h"
#include "support/shell.h"
#include "support/week.h"

// Each text file here is a transcript: commands after "$ ", each followed by all that it prints.
// With UPDATE_GOLDEN=1 in the environment, the tests rewrite the files instead of comparing them.

namespace fabscope::test {
namespace {

// The histories are of 2025. What is dated later was done by the test itself.
constexpr const char* kMask = R"sh( 2>&1 | sed -E "s#$URL#URL#; s/(202[6-9]|20[3-9].)-..-..T[0-9:.]+Z/NOW/g" |
  sed -E "s/(by |user |  |user\":|by\":)(\"?)$(id -un)(\"|$)/\1\2USER\3/g")sh";

void record_demo(const std::string& db, Fabric network) {
  const DemoCluster cluster(32, 3, 1, parse_rfc3339("2025-06-01T12:00:00Z").value(), network);
  Writer writer(Config{}, db);
  const std::vector<Time> times = cluster.history();
  for (const Time time : times) {
    Snapshot snapshot = cluster.snapshot(time);
    // The last promises no next one, or all would be stale by the wall clock.
    snapshot.interval = time == times.back() ? std::nullopt : std::optional<Duration>(std::chrono::hours{2});
    writer.apply({{"the demo", std::move(snapshot)}});
  }
}

class Golden : public testing::TestWithParam<std::string> {};

TEST_P(Golden, Transcript) {
  const Shell shell;
  if (GetParam().starts_with("demo")) {
    record_demo(shell.path("history.db"),
                GetParam() == "demo_ethernet" ? Fabric::ethernet : Fabric::infiniband);
  } else {
    shell.write("plan.csv", record_week(shell.path("history.db")));
  }
  const Daemon server(shell, "fabscope serve --probe none --db history.db --report-every off");

  const std::string file = "tests/golden/" + GetParam() + ".txt";
  std::string transcript;
  std::istringstream lines(Shell::read_file(TESTS_FOLDER "/../" + file));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("$ ")) continue;
    transcript += line + '\n';
    transcript += shell.out("export URL TZ=UTC FABSCOPE_SERVER=$URL; { " + line.substr(2) +
                            " || echo \"exit $?\"; }" + kMask) +
                  "\n\n";
  }
  ASSERT_FALSE(transcript.empty());
  EXPECT_EQ(difference_from(file, transcript), "");
}

INSTANTIATE_TEST_SUITE_P(Files, Golden,
                         testing::Values("demo_commands", "demo_ethernet", "demo_routes", "week_changes",
                                         "week_commands", "week_routes"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace fabscope::test
