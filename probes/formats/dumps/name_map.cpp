#include "probes/formats/dumps/name_map.h"

#include "base/ranges.h"
#include "probes/formats/dumps/lines.h"
#include "probes/infiniband/nodes.h"

namespace fabscope {
namespace {

// As infiniband-diags write it, or as ibnetdiscover prints it: "H-0002c90400000010".
std::optional<std::uint64_t> take_guid(dumps::Fields& fields) {
  if (const auto guid = fields.guid()) return guid;
  const bool prefixed = fields.take("H-") || fields.take("S-") || fields.take("R-");
  const std::string_view word = fields.word();
  constexpr std::size_t kGuidDigits = 16;
  return prefixed || word.size() == kGuidDigits ? parse_hex(word) : parse_number(word);
}

}  // namespace

NameMap read_name_map(std::string_view text) {
  NameMap names;
  for (dumps::Lines lines(text); lines.next();) {
    if (lines.text().empty() || lines.text().starts_with('#')) continue;
    dumps::Fields fields(lines.text());
    const auto guid = take_guid(fields);
    if (!guid) throw lines.error("expected a GUID and a name, found " + in_quotes(lines.text()));
    if (!fields.take(",")) fields.take(";");
    const auto quoted_name = fields.between('"', '"');
    if (!quoted_name && fields.rest().starts_with('"'))
      throw lines.error("the name's closing quote is missing");
    const std::string_view name =
        trim(quoted_name.value_or(fields.rest().substr(0, fields.rest().find('#'))));
    if (!name.empty()) names[infiniband::guid_id(*guid)] = name;
  }
  return names;
}

void apply_name_map(const NameMap& names, Snapshot& snapshot) {
  for (Device& device : snapshot.devices) {
    const std::string* name = value_at(names, device.id);
    for (const std::string& alias : device.aliases) {
      if (!name) name = value_at(names, alias);
    }
    if (!name) continue;
    device.name = *name;
    if (std::string host = infiniband::host_of(device.name); device.kind == Kind::adapter && !host.empty()) {
      device.host = host;
    }
  }
}

}  // namespace fabscope
