#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "query/editor.h"
#include "query/fabric/past.h"
#include "query/groups/groups.h"
#include "query/jobs/jobs.h"
#include "query/parameters.h"
#include "query/results.h"

namespace fabscope::query {
namespace {

using api::JobChange;

api::ChangedJob changed(const Parameters& asked, const storage::Job& job, JobChange change) {
  return {to_api(asked, job), change};
}

// A mistyped year could not be put right, since a repeat changes nothing.
std::optional<Time> time_asked(const Parameters& asked) {
  const std::optional<Time> time = asked.time("time");
  try {
    if (time) refuse_future(*time, asked.context().now);
  } catch (const Error& error) {
    throw error.in("time");
  }
  return time;
}

api::Page<api::Job> jobs(const Parameters& asked) {
  std::optional<bool> running;
  if (!asked.text("state").empty()) running = asked.choice("state", {"running", "stopped"}) == "running";
  const std::vector<storage::Job> found = storage::list_jobs(
      asked.history(), window_of(asked),
      {running, asked.text("host").empty() ? std::set<std::string>{} : hosts_asked_for(asked, Known::to_jobs),
       asked.context().now, asked.context().view.time});
  return page_of(
      asked, found, [&](const storage::Job& job) { return to_api(asked, job); }, &storage::Job::seq);
}

storage::Members members_of(const Parameters& asked, storage::Job job) {
  job.members = job.group.empty() ? members_asked(asked) : the_group(asked, job.group).members;
  // A host that is itself in the group is the job's with all of its GPUs.
  const std::set<std::string> whole_hosts = host_keys(job.members.hosts);
  for (const std::string& gpu : std::exchange(job.members.gpus, {})) {
    const KnownDevice* device = asked.view().devices.find(gpu);
    if (!device || device->host.empty() ||
        (!job.group.empty() && whole_hosts.contains(host_key(device->host))))
      continue;
    job.members.gpus.insert(gpu);
    job.members.hosts.insert(device->host);
  }
  if (job.members.hosts.empty()) throw Error(fmt::format("job {} would have no host", in_quotes(job.id)));
  return job.members;
}

bool are_same(const storage::Members& a, const storage::Members& b) {
  return host_keys(a.hosts) == host_keys(b.hosts) && a.gpus == b.gpus;
}

// A scheduler's count of restarts may be off by one, so a run is known by its start. The count only names it.
api::ChangedJob start_run(const Parameters& asked, storage::Job job) {
  constexpr std::uint64_t kMostRestarts = 1'000'000;
  std::uint64_t number = parse_number(asked.text("restarts")).value_or(kMostRestarts + 1);
  if (number > kMostRestarts) Parameters::reject("restarts", asked.text("restarts"), "a count");
  const std::string base = job.id;
  const auto name = [&] { return number == 0 ? base : fmt::format("{}.{}", base, number); };
  const std::vector<storage::Job> runs = storage::runs_of(asked.history(), base);
  std::set<std::string> taken;
  for (const storage::Job& run : runs) {
    if (run.starts == job.starts ||
        (run.id == name() && run.running() && run.starts < job.starts && are_same(run.members, job.members)))
      return changed(asked, the_job(asked, run.id), JobChange::none);
    taken.insert(run.id);
  }
  while (taken.contains(name())) ++number;
  job.id = name();
  storage::start_job(*asked.editor().store, job);
  // No two runs go on at once.
  std::vector<storage::Job> all = storage::runs_of(asked.history(), base);
  for (std::size_t i = 0; i + 1 < all.size(); ++i) {
    if (!all[i].running()) continue;
    all[i].ends = std::min(all[i + 1].starts, all[i].deadline.value_or(Time::max()));
    all[i].presumed = true;
    storage::stop_job(*asked.editor().store, all[i]);
  }
  return changed(asked, the_job(asked, job.id), JobChange::started);
}

// A prolog may run again, on each host and long after the job.
api::ChangedJob start(const Parameters& asked) {
  storage::Job job{.id = new_name(asked, "job"),
                   .starts = time_asked(asked).value_or(asked.context().now),
                   .group = asked.text("group"),
                   .user = asked.context().user,
                   .deadline = asked.time("deadline")};
  if (job.group.empty() == (asked.text("hosts").empty() && asked.text("gpus").empty()))
    throw Error("a job needs hosts, a Slurm host list; or else group");
  if (job.deadline && *job.deadline < job.starts)
    Parameters::reject("deadline", asked.text("deadline"), "after the job's start");
  if (!asked.text("restarts").empty()) {
    job.members = members_of(asked, job);
    return start_run(asked, std::move(job));
  }
  const auto known = storage::find_job(asked.history(), job.id);
  const auto refuse = [&](const std::string& why) {
    throw Error(
        fmt::format("job {} was {}; remove it first, or give this one another id", in_quotes(job.id), why),
        Error::Cause::conflict);
  };
  if (known && !known->running() && time_asked(asked) > known->ends)
    refuse("stopped at " + format_time(known->ends));
  if (known && !job.group.empty() && known->group == job.group)
    return changed(asked, the_job(asked, job.id), JobChange::none);
  job.members = members_of(asked, job);
  if (known && !are_same(known->members, job.members))
    refuse("started at " + format_time(known->starts) + " on other hosts or GPUs");
  storage::start_job(*asked.editor().store, job);
  return changed(asked, the_job(asked, job.id), known ? JobChange::none : JobChange::started);
}

storage::Job run_asked_for(const Parameters& asked) {
  const std::optional<Time> started = asked.time("run_started");
  if (!started) return the_job(asked, asked.id());
  std::vector<storage::Job> runs = storage::runs_of(asked.history(), asked.id());
  std::erase_if(runs, [&](const storage::Job& run) { return run.starts > *started; });
  if (runs.empty()) refuse_job(asked.id());
  return runs.back();
}

api::ChangedJob stop(const Parameters& asked) {
  storage::Job job = run_asked_for(asked);
  const Time time = time_asked(asked).value_or(std::max(asked.moment(), job.starts));
  if (!job.running() && !job.presumed) return changed(asked, job, JobChange::none);
  if (time < job.starts)
    Parameters::reject("time", format_time(time), "after the job's start at " + format_time(job.starts));
  // One that ended when its next run began cannot have gone on.
  if (job.presumed && job.ends != job.deadline.value_or(job.starts + storage::kLongestJob) && time > job.ends)
    return changed(asked, job, JobChange::none);
  std::tie(job.ends, job.presumed, job.stopped_by) = std::tuple(time, false, asked.context().user);
  storage::stop_job(*asked.editor().store, job);
  return changed(asked, the_job(asked, job.id), JobChange::stopped);
}

api::ChangedJob remove(const Parameters& asked) {
  const storage::Job job = the_job(asked, asked.id());
  storage::remove_job(*asked.editor().store, job);
  return changed(asked, job, JobChange::removed);
}

}  // namespace

void refuse_job(const std::string& id) {
  throw Error(fmt::format("no job {}; fabscope job list shows those known", in_quotes(id)),
              Error::Cause::not_found);
}

storage::Job the_job(const Parameters& asked, const std::string& id) {
  auto job = storage::find_job(asked.history(), id);
  if (!job) refuse_job(id);
  job->lapse(asked.context().now, asked.context().view.time);
  return std::move(*job);
}

api::Job to_api(const Parameters& asked, const storage::Job& job) {
  const Time end = job.running() ? std::max(asked.moment(), job.starts) : job.ends;
  return {.id = job.id,
          .state = job.running() ? api::JobState::running : api::JobState::stopped,
          .started = job.starts,
          .stopped = job.running() ? std::nullopt : std::optional(job.ends),
          .duration_s = seconds(end - job.starts),
          .presumed = job.presumed,
          .deadline = job.deadline,
          .user = job.user,
          .stopped_by = job.stopped_by,
          .group = job.group,
          .hosts = api::list_of(job.members.hosts)};
}

template <>
std::vector<Route> routes_of<Feature::jobs>() {
  const std::map<std::string_view, std::string_view> descriptions{
      {"id", "The job's id"},
      {"gpus", kGpusDescription},
      {"time", "When; now by default"},
      {"deadline", "When it is presumed to have ended, if no stop comes; after 7 days by default"},
      {"restarts", "How often it has been requeued. Each start at a new time is then a run: ID, ID.1, ID.2"},
      {"run_started", "Stop the last of its runs that had started by this time"}};
  return {{.path = "jobs",
           .summary = "List jobs, the latest first",
           .parameters = {"state", "host", "since", "until", "limit", "cursor"},
           .handler = handler<jobs, Format::table>(),
           .command = "job list",
           .descriptions = {{"state", "running or stopped"},
                            {"since", "Leave out those that stopped before this time"},
                            {"until", "Leave out those that started after this time"}}},
          {.path = "jobs/{id}",
           .summary = "Show a job's traffic, the errors on its links, and the incidents that touched it",
           .handler = handler<one_job, Format::table>(),
           .command = "job show",
           .descriptions = descriptions},
          {.method = "POST",
           .path = "jobs",
           .summary = "Start a job's account; harmless to repeat",
           .parameters = {"id", "hosts", "gpus", "group", "time", "deadline", "restarts"},
           .handler = handler<start, Format::table>(),
           .command = "job start",
           .operands = {"id"},
           .descriptions = descriptions,
           .may_begin = true,
           .keeps_its_user = true},
          {.method = "POST",
           .path = "jobs/{id}/stop",
           .summary = "Stop a job's account; harmless to repeat",
           .parameters = {"time", "run_started"},
           .handler = handler<stop, Format::table>(),
           .command = "job stop",
           .descriptions = descriptions,
           .keeps_its_user = true},
          {.method = "DELETE",
           .path = "jobs/{id}",
           .summary = "Remove a job and its account",
           .handler = handler<remove, Format::table>(),
           .command = "job remove",
           .descriptions = descriptions}};
}

}  // namespace fabscope::query
