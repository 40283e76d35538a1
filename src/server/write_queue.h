#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace fabscope {

// One thread does all jobs, in their order. Those that came while it was busy are its next group.
template <class Job>
class WriteQueue {
 public:
  // It must not throw.
  using Work = std::function<void(const std::vector<Job*>&)>;

  explicit WriteQueue(Work work) : thread_([this, work](const std::stop_token& stop) { run(work, stop); }) {}

  // Returns once the job is done, so the queue is never longer than there are threads that call this.
  void pass(Job& job) {
    std::unique_lock lock(mutex_);
    waiting_.push_back(&job);
    const std::size_t group = begun_ + 1;
    arrived_.notify_one();
    finished_.wait(lock, [&] { return done_ >= group; });
  }

 private:
  void run(const Work& work, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (arrived_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
      ++begun_;
      const std::vector<Job*> jobs = std::exchange(waiting_, {});
      lock.unlock();
      work(jobs);
      lock.lock();
      ++done_;
      finished_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::condition_variable finished_;
  std::vector<Job*> waiting_;
  std::size_t begun_ = 0;  // groups
  std::size_t done_ = 0;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace fabscope
