#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/combine.h"
#include "probes/formats/files/failures.h"
#include "probes/formats/snapshot/json.h"
#include "src/cli/commands/commands.h"
#include "src/cli/terminal.h"
#include "src/monitor.h"
#include "src/server/writer.h"
#include "src/sources.h"

namespace fabscope {
namespace {

std::vector<Input> gather(const Options& options, const Sources& sources, const View& known) {
  const Duration watch = duration_option("--watch", options.watch);
  if (watch > Duration{0} && sources.probes().empty()) {
    throw Error("--watch samples a live fabric twice; to compare dumps, give --from for each");
  }
  std::vector<Input> inputs = sources.read_files();
  resume(sources.probes(), known);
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
  if (known.devices.size() > 0 || std::ranges::any_of(inputs, has_devices)) return;
  for (const Input& input : inputs) {
    const std::vector<Failure>& failures = input.snapshot.failures;
    if (is_absent_hardware(input.snapshot) || is_log(input.snapshot)) continue;
    // One host's failure must not cost the verdict on the others' logs.
    if (!failures.empty() && failures.front().code == kCommandFailed) continue;
    throw Error("no fabric found: " + (failures.empty() ? "it has no devices" : failures.front().text))
        .in(input.origin);
  }
  require_hardware(inputs);
}

render::Rendering rendering_for(const std::string& format) {
  try {
    return render::choose(query::route_of({{"topology"}}).handler.renderings, format);
  } catch (const Error& error) {
    throw Error(error.what() + std::string(", snapshot"));
  }
}

// The latest of each source. Those of one host's probes can be saved as one.
Snapshot as_one_snapshot(const std::vector<Input>& inputs) {
  std::map<std::string, const Snapshot*> latest;
  for (const Input& input : inputs) {
    if (is_absent_hardware(input.snapshot)) continue;
    const Snapshot* before = std::exchange(latest[input.snapshot.source], &input.snapshot);
    if (before && input.is_unnamed && !switches_of(*before).empty() &&
        !share_a_switch(*before, input.snapshot))
      throw Error("a snapshot holds one source, and these are several subnets: scan them one at a time");
  }
  if (latest.empty()) return {};
  return combine(mapped(latest, [](const auto& entry) { return entry.second; }));
}

}  // namespace

int scan(const Options& options) {
  const bool as_snapshot = lower(options.format) == "snapshot";
  const render::Rendering rendering = rendering_for(as_snapshot ? "" : options.format);
  const Config config = load_config(options.config);
  const Sources sources(options, config);
  const auto open_writer = [&] {
    return options.db.empty() ? std::make_unique<Writer>(config)
                              : std::make_unique<Writer>(config, options.db, storage::WriterKind::brief);
  };
  // Scans that queue for one database must read in the order in which they write. Otherwise every input
  // is read before the database is touched.
  std::unique_ptr<Writer> writer;
  if (!sources.probes().empty() && std::filesystem::exists(options.db)) writer = open_writer();
  std::vector<Input> inputs = gather(options, sources, writer ? writer->view() : View{});
  const std::optional<Snapshot> readings =
      as_snapshot ? std::optional(as_one_snapshot(inputs)) : std::nullopt;

  if (!writer) writer = open_writer();
  // Only the rules can tell whether a saved log names a link.
  const bool has_only_logs = sources.probes().empty() && std::ranges::all_of(inputs, [](const Input& input) {
                               return is_log(input.snapshot);
                             });
  if (!has_only_logs) require_a_fabric(inputs, writer->view());
  writer->apply(writer->admit(std::move(inputs)));
  if (has_only_logs && writer->view().devices.size() == 0)
    throw Error(
        "the kernel's log names no fault of a link, and cannot show one to be healthy; add the output of "
        "nvidia-smi, lspci -vv or ibstat");
  if (!options.db.empty()) writer->tidy();
  // What was just read is judged as of its own time, however long ago that was.
  const query::Context context =
      writer->context(options.db.empty() || sources.probes().empty() ? Time{} : wall_clock());
  const api::Answer answer = query::answer(context, topology_request(options, rendering.format));
  if (as_snapshot) {
    if (!options.watch.empty()) warn("a snapshot is one sample, so this one alone does not show what rose");
    write_snapshot_json(*readings, std::cout);
    return exit_status(answer);
  }
  print(answer, rendering, options.all);
  if (has_only_logs && options.db.empty() && exit_status(answer) == 0)
    throw Error("the kernel's log names no present fault, and cannot show a link to be healthy");
  if (rendering.format == render::Format::table && !sources.probes().empty() && options.watch.empty() &&
      options.db.empty() && options.sysroot.empty()) {
    std::cout.flush();
    warn("one sample cannot show errors rising or links flapping; add --watch 10s, or --db FILE");
  }
  // Freeing a large fabric link by link would take a tenth of a second, and only a database needs closing.
  [[gnu::used, maybe_unused]] static const Writer* left_to_the_exit = nullptr;
  if (options.db.empty()) left_to_the_exit = writer.release();
  return exit_status(answer);
}

}  // namespace fabscope
