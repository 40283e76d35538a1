#pragma once

#include "render/printer.h"

// A page of plain text in sections. Each writer keeps that text from being taken for markup.

namespace fabscope::render {

struct Section {
  std::string heading;
  Table table;
  Row remarks;
};

struct Document {
  std::string title;
  Row lead;
  std::vector<Section> sections;
};

void write_plain(const Document& document, Printer& out);
void write_markdown(const Document& document, Printer& out);

// One file, which loads nothing and has no script.
void write_html(const Document& document, Printer& out);

}  // namespace fabscope::render
