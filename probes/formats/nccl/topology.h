#pragma once

#include <string>
#include <string_view>

#include "probes/formats/files/reader.h"

namespace fabscope::nccl {

bool is_topology_output(std::string_view text);
Reading read_topology_output(std::string_view text, const std::string& host);

}  // namespace fabscope::nccl
