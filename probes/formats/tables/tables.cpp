#include "probes/formats/tables/tables.h"

#include <fmt/format.h>

#include "base/text.h"
#include "probes/formats/dumps/lines.h"
#include "probes/formats/dumps/plain.h"
#include "probes/formats/files/budget.h"
#include "probes/infiniband/nodes.h"

namespace fabscope {
namespace {

using dumps::Fields;
using dumps::Lines;

constexpr std::string_view kRangeHeading = "Unicast lids [";
constexpr std::string_view kFdbsHeading = "ucast_routes: Switch";
constexpr std::string_view kGroupHeading = "GROUP PKey:";
constexpr std::uint64_t kLastLid = 0xbfff;
constexpr std::size_t kMostBlocks = 2'000'000;
constexpr std::size_t kMostMemberships = 2'000'000;

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::optional<std::uint64_t> hex_after(std::string_view line, std::string_view mark) {
  const std::size_t place = line.find(mark);
  return place == std::string_view::npos ? std::nullopt : Fields(line.substr(place + mark.size())).guid();
}

bool is_of_adaptive_routing(std::string_view name) {
  if (name.ends_with(".gz")) name.remove_suffix(3);
  return name.ends_with(".far") || name.ends_with(".ar");
}

// ibdiagnet writes the file's header on any fabric.
bool names_a_switch(std::string_view text) {
  for (Lines lines(text); lines.next();) {
    if (!lines.text().starts_with('#') && has(lines.text(), "0x")) return true;
  }
  return false;
}

// Unicast lids [0x0-0x91] of switch Lid 56 guid 0x0008f105001084fa (leaf1):
// 0x0001 018 : (Channel Adapter portguid 0x0002c9030002da23: 'gpu1 HCA-1')
// 134 valid lids dumped
//
// dump_ucast_routes: Switch 0x0002c90300100000
// 0x0001 : 001  : 01   : yes
class TableParser {
 public:
  TableParser(std::string_view text, SavedTables& saved) : lines_(text), saved_(saved) {}

  void read() {
    while (lines_.next()) {
      const std::string_view line = lines_.text();
      if (line.starts_with("0x") || line.starts_with("0X")) {
        if (open_) read_entry();
      } else if (has(line, kRangeHeading) || has(line, kFdbsHeading)) {
        read_heading();
      } else if (open_) {
        read_other(lower(line));
      }
    }
    require_closed();
  }

 private:
  void require_closed() const {
    if (open_ && has_range_)
      throw lines_.error(fmt::format("the table of {} is cut short: it has no closing count", id_));
  }

  void read_heading() {
    require_closed();
    const std::string_view line = lines_.text();
    has_range_ = has(line, kRangeHeading);
    const auto guid = hex_after(line, has_range_ ? " guid " : kFdbsHeading);
    std::optional<std::uint64_t> first = 0;
    std::optional<std::uint64_t> last = 0;
    if (has_range_) {
      const std::string_view range = Fields(line.substr(line.find(kRangeHeading) + kRangeHeading.size() - 1))
                                         .between('[', ']')
                                         .value_or("");
      first = parse_number(range.substr(0, range.find('-')));
      last = parse_number(range.substr(range.find('-') + 1));
    }
    if (!guid || !first || !last || *first > *last || *last > kLastLid)
      throw lines_.malformed("the heading of a forwarding table, with its LIDs and its switch's GUID");
    id_ = infiniband::guid_id(*guid);
    open_ =
        &(saved_.switches[id_] = {{}, static_cast<std::uint16_t>(*first), static_cast<std::uint16_t>(*last)});
    next_block_ = *first / kLidsInBlock;
    entries_ = 0;
    extend_to(*last);
  }

  // A LID that a table does not list has no route.
  void extend_to(std::uint64_t lid) {
    for (; next_block_ <= lid / kLidsInBlock; ++next_block_) {
      hold_to(++blocks_, kMostBlocks, "blocks of forwarding tables");
      open_->table.blocks[static_cast<std::uint16_t>(next_block_)].fill(kNoRoute);
    }
  }

  void read_entry() {
    Fields fields(lines_.text());
    const auto lid = fields.guid();
    const bool has_colon = fields.take(":");
    const bool is_unreachable = fields.take("UNREACHABLE");
    const auto port = is_unreachable ? kNoRoute : fields.number();
    const bool ends_well =
        is_unreachable || fields.take(":") || fields.take("#") || (has_range_ && fields.rest().empty());
    if (!lid || *lid > kLastLid || !port || *port > kNoRoute || has_colon == has_range_ || !ends_well)
      throw lines_.malformed("a LID and a port of a forwarding table");
    if (!has_range_) {
      open_->last = std::max(open_->last, static_cast<std::uint16_t>(*lid));
      extend_to(*lid);
    }
    if (*lid < open_->first || *lid > open_->last)
      throw lines_.malformed("a LID in the range of the table's heading");
    open_->table.blocks.at(static_cast<std::uint16_t>(*lid / kLidsInBlock))[*lid % kLidsInBlock] =
        static_cast<std::uint8_t>(*port);
    ++entries_;
    if (*lid < saved_.guids.size() && saved_.guids[*lid] != 0) return;
    if (const auto guid = hex_after(fields.rest(), "portguid ")) {
      saved_.guids.resize(std::max<std::size_t>(saved_.guids.size(), *lid + 1));
      saved_.guids[*lid] = *guid;
    }
  }

