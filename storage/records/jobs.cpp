#include "storage/records/jobs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "storage/codec.h"
#include "storage/connection.h"

namespace fabscope::storage {
namespace {

constexpr const char* kColumns =
    "id, starts, ends, of_group, hosts, gpus, settled, revision, seq, user, stopped_by, deadline, presumed";
constexpr int kAccountColumn = 13;

std::string jobs_where(const char* test) {
  return fmt::format("SELECT {} FROM jobs WHERE {}", kColumns, test);
}

void list_hosts(Handle& db, const Job& job, std::int64_t seq, Time ends) {
  Statement row(db, "INSERT OR IGNORE INTO job_hosts VALUES (?, ?, ?)");
  for (const std::string& host : job.members.hosts) run(row, host_key(host), ends, seq);
}

void unlist_hosts(Handle& db, const Job& job) {
  Statement row(
      db,
      "DELETE FROM job_hosts WHERE host = ?1 AND ends = (SELECT ends FROM jobs WHERE seq = ?2) AND job = ?2");
  for (const std::string& host : job.members.hosts) run(row, host_key(host), job.seq);
}

std::set<std::string> ids_on(Handle& db, const std::set<std::string>& hosts, Period period) {
  Statement rows(db,
                 "SELECT id FROM job_hosts CROSS JOIN jobs ON seq = job WHERE host = ? AND job_hosts.ends >= "
                 "? AND starts <= ?");
  std::set<std::string> ids;
  for (const std::string& host : hosts) {
    for (with(rows, host_key(host), period.since, period.until); rows.executeStep();)
      ids.insert(text_at(rows, 0));
  }
  return ids;
}

}  // namespace

void Job::lapse(Time now, Time newest) {
  const Time latest = deadline.value_or(starts + kLongestJob);
  if (running() && latest <= (deadline ? std::max(now, newest) : newest))
    std::tie(ends, presumed) = std::pair(latest, true);
}

std::vector<Job> runs_of(const History& history, const std::string& id) {
  // A slash is the next character after a dot.
  auto runs = all_rows<Job>(history,
                            jobs_where("id = ?1 OR (id > ?1 || '.' AND id < ?1 || '/') ORDER BY starts"), id);
  std::erase_if(runs, [&](const Job& job) {
    return job.id.find_first_not_of("0123456789", id.size() + 1) != std::string::npos;
  });
  return runs;
}

std::optional<Job> find_job(const History& history, const std::string& id) {
  return first_row<Job>(history, jobs_where("id = ?"), id);
}

std::optional<std::pair<Job, Account>> find_account(const History& history, const std::string& id) {
  return history.connection().transact([&](Handle& db) -> std::optional<std::pair<Job, Account>> {
    Statement row(db, fmt::format("SELECT {}, account FROM jobs WHERE id = ?", kColumns));
    if (!with(row, id).executeStep()) return std::nullopt;
    if (row.getColumn(kAccountColumn).isNull()) return std::pair(row_as<Job>(row), Account{});
    return std::pair(row_as<Job>(row), decode<Account>(unpack(bytes_at(row, kAccountColumn))));
  });
}

std::vector<Job> list_jobs(const History& history, const Window& window, const JobFilter& filter) {
  return history.connection().transact([&](Handle& db) {
    const std::set<std::string> on_hosts = ids_on(db, filter.hosts, {window.since, window.until});
    Statement rows(db, jobs_where("+ends >= ? AND starts <= ? AND seq < ? ORDER BY seq DESC"));
    std::vector<Job> jobs;
    for (with(rows, window.since, window.until, window.before_seq);
         jobs.size() < window.limit && rows.executeStep();) {
      const bool is_over = time_at(rows, 2) != Time::max();
      if ((is_over && filter.running == true) ||
          !(filter.hosts.empty() || on_hosts.contains(text_at(rows, 0))))
        continue;
      Job job = row_as<Job>(rows);
      job.lapse(filter.now, filter.newest);
      if (filter.running.value_or(job.running()) == job.running() && job.ends >= window.since)
        jobs.push_back(std::move(job));
    }
    return jobs;
  });
}

std::set<std::string> jobs_on(const History& history, const std::set<std::string>& hosts, Period period) {
  return history.connection().transact([&](Handle& db) { return ids_on(db, hosts, period); });
}

bool any_job_during(const History& history, Period period) {
  constexpr const char* kSql = "SELECT 1 FROM jobs WHERE ends >= ? AND starts <= ? LIMIT 1";
  return first_row<bool>(history, kSql, period.since, period.until).has_value();
}

void start_job(const Store& store, const Job& job) {
  store.connection().transact([&](Handle& db) {
    if (run(db,
            "INSERT OR IGNORE INTO jobs VALUES (NULL, ?1, ?2, ?3, ?2, 0, ?4, ?5, ?6, NULL, ?7, '', ?8, 0)",
            job.id, job.starts, job.ends, job.group, job.members.hosts, job.members.gpus, job.user,
            job.deadline) == 0)
      return false;
    list_hosts(db, job, db.getLastInsertRowid(), job.ends);
    return true;
  });
}

void stop_job(const Store& store, const Job& job) {
  store.connection().transact([&](Handle& db) {
    Statement open(db, "SELECT 1 FROM jobs WHERE seq = ? AND (ends = ? OR presumed)");
    if (!with(open, job.seq, Time::max()).executeStep()) return false;
    unlist_hosts(db, job);
    run(db, "UPDATE jobs SET ends = ?, presumed = ?, stopped_by = ?, revision = revision + 1 WHERE seq = ?",
        job.ends, job.presumed, job.stopped_by, job.seq);
    run(db, "UPDATE jobs SET settled = starts, account = NULL WHERE seq = ? AND settled > ends", job.seq);
    list_hosts(db, job, job.seq, job.ends);
    return true;
  });
}

void lapse_jobs(const Store& store, Time now, Time newest) {
  const std::string sql = jobs_where("ends = ? AND (deadline <= ? OR starts <= ?)");
  for (Job& job :
       all_rows<Job>(store.history(), sql, Time::max(), std::max(now, newest), newest - kLongestJob)) {
    job.lapse(now, newest);
    if (!job.running()) stop_job(store, job);
  }
}

void remove_job(const Store& store, const Job& job) {
  store.connection().transact([&](Handle& db) {
    unlist_hosts(db, job);
    return run(db, "DELETE FROM jobs WHERE seq = ?", job.seq);
  });
}

std::vector<std::string> jobs_to_settle(const History& history, Time until) {
  constexpr Duration kAtOnce = std::chrono::minutes{10};
  return all_rows<std::string>(
      history,
      "SELECT id FROM jobs INDEXED BY jobs_unsettled WHERE settled < ends AND settled < ?1 AND "
      "(ends <= ?1 OR settled <= ?2)",
      until, until - kAtOnce);
}

void settle_job(const Store& store, const Job& job, Time until, const Account& account) {
  run(store,
      "UPDATE jobs SET settled = ?, account = ?, revision = revision + 1 WHERE seq = ? AND revision = ?",
      until, Blob{pack(encode(account))}, job.seq, job.revision);
}

void reopen_accounts(Handle& db, const Changes& changes) {
  std::map<std::string, Time> late;  // by host, since when
  for (const PortFlow& item : changes.flows) {
    if (item.flow.from >= changes.view.time - kSettleAfter || !item.flow.amounts.get(Counter::tx_bytes))
      continue;
    const KnownDevice* device = changes.view.devices.find(item.port.device);
    if (!device || device->host.empty()) continue;
    Time& since = late.try_emplace(host_key(device->host), item.flow.from).first->second;
    since = std::min(since, item.flow.from);
  }
  if (late.empty()) return;
  // Where its samples have been rolled up, the account that was made of them is the better one.
  Statement reopen(db, R"sql(
    UPDATE jobs SET settled = starts, account = NULL, revision = revision + 1
    WHERE seq IN (SELECT job FROM job_hosts WHERE host = ?1 AND ends > ?2) AND settled > ?2
      AND starts >= (SELECT max(horizon) FROM traffic_tiers))sql");
  for (const auto& [host, since] : late) run(reopen, host, since);
}

}  // namespace fabscope::storage
