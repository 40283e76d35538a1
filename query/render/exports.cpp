#include "query/render/exports.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <ostream>
#include <pugixml.hpp>

#include "query/render/cells.h"

namespace fabscope::query {
namespace {

std::string dot_string(const std::string& text) {
  std::string escaped = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '&' ? "&amp;" : std::string(1, c);
  }
  return escaped + '"';
}

const char* dot_colour(const std::string& status) {
  if (status == "failed" || status == "flapping") return "red";
  if (status == "degraded") return "orange";
  return status == "healthy" ? "gray60" : "blue";
}

// An anonymous far end is drawn as a node of its own.
std::string node_id(const Json& link, const char* end) {
  return link.at(end).is_null() ? "unknown:" + text_at(link, "id") : text_at(link.at(end), "device");
}

std::map<std::string, Json> nodes_of(const Json& devices, const Json& links) {
  std::map<std::string, Json> nodes;
  for (const Json& device : devices) nodes.emplace(text_at(device, "id"), device);
  for (const Json& link : links) {
    for (const char* end : {"a", "b"}) {
      const auto [node, added] = nodes.try_emplace(node_id(link, end));
      if (added) node->second["name"] = link.at(end).is_null() ? "?" : text_at(link.at(end), "name");
    }
  }
  return nodes;
}

}  // namespace

void write_links_csv(const Json& links, std::ostream& out) {
  write_csv_row({"id",       "fabric",        "status", "a_device", "a_name", "a_port",    "a_label",
                 "b_device", "b_name",        "b_port", "b_label",  "width",  "lane_gbps", "speed",
                 "gbps",     "expected_gbps", "since",  "reasons",  "why",    "notes"},
                out);
  for (const Json& link : links) {
    std::vector<std::string> cells;
    for (const char* key : {"id", "fabric", "status"}) cells.push_back(text_at(link, key));
    for (const char* end : {"a", "b"}) {
      for (const char* key : {"device", "name", "port", "label"}) cells.push_back(text_at(link.at(end), key));
    }
    for (const char* key : {"width", "lane_gbps", "speed", "gbps", "expected_gbps", "since"})
      cells.push_back(text_at(link, key));
    cells.push_back(join_at(link.at("reasons"), "code", " "));
    cells.push_back(join_at(link.at("reasons"), "text", "; "));
    cells.push_back(join_at(link.at("notes"), "code", " "));
    write_csv_row(cells, out);
  }
}

void write_events_csv(const Json& events, std::ostream& out) {
  const std::vector<std::string> keys{"time", "kind", "status", "link", "text"};
  write_csv_row(keys, out);
  for (const Json& event : events) {
    std::vector<std::string> cells;
    cells.reserve(keys.size());
    for (const std::string& key : keys) cells.push_back(text_at(event, key.c_str()));
    write_csv_row(cells, out);
  }
}

void write_dot(const Json& devices, const Json& links, std::ostream& out) {
  out << "graph fabric {\n";
  for (const auto& [id, node] : nodes_of(devices, links)) {
    out << fmt::format("  {} [label={}, shape={}];\n", dot_string(id), dot_string(text_at(node, "name")),
                       text_at(node, "kind") == "switch" ? "box" : "ellipse");
  }
  for (const Json& link : links) {
    const std::string status = text_at(link, "status");
    out << fmt::format("  {} -- {} [id={}, taillabel={}, headlabel={}, color={}{}];\n",
                       dot_string(node_id(link, "a")), dot_string(node_id(link, "b")),
                       dot_string(text_at(link, "id")), dot_string(text_at(link.at("a"), "port")),
                       dot_string(text_at(link.at("b"), "port")), dot_colour(status),
                       status == "healthy" ? "" : ", penwidth=3, label=" + dot_string(status));
  }
  out << "}\n";
}

void write_graphml(const Json& devices, const Json& links, std::ostream& out) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("graphml");
  root.append_attribute("xmlns") = "http://graphml.graphdrawing.org/xmlns";
  const auto declare = [&](const char* owner, const char* type, std::initializer_list<const char*> keys) {
    for (const char* name : keys) {
      pugi::xml_node key = root.append_child("key");
      key.append_attribute("id") = name;
      key.append_attribute("for") = owner;
      key.append_attribute("attr.name") = name;
      key.append_attribute("attr.type") = type;
    }
  };
  const auto put = [](pugi::xml_node owner, const char* key, const std::string& value) {
    if (value.empty()) return;
    pugi::xml_node data = owner.append_child("data");
    data.append_attribute("key") = key;
    data.text() = value.c_str();
  };
  declare("node", "string", {"name", "kind", "host"});
  declare("edge", "string", {"fabric", "status", "a_port", "b_port", "why"});
  declare("edge", "double", {"gbps"});

  pugi::xml_node graph = root.append_child("graph");
  graph.append_attribute("edgedefault") = "undirected";
  for (const auto& [id, device] : nodes_of(devices, links)) {
    pugi::xml_node node = graph.append_child("node");
    node.append_attribute("id") = id.c_str();
    for (const char* key : {"name", "kind", "host"}) put(node, key, text_at(device, key));
  }
  for (const Json& link : links) {
    pugi::xml_node edge = graph.append_child("edge");
    edge.append_attribute("id") = text_at(link, "id").c_str();
    edge.append_attribute("source") = node_id(link, "a").c_str();
    edge.append_attribute("target") = node_id(link, "b").c_str();
    for (const char* key : {"fabric", "status", "gbps"}) put(edge, key, text_at(link, key));
    put(edge, "a_port", text_at(link.at("a"), "port"));
    put(edge, "b_port", text_at(link.at("b"), "port"));
    put(edge, "why", join_at(link.at("reasons"), "text", "; "));
  }
  document.save(out, "  ");
}

}  // namespace fabscope::query