  void read_other(const std::string& line) {
    if (line.ends_with("lids dumped")) {
      // OpenSM's own dump lacks the word, and gives its highest LID there.
      if (has(line, "valid") && Fields(line).number() > entries_)
        throw lines_.error(fmt::format("the table of {} has lost lines: it has {}, and ends with {}", id_,
                                       counted(entries_, "LID"), in_quotes(lines_.text())));
      open_ = nullptr;
    } else if (line.starts_with("plft_num")) {
      // The first of a switch's private tables is its usual one.
      if (!line.ends_with(" 0")) open_ = nullptr;
    } else if (line.starts_with("subnget") || has(line, "iberror")) {
      throw lines_.error(
          fmt::format("the tool could not read the table of {}: {}", id_, in_quotes(lines_.text())));
    } else if (!line.empty() && !line.starts_with('#') && !line.starts_with("lid") &&
               !line.starts_with("port") && !line.starts_with("ibwarn") && (has_range_ || has(line, " : "))) {
      throw lines_.malformed("a LID and a port of a forwarding table");
    }
  }

  Lines lines_;
  SavedTables& saved_;
  SavedTables::Switch* open_ = nullptr;
  std::string id_;
  bool has_range_ = false;  // else it is an .fdbs file, whose tables have no closing line either
  std::size_t next_block_ = 0;
  std::size_t blocks_ = 0;
  std::size_t entries_ = 0;  // of the open table
};

// GROUP PKey:0x7fff Hosts:272
//   Full gpu1/mlx5_8/B134D0F0/0/0/1 lid=0x0001 guid=0x5c25730300d0b112 dev=4129
void read_partitions(std::string_view text, SavedTables& saved) {
  constexpr std::uint64_t kFull = 0x8000;
  std::optional<std::uint64_t> key;
  std::size_t expected = 0;
  Lines lines(text);
  while (lines.next()) {
    const std::string line = lower(lines.text());
    Fields fields(line);
    if (fields.take(lower(kGroupHeading))) {
      key = fields.guid();
      if (!key || *key > 0xffff) throw lines.malformed("a partition's key");
      expected = saved.members.size() + (fields.take("hosts:") ? fields.number().value_or(0) : 0);
    } else if (line.starts_with("# file closed")) {
      expected = 0;
    } else if (key && has(line, " lid=")) {
      const std::string_view word = fields.word();
      const bool is_full = word == "full" || word == "both";
      const auto lid = hex_after(line, " lid=");
      const auto guid = hex_after(line, " guid=");
      if (!lid || *lid > kLastLid || !guid ||
          !(is_full || word.starts_with("lim") || word.starts_with("part")))
        throw lines.malformed("a member of a partition: Full or Limited, its name, LID and GUID");
      saved.members.push_back({*guid, static_cast<std::uint16_t>(*lid),
                               static_cast<std::uint16_t>((*key & ~kFull) | (is_full ? kFull : 0))});
      hold_to(saved.members.size(), kMostMemberships, "members of partitions");
    }
  }
  if (saved.members.size() < expected)
    throw lines.error("the file is cut short: its last partition lacks members");
}

}  // namespace

bool holds_tables(std::string_view name, std::string_view text) {
  if (is_of_adaptive_routing(name)) return true;
  // Virtual ports are not in the topology.
  if (text.starts_with('{') || has(name, ".vports_pkey")) return false;
  return has(text, kRangeHeading) || has(text, kFdbsHeading) || has(text, kGroupHeading);
}

SavedTables read_tables(const std::string& name, std::string_view text) {
  const std::string cleaned = dumps::is_plain(text) ? "" : dumps::plain(text);
  if (!cleaned.empty()) text = cleaned;
  SavedTables saved{name};
  if (is_of_adaptive_routing(name)) {
    saved.is_adaptive = names_a_switch(text);
    return saved;
  }
  try {
    TableParser(text, saved).read();
    if (has(text, kGroupHeading)) read_partitions(text, saved);
  } catch (const Error& error) {
    return {.label = name, .flaw = error.what()};
  }
  return saved;
}

}  // namespace fabscope
