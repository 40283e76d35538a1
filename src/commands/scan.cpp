#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>

#include "graph/combine.h"
#include "graph/error.h"
#include "graph/text.h"
#include "probes/snapshot/json.h"
#include "src/commands/commands.h"
#include "src/ledger.h"
#include "src/monitor.h"
#include "src/scheduling.h"
#include "src/sources.h"
#include "src/terminal.h"

namespace fabscope {
namespace {

std::vector<Input> gather(const Options& options, const Sources& sources, const View& known) {
  const Duration watch = options.watch.empty() ? Duration{0} : duration_option("--watch", options.watch);
  if (watch > Duration{0} && sources.probes().empty()) {
    throw Error("--watch samples a live fabric twice; to compare dumps, give --from for each");
  }
  std::vector<Input> inputs = sources.read_files();
  const auto sweep = [&](Duration after) {
    Progress progress;
    SweepControl control = progress.control();
    control.suspects = suspect_ports(known);
    control.errors_only = options.db.empty() && watch == Duration{0} && lower(options.format) != "snapshot";
    control.all_modules = options.cables && after == watch;
    for (Input& input : sources.sweep(control, after)) inputs.push_back(std::move(input));
  };
  sweep({});
  if (watch > Duration{0}) {
    warn(fmt::format("watching for {}", format_duration(watch)));
    std::this_thread::sleep_for(watch);
    sweep(watch);
  }
  if (inputs.empty()) throw Error("nothing to scan: give --from FILE, or a probe");
  return inputs;
}

// An empty snapshot is news only where a fabric was known before.
void require_a_fabric(const std::vector<Input>& inputs, const View& known) {
  const auto has_devices = [](const Input& input) { return !input.snapshot.devices.empty(); };
  if (known.devices.size() > 0 || std::any_of(inputs.begin(), inputs.end(), has_devices)) return;
  for (const Input& input : inputs) {
    const std::vector<Failure>& failures = input.snapshot.failures;
    if (is_absent_hardware(input.snapshot)) continue;
    throw Error("no fabric found: " + (failures.empty() ? "it has no devices" : failures.front().text))
        .in(input.origin);
  }
  require_hardware(inputs);
}

// The latest of each source. Those of one host's probes can be saved as one.
Snapshot as_one_snapshot(const std::vector<Input>& inputs) {
  std::map<std::string, const Snapshot*> latest;
  for (const Input& input : inputs) {
    if (!is_absent_hardware(input.snapshot)) latest[input.snapshot.source] = &input.snapshot;
  }
  std::vector<const Snapshot*> parts;
  for (const auto& entry : latest) parts.push_back(entry.second);
  return parts.empty() ? Snapshot{} : combine(parts);
}

}  // namespace

int scan(const Options& options) {
  const bool as_snapshot = lower(options.format) == "snapshot";
  const query::Style style = as_snapshot ? query::Style{} : style_of(options);
  const Config config = load_config(options.config);
  schedule_as_batch();
  if (options.files.empty() && !options.local) stay_on_this_processor();
  const Sources sources(options, config);
  const auto open_ledger = [&] {
    return options.db.empty() ? std::make_unique<Ledger>(config)
                              : std::make_unique<Ledger>(config, options.db, storage::Writer::brief);
  };
  // Scans that queue for one database must read in the order in which they write. Otherwise every input
  // is read before the database is touched.
  std::unique_ptr<Ledger> ledger;
  if (!sources.probes().empty() && std::filesystem::exists(options.db)) ledger = open_ledger();
  std::vector<Input> inputs = gather(options, sources, ledger ? ledger->context({}).view : View{});
  const std::optional<Snapshot> readings =
      as_snapshot ? std::optional(as_one_snapshot(inputs)) : std::nullopt;

  if (!ledger) ledger = open_ledger();
  require_a_fabric(inputs, ledger->context({}).view);
  ledger->refuse_future(inputs, wall_clock());
  ledger->apply(std::move(inputs));
  if (!options.db.empty()) ledger->tidy();
  // What was just read is judged as of its own time, however long ago that was.
  const query::Context context =
      ledger->context(options.db.empty() || sources.probes().empty() ? Time{} : wall_clock());
  const query::Json answer = query::answer(context, topology_question(options, style));
  if (as_snapshot) {
    if (!options.watch.empty()) warn("a snapshot is one sample, so this one alone does not show what rose");
    write_snapshot_json(*readings, std::cout);
    return exit_status(answer);
  }
  query::render_topology(answer, style, std::cout);
  if (style.format == query::Format::table && !sources.probes().empty() && options.watch.empty() &&
      options.db.empty() && options.sysroot.empty()) {
    std::cout.flush();
    warn("one sample cannot show errors rising or links flapping; add --watch 10s, or --db FILE");
  }
  // Freeing a large fabric piece by piece is a tenth of the run, so with no database to close it is left
  // to the exit.
  [[maybe_unused]] static const Ledger* volatile left_to_exit =
      options.db.empty() ? ledger.release() : nullptr;
  return exit_status(answer);
}

}  // namespace fabscope
