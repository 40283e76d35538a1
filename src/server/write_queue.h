#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <span>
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

  explicit WriteQueue(Work work) : thread_([this, work] { run(work); }) {}
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  ~WriteQueue() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    arrived_.notify_one();
  }

  // Returns once these jobs are done, so the threads that call this bound the queue's length.
  void pass(std::span<Job> jobs) {
    if (jobs.empty()) return;
    std::unique_lock lock(mutex_);
    for (Job& job : jobs) waiting_.jobs.push_back(&job);
    const std::shared_future<void> done = waiting_.done;
    lock.unlock();
    arrived_.notify_one();
    done.wait();
  }

 private:
  // Each has a signal of its own, so that its end wakes no caller of the next.
  struct Group {
    std::vector<Job*> jobs;
    std::promise<void> end;
    std::shared_future<void> done = end.get_future();
  };

  void run(const Work& work) {
    while (true) {
      std::unique_lock lock(mutex_);
      arrived_.wait(lock, [&] { return is_closed_ || !waiting_.jobs.empty(); });
      if (waiting_.jobs.empty()) return;
      Group group = std::exchange(waiting_, Group());
      lock.unlock();
      work(group.jobs);
      group.end.set_value();
    }
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  Group waiting_;
  bool is_closed_ = false;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace fabscope
