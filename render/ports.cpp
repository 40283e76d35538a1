#include "api/ports.h"
#include "render/parts.h"

#include "base/text.h"

namespace fabscope::render {

template <>
void write<Format::table>(const api::Impact& impact, Printer& out);

template <>
void write<Format::table>(const api::PortReadings& ports, Printer& out) {
  constexpr std::size_t kSideBySide = 4;
  out.line("{}, as read at {}", counted(ports.items.size(), "port"), ports.items.at(0).time);
  std::vector<api::Reading> readings;
  std::vector<api::FittedModule> modules;
  for (const api::PortReading& port : ports.items) {
    readings.push_back({port, port.end});
    if (port.module) modules.push_back({*port.module, port.end});
    if (readings.size() < kSideBySide && &port != &ports.items.back()) continue;
    write_readings(std::exchange(readings, {}), out);
    write_modules(std::exchange(modules, {}), out);
  }
}

template <>
void write<Format::table>(const api::PortAction& action, Printer& out) {
  constexpr std::size_t kMostRows = 40;
  const std::vector<api::PortOutcome>& results = action.results;
  const std::string verb = cell(action.action) + (action.detail.empty() ? "" : " " + action.detail);
  if (!action.done)
    out.line("Would run port {} on {}", verb,
             results.size() == 1 ? end_text(results.front()) : counted(results.size(), "port") + ":");
  std::size_t shown = 0;
  for (const api::PortOutcome& result : results) {
    if ((!action.done && results.size() == 1) || (shown >= kMostRows && result.ok != false)) continue;
    ++shown;
    if (action.done) {
      out.line("{}: {} {}{}", end_text(result), verb, result.ok == true ? "done" : "FAILED",
               result.text.empty() ? "" : ": " + result.text);
    } else {
      out.line("  {}", end_text(result));
    }
  }
  if (results.size() > std::max(shown, std::size_t{1}))
    out.line("... and {} more{}", results.size() - shown, action.done ? ", all done" : "");
  if (action.done) return;

  out.blank();
  if (std::optional<api::Impact> impact = action.impact) {
    impact->commands.reset();
    write<Format::table>(*impact, out);
  } else {
    out.line("Impact: no link that carries traffic goes down.");
  }
  if (!action.refusal.empty()) out.line("\nIt would be refused without --force: {}", action.refusal);
  out.line("\nNothing was changed; add --yes to do it.");
}

}  // namespace fabscope::render
