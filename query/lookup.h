#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "health/view.h"

// From what a person types to what it names.

namespace fabscope::query {

// Those of a view's devices, links or incidents that pass the test, by id.
template <class T, class Test>
std::vector<const T*> all_where(const SharedMap<T>& items, Test test) {
  std::vector<const T*> found;
  items.for_each([&](const T& item) {
    if (test(item)) found.push_back(&item);
  });
  return found;
}

template <class T>
std::vector<std::string_view> ids_in(const SharedMap<T>& items) {
  std::vector<std::string_view> ids;
  items.for_each([&](const T& item) { ids.push_back(item.id); });
  return ids;
}

// By id, alias, GUID or name, in any letter case. "MF0;leaf1:MQM8700/U1" also answers to "leaf1".
// An Ethernet switch answers with or without its domain, and to its MAC address.
// A LID, as "lid:42" or 42, names the device that has it now.
std::vector<const KnownDevice*> devices_called(const View& view, std::string_view name);
// A host's letter case never matters, and its domain only where both names have one. Throws Error if it fits
// hosts of two domains.
std::vector<const KnownDevice*> devices_of_host(const View& view, std::string_view host);

// The hosts of a Slurm host list as the fabric spells them, sorted. Throws Error, with the nearest names, if
// one is unknown.
std::vector<std::string> the_hosts(const View& view, std::string_view list);
// Throws Error if these are not all spellings of one host.
void require_one_host(std::string_view typed, const std::set<std::string>& hosts);
// The same among several views. A name that none has stays, if it `was_known`.
std::vector<std::string> the_hosts(const std::set<const View*>& views, std::string_view list,
                                   const std::function<bool(const std::string&)>& was_known);

// The same for hosts that may be unknown: those stay as they are.
std::vector<std::string> as_the_fabric_spells(const View& view, const std::set<std::string>& hosts);

// The few that take the fewest keystrokes to reach, and at most `most_edits`.
std::vector<std::string_view> nearest_of(std::string_view wanted, const std::vector<std::string_view>& names,
                                         std::size_t most_edits = SIZE_MAX);
// For the end of a message: "; nearest: a, b", or nothing if there are no names.
std::string nearest_names(std::string_view wanted, const std::vector<std::string_view>& names);

// Throws Error with `message`, the name, and the nearest of those known.
[[noreturn]] void refuse_name(std::string_view message, std::string_view name,
                              const std::vector<std::string_view>& known);

// Throws Error if the name fits no device, or several.
const KnownDevice& the_device(const View& view, std::string_view name);

// Whether `typed` is that port's name in any letter case or shortened, its number with or without leading
// zeros, or its label on the front panel.
bool names_port(std::string_view typed, std::string_view port, std::string_view label);
// The ports that have this LID now: one of an adapter, or all of a switch. None if the name is no LID.
std::set<PortRef> ports_with_lid(const View& view, std::string_view name);

// By id, or by either port as DEVICE/PORT or its LID. Null if there is none; throws Error if there are
// several.
const Link* find_link(const View& view, std::string_view name);
// The same, but throws Error if there is none.
const Link& the_link(const View& view, std::string_view name);

}  // namespace fabscope::query
