#include <fmt/core.h>

#include <charconv>
#include <optional>
#include <set>

#include "base/ranges.h"
#include "probes/formats/dumps/lines.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/walks/walks.h"
#include "probes/host/attributes.h"
#include "probes/snmp/reading.h"

namespace fabscope::walks {
namespace {

using dumps::mentions;
using snmp::Value;

struct Record {
  snmp::Oid oid;
  std::string_view rest;  // after the "|" or the "="
  bool is_snmprec = false;
};

std::optional<Record> record_of(std::string_view line) {
  constexpr std::size_t kShortest = 7;  // no IP address or version number has so many parts
  const std::size_t end = line.find_first_of("|= \t");
  if (end == std::string_view::npos) return std::nullopt;
  auto oid = snmp::parse_oid(trim(line.substr(0, end)));
  if (!oid || oid->size() < kShortest) return std::nullopt;
  dumps::Fields rest(line.substr(end));
  const bool is_snmprec = rest.take("|");
  if (!is_snmprec) rest.take("=");  // which -Oq leaves out
  return Record{std::move(*oid), rest.rest(), is_snmprec};
}

// "IF-MIB::ifDescr.1 = STRING: lo"
bool has_a_name(std::string_view line) {
  dumps::Fields fields(line);
  return mentions(fields.word(), "MIB::") && fields.take("=");
}

std::optional<Value> number_in(std::string_view text) {
  const auto parse = [&](auto number) {
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const bool is_whole =
        error == std::errc() && (rest == text.data() + text.size() || *rest == ' ' || *rest == ')');
    return is_whole ? std::optional<Value>(number) : std::nullopt;
  };
  return text.starts_with('-') ? parse(std::int64_t{}) : parse(std::uint64_t{});
}

// Pairs of digits, with or without blanks between, up to whatever else follows.
std::string octets_in(std::string_view text) {
  std::string octets;
  for (text = trim(text); text.size() >= 2; text = trim(text.substr(2))) {
    const auto octet = parse_hex(text.substr(0, 2));
    if (!octet) break;
    octets.push_back(static_cast<char>(*octet));
  }
  return octets;
}

// As Python writes bytes, where \x takes exactly two digits.
std::string unescaped(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      bytes.push_back(text[at]);
    } else if (text[++at] == 'x') {
      bytes += octets_in(text.substr(at + 1, 2));
      at += 2;
    } else {
      const std::size_t control = std::string_view("abtnvfr").find(text[at]);
      bytes.push_back(control == std::string_view::npos ? text[at] : static_cast<char>('\a' + control));
    }
  }
  return bytes;
}

// "TAG|VALUE", where the tag is BER's. One with a variation module, as in "2:numeric", has no fixed value.
std::optional<Value> snmprec_value(std::string_view rest) {
  const std::string tag = lower(trim(rest.substr(0, rest.find('|'))));
  const std::string_view text = mentions(rest, "|") ? rest.substr(rest.find('|') + 1) : "";
  if (tag == "4x") return octets_in(text);
  if (tag == "4e") return unescaped(text);
  if (tag == "4" || tag == "6") return std::string(text);
  const auto numbers = {"2", "65", "66", "67", "70"};
  return contains(numbers, tag) ? number_in(trim(text)) : std::nullopt;
}

std::string unquoted(std::string_view text) {
  if (!text.starts_with('"')) return std::string(text);
  std::string plain;
  for (std::size_t at = 1; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    plain.push_back(text[at]);
  }
  return plain;
}

// "TYPE: VALUE", whose spelling depends on whether snmpwalk had the MIBs.
std::optional<Value> snmpwalk_value(std::string_view text) {
  if (text.starts_with("Wrong Type") && mentions(text, "): ")) text.remove_prefix(text.find("): ") + 3);
  if (text.starts_with('"')) return unquoted(text);
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return number_in(text);
  const std::string type = lower(text.substr(0, colon));
  text = trim(text.substr(colon + 1));
  if (type == "string" || type == "oid") return unquoted(text);
  if (type == "hex-string" || type == "bits") return octets_in(text);
  const auto numbers = {"integer", "counter32", "counter64", "gauge32", "timeticks"};
  // "up(1)", or "(4711) 0:00:47.11"
  return contains(numbers, type) ? number_in(text.substr(text.find('(') + 1)) : std::nullopt;
}

// A long value in hexadecimal, and a string with line ends, go on over the next lines.
std::string with_continuation(std::string_view first, dumps::Lines lines) {
  constexpr std::size_t kLongest = 1024;
  std::string whole(first);
  const bool is_hex = first.starts_with("Hex-STRING");
  const bool is_quoted = first.starts_with("STRING: \"");
  const auto is_open = [&] {
    return is_hex || (is_quoted && (!whole.ends_with('"') || whole.ends_with(": \"")));
  };
  while (is_open() && whole.size() < kLongest && lines.next() && !record_of(lines.text()) &&
         (!is_hex || lines.text().find_first_not_of("0123456789ABCDEF ") == std::string_view::npos))
    whole.append("\n").append(lines.text());
  return whole;
}

