#include "base/ranges.h"
#include "probes/formats/dumps/draft.h"
#include "probes/formats/dumps/formats.h"
#include "probes/formats/dumps/lines.h"
#include "probes/infiniband/nodes.h"

// CA 134 1 0x7cfe9003003b4bde 4x EDR - SW 1719 10 0x7cfe9003009ce5b0 ( 'o0001 HCA-1' - 'leaf1' )
// SW 2052 37 0x506b4b03005c2740 4x ???                                 'leaf2'

namespace fabscope::dumps {
namespace {

struct ListedPort {
  Kind kind = Kind::unknown;
  std::uint64_t port = 0;
  std::uint64_t guid = 0;  // of the port: this format has no node GUIDs
  std::uint64_t lid = 0;
};

std::optional<Kind> take_kind(Fields& fields) {
  if (fields.take("SW")) return Kind::network_switch;
  if (fields.take("CA")) return Kind::adapter;
  if (fields.take("RT")) return Kind::router;
  return std::nullopt;
}

std::optional<ListedPort> take_endpoint(Fields& fields) {
  const auto kind = take_kind(fields);
  const auto lid = kind ? fields.number() : std::nullopt;
  const auto port = lid ? fields.number() : std::nullopt;
  const auto guid = port && *port <= kMaxPortNumber ? fields.guid() : std::nullopt;
  if (!guid) return std::nullopt;
  return ListedPort{*kind, *port, *guid, *lid};
}

void read_line(const Lines& lines, Draft& draft) {
  Fields fields(lines.text());
  const auto own = take_endpoint(fields);
  const std::string_view width = fields.word();
  const std::string_view speed = fields.word();
  const bool cabled = fields.take("- ");
  const ListedPort far = cabled ? take_endpoint(fields).value_or(ListedPort{}) : ListedPort{};
  const bool closed = fields.rest().ends_with(')');
  const auto quoted_names = fields.outermost('\'');
  // A name that has lost its quotes, on a line that is otherwise whole, is still a name.
  const bool bare_name =
      !cabled && !quoted_names && fields.rest().size() > 1 && !fields.rest().starts_with('\'');
  const std::string_view names = quoted_names.value_or(fields.rest());
  const std::size_t middle = cabled ? names.find("' - '") : names.size();
  if (!own || (cabled && (far.kind == Kind::unknown || !closed || middle == std::string_view::npos)) ||
      (!quoted_names && !bare_name)) {
    throw lines.malformed(
        "a line of ibnetdiscover -p: type, LID, port, GUID, width, speed, the far end, names");
  }
  if (own->guid == 0) return draft.report_zero_guid(names.substr(0, middle));

  Device& device = draft.describe(infiniband::guid_id(own->guid), own->kind, names.substr(0, middle));
  if (own->kind == Kind::network_switch && contains(device.ports, std::to_string(own->port), &Port::port))
    throw lines.second_dump(names.substr(0, middle));
  Port& port = draft.add_port(device, own->port, cabled ? PortState::up : PortState::down);
  port.lid = unicast_lid(own->lid);
  if (!cabled) return;  // the rate of a port with no cable means nothing
  set_rate(port, width, speed);
  if (far.guid == 0) return;
  port.remote = {infiniband::guid_id(far.guid), std::to_string(far.port)};
  draft.mention(port.remote->device, far.kind, names.substr(middle + 5));
}

}  // namespace

bool is_ports_line(std::string_view line) {
  Fields fields(line);
  return take_endpoint(fields).has_value();
}

Reading read_ibnetdiscover_ports(std::string_view text) {
  Draft draft;
  for (Lines lines(text); lines.next();) {
    Fields fields(lines.text());
    if (take_kind(fields) && (fields.number() || (lines.unfinished() && fields.rest().empty()))) {
      read_line(lines, draft);
    } else {
      draft.take_timeout(lines.text());
    }
  }
  draft.join_cards();
  return draft.finish(/*lists_down_ports=*/true);
}

}  // namespace fabscope::dumps
