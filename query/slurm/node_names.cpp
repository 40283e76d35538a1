#include "query/slurm/node_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "graph/text.h"
#include "query/host_list.h"
#include "query/lookup.h"

namespace fabscope::query::slurm {

std::vector<std::string> hosts_asked_for(const Parameters& asked) {
  const std::string list = asked.text("hosts");
  return list.empty() ? std::vector<std::string>() : the_hosts(asked.view(), list);
}

bool is_node_name(std::string_view name) {
  constexpr std::size_t kLongest = 64;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !name.empty() && name.size() <= kLongest &&
         std::isalnum(static_cast<unsigned char>(name.front())) != 0 &&
         std::all_of(name.begin(), name.end(), is_plain) && lower(name) != "all" && lower(name) != "default";
}

std::string node_list(const std::vector<std::string>& names) {
  std::vector<std::string> numbered;
  std::vector<std::string> parts;
  for (const std::string& name : names)
    (std::isdigit(static_cast<unsigned char>(name.back())) != 0 ? numbered : parts).push_back(name);
  if (!numbered.empty()) parts.insert(parts.begin(), compress_host_list(numbered));
  return fmt::format("{}", fmt::join(parts, ","));
}

}  // namespace fabscope::query::slurm
