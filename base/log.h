#pragma once

#include <string_view>

// The service's log, on standard error. Any thread may call these.

namespace fabscope {

void log_info(std::string_view message);
void log_warning(std::string_view message);

}  // namespace fabscope
