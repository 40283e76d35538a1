#pragma once

#include <map>

#include "probes/formats/files/rows.h"

namespace fabscope {

struct Sheet {
  std::string name;
  std::map<std::size_t, Cells> rows;  // by their numbers; each row of a merged range has its text
};

// By its first bytes. An .xls file is one too, so that reading it says what to do.
bool is_workbook(std::string_view bytes);

// The sheets of an .xlsx file that are not hidden. Throws Error.
std::vector<Sheet> read_workbook(std::string_view bytes);

}  // namespace fabscope
