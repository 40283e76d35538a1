#pragma once

#include <string_view>

#include "probes/formats/files/reader.h"

// For each format: whether a trimmed line is typical of it, and its reader, which throws Error.

namespace fabscope::dumps {

// The default output, -f, -g, ibdiagnet's copy and ibsim's input.
bool is_ibnetdiscover_line(std::string_view line);
Reading read_ibnetdiscover(std::string_view text);

// ibnetdiscover -p.
bool is_ports_line(std::string_view line);
Reading read_ibnetdiscover_ports(std::string_view text);

// Plain and -l.
bool is_iblinkinfo_line(std::string_view line);
Reading read_iblinkinfo(std::string_view text);

bool is_db_csv_line(std::string_view line);
Reading read_db_csv(std::string_view text);

}  // namespace fabscope::dumps
