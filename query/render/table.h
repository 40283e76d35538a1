#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace fabscope::query {

// Aligned columns for a terminal. A cell that is a link's status gets its colour.
class Table {
 public:
  explicit Table(std::vector<std::string> headings) { add(std::move(headings)); }

  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  // Writes nothing if there are only headings.
  void write(bool colour, std::ostream& out) const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

// `text` in the colour of `status`.
std::string paint(const std::string& text, const std::string& status, bool colour);

}  // namespace fabscope::query
