#include "query/shapes.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "query/jobs/touches.h"
#include "query/parameters.h"

namespace fabscope::query {
namespace {

using query::or_null;
Json or_null(const std::optional<int>& number) { return number ? Json(*number) : Json(); }

// 200, not 200.0; and 163.68, not 163.68000000000001.
Json or_null(const std::optional<double>& rate) {
  if (!rate) return {};
  const double rounded = std::round(*rate * 1e6) / 1e6;
  return rounded == std::floor(rounded) ? Json(static_cast<std::int64_t>(rounded)) : Json(rounded);
}

// Building an object from a braced list would make, and copy, an array for each member.
class Object {
 public:
  explicit Object(std::size_t members) { members_.reserve(members); }

  Object& add(const char* key, Json value) {
    members_.emplace_back(key, std::move(value));
    return *this;
  }

  Json take() { return Json(std::move(members_)); }

 private:
  Json::object_t members_;
};

Json findings_json(const View& view, const Link& link, const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"code", finding.code},
                    {"text", finding.text},
                    {"end", finding.end ? end_json(view, link, *finding.end) : Json()}});
  }
  return list;
}

void add_verdict(Object& object, const View& view, const Link& link) {
  object.add("state", name_of(link.state))
      .add("width", or_null(link.rate.width))
      .add("lane_gbps", or_null(link.rate.lane_gbps))
      .add("speed", or_null(link.speed))
      .add("gbps", or_null(link.rate.gbps()))
      .add("expected_gbps", or_null(link.expected_gbps))
      .add("status", name_of(link.status))
      .add("since", format_time(link.since))
      .add("reasons", findings_json(view, link, link.reasons))
      .add("notes", findings_json(view, link, link.notes));
}

Json failures_json(const std::vector<Failure>& failures) {
  Json list = Json::array();
  for (const Failure& failure : failures) {
    list.push_back({{"code", failure.code},
                    {"text", failure.text},
                    {"device", or_null(failure.device)},
                    {"port", or_null(failure.port)}});
  }
  return list;
}

Json details_json(const std::vector<Detail>& details) {
  Json object = Json::object();
  for (const Detail& detail : details) object[detail.name] = detail.value;
  return object;
}

Json present(const std::array<std::string, 2>& pair) {
  Json list = Json::array();
  if (!pair[0].empty()) list.push_back(pair[0]);
  if (!pair[1].empty() && pair[1] != pair[0]) list.push_back(pair[1]);
  return list;
}

}  // namespace

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json or_null(const std::optional<Time>& time) { return time ? Json(format_time(*time)) : Json(); }

Json number_json(const std::optional<double>& number) {
  if (!number || !std::isfinite(*number)) return {};
  const double size = std::abs(*number);
  if (size >= 1e15) return *number;
  const double scale =
      size == 0 ? 1 : std::pow(10.0, std::clamp(3 - std::floor(std::log10(size)), 3.0, 15.0));
  const double rounded = size >= 1e9 ? std::round(*number) : std::round(*number * scale) / scale;
  return rounded == std::floor(rounded) ? Json(static_cast<std::int64_t>(rounded)) : Json(rounded);
}

Json device_json(const KnownDevice& device) {
  return Object(8)
      .add("id", device.id)
      .add("kind", name_of(device.kind))
      .add("name", device.display_name())
      .add("host", or_null(device.host))
      .add("model", or_null(device.model))
      .add("aliases", device.aliases)
      .add("seen", device.seen)
      .add("details", details_json(device.details))
      .take();
}

Json end_json(const View& view, const Link& link, End end) {
  const PortRef* ref = link.end(end & 1);
  if (!ref) return {};
  const KnownDevice* device = view.devices.find(ref->device);
  Object object(4);
  object.add("device", ref->device)
      .add("name", device ? device->display_name() : ref->device)
      .add("port", ref->port);
  if (!link.labels[end & 1].empty()) object.add("label", link.labels[end & 1]);
  if (const Fitted* fitted = link.module_at(end & 1); fitted && !fitted->module.serial.empty())
    object.add("serial", fitted->module.serial);
  return object.take();
}

Json link_json(const View& view, const Link& link) {
  Object object(14);
  object.add("id", link.id)
      .add("fabric", name_of(link.wire.fabric))
      .add("a", end_json(view, link, 0))
      .add("b", end_json(view, link, 1));
  add_verdict(object, view, link);
  return object.take();
}

Json module_json(const Module& module) {
  const auto levels = [](const std::vector<double>& lanes) {
    Json list;
    for (const double level : lanes) list.push_back(number_json(level));
    return list;
  };
  return {{"medium", module.medium == Medium::unknown ? Json() : Json(name_of(module.medium))},
          {"vendor", or_null(module.vendor)},
          {"part", or_null(module.part)},
          {"serial", or_null(module.serial)},
          {"length_m", number_json(module.length_m)},
          {"temperature_c", number_json(module.temperature_c)},
          {"rx_dbm", levels(module.rx_dbm)},
          {"tx_dbm", levels(module.tx_dbm)},
          {"corrected_symbols", module.corrected_symbols.empty() ? Json() : Json(module.corrected_symbols)}};
}

