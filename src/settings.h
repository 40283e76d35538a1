#pragma once

#include <variant>

#include "api/alerts.h"
#include "src/config.h"

// The keys of the configuration file: where each value goes, what it may be, and what the manual says of it.

namespace fabscope::settings {

using api::Labels;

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
// One that is shown to people, and that a path can be added to.
struct PageUrl {
  std::string* value;
};
// A regular expression with a group, or "off".
struct Pattern {
  std::string* value;
};
struct OneOf {
  std::string* value;
  std::vector<std::string_view> words;
};
struct CounterNames {
  std::uint64_t* mask;
};
struct SeriesLabels {
  Labels* value;
};
struct Setting {
  std::string_view key;
  std::variant<Whole, Real, Duration*, DurationOrNone, std::uint64_t*, std::string*,
               std::vector<std::string>*, Urls, Labels*, Size, Url, PageUrl, CounterNames, SeriesLabels,
               OneOf, Pattern>
      target;
  std::string_view description;
};
using Settings = std::vector<Setting>;

// Reads a file that has only these keys, with or without the heading `name`. Throws Error.
void load_flat(const std::string& path, std::string_view name, const Settings& settings);

Settings thresholds_of(Limits& limits);
// Those of [snmp] that a table such as [snmp.spines] may have too.
Settings access_of(snmp::Group& group);

// All sections but [thresholds] and [hosts].
std::map<std::string_view, Settings> sections_of(Config& config);

}  // namespace fabscope::settings
