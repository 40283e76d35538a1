#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "health/traffic/account.h"
#include "storage/records/groups.h"
#include "storage/records/period.h"

// Jobs, and the part of their accounts that has been worked out for good. Failures are Error.

namespace fabscope::storage {

// Samples are awaited for this long before a job's account takes in their time.
inline constexpr Duration kSettleAfter = std::chrono::minutes{15};

inline constexpr Duration kLongestJob = std::chrono::days{7};

struct Job {
  std::string id;
  Time starts;
  Time ends = Time::max();
  std::string group;
  Members members;  // here `hosts` includes those of its GPUs, and `gpus` is empty for a job of whole hosts
  Time settled;
  std::int64_t revision = 0;
  std::int64_t seq = 0;
  std::string user;
  std::string stopped_by;
  std::optional<Time> deadline;
  bool presumed = false;  // its stop never came, so `ends` is a guess

  bool running() const { return ends == Time::max(); }
  // Presumes an end once its deadline has passed, or without one, once the history is kLongestJob past its
  // start.
  void lapse(Time now, Time newest);
};

std::optional<Job> find_job(const History& history, const std::string& id);
// The job and its later runs, which are ID.1, ID.2 and so on, by their starts.
std::vector<Job> runs_of(const History& history, const std::string& id);
// With the account of its time until `settled`.
std::optional<std::pair<Job, Account>> find_account(const History& history, const std::string& id);

struct JobFilter {
  std::optional<bool> running;
  std::set<std::string> hosts;  // any of them; all if empty
  Time now;                     // these two are for Job::lapse
  Time newest;
};
// The latest made first.
std::vector<Job> list_jobs(const History& history, const Window& window, const JobFilter& filter);
// The ids of those that had one of these hosts for some of the period.
std::set<std::string> jobs_on(const History& history, const std::set<std::string>& hosts, Period period);
bool any_job_during(const History& history, Period period);

// Both do nothing the second time. A stop replaces one that was presumed.
void start_job(const Store& store, const Job& job);
void stop_job(const Store& store, const Job& job);
// Stops those that have lapsed.
void lapse_jobs(const Store& store, Time now, Time newest);
void remove_job(const Store& store, const Job& job);

// The ids of those whose accounts have enough to take in before `until`.
std::vector<std::string> jobs_to_settle(const History& history, Time until);
// Does nothing if the job has changed since it was read.
void settle_job(const Store& store, const Job& job, Time until, const Account& account);

// Starts anew the accounts that a step's flows come too late for. For this folder's writer.
void reopen_accounts(Handle& db, const Changes& changes);

}  // namespace fabscope::storage
