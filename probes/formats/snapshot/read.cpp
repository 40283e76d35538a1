#include <fmt/core.h>
#include <utf8.h>

#include <boost/json/value.hpp>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/snapshot/json.h"
#include "probes/formats/snapshot/members.h"

namespace fabscope {
namespace {

namespace json = boost::json;

constexpr std::size_t kMaxText = 1024;

constexpr std::size_t kMaxPorts = 4096;

// A JSON value that knows where it is, for messages. A null counts as absent.
class Value {
 public:
  Value(const json::value& value, const Value* parent, std::string_view key, std::size_t index = 0)
      : value_(value), parent_(parent), key_(key), index_(index) {}

  [[noreturn]] void reject(const std::string& why) const { throw Error(fmt::format("{} {}", path(), why)); }

  std::optional<Value> find(std::string_view key) const {
    if (!value_.is_object()) reject("must be an object");
    const json::value* found = value_.get_object().if_contains(key);
    if (!found || found->is_null()) return std::nullopt;
    return Value(*found, this, key);
  }

  const json::value* operator->() const { return &value_; }
  const json::value& operator*() const { return value_; }

  Value required(const char* key) const {
    if (const auto found = find(key)) return *found;
    reject(fmt::format("has no \"{}\"", key));
  }

  std::string text() const {
    if (!value_.is_string()) reject("must be a string");
    const std::string_view text = value_.get_string();
    if (text.size() > kMaxText) reject(fmt::format("is longer than the limit of {} bytes", kMaxText));
    return is_plain(text) ? std::string(text) : utf8::replace_invalid(text);
  }

  // An id or a port: not blank, and a port may come as a number.
  std::string name() const {
    std::string name = is_count() ? std::to_string(count()) : text();
    if (trim(name).empty()) reject("must not be empty");
    return name;
  }

  bool flag() const {
    if (!value_.is_bool()) reject("must be true or false");
    return value_.get_bool();
  }

  double number(double least, double most) const {
    const double value = value_.is_number() ? value_.to_number<double>() : NAN;
    if (!(value >= least && value <= most))
      reject(fmt::format("must be a number from {:g} to {:g}", least, most));
    return value;
  }

  std::uint64_t count() const {
    if (is_count()) return value_.to_number<std::uint64_t>();
    constexpr double kExact = 9007199254740992.0;
    const double value = value_.is_double() ? value_.get_double() : -1;
    if (value < 0 || value > kExact || value != std::floor(value))
      reject("must be a whole number from 0 to 2^64 - 1");
    return static_cast<std::uint64_t>(value);
  }

  Duration duration(double least) const { return Duration{std::llround(number(least, 1e10) * 1000)}; }

  Time time() const {
    const auto time = parse_rfc3339(text());
    if (!time) reject(fmt::format("is {}, not a time such as 2026-12-25T10:00:00Z", in_quotes(text())));
    return *time;
  }

  template <class E>
  E one_of() const {
    const auto value = from_name<E>(lower(text()));
    if (!value) reject(fmt::format("is {}, not one of: {}", in_quotes(text()), all_names<E>()));
    return *value;
  }

  std::string text_at(const char* key) const {
    const auto found = find(key);
    return found ? found->text() : "";
  }

  bool flag_at(const char* key, bool otherwise) const {
    const auto found = find(key);
    return found ? found->flag() : otherwise;
  }

  template <class Visit>
  void each_in(const char* key, Visit visit) const {
    const auto list = find(key);
    if (!list) return;
    if (!list->value_.is_array()) list->reject("must be an array");
    std::size_t index = 0;
    for (const json::value& item : list->value_.get_array()) visit(Value(item, &*list, "", index++));
  }

  template <class Visit>
  void each_member_of(const char* key, Visit visit) const {
    const auto object = find(key);
    if (!object) return;
    if (!object->value_.is_object()) object->reject("must be an object");
    for (const json::key_value_pair& member : object->value_.get_object()) {
      if (!member.value().is_null())
        visit(std::string_view(member.key()), Value(member.value(), &*object, member.key()));
    }
  }

 private:
  bool is_count() const { return value_.is_uint64() || (value_.is_int64() && value_.get_int64() >= 0); }

