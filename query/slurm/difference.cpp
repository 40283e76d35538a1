#include "query/slurm/difference.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/host_list.h"

namespace fabscope::query::slurm {
namespace {

// Names counted each time that they are listed, so that a short file of long ranges is refused quickly.
constexpr std::size_t kMostListed = 32 * kMaxHosts;

void read_line(const std::string& line, TopologyConf& conf, std::size_t& listed) {
  std::map<std::string, std::string> values;
  if (lower(line).starts_with("include ")) throw Error("Include is not followed: join the files first");
  std::string tight = line;
  for (const char* spaced : {" =", "= "}) boost::replace_all(tight, spaced, "=");
  std::istringstream words(tight);
  for (std::string word; words >> word;) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos)
      throw Error("expected KEY=VALUE as in topology.conf, found " + in_quotes(word));
    std::erase(word, '"');
    values[lower(word.substr(0, word.find('=')))] = printable(word.substr(word.find('=') + 1));
  }
  if (values.empty() || values.contains("blocksizes")) return;
  const std::string& name = values[values.contains("blockname") ? "blockname" : "switchname"];
  if (name.empty()) throw Error("expected SwitchName= or BlockName=, found " + in_quotes(line));
  for (std::string& host : expand_host_list(values["nodes"])) {
    if (++listed > kMostListed)
      throw Error(fmt::format("lists more than the limit of {} nodes", kMostListed));
    conf.grouping.emplace(std::move(host), name);
  }
  conf.has_blocks |= values.contains("blockname");
}

}  // namespace

TopologyConf read_topology_conf(std::string_view text) {
  TopologyConf conf;
  std::istringstream lines(
      boost::replace_all_copy(boost::replace_all_copy(std::string(text), "\r\n", "\n"), "\r", "\n"));
  std::size_t number = 0;
  std::size_t listed = 0;
  std::string joined;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    joined += trim(std::string_view(line).substr(0, line.find('#')));
    if (joined.ends_with('\\')) {
      joined.pop_back();
      if (!lines.eof()) continue;
    }
    try {
      read_line(joined, conf, listed);
    } catch (const Error& error) {
      throw error.in(fmt::format("line {}", number));
    }
    joined.clear();
  }
  return conf;
}

std::vector<api::HostMove> difference(const Grouping& before, const Grouping& after) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> ways;
  for (const auto& [host, from] : before)
    ways[{from, after.contains(host) ? after.at(host) : ""}].push_back(host);
  for (const auto& [host, to] : after) {
    if (!before.contains(host)) ways[{"", to}].push_back(host);
  }
  std::vector<api::HostMove> all;
  for (auto& [way, hosts] : ways) {
    using enum api::HostMoveKind;
    const auto& [from, to] = way;
    std::ranges::sort(hosts, natural_less);
    all.push_back({from.empty() ? added : to.empty() ? removed : moved, std::move(hosts), from, to});
  }
  sort_by(all, [](const api::HostMove& move) { return -std::ssize(move.hosts); });

  // An old switch and a new one are the same if most hosts went that way.
  std::vector<api::HostMove> moves;
  std::set<std::string> old_paired;
  std::set<std::string> new_paired;
  for (api::HostMove& move : all) {
    if (move.kind != api::HostMoveKind::moved || old_paired.contains(move.from) ||
        new_paired.contains(move.to)) {
      moves.push_back(std::move(move));
    } else {
      old_paired.insert(move.from);
      new_paired.insert(move.to);
    }
  }
  return moves;
}

}  // namespace fabscope::query::slurm
