#include "query/parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "health/staleness.h"
#include "probes/formats/files/content.h"
#include "query/fabric/attention.h"
#include "query/jobs/touches.h"
#include "query/lookup.h"
#include "storage/records/jobs.h"

namespace fabscope::query {
namespace {

// In the future every source would look silent. The asker's clock may be a little ahead, though.
Time held_to_present(Time at, const Context& context) {
  constexpr Duration kMostSkew = std::chrono::minutes{5};
  if (context.now == Time{}) return at;
  const Time present = std::max(context.now, context.view.time);
  if (at > present + kMostSkew)
    throw Error(
        fmt::format("at: {} is in the future; it is {} now", format_second(at), format_second(context.now)));
  return std::min(at, present);
}

}  // namespace

const storage::History& Parameters::history() const {
  if (!context_.history)
    throw Error("no history is kept here: use --db or --server", Error::Cause::not_found);
  return *context_.history;
}

const Editor& Parameters::editor() const {
  if (!context_.editor)
    throw Error("nothing can be changed here: use --db or --server", Error::Cause::forbidden);
  return *context_.editor;
}

std::int64_t Parameters::numeric_id(const char* noun) const {
  const auto number = parse_number(trim(id()));
  if (!number || *number > storage::kNewest)
    throw Error(fmt::format("no {} {}: its id is a number", noun, in_quotes(id())), Error::Cause::not_found);
  return static_cast<std::int64_t>(*number);
}

std::string Parameters::choice(const std::string& name, const std::vector<std::string_view>& words) const {
  std::string word = text(name).empty() ? std::string(words.front()) : lower(text(name));
  if (!contains(words, word)) reject(name, word, joined(words, " or "));
  return word;
}

std::int64_t Parameters::cursor_number(std::string_view part) const {
  const auto number = parse_number(part);
  if (!number || *number > storage::kNewest) reject("cursor", text("cursor"), "the next of an earlier page");
  return static_cast<std::int64_t>(*number);
}

Time Parameters::moment() const { return time("at").value_or(std::max(context_.now, context_.view.time)); }

Time Parameters::present() const {
  return time("at").value_or(context_.now != Time{} ? context_.now : context_.view.time);
}

const View& Parameters::view() const {
  if (!view_) view_ = view_at(moment());
  return *view_;
}

View Parameters::unaged_at(Time time) const {
  return time >= context_.view.time ? context_.view : history().at(time);
}

View Parameters::view_at(Time time) const {
  return aged(unaged_at(time), time == moment() ? present() : time);
}

std::string Parameters::text(const std::string& name) const {
  const std::string* value = value_at(request_.parameters, name);
  return value ? std::string(trim(*value)) : "";
}

std::string Parameters::required(const std::string& name) const {
  if (text(name).empty())
    throw Error(fmt::format("{} is needed: {}", name, route_of(request_).describe(name)));
  return text(name);
}

std::vector<std::string> Parameters::list(const std::string& name) const {
  return comma_separated(lower(text(name)));
}

std::map<std::string, When> times_of(const api::Request& request, Time now) {
  std::map<std::string, When> times;
  // A time of day alone lies after the start of its period, and that of a silence is yet to come.
  std::optional<Time> start =
      !request.path.empty() && request.path.front() == "silences" ? std::optional(now) : std::nullopt;
  for (const std::string name : {"at", "time", "run_started", "since", "starts", "until", "deadline"}) {
    const auto given = request.parameters.find(name);
    if (given == request.parameters.end() || trim(given->second).empty()) continue;
    std::string text(trim(given->second));
    // In a URL, the plus of "03:12:00+01:00" arrives as a space.
    const std::size_t space = text.rfind(' ');
    if (space != std::string::npos && text.find(':') < space && text.find('-') < text.find(':') &&
        text.find_first_not_of("0123456789:", space + 1) == std::string::npos)
      text[space] = '+';
    try {
      times[name] = parse_when(text, now,
                               name == "deadline"                    ? now
                               : name == "starts" || name == "until" ? start
                                                                     : std::nullopt);
    } catch (const Error& error) {
      throw error.in(name);
    }
    if (name == "since" || name == "starts") start = times[name].time;
  }
  return times;
}

std::optional<Time> Parameters::time(const std::string& name) const {
  if (!times_) {
    std::map<std::string, When> times = times_of(request_, context_.now);
    if (const auto at = times.find("at"); at != times.end())
      at->second.time = held_to_present(at->second.time, context_);
    times_ = std::move(times);
  }
  const auto found = times_->find(name);
  return found != times_->end() ? std::optional(found->second.time) : std::nullopt;
}

std::size_t Parameters::limit(std::size_t usual) const {
  constexpr std::size_t kMost = 100000;
  if (text("limit").empty()) return usual;
  const auto limit = parse_number(text("limit"));
  if (!limit || *limit < 1 || *limit > kMost)
    reject("limit", text("limit"), fmt::format("a number from 1 to {}", kMost));
  return *limit;
}

std::optional<Duration> Parameters::duration(const std::string& name) const {
  if (text(name).empty()) return std::nullopt;
  const auto value = parse_duration(text(name));
  if (!value) reject(name, text(name), "a duration such as 500ms, 30s or 2h");
  return value;
}

std::uint64_t Parameters::counters(const std::string& name) const {
  std::uint64_t mask = 0;
  for (const Counter counter : any_of<Counter>(name)) mask |= bit_of(counter);
  return mask;
}

Touches& Parameters::touches() const {
  if (!touches_) touches_ = std::make_shared<Touches>(context_);
  return *touches_;
}

const Attention& Parameters::attention() const {
  if (!attention_)
    attention_ = std::make_shared<Attention>(context_.history, time("at").value_or(context_.now));
  return *attention_;
}

std::string Parameters::uploaded_text() const {
  constexpr std::size_t kMostBytes = std::size_t{128} << 20;
  return request_.upload ? unpack_text(*request_.upload, kMostBytes) : "";
}

void Parameters::reject(const std::string& name, const std::string& value, const std::string& expected) {
  throw Error(fmt::format("{}: {} is not {}", name, in_quotes(value), expected));
}

Filter::Filter(const Parameters& asked, Known known)
    : statuses(asked.any_of<Status>("status")), fabrics(asked.any_of<Fabric>("fabric")) {
  const View& view = asked.view();
  if (!asked.text("host").empty()) hosts = hosts_asked_for(asked, known);
  const auto admit = [&](const KnownDevice& device) {
    if (hosts.empty() || hosts.contains(device.host)) devices->insert(device.id);
  };
  if (!asked.text("device").empty()) {
    devices.emplace();
    for (const std::string& id : devices_asked_for(asked, known)) {
      if (const KnownDevice* device = view.devices.find(id)) admit(*device);
    }
    hosts.clear();
  } else if (!hosts.empty()) {
    devices.emplace();
    view.devices.for_each(admit);
  }
}

bool Filter::admits(const Link& link) const {
  const Wire& wire = link.wire;
  return (statuses.empty() || statuses.contains(link.status)) &&
         (fabrics.empty() || fabrics.contains(wire.fabric)) &&
         (!devices || devices->contains(wire.a.device) || (wire.b && devices->contains(wire.b->device)));
}

std::set<std::string> hosts_asked_for(const Parameters& asked, Known known) {
  const storage::History* history = known != Known::to_fabric ? asked.context().history : nullptr;
  const auto was_known = [&](const std::string& name) {
    return history && (!history->events({.limit = 1}, {.hosts = {name}}).empty() ||
                       (known == Known::to_jobs &&
                        !storage::jobs_on(*history, {name}, {Time::min(), Time::max()}).empty()));
  };
  const std::vector<std::string> hosts =
      the_hosts({&asked.view(), &asked.context().view}, asked.text("host"), was_known);
  return {hosts.begin(), hosts.end()};
}

std::set<std::string> devices_asked_for(const Parameters& asked, Known known) {
  std::set<std::string> ids;
  const auto add = [&](const std::string& name) {
    std::vector<const KnownDevice*> devices = devices_called(asked.view(), name);
    if (devices.empty()) devices = devices_called(asked.context().view, name);
    for (const KnownDevice* device : devices) ids.insert(device->id);
    const storage::History* history = known != Known::to_fabric ? asked.context().history : nullptr;
    const bool is_gone =
        devices.empty() && history && !history->events({.limit = 1}, {.devices = {name}}).empty();
    if (is_gone) ids.insert(name);
    return is_gone || !devices.empty();
  };
  if (add(asked.text("device"))) return ids;
  constexpr std::size_t kMostNames = 100;
  const std::vector<std::string> names = asked.list("device");
  if (names.empty() || names.size() > kMostNames)
    Parameters::reject("device", asked.text("device"), fmt::format("a list of 1 to {} names", kMostNames));
  for (const std::string& name : names) {
    if (!add(name)) the_device(asked.view(), name);  // throws, with the nearest names
  }
  return ids;
}

std::optional<std::set<std::string>> sources_admitted(const Parameters& asked) {
  const Filter filter(asked);
  if (filter.empty()) return std::nullopt;
  std::set<std::string> sources;
  asked.view().links.for_each([&](const Link& link) {
    if (filter.admits(link)) sources.insert(link.sources.begin(), link.sources.end());
  });
  return sources;
}

std::vector<std::string> comma_separated(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream all(text);
  for (std::string word; std::getline(all, word, ',');) {
    if (!trim(word).empty()) words.emplace_back(trim(word));
  }
  return words;
}

}  // namespace fabscope::query
