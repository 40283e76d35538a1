#include "render/trend.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/ranges.h"
#include "render/cells.h"

namespace fabscope::render {
namespace {

// As exactly as a reader cares: "0.4", "12".
std::string figure_text(double value) {
  if (value > 0 && value < 0.05) return "<0.1";
  return value < 10 ? fmt::format("{:g}", std::round(value * 10) / 10) : fmt::format("{:.0f}", value);
}

// Where not all was watched, there may have been more than was seen.
std::string seen_text(const api::Toll& toll, api::Number value, bool is_whole = true) {
  if (toll.is_blind && value.value_or(0) == 0) return "not watched";
  if (!value) return "not known";
  if (toll.is_watched && is_whole) return figure_text(*value);
  if (*value == 0) return "none seen";
  return figure_text(*value).starts_with('<') ? "a little" : "at least " + figure_text(*value);
}

std::string gpu_hours_text(const api::Toll& toll) {
  return seen_text(toll, toll.gpu_hours, toll.hosts_of_unknown_gpus == 0);
}

// A figure may be wider than its bar. Of two that would overlap on a phone, the higher bar keeps its own.
void thin_out_figures(std::vector<api::DocumentBar>& bars) {
  constexpr double kCharactersAcross = 44;
  const double per_bar = kCharactersAcross / static_cast<double>(bars.size());
  std::vector<api::DocumentBar*> by_height;
  for (api::DocumentBar& bar : bars) by_height.push_back(&bar);
  std::ranges::stable_sort(by_height, std::greater{}, &api::DocumentBar::height);
  for (auto next = by_height.begin(); next != by_height.end(); ++next) {
    api::DocumentBar* bar = *next;
    const auto overlaps = [&](const api::DocumentBar* higher) {
      return !higher->figure.empty() &&
             static_cast<double>(bar->figure.size() + higher->figure.size()) / 2 + 0.4 >
                 per_bar * static_cast<double>(std::abs(bar - higher));
    };
    if (std::any_of(by_height.begin(), next, overlaps)) bar->figure.clear();
  }
}

template <class Figure>
api::DocumentPlot plot_of(std::string title, const std::vector<api::Toll>& steps, Figure figure) {
  api::DocumentPlot plot{.title = std::move(title), .end = cell(steps.back().until)};
  double most = 0;
  for (const api::Toll& step : steps) most = std::max(most, api::Number(step.*figure).value_or(0));
  for (const api::Toll& step : steps) {
    const api::Number value = step.*figure;
    const double size = value.value_or(0);
    plot.bars.push_back({cell(step.since), size > 0 ? size / most : 0, size > 0 ? figure_text(size) : "",
                         cell(step.since) + ": " + seen_text(step, value), !step.is_watched || !value});
  }
  thin_out_figures(plot.bars);
  if (std::ranges::any_of(plot.bars, &api::DocumentBar::is_partial))
    plot.title += " (grey: not all was watched)";
  return plot;
}

}  // namespace

std::string trend_in_a_line(const api::Trend& trend) {
  const auto hours = [](const api::Toll& toll) -> std::string {
    if (toll.is_blind) return "not watched";
    const std::string unwatched = toll.is_watched ? "" : ", partly unwatched";
    if (!toll.is_watched && toll.hosts == 0) return "none seen" + unwatched;
    return (toll.gpu_hours ? gpu_hours_text(toll) + " GPU-hours"
                           : seen_text(toll, toll.host_hours) + " host-hours") +
           unwatched;
  };
  return fmt::format("Exposed to a bad link: {}{}.", hours(trend.period),
                     trend.before ? "; in the period before, " + hours(*trend.before) : "");
}

api::DocumentSection trend_of(const api::Trend& trend) {
  api::DocumentSection result{"Trend", {"Period", "Incidents", "Hosts exposed", "Host-hours", "GPU-hours"}};
  const auto add = [&](const std::string& name, const api::Toll& toll) {
    result.rows.push_back({{name + (toll.is_watched || toll.is_blind ? "" : " (partly unwatched)")},
                           {seen_text(toll, toll.opened)},
                           {seen_text(toll, toll.hosts)},
                           {seen_text(toll, toll.host_hours)},
                           {gpu_hours_text(toll)}});
  };
  add("This one", trend.period);
  if (trend.before) add("The one before", *trend.before);
  result.remarks = {std::string("A host is exposed while a link in it or on it is bad.") +
                    (trend.before ? "" : " The history does not cover the period before.")};
  if (trend.steps.empty() || trend.period.is_blind) return result;
  result.plots = {plot_of("Incidents that began", trend.steps, &api::Toll::opened),
                  trend.period.gpu_hours && trend.period.hosts_of_unknown_gpus == 0
                      ? plot_of("GPU-hours exposed", trend.steps, &api::Toll::gpu_hours)
                      : plot_of("Host-hours exposed", trend.steps, &api::Toll::host_hours)};
  return result;
}

}  // namespace fabscope::render
