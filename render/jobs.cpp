#include "api/jobs.h"

#include "base/text.h"
#include "render/printer.h"

namespace fabscope::render {
namespace {

constexpr std::size_t kMostJobRows = 8;

std::string job_text(const api::Job& job) {
  const std::string end =
      !job.stopped ? ", running"
                   : (job.presumed ? ", with no stop recorded, presumably to " : " to ") + cell(job.stopped);
  return fmt::format("{} on {}, from {}{} ({})", job.id, hosts_text(job.hosts), cell(job.started), end,
                     length_text(job.duration_s));
}

void write_volumes(const api::JobAccount& job, Printer& out) {
  Table table({"", "SENT", "MIN", "MEAN", "PEAK", "RECEIVED", "MIN", "MEAN", "PEAK"});
  const auto add = [&](const std::string& name, const api::Volumes& part) {
    const auto cells = [&](std::optional<api::Count> bytes, const std::optional<api::Rates>& rates) {
      if (!rates) return Row{"not read", "-", "-", "-"};
      return Row{bound_text(part.at_least) + amount_text(bytes, "B"), bits_text(rates->min),
                 bits_text(rates->mean), bits_text(rates->peak)};
    };
    table.add(name, cells(part.tx_bytes, part.tx_bytes_per_s), cells(part.rx_bytes, part.rx_bytes_per_s));
  };
  add("adapters", job);
  for (const auto& [fabric, volumes] : job.fabrics) add("  " + printable(fabric), volumes);
  const std::size_t before = table.rows.size();
  for (const api::HostVolumes& host : out.first(kMostJobRows, job.by_host)) add(host.host, host);
  for (const api::GpuVolumes& gpu : out.first(kMostJobRows, job.gpus)) add(gpu.name, gpu);
  out.table(table);
  out.rest(job.by_host.size() + job.gpus.size(), table.rows.size() - before);
}

void write_rises(const std::vector<api::JobRise>& rises, Printer& out) {
  out.lines(kMostJobRows, rises, [](const api::JobRise& rise) {
    return fmt::format("  {} +{} at {}", cell(rise.counter), rise.amount, end_text(rise.end));
  });
}

void write_coverage(const api::JobAccount& job, Printer& out) {
  const api::JobCoverage& coverage = job.coverage;
  if (!job.shared_with.empty())
    out.line("Its hosts were shared with {}; counters cannot tell jobs apart", names_text(job.shared_with));
  if (job.at_least) out.line("Not covered: what a cleared, restarted or pinned counter missed");
  if (!coverage.unread_hosts.empty())
    out.line("Not covered: no traffic was read of {}", hosts_text(coverage.unread_hosts));
  if (!coverage.partly_read_hosts.empty())
    out.line("Not covered: an adapter of {}, for some or all of the time",
             hosts_text(coverage.partly_read_hosts));
  if (coverage.covered_s > 0 && coverage.covered_s + 1 < job.duration_s)
    out.line("Not covered: {} of it, for which there is no sample",
             length_text(job.duration_s - coverage.covered_s));
  if (coverage.estimated)
    out.line("These are estimates: its samples had been rolled up to 5 minutes or an hour");
}

}  // namespace

template <>
void write<Format::table>(const api::JobAccount& job, Printer& out) {
  out.line("Job {}\n", job_text(job));
  write_volumes(job, out);

  const std::string errors =
      joined(job.errors, [](const auto& error) { return cell(error.first) + " +" + cell(error.second); });
  out.line("\n{}",
           errors.empty() ? "No error counter was seen to rise on its hosts' links." : "Errors: " + errors);
  write_rises(job.error_rises, out);
  if (!job.just_after.empty()) out.line("In the sample that spans its stop, so perhaps while it ran:");
  write_rises(job.just_after, out);

  if (job.incidents.empty()) out.line("No incident touched it.");
  out.lines(kMostJobRows, job.incidents, [](const api::Incident& incident) {
    return fmt::format("Incident {} ({}): {}", incident.id, cell(incident.state), incident.summary);
  });
  write_coverage(job, out);
}

template <>
void write<Format::table>(const api::Page<api::Job>& page, Printer& out) {
  if (page.items.empty()) out.line("No jobs.");
  Table table({"ID", "STATE", "STARTED", "FOR", "HOSTS"});
  for (const api::Job& job : page.items)
    table.add(job.id, job.state, job.started, length_text(job.duration_s), hosts_text(job.hosts));
  out.table(table);
  if (!page.next.empty()) out.line("... earlier ones are left out; --limit shows more");
}

template <>
void write<Format::table>(const api::ChangedJob& job, Printer& out) {
  const std::string change = cell(job.change);
  out.line("{} job {}",
           job.change == api::JobChange::none ? "Nothing to change:"
                                              : upper(change.substr(0, 1)) + change.substr(1),
           job_text(job));
}

}  // namespace fabscope::render
