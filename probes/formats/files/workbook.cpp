#include "probes/formats/files/workbook.h"

#include <fmt/core.h>

#include <charconv>
#include <pugixml.hpp>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/formats/files/archive.h"
#include "probes/formats/files/budget.h"

namespace fabscope {
namespace {

constexpr std::size_t kMaxPartBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxCells = 4'000'000;
constexpr std::string_view kOldWorkbookMark = "\xd0\xcf\x11\xe0";

using Parts = std::map<std::string, std::string>;

void load(pugi::xml_document& document, const Parts& parts, const std::string& name) {
  const std::string* text = value_at(parts, name);
  if (!text || !document.load_buffer(text->data(), text->size()))
    throw Error(fmt::format("is no .xlsx workbook, or a damaged one: {} cannot be read", in_quotes(name)));
}

// Some programs write every name with a prefix.
std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

std::vector<pugi::xml_node> children(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node node : parent) {
    if (local_name(node.name()) == name) found.push_back(node);
  }
  return found;
}

pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node node) { return local_name(node.name()) == name; });
}

// A text with several fonts comes in runs. What is too long for a name stays so, but no longer.
std::string text_of(pugi::xml_node item) {
  std::string text = child(item, "t").child_value();
  for (const pugi::xml_node run : children(item, "r")) text += child(run, "t").child_value();
  return text.substr(0, kLongestCell + 1);
}

// As the cell shows it. Some programs write 7 as "7.0", and 1.1 is kept as "1.1000000000000001".
std::string number_text(std::string_view value) {
  double number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  const bool is_float =
      value.find('.') != std::string_view::npos && end == value.end() && error == std::errc();
  return is_float ? fmt::format("{:.15g}", number) : std::string(value);
}

struct Address {
  std::size_t column = 0;
  std::size_t row = 0;
};

Address address_of(std::string_view text) {
  const std::size_t letters = std::min(text.size(), text.find_first_of("0123456789"));
  const std::size_t column = column_at(text.substr(0, letters));
  const auto row = parse_number(text.substr(letters));
  if (column == kNoColumn || !row) throw Error("is damaged: it has a cell at " + in_quotes(text));
  return {column, *row};
}

class SheetReader {
 public:
  explicit SheetReader(const Parts& parts) {
    const std::string name = "xl/sharedStrings.xml";
    pugi::xml_document document;
    if (parts.contains(name)) load(document, parts, name);
    strings_ = mapped(children(document.document_element(), "si"), text_of);
  }

  void read(pugi::xml_node root, Sheet& sheet) {
    Address at;
    for (const pugi::xml_node row : children(child(root, "sheetData"), "row")) {
      at = {0, row.attribute("r").as_ullong(at.row + 1)};
      for (const pugi::xml_node cell : children(row, "c")) {
        if (cell.attribute("r")) at.column = address_of(cell.attribute("r").value()).column;
        put(sheet, at, value_of(cell));
        ++at.column;
      }
    }
    for (const pugi::xml_node range : children(child(root, "mergeCells"), "mergeCell"))
      fill_down(sheet, range.attribute("ref").value());
  }

 private:
  std::string value_of(pugi::xml_node cell) const {
    const std::string_view type = cell.attribute("t").value();
    const std::string_view value = child(cell, "v").child_value();
    if (type == "inlineStr") return text_of(child(cell, "is"));
    if (type.empty() || type == "n") return number_text(value.substr(0, kLongestCell + 1));
    if (type != "s") return std::string(value.substr(0, kLongestCell + 1));
    const auto index = parse_number(value);
    if (!index || *index >= strings_.size()) throw Error("is damaged: a cell's text is missing");
    return strings_[*index];
  }

  void put(Sheet& sheet, Address at, const std::string& text) {
    hold_to(++cells_, kMaxCells, "cells");
    if (text.empty() || at.column >= kMostColumns) return;
    Cells& cells = sheet.rows[at.row];
    if (cells.size() <= at.column) {
      cells_ += at.column - cells.size();
      cells.resize(at.column + 1);
    }
    cells[at.column] = text;
  }

  void fill_down(Sheet& sheet, std::string_view range) {
    const Address first = address_of(range.substr(0, range.find(':')));
    const Address last = address_of(range.substr(range.find(':') + 1));
    const Cells* top = value_at(sheet.rows, first.row);
    const std::string text = top ? cell_at(*top, first.column) : "";
    for (auto row = sheet.rows.upper_bound(first.row); row != sheet.rows.end() && row->first <= last.row;
         ++row)
      put(sheet, {first.column, row->first}, text);
  }

  std::vector<std::string> strings_;
  std::size_t cells_ = 0;
};

}  // namespace

bool is_workbook(std::string_view bytes) {
  return bytes.starts_with("PK\x03\x04") || bytes.starts_with(kOldWorkbookMark);
}

std::vector<Sheet> read_workbook(std::string_view bytes) {
  if (bytes.starts_with(kOldWorkbookMark))
    throw Error("is an old or a locked workbook: save it as .xlsx or CSV");
  Parts parts;
  for_each_member(bytes, kMaxPartBytes, [&](const std::string& name, std::string content) {
    if (name.ends_with(".xml") || name.ends_with(".rels")) parts[name] = std::move(content);
  });
  pugi::xml_document book;
  pugi::xml_document relations;
  load(book, parts, "xl/workbook.xml");
  load(relations, parts, "xl/_rels/workbook.xml.rels");
  std::map<std::string, std::string> targets;
  for (const pugi::xml_node relation : relations.document_element())
    targets[relation.attribute("Id").value()] = relation.attribute("Target").value();
  SheetReader reader(parts);
  std::vector<Sheet> sheets;
  for (const pugi::xml_node listed : children(child(book.document_element(), "sheets"), "sheet")) {
    if (std::string_view(listed.attribute("state").as_string("visible")) != "visible") continue;
    const auto is_id = [](pugi::xml_attribute attribute) { return local_name(attribute.name()) == "id"; };

    const std::string& target = targets[listed.find_attribute(is_id).value()];
    const std::string name = target.starts_with('/') ? target.substr(1) : "xl/" + target;
    pugi::xml_document document;
    load(document, parts, name);
    parts.erase(name);  // or a list that names one sheet many times would have it parsed as often
    const std::string_view title = listed.attribute("name").value();
    reader.read(document.document_element(),
                sheets.emplace_back(Sheet{printable(title.substr(0, kLongestCell))}));
  }
  return sheets;
}

}  // namespace fabscope
