#pragma once

#include <string>
#include <string_view>

#include "probes/formats/files/reader.h"

namespace fabscope::ethernet {

bool is_lldp_output(std::string_view text);
Reading read_lldp_output(std::string_view text, const std::string& host);

}  // namespace fabscope::ethernet
