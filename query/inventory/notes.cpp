#include "query/inventory/notes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"

namespace fabscope::query::inventory {
namespace {

using Items = std::vector<api::InventoryItem*>;

// Each field by its length and then its digits. That orders decimal and hexadecimal fields alike, and
// 28.39.0100 is 28.39.100. Only the numbers count in a switch's, such as 4.28.10.1M, 9.3(10) or 21.4R3-S5.
using Version = std::vector<std::pair<std::size_t, std::string>>;

Version version_of(const api::InventoryItem& item) {
  std::string text = lower(item.firmware);
  if (name_of(item.kind) == name_of(Kind::network_switch))
    std::ranges::replace_if(
        text, [](char c) { return c < '0' || c > '9'; }, '.');
  Version version;
  for (std::size_t from = 0; from < text.size();) {
    const std::size_t to = std::min(text.find_first_of("._- ", from), text.size());
    from = std::min(text.find_first_not_of('0', from), to);
    version.emplace_back(to - from, text.substr(from, to - from));
    from = to + 1;
  }
  return version;
}

// All are of one part, or else of one chip on boards that are not known and may each have their own releases.
void compare_firmware(const Items& items, const std::string& chip) {
  std::map<Version, Items> by_version;
  for (api::InventoryItem* item : items) by_version[version_of(*item)].push_back(item);
  const Items& newest = by_version.rbegin()->second;
  const Items* usual = &newest;
  for (const auto& [version, alike] : by_version) {
    if (alike.size() >= usual->size()) usual = &alike;
  }
  const std::string& part = items.front()->part;
  for (const auto& [version, alike] : by_version) {
    const bool is_behind = !part.empty() && &alike != &newest;
    if (!is_behind && &alike == usual) continue;
    const Items& others = is_behind ? newest : *usual;
    const std::string where = fmt::format("{}, which is on {} of the {} {}", others.front()->firmware,
                                          others.size(), items.size(), part.empty() ? chip : part);
    for (api::InventoryItem* item : alike) {
      item->notes.push_back(
          {is_behind ? api::InventoryCode::firmware_differs : api::InventoryCode::firmware_unusual,
           part.empty() ? fmt::format("firmware {} is not {}; its board is not known, and may be another",
                                      item->firmware, where)
                        : fmt::format("firmware {} is {} than {}", item->firmware,
                                      is_behind ? "older" : "newer", where)});
    }
  }
}

}  // namespace

void add_notes(std::vector<Entry>& entries) {
  std::map<std::tuple<api::InventoryKind, std::string, std::string, std::string>, Items> by_part;
  std::map<std::string, Items> by_name;
  for (Entry& entry : entries) {
    api::InventoryItem& item = entry.item;
    if (!item.seen || !entry.is_own) continue;
    const bool is_module = item.kind == api::InventoryKind::module;
    // All virtual functions give one chip, and only the first number of their firmware tells the real one.
    const std::string family = item.part.empty() ? item.firmware.substr(0, item.firmware.find('.')) : "";
    if (!item.firmware.empty() && (!item.part.empty() || (!is_module && !entry.chip.empty())))
      by_part[{item.kind, entry.chip, item.part, family}].push_back(&item);
    if (!is_module) by_name[item.name].push_back(&item);
  }
  for (const auto& [key, items] : by_part) compare_firmware(items, std::get<1>(key));
  for (const auto& [name, items] : by_name) {
    if (items.size() == 1) continue;
    for (api::InventoryItem* item : items) {
      item->notes.push_back({api::InventoryCode::shared_description,
                             fmt::format("{} devices have this description", items.size())});
    }
  }
}

}  // namespace fabscope::query::inventory