  std::string path() const {
    if (!parent_) return std::string(key_);
    if (key_.empty()) return fmt::format("{}[{}]", parent_->path(), index_);
    return fmt::format("{}.{}", parent_->path(), printable(key_));
  }

  const json::value& value_;
  const Value* parent_;
  std::string_view key_;
  std::size_t index_;
};

// A zero is how some sources say "none", which is not a rate.
Rate read_rate(const Value& port, const char* width, const char* lane_gbps) {
  Rate rate;
  if (const auto value = port.find(width); value && value->number(0, 1024) > 0)
    rate.width = static_cast<int>(value->count());
  if (const auto value = port.find(lane_gbps); value && value->number(0, 1e6) > 0)
    rate.lane_gbps = value->number(0, 1e6);
  return rate;
}

PortRef read_port_ref(const Value& value) {
  return {value.required("device").name(), value.required("port").name()};
}

Counters read_counters(const Value& port, const char* key) {
  Counters counters;
  port.each_member_of(key, [&](std::string_view name, const Value& value) {
    if (const auto counter = from_name<Counter>(name)) counters.set(*counter, {value.count()});
  });
  return counters;
}

// In the order of their names, however they were written.
template <class Pair, class Read>
std::vector<Pair> read_named(const Value& owner, const char* key, Read read) {
  std::map<std::string, decltype(Pair::value)> by_name;
  owner.each_member_of(key, [&](std::string_view name, const Value& value) {
    by_name[std::string(name.substr(0, kMaxText))] = read(value);
  });
  std::vector<Pair> pairs;
  for (auto& [name, value] : by_name) pairs.push_back({name, std::move(value)});
  return pairs;
}

std::vector<Detail> read_details(const Value& owner) {
  return read_named<Detail>(owner, "details", [](const Value& value) { return value.text(); });
}

Module read_module(const Value& value) {
  constexpr std::size_t kMostLanes = 32;
  Module module{
      .vendor = value.text_at("vendor"), .part = value.text_at("part"), .serial = value.text_at("serial")};
  if (const auto medium = value.find("medium")) module.medium = medium->one_of<Medium>();
  if (const auto length = value.find("length_m")) module.length_m = length->number(0, 1e6);
  if (const auto heat = value.find("temperature_c")) module.temperature_c = heat->number(-273, 1000);
  value.each_in("rx_dbm", [&](const Value& level) { module.rx_dbm.push_back(level.number(-100, 100)); });
  value.each_in("tx_dbm", [&](const Value& level) { module.tx_dbm.push_back(level.number(-100, 100)); });
  value.each_in("corrected_symbols",
                [&](const Value& count) { module.corrected_symbols.push_back(count.count()); });
  if (std::max({module.rx_dbm.size(), module.tx_dbm.size(), module.corrected_symbols.size()}) > kMostLanes)
    value.reject(fmt::format("has more than the limit of {} lanes", kMostLanes));
  return module;
}

Port read_port(const Value& value) {
  Port port{.fabric = value.required("fabric").one_of<Fabric>(),
            .port = value.required("port").name(),
            .state = value.required("state").one_of<PortState>(),
            .label = value.text_at("label"),
            .rate = read_rate(value, "width", "lane_gbps"),
            .tx_rate = read_rate(value, "tx_width", "tx_lane_gbps"),
            .enabled = read_rate(value, "max_width", "max_lane_gbps"),
            .supported = read_rate(value, "supported_width", "supported_lane_gbps"),
            .speed = value.text_at("speed"),
            .counters = read_counters(value, "counters"),
            .recent_rises = read_counters(value, "recent_rises"),
            .counters_unread = value.flag_at("counters_unread", false),
            .expected = value.flag_at("expected", false),
            .details = read_details(value)};
  if (const auto remote = value.find("remote")) port.remote = read_port_ref(*remote);
  if (const auto idle = value.find("idle")) port.idle = idle->flag();
  if (const auto status = value.find("driver_status")) port.driver_status = status->one_of<DriverStatus>();
  if (const auto time = value.find("sampled_at")) port.sampled_at = time->time();
  if (const auto clock = value.find("clock_us")) port.clock_us = clock->count();
  if (const auto lid = value.find("lid")) port.lid = unicast_lid(lid->count());
  if (const auto module = value.find("module")) port.module = {read_module(*module)};
  value.each_in("driver_flags", [&](const Value& flag) { port.driver_flags.push_back(flag.text()); });
  value.each_in("saturated", [&](const Value& name) {
    const auto counter = from_name<Counter>(name.text());
    if (const auto count = counter ? port.counters.get(*counter) : std::nullopt)
      port.counters.set(*counter, {count->value, true});
  });
  port.gauges =
      read_named<Gauge>(value, "gauges", [](const Value& level) { return level.number(-1e300, 1e300); });
  return port;
}

Device read_device(const Value& value) {
  Device device{.id = value.required("id").name(),
                .kind = value.required("kind").one_of<Kind>(),
                .name = value.text_at("name"),
                .host = value.text_at("host"),
                .model = value.text_at("model"),
                .vendor = value.text_at("vendor"),
                .details = read_details(value)};
  value.each_in("aliases", [&](const Value& alias) { device.aliases.push_back(alias.name()); });
  value.each_in("ports", [&](const Value& port) {
    if (device.ports.size() == kMaxPorts)
      value.reject(fmt::format("has more than the limit of {} ports", kMaxPorts));
    device.ports.push_back(read_port(port));
  });
  device.ports.shrink_to_fit();
  return device;
}

void check_schema(const Value& schema) {
  if (schema.count() == kSnapshotSchema) return;
  schema.reject(fmt::format("is {}, but this fabscope reads schema {}{}", schema.count(), kSnapshotSchema,
                            schema.count() > kSnapshotSchema ? ": it was written by a newer version" : ""));
}

// Turns each device into its struct as soon as it is parsed, so the whole document is never in memory.
struct DeviceCollector {
  void see(std::string_view key, const json::value& value, bool is_item) {
    const Value member(value, nullptr, key);
    if (key == "schema") check_schema(member);
    if (!is_item) return;
    if (key == "devices")
      return budget.add(devices.emplace_back(read_device(Value(value, &member, "", devices.size()))));
    const Value item(value, &member, "", failures.size());
    failures.push_back(value.is_string() ? Failure{"unread", item.text()}
                                         : Failure{item.text_at("code"), item.text_at("text"),
                                                   item.text_at("device"), item.text_at("port")});
    budget.add(failures.back());
  }

