#include "src/server/reporter.h"

#include <gtest/gtest.h>

#include "support/desk.h"

namespace fabscope::test {
namespace {

class Reporter : public testing::Test {
 protected:
  // Each as "SINCE UNTIL" without the year, oldest first.
  Strings keep(const ReportSchedule& schedule = {}) {
    keep_due_reports(desk.writer, schedule, desk.now);
    Strings periods;
    const Json reports = desk.ask("reports");
    for (const Json& item : reports.at("items")) {
      const auto brief = [&](const char* key) { return item.at(key).get<std::string>().substr(5, 11); };
      periods.insert(periods.begin(), brief("since") + " " + brief("until"));
    }
    return periods;
  }

  Desk desk;  // it starts on Saturday, 1 March, at 10:00
};

TEST_F(Reporter, KeepsOneForEachPeriodSinceTheHistoryBegan) {
  EXPECT_EQ(keep(), Strings{});
  desk.sweep(0s);
  desk.set_state("leaf1/101", PortState::down);
  desk.sweep(13h);
  EXPECT_EQ(keep(), Strings{});
  desk.sweep(2h);
  EXPECT_EQ(keep(), Strings{"03-01T10:00 03-02T00:00"});
  desk.set_state("leaf1/101", PortState::up);
  desk.sweep(48h);
  const Strings all{"03-01T10:00 03-02T00:00", "03-02T00:00 03-03T00:00", "03-03T00:00 03-04T00:00"};
  EXPECT_EQ(keep(), all);
  EXPECT_EQ(keep(), all);

  const Json first = desk.ask("reports 1");
  EXPECT_EQ(first.at("summary").at("opened"), 1);
  EXPECT_EQ(first.at("open").at(0).at("state"), "open");
  const Json page = desk.ask("reports", {{"limit", "1"}, {"cursor", "3"}});
  EXPECT_EQ(page.at("items").at(0).at("summary").at("opened"), 0);
  EXPECT_EQ(page.at("next"), "2");
}

TEST_F(Reporter, LeavesNoGapAfterALongAbsenceOrANewSchedule) {
  desk.sweep(0s);
  keep();
  desk.sweep(50 * 24h);
  const Strings daily = keep();
  ASSERT_EQ(daily.size(), 31);
  EXPECT_EQ(daily.front(), "03-01T10:00 03-21T00:00");
  EXPECT_EQ(daily.back(), "04-19T00:00 04-20T00:00");
  desk.sweep(7 * 24h);
  EXPECT_EQ(keep({.every = 7 * 24h, .offset = 4 * 24h + 6h}).back(), "04-20T00:00 04-25T06:00");  // a Friday
}

}  // namespace
}  // namespace fabscope::test
