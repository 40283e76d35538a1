#include "storage/records/silences.h"
#include "base/ranges.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "api/admin.h"
#include "base/error.h"
#include "base/text.h"
#include "graph/host_list.h"
#include "query/editor.h"
#include "query/fabric/incidents.h"
#include "query/fabric/past.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "query/results.h"

namespace fabscope::query {
namespace {

constexpr Duration kLongest = std::chrono::days{366};
constexpr std::size_t kLongestReason = 500;
constexpr std::size_t kMostDevices = 2000;
constexpr std::size_t kMostLinks = 200;
constexpr std::size_t kMostSilences = 1000;

using api::SilenceState;

SilenceState state_of(const Silence& silence, Time now) {
  return now >= silence.ends    ? SilenceState::ended
         : now < silence.starts ? SilenceState::pending
                                : SilenceState::active;
}

std::vector<std::string> names_in(const Parameters& asked, const std::string& parameter, std::size_t most) {
  const std::string text = asked.text(parameter);
  auto found = text.find('[') != std::string::npos ? expand_host_list(text) : comma_separated(text);
  if (found.size() > most)
    Parameters::reject(parameter, text, fmt::format("a list of at most {} names", most));
  return found;
}

void read_scope(const Parameters& asked, Silence& silence) {
  const View& view = asked.context().view;
  if (asked.given("incident")) {
    for (const char* other : {"hosts", "devices", "links", "fabric", "kind", "all"}) {
      if (asked.given(other)) throw Error(fmt::format("incident leaves no room for {}", other));
    }
    const api::ShownIncident incident = the_incident(asked, asked.text("incident"));
    if (incident.state == IncidentState::closed)
      throw Error(fmt::format("{} is closed, and sends no more alerts", incident.id), Error::Cause::conflict);
    silence.incident = incident.id;
    return;
  }
  if (!asked.text("hosts").empty()) {
    for (std::string& host : the_hosts(view, asked.text("hosts"))) silence.hosts.insert(std::move(host));
  }
  // A name may hold a comma or a bracket.
  if (!devices_called(view, asked.text("devices")).empty()) {
    silence.devices = {the_device(view, asked.text("devices")).id};
  } else {
    for (const std::string& name : names_in(asked, "devices", kMostDevices))
      silence.devices.insert(the_device(view, name).id);
  }
  for (const std::string& name : names_in(asked, "links", kMostLinks))
    silence.links.insert(the_link(view, name).id);
  for (const Fabric fabric : asked.any_of<Fabric>("fabric")) silence.fabrics.emplace(name_of(fabric));
  for (const IncidentKind kind : asked.any_of<IncidentKind>("kind")) silence.kinds.emplace(name_of(kind));

  const std::string all = asked.text("all");
  if (!all.empty() && all != "true" && all != "false") Parameters::reject("all", all, "true or false");
  for (const auto& [parameter, read] :
       {std::pair("hosts", &silence.hosts), std::pair("devices", &silence.devices),
        std::pair("links", &silence.links), std::pair("fabric", &silence.fabrics),
        std::pair("kind", &silence.kinds)}) {
    if (read->empty()) continue;
    if (all == "true") throw Error(fmt::format("all leaves no room for {}", parameter));
    return;
  }
  if (all != "true")
    throw Error("a silence needs a scope: incident, hosts, devices, links, fabric, kind, or all");
}

void read_times(const Parameters& asked, Silence& silence) {
  const Time now = asked.context().now;
  const Time starts = asked.time("starts").value_or(now);
  constexpr Duration kSkew = std::chrono::minutes{2};
  if (starts < now - kSkew)
    throw Error(fmt::format("starts: {} is past; give a date and time, since 2h means two hours ago",
                            format_time(starts)));
  silence.starts = std::max(now, starts);
  const std::string length = asked.text("for");
  if (length.empty() == asked.text("until").empty())
    throw Error("a silence needs one expiry: for, such as 4h, or until, a time");
  if (length.empty()) {
    silence.ends = *asked.time("until");
    if (silence.ends <= silence.starts)
      throw Error(fmt::format("until: {} is not after the start, {}; for a length of time, use for",
                              format_time(silence.ends), format_time(silence.starts)));
  } else {
    const auto duration = parse_duration(length);
    if (!duration || *duration <= Duration{0}) Parameters::reject("for", length, "a duration such as 4h");
    silence.ends = silence.starts + *duration;
  }
  if (silence.ends > now + kLongest)
    throw Error(fmt::format("a silence ends within {}; for hardware that is gone, use forget",
                            format_duration(kLongest)));
}

std::string scope_text(const View& view, const Silence& silence) {
  constexpr std::size_t kMostNamed = 3;
  if (!silence.incident.empty()) return "incident " + silence.incident;
  std::vector<std::string> parts;
  const auto add = [&](const char* noun, const std::set<std::string>& ids, auto name) {
    std::vector<std::string> some;
    for (auto id = ids.begin(); id != ids.end() && some.size() < kMostNamed; ++id) some.push_back(name(*id));
    if (ids.size() > some.size()) some.push_back(fmt::format("{} more", ids.size() - some.size()));
    if (!ids.empty()) parts.push_back(fmt::format("{} {}", noun, joined(some)));
  };
  if (!silence.hosts.empty()) parts.push_back("hosts " + render::hosts_text(api::list_of(silence.hosts)));
  add("devices", silence.devices, [&](const std::string& id) {
    const KnownDevice* device = view.devices.find(id);
    return device ? device->title() : id;
  });
  add("links", silence.links, [&](const std::string& id) {
    const Link* link = view.links.find(id);
    return link ? render::end_text(to_api(view, *link, 0)) : id;
  });
  add("fabric", silence.fabrics, std::identity());
  add("kind", silence.kinds, std::identity());
  return parts.empty() ? "everything" : joined(parts, "; ");
}

api::Silence describe(const Parameters& asked, const Silence& silence) {
  using api::list_of;
  const View& view = asked.view();
  api::Silence result{.id = silence.id,
                      .state = state_of(silence, asked.context().now),
                      .starts = silence.starts,
                      .ends = silence.ends,
                      .reason = silence.reason,
                      .user = silence.user,
                      .ended_by = silence.ended_by,
                      .scope = scope_text(view, silence),
                      .hosts = list_of(silence.hosts),
                      .devices = list_of(silence.devices),
                      .links = list_of(silence.links),
                      .fabrics = list_of(silence.fabrics),
                      .kinds = list_of(silence.kinds)};
  view.incidents.for_each([&](const Incident& incident) {
    if (result.state == SilenceState::active && is_silenced(view, incident, {&silence, 1}))
      result.incidents.push_back(incident.id);
  });
  return result;
}

api::Page<api::Silence> silences(const Parameters& asked) {
  std::set<SilenceState> states = asked.any_of<SilenceState>("state");
  if (states.empty()) states = {SilenceState::pending, SilenceState::active};
  const std::string cursor = asked.text("cursor");
  const std::int64_t before = cursor.empty() ? storage::kNewest : asked.cursor_number(cursor);
  const Time now = asked.context().now;
  std::vector<Silence> found =
      storage::silences_ending_after(asked.history(), states.contains(SilenceState::ended) ? Time{} : now);
  std::erase_if(found, [&](const Silence& silence) {
    return silence.id >= before || !states.contains(state_of(silence, now));
  });
  return page_of(
      asked, found, [&](const Silence& silence) { return describe(asked, silence); }, &Silence::id);
}

api::Silence one_silence(const Parameters& asked) {
  return describe(asked, storage::the_silence(asked.history(), asked.numeric_id("silence")));
}

// The same person asks for the same again, to start while the first holds.
bool repeats(const Silence& silence, const Silence& first) {
  const auto request = [](const Silence& one) {
    return std::tie(one.user, one.reason, one.incident, one.hosts, one.devices, one.links, one.fabrics,
                    one.kinds);
  };
  return request(silence) == request(first) && first.ended_by.empty() && first.starts <= silence.starts &&
         silence.starts < first.ends;
}

api::Silence add_silence(const Parameters& asked) {
  // An empty list, as from an unset variable, must not pass for "not given" and widen the silence.
  for (const auto& [name, value] : asked.request().parameters) {
    if (value.find_first_not_of(", \t\r\n") == std::string::npos) throw Error(name + ": needs a value");
  }
  Silence silence{.reason = printable(asked.text("reason")), .user = asked.context().user};
  read_scope(asked, silence);
  if (silence.reason.empty()) throw Error("a silence needs a reason");
  if (silence.reason.size() > kLongestReason)
    throw Error(fmt::format("reason: is longer than the limit of {} bytes", kLongestReason));
  read_times(asked, silence);
  static std::mutex turn;  // of two that come at once, the second is a repeat
  const std::lock_guard lock(turn);
  const std::vector<Silence> others = storage::silences_ending_after(asked.history(), asked.context().now);
  if (const Silence* first =
          first_where(others, [&](const Silence& other) { return repeats(silence, other); })) {
    storage::extend_silence(*asked.editor().store, first->id, silence.ends);
    return describe(asked, storage::the_silence(asked.history(), first->id));
  }
  if (others.size() >= kMostSilences)
    throw Error(fmt::format("there are {} silences already, which is the limit", kMostSilences),
                Error::Cause::conflict);
  silence.id = storage::add_silence(*asked.editor().store, silence);
  return describe(asked, silence);
}

api::Silence end_now(const Parameters& asked) {
  storage::end_silence(*asked.editor().store, asked.numeric_id("silence"), asked.context().now,
                       asked.context().user);
  return one_silence(asked);
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::silences>() {
  return {{.path = "silences",
           .summary = "The silences that hold or are yet to, newest first",
           .parameters = {"state", "limit", "cursor"},
           .handler = handler<silences, Format::table>(),
           .command = "silences",
           .descriptions = {{"state", "pending, active or ended, separated by commas"}}},
          {.path = "silences/{id}",
           .summary = "One silence",
           .handler = handler<one_silence, Format::table>(),
           .command = "silences"},
          {.method = "DELETE",
           .path = "silences/{id}",
           .summary = "End a silence now",
           .handler = handler<end_now, Format::table>(),
           .keeps_its_user = true},
          {.method = "POST",
           .path = "silences",
           .summary = "Stop alerts for a time, and keep recording",
           .parameters = {"incident", "hosts", "devices", "links", "fabric", "kind", "all", "reason", "for",
                          "until", "starts"},
           .handler = handler<add_silence, Format::table>(),
           .command = "silence",
           .descriptions = {{"incident", "One incident, whatever its size: its id, or enough of the start"},
                            {"hosts", "A Slurm host list, such as gpu[0001-0016]"},
                            {"devices", "Devices by id, GUID or name, separated by commas or as leaf[01-08]"},
                            {"links", "Links by id or by a port such as leaf0001/21, separated by commas"},
                            {"fabric", "Only on these fabrics, separated by commas"},
                            {"kind", "Only these kinds of incident, separated by commas"},
                            {"all", "true: every incident"},
                            {"reason", "Why, for whoever finds the silence"},
                            {"for", "How long it holds, such as 4h"},
                            {"until", "When it ends: RFC 3339, or a local date and time"},
                            {"starts", "When it starts; now by default"}},
           .keeps_its_user = true}};
}

}  // namespace fabscope::query
