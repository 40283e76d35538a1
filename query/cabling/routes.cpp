#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "query/cabling/faults.h"
#include "query/lookup.h"
#include "query/network.h"
#include "query/parameters.h"
#include "query/routing/checks.h"

namespace fabscope::query {
namespace cabling {
namespace {

using Code = api::CablingNoteCode;

// A check that did not see everything gives no clean bill.
api::Verification verification_of(std::vector<Fault> faults, bool saw_all) {
  api::Verification result{.verdict = faults.empty() && saw_all ? api::Verdict::ok : api::Verdict::warning};
  for (const FaultKind kind : kValues<FaultKind>)
    result.summary[kind] = std::ranges::count(faults, kind, &Fault::kind);
  sort_by(faults, &Fault::kind);
  result.findings = std::move(faults);
  return result;
}

void note_count(api::Verification& result, Code code, const char* what, api::Count count) {
  if (count > 0) result.notes.push_back({code, fmt::format("{}: {}", what, count)});
}

std::string stranger_text(const Wiring& wiring, const plans::Plan& plan) {
  std::vector<std::string_view> names;
  for (const Node& node : wiring.nodes())
    names.push_back(node.is_switch() ? switch_name(node.device->name).system : node.host());
  const std::string& first = plan.rows.front().ends[0].device;
  return fmt::format("None of the plan's devices is in this fabric: is it another's? Its first is {}{}",
                     in_quotes(first), nearest_names(first, names));
}

api::Verification against_plan(const Wiring& wiring, const plans::Plan& plan) {
  Comparison found = compare(wiring, plan);
  const bool saw_all =
      found.doubts.size() == found.management_doubts && (found.doubts.empty() || found.matched > 0);
  api::Verification result = verification_of(std::move(found.faults), saw_all);
  result.not_compared = std::move(found.doubts);
  result.plan = found;
  if (!found.names_a_device) result.notes.push_back({Code::other_fabric, stranger_text(wiring, plan)});
  if (!plan.headings.empty() && found.mismatched > found.matched) {
    const auto columns = [&](std::size_t end) {
      return fmt::format("{} with {}", in_quotes(plan.headings[end].device),
                         in_quotes(plan.headings[end].port));
    };
    result.notes.push_back({Code::columns, fmt::format("The ends were read from the columns {}, and {}",
                                                       columns(0), columns(1))});
  }
  if (!plan.sheets_unread.empty())
    result.notes.push_back(
        {Code::sheets_unread, "Sheets that were not read, as they have no columns for cables: " +
                                  joined(mapped(plan.sheets_unread, in_quotes))});
  note_count(result, Code::management, "Cables of the management network, which is not checked",
             found.management_doubts);
  note_count(result, Code::repeated, "Rows that list a cable again, and add no finding", found.repeated);
  note_count(result, Code::skipped, "Rows skipped as notes, spare ports or other cables", found.skipped);
  note_count(result, Code::outside, "Cables in parts of the fabric that the plan is not about",
             found.cables_outside);
  return result;
}

api::Verification by_pattern(const View& view, const Wiring& wiring) {
  const auto side = side_cables(view);
  const InPattern in_pattern = [&](const Plug& plug) {
    return plug.is_infiniband() || (is_swept(view, *plug.link) && !side.contains(plug.link));
  };
  Pattern found;
  check_rails(wiring, in_pattern, found);
  check_uplinks(wiring, in_pattern, found);
  api::Count& unread = found.links_unread;
  bool has_switch = false;
  bool has_ethernet = false;
  api::Count switches_unread = 0;
  for (const Node& node : wiring.nodes()) {
    if (node.is_switch() && node.is_ethernet() && !node.is_read &&
        std::ranges::any_of(node.plugs, in_pattern))
      ++switches_unread;
    for (const Plug& plug : node.plugs) {
      if (!in_pattern(plug)) continue;
      has_switch = has_switch || node.is_switch();
      has_ethernet = has_ethernet || !plug.is_infiniband();
      if (plug.end == 0 && plug.is_unread()) ++unread;
    }
  }
  if (!has_switch)
    throw Error(
        "no verdict: with no plan, verify needs a sweep or a dump of an InfiniBand fabric, or the readings "
        "of Ethernet switches");

  std::ranges::sort(found.faults, natural_less, &Fault::text);
  // Ethernet has no routes to check, so with no pattern nothing was.
  const bool is_a_fragment = has_ethernet && found.hosts_on_rails == 0 && found.leaves_compared == 0;
  api::Verification result =
      verification_of(std::move(found.faults), unread == 0 && found.leaves_unread == 0 && !is_a_fragment);
  result.pattern = found;
  if (found.hosts_on_rails == 0 && unread == 0)
    result.notes.push_back(
        {Code::no_rails, "The hosts are not cabled in rails, or too few are alike to tell"});
  note_count(result, Code::nameless, "Adapters that name no host, and so have no rail",
             found.nameless_adapters);
  if (unread > 0)
    result.notes.push_back({Code::unread, "Not read, and so not checked: " + counted(unread, "link")});
  note_count(result, Code::uplinks_unread, "Leaves whose uplinks could not all be read", found.leaves_unread);
  note_count(result, Code::switches_unread, "Switches that are known only as neighbours, and so not checked",
             switches_unread);
  return result;
}

api::Verification verify(const Parameters& asked) {
  const plans::Choice choice{asked.text("columns"), asked.text("sheet")};
  const std::optional<plans::Plan> plan =
      asked.upload("the plan", [&](std::string_view text) { return plans::read_plan(text, choice); });
  if (!plan && !(choice.columns + choice.sheet).empty()) throw Error("columns and sheet need a plan");
  const Wiring wiring(asked.view());
  if (wiring.nodes().empty()) throw Error("no verdict: no InfiniBand or Ethernet link is known");
  api::Verification result = plan ? against_plan(wiring, *plan) : by_pattern(asked.view(), wiring);
  result.time = asked.view().time;
  RouteCheck routes = check_routes(asked);
  for (const Fault& fault : routes.faults) ++result.summary[fault.kind];
  if (!routes.faults.empty() || !routes.saw_all) result.verdict = api::Verdict::warning;
  append(result.findings, routes.faults);
  append(result.notes, routes.notes);
  return result;
}

}  // namespace
}  // namespace cabling

template <>
std::vector<Route> routes_of<Feature::cabling>() {
  return {{.path = "verify",
           .summary = "Check the cabling against a plan or the fabric's own pattern, and the routes",
           .parameters = {"at", "basis", "columns", "sheet"},
           .handler = handler<cabling::verify, Format::table, Format::csv>(),
           .command = "verify",
           .upload = "plan",
           .descriptions = {
               {"plan", "A topology.dot, a workbook, a CSV or NDT file, or an earlier dump or snapshot"},
               {"columns",
                "The plan's columns for a device, its port, the other device and its port, such as B,D,F,H"},
               {"sheet", "The one sheet of the workbook to read; all by default"}}}};
}

}  // namespace fabscope::query
