#pragma once

#include <optional>

#include "src/config.h"
#include "storage/remote/read.h"

namespace fabscope {

// Nothing unless one is set up. Throws Error for a bad URL, or a token that cannot be read.
std::optional<storage::RemoteReader> remote_reader(const RemoteSettings& settings);

// With its path, which a bare address lacks.
std::string write_endpoint(std::string url);

}  // namespace fabscope
