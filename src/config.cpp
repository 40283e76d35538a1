#include "src/config.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <variant>

#include "graph/error.h"
#include "graph/text.h"
#include "probes/files/content.h"
#include "src/alerts/messages.h"
#include "src/client.h"

namespace fabscope {
namespace {

constexpr std::size_t kMaxConfigBytes = 1 << 20;
constexpr std::ptrdiff_t kMaxDotsOnLine = 200;

struct Whole {
  int* value;
  int least = 1;
  int most = 1'000'000'000;
};
struct Real {
  double* value;
  double most = 1e18;
};
struct DurationOrNone {
  Duration* value;
};
struct Size {
  std::uint64_t* value;
};
struct Urls {
  std::vector<std::string>* value;
};
struct Url {
  std::string* value;
  bool may_be_off = false;
};
struct CounterNames {
  std::uint64_t* mask;
};
struct SeriesLabels {
  Labels* value;
};
using Setting = std::variant<Whole, Real, Duration*, DurationOrNone, std::uint64_t*, std::string*,
                             std::vector<std::string>*, Urls, Labels*, Size, Url, CounterNames, SeriesLabels>;
using Settings = std::map<std::string_view, Setting>;

Settings settings_of(Limits& limits) {
  return {{"flap_downs", Whole{&limits.flap_downs}},
          {"flap_window", &limits.flap_window},
          {"flap_failed_after", &limits.flap_failed_after},
          {"peer_links", Whole{&limits.peer_links}},
          {"peer_share", Real{&limits.peer_share, 1}},
          {"min_errors", Whole{&limits.min_errors}},
          {"short_window", &limits.short_window},
          {"long_window", &limits.long_window},
          {"short_ber", Real{&limits.short_ber, 1}},
          {"long_ber", Real{&limits.long_ber, 1}},
          {"legacy_ber", Real{&limits.legacy_ber, 1}},
          {"error_window", &limits.error_window},
          {"recoveries", Whole{&limits.recoveries}},
          {"integrity_errors", Whole{&limits.integrity_errors}},
          {"replays", Whole{&limits.replays}},
          {"pcie_replays_per_gt", Real{&limits.pcie_replays_per_gt}},
          {"crc_per_second", Real{&limits.crc_per_second}},
          {"corrected_per_minute", Real{&limits.corrected_per_minute}},
          {"uncorrected_errors", Whole{&limits.uncorrected_errors}},
          {"effective_ber", Real{&limits.effective_ber, 1}},
          {"inactive_after", &limits.inactive_after},
          {"past_errors", Whole{&limits.past_errors}},
          {"past_downs", Whole{&limits.past_downs}},
          {"congested_wait_per_second", Real{&limits.congested_wait_per_second}},
          {"congested_discards", Whole{&limits.congested_discards}},
          {"congested_hold", &limits.congested_hold},
          {"action_grace", &limits.action_grace},
          {"reboot_grace", &limits.reboot_grace},
          {"reboot_spread", &limits.reboot_spread},
          {"reboot_downs", Whole{&limits.reboot_downs}},
          {"reboots", Whole{&limits.reboots}},
          {"reboot_window", &limits.reboot_window},
          {"missed_reports", Whole{&limits.missed_reports, 1, 1000}},
          {"recovering", &limits.recovering},
          {"together_links", Whole{&limits.together_links, 2}},
          {"together_within", &limits.together_within},
          {"repair_window", &limits.repair_window}};
}

Settings settings_of(infiniband::Options& options) {
  return {{"ports", &options.ports},
          {"m_key", &options.m_key},
          {"smp_window", Whole{&options.smp_window, 1, 256}},
          {"counter_window", Whole{&options.counter_window, 1, 512}},
          {"per_node", Whole{&options.per_node, 1, 64}},
          {"timeout", &options.timeout},
          {"walk_every", &options.walk_every},
          {"retries", Whole{&options.retries, 0, 10}}};
}

Settings settings_of(AlertSettings& alerts) {
  return {{"alertmanagers", Urls{&alerts.alertmanagers}},
          {"webhooks", Urls{&alerts.webhooks}},
          {"alertmanager_token_file", &alerts.alertmanager_token_file},
          {"webhook_token_file", &alerts.webhook_token_file},
          {"ca_file", &alerts.ca_file},
          {"labels", &alerts.labels},
          {"wait", DurationOrNone{&alerts.wait}},
          {"resend", &alerts.resend},
          {"timeout", &alerts.timeout}};
}

Settings settings_of(storage::TrafficLimits& traffic) {
  return {{"every_sample", &traffic.every_sample},
          {"five_minutes", &traffic.five_minutes},
          {"keep", &traffic.keep},
          {"max_size", Size{&traffic.max_bytes}}};
}

Settings settings_of(RemoteSettings& remote) {
  return {{"write_url", Url{&remote.write_url}},
          {"read_url", Url{&remote.read_url, true}},
          {"token_file", &remote.token_file},
          {"ca_file", &remote.ca_file},
          {"timeout", &remote.timeout},
          {"queue_size", Size{&remote.queue_bytes}},
          {"counters", CounterNames{&remote.series.counters}},
          {"labels", SeriesLabels{&remote.series.labels}}};
}

Settings settings_of(ReportSchedule& reports) {
  return {{"every", DurationOrNone{&reports.every}}, {"offset", DurationOrNone{&reports.offset}}};
}

Error error_at(const toml::key& key, const std::string& cause) {
  return Error(fmt::format("line {}: {}", key.source().begin.line, cause));
}

// Each call returns what was expected, or nothing if the value fits.
struct Assign {
  const toml::node& node;

