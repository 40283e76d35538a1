#pragma once

#include <iosfwd>
#include <string>
#include <vector>

// A page of plain text in sections. Each writer keeps that text from being taken for markup.

namespace fabscope::query {

using Row = std::vector<std::string>;

struct Section {
  std::string heading;
  std::vector<Row> table;  // the first row has the headings
  std::vector<std::string> remarks;
};

struct Document {
  std::string title;
  std::vector<std::string> lead;
  std::vector<Section> sections;
};

void write_plain(const Document& document, bool colour, std::ostream& out);
void write_markdown(const Document& document, std::ostream& out);
// One file, which loads nothing and has no script.
void write_html(const Document& document, std::ostream& out);

}  // namespace fabscope::query
