#include "query/results.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/ranges.h"
#include "graph/place.h"
#include "query/fabric/attention.h"
#include "query/jobs/touches.h"

namespace fabscope::query {
namespace {

api::Number to_six_decimals(api::Number rate) {
  return rate ? api::Number(std::round(*rate * 1e6) / 1e6) : std::nullopt;
}

template <class E>
std::optional<E> if_known(E value) {
  return value != E::unknown ? std::optional(value) : std::nullopt;
}

api::LinkVerdict verdict_of(const View& view, const Link& link) {
  const auto shape = [&](const Finding& found) {
    return api::Finding{found.code, found.text, found.end ? to_api(view, link, *found.end) : std::nullopt};
  };
  return {.state = link.state,
          .width = link.rate.width,
          .lane_gbps = to_six_decimals(link.rate.lane_gbps),
          .speed = link.speed.str(),
          .gbps = to_six_decimals(link.rate.gbps()),
          .expected_gbps = to_six_decimals(link.expected_gbps),
          .status = link.status,
          .reasons = mapped(link.reasons, shape),
          .notes = mapped(link.notes, shape)};
}

std::vector<api::Failure> failures_of(const std::vector<Failure>& failures) {
  return mapped(failures, [](const Failure& failure) {
    return api::Failure{failure.code, failure.text, failure.device, failure.port};
  });
}

Entries<std::string> entries_of(const std::vector<Detail>& details) {
  Entries<std::string> entries;
  for (const Detail& detail : details) entries.emplace_back(detail.name, detail.value);
  return entries;
}

api::Names distinct(const std::array<std::string, 2>& pair) {
  api::Names list;
  if (!pair[0].empty()) list.push_back(pair[0]);
  if (!pair[1].empty() && pair[1] != pair[0]) list.push_back(pair[1]);
  return list;
}

}  // namespace

api::Device to_api(const KnownDevice& device) {
  return {.id = device.id,
          .kind = device.kind,
          .name = device.display_name(),
          .host = device.host.str(),
          .model = device.model.str(),
          .aliases = {device.aliases.begin(), device.aliases.end()},
          .seen = device.seen,
          .details = entries_of(device.details),
          .domain = device.placement.domain.str(),
          .chassis = device.placement.chassis.str(),
          .slot = {device.placement.slot},
          .tray = {device.placement.tray}};
}

namespace {

// What the ends of all of a device's links have in common.
struct EndDevice {
  EndDevice(const View& view, const Interned& device) : id(device), name(device) {
    const KnownDevice* known = view.devices.find(id);
    if (!known) return;
    name = known->display_name();
    has_namesake = known->has_namesake;
    if (!known->details.empty()) place = Place::in(known->details).text();
  }

