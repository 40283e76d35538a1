#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "probes/formats/dumps/draft.h"
#include "probes/formats/dumps/formats.h"
#include "probes/formats/dumps/lines.h"
#include "probes/infiniband/nodes.h"

namespace fabscope::dumps {
namespace {

constexpr std::array<std::pair<std::string_view, Kind>, 4> kNodeWords{
    {{"Switch", Kind::network_switch}, {"Ca", Kind::adapter}, {"Hca", Kind::adapter}, {"Rt", Kind::router}}};
constexpr std::array<std::string_view, 10> kRecordStarts{
    "Switch", "Ca", "Hca", "Rt", "vendid=", "devid=", "sysimgguid=", "switchguid=", "caguid=", "rtguid="};

// Takes `Switch 36` from `Switch 36 "S-..."`.
std::optional<Kind> take_node_word(Fields& fields) {
  for (const auto& [word, kind] : kNodeWords) {
    if (fields.take(word))
      return fields.number() && fields.rest().starts_with('"') ? std::optional(kind) : std::nullopt;
  }
  return std::nullopt;
}

struct NodeName {
  std::string id;  // empty for a GUID of zero, which identifies nothing
  Kind kind = Kind::unknown;
  std::string_view label;
};

// "S-0002c90300100000", or in ibsim's files any name.
NodeName parse_node_name(std::string_view text) {
  const Kind kind = text.starts_with("S-")   ? Kind::network_switch
                    : text.starts_with("H-") ? Kind::adapter
                    : text.starts_with("R-") ? Kind::router
                                             : Kind::unknown;
  const auto guid = parse_hex(kind == Kind::unknown ? "" : text.substr(2));
  if (!guid) return {fmt::format("name:{}", text), Kind::unknown, text};
  return {*guid == 0 ? "" : infiniband::guid_id(*guid), kind};
}

// "[3]", then any of "[ext 7]", ibdiagnet's "(1/2/1)" and an adapter's "(port GUID)".
struct PortName {
  std::uint64_t number = 0;
  std::string_view label;
  std::optional<std::uint64_t> guid;
};

std::optional<PortName> take_port_name(Fields& fields, bool has_guid) {
  const auto number = parse_number(trim(fields.between('[', ']').value_or("")));
  if (!number || *number > kMaxPortNumber) return std::nullopt;
  PortName name{*number};
  while (true) {
    if (const auto external = fields.between('[', ']')) {
      name.label = external->substr(external->rfind(' ') + 1);
    } else if (const auto text = fields.between('(', ')')) {
      const bool is_guid = has_guid && !fields.rest().starts_with('(');
      if (is_guid) name.guid = parse_hex(*text);
      if (!is_guid) name.label = *text;
    } else {
      return name;
    }
  }
}

// The first "lid 42" of some words.
std::optional<std::uint16_t> lid_among(std::string_view words) {
  Fields fields(words);
  for (std::string_view word = fields.word(); !word.empty(); word = fields.word()) {
    if (word == "lid") return unicast_lid(fields.number());
  }
  return std::nullopt;
}

class TopologyParser {
 public:
  explicit TopologyParser(std::string_view text) : lines_(text) {}

  Reading read() {
    while (lines_.next()) {
      const std::string_view line = lines_.text();
      if (line.empty()) continue;
      if (lines_.unfinished()) check_last_line(line);
      Fields fields(line);
      if (line.front() == '[') {
        if (is_port_line(line)) read_port(fields);
      } else if (line.front() == '#') {
        read_comment(line);
      } else if (const auto kind = take_node_word(fields)) {
        read_node(fields, *kind);
      } else if (!read_attribute(line)) {
        draft_.take_timeout(line);
      }
    }
    if (node_ && node_->ports.empty()) {
      draft_.set_incomplete(
          {"cut_short", fmt::format("it ends before the ports of {}", in_quotes(node_->name))});
    }
    return draft_.finish(/*lists_down_ports=*/false);
  }

 private:
  // Shell prompts and job notices begin with a bracket too.
  bool is_port_line(std::string_view line) const {
    Fields fields(line);
    if (!node_ || !fields.take("[")) return false;
    if (fields.rest().empty()) return true;
    return fields.number() && !fields.take("]+") && !fields.take("]-") && !fields.take(":") &&
           !fields.take("-");
  }

  // A record ends with a port line, so a file that stops in any other part of one was cut.
  void check_last_line(std::string_view line) const {
    for (const std::string_view start : kRecordStarts) {
      const bool is_word = !start.ends_with('=') && line.size() > start.size();
      const bool begins = line.starts_with(start) && (!is_word || Fields(line.substr(start.size())).number());
      if (begins || start.starts_with(line)) throw lines_.cut_short();
    }
  }

