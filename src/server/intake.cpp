#include "src/server/intake.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "graph/builder.h"
#include "probes/formats/files/archive.h"
#include "src/clock.h"
#include "src/server/admission.h"
#include "web/server.h"

namespace fabscope {

// Every host has the agents' token, so it must not reach what the server itself reads.
void Intake::refuse_beyond_an_agent(Input& input) const {
  Snapshot& snapshot = input.snapshot;
  if (snapshot.simulated)
    throw Error("an agent's token cannot post simulated readings", Error::Cause::forbidden);
  normalize(snapshot);
  const View view = writer_.context({}).view;
  const std::set<std::string> own = writer_.own_sources();
  const std::string source =
      input.is_unnamed ? subnet_source(snapshot, view, own.contains(snapshot.source)) : snapshot.source;
  const bool is_own = own.contains(source);
  // An agent on the server's own host has other probes to report, and must go on.
  if (is_own && !host_of(snapshot).empty())
    throw Error(fmt::format("the server itself reports as {}", in_quotes(source)), Error::Cause::conflict);
  const auto is_swept = [&](const std::string& id) {
    return std::any_of(own.begin(), own.end(), [&](const std::string& name) {
      const Source* sweep = view.sources.find(name);
      const Device* device = sweep && sweep->host.empty() ? find_device(*sweep->latest, id) : nullptr;
      return device && device->kind == Kind::network_switch;
    });
  };
  const auto reads_a_swept_switch = [&](const Device& device) {
    const auto is_read = [](const Port& port) {
      return port.fabric == Fabric::infiniband &&
             (port.state != PortState::unknown || !port.counters.empty());
    };

    return std::any_of(device.aliases.begin(), device.aliases.end(), is_swept) ||
           (std::any_of(device.ports.begin(), device.ports.end(), is_read) && is_swept(device.id));
  };
  if (is_own || std::any_of(snapshot.devices.begin(), snapshot.devices.end(), reads_a_swept_switch))
    throw Error("an agent's token cannot report on the subnet that the server itself reads",
                Error::Cause::forbidden);
}

api::Posted Intake::take(std::string body, const std::string& source, const std::string& watch,
                         const web::Caller& caller) {
  // An agent's report is a tenth of this, and gzip packs up to a thousandfold. An archive may pack far more.
  constexpr std::size_t kSmall = 64 << 10;
  const std::unique_lock turn =
      body.size() > kSmall || is_archive(body) ? std::unique_lock(large_) : std::unique_lock<std::mutex>();
  auto [inputs, remarks] = read_body(std::move(body), web::kMaxBodyBytes,
                                     {.now = wall_clock(), .source = std::string(trim(source))});
  for (Input& input : inputs) {
    if (caller.is_agent) refuse_beyond_an_agent(input);
    apply_name_map(names_, input.snapshot);
    input.user = caller.name;
  }
  writer_.admit(inputs, wall_clock());

  api::Posted posted{printable(inputs.back().snapshot.source), inputs.back().snapshot.time};
  if (!remarks.empty()) posted.remarks = remarks;
  if (watch.empty()) {
    const Writer::Applied applied = writer_.apply(std::move(inputs));
    log_events(applied.events);
    posted.source = applied.sources.back();
    posted.applied = applied.snapshots > 0;
  } else {
    posted.applied = writer_.take_sample(watch, std::move(inputs.back().snapshot));
  }
  if (auto orders = writer_.orders(posted.source); !orders.empty()) posted.watches = std::move(orders);
  return posted;
}

void log_events(const std::vector<Event>& events) {
  constexpr std::size_t kMostLogged = 10;
  // Incidents come last, and say the most.
  const std::size_t skipped = events.size() - std::min(events.size(), kMostLogged);
  if (skipped > 0) log_info(fmt::format("{} events are not logged here; see fabscope events", skipped));
  for (std::size_t i = skipped; i < events.size(); ++i) log_info(events[i].text);
}

}  // namespace fabscope