Json incident_json(const Parameters& asked, const Incident& incident) {
  return incident_json(incident, asked.touches().jobs_of(incident));
}

Json incident_json(const Incident& incident, const std::set<std::string>& jobs) {
  return {{"id", incident.id},
          {"kind", incident.kind},
          {"state", name_of(incident.state)},
          {"subject", incident.subject},
          {"opened", format_time(incident.opened)},
          {"recovered", or_null(incident.recovered)},
          {"links", incident.links},
          {"hosts", incident.hosts},
          {"jobs", jobs},
          {"summary", incident.summary},
          {"action", incident.action},
          {"remedy", or_null(incident.remedy)},
          {"fabric", name_of(incident.fabric)},
          {"severity", name_of(incident.severity)},
          {"cut_off", incident.cut_off},
          {"gpus", incident.gpus > 0 ? Json(incident.gpus) : Json()},
          {"still_bad", incident.still_bad},
          {"rebooted", incident.rebooted.has_value()},
          {"rebooted_at", or_null(incident.rebooted)},
          {"reopened", incident.reopened}};
}

Json source_json(const Source& source, Time moment) {
  const Coverage& coverage = source.coverage;
  Json seen_from = Json::array();
  for (const PortRef& port : coverage.seen_from)
    seen_from.push_back({{"device", port.device}, {"port", port.port}});
  return {{"source", source.id},
          {"time", format_time(source.time)},
          {"stale", source.silent_at(moment)},
          {"blind", coverage.blind},
          {"complete", coverage.complete},
          {"simulated", coverage.simulated},
          {"seen_from", std::move(seen_from)},
          {"devices", coverage.devices},
          {"ports_up", coverage.ports_up},
          {"ports_with_counters", coverage.ports_with_counters},
          {"ports_saturated", coverage.ports_saturated},
          {"failure_count", coverage.failure_count},
          {"failures", failures_json(coverage.failures)},
          {"saturated", failures_json(coverage.saturated)}};
}

Json event_json(const storage::Numbered<Event>& event) {
  const Event& what = event.value;
  return {{"id", event.seq},
          {"time", format_time(what.time)},
          {"kind", what.kind},
          {"text", what.text},
          {"link", or_null(what.link)},
          {"fabric", what.fabric ? Json(name_of(*what.fabric)) : Json()},
          {"status", what.status ? Json(name_of(*what.status)) : Json()},
          {"devices", present(what.devices)},
          {"hosts", present(what.hosts)},
          {"user", or_null(what.user)},
          {"reason", or_null(what.reason)}};
}

Json record_json(const View& view, const Link& link, const storage::LinkRecord& record) {
  Object object(12);
  object.add("time", format_time(record.time));
  if (const Link* version = std::get_if<Link>(&record.what)) {
    add_verdict(object.add("kind", "verdict"), view, *version);
    return object.take();
  }
  const Rise& rise = std::get<Rise>(record.what);
  return object.add("kind", "rise")
      .add("from", format_time(rise.from))
      .add("end", end_json(view, link, rise.end))
      .add("counter", name_of(rise.counter))
      .add("amount", rise.amount)
      .add("source", rise.source)
      .take();
}

Json reading_json(const Source& source, const Port& port) {
  Json counters = Json::object();
  Json saturated = Json::array();
  port.counters.for_each([&](Counter counter, Count count) {
    counters[std::string(name_of(counter))] = count.value;
    if (count.saturated) saturated.push_back(name_of(counter));
  });
  Json gauges = Json::object();
  for (const Gauge& gauge : port.gauges) gauges[gauge.name] = gauge.value;
  return {{"source", source.id},
          {"time", format_time(port.sampled_at.value_or(source.time))},
          {"state", name_of(port.state)},
          {"width", or_null(port.rate.width)},
          {"lane_gbps", or_null(port.rate.lane_gbps)},
          {"max_width", or_null(port.enabled.width)},
          {"max_lane_gbps", or_null(port.enabled.lane_gbps)},
          {"counters", std::move(counters)},
          {"saturated", std::move(saturated)},
          {"gauges", std::move(gauges)},
          {"idle", port.idle ? Json(*port.idle) : Json()},
          {"driver_status",
           port.driver_status != DriverStatus::unknown ? Json(name_of(port.driver_status)) : Json()},
          {"driver_flags", port.driver_flags},
          {"details", details_json(port.details.items())},
          {"module", port.module.empty() ? Json() : module_json(port.module.front())}};
}

Json page_json(Json items, const std::string& next) {
  return Object(2).add("items", std::move(items)).add("next", or_null(next)).take();
}

}  // namespace fabscope::query
