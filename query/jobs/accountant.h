#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "storage/records/jobs.h"

namespace fabscope::query {

// Works out what jobs' adapters and GPUs carried, from the traffic history. Failures are Error.
class Accountant {
 public:
  // Both must outlive it.
  Accountant(const storage::History& history, const View& view);

  // Adds the time from the job's `settled` to `until`.
  void extend(Account& account, const storage::Job& job, Time until) const;
  // The job's adapters and GPUs in one of its hosts.
  std::vector<const KnownDevice*> devices_of(const storage::Job& job, const std::string& host) const;

 private:
  Account account_of(const storage::Job& job, storage::Period period) const;

  const storage::History& history_;
  std::unordered_map<std::string, std::vector<const KnownDevice*>> by_host_;  // by its key
  std::unordered_multimap<std::string_view, const Link*> cables_;             // by adapter
};

// Makes accounts final up to `until`, so that they outlast the samples and are quick to show.
void settle_jobs(const storage::Store& store, const View& view, Time until);

}  // namespace fabscope::query
