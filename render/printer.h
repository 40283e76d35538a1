#pragma once

#include <fmt/format.h>

#include <iosfwd>
#include <span>

#include "render/cells.h"

namespace fabscope::render {

WORDS(Format, table, json, csv, dot, graphml, markdown, html, tree, block, yaml, scontrol, hosts, kubectl,
      kueue, npd)

struct Style {
  bool colour = false;
  bool all = false;         // no list is cut short
  std::size_t width = 0;    // of the terminal; 0 where lines may have any length
  std::optional<Time> now;  // for "12 min ago"
};

using Row = std::vector<std::string>;

// A value gives one cell, and a Row gives all of its own.
template <bool kIsExact = false, class... Values>
Row row_of(const Values&... values) {
  Row row;
  row.reserve(sizeof...(Values));
  const auto add = [&]<class Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, Row>) {
      row.insert(row.end(), value.begin(), value.end());
    } else {
      row.push_back(kIsExact ? exact(value) : cell(value));
    }
  };
  (add(values), ...);
  return row;
}

struct Table {
  explicit Table(Row headings) : rows{std::move(headings)} {}

  template <class... Values>
  void add(const Values&... values) {
    rows.push_back(row_of(values...));
  }

  std::vector<Row> rows;
};

class Printer {
 public:
  Printer(std::ostream& stream, Style style) : stream(stream), style(style) {}

  template <class... Values>
  void line(fmt::format_string<decltype(cell(std::declval<const Values&>()))...> format,
            const Values&... values) {
    write_line(fmt::format(format, cell(values)...));
  }
  void blank() { write_line(""); }

  // In aligned columns that fit the terminal, and a status in its colour. Nothing if it has only headings.
  void table(const Table& table);
  // The same, after a blank line if it has rows.
  void table_apart(const Table& table);

  // No cell of it can run as a formula in a spreadsheet.
  template <class... Values>
  void csv(const Values&... values) {
    write_csv(row_of<true>(values...));
  }

  std::size_t room(std::size_t most) const { return style.all ? SIZE_MAX : most; }

  template <class Item>
  std::span<const Item> first(std::size_t most, const std::vector<Item>& items) const {
    return api::first_of(items, room(most));
  }

  // A line for each of those, and one for how many more there are.
  template <class Item, class Line>
  void lines(std::size_t most, const std::vector<Item>& items, Line line_of) {
    for (const Item& item : first(most, items)) write_line(line_of(item));
    rest(items.size(), room(most));
  }
  // Says how many of `count` were left out, if any.
  void rest(std::size_t count, std::size_t shown);

  std::string paint(const std::string& text, Status status) const;

  // A time of the last week also says how long ago it was.
  std::string when(Time time) const;

  std::ostream& stream;
  const Style style;

 private:
  void write_line(const std::string& text);
  void write_csv(const Row& row);
};

// Each feature's file defines this for its results. A pair that a route names and that is not defined does
// not link.
template <Format, class Result>
void write(const Result& result, Printer& out);

}  // namespace fabscope::render
