#include "render/trend.h"

#include <gmock/gmock.h>

#include "base/ranges.h"

namespace fabscope::test {
namespace {

std::vector<std::string> figures_over(const std::vector<api::Count>& incidents) {
  api::Trend trend;
  for (const api::Count count : incidents) trend.steps.emplace_back().opened = count;
  return mapped(render::trend_of(trend).plots.at(0).bars, &api::DocumentBar::figure);
}

TEST(Trend, OfFiguresThatWouldOverlapTheHigherStays) {
  EXPECT_THAT(figures_over({120, 130, 110}), testing::ElementsAre("120", "130", "110"));
  std::vector<api::Count> month(31, 0);
  std::ranges::copy(std::array{120, 130, 110, 0, 7, 8}, month.begin());
  std::vector<std::string> figures = figures_over(month);
  figures.resize(6);
  EXPECT_THAT(figures, testing::ElementsAre("", "130", "", "", "7", "8"));
}

}  // namespace
}  // namespace fabscope::test
