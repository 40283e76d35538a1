#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "base/text.h"
#include "query/cabling/compare.h"
#include "query/cabling/patterns.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/results.h"

namespace fabscope::query {
namespace cabling {
namespace {

using Code = api::CablingNoteCode;

struct Result {
  std::vector<Fault> faults;
  std::vector<Doubt> doubts;
  bool saw_all = true;
  std::optional<api::PlanCounts> plan;
  std::optional<api::PatternCounts> pattern;
  std::vector<api::CablingNote> notes;

  void note(Code code, const std::string& text) { notes.push_back({code, text}); }
};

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
    names.push_back(node.is_switch() ? switch_name(node.device->name).system : node.device->host.str());
  const std::string& first = plan.rows.front().ends[0].device;
  return fmt::format("None of the plan's devices is in this fabric: is it another's? Its first is {}{}",
                     in_quotes(first), nearest_names(first, names));
}

Result against_plan(const Wiring& wiring, const plans::Plan& plan) {
  Comparison found = compare(wiring, plan);
  Result result{std::move(found.faults), std::move(found.doubts), found.not_compared == 0};
  result.plan = {plan.rows.size(), found.matched, found.mismatched, found.not_compared,
                 found.repeated,   plan.skipped,  found.outside};
  if (!found.names_a_device) result.note(Code::other_fabric, stranger_text(wiring, plan));
  if (!plan.headings.empty() && found.mismatched > found.matched) {
    const auto columns = [&](std::size_t end) {
      return fmt::format("{} with {}", in_quotes(plan.headings[end].device),
                         in_quotes(plan.headings[end].port));
    };
    result.note(Code::columns,
                fmt::format("The ends were read from the columns {}, and {}", columns(0), columns(1)));
  }
  if (found.repeated > 0)
    result.note(Code::repeated,
                fmt::format("Rows that list a cable again, and add no finding: {}", found.repeated));
  if (plan.skipped > 0)
    result.note(Code::skipped,
                fmt::format("Rows skipped as notes, spare ports or other cables: {}", plan.skipped));
  if (found.outside > 0)
    result.note(Code::outside,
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
  std::ranges::sort(result.faults,
                    [](const Fault& a, const Fault& b) { return natural_less(a.text, b.text); });
  result.pattern = {rails.hosts,    rails.hosts_on_rails, rails.nameless_adapters,
                    uplinks.leaves, uplinks.compared,     unread};
  if (rails.hosts_on_rails == 0 && unread == 0)
    result.note(Code::no_rails, "The hosts are not cabled in rails, or too few are alike to tell");
  if (rails.nameless_adapters > 0)
    result.note(Code::nameless,
                fmt::format("Adapters that name no host, and so have no rail: {}", rails.nameless_adapters));
  if (unread > 0) result.note(Code::unread, "Not read, and so not checked: " + counted(unread, "link"));
  if (uplinks.unread > 0)
    result.note(Code::uplinks_unread,
                fmt::format("Leaves whose uplinks could not all be read: {}", uplinks.unread));
  return result;
}

api::Verification verify(const Parameters& asked) {
  const std::optional<plans::Plan> plan = plan_of(asked);
  const View& view = asked.view();
  const Wiring wiring(view);
  if (wiring.nodes().empty()) throw Error("no verdict: no InfiniBand or Ethernet link is known");
  Result result = plan ? against_plan(wiring, *plan) : by_pattern(wiring);
  std::ranges::stable_sort(result.faults, [](const Fault& a, const Fault& b) { return a.kind < b.kind; });

  api::Verification answer{
      .time = view.time,
      .verdict = result.faults.empty() && result.saw_all ? api::Verdict::ok : api::Verdict::warning,
      .plan = result.plan,
      .pattern = result.pattern,
      .notes = std::move(result.notes)};
  for (const FaultKind kind : kValues<FaultKind>) answer.summary[kind] = 0;
  for (const Fault& fault : result.faults) {
    ++answer.summary[fault.kind];
    answer.findings.push_back(
        {fault.kind, fault.ends, fault.text, fault.action, api::unless_zero(fault.line)});
  }
  for (const Doubt& doubt : result.doubts)
    answer.not_compared.push_back({doubt.ends, doubt_text(doubt), api::unless_zero(doubt.line)});
  return answer;
}

}  // namespace
}  // namespace cabling

std::vector<Route> cabling_routes() {
  return {{.path = "verify",
           .summary = "Check the cabling against a plan, or against the fabric's own pattern",
           .parameters = {"at"},
           .handler = handler<cabling::verify, Format::table, Format::csv>(),
           .command = "verify",
           .upload = "plan",
           .descriptions = {{"plan", "An NDT file, a spreadsheet's CSV, or an earlier dump or snapshot"}}}};
}

}  // namespace fabscope::query
