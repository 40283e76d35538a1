#include "probes/formats/plans/dot.h"

#include <boost/graph/graphviz.hpp>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/formats/files/rows.h"
#include "probes/formats/plans/dot_text.h"

namespace fabscope::plans {
namespace {

// Boost's public read_graphviz drops the ports, which its parser keeps.
namespace graphviz = boost::read_graphviz_detail;

PlannedEnd end_of_edge(const graphviz::node_and_port& node, const std::string* port_attribute) {
  PlannedEnd end{node.name, port_attribute ? *port_attribute : ""};
  if (!node.location.empty()) {
    end.port = node.location.front();
    // After a second colon comes a point of the compass, or the channel of "et-0/0/1:2".
    if (node.location.size() > 1 && parse_number(node.location.back()))
      end.port += ":" + node.location.back();
  } else if (const std::size_t colon = node.name.find(':'); end.port.empty() && colon != std::string::npos) {
    end = {node.name.substr(0, colon), node.name.substr(colon + 1)};
  }
  return {printable(trim(end.device)), printable(trim(end.port))};
}

}  // namespace

Plan read_dot(std::string_view text) {
  const PlainDot plain = plain_dot(text);
  graphviz::parser_result graph;
  try {
    graphviz::parse_graphviz_from_string(plain.text, graph, false);
  } catch (const boost::graph_exception& error) {
    const std::string place =
        graph.edges.empty() ? "before its first cable"
                            : fmt::format("after the cable on line {}", plain.lines[graph.edges.size() - 1]);
    throw Error(fmt::format("is no valid DOT {}: {}", place, in_quotes(error.what())));
  }
  Plan plan;
  bool names_a_port = false;
  for (const graphviz::edge_info& edge : graph.edges) {
    const Row row{plain.lines[plan.rows.size()],
                  {end_of_edge(edge.source, value_at(edge.props, "tailport")),
                   end_of_edge(edge.target, value_at(edge.props, "headport"))}};
    for (const PlannedEnd& end : row.ends) {
      if (end.device.empty()) throw error_on_line(row.line, "a device has no name");
      names_a_port = names_a_port || !end.port.empty();
    }
    plan.rows.push_back(row);
  }
  if (!names_a_port)
    throw Error(R"(is a graph in which no edge names a port, as in "leaf1":"swp49" -- "spine1":"swp1")");
  return plan;
}

}  // namespace fabscope::plans
