#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "api/ports.h"
#include "base/error.h"
#include "base/text.h"
#include "probes/nvml/control.h"
#include "query/admin/records.h"
#include "query/results.h"
#include "render/cells.h"
#include "src/cli/commands/commands.h"
#include "src/cli/port/targets.h"
#include "src/cli/terminal.h"
#include "src/server/writer.h"
#include "src/signals.h"
#include "src/sources.h"

namespace fabscope {
namespace {

// What this machine reaches now, whatever a history may say.
View look(const Sources& sources, const Config& config, const std::set<PortRef>& inspected) {
  Progress progress;
  SweepControl control = progress.control();
  control.for_action = true;
  control.inspected = inspected;
  std::vector<Input> inputs = sources.sweep(control);
  require_hardware(inputs);
  Writer writer(config);
  writer.apply(std::move(inputs));
  return writer.view();
}

api::PortName name_port(const Reached& at) {
  return {{at.device->id, at.device_name(), at.port->port}, at.port->fabric};
}

api::PortReadings read_ports(const Options& options, const Sources& sources, const Config& config,
                             const std::vector<Reached>& ports) {
  std::set<PortRef> inspected;
  for (const Reached& at : ports) inspected.insert(at.ref());
  const View view = look(sources, config, inspected);
  api::PortReadings readings;
  for (const Reached& at : ports_named(view, options.things, false, std::nullopt))
    readings.items.push_back({query::to_api(*at.source, *at.port), name_port(at)});
  return readings;
}

template <class Names>
unsigned index_in(const Names& names, const char* flag, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), lower(trim(name)));
  if (found == names.end())
    throw Error(fmt::format("{}: {} is not one of: {}", flag, in_quotes(name), fmt::join(names, ", ")));
  return found - names.begin();
}

// With its settings in words.
std::pair<PortOrder, std::string> order_of(const Options& options, Verb verb) {
  PortOrder order{.verb = verb, .off = options.off};
  if (verb == Verb::beacon) return {order, options.off ? "off" : ""};
  if (verb < Verb::control) return {order, ""};
  order.counter = index_in(std::array<std::string_view, 2>{"0", "1"}, "--counter",
                           options.counter.empty() ? "0" : options.counter);
  if (verb != Verb::control) return {order, fmt::format("of counter {}", order.counter)};
  order.units = index_in(nvml::kUnits, "--units", options.units.empty() ? "bytes" : options.units);
  order.keep = options.keep_count;
  const std::string packets = options.packets.empty() ? "all" : lower(options.packets);
  std::istringstream kinds(packets);
  for (std::string kind; std::getline(kinds, kind, ',');)
    order.packets |= kind == "all" ? 0xff : 1U << index_in(nvml::kPacketKinds, "--packets", kind);
  return {order,
          fmt::format("of counter {} to {} of {}", order.counter, nvml::kUnits.at(order.units), packets)};
}

// Each port by the probe that read it.
std::vector<PortResult> carry_out(const Sources& sources, PortOrder order,
                                  const std::vector<Reached>& ports) {
  std::vector<PortResult> results(ports.size(), {false, "no probe here can do that"});
  for (const Probe& probe : sources.probes()) {
    std::vector<std::size_t> places;
    order.targets.clear();
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (ports[i].source->id != probe.source || !probe.act) continue;
      places.push_back(i);
      order.targets.push_back(ports[i].target());
    }
    try {
      const std::vector<PortResult> own = places.empty() ? std::vector<PortResult>{} : probe.act(order);
      for (std::size_t i = 0; i < places.size(); ++i) results[places[i]] = own[i];
    } catch (const Error& error) {
      for (const std::size_t place : places) results[place] = {false, error.what()};
    }
  }
  return results;
}

std::optional<api::Impact> impact_of(const View& view, const Reached& at) {
  std::string id;
  view.links.for_each([&](const Link& link) {
    if (link.wire.fabric == at.port->fabric && (link.wire.a == at.ref() || link.wire.b == at.ref()))
      id = link.id;
  });
  if (id.empty()) return std::nullopt;
  return query::answer({view}, {{"impact"}, {{"thing", id}}}).as<api::Impact>();
}

std::string refusal_of(const std::optional<api::Impact>& impact, const PortResult& rehearsed) {
  if (impact && !impact->cut_off.empty()) return "it would cut off " + render::hosts_text(impact->cut_off);
  if (!rehearsed.ok) return rehearsed.text;
  if (impact && impact->loses_last_manager) return "it would cut off the last subnet manager";
  return impact && impact->blinds_monitor ? "it would cut this machine off from the fabric" : "";
}

