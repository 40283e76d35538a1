#include <fmt/core.h>

#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "src/cli/commands/commands.h"
#include "src/cli/terminal.h"
#include "src/monitor.h"
#include "src/server/writer.h"
#include "src/signals.h"
#include "src/sources.h"

namespace fabscope {

// A server's monitor with no server around it.
int run_watches(const Options& options) {
  hold_signals();
  const Config config = load_config(options.config);
  const Sources sources(options, config);
  const Duration interval = duration_option("--interval", options.interval, std::chrono::seconds{30});
  const Duration length = duration_option("--for", options.duration);
  if (sources.probes().empty()) throw Error("watches need a probe");
  require_database(options.db);
  Writer writer(config, options.db);
  const std::size_t watches = storage::all_watches(writer.store().history()).size();
  if (watches == 0) throw Error("has no watch; fabscope watch create makes one").in(options.db);

  bool first = true;
  Monitor monitor{sources.probes(), interval, wall_clock, [&](std::vector<Input> inputs, bool) {
                    if (std::exchange(first, false)) require_hardware(inputs);
                    // When it ends, no one has promised another report.
                    for (Input& input : inputs) input.snapshot.interval.reset();
                    writer.apply(writer.admit(std::move(inputs)));
                  }};
  attach(monitor, writer);
  log_info(fmt::format("sampling for {} until {}",
                       watches == 1 ? "1 watch" : fmt::format("{} watches", watches),
                       length > Duration{0} ? format_time(wall_clock() + length) : "stopped"));
  run_until_signal([&](std::stop_source& stop) {
    const std::jthread upkeep([&](const std::stop_token& own) { run_upkeep(writer, own); });
    const std::jthread alarm([&](const std::stop_token& own) {
      if (length == Duration{0}) return;
      Timer().wait(length, own);
      stop.request_stop();
    });
    run_monitor(monitor, stop.get_token());
  });
  return 0;
}

}  // namespace fabscope