  std::string id;
  std::string name;
  bool has_namesake = false;
  std::string place;
};

template <class Find>
api::FarEnd end_of(const Link& link, End end, Find find) {
  const PortRef* ref = link.end(end & 1);
  if (!ref) return std::nullopt;
  const EndDevice& device = find(ref->device);
  api::LinkEnd result{
      .device = device.id, .name = device.name, .port = ref->port, .label = link.labels[end & 1].str()};
  if (const Fitted* fitted = link.module_at(end & 1)) result.serial = fitted->module.serial;
  if (device.has_namesake) result.has_namesake = true;
  result.place = device.place;
  return result;
}

template <class Find>
api::Link link_of(const View& view, const Link& link, Find find) {
  return {{link.id},
          {link.wire.fabric, *end_of(link, 0, find), end_of(link, 1, find)},
          verdict_of(view, link),
          link.since};
}

auto finder_in(const View& view) {
  return [&view](const Interned& id) { return EndDevice(view, id); };
}

}  // namespace

api::FarEnd to_api(const View& view, const Link& link, End end) { return end_of(link, end, finder_in(view)); }

api::Link to_api(const View& view, const Link& link) { return link_of(view, link, finder_in(view)); }

std::vector<api::Link> to_api(const View& view, const std::vector<const Link*>& links) {
  boost::unordered_flat_map<Interned, EndDevice, std::hash<Interned>> met;
  met.reserve(std::min(2 * links.size(), view.devices.size()));
  const auto find = [&](const Interned& id) -> const EndDevice& {
    return met.try_emplace(id, view, id).first->second;
  };
  return mapped(links, [&](const Link* link) { return link_of(view, *link, find); });
}

api::Module to_api(const Module& module) {
  const auto levels = [](const std::vector<double>& lanes) {
    return lanes.empty() ? std::nullopt : std::optional(mapped(lanes, api::rounded));
  };
  return {.medium = if_known(module.medium),
          .vendor = module.vendor,
          .part = module.part,
          .serial = module.serial,
          .length_m = api::rounded(module.length_m),
          .temperature_c = api::rounded(module.temperature_c),
          .rx_dbm = levels(module.rx_dbm),
          .tx_dbm = levels(module.tx_dbm),
          .corrected_symbols =
              module.corrected_symbols.empty() ? std::nullopt : std::optional(module.corrected_symbols)};
}

api::Incident to_api(const Parameters& asked, const Incident& incident, std::optional<Time> jobs_until) {
  api::Incident result =
      to_api(incident, asked.touches().jobs_of(incident, jobs_until ? jobs_until : asked.time("at")));
  if (const auto owner = asked.attention().owner_of(incident)) {
    result.owner = owner->name;
    result.taken = owner->since;
  }
  result.silenced = asked.attention().is_silenced(asked.context().view, incident);
  return result;
}

api::Incident to_api(const Incident& incident, const std::set<std::string>& jobs) {
  api::BriefIncident brief{.id = incident.id,
                           .kind = incident.kind,
                           .state = incident.state,
                           .subject = incident.subject,
                           .opened = incident.opened,
                           .recovered = incident.recovered,
                           .summary = incident.summary,
                           .action = incident.action,
                           .remedy = incident.remedy,
                           .fabric = incident.fabric,
                           .severity = incident.severity,
                           .gpus = api::unless_zero(incident.gpus),
                           .rebooted = incident.rebooted.has_value(),
                           .rebooted_at = incident.rebooted,
                           .reopened = incident.reopened,
                           .jobs = api::list_of(jobs)};
  for (const Member& member : incident.members)
    brief.members.push_back({member.id, member.name,
                             member.is_switch ? api::MemberKind::switch_ : api::MemberKind::host,
                             member.back});
  return {std::move(brief), incident.links, incident.hosts, incident.cut_off, incident.still_bad};
}

api::Source to_api(const Source& source, Time moment) {
  const Coverage& coverage = source.coverage;
  api::BriefSource brief{.source = source.id,
                         .time = source.time,
                         .stale = source.silent_at(moment),
                         .blind = coverage.blind,
                         .complete = coverage.complete,
                         .simulated = coverage.simulated,
                         .events = coverage.events,
                         .devices = coverage.devices,
                         .ports_up = coverage.ports_up,
                         .ports_with_counters = coverage.ports_with_counters,
                         .ports_saturated = coverage.ports_saturated,
                         .failure_count = coverage.failure_count,
                         .failures = failures_of(coverage.failures),
                         .unaccounted = failures_of(coverage.unaccounted)};
  for (const PortRef& port : coverage.seen_from) brief.seen_from.push_back({port.device, port.port});
  return {std::move(brief), failures_of(coverage.saturated)};
}

api::Event to_api(const storage::Numbered<Event>& event) {
  const Event& what = event.value;
  return {.id = event.seq,
          .time = what.time,
          .kind = what.kind,
          .text = what.text,
          .link = what.link,
          .fabric = what.fabric,
          .status = what.status,
          .devices = distinct(what.devices),
          .hosts = distinct(what.hosts),
          .user = what.user,
          .reason = what.reason};
}

api::Record to_api(const View& view, const Link& link, const storage::LinkRecord& record) {
  if (const Link* version = std::get_if<Link>(&record.what))
    return api::VerdictRecord{verdict_of(view, *version), record.time, {}, version->since};
  const Rise& rise = std::get<Rise>(record.what);
  return api::RiseRecord{.time = record.time,
                         .from = rise.from,
                         .end = to_api(view, link, rise.end),
                         .counter = rise.counter,
                         .amount = rise.amount,
                         .source = rise.source};
}

api::PortValues to_api(const Source& source, const Port& port) {
  api::PortValues values{.source = source.id,
                         .time = port.sampled_at.value_or(source.time),
                         .state = port.state,
                         .width = port.rate.width,
                         .lane_gbps = to_six_decimals(port.rate.lane_gbps),
                         .max_width = port.enabled.width,
                         .max_lane_gbps = to_six_decimals(port.enabled.lane_gbps),
                         .idle = port.idle,
                         .driver_status = if_known(port.driver_status),
                         .driver_flags = api::list_of(port.driver_flags),
                         .details = entries_of(port.details.items())};
  port.counters.for_each([&](Counter counter, Count count) {
    values.counters[counter] = count.value;
    if (count.saturated) values.saturated.push_back(counter);
  });
  for (const Gauge& gauge : port.gauges) values.gauges.emplace_back(gauge.name, gauge.value);
  if (!port.fec_bins.empty()) values.fec_bins = port.fec_bins;
  if (!port.module.empty()) values.module = to_api(port.module.front());
  return values;
}

}  // namespace fabscope::query
