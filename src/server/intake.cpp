#include "src/server/intake.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/builder.h"
#include "probes/formats/files/archive.h"
#include "probes/formats/files/content.h"
#include "src/clock.h"
#include "src/server/admission.h"
#include "web/server.h"

namespace fabscope {
namespace {

// An agent's snapshot is a tenth of this size. Whatever is still packed may be of any.
bool is_small_json(std::string_view body) {
  return body.size() <= api::kLargestInBatch && body.starts_with('{') && !is_archive(body);
}

}  // namespace

// Every host has the agents' token, so it must not reach what the server itself reads.
void Intake::refuse_beyond_an_agent(Input& input) const {
  Snapshot& snapshot = input.snapshot;
  if (snapshot.simulated)
    throw Error("an agent's token cannot post simulated readings", Error::Cause::forbidden);
  normalize(snapshot);  // the checks must see the names that the engine will
  const View view = writer_.view();
  const std::set<std::string> own = writer_.own_sources();
  const std::string source =
      input.is_unnamed ? subnet_source(snapshot, view, own.contains(snapshot.source)) : snapshot.source;
  const bool is_own = own.contains(source);
  // An agent on the server's own host has other probes to report, and must go on.
  if (is_own && !host_of(snapshot).empty())
    throw Error(fmt::format("the server itself reports as {}", in_quotes(source)), Error::Cause::conflict);
  const auto is_swept = [&](const std::string& id) {
    return std::ranges::any_of(own, [&](const std::string& name) {
      const Source* sweep = view.sources.find(name);
      const Device* device = sweep && sweep->host.empty() ? find_device(*sweep->latest, id) : nullptr;
      return device && device->kind == Kind::network_switch;
    });
  };
  const auto reads_a_swept_switch = [&](const Device& device) {
    const auto is_read = [](const Port& port) {
      return !is_inside_host(port.fabric) && (port.state != PortState::unknown || !port.counters.empty());
    };

    return std::ranges::any_of(device.aliases, is_swept) ||
           (std::ranges::any_of(device.ports, is_read) && is_swept(device.id));
  };
  if (is_own || std::ranges::any_of(snapshot.devices, reads_a_swept_switch))
    throw Error("an agent's token cannot report on the subnet that the server itself reads",
                Error::Cause::forbidden);
}

void Intake::vet(Input& input, const web::Caller& caller) {
  if (caller.role == api::TokenRole::agent || caller.role == api::TokenRole::host)
    refuse_beyond_an_agent(input);
  if (caller.role == api::TokenRole::host) own_host_.check(input.snapshot, caller.host, writer_.view());
  apply_name_map(names_, input.snapshot);
  input.user = caller.name;
}

api::Posted Intake::acknowledge(const Writer::Applied& applied, Time time) const {
  log_events(applied.events);
  api::Posted posted{applied.sources.back(), time, applied.snapshots > 0};
  if (auto orders = writer_.orders(posted.source, applied.latest); !orders.empty())
    posted.watches = std::move(orders);
  return posted;
}

api::Posted Intake::take(std::string body, const std::string& source, const std::string& watch,
                         const web::Caller& caller) {
  std::string_view rest = body;
  if (auto text = take_gzip_member(rest, api::kLargestInBatch); text && rest.empty()) body = std::move(*text);
  const std::unique_lock turn =
      is_small_json(body) ? std::unique_lock<std::mutex>() : std::unique_lock(large_);
  auto [inputs, remarks] = read_body(std::move(body), web::kMaxBodyBytes,
                                     {.now = wall_clock(), .source = std::string(trim(source))});
  for (Input& input : inputs) vet(input, caller);
  inputs = writer_.admit(std::move(inputs));

  const Time time = inputs.back().snapshot.time;
  Writer::Applied applied{.sources = {printable(inputs.back().snapshot.source)}};
  if (watch.empty()) {
    applied = writer_.apply(std::move(inputs));
  } else if (writer_.take_sample(watch, std::move(inputs.back().snapshot))) {
    applied.snapshots = 1;
  }
  api::Posted posted = acknowledge(applied, time);
  if (!remarks.empty()) posted.remarks = remarks;
  return posted;
}

api::PostedBatch Intake::take_batch(std::string_view body, const web::Caller& caller) {
  api::PostedBatch answer;
  std::vector<Input> inputs;
  std::vector<std::size_t> places;  // of the inputs in the answer
  do {
    std::optional<std::string> text = take_gzip_member(body, api::kLargestInBatch);
    if (!text || !is_small_json(*text) || answer.snapshots.size() == api::kMostInBatch) {
      throw Error(
          fmt::format("a batch is at most {} JSON snapshots of at most {} MiB, each gzipped by itself",
                      api::kMostInBatch, api::kLargestInBatch >> 20));
    }
    answer.snapshots.emplace_back();
    try {
      Inputs read = read_body(std::move(*text), api::kLargestInBatch, {.now = wall_clock()});
      vet(read.inputs.front(), caller);
      inputs.push_back(std::move(read.inputs.front()));
      places.push_back(answer.snapshots.size() - 1);
    } catch (const Error&) {
      // Its sender learns why by posting it alone.
    }
  } while (!body.empty());
  inputs = writer_.admit(std::move(inputs));

  const std::vector<Time> times = mapped(inputs, [](const Input& input) { return input.snapshot.time; });
  const std::vector<std::optional<Writer::Applied>> results = writer_.apply_each(std::move(inputs));
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i]) answer.snapshots[places[i]] = acknowledge(*results[i], times[i]);
  }
  return answer;
}

void log_events(const std::vector<Event>& events) {
  constexpr std::size_t kMostLogged = 10;
  // Incidents come last, and say the most.
  const std::size_t skipped = events.size() - std::min(events.size(), kMostLogged);
  if (skipped > 0) log_info(fmt::format("{} events are not logged here; see fabscope events", skipped));
  for (std::size_t i = skipped; i < events.size(); ++i) log_info(events[i].text);
}

}  // namespace fabscope
