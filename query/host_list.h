#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace fabscope::query {

inline constexpr std::size_t kMaxHosts = 30000;

// The names in a Slurm host list such as "gpu[0001-0016,0020],login1". Throws Error.
std::vector<std::string> expand_host_list(std::string_view list);

// The reverse: each name once, in order, with ranges over the last number of the names.
std::string compress_host_list(const std::vector<std::string>& hosts);

}  // namespace fabscope::query
