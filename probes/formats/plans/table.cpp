#include "probes/formats/plans/table.h"

#include "base/ranges.h"
#include "base/text.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/files/workbook.h"
#include "probes/formats/plans/mapping.h"

namespace fabscope::plans {
namespace {

constexpr std::size_t kHeadRows = 1000;

void add_to_head(std::vector<Line>& head, std::size_t number, const Cells& cells) {
  if (head.size() == kHeadRows) return;
  Line line{number};
  for (std::size_t i = 0; i < std::min(cells.size(), kMostColumns); ++i) {
    line.cells.push_back(cell_at(cells, i));
    std::ranges::replace(line.cells.back(), '\n', ' ');
  }
  if (!std::ranges::all_of(line.cells, &std::string::empty)) head.push_back(std::move(line));
}

// By the headings, unless the user has named the columns.
class Finder {
 public:
  explicit Finder(const Choice& choice) {
    if (!choice.columns.empty()) mapping_.emplace(choice.columns);
  }

  std::optional<Layout> layout(Head head) const {
    return mapping_ ? mapping_->find_layout(head) : find_layout(head);
  }

  Error failure(Head head, const std::string& found) const {
    if (mapping_) return Error(fmt::format("columns: {}. Found {}", mapping_->misfit(head), found));
    return Error(
        fmt::format("no row has headings for two devices and their ports, such as "
                    "StartDevice,StartPort,EndDevice,EndPort. "
                    "Found {}. Name the columns of a device, its port, the other device and its port, by "
                    "their letters or "
                    "headings: --columns A,B,C,D on the command line, and columns in the API and on the page",
                    found));
  }

 private:
  std::optional<Mapping> mapping_;
};

bool is_other_cable(const std::string& type) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"power", "serial", "console", "mgmt", "management", "oob", "pcie", "nvlink", "xelink", "xgmi"});
  return contains(kTypes, type);
}

// A spreadsheet makes a date of "1/2", and keeps it as the days since 1900.
bool is_date_serial(const std::string& port) {
  constexpr std::uint64_t kYear2000 = 36526;
  constexpr std::uint64_t kYear2100 = 73051;
  const std::uint64_t days = parse_number(port).value_or(0);
  return days >= kYear2000 && days < kYear2100;
}

// Adds the rows of one table to a plan.
class TableReader {
 public:
  TableReader(Plan& plan, const Layout& layout, Head head, std::string sheet = "")
      : plan_(plan), layout_(layout), sheet_(std::move(sheet)) {
    const auto first = std::ranges::lower_bound(head, layout.first, {}, &Line::number);
    for (auto line = first; line != head.begin() && above_.size() < 2; --line)
      above_.push_back(ends_of(std::prev(line)->cells));
    if (!plan.headings.empty() || layout.headings.empty()) return;
    for (const PlannedEnd& end : ends_of(layout.headings))
      plan.headings.push_back({printable(end.device), printable(end.port)});
  }

  void take(std::size_t line, const Cells& cells) {
    if (line < layout_.first) return;
    const Columns& columns = layout_.columns;
    Row row{line, ends_of(cells), false, sheet_};
    const auto filled = [&](std::size_t i) {
      return (row.ends[i].device.empty() ? 0 : 1) + (row.ends[i].port.empty() ? 0 : 1);
    };
    if (filled(0) + filled(1) == 0 || repeats_headings(row, cells)) return;
    const bool is_note = filled(0) + filled(1) == 1 || row.ends[0].device.starts_with('#');
    const bool is_spare = (filled(0) == 0 || filled(1) == 0) && !is_cut_off(cells, columns.device[1]);
    const std::string type = lower(cell_at(cells, columns.type.value_or(kNoColumn)));
    row.is_ethernet = type == "ethernet" || type == "eth" || type == "roce";
    if (is_note || is_spare || is_other_cable(type)) {
      ++plan_.skipped;
      return;
    }
    check(row, cells);
    hold_to(plan_.rows.size() + 1, kMaxRows, "rows");
    plan_.rows.push_back(std::move(row));
  }

 private:
  using Ends = std::array<PlannedEnd, 2>;

  Ends ends_of(const Cells& cells) const {
    Ends ends;
    for (std::size_t i = 0; i < ends.size(); ++i) {
      ends[i] = {cell_at(cells, layout_.columns.device[i]), cell_at(cells, layout_.columns.port[i])};
      if (is_placeholder(ends[i].device)) ends[i] = {};
      if (is_placeholder(ends[i].port)) ends[i].port.clear();
      // A cell of a workbook has no quote that could be left open.
      for (std::string* text : {&ends[i].device, &ends[i].port}) {
        if (!sheet_.empty()) std::ranges::replace(*text, '\n', ' ');
      }
    }
    return ends;
  }

  bool repeats_headings(const Row& row, const Cells& cells) const {
    return contains(above_, row.ends) ||
           (!has_digit(row.ends[0].port + row.ends[1].port) && find_columns(cells) == layout_.columns);
  }

