#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// How a fabric is meant to be cabled. docs/guide/verify.md describes the forms that a plan may have.

namespace fabscope::plans {

// As the plan spells it. Only the fabric can say what that names.
struct PlannedEnd {
  std::string device;
  std::string port;
  std::string id;  // known only from a dump, whose ports are the logical ones

  bool operator==(const PlannedEnd&) const = default;
};

struct Row {
  std::size_t line = 0;  // 0 in a dump
  std::array<PlannedEnd, 2> ends;
  bool is_ethernet = false;  // so its type says
  std::string sheet;         // of a workbook
};

struct Plan {
  bool is_dump = false;  // so it has every cable of its subnets
  std::vector<Row> rows;
  std::vector<PlannedEnd>
      headings;             // of the columns taken for the two ends; none in a dump or a bare NDT file
  std::size_t skipped = 0;  // rows that are no network cable: notes, spare ports, power cords
  std::vector<std::string> sheets_unread;  // whose headings were not understood
};

// What a user may say of a table. Each is empty where it is left to the reader.
struct Choice {
  std::string columns;  // of a device, its port, the other device and its port: "B,D,F,H"
  std::string sheet;
};

inline constexpr std::size_t kMaxRows = 500000;

// Recognises a table, a workbook, a graph, a dump or a snapshot by its content. Throws Error, with the line
// where there is one.
Plan read_plan(std::string_view text, const Choice& choice = {});

}  // namespace fabscope::plans
