#include "src/config.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>
#include <variant>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/host_list.h"
#include "probes/formats/files/content.h"
#include "src/client.h"
#include "src/floor_plan.h"
#include "src/server/alerts/links.h"
#include "src/server/alerts/messages.h"
#include "src/settings.h"

namespace fabscope {
namespace {

using namespace settings;

constexpr std::size_t kMaxConfigBytes = 1 << 20;
constexpr std::ptrdiff_t kMaxDotsOnLine = 200;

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

  std::string operator()(const OneOf& setting) const {
    *setting.value = lower(node.value_or(std::string_view()));
    return contains(setting.words, *setting.value) ? "" : "one of: " + joined(setting.words);
  }

  std::string operator()(const Pattern& setting) const {
    *setting.value = node.value_or(std::string());
    const std::string fault = *setting.value == SiteSettings::kOff ? "" : fault_of_pattern(*setting.value);
    return fault.empty() ? "" : R"(a regular expression with a group, such as '^(r\d+)-', but )" + fault;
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

  std::string operator()(const PageUrl& setting) const {
    const bool fits = (*this)(Url{setting.value}).empty() && is_page_url(*setting.value);
    return fits
               ? ""
               : R"(the web page's address in quotes, such as "https://manager:9780", with no password, ? or #)";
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
      return is_label_name(name) && name.front() >= 'a' && !contains(storage::kSeriesLabels, name);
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
  const Setting* found = first_with(settings, key.str(), &Setting::key);
  if (!found) {
    std::vector<std::string_view> known = mapped(settings, &Setting::key);
    sort_unique(known);
    throw error_at(
        key, fmt::format("unknown key {} in [{}]; it has {}", in_quotes(key.str()), section, joined(known)));
  }
  if (const std::string expected = std::visit(Assign{node}, found->target); !expected.empty()) {
    throw error_at(key, fmt::format("{} must be {}", key.str(), expected));
  }
}

// What is set for one fabric overrules what is set for all, wherever it stands in the file.
void read_thresholds(const toml::table& table, Thresholds& thresholds) {
  for (const auto& [key, node] : table) {
    if (node.is_table()) continue;
    for (Limits& limits : thresholds.by_fabric) assign(thresholds_of(limits), "thresholds", key, node);
  }
  for (const auto& [name, node] : table) {
    if (!node.is_table()) continue;
    const auto fabric = from_name<Fabric>(name.str());
    if (!fabric)
      throw error_at(
          name, fmt::format("unknown fabric {}; there are {}", in_quotes(name.str()), all_names<Fabric>()));
    const std::string section = fmt::format("thresholds.{}", name.str());
    for (const auto& [key, value] : *node.as_table())
      assign(thresholds_of(thresholds.of(*fabric)), section, key, value);
  }
}

HostClass read_host_class(const toml::key& name, const toml::node& node) {
  if (!node.is_table()) throw error_at(name, "[hosts] holds classes of hosts, such as [hosts.compute]");
  HostClass stated{.name = printable(name.str())};
  std::string names;
  const std::map<std::string_view, std::optional<int>*> counts{{"gpus", &stated.gpus},
                                                               {"gpu_links", &stated.gpu_links},
                                                               {"gpu_pcie_width", &stated.gpu_pcie_width},
                                                               {"infiniband_ports", &stated.infiniband.count},
                                                               {"ethernet_ports", &stated.ethernet.count}};
  const std::map<std::string_view, std::optional<double>*> rates{{"infiniband_gbps", &stated.infiniband.gbps},
                                                                 {"ethernet_gbps", &stated.ethernet.gbps}};
  Settings settings{{"names", &names}, {"cards", &stated.cards}, {"unused", &stated.unused}};
  int count = 0;
  double rate = 0;
  for (const auto& entry : counts) settings.push_back({entry.first, Whole{&count, 0, 1000}});
  for (const auto& entry : rates) settings.push_back({entry.first, Real{&rate, 100'000}});
  for (const auto& [key, value] : *node.as_table()) {
    assign(settings, "hosts." + stated.name, key, value);
    if (counts.contains(key.str())) *counts.at(key.str()) = count;
    if (rates.contains(key.str())) *rates.at(key.str()) = rate;
  }
  try {
    for (const std::string& host : expand_host_list(names)) {
      if (host.find_first_of("*?") != std::string::npos) {
        stated.patterns.push_back(host_key(host));
      } else {
        stated.hosts.insert(host_key(host));
      }
    }
  } catch (const Error& error) {
    throw error_at(name, error.what());
  }
  return stated;
}

// A group takes from [snmp] what it does not say itself, but for the switches, and a credential of another
// version.
snmp::Group read_snmp_group(const toml::key& name, const toml::table& table, snmp::Group group) {
  group.name = "snmp." + printable(name.str());
  group.switches.clear();
  group.ranges.clear();
  if (table.contains("user")) group.community_file.clear();
  if (table.contains("community_file"))
    group.user = group.auth_file = group.privacy_file = group.context = "";
  for (const auto& [key, value] : table) assign(access_of(group), group.name, key, value);
  return group;
}

void read_snmp(const toml::key& section, const toml::table& table, const Settings& settings,
               snmp::Options& options) {
  for (const auto& [key, node] : table) {
    if (!node.is_table()) assign(settings, section.str(), key, node);
  }
  const auto check = [](const toml::key& key, const snmp::Group& group) {
    try {
      snmp::check(group);
    } catch (const Error& error) {
      throw error_at(key, fmt::format("in [{}], {}", group.name, error.what()));
    }
  };
  check(section, options.groups.front());
  for (const auto& [key, node] : table) {
    if (node.is_table())
      check(key, options.groups.emplace_back(read_snmp_group(key, *node.as_table(), options.groups.front())));
  }
  const auto has_ranges = [](const snmp::Group& group) { return !group.ranges.empty(); };
  if (!options.names_a_switch() && std::ranges::any_of(options.groups, has_ranges))
    throw error_at(section,
                   "in [snmp], ranges are not scanned, so switches must name at least one to start from");
}

void want_kubernetes(const toml::key& section, KubernetesSettings& settings) {
  settings.is_wanted = true;
  try {
    settings.rules.check();
  } catch (const Error& error) {
    throw error_at(section, fmt::format("in [kubernetes], {}", error.what()));
  }
}

// As one value, so that stating the classes anew also drops those that are left out.
std::string as_one_value(toml::table classes) {
  classes.is_inline(true);
  for (auto&& entry : classes) entry.second.as_table()->is_inline(true);
  std::ostringstream text;
  text << toml::toml_formatter(classes, toml::format_flags::allow_unicode_strings);
  return text.str();
}

std::string as_toml(const std::string& text) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

void note_stated(const std::string& section, const toml::table& table, storage::Settings& stated) {
  for (const auto& [name, node] : table) {
    const std::string key = fmt::format("{}.{}", section, name.str());
    if (node.is_table()) {
      note_stated(key, *node.as_table(), stated);
    } else if (node.is_string()) {
      stated[key] = as_toml(node.value_or(std::string()));
    } else {
      stated[key] = node.is_integer() ? std::to_string(node.value_or(std::int64_t{0}))
                                      : fmt::format("{}", node.value_or(0.0));
    }
  }
}

// The library quotes what it could not read, which may be a key or a webhook's address.
std::string without_values(std::string_view description) {
  constexpr std::size_t kLongestShown = 6;
  std::string text;
  for (bool quoted = false; !description.empty(); quoted = !quoted) {
    const std::string_view part = description.substr(0, description.find('\''));
    text +=
        quoted && part.size() > kLongestShown && part.find_first_of("0123456789") != std::string_view::npos
            ? "..."
            : part;
    if (part.size() < description.size()) text += '\'';
    description.remove_prefix(std::min(description.size(), part.size() + 1));
  }
  return text;
}

// Of the string or the comment that `text` starts with, or else 1.
std::size_t length_of_token(std::string_view text) {
  if (text.front() == '#') return std::min(text.find('\n'), text.size());
  if (text.front() != '"' && text.front() != '\'') return 1;
  const bool is_long = text.starts_with(std::string(3, text.front()));
  const std::string_view quote = text.substr(0, is_long ? 3 : 1);
  std::size_t at = quote.size();
  while (at < text.size() && !text.substr(at).starts_with(quote))
    at += text.front() == '"' && text[at] == '\\' ? 2 : 1;
  // A long string may end with quotes of its own.
  return std::min(is_long ? text.find_first_not_of(text.front(), at) : at + 1, text.size());
}

toml::table parse_toml(std::string_view text) {
  // The library limits the nesting of values, but recurses once for each part of a dotted key.
  std::ptrdiff_t dots = 0;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(length_of_token(rest))) {
    dots = rest.front() == '\n' ? 0 : dots + (rest.front() == '.' ? 1 : 0);
    if (dots > kMaxDotsOnLine)
      throw Error(fmt::format("is nested deeper than the limit of {} levels", kMaxDotsOnLine));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("line {}: {}", error.source().begin.line, without_values(error.description())));
  }
}

}  // namespace

Config parse_config(std::string_view text) {
  Config config;
  const std::map<std::string_view, Settings> sections = sections_of(config);
  const toml::table document = parse_toml(text);
  for (const auto& [name, node] : document) {
    if (name.str() == "hosts" && node.is_table()) {
      for (const auto& [key, value] : *node.as_table())
        config.thresholds.host_classes.push_back(read_host_class(key, value));
      config.stated["hosts"] = as_one_value(*node.as_table());
      continue;
    }
    const auto section = sections.find(name.str());
    if (!node.is_table() || (section == sections.end() && name.str() != "thresholds")) {
      throw error_at(
          name,
          fmt::format(
              "unknown key {}; the sections are [site], [thresholds], [hosts], [infiniband], [snmp], [host], "
              "[history], [traffic], [alerts], [reports], [remote] and [kubernetes]",
              in_quotes(name.str())));
    }
    if (section == sections.end()) {
      read_thresholds(*node.as_table(), config.thresholds);
    } else if (name.str() == "snmp") {
      read_snmp(name, *node.as_table(), section->second, config.snmp);
    } else {
      for (const auto& [key, value] : *node.as_table()) assign(section->second, name.str(), key, value);
    }
    if (name.str() == "kubernetes") want_kubernetes(name, config.kubernetes);
    if (contains(std::to_array<std::string_view>({"site", "thresholds", "history", "traffic"}), name.str()))
      note_stated(std::string(name.str()), *node.as_table(), config.stated);
  }
  return config;
}

Config over(Config config, storage::Settings kept) {
  if (kept.empty()) return config;
  constexpr std::string_view kThresholds = "thresholds.";
  for (const auto& [key, value] : config.stated) {
    // What is stated for every fabric replaces what was once stated for one.
    for (const std::string_view fabric : names(Fabric{})) {
      if (key.starts_with(kThresholds))
        kept.erase(fmt::format("{}{}.{}", kThresholds, fabric, key.substr(kThresholds.size())));
    }
  }
  config.stated.merge(kept);
  std::string text;
  for (const auto& [key, value] : config.stated) text += fmt::format("{} = {}\n", key, value);
  const Config whole = parse_config(text);
  std::tie(config.site, config.thresholds, config.keep, config.traffic) =
      std::tie(whole.site, whole.thresholds, whole.keep, whole.traffic);
  return config;
}

void settings::load_flat(const std::string& path, std::string_view name, const Settings& settings) {
  const auto parse = [&](std::string_view text) {
    const toml::table document = parse_toml(text);
    const toml::table* section = document.size() == 1 ? document[name].as_table() : nullptr;
    for (const auto& [key, value] : section ? *section : document) assign(settings, name, key, value);
  };
  parse_file(path, parse, kMaxConfigBytes);
}

ClientSettings load_client_settings(const std::string& path) {
  ClientSettings client;
  load_flat(path, "client",
            {{"server", &client.server}, {"token_file", &client.token_file}, {"ca_file", &client.ca_file}});
  return client;
}

Config load_config(const std::string& path) {
  if (path.empty()) return {};
  Config config = parse_file(path, parse_config, kMaxConfigBytes);
  // The history keeps this path for commands that run elsewhere.
  if (std::string& places = config.site.places; places != SiteSettings::kOff) {
    places = (std::filesystem::absolute(path).parent_path() / places).lexically_normal();
    config.stated["site.places"] = as_toml(places);
  }
  return config;
}

}  // namespace fabscope
