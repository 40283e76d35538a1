#include "src/server/own_host.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"
#include "src/clock.h"

namespace fabscope {
namespace {

constexpr std::size_t kMostAliases = 2'000'000;

// Of "pci:gpu1/0000:3b:00.0" or "gpu1/eth0"; empty for an id that names no host.
std::string_view host_in_id(std::string_view id) {
  for (const std::string_view prefix : {kStandIn, std::string_view("pci:")}) {
    if (id.starts_with(prefix)) id.remove_prefix(prefix.size());
  }
  const std::size_t end = id.find_first_of(":/");
  return end != std::string_view::npos && id[end] == '/' ? id.substr(0, end) : std::string_view();
}

bool is_other(std::string_view name, const std::string& host) { return !name.empty() && lower(name) != host; }

// A card may move, so it is another host's only for as long as that host's agent goes on reporting it.
// Its slot's id stays behind, so `name` must still be the id or an alias of what is there.
bool is_reported_by_its_host(const KnownDevice& device, const Interned& name, const View& view) {
  const Time now = wall_clock();
  bool is_reported = false;
  view.sources.for_each([&](const Source& source) {
    if (source.host != device.host.str() || !source.silent_after || source.silent_at(now)) return;
    const Device* listed = find_device(*source.latest, device.id);
    is_reported |= listed && (listed->id == name || contains(listed->aliases, name));
  });
  return is_reported;
}

}  // namespace

std::string OwnHostCheck::rival_for(const Interned& name, const std::string& host, const View& view) {
  const KnownDevice* known = view.devices.find(name);
  if (!known) {
    const std::lock_guard lock(mutex_);
    if (const Interned* id = value_at(id_of_alias_, name)) known = view.devices.find(*id);
  }
  return known && is_other(known->host.str(), host) && is_reported_by_its_host(*known, name, view)
             ? known->host.str()
             : "";
}

void OwnHostCheck::check(const Snapshot& snapshot, const std::string& host, const View& view) {
  // After a conflict an agent drops that snapshot, and goes on with its other probes.
  const auto refuse = [&](const std::string& what, Error::Cause cause = Error::Cause::conflict) {
    throw Error(fmt::format("the credential of {} cannot report {}", host, what), cause);
  };
  constexpr auto kForbidden = Error::Cause::forbidden;
  const std::string reporter = host_of(snapshot);
  if (reporter.empty() || !snapshot.subnets.empty() || !snapshot.seen_from.empty())
    refuse("on a subnet; an agent that sweeps needs the server's --agent-token-file", kForbidden);
  if (is_other(reporter, host))
    refuse(fmt::format("as {}; if the host has a new name, join again", in_quotes(reporter)), kForbidden);
  if (!lower(snapshot.source).ends_with("@" + host))
    refuse(fmt::format("under the source {}, which does not end in @{}", in_quotes(snapshot.source), host),
           kForbidden);

  const auto require_own = [&](const Interned& id) {
    const KnownDevice* known = view.devices.find(id);
    if (is_other(host_in_id(id.str()), host) ||
        (known && known->kind == Kind::network_switch && known->host.empty()))
      refuse("on " + in_quotes(id.str()));
    if (const std::string rival = rival_for(id, host, view); !rival.empty())
      refuse(fmt::format("on {}, which the agent of {} reports", in_quotes(id.str()), rival));
  };
  for (const Device& device : snapshot.devices) {
    if (is_other(device.host.str(), host)) refuse("on a device of " + in_quotes(device.host.str()));
    // The far end of a cable is only named.
    if (device.host.empty() && device.ports.empty() && device.aliases.empty()) continue;
    if (device.host.empty()) refuse(fmt::format("on {}, which is in no host", in_quotes(device.id.str())));
    require_own(device.id);
    for (const Interned& alias : device.aliases) require_own(alias);
    // Only by LLDP does a host learn of a far end outside itself.
    for (const Port& port : device.ports) {
      if (port.remote && port.fabric != Fabric::ethernet) require_own(port.remote->device);
    }
  }
  for (const LogEvent& event : snapshot.logged) require_own(event.device);
  for (const Failure& failure : snapshot.failures) require_own(failure.device);

  const std::lock_guard lock(mutex_);
  if (id_of_alias_.size() > kMostAliases) id_of_alias_.clear();  // those in use are back within an interval
  for (const Device& device : snapshot.devices) {
    for (const Interned& alias : device.aliases) {
      if (host_in_id(alias.str()).empty()) id_of_alias_[alias] = device.id;
    }
  }
}

}  // namespace fabscope
