#include "probes/ethernet/lldp.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/port_names.h"
#include "probes/formats/files/content.h"

// `-f json0` wraps every element in an array and every text in {"value": ...}. `-f json` leaves out both
// where it can, and turns a name into a key.

namespace fabscope::ethernet {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxText = 255;  // of an LLDP field

std::vector<const Json*> elements(const Json& node) {
  if (!node.is_array()) return node.is_null() ? std::vector<const Json*>{} : std::vector{&node};
  return mapped(node, [](const Json& element) { return &element; });
}

const Json& first(const Json& node) { return node.is_array() && !node.empty() ? node.front() : node; }

// Null if absent.
const Json& member(const Json& node, const char* key) {
  static const Json kNull;
  const auto found = first(node).find(key);
  return found != first(node).end() ? *found : kNull;
}

std::string text_of(const Json& node) {
  const Json& value = first(node).is_object() ? member(node, "value") : first(node);
  return value.is_string()   ? one_line(value.get_ref<const std::string&>())
         : value.is_number() ? value.dump()
                             : "";
}

bool is_mac(const Json& id) { return text_of(member(id, "type")) == "mac"; }
std::string id_of(const Json& id) { return is_mac(id) ? lower(text_of(id)) : text_of(id); }

bool has_enabled(const Json& chassis, std::string_view type) {
  const auto capabilities = elements(member(chassis, "capability"));
  return std::ranges::any_of(capabilities, [&](const Json* capability) {
    const Json& enabled = member(*capability, "enabled");
    return text_of(member(*capability, "type")) == type && (enabled == true || enabled == "on");
  });
}

Neighbour neighbour_of(const std::string& interface, const Json& entry) {
  const Json* chassis = &first(member(entry, "chassis"));
  std::string name = text_of(member(*chassis, "name"));
  if (text_of(member(*chassis, "id")).empty() && chassis->is_object() && chassis->size() == 1) {
    name = one_line(chassis->begin().key());
    chassis = &chassis->front();
  }
  const Json& port = member(entry, "port");
  Neighbour neighbour{.interface = interface,
                      .protocol = text_of(member(entry, "via")),
                      .chassis_id = id_of(member(*chassis, "id")),
                      .name = name,
                      .description = text_of(member(*chassis, "descr")),
                      .port_id = id_of(member(port, "id")),
                      .port_id_is_mac = is_mac(member(port, "id")),
                      .port_description = text_of(member(port, "descr"))};
  neighbour.is_station =
      is_station(neighbour,
                 {.forwards = has_enabled(*chassis, "Bridge") || has_enabled(*chassis, "Router"),
                  .station = has_enabled(*chassis, "Station")},
                 /*is_heard_by_switch=*/false);
  return neighbour;
}

Json parse(std::string_view text) {
  if (text.size() > kMaxBytes) throw too_large(kMaxBytes, " for lldpctl's output");
  const std::size_t start = find_lldp_json(text);
  if (start == std::string_view::npos) throw Error("is not the JSON of lldpctl");
  const std::string valid = utf8::replace_invalid(text.substr(start));
  const auto line_at = [&](std::size_t offset) {
    return 1 + std::ranges::count(text.substr(0, start), '\n') +
           std::ranges::count(valid.substr(0, offset), '\n');
  };
  std::istringstream stream(valid);
  Json document;
  try {
    stream >> document;  // which stops before a prompt that follows
  } catch (const Json::parse_error& error) {
    throw Error(fmt::format("line {}: lldpctl's JSON is {}", line_at(error.byte - 1),
                            error.byte > trim(valid).size() ? "cut short" : "malformed"));
  } catch (const Json::exception&) {
    throw Error("lldpctl's JSON has a number out of range");
  }
  if (const std::size_t second = valid.find("\"lldp\"", stream.tellg()); second != std::string::npos)
    throw Error(fmt::format("line {}: a second output of lldpctl; a file holds one host's", line_at(second)));
  return document;
}

}  // namespace

std::string one_line(std::string_view text) {
  std::string line(text.substr(0, kMaxText));
  const auto is_gap = [](char c) { return c == '\0' || c == '\t' || c == '\r' || c == '\n'; };
  std::ranges::replace_if(line, is_gap, ' ');
  return printable(trim(line));
}

// A host that runs containers calls itself a bridge and a router, as a switch that runs Linux does, and lldpd
// gives the kernel's version for both. Only the names of their interfaces differ.
bool is_station(const Neighbour& neighbour, Capabilities capabilities, bool is_heard_by_switch) {
  const std::string& interface = neighbour.port_id_is_mac ? neighbour.port_description : neighbour.port_id;
  const bool runs_linux = neighbour.description.find(" SMP ") != std::string::npos;
  if (interface.starts_with("swp") || (runs_linux && is_front_panel_name(interface))) return false;
  if (capabilities.station) return true;
  // A card's own firmware says nothing but its address.
  if (!runs_linux)
    return is_heard_by_switch && neighbour.port_id_is_mac && neighbour.name.empty() && !capabilities.forwards;
  return is_heard_by_switch || (neighbour.port_id_is_mac && !capabilities.forwards) ||
         is_host_interface_name(interface);
}

std::size_t find_lldp_json(std::string_view text) {
  constexpr std::size_t kLongestPreamble = 4096;
  const std::string_view head = text.substr(0, kLongestPreamble);
  const std::size_t key = head.find("\"lldp\"");
  const std::size_t brace = key == std::string_view::npos ? key : head.rfind('{', key);
  if (brace == std::string_view::npos || !trim(head.substr(brace + 1, key - brace - 1)).empty())
    return std::string_view::npos;
  // Not a part of some other document.
  const std::string_view before = trim(head.substr(0, brace));
  return before.starts_with('{') ? std::string_view::npos : brace;
}

std::vector<Neighbour> parse_lldp(std::string_view text) {
  const Json document = parse(text);
  const Json& lldp = member(document, "lldp");
  if (!lldp.is_structured()) throw Error("'lldp' must be an object or an array");
  std::vector<Neighbour> neighbours;
  const auto add = [&](const std::string& interface, const Json& entry) {
    if (interface.empty() || !entry.is_object())
      throw Error(
          fmt::format("interface {} of lldpctl's JSON has no name or no fields", neighbours.size() + 1));
    neighbours.push_back(neighbour_of(interface, entry));
  };
  for (const Json* entry : elements(member(lldp, "interface"))) {
    if (!entry->is_object() || entry->contains("via") || member(*entry, "name").is_string()) {
      add(text_of(member(*entry, "name")), *entry);
      continue;
    }
    for (const auto& named : entry->items()) add(one_line(named.key()), named.value());
  }
  return neighbours;
}

}  // namespace fabscope::ethernet