  std::vector<Device> devices;
  std::vector<Failure> failures;
  Budget budget;
};

}  // namespace

Reading read_snapshot_json(std::string_view text) {
  DeviceCollector collector;
  const json::value document =
      read_members(text, {[](std::string_view key) { return key == "devices" || key == "failures"; },
                          std::bind_front(&DeviceCollector::see, &collector)});
  const Value top(document, nullptr, "snapshot");
  if (top.find("summary") && top.find("links")) {
    throw Error("is a result, not a snapshot: save one with scan --format snapshot");
  }
  // Some languages write an empty list as {}.
  if (const auto failures = top.find("failures");
      failures && top.find("devices") && !(*failures)->is_array() && **failures != json::object())
    failures->reject("must be an array");
  if (!top.find("devices") || !(*top.find("devices"))->is_array()) {
    throw UnknownFormat("is JSON, but not a snapshot: it has no \"devices\" array");
  }

  Reading reading{.snapshot = {.source = std::string(trim(top.text_at("source"))),
                               .complete = top.flag_at("complete", true),
                               .lists_down_ports = top.flag_at("lists_down_ports", true),
                               .simulated = top.flag_at("simulated", false),
                               .boot_id = top.text_at("boot_id"),
                               .failures = std::move(collector.failures),
                               .devices = std::move(collector.devices),
                               .host = std::string(trim(top.text_at("host")))},
                  .has_source = true};
  Snapshot& snapshot = reading.snapshot;
  if (snapshot.source.empty()) snapshot.source = kUnnamedSource;
  if (const auto time = top.find("time")) {
    snapshot.time = time->time();
    reading.has_time = true;
  }
  if (const auto interval = top.find("interval_s")) snapshot.interval = interval->duration(0.001);
  if (const auto uptime = top.find("uptime_s")) snapshot.uptime = uptime->duration(0);
  top.each_in("seen_from", [&](const Value& port) { snapshot.seen_from.push_back(read_port_ref(port)); });
  collector.budget.check_links(snapshot);
  return reading;
}

}  // namespace fabscope
