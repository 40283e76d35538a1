#include "src/systemd_notifier.h"

#include <systemd/sd-daemon.h>

#include <utility>

#include "base/log.h"
#include "base/timer.h"

namespace fabscope {

SystemdNotifier::SystemdNotifier() {
  std::uint64_t microseconds = 0;
  if (sd_watchdog_enabled(0, &microseconds) <= 0) return;
  const auto limit = std::chrono::ceil<Duration>(std::chrono::microseconds(microseconds));
  feeder_ = std::jthread([this, limit](const std::stop_token& stop) {
    for (bool said = false; !stop.stop_requested(); Timer().wait(limit / 4, stop)) {
      const bool is_hung = busy_since_.load() < Steady::now() - limit;
      // The second is for a first sweep that takes longer than the unit allows a start.
      if (!is_hung)
        sd_notifyf(0, "WATCHDOG=1\nEXTEND_TIMEOUT_USEC=%lld", static_cast<long long>(limit.count()) * 1000);
      if (!std::exchange(said, is_hung) && is_hung)
        log_warning("a sweep or its recording hangs; the watchdog is no longer fed");
    }
  });
}

SystemdNotifier::~SystemdNotifier() { sd_notify(0, "STOPPING=1"); }

void SystemdNotifier::begin_round() { busy_since_ = Steady::now(); }

void SystemdNotifier::end_round() {
  busy_since_ = Steady::time_point::max();
  if (!std::exchange(ready_, true)) sd_notify(0, "READY=1");
}

}  // namespace fabscope