Target target_of(const Reached& at, Verb verb) {
  Target target = at.target();
  if (verb != Verb::clear) return target;
  const bool with_traffic = at.port->fabric == Fabric::infiniband;
  at.port->counters.for_each([&](Counter counter, Count count) {
    if (is_error(counter) ||
        (with_traffic && !count.saturated && (is_traffic(counter) || counter == Counter::xmit_wait)))
      target.wiped.set(counter, count);
  });
  return target;
}

// The record comes first, so that no sweep can see the change and take it for a fault.
std::vector<PortResult> do_and_record(const Options& options, const Sources& sources, const PortOrder& order,
                                      Action action, const std::vector<Reached>& ports) {
  // Recording it would excuse errors that it has not caused.
  if (order.verb == Verb::enable && has_signal(ports.front().port->state))
    return {{true, "it was not disabled"}};
  const bool records = options.has_history();
  if (!options.db.empty() && !std::filesystem::exists(options.db))
    warn(fmt::format("{} is a new database: no monitor will hear of this", printable(options.db)));
  for (const Reached& at : ports) action.targets.push_back(target_of(at, order.verb));
  if (!records) warn("no server or --db: this is not recorded, and a monitor may take it for a fault");
  try {
    if (records) action.time = submit(options, query::request_to_record(action)).as<api::Recorded>().time;
  } catch (const Error& error) {
    throw Error(fmt::format("nothing was changed, since it could not be recorded: {}", error.what()));
  }
  hold_signals();  // a bounce must not be left half done
  std::vector<PortResult> results = carry_out(sources, order, ports);
  action.targets.clear();
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (results[i].ok) continue;
    action.targets.push_back(ports[i].target());
    action.failure = results[i].text;
  }
  try {
    if (records && !action.targets.empty()) submit(options, query::request_to_record(action));
  } catch (const Error& error) {
    warn(fmt::format("the failure could not be recorded: {}", error.what()));
  }
  return results;
}

}  // namespace

int port(const Options& options, std::optional<Verb> verb) {
  const render::Rendering rendering =
      verb ? table_or_json<api::PortAction>(options) : table_or_json<api::PortReadings>(options);
  if (verb && !(options.host.empty() && options.sysroot.empty())) {
    throw Error(fmt::format(
        "port {} acts on this machine's hardware, so it takes no --host or --sysroot; run it on that host",
        name_of(*verb)));
  }
  auto [order, detail] = order_of(options, verb.value_or(Verb::clear));
  const Config config = load_config(options.config);
  const Sources sources(options, config);
  const View view = look(sources, config, {});
  const std::vector<Reached> ports = ports_named(view, options.things, options.all, verb);
  if (!verb) {
    print(api::Answer::of(read_ports(options, sources, config, ports)), rendering);
    return 0;
  }

  if (*verb == Verb::bounce && ports.front().port->state == PortState::disabled)
    throw Error(
        fmt::format("{} is disabled, and a bounce would leave it on; use port enable", ports.front().name()));

  const auto impact = takes_link_down(*verb) ? impact_of(view, ports.front()) : std::nullopt;
  order.rehearsal = true;
  const std::string refusal =
      takes_link_down(*verb) ? refusal_of(impact, carry_out(sources, order, ports).front()) : "";
  order.rehearsal = false;
  if (options.yes && !refusal.empty() && !options.force)
    throw Error(fmt::format("refused to {} {}: {}; --force does it all the same", name_of(*verb),
                            ports.front().name(), refusal));
  const Action action{wall_clock(), *verb, {}, own_user(), printable(options.reason), detail};
  const std::vector<PortResult> results =
      options.yes ? do_and_record(options, sources, order, action, ports) : std::vector<PortResult>{};

  api::PortAction answer{.action = *verb,
                         .detail = detail,
                         .done = options.yes,
                         .user = action.user,
                         .reason = action.reason,
                         .refusal = options.yes ? std::string() : refusal,
                         .impact = impact};
  for (std::size_t i = 0; i < ports.size(); ++i)
    answer.results.push_back(options.yes
                                 ? api::PortOutcome{name_port(ports[i]), results[i].ok, results[i].text}
                                 : api::PortOutcome{name_port(ports[i])});
  print(api::Answer::of(std::move(answer)), rendering);
  const auto failed = std::ranges::count_if(results, [](const PortResult& result) { return !result.ok; });
  if (failed > 0)
    throw Error(
        fmt::format("port {} failed on {} of {}", name_of(*verb), failed, counted(ports.size(), "port")));
  return 0;
}

}  // namespace fabscope
