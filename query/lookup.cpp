#include "query/lookup.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "api/answer.h"
#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/host_list.h"
#include "graph/port_names.h"
#include "query/cabling/wiring.h"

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

std::string_view short_name(std::string_view name) { return cabling::switch_name(name).system; }

// LLDP gives a switch's name with or without its domain, and knows a switch or an adapter by a MAC address.
bool is_announced_as(const KnownDevice& device, const std::string& wanted) {
  const auto is_address = [&](const std::string& id) {
    return id == "mac:" + wanted || id == "lldp:" + wanted;
  };
  const bool is_name = device.name.str().find_first_not_of("0123456789.") != std::string::npos;
  return (device.id.starts_with("lldp:") && is_name && is_same_host(wanted, device.name)) ||
         (wanted.find(':') != std::string::npos &&
          (is_address(device.id) || std::ranges::any_of(device.aliases, is_address)));
}

// A switch's own command line takes "et1/1" for Ethernet1/1. Its eth0 is not Ethernet0.
bool is_short_for(std::string_view typed, std::string_view port) {
  const ethernet::PortName given(typed);
  const ethernet::PortName whole(port);
  return !given.stem.empty() && given.rest == whole.rest &&
         (given.stem == whole.stem ||
          (whole.is_of_ethernet_switch() && given.means(whole) && !given.is_for_management()));
}

std::string listing(const std::vector<const KnownDevice*>& devices) {
  const auto title = [](const KnownDevice* device) {
    return fmt::format("{} ({})", device->display_name(), device->id);
  };
  return joined(mapped(api::first_of(devices, kMostSuggested), title)) +
         (devices.size() > kMostSuggested ? ", ..." : "");
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::vector<std::string_view> device_names(const View& view) {
  std::vector<std::string_view> names;
  view.devices.for_each([&](const KnownDevice& device) {
    names.push_back(short_name(device.name));
    names.push_back(device.host);
  });
  return names;
}

// The hosts of views, as those spell them.
class HostNames {
 public:
  void add(const View& view) {
    view.devices.for_each([&](const KnownDevice& device) {
      if (!device.host.empty() && spellings_.insert(device.host).second)
        by_key_.emplace(host_key(device.host), device.host);
    });
  }
  std::vector<std::string_view> all() const { return {spellings_.begin(), spellings_.end()}; }
  std::vector<std::string_view> called(std::string_view name) const {
    std::vector<std::string_view> found;
    for (auto [host, end] = by_key_.equal_range(host_key(name)); host != end; ++host) {
      if (is_same_host(name, host->second)) found.push_back(host->second);
    }
    return found;
  }

 private:
  std::set<std::string_view> spellings_;
  std::multimap<std::string, std::string_view> by_key_;
};

std::optional<std::uint16_t> lid_named(const View& view, std::string_view name) {
  if (lower(name.substr(0, 3)) == "lid")
    return unicast_lid(parse_number(name.substr(std::min(name.find_first_not_of(": =", 3), name.size()))));
  // In hexadecimal, a bare number is a GUID.
  const bool is_decimal = name.find_first_not_of("0123456789") == std::string_view::npos;
  return is_decimal && devices_of_host(view, name).empty() ? unicast_lid(parse_number(name)) : std::nullopt;
}

template <class Test>
std::vector<const Link*> links_with_end(const View& view, Test test) {
  return all_where(view.links, [&](const Link& link) {
    return test(link, End{0}) || (link.wire.b && test(link, End{1}));
  });
}

}  // namespace

std::vector<std::string_view> nearest_of(std::string_view wanted, const std::vector<std::string_view>& names,
                                         std::size_t most_edits) {
  constexpr std::size_t kLongestCompared = 80;
  const std::string typed = lower(wanted.substr(0, kLongestCompared));
  std::set<std::pair<std::size_t, std::string_view>> near;
  for (const std::string_view name : std::set(names.begin(), names.end())) {
    const std::string known = lower(name.substr(0, kLongestCompared));
    if (!name.empty())
      near.emplace(known.find(typed) != std::string::npos ? 1 : edit_distance(typed, known), name);
  }
  std::vector<std::string_view> best;
  for (const auto& [distance, name] : near) {
    if (best.size() < kMostSuggested && distance == near.begin()->first && distance <= most_edits)
      best.push_back(name);
  }
  return best;
}

