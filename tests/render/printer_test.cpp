#include "render/printer.h"

#include <gtest/gtest.h>

#include <random>
#include <sstream>

namespace fabscope::render {
namespace {

using namespace std::chrono_literals;

std::string printed(const Table& table, std::size_t width) {
  std::ostringstream text;
  Printer(text, {.width = width}).table(table);
  return text.str();
}

TEST(Printer, WrapsProseToTheTerminalAndLeavesPipesAlone) {
  Table table({"ID", "WHAT"});
  table.add("i1", "leaf1/7 - gpu07 mlx5_0/1 is degraded: runs 1x; both ends have 4x enabled");
  EXPECT_EQ(printed(table, 0),
            "ID  WHAT\ni1  leaf1/7 - gpu07 mlx5_0/1 is degraded: runs 1x; both ends have 4x enabled\n");
  EXPECT_EQ(printed(table, 50),
            "ID  WHAT\ni1  leaf1/7 - gpu07 mlx5_0/1 is degraded: runs 1x;\n    both ends have 4x enabled\n");
}

TEST(Printer, PutsColumnsThatCannotFitBelowTheirRow) {
  Table table({"ID", "OPENED", "WHAT"});
  table.add("i331e5cf715b6", "2025-03-01T14:00:00Z", "switch leaf2 is down or cut off");
  EXPECT_EQ(printed(table, 44),
            "ID             OPENED\ni331e5cf715b6  2025-03-01T14:00:00Z\n    WHAT: switch leaf2 is down or "
            "cut off\n");
}

TEST(Printer, LosesNoWordAndOverflowsNoLine) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const std::size_t columns = 1 + random() % 9;
    const std::size_t width = 40 + random() % 120;
    Table table(Row(columns, "H"));
    std::multiset<std::string> words;
    for (std::size_t rows = 1 + random() % 4; rows > 0; --rows) {
      Row row(columns);
      for (std::string& text : row) {
        for (std::size_t count = random() % 3 == 0 ? random() % 25 : 1; count > 0; --count)
          text += (text.empty() ? "" : " ") +
                  *words.emplace(1 + random() % 20, static_cast<char>('a' + random() % 26));
      }
      table.add(row);
    }
    std::istringstream lines(printed(table, width));
    std::multiset<std::string> found;
    for (std::string line; std::getline(lines, line);) {
      ASSERT_LE(line.size(), width) << line;
      std::istringstream parts(line);
      for (std::string word; parts >> word;) {
        if (word.front() != 'H') found.insert(word);
      }
    }
    ASSERT_EQ(found, words);
  }
}

TEST(Printer, GivesPeopleWholeSecondsAndSpreadsheetsExactTimes) {
  const Time time = parse_rfc3339("2025-03-01T14:00:00.250Z").value();
  std::ostringstream text;
  Printer out(text, {.now = time + 12min});
  out.line("{}", out.when(time));
  out.line("{}", out.when(time - 240h));
  out.csv(time, "=1+1");
  EXPECT_EQ(text.str(),
            "2025-03-01T14:00:01Z, 12 min ago\n2025-02-19T14:00:01Z\n2025-03-01T14:00:00.250Z,'=1+1\n");
}

}  // namespace
}  // namespace fabscope::render
