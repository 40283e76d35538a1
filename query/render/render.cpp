#include "query/render/render.h"

#include <nlohmann/json.hpp>
#include <ostream>

#include "graph/error.h"
#include "query/render/exports.h"
#include "query/render/incidents.h"
#include "query/render/text.h"
#include "query/repairs.h"

namespace fabscope::query {
namespace {

void write_links(const Json& answer, const Json& links, Format format, std::ostream& out) {
  const Json none = Json::array();
  const Json& devices = answer.contains("devices") ? answer.at("devices") : none;
  if (format == Format::json) out << answer << '\n';
  if (format == Format::csv) write_links_csv(links, out);
  if (format == Format::dot) write_dot(devices, links, out);
  if (format == Format::graphml) write_graphml(devices, links, out);
}

}  // namespace

void render_topology(const Json& answer, const Style& style, std::ostream& out) {
  if (style.format == Format::table) return write_topology_text(answer, style, out);
  write_links(answer, answer.at("links"), style.format, out);
}

void render_thing(const Json& answer, const Style& style, std::ostream& out) {
  const bool is_link = answer.at("thing") == "link";
  const bool is_incident = answer.at("thing") == "incident";
  if (style.format != Format::table)
    return write_links(answer,
                       is_link ? Json::array({answer}) : answer.at(is_incident ? "bad_links" : "links"),
                       style.format, out);
  if (is_incident) return write_incident_text(answer, style, out);
  if (!is_link) return write_device_text(answer, style, out);
  write_link_text(answer, style, out);
  write_repair_text(answer.value("repair", Json()), out);
}

void render_events(const Json& answer, const Style& style, std::ostream& out) {
  if (style.format == Format::table) return write_events_text(answer, style, out);
  if (style.format == Format::csv) return write_events_csv(answer.at("items"), out);
  if (style.format != Format::json) throw Error("events are no graph: use --format table, json or csv");
  out << answer << '\n';
}

}  // namespace fabscope::query