std::string nearest_names(std::string_view wanted, const std::vector<std::string_view>& names) {
  const std::vector<std::string_view> best = nearest_of(wanted, names);
  return best.empty() ? "" : "; nearest: " + joined(best);
}

void refuse_name(std::string_view message, std::string_view name,
                 const std::vector<std::string_view>& known) {
  throw Error(fmt::format("{} {}{}", message, in_quotes(name), nearest_names(name, known)),
              Error::Cause::not_found);
}

std::vector<std::string> the_hosts(const View& view, std::string_view list) {
  return the_hosts({&view}, list, [](const std::string&) { return false; });
}

std::vector<std::string> the_hosts(const std::set<const View*>& views, std::string_view list,
                                   const std::function<bool(const std::string&)>& was_known) {
  HostNames known;
  for (const View* view : views) known.add(*view);
  std::set<std::string> hosts;
  std::vector<std::string> unknown;
  for (const std::string& name : expand_host_list(list)) {
    const std::vector<std::string_view> found = known.called(name);
    for (const std::string_view host : found) hosts.emplace(host);
    if (!found.empty()) continue;
    // After one unknown name the answer is an error, and a long list need not be looked up.
    if (unknown.empty() && known.called(host_key(name)).empty() &&
        (was_known(name) || was_known(host_key(name)))) {
      hosts.insert({name, host_key(name)});
    } else {
      unknown.push_back(name);
    }
  }
  if (hosts.empty() && unknown.empty()) throw Error(in_quotes(list) + " names no host");
  if (unknown.empty()) return {hosts.begin(), hosts.end()};
  const std::string more = unknown.size() > 1 ? fmt::format(" ({} are unknown: {})", unknown.size(),
                                                            in_quotes(compress_host_list(unknown)))
                                              : "";
  throw Error(fmt::format("no host is called {}{}{}", in_quotes(unknown.front()), more,
                          nearest_names(unknown.front(), known.all())),
              Error::Cause::not_found);
}

std::vector<std::string> as_the_fabric_spells(const View& view, const std::set<std::string>& hosts) {
  HostNames known;
  known.add(view);
  std::set<std::string> spelled;
  for (const std::string& host : hosts) {
    const std::vector<std::string_view> found = known.called(host);
    spelled.emplace(found.empty() ? host : found.front());
  }
  return {spelled.begin(), spelled.end()};
}

std::vector<const KnownDevice*> devices_called(const View& view, std::string_view name) {
  if (const KnownDevice* device = view.devices.find(name)) return {device};
  auto found = all_where(view.devices, [&](const KnownDevice& device) { return device.name == name; });
  if (!found.empty() || name.empty()) return found;
  const std::string wanted = lower(name);
  const std::string guid = as_guid_id(wanted);
  const auto is_id = [&](const std::string& id) { return id == guid || lower(id) == wanted; };
  found = all_where(view.devices, [&](const KnownDevice& device) {
    return is_id(device.id) || std::ranges::any_of(device.aliases, is_id) || lower(device.name) == wanted ||
           lower(short_name(device.name)) == wanted || is_announced_as(device, wanted);
  });
  for (const PortRef& port : found.empty() ? ports_with_lid(view, name) : std::set<PortRef>{}) {
    const KnownDevice* device = view.devices.find(port.device);
    if (device && (found.empty() || found.back() != device)) found.push_back(device);
  }
  return found;
}