  void read_comment(std::string_view line) {
    Fields fields(line.substr(1));
    if (fields.take("Topology file: generated on")) {
      if (nodes_ > 0) throw lines_.second_dump("Topology file");
      ++headers_;
      draft_.set_time(parse_time(fields.rest(), "%a %b %d %H:%M:%S %Y"), /*lacks_zone=*/true);
    } else if (fields.take("Running timestamp") && fields.take(":")) {
      ++headers_;
      draft_.set_time(parse_ibdiagnet_time(fields.rest()));
    } else if (fields.take("Initiated from node")) {
      draft_.set_origin(infiniband::guid_id(parse_hex(fields.word()).value_or(0)));
    }
  }

  bool read_attribute(std::string_view line) {
    Fields fields(line);
    if (fields.take("vendid=")) {
      vendor_ = fields.guid();
    } else if (fields.take("devid=")) {
      product_ = fields.guid();
    } else if (fields.take("switchguid=") && fields.guid()) {
      switch_port_guid_ = parse_hex(fields.between('(', ')').value_or(""));
    } else {
      return false;
    }
    return true;
  }

  void read_node(Fields& fields, Kind kind) {
    const auto quoted_name = fields.between('"', '"');
    if (!quoted_name) throw lines_.malformed("a node's name in quotes");
    const NodeName name = parse_node_name(*quoted_name);
    const std::string_view description = fields.outermost('"').value_or(name.label);
    switch_lid_ = kind == Kind::network_switch ? lid_among(fields.rest()) : std::nullopt;
    if (name.id.empty()) {
      draft_.report_zero_guid(description);
      discarded_ = {.kind = kind};
      node_ = &discarded_;
    } else {
      ++nodes_;
      if (draft_.is_described(name.id)) take_repeat(name.id, description);
      node_ = &draft_.describe(name.id, kind, description);
    }
    if (vendor_ && product_) node_->model = infiniband::model_name(*vendor_, *product_);
    infiniband::add_port_guid(*node_, switch_port_guid_.value_or(0));
    vendor_ = product_ = switch_port_guid_ = std::nullopt;
  }

  void take_repeat(const std::string& id, std::string_view description) {
    // A fabric may have some cloned cards, and a second dump repeats all.
    const int most_clones = std::min(std::max(8, nodes_ / 100), nodes_ / 3);
    if (headers_ > 1 || ++repeats_ > most_clones) throw lines_.second_dump(description);
    draft_.set_incomplete(
        {"duplicate_guid", fmt::format("two nodes have the GUID of {}", in_quotes(description)), id});
  }

  void read_port(Fields& fields) {
    const auto own = take_port_name(fields, node_->kind != Kind::network_switch);
    const auto quoted_name = own ? fields.between('"', '"') : std::nullopt;
    const NodeName far = parse_node_name(quoted_name.value_or(""));
    const auto far_port =
        quoted_name ? take_port_name(fields, far.kind != Kind::network_switch) : std::nullopt;
    if (!far_port)
      throw lines_.malformed(R"(a port line such as [1] "S-0002c90300100000"[3], with ports up to 255)");

    Port& port = draft_.add_port(*node_, own->number, PortState::up);
    port.label = own->label;
    infiniband::add_port_guid(*node_, own->guid.value_or(0));
    // After the description comes the far end's.
    const bool has_own_lid =
        node_->kind != Kind::network_switch && fields.rest().find(" lmc ") < fields.rest().find('"');
    port.lid = has_own_lid ? lid_among(fields.rest()) : switch_lid_;
    const std::string_view description = fields.outermost('"').value_or(far.label);
    for (std::string_view word = fields.word(); !word.empty(); word = fields.word()) {
      const std::size_t x = word.find_first_not_of("0123456789");
      if (x > 0 && x != std::string_view::npos && (word[x] == 'x' || word[x] == 'X')) {
        set_rate(port, word, word.substr(x + 1));
        break;
      }
    }
    if (lines_.unfinished() && saw_rate_ && !port.rate.lane_gbps && port.speed.size() < 3)
      throw lines_.cut_short();
    saw_rate_ |= port.rate.width.has_value();
    if (far.id.empty()) return;
    port.remote = {far.id, std::to_string(far_port->number)};
    draft_.mention(far.id, far.kind, description);
  }

  Lines lines_;
  Draft draft_;
  Device* node_ = nullptr;
  Device discarded_;
  std::optional<std::uint64_t> vendor_;
  std::optional<std::uint64_t> product_;
  std::optional<std::uint64_t> switch_port_guid_;
  std::optional<std::uint16_t> switch_lid_;
  int headers_ = 0;
  int nodes_ = 0;
  int repeats_ = 0;
  bool saw_rate_ = false;
};

}  // namespace

bool is_ibnetdiscover_line(std::string_view line) {
  Fields fields(line);
  return take_node_word(fields).has_value();
}

Reading read_ibnetdiscover(std::string_view text) { return TopologyParser(text).read(); }

}  // namespace fabscope::dumps
