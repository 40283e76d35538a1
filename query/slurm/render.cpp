#include "query/slurm/render.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>

#include "graph/text.h"
#include "query/host_list.h"
#include "query/render/cells.h"
#include "query/render/table.h"
#include "query/slurm/node_names.h"

namespace fabscope::query::slurm {
namespace {

constexpr std::size_t kMostRows = 20;

void write_rest(std::size_t rows, const Style& style, std::ostream& out) {
  if (!style.all && rows > kMostRows)
    out << fmt::format("... and {} more rows; --all lists them\n", rows - kMostRows);
}

std::string hosts_cell(const Json& hosts, const Style& style) {
  return style.all ? printable(compress_host_list(hosts.get<std::vector<std::string>>())) : hosts_text(hosts);
}

void write_changes(const Json& changes, const Style& style, std::ostream& out) {
  if (changes.empty()) out << "No change: the file in use groups the same hosts in the same way\n";
  Table table({"CHANGE", "FROM", "TO", "HOSTS"});
  for (std::size_t i = 0; i < changes.size() && (style.all || i < kMostRows); ++i) {
    const Json& change = changes[i];
    table.add({text_at(change, "kind"), text_at(change, "from"), text_at(change, "to"),
               hosts_cell(change.at("hosts"), style)});
  }
  table.write(style.colour, out);
  write_rest(changes.size(), style, out);
}

// Nothing here changes unless the topology does. Returns false if the changes were asked for instead.
bool begin_file(const Json& answer, const Style& style, std::ostream& out) {
  if (!answer.at("changes").is_null()) {
    write_changes(answer.at("changes"), style, out);
    return false;
  }
  out << "# Written by fabscope export slurm. Its --format json names each group's leaves, and what was left "
         "out.\n";
  const Json& left_out = answer.at("left_out");
  if (left_out.at("nameless_adapters") != 0)
    out << "# Some adapters name no host, so their hosts may be missing.\n";
  const auto is_misnamed = [](const Json& host) { return host.at("why") == "not_a_node_name"; };
  if (std::any_of(left_out.at("hosts").begin(), left_out.at("hosts").end(), is_misnamed))
    out << "# Some hosts are left out, since Slurm does not allow their names.\n";
  return true;
}

// Neither scontrol nor a shell gives any of these a meaning between double quotes.
std::string plain_reason(std::string text) {
  constexpr std::size_t kLongest = 200;
  constexpr std::string_view kMarks = " .,:/()+_%-";
  const auto is_odd = [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) == 0 && kMarks.find(c) == std::string_view::npos;
  };
  std::replace(text.begin(), text.end(), ';', ',');
  std::replace_if(text.begin(), text.end(), is_odd, '_');
  return text.substr(0, kLongest);
}

}  // namespace

void write_tree(const Json& answer, const Style& style, std::ostream& out) {
  if (!begin_file(answer, style, out)) return;
  for (const Json& item : answer.at("switches")) {
    const bool is_leaf = item.contains("nodes");
    out << fmt::format("SwitchName={} {}={}\n", text_at(item, "name"), is_leaf ? "Nodes" : "Switches",
                       text_at(item, is_leaf ? "nodes" : "children"));
  }
}

void write_blocks(const Json& answer, const Style& style, std::ostream& out) {
  if (!begin_file(answer, style, out)) return;
  for (const Json& item : answer.at("switches")) {
    if (item.contains("nodes"))
      out << fmt::format("BlockName={} Nodes={}\n", text_at(item, "name"), text_at(item, "nodes"));
  }
  out << fmt::format("BlockSizes={}\n",
                     fmt::join(answer.at("block_sizes").get<std::vector<std::size_t>>(), ","));
}

// Lists are quoted, as JSON's strings are YAML's too: a host called "007" or "no" stays text.
void write_yaml(const Json& answer, const Style& style, std::ostream& out) {
  if (!begin_file(answer, style, out)) return;
  out << "- topology: tree\n  cluster_default: true\n  tree:\n    switches:\n";
  for (const Json& item : answer.at("switches")) {
    const char* key = item.contains("nodes") ? "nodes" : "children";
    out << fmt::format("      - switch: {}\n        {}: {}\n", text_at(item, "name"), key,
                       item.at(key).dump());
  }
  out << fmt::format(
      "- topology: block\n  cluster_default: false\n  block:\n    block_sizes: {}\n    blocks:\n",
      answer.at("block_sizes").dump());
  for (const Json& item : answer.at("switches")) {
    if (item.contains("nodes"))
      out << fmt::format("      - block: {}\n        nodes: {}\n", text_at(item, "name"),
                         item.at("nodes").dump());
  }
}

void write_drain_table(const Json& answer, const Style& style, std::ostream& out) {
  const Json& hosts = answer.at("hosts");
  out << (hosts.empty() ? "No host" : counted(hosts.size(), "host")) << " to drain\n";
  // The hosts of one cause share a row.
  std::vector<std::pair<const Json*, Json>> rows;
  std::map<std::string, std::size_t> row_of;
  for (const Json& host : hosts) {
    const auto [found, added] =
        row_of.try_emplace(text_at(host, "status") + text_at(host, "reason"), rows.size());
    if (added) rows.emplace_back(&host, Json::array());
    rows[found->second].second.push_back(host.at("host"));
  }
  Table table({"STATUS", "HOSTS", "REASON"});
  for (std::size_t i = 0; i < rows.size() && (style.all || i < kMostRows); ++i)
    table.add({text_at(*rows[i].first, "status"), hosts_cell(rows[i].second, style),
               text_at(*rows[i].first, "reason")});
  table.write(style.colour, out);
  write_rest(rows.size(), style, out);
  if (!answer.at("unknown").empty())
    out << "Not listed, though some of their links could not be read: "
        << hosts_cell(answer.at("unknown"), style) << '\n';
  if (const Json& hostless = answer.at("adapters_without_host"); !hostless.empty())
    out << "Not listed: " << counted(hostless.size(), "adapter")
        << " with a bad link and no host's name; see fabscope status\n";
}

void write_drain_csv(const Json& answer, const Style&, std::ostream& out) {
  write_csv_row({"host", "status", "reason", "links"}, out);
  for (const Json& host : answer.at("hosts")) {
    write_csv_row({text_at(host, "host"), text_at(host, "status"), text_at(host, "reason"),
                   fmt::format("{}", fmt::join(host.at("links").get<std::vector<std::string>>(), " "))},
                  out);
  }
}

void write_scontrol(const Json& answer, const Style&, std::ostream& out) {
  for (const Json& host : answer.at("hosts")) {
    if (!is_node_name(text_at(host, "host"))) continue;
    out << fmt::format("update NodeName={} State=DRAIN Reason=\"fabscope: {}\"\n", text_at(host, "host"),
                       plain_reason(text_at(host, "reason")));
  }
}

void write_host_list(const Json& answer, const Style&, std::ostream& out) {
  std::vector<std::string> names;
  for (const Json& host : answer.at("hosts")) {
    if (is_node_name(text_at(host, "host"))) names.push_back(text_at(host, "host"));
  }
  if (!names.empty()) out << node_list(names) << '\n';
}

}  // namespace fabscope::query::slurm