std::set<PortRef> ports_with_lid(const View& view, std::string_view name) {
  const std::optional<std::uint16_t> lid = lid_named(view, name);
  if (!lid) return {};
  std::set<PortRef> ports;
  view.sources.for_each([&](const Source& source) {
    if (!source.latest) return;
    for (const Device& device : source.latest->devices) {
      for (const Port& port : source.ports(device)) {
        if (port.lid == lid) ports.insert({device.id, port.port});
      }
    }
  });
  return ports;
}

bool names_port(std::string_view typed, std::string_view port, std::string_view label) {
  if ((typed == port && !typed.empty()) || is_short_for(typed, port)) return true;
  if (!parse_number(typed)) return !label.empty() && lower(typed) == lower(label);
  const std::size_t zeros = std::min(typed.find_first_not_of('0'), typed.size() - 1);
  return !typed.empty() && parse_number(port) && typed.substr(zeros) == port;
}

std::vector<const KnownDevice*> devices_of_host(const View& view, std::string_view host) {
  if (host.empty()) return {};
  auto devices =
      all_where(view.devices, [&](const KnownDevice& device) { return is_same_host(host, device.host); });
  std::set<std::string> spellings;
  for (const KnownDevice* device : devices) spellings.insert(device->host);
  require_one_host(host, spellings);
  return devices;
}

void require_one_host(std::string_view typed, const std::set<std::string>& hosts) {
  if (hosts.empty()) return;
  const std::string& fullest = fullest_name(hosts);
  for (const std::string& host : hosts) {
    if (!is_same_host(host, fullest))
      throw Error(fmt::format("{} is not one host: it names {} and {}", in_quotes(typed), host, fullest));
  }
}

const KnownDevice& the_device(const View& view, std::string_view name) {
  const auto found = devices_called(view, name);
  if (found.size() == 1) return *found.front();
  if (!found.empty())
    throw Error(
        fmt::format("{} names {} devices; use an id: {}", in_quotes(name), found.size(), listing(found)));
  refuse_name("nothing is called", name, device_names(view));
}

const Link* find_link(const View& view, std::string_view name) {
  if (const Link* link = view.links.find(name)) return link;
  std::vector<const Link*> found;
  if (const std::set<PortRef> ports = ports_with_lid(view, name); ports.size() == 1) {
    found = links_with_end(view, [&](const Link& link, End end) {
      return link.wire.fabric == Fabric::infiniband && ports.contains(*link.end(end));
    });
  }
  // Both a description and a front-panel label may hold slashes, so each is tried as the divide.
  for (std::size_t slash = name.rfind('/'); slash != std::string_view::npos && slash > 0 && found.empty();
       slash = name.rfind('/', slash - 1)) {
    std::set<std::string> ids;
    auto devices = devices_called(view, name.substr(0, slash));
    if (devices.empty()) devices = devices_of_host(view, name.substr(0, slash));
    for (const KnownDevice* device : devices) ids.insert(device->id);
    const std::string_view port = name.substr(slash + 1);
    found = links_with_end(view, [&](const Link& link, End end) {
      return ids.contains(link.end(end)->device) && names_port(port, link.end(end)->port, link.labels[end]);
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
  // A description or a port's name may hold slashes too.
  const std::string_view device = name.substr(0, name.rfind('/'));
  std::string example = "leaf0001/21" + nearest_names(device, device_names(view));
  for (const std::string_view owner : {device, name.substr(0, name.find('/'))}) {
    const auto devices = devices_called(view, owner);
    if (devices.empty() && devices_of_host(view, owner).empty()) continue;
    example = "leaf0001/21";
    view.links.for_each([&](const Link& link) {
      for (const End end : kEnds) {
        if (link.wire.fabric == Fabric::ethernet && contains(devices, view.device_at(link, end)))
          example = fmt::format("{}/{}", owner, link.end(end)->port.str());
      }
    });
  }
  throw Error(
      fmt::format("no link {}: give a link's id, or a port in use such as {}", in_quotes(name), example),
      Error::Cause::not_found);
}

}  // namespace fabscope::query
