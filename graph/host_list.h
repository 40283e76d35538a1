#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace fabscope {

inline constexpr std::size_t kMaxHosts = 30000;

// The names in a Slurm host list such as "gpu[0001-0016,0020],login1". Throws Error.
std::vector<std::string> expand_host_list(std::string_view list);

// The reverse: each name once, in order, with ranges over the last number of the names.
std::string compress_host_list(const std::vector<std::string>& hosts);

// Whether Slurm reads this as the name of one node, and as nothing else.
bool is_node_name(std::string_view name);

// A host list that every release reads. Slurm 22.05 refuses a range within a name, as in "h[1-4]-gpu".
std::string node_list(const std::vector<std::string>& names);

}  // namespace fabscope
