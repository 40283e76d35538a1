#pragma once

#include "api/document.h"
#include "render/printer.h"

// Each writer keeps a document's text from being taken for markup.

namespace fabscope::render {

// These two leave out the plots.
void write_plain(const api::Document& document, Printer& out);
void write_markdown(const api::Document& document, Printer& out);

// One file, which loads nothing and has no script.
void write_html(const api::Document& document, Printer& out);

}  // namespace fabscope::render