// What the tools say when they give up.
bool is_complaint(std::string_view line) {
  return line.starts_with("Timeout: No Response") || line.starts_with("snmpwalk: ") ||
         line.starts_with("snmpbulkwalk: ");
}

// The tables that a walk had not finished when it stopped at this object.
std::set<snmp::Table> unfinished_at(const snmp::Oid& last) {
  constexpr std::size_t kRoot = 3;  // LLDP's is walked apart from the others
  std::set<snmp::Table> tables;
  for (const snmp::Column column : kValues<snmp::Column>) {
    const snmp::Oid& own = snmp::oid_of(column);
    if (own.compare(0, kRoot, last, 0, kRoot) == 0 && (own > last || last.starts_with(own)))
      tables.insert(snmp::table_of(column));
  }
  return tables;
}

std::string switch_of_file(const std::string& label) {
  const std::string name = base_name(label);
  return printable(name.substr(0, name.rfind('.')));
}

bool names_the_switch(snmp::Column column) {
  return column == snmp::Column::sysName || column == snmp::Column::lldpLocChassisId;
}

}  // namespace

bool is_walk(std::string_view text) {
  constexpr std::size_t kMostLines = 200;
  constexpr std::size_t kHead = 1 << 16;
  std::size_t all = 0;
  std::size_t records = 0;
  for (dumps::Lines lines(text.substr(0, kHead)); all < kMostLines && lines.next();) {
    all += lines.text().empty() || lines.text().starts_with('#') ? 0 : 1;
    records += record_of(lines.text()) || has_a_name(lines.text()) || is_complaint(lines.text()) ? 1 : 0;
  }
  return 2 * records > all;
}

ethernet::SwitchReading read_walk(std::string_view text, const std::string& label) {
  snmp::Walk walk;
  std::map<snmp::Table, std::size_t> counts;
  std::optional<Record> record;
  std::set<snmp::Oid> stops;  // that no second try has passed
  std::string complaint;
  bool has_second_uptime = false;
  for (dumps::Lines lines(text); lines.next();) {
    if (has_a_name(lines.text()))
      throw lines.error("this walk has names for its objects; run snmpwalk with -On");
    if (is_complaint(lines.text())) {
      complaint = in_quotes(lines.text());
      if (record) stops.insert(record->oid);
    }
    std::optional<Record> next = record_of(lines.text());
    if (!next) continue;
    record = std::move(next);
    stops.erase(record->oid);
    const auto column = snmp::column_of(record->oid);
    if (!column) continue;
    std::optional<Value> value = record->is_snmprec ? snmprec_value(record->rest)
                                                    : snmpwalk_value(with_continuation(record->rest, lines));
    // A file that was cut short may end in the middle of a count.
    const snmp::Table table = snmp::table_of(*column);
    const bool is_count = table >= snmp::Table::counters && table <= snmp::Table::pauses;
    if (!value || (is_count && lines.unfinished())) continue;
    const Value* earlier = names_the_switch(*column) ? value_at(walk.rows(*column), snmp::kScalar) : nullptr;
    if (earlier && *earlier != *value)
      throw lines.error("here begins a second switch; give each switch's walk as a file of its own");
    const Value* uptime =
        *column == snmp::Column::sysUpTime ? value_at(walk.rows(*column), snmp::kScalar) : nullptr;
    has_second_uptime |= uptime && *uptime != *value;
    if (walk.set(*column, record->oid, std::move(*value))) {
      hold_to(++counts[table], snmp::kMostValuesInTable, "values in one table");
    } else if (has_second_uptime && complaint.empty() && *column == snmp::Column::ifOperStatus) {
      throw lines.error("this is a second walk of the switch; give each walk as a file of its own");
    }
  }
  if (!record && !complaint.empty()) return failed_walk(label, "its walk ended with " + complaint);
  for (const snmp::Oid& stop : stops) {
    for (const snmp::Table table : unfinished_at(stop))
      walk.spoil(table, "broke off its walk with " + complaint);
  }
  return snmp::read_switch(walk, switch_of_file(label));
}

ethernet::SwitchReading failed_walk(const std::string& label, const std::string& why) {
  return {.failures = {{kSwitchUnread,
                        fmt::format("{} was not read: {}",
                                    label.empty() ? "the switch" : "switch " + switch_of_file(label), why)}}};
}

}  // namespace fabscope::walks
