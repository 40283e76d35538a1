#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "base/timer.h"

namespace fabscope {

// How other threads get a monitor's attention.
class SweepTrigger {
 public:
  // Returns once a sweep that began after this call has been delivered. Throws Error if that takes too long.
  void ask_for_sweep();
  // The same, but returns at once.
  void order_sweep();
  // Something has changed that only a sweep can make sense of.
  void hurry();
  // The watches have changed.
  void ring() { timer_.wake(); }

  // These are the monitor's.
  void wait(Duration duration, const std::stop_token& stop) { timer_.wait(duration, stop); }
  bool is_asked() const;
  bool is_hurried() const { return is_hurried_; }
  // Whether this sweep was asked for.
  bool begin_sweep();
  void end_sweep();
  void close();

 private:
  Timer timer_;
  std::atomic<bool> is_hurried_ = false;
  mutable std::mutex mutex_;
  std::condition_variable swept_;
  std::uint64_t asked_ = 0;
  std::uint64_t begun_ = 0;
  std::uint64_t ended_ = 0;
  int waiting_ = 0;
  bool closed_ = false;
};

}  // namespace fabscope
