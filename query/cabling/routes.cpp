#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "graph/error.h"
#include "graph/text.h"
#include "query/answers.h"
#include "query/cabling/compare.h"
#include "query/cabling/patterns.h"
#include "query/cabling/render.h"
#include "query/lookup.h"
#include "query/shapes.h"

namespace fabscope::query {
namespace cabling {
namespace {

struct Result {
  std::vector<Fault> faults;
  std::vector<Doubt> doubts;
  bool saw_all = true;
  Json plan;
  Json pattern;
  Json notes = Json::array();

  void note(const char* code, const std::string& text) { notes.push_back({{"code", code}, {"text", text}}); }
};

Json line_json(std::size_t line) { return line == 0 ? Json() : Json(line); }

Json ends_json(const std::vector<Spot>& spots) {
  Json ends = Json::array();
  for (const Spot& spot : spots) {
    Json& end = ends.emplace_back();
    end["device"] = or_null(spot.device);
    end["name"] = spot.name;
    end["port"] = or_null(spot.port);
    if (!spot.label.empty()) end["label"] = spot.label;
  }
  return ends;
}

std::string doubt_text(const Doubt& doubt) {
  return fmt::format("{} - {}: {}", to_text(doubt.ends[0]), to_text(doubt.ends[1]), doubt.text);
}

std::optional<plans::Plan> plan_of(const Parameters& asked) {
  try {
    const std::optional<std::string> text = asked.upload();
    return text ? std::optional(plans::read_plan(*text)) : std::nullopt;
  } catch (const Error& error) {
    throw error.in("the plan");
  }
}

std::string stranger_text(const Wiring& wiring, const plans::Plan& plan) {
  std::vector<std::string_view> names;
  for (const Node& node : wiring.nodes())
    names.push_back(node.is_switch() ? switch_name(node.device->name).system : node.device->host);
  const std::string& first = plan.rows.front().ends[0].device;
  return fmt::format("None of the plan's devices is in this fabric: is it another's? Its first is {}{}",
                     in_quotes(first), nearest_names(first, names));
}

Result against_plan(const Wiring& wiring, const plans::Plan& plan) {
  Comparison found = compare(wiring, plan);
  Result result{std::move(found.faults), std::move(found.doubts), found.not_compared == 0};
  result.plan = {{"rows", plan.rows.size()},       {"matched", found.matched},
                 {"mismatched", found.mismatched}, {"not_compared", found.not_compared},
                 {"repeated", found.repeated},     {"skipped", plan.skipped},
                 {"cables_outside", found.outside}};
  if (!found.names_a_device) result.note("other_fabric", stranger_text(wiring, plan));
  if (!plan.headings.empty() && found.mismatched > found.matched) {
    const auto columns = [&](std::size_t end) {
      return fmt::format("{} with {}", in_quotes(plan.headings[end].device),
                         in_quotes(plan.headings[end].port));
    };
    result.note("columns",
                fmt::format("The ends were read from the columns {}, and {}", columns(0), columns(1)));
  }
  if (found.repeated > 0)
    result.note("repeated",
                fmt::format("Rows that list a cable again, and add no finding: {}", found.repeated));
  if (plan.skipped > 0)
    result.note("skipped",
                fmt::format("Rows skipped as notes, spare ports or other cables: {}", plan.skipped));
  if (found.outside > 0)
    result.note("outside",
                fmt::format("Cables in parts of the fabric that the plan is not about: {}", found.outside));
  return result;
}

Result by_pattern(const Wiring& wiring) {
  Rails rails = check_rails(wiring);
  Uplinks uplinks = check_uplinks(wiring);
  std::size_t unread = 0;
  bool has_switch = false;
  for (const Node& node : wiring.nodes()) {
    for (const Plug& plug : node.plugs) {
      if (!plug.is_infiniband()) continue;
      has_switch = has_switch || node.is_switch();
      if (plug.end == 0 && plug.is_unread()) ++unread;
    }
  }
  if (!has_switch)
    throw Error("no verdict: with no plan, verify needs a sweep or a dump of an InfiniBand fabric");

  Result result{std::move(rails.faults), {}, unread == 0 && uplinks.unread == 0};
  std::move(uplinks.faults.begin(), uplinks.faults.end(), std::back_inserter(result.faults));
  std::sort(result.faults.begin(), result.faults.end(),
            [](const Fault& a, const Fault& b) { return natural_less(a.text, b.text); });
  result.pattern = {{"hosts", rails.hosts},
                    {"hosts_on_rails", rails.hosts_on_rails},
                    {"nameless_adapters", rails.nameless_adapters},
                    {"leaves", uplinks.leaves},
                    {"leaves_compared", uplinks.compared},
                    {"links_unread", unread}};
  if (rails.hosts_on_rails == 0 && unread == 0)
    result.note("no_rails", "The hosts are not cabled in rails, or too few are alike to tell");
  if (rails.nameless_adapters > 0)
    result.note("nameless",
                fmt::format("Adapters that name no host, and so have no rail: {}", rails.nameless_adapters));
  if (unread > 0) result.note("unread", "Not read, and so not checked: " + counted(unread, "link"));
  if (uplinks.unread > 0)
    result.note("uplinks_unread",
                fmt::format("Leaves whose uplinks could not all be read: {}", uplinks.unread));
  return result;
}

Json verify(const Parameters& asked) {
  const std::optional<plans::Plan> plan = plan_of(asked);
  const View& view = asked.view();
  const Wiring wiring(view);
  if (wiring.nodes().empty()) throw Error("no verdict: no InfiniBand or Ethernet link is known");
  Result result = plan ? against_plan(wiring, *plan) : by_pattern(wiring);
  std::stable_sort(result.faults.begin(), result.faults.end(),
                   [](const Fault& a, const Fault& b) { return a.kind < b.kind; });

  Json summary;
  for (const std::string_view kind : names(FaultKind{})) {
    summary[std::string(kind)] =
        std::count_if(result.faults.begin(), result.faults.end(),
                      [&](const Fault& fault) { return name_of(fault.kind) == kind; });
  }
  Json findings = Json::array();
  for (const Fault& fault : result.faults) {
    Json& finding = findings.emplace_back();
    finding["kind"] = name_of(fault.kind);
    finding["ends"] = ends_json(fault.ends);
    finding["text"] = fault.text;
    finding["action"] = fault.action;
    finding["line"] = line_json(fault.line);
  }
  Json doubts = Json::array();
  for (const Doubt& doubt : result.doubts)
    doubts.push_back(
        {{"ends", ends_json(doubt.ends)}, {"text", doubt_text(doubt)}, {"line", line_json(doubt.line)}});

  Json answer{{"time", format_time(view.time)},
              {"verdict", result.faults.empty() && result.saw_all ? "ok" : "warning"},
              {"summary", std::move(summary)},
              {"plan", std::move(result.plan)},
              {"pattern", std::move(result.pattern)},
              {"notes", std::move(result.notes)},
              {"findings", nullptr},
              {"not_compared", nullptr}};
  answer["findings"] = std::move(findings);
  answer["not_compared"] = std::move(doubts);
  return answer;
}

}  // namespace
}  // namespace cabling

std::vector<Route> cabling_routes() {
  return {{.path = "verify",
           .summary = "Check the cabling against a plan, or against the fabric's own pattern",
           .parameters = {"at"},
           .answer = cabling::verify,
           .renderings = {{"table", cabling::write_table}, {"csv", cabling::write_csv}},
           .command = "verify",
           .upload = "plan",
           .judges = true,
           .descriptions = {{"plan", "An NDT file, a spreadsheet's CSV, or an earlier dump or snapshot"}}}};
}

}  // namespace fabscope::query
