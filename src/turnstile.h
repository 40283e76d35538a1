#pragma once

#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

namespace fabscope {

// Lets threads through in groups: one of them does the jobs of all that came while the last group was inside.
template <class Job>
class Turnstile {
 public:
  // Returns once some thread's work(jobs) has had this job. Jobs keep their order, and `work` must not throw.
  template <class Work>
  void pass(Job& job, Work work) {
    std::unique_lock lock(mutex_);
    waiting_.push_back(&job);
    const std::size_t group = begun_ + 1;
    changed_.wait(lock, [&] { return done_ >= group || done_ == begun_; });
    if (done_ >= group) return;
    ++begun_;
    const std::vector<Job*> jobs = std::exchange(waiting_, {});
    lock.unlock();
    work(jobs);
    lock.lock();
    ++done_;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job*> waiting_;
  std::size_t begun_ = 0;  // groups
  std::size_t done_ = 0;
};

}  // namespace fabscope
