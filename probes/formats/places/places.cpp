#include "probes/formats/places/places.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>

#include "base/ranges.h"
#include "base/text.h"
#include "graph/host_list.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/files/workbook.h"

namespace fabscope::places {
namespace {

constexpr std::size_t kMaxNames = 500'000;

struct Columns {
  std::vector<std::size_t> names;  // the likeliest first
  std::array<std::size_t, Place::kNames.size()> parts{};
};

std::string letters_of(const std::string& heading) {
  std::string letters = lower(heading);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

// The headings are in the order of preference.
std::size_t column_of(const Cells& letters, std::initializer_list<std::string_view> headings) {
  for (const std::string_view heading : headings) {
    if (const auto found = std::ranges::find(letters, heading); found != letters.end())
      return found - letters.begin();
  }
  return kNoColumn;
}

std::optional<Columns> find_columns(const Cells& cells) {
  const Cells letters = mapped(cells, letters_of);
  Columns columns{
      {},
      {column_of(letters, {"pod", "podname", "podid", "podno", "su", "scalableunit"}),
       column_of(letters, {"row", "rowname", "rowid", "rowno", "rackrow", "aisle"}),
       column_of(letters, {"rack", "rackname", "rackid", "rackno", "racknumber", "cabinet", "cab"}),
       column_of(letters, {"u", "ru", "rackunit", "racku", "uposition", "position", "elevation", "unit"})}};
  const auto is_found = [](std::size_t column) { return column != kNoColumn; };
  for (const std::string_view heading :
       {"hostname", "hostnames", "nodename", "devicename", "switchname", "name", "host", "hosts", "node",
        "nodes", "nodelist", "device", "devices", "switch", "server", "fqdn", "guid"}) {
    if (const std::size_t column = column_of(letters, {heading}); is_found(column))
      columns.names.push_back(column);
  }
  const bool has_place = std::ranges::any_of(std::span(columns.parts).first(Place::unit), is_found);
  return has_place && !columns.names.empty() ? std::optional(columns) : std::nullopt;
}

class Reader {
 public:
  // Rows above the headings are passed over.
  void take(std::size_t line, const Cells& cells) {
    if (!columns_) {
      if ((columns_ = find_columns(cells))) headings_ = cells;
    } else if (cells != headings_) {
      try {
        add(cells);
      } catch (const Error& error) {
        throw error_on_line(line, error.what());
      }
    }
  }

  void end_sheet() { columns_.reset(); }

  Listed result() && {
    if (headings_.empty())
      throw Error("has no row of headings with a name and a rack, a row or a pod, such as Name,Rack,U");
    if (listed_.empty()) throw Error("gives no name a place");
    return std::move(listed_);
  }

 private:
  static std::string text_at(const Cells& cells, std::size_t column) {
    const std::string text = cell_at(cells, column);
    if (text.size() > kLongestCell) throw Error(in_quotes(text) + " is too long, or lacks a closing quote");
    const bool is_failed_formula = text.starts_with('#') && text.ends_with('!');
    return is_placeholder(text) || is_failed_formula ? "" : printable(text);
  }

  void add(const Cells& cells) {
    std::string names;
    for (const std::size_t column : columns_->names) {
      if (names.empty()) names = text_at(cells, column);
    }
    if (names.empty() || names.starts_with('#')) return;
    Place place;
    for (std::size_t i = 0; i < place.parts.size(); ++i) place.parts[i] = text_at(cells, columns_->parts[i]);
    if (std::string& unit = place.parts[Place::unit]; unit.ends_with(".0")) unit.resize(unit.size() - 2);
    if (place.empty()) return;
    // A switch's description may have blanks and commas.
    const bool is_list = names.find('[') != std::string::npos ||
                         (names.find(',') != std::string::npos && names.find(' ') == std::string::npos);
    for (const std::string& name : is_list ? expand_host_list(names) : Cells{names}) {
      hold_to(++names_, kMaxNames, "names");
      Place& merged = listed_[key_of(name)];
      if (const Place known = merged; !merged.take_in(place))
        throw Error(
            fmt::format("{} is in {} here, and in {} before", in_quotes(name), place.text(), known.text()));
    }
  }

  std::optional<Columns> columns_;
  Cells headings_;
  Listed listed_;
  std::size_t names_ = 0;
};

char separator_of(std::string_view text) {
  for (const char separator : kSeparators) {
    bool fits = false;
    for_each_row(text.substr(0, kHeadingsWithin - 1), separator,
                 [&](std::size_t, const Cells& cells) { fits = fits || find_columns(cells); });
    if (fits) return separator;
  }
  return kSeparators.front();
}

}  // namespace

std::string key_of(std::string_view name) {
  constexpr std::size_t kGuidDigits = 16;
  const std::string_view digits = name.starts_with("ib:") ? name.substr(name.find(':') + 1) : name;
  const auto guid = digits.size() >= kGuidDigits ? parse_hex(digits) : std::nullopt;
  return guid ? fmt::format("{:#018x}", *guid) : lower(name);
}

Listed read_places(std::string_view bytes) {
  if (trim(bytes).empty()) throw Error("is empty");
  Reader reader;
  if (is_workbook(bytes)) {
    for (const Sheet& sheet : read_workbook(bytes)) {
      try {
        for (const auto& [line, cells] : sheet.rows) reader.take(line, cells);
      } catch (const Error& error) {
        throw error.in("sheet " + in_quotes(sheet.name));
      }
      reader.end_sheet();
    }
  } else {
    const auto take = [&](std::size_t line, const Cells& cells) { reader.take(line, cells); };
    if (const std::size_t unclosed = for_each_row(bytes, separator_of(bytes), take))
      throw error_on_line(unclosed, "a quote is never closed");
  }
  return std::move(reader).result();
}

}  // namespace fabscope::places