  // A workbook leaves out the empty cells at the end of a row.
  bool is_cut_off(const Cells& cells, std::size_t column) const {
    return sheet_.empty() && column != kNoColumn && column >= cells.size();
  }

  void check(Row& row, const Cells& cells) const {
    const Columns& columns = layout_.columns;
    if (is_cut_off(cells, columns.device[1]) || is_cut_off(cells, columns.port[0]) ||
        is_cut_off(cells, columns.port[1]))
      throw error_on_line(row.line, fmt::format("is cut short after {}", counted(cells.size(), "column")));
    for (PlannedEnd& end : row.ends) {
      if (end.device.empty())
        throw error_on_line(row.line, fmt::format("port {} has no device", in_quotes(end.port)));
      if (!sheet_.empty() && is_date_serial(end.port))
        throw error_on_line(row.line, fmt::format("the port of {} has become a date: format the column as "
                                                  "text, and type it again",
                                                  in_quotes(end.device)));
      for (std::string* text : {&end.device, &end.port}) {
        if (text->size() > kLongestCell || text->find('\n') != std::string::npos)
          throw error_on_line(row.line,
                              in_quotes(*text) + " is too long for a name, or lacks a closing quote");
        *text = printable(*text);
      }
    }
    if (row.ends[0].port.empty() && row.ends[1].port.empty())
      throw error_on_line(row.line, "neither end has a port");
  }

  Plan& plan_;
  const Layout& layout_;
  std::string sheet_;        // empty unless it is of a workbook
  std::vector<Ends> above_;  // the rows of headings, which a long table may repeat
};

// One way to cut a text into cells.
struct Cut {
  char separator = ',';
  std::vector<Line> head;
  std::optional<Layout> layout;
};

std::vector<Sheet> chosen_sheets(std::string_view workbook, const Choice& choice) {
  std::vector<Sheet> sheets = read_workbook(workbook);
  if (choice.sheet.empty()) return sheets;
  const auto names = mapped(sheets, [](const Sheet& sheet) { return in_quotes(sheet.name); });
  std::erase_if(sheets, [&](const Sheet& sheet) { return lower(trim(sheet.name)) != lower(choice.sheet); });
  if (sheets.empty())
    throw Error(fmt::format("has no sheet {}, but {}", in_quotes(choice.sheet), joined(names)));
  return sheets;
}

}  // namespace

Plan read_text_table(std::string_view text, const Choice& choice) {
  const Finder finder(choice);
  std::vector<Cut> cuts;
  for (const char separator : kSeparators) {
    Cut& cut = cuts.emplace_back(Cut{separator});
    for_each_row(text.substr(0, kHeadingsWithin - 1), separator,
                 [&](std::size_t line, const Cells& cells) { add_to_head(cut.head, line, cells); });
    cut.layout = finder.layout(cut.head);
  }
  // The one whose headings come first, or else the one that gives the most columns.
  const Cut& cut = *std::ranges::min_element(cuts, {}, [](const Cut& one) {
    return one.layout ? one.layout->first : kNoColumn - likeliest_headings(one.head).size();
  });
  if (!cut.layout && text.find('\0') != std::string_view::npos)
    throw Error("is binary data, not a table or a dump");
  if (!cut.layout) throw finder.failure(cut.head, headings_text(likeliest_headings(cut.head)));

  Plan plan;
  TableReader reader(plan, *cut.layout, cut.head);
  const auto take = [&](std::size_t line, const Cells& cells) { reader.take(line, cells); };
  if (const std::size_t unclosed = for_each_row(text, cut.separator, take))
    throw error_on_line(unclosed, "a quote is never closed");
  return plan;
}

Plan read_sheets(std::string_view workbook, const Choice& choice) {
  constexpr std::size_t kMostListed = 10;
  const Finder finder(choice);
  Plan plan;
  bool is_understood = false;
  std::vector<Line> longest;  // of the heads that were not understood
  std::vector<std::string> found;
  for (const Sheet& sheet : chosen_sheets(workbook, choice)) {
    std::vector<Line> head;
    for (const auto& [line, cells] : sheet.rows) add_to_head(head, line, cells);
    try {
      if (const std::optional<Layout> layout = finder.layout(head)) {
        is_understood = true;
        TableReader reader(plan, *layout, head, sheet.name);
        for (const auto& [line, cells] : sheet.rows) reader.take(line, cells);
        continue;
      }
    } catch (const Error& error) {
      throw error.in("sheet " + in_quotes(sheet.name));
    }
    if (head.empty()) continue;
    plan.sheets_unread.push_back(sheet.name);
    if (found.size() < kMostListed)
      found.push_back(
          fmt::format("on sheet {}: {}", in_quotes(sheet.name), headings_text(likeliest_headings(head))));
    if (head.size() > longest.size()) longest = std::move(head);
  }
  if (!is_understood && !found.empty()) throw finder.failure(longest, joined(found, "; "));
  return plan;
}

}  // namespace fabscope::plans
