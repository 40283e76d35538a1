#include "render/document.h"

#include <algorithm>
#include <pugixml.hpp>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope::render {
namespace {

constexpr const char* kStyleSheet = R"css(
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { margin: 2rem auto; max-width: 80rem; padding: 0 1rem }
h1 { font-size: 1.4rem }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
table { border-collapse: collapse; width: 100% }
th, td { border-bottom: 1px solid #8884; padding: .35rem .8rem .35rem 0; text-align: left; vertical-align: top }
th { font-size: .8rem; opacity: .7 }
figure { display: inline-block; margin: 1rem 2rem 0 0; width: min(100%, 34rem) }
figcaption { font-weight: 600 }
svg text { fill: currentColor; font-size: 11px }
.bar { fill: #4878c8 }
.partial { fill: #8883 }
.short { white-space: nowrap }
.failed, .flapping { color: #d93025; font-weight: 600 }
.degraded { color: #c77700; font-weight: 600 }
@media (max-width: 600px) {
  table { display: block; overflow-x: auto; font-size: .8rem }
  th, td { padding-right: .5rem }
  figure { margin-right: 0 }
  .short { white-space: normal }
  svg text { font-size: 16px }
}
)css";

std::string markdown_text(const std::string& text) {
  constexpr std::string_view kMarkup = "\\`*_[]<>|&~#!$";
  std::string escaped;
  for (const char c : text) {
    if (kMarkup.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

pugi::xml_node add(pugi::xml_node parent, const char* tag, const std::string& text) {
  pugi::xml_node node = parent.append_child(tag);
  node.text() = text.c_str();
  return node;
}

Row texts_of(const std::vector<api::DocumentCell>& cells) { return mapped(cells, &api::DocumentCell::text); }

void add_table(pugi::xml_node body, const api::DocumentSection& section) {
  constexpr std::size_t kLongestUnbroken = 26;
  pugi::xml_node table = body.append_child("table");
  const pugi::xml_node head = table.append_child("tr");
  for (const std::string& column : section.columns) add(head, "th", column);
  for (const auto& row : section.rows) {
    const pugi::xml_node line = table.append_child("tr");
    for (const api::DocumentCell& one : row) {
      pugi::xml_node node = add(line, "td", one.text);
      if (one.text.size() <= kLongestUnbroken)
        node.append_attribute("class") = one.status ? one.text.c_str() : "short";
    }
  }
}

void add_plot(pugi::xml_node body, const api::DocumentPlot& plot) {
  constexpr double kWidth = 540;
  constexpr double kTop = 20;
  constexpr double kBase = 136;
  pugi::xml_node figure = body.append_child("figure");
  add(figure, "figcaption", plot.title);
  pugi::xml_node svg = figure.append_child("svg");
  svg.append_attribute("viewBox") = fmt::format("0 0 {} {}", kWidth, kBase + 20).c_str();
  const auto shape = [&](const char* kind, double x, double width, double height, const std::string& title) {
    pugi::xml_node rect = svg.append_child("rect");
    rect.append_attribute("class") = kind;
    for (const auto& [name, value] :
         {std::pair("x", x), {"y", kBase - height}, {"width", width}, {"height", height}})
      rect.append_attribute(name) = fmt::format("{:.1f}", value).c_str();
    add(rect, "title", title);
  };
  const auto label = [&](const std::string& text, double x, double y, const char* anchor) {
    pugi::xml_node node = add(svg, "text", text);
    node.append_attribute("x") = static_cast<int>(x);
    node.append_attribute("y") = static_cast<int>(y);
    node.append_attribute("text-anchor") = anchor;
  };
  const double step = kWidth / static_cast<double>(plot.bars.size());
  double x = 0;
  for (const api::DocumentBar& bar : plot.bars) {
    const double height = bar.height * (kBase - kTop);
    if (bar.is_partial) shape("partial", x, step, kBase - kTop, bar.text);
    if (!bar.is_partial || height > 0) shape("bar", x + 1, step - 2, std::max(height, 1.0), bar.text);
    if (!bar.figure.empty()) label(bar.figure, x + step / 2, kBase - height - 4, "middle");
    x += step;
  }
  label(plot.bars.front().label, 0, kBase + 15, "start");
  label(plot.end, kWidth, kBase + 15, "end");
}

}  // namespace

void write_plain(const api::Document& document, Printer& out) {
  out.line("{}", document.title);
  for (const std::string& line : document.lead) out.line("{}", line);
  for (const api::DocumentSection& section : document.sections) {
    out.line("\n{}", section.heading);
    Table table(mapped(section.columns, upper));
    for (const auto& row : section.rows) table.add(texts_of(row));
    out.table(table);
    for (const std::string& remark : section.remarks) out.line("{}", remark);
  }
}

void write_markdown(const api::Document& document, Printer& out) {
  out.line("# {}", markdown_text(document.title));
  for (const std::string& line : document.lead) out.line("\n{}", markdown_text(line));
  for (const api::DocumentSection& section : document.sections) {
    out.line("\n## {}", markdown_text(section.heading));
    const auto column = [](const std::string& text) { return " " + markdown_text(text) + " |"; };
    if (!section.rows.empty()) {
      out.line("\n|{}", joined(section.columns, column, ""));
      out.line("|{}|", joined(Row(section.columns.size(), "---"), {}, "|"));
    }
    for (const auto& row : section.rows) out.line("|{}", joined(texts_of(row), column, ""));
    for (const std::string& remark : section.remarks) out.line("\n{}", markdown_text(remark));
  }
}

void write_html(const api::Document& document, Printer& out) {
  pugi::xml_document page;
  page.append_child(pugi::node_doctype).set_value("html");
  pugi::xml_node html = page.append_child("html");
  html.append_attribute("lang") = "en";
  pugi::xml_node head = html.append_child("head");
  head.append_child("meta").append_attribute("charset") = "utf-8";
  pugi::xml_node viewport = head.append_child("meta");
  viewport.append_attribute("name") = "viewport";
  viewport.append_attribute("content") = "width=device-width";
  add(head, "title", document.title);
  add(head, "style", kStyleSheet);
  pugi::xml_node body = html.append_child("body");
  add(body, "h1", document.title);
  for (const std::string& line : document.lead) add(body, "p", line);
  for (const api::DocumentSection& section : document.sections) {
    add(body, "h2", section.heading);
    if (!section.rows.empty()) add_table(body, section);
    for (const std::string& remark : section.remarks) add(body, "p", remark);
    for (const api::DocumentPlot& plot : section.plots) add_plot(body, plot);
  }
  page.save(out.stream, "", pugi::format_default | pugi::format_no_declaration);
}

}  // namespace fabscope::render
