#include "src/server/checkup.h"

#include <filesystem>

#include "base/ranges.h"
#include "base/text.h"
#include "query/admin/credentials.h"

namespace fabscope {
namespace {

api::SubnetSweep sweep_of(const Source& source, Time now, bool with_failures) {
  constexpr std::size_t kMostFailures = 5;
  const Coverage& coverage = source.coverage;
  api::SubnetSweep sweep{source.id, source.silent_at(now), coverage.blind, coverage.events,
                         coverage.is_of_ethernet};
  for (const Failure& failure : coverage.failures) {
    if (sweep.is_of_ethernet && with_failures && failure.code != kWentDown &&
        sweep.failures.size() < kMostFailures)
      sweep.failures.push_back(failure.text);
  }
  return sweep;
}

}  // namespace

std::optional<api::DiskRoom> room_for(const std::string& db) {
  std::error_code error;
  const auto space = std::filesystem::space(std::filesystem::absolute(db, error).parent_path(), error);
  if (error) return std::nullopt;
  const std::uintmax_t size = std::filesystem::file_size(db, error);
  return api::DiskRoom{space.available, space.capacity, error ? 0 : size};
}

api::Checkup checkup_for(const web::Caller& caller, const query::Context& context,
                         const ServerFacts& server) {
  api::Checkup checkup{.version = FABSCOPE_VERSION,
                       .role = caller.role,
                       .host = caller.host,
                       .started = server.started,
                       .keeps_history = !server.db.empty(),
                       .disk = server.db.empty() ? std::nullopt : room_for(server.db),
                       .problems = context.problems};
  if (server.certificate) checkup.certificate_expires = server.certificate->expires;
  context.view.sources.for_each([&](const Source& source) {
    if (source.is_sweep() && source.silent_after && !source.coverage.simulated)
      checkup.sweeps.push_back(sweep_of(source, context.now, caller.host.empty()));
    // Thousands of hosts ask at once, so each is spared the others' names.
    if (caller.host.empty() || source.host.size() != caller.host.size() ||
        lower(source.host) != caller.host || checkup.reported > source.time)
      return;
    checkup.reported = source.time;
    checkup.silent = source.silent_at(context.now);
  });
  const auto is_own = [&](const std::string& host) {
    return contains(server.own_sources, "pcie@" + host, lower);
  };
  checkup.reads_host = is_own(caller.host);
  if (caller.role != api::TokenRole::admin && caller.role != api::TokenRole::read) return checkup;

  const query::Reporters reporters = query::reporters_in(context.view);
  for (const storage::Credential& credential : storage::all_credentials(*context.history)) {
    const Source* const* newest = value_at(reporters, credential.host);
    if (!credential.revoked && !is_own(credential.host) && (!newest || (*newest)->silent_at(context.now)))
      checkup.unheard_hosts.push_back(credential.host);
  }
  return checkup;
}

}  // namespace fabscope
