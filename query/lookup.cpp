#include "query/lookup.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "graph/error.h"
#include "graph/text.h"

namespace fabscope::query {
namespace {

constexpr std::size_t kMostSuggested = 5;

// "0x2c90300100000", "S-0002c90300100000" or "0002:c903:0010:0000" as a device id.
std::string as_guid_id(std::string text) {
  if (text.starts_with("ib:")) text.erase(0, 3);
  if (text.starts_with("s-") || text.starts_with("h-") || text.starts_with("r-")) text.erase(0, 2);
  std::erase(text, ':');
  const auto guid = parse_hex(text);
  return guid ? fmt::format("ib:0x{:016x}", *guid) : "";
}

std::string_view short_name(std::string_view name) {
  const std::size_t start = name.find(';');
  const std::size_t end = name.rfind(':');
  return start < end && end != std::string_view::npos ? name.substr(start + 1, end - start - 1) : name;
}

template <class Test>
std::vector<const KnownDevice*> devices_where(const View& view, Test test) {
  std::vector<const KnownDevice*> found;
  view.devices.for_each([&](const KnownDevice& device) {
    if (test(device)) found.push_back(&device);
  });
  return found;
}

std::string listing(const std::vector<const KnownDevice*>& devices) {
  std::vector<std::string> some;
  for (std::size_t i = 0; i < std::min(devices.size(), kMostSuggested); ++i) {
    some.push_back(fmt::format("{} ({})", devices[i]->display_name(), devices[i]->id));
  }
  return fmt::format("{}{}", fmt::join(some, ", "), devices.size() > some.size() ? ", ..." : "");
}

}  // namespace

std::vector<const KnownDevice*> devices_called(const View& view, std::string_view name) {
  if (const KnownDevice* device = view.devices.find(name)) return {device};
  auto found = devices_where(view, [&](const KnownDevice& device) { return device.name == name; });
  if (!found.empty() || name.empty()) return found;
  const std::string wanted = lower(name);
  const std::string guid = as_guid_id(wanted);
  const auto is_id = [&](const std::string& id) { return id == guid || lower(id) == wanted; };
  return devices_where(view, [&](const KnownDevice& device) {
    return is_id(device.id) || std::any_of(device.aliases.begin(), device.aliases.end(), is_id) ||
           lower(device.name) == wanted || lower(short_name(device.name)) == wanted;
  });
}

std::vector<const KnownDevice*> devices_of_host(const View& view, std::string_view host) {
  const std::string wanted = lower(host);
  return devices_where(
      view, [&](const KnownDevice& device) { return !wanted.empty() && lower(device.host) == wanted; });
}

const KnownDevice& the_device(const View& view, std::string_view name) {
  const auto found = devices_called(view, name);
  if (found.size() == 1) return *found.front();
  if (!found.empty())
    throw Error(
        fmt::format("{} names {} devices; use an id: {}", in_quotes(name), found.size(), listing(found)));
  const std::string part = lower(name);
  const auto similar = devices_where(
      view, [&](const KnownDevice& device) { return lower(device.name).find(part) != std::string::npos; });
  throw Error(fmt::format("nothing is called {}{}{}", in_quotes(name),
                          similar.empty() ? "" : "; similar: ", listing(similar)),
              Error::Cause::not_found);
}

const Link* find_link(const View& view, std::string_view name) {
  if (const Link* link = view.links.find(name)) return link;
  std::vector<const Link*> found;
  // Both a description and a front-panel label may hold slashes, so each is tried as the divide.
  for (std::size_t slash = name.rfind('/'); slash != std::string_view::npos && slash > 0 && found.empty();
       slash = name.rfind('/', slash - 1)) {
    std::set<std::string> ids;
    auto devices = devices_called(view, name.substr(0, slash));
    if (devices.empty()) devices = devices_of_host(view, name.substr(0, slash));
    for (const KnownDevice* device : devices) ids.insert(device->id);
    const std::string_view port = name.substr(slash + 1);
    const bool is_label = port.find('/') != std::string_view::npos;
    view.links.for_each([&](const Link& link) {
      const auto is_named = [&](End end) {
        const PortRef* ref = link.end(end);
        return ref && (is_label ? link.labels[end] : ref->port) == port && ids.contains(ref->device);
      };
      if (is_named(0) || is_named(1)) found.push_back(&link);
    });
    if (found.size() > 1) {
      throw Error(fmt::format("{} names {} links; use a device's id: {}", in_quotes(name), found.size(),
                              listing(devices)));
    }
    constexpr std::ptrdiff_t kMostLabelParts = 4;
    if (std::count(port.begin(), port.end(), '/') >= kMostLabelParts) break;
  }
  return found.empty() ? nullptr : found.front();
}

const Link& the_link(const View& view, std::string_view name) {
  if (const Link* link = find_link(view, name)) return *link;
  throw Error(
      fmt::format("no link {}: give a link's id, or a port in use such as leaf0001/21", in_quotes(name)),
      Error::Cause::not_found);
}

}  // namespace fabscope::query
