#pragma once

#include <string>
#include <string_view>

#include "probes/formats/files/reader.h"

namespace fabscope::nvidia_smi {

bool is_nvlink_output(std::string_view text);
// Also true of what has no links to read, such as its own failure, which `read_nvlink_output` refuses by
// name.
bool is_any_output(std::string_view text);
Reading read_nvlink_output(std::string_view text, const std::string& host);

}  // namespace fabscope::nvidia_smi