  std::string operator()(const Whole& setting) const {
    const auto number = node.value_exact<std::int64_t>();
    if (!number || *number < setting.least || *number > setting.most) {
      return fmt::format("a whole number from {} to {}", setting.least, setting.most);
    }
    *setting.value = static_cast<int>(*number);
    return "";
  }

  std::string operator()(const Real& setting) const {
    const auto number = node.value<double>();
    if (!number || !(*number > 0 && *number <= setting.most))
      return fmt::format("a number above 0, up to {:g}", setting.most);
    *setting.value = *number;
    return "";
  }

  std::string operator()(Duration* setting) const {
    const auto duration = parse_duration(node.value_or(std::string_view()));
    if (!duration || *duration <= Duration{0}) return R"(a duration in quotes, such as "90s" or "2h")";
    *setting = *duration;
    return "";
  }

  std::string operator()(const DurationOrNone& setting) const {
    const std::string_view text = node.value_or(std::string_view());
    const auto duration = text == "off" ? Duration{0} : parse_duration(text);
    if (!duration) return R"(a duration in quotes, such as "90s" or "2h", or "off")";
    *setting.value = *duration;
    return "";
  }

  std::string operator()(const Size& setting) const {
    static const std::map<std::string, std::uint64_t> kUnits{{"", 1},
                                                             {"b", 1},
                                                             {"kb", 1'000},
                                                             {"mb", 1'000'000},
                                                             {"gb", 1'000'000'000},
                                                             {"tb", 1'000'000'000'000},
                                                             {"kib", 1ULL << 10},
                                                             {"mib", 1ULL << 20},
                                                             {"gib", 1ULL << 30},
                                                             {"tib", 1ULL << 40}};
    const std::string text =
        node.is_integer() ? std::to_string(node.value_or(std::int64_t{0})) : node.value_or(std::string());
    const std::size_t digits = std::min(text.size(), text.find_first_not_of("0123456789"));
    const auto number = parse_number(text.substr(0, digits));
    const auto unit = kUnits.find(lower(trim(text.substr(digits))));
    if (number.value_or(0) == 0 || unit == kUnits.end() || *number > INT64_MAX / unit->second)
      return R"(a whole size in quotes, such as "500 MB" or "20 GiB")";
    *setting.value = *number * unit->second;
    return "";
  }

  std::string operator()(std::string* setting) const {
    *setting = node.value_or(std::string());
    return setting->empty() ? "a string in quotes" : "";
  }

  std::string operator()(const Urls& setting) const {
    constexpr const char* kExpected = R"(a list of http or https URLs, such as ["http://localhost:9093"])";
    if (!(*this)(setting.value).empty()) return kExpected;
    try {
      for (const std::string& url : *setting.value) authority_of(url);
    } catch (const Error&) {
      return kExpected;
    }
    return "";
  }

  std::string operator()(const Url& setting) const {
    *setting.value = node.value_or(std::string());
    try {
      if (!setting.may_be_off || *setting.value != "off") authority_of(*setting.value);
    } catch (const Error&) {
      return R"(an http or https URL in quotes, such as "http://localhost:8428")";
    }
    return "";
  }

  std::string operator()(const CounterNames& setting) const {
    std::vector<std::string> words;
    *setting.mask = 0;
    bool known = (*this)(&words).empty();
    for (const std::string& word : words) {
      const auto counter = from_name<Counter>(lower(word));
      known &= counter.has_value();
      if (counter) *setting.mask |= bit_of(*counter);
    }
    return known && !words.empty() ? "" : "a list of some of: " + all_names<Counter>();
  }

  std::string read_labels(Labels& labels, bool (*is_free)(std::string_view), const char* rule) const {
    if (!node.is_table()) return R"(a table, such as {cluster = "east"})";
    for (const auto& [name, value] : *node.as_table()) {
      const std::string text = value.value_or(std::string());
      if (!is_free(name.str()) || text.empty())
        return fmt::format("strings, under names of letters, digits and _ that {}; {} is not", rule,
                           in_quotes(name.str()));
      labels.emplace(name.str(), text);
    }
    return "";
  }

  std::string operator()(Labels* setting) const {
    return read_labels(*setting, is_free_label, "alerts do not have already");
  }

  std::string operator()(const SeriesLabels& setting) const {
    const auto is_free = [](std::string_view name) {
      return is_label_name(name) && name.front() >= 'a' &&
             std::count(storage::kSeriesLabels.begin(), storage::kSeriesLabels.end(), name) == 0;
    };
    return read_labels(*setting.value, is_free,
                       "start with a small letter, and that the series do not have already");
  }

  // TOML's integers are signed, so a key with its top bit set needs quotes.
  std::string operator()(std::uint64_t* setting) const {
    const auto whole = node.value_exact<std::int64_t>();
    const auto number =
        whole >= 0 ? std::optional<std::uint64_t>(*whole) : parse_number(node.value_or(std::string_view()));
    if (!number) return R"(a 64-bit number, such as "0x1234")";
    *setting = *number;
    return "";
  }

  std::string operator()(std::vector<std::string>* setting) const {
    const toml::array* list = node.as_array();
    if (!list || !(list->empty() || list->is_homogeneous<std::string>()))
      return R"(a list of strings, such as ["mlx5_0/1"])";
    for (const toml::node& item : *list) setting->push_back(item.value_or(std::string()));
    return "";
  }
};

void assign(const Settings& settings, std::string_view section, const toml::key& key,
            const toml::node& node) {
  const auto found = settings.find(key.str());
  if (found == settings.end()) {
    std::vector<std::string_view> known;
    for (const auto& setting : settings) known.push_back(setting.first);
    throw error_at(key, fmt::format("unknown key {} in [{}]; it has {}", in_quotes(key.str()), section,
                                    fmt::join(known, ", ")));
  }
  if (const std::string expected = std::visit(Assign{node}, found->second); !expected.empty()) {
    throw error_at(key, fmt::format("{} must be {}", key.str(), expected));
  }
}

// What is set for one fabric overrules what is set for all, wherever it stands in the file.
void read_thresholds(const toml::table& table, Thresholds& thresholds) {
  for (const auto& [key, node] : table) {
    if (node.is_table()) continue;
    for (Limits& limits : thresholds.by_fabric) assign(settings_of(limits), "thresholds", key, node);
  }
  for (const auto& [name, node] : table) {
    if (!node.is_table()) continue;
    const auto fabric = from_name<Fabric>(name.str());
    if (!fabric)
      throw error_at(
          name, fmt::format("unknown fabric {}; there are {}", in_quotes(name.str()), all_names<Fabric>()));
    const std::string section = fmt::format("thresholds.{}", name.str());
    for (const auto& [key, value] : *node.as_table())
      assign(settings_of(thresholds.of(*fabric)), section, key, value);
  }
}

toml::table parse_toml(std::string_view text) {
  // The library limits the nesting of values, but recurses once for each part of a dotted key.
  std::ptrdiff_t dots = 0;
  for (const char c : text) {
    dots = c == '\n' ? 0 : dots + (c == '.' ? 1 : 0);
    if (dots > kMaxDotsOnLine)
      throw Error(fmt::format("is nested deeper than the limit of {} levels", kMaxDotsOnLine));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("line {}: {}", error.source().begin.line, error.description()));
  }
}

}  // namespace

Config parse_config(std::string_view text) {
  Config config;
  const std::map<std::string_view, Settings> sections{
      {"infiniband", settings_of(config.infiniband)}, {"host", {{"deadline", &config.library_deadline}}},
      {"history", {{"keep", &config.keep}}},          {"traffic", settings_of(config.traffic)},
      {"alerts", settings_of(config.alerts)},         {"reports", settings_of(config.reports)},
      {"remote", settings_of(config.remote)}};
  const toml::table document = parse_toml(text);
  for (const auto& [name, node] : document) {
    const auto section = sections.find(name.str());
    if (!node.is_table() || (section == sections.end() && name.str() != "thresholds")) {
      throw error_at(name, fmt::format("unknown key {}; the sections are [thresholds], [infiniband], [host], "
                                       "[history], [traffic], [alerts], [reports] and [remote]",
                                       in_quotes(name.str())));
    }
    if (section == sections.end()) {
      read_thresholds(*node.as_table(), config.thresholds);
    } else {
      for (const auto& [key, value] : *node.as_table()) assign(section->second, name.str(), key, value);
    }
  }
  return config;
}

Config load_config(const std::string& path) {
  return path.empty() ? Config{} : parse_file(path, parse_config, kMaxConfigBytes);
}

}  // namespace fabscope
