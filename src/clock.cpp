#include "src/clock.h"

#include <algorithm>
#include <ctime>
#include <mutex>
#include <optional>
#include <utility>

namespace fabscope {
namespace {

constexpr int kSlew = 20;  // it gains or loses one part in so many

std::mutex mutex;
std::optional<SteadiedClock> steadied;

Time system_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

// Unlike the steady clock, it runs on while the machine sleeps.
SteadiedClock::Fine since_boot() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::seconds{time.tv_sec} + SteadiedClock::Fine{time.tv_nsec};
}

}  // namespace

Time SteadiedClock::read(Fine since_1970, Fine elapsed) {
  const Fine most = std::max(elapsed - std::exchange(elapsed_, elapsed), Fine{0}) / kSlew;
  offset_ += std::clamp(since_1970 - elapsed - offset_, -most, most);
  return Time(std::chrono::floor<Duration>(elapsed + offset_));
}

Time wall_clock() {
  if (!steadied) return system_time();
  const std::lock_guard lock(mutex);
  return steadied->read(std::chrono::system_clock::now().time_since_epoch(), since_boot());
}

void steady_the_clock(Time not_before) {
  steadied.emplace(std::max(system_time(), not_before), since_boot());
}

Duration clock_error() {
  const Duration error = system_time() - wall_clock();
  return std::chrono::abs(error) < std::chrono::seconds{2} ? Duration{0} : error;
}

}  // namespace fabscope
