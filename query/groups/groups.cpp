#include "query/groups/groups.h"

#include <fmt/format.h>

#include "api/groups.h"
#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "graph/host_list.h"
#include "query/editor.h"
#include "query/lookup.h"
#include "query/parameters.h"

namespace fabscope::query {
namespace {

using storage::Group;

constexpr std::size_t kMostGroups = 10000;

// By id or name at once, since a list may have thousands.
std::set<std::string> gpus_called(const View& view, const std::vector<std::string>& names) {
  std::multimap<std::string, const KnownDevice*> known;
  view.devices.for_each([&](const KnownDevice& device) {
    if (device.kind != Kind::gpu) return;
    known.emplace(lower(device.id), &device);
    known.emplace(lower(device.name), &device);
  });
  std::set<std::string> ids;
  for (const std::string& name : names) {
    auto found = known.equal_range(known.contains(lower(name)) ? lower(name) : "gpu:" + lower(name));
    // A GPU that was replaced keeps its name.
    while (found.first != found.second && std::next(found.first) != found.second &&
           !found.first->second->seen)
      ++found.first;
    const KnownDevice& device = found.first != found.second ? *found.first->second : the_device(view, name);
    if (device.kind != Kind::gpu) throw Error(fmt::format("{} is no GPU", in_quotes(name)));
    ids.insert(device.id);
  }
  return ids;
}

api::Group describe_group(const Parameters& asked, const Group& group) {
  std::set<std::string> known;
  asked.view().devices.for_each([&](const KnownDevice& device) { known.insert(host_key(device.host)); });
  api::Group result{group.name, api::list_of(group.members.hosts)};
  for (const std::string& host : group.members.hosts) {
    if (!known.contains(host_key(host))) result.unknown_hosts.push_back(host);
  }
  for (const std::string& id : group.members.gpus) {
    const KnownDevice* device = asked.view().devices.find(id);
    result.gpus.push_back({id, device ? device->display_name() : id});
  }
  return result;
}

api::Page<api::Group> groups(const Parameters& asked) {
  return page_by_name(asked, storage::all_groups(asked.history()), describe_group);
}

api::Group one_group(const Parameters& asked) { return describe_group(asked, the_group(asked, asked.id())); }

api::Group keep(const Parameters& asked, const Group& group) {
  if (group.members.hosts.size() > kMaxHosts)
    throw Error(fmt::format("a group has {} hosts at most", kMaxHosts), Error::Cause::too_large);
  storage::put_group(*asked.editor().store, group);
  asked.editor().watches_changed();
  return describe_group(asked, group);
}

api::Group create(const Parameters& asked) {
  const Group group{new_name(asked, "group"), members_asked(asked)};
  const std::vector<Group> all = storage::all_groups(asked.history());
  const Group* known = first_with(all, group.name, &Group::name);
  if (known && known->members != group.members)
    throw Error(fmt::format("group {} has other members already; use group add or group remove",
                            in_quotes(group.name)),
                Error::Cause::conflict);
  if (!known && all.size() >= kMostGroups)
    throw Error(fmt::format("there are {} groups, which is the limit", kMostGroups), Error::Cause::too_large);
  return keep(asked, group);
}

api::Group add(const Parameters& asked) {
  Group group = the_group(asked, asked.id());
  storage::Members more = members_asked(asked);
  if (more == storage::Members{}) throw Error("name hosts or gpus to add");
  const std::set<std::string> keys = host_keys(group.members.hosts);
  std::erase_if(more.hosts, [&](const std::string& host) { return keys.contains(host_key(host)); });
  group.members.hosts.merge(more.hosts);
  group.members.gpus.merge(more.gpus);
  return keep(asked, group);
}

api::Group remove(const Parameters& asked) {
  Group group = the_group(asked, asked.id());
  if (asked.given("hosts") || asked.given("gpus")) {
    const storage::Members gone = members_asked(asked);
    const std::set<std::string> keys = host_keys(gone.hosts);
    const std::size_t hosts = std::erase_if(
        group.members.hosts, [&](const std::string& host) { return keys.contains(host_key(host)); });
    const std::size_t gpus = std::erase_if(group.members.gpus, [&](const std::string& gpu) {
      const KnownDevice* device = asked.view().devices.find(gpu);
      return gone.gpus.contains(gpu) || (device && keys.contains(host_key(device->host)));
    });
    if (hosts + gpus == 0)
      throw Error(fmt::format("none of those is in group {}", in_quotes(group.name)),
                  Error::Cause::not_found);
    return keep(asked, group);
  }
  for (const storage::Watch& watch : storage::all_watches(asked.history())) {
    if (watch.group == group.name)
      throw Error(fmt::format("watch {} is of group {}; remove that first", in_quotes(watch.name),
                              in_quotes(group.name)),
                  Error::Cause::conflict);
  }
  storage::remove_group(*asked.editor().store, group.name);
  api::Group result = describe_group(asked, group);
  result.removed = true;
  return result;
}

}  // namespace

Group the_group(const Parameters& asked, const std::string& name) {
  return the_named(storage::all_groups(asked.history()), name, "no group");
}

storage::Members members_asked(const Parameters& asked) {
  std::map<std::string, std::string> hosts;
  for (const std::string& host : expand_host_list(asked.text("hosts"))) {
    if (printable(host) != host) Parameters::reject("hosts", host, "a host's name");
    hosts.emplace(host_key(host), host);
  }
  storage::Members members;
  const std::string gpus = asked.text("gpus");
  std::vector<std::string> names;
  if (lower(gpus) == "all") {
    asked.view().devices.for_each([&](const KnownDevice& device) {
      if (device.kind == Kind::gpu && device.seen && (hosts.empty() || hosts.contains(host_key(device.host))))
        members.gpus.insert(device.id);
    });
    if (members.gpus.empty()) throw Error("no source reports a GPU there", Error::Cause::not_found);
  } else if (!gpus.empty() && gpus.find_first_not_of("0123456789,- ") == std::string::npos) {
    if (hosts.empty()) throw Error("GPU numbers need hosts");
    constexpr std::size_t kMostInHost = 256;
    const std::vector<std::string> numbers = expand_host_list(fmt::format("gpu[{}]", gpus));
    if (numbers.size() > kMostInHost) Parameters::reject("gpus", gpus, "a list of a host's GPUs");
    for (const auto& host : hosts) {
      for (const std::string& number : numbers) names.push_back(fmt::format("{} {}", host.first, number));
    }
  } else {
    names = asked.list("gpus");
    for (const auto& host : hosts) members.hosts.insert(host.second);
  }
  if (!names.empty()) members.gpus = gpus_called(asked.view(), names);
  return members;
}

std::string new_name(const Parameters& asked, const char* noun) {
  constexpr std::size_t kLongest = 128;
  std::string name = asked.text("id");
  if (name.empty() || name.size() > kLongest || printable(name) != name ||
      name.find('/') != std::string::npos || name.find_first_not_of('.') == std::string::npos)
    Parameters::reject(
        "id", name,
        fmt::format("a name for a {}: from 1 to {} bytes of text, with no slash", noun, kLongest));
  return name;
}

template <>
std::vector<Route> routes_of<Feature::groups>() {
  const std::map<std::string_view, std::string_view> descriptions{{"gpus", kGpusDescription}};
  return {{.path = "groups",
           .summary = "List the groups",
           .parameters = {"limit", "cursor"},
           .handler = handler<groups, Format::table>(),
           .command = "group list"},
          {.path = "groups/{id}",
           .summary = "Show a group's members",
           .handler = handler<one_group, Format::table>(),
           .command = "group show"},
          {.method = "POST",
           .path = "groups",
           .summary = "Name a set of hosts or GPUs",
           .parameters = {"id", "hosts", "gpus"},
           .handler = handler<create, Format::table>(),
           .command = "group create",
           .operands = {"id"},
           .descriptions = descriptions,
           .may_begin = true},
          {.method = "POST",
           .path = "groups/{id}",
           .summary = "Add hosts or GPUs to a group",
           .parameters = {"hosts", "gpus"},
           .handler = handler<add, Format::table>(),
           .command = "group add",
           .descriptions = descriptions},
          {.method = "DELETE",
           .path = "groups/{id}",
           .summary = "Remove these hosts or GPUs from a group; or with none, the group",
           .parameters = {"hosts", "gpus"},
           .handler = handler<remove, Format::table>(),
           .command = "group remove",
           .descriptions = descriptions}};
}

}  // namespace fabscope::query
