// The labels of a switch's unused ports, which ibdiagnet lists apart from its ports.
#include <gmock/gmock.h>

#include <filesystem>

#include "support/shell.h"

namespace fabscope::test {
namespace {

TEST(Panel, AnUnlistedPortHasItsLabelAndNoStateOrVerdict) {
  const Shell shell;
  shell.write("labels", R"(START_PORT_HIERARCHY_INFO
NodeGUID,PortGUID,PortNum,Label
0x100,0x100,0,"own"
0x100,0x100,1,"1/1/1"
0x100,0x100,3,"N/A"
0x100,0x100,64,"1/32/2"
0x999,0x999,1,"1/1/1"
END_PORT_HIERARCHY_INFO
)");
  shell.run("cat $FIXTURES/small.db_csv labels >dump.db_csv");
  const std::string verdicts = " --format json | jq -c '[.summary, (.links[] | [.id, .status])]'";
  EXPECT_EQ(shell.out("fabscope scan --from dump.db_csv --db h.db" + verdicts),
            shell.out("fabscope scan --from $FIXTURES/small.db_csv" + verdicts));
  const Daemon server(shell, "fabscope serve --probe none --db h.db");
  EXPECT_EQ(
      shell.out("curl -s $URL/api/v1/devices/0x100/ports | jq -c '[.items[] | [.port, .label, .state]]'"),
      R"([["1","1/1/1","up"],["2",null,"up"],["64","1/32/2","unknown"]])");
  shell.run(
      "fabscope scan --from dump.db_csv --db two.db --time 2h; fabscope scan --from dump.db_csv --db two.db "
      "--time 1h");
  const Daemon later(shell, "fabscope serve --probe none --db two.db");
  EXPECT_EQ(
      shell.out(
          "curl -s $URL/api/v1/devices/0x100/ports?at=90m | jq -c '[.items[] | [.port, .label, .state]]'"),
      R"([["1","1/1/1","unknown"],["2",null,"unknown"],["64","1/32/2","unknown"]])");
  EXPECT_THAT(shell.out("fabscope show 0x100 --server $URL"), testing::Not(testing::HasSubstr("1/32/2")));
}

TEST(Panel, EachOfSequoiasSwitchesHasItsSixtyFourLabels) {
  const std::string dump = TESTS_FOLDER "/../../shared/captures/ibdiagnet/sequoia-2025-03-31.db_csv";
  if (!std::filesystem::exists(dump)) GTEST_SKIP() << "no capture at " << dump;
  const Shell shell;
  shell.run("fabscope scan --db h.db --from " + dump);
  const Daemon server(shell, "fabscope serve --probe none --db h.db");
  EXPECT_EQ(shell.out(R"sh(for id in $(curl -s "$URL/api/v1/devices?kind=switch" | jq -r '.items[].id'); do
    curl -s $URL/api/v1/devices/$id/ports | jq -c '[.items[] | select(.port != "65").label | values] | [length, last]'
  done | sort -u)sh"),
            R"([64,"1/32/2"])");
}

}  // namespace
}  // namespace fabscope::test
