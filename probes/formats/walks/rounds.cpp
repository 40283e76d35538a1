#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <span>

#include "base/ranges.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/files/contents.h"
#include "probes/formats/walks/walks.h"

namespace fabscope::walks {
namespace {

using ethernet::SwitchReading;

struct Round {
  std::vector<std::string> labels;
  std::vector<SwitchReading> readings;
  std::map<Interned, std::size_t> places;  // in `readings`
  Duration clock{0};                       // only for sorting
};

// After a restart, its ports would have come up at other moments.
bool are_of_one_boot(const Device& a, const Device& b) {
  const auto last_change = [](const Port& port) {
    const auto is_it = [](const Gauge& gauge) { return gauge.name.str() == kLastChangeGauge; };
    const Gauge* gauge = first_where(port.gauges, is_it);
    return gauge ? gauge->value : 0;
  };
  std::map<Interned, double> changes;
  for (const Port& port : a.ports) changes[port.port] = last_change(port);
  int lead = 0;
  for (const Port& port : b.ports) {
    if (const double time = last_change(port); time > 0 && changes[port.port] > 0)
      lead += time == changes[port.port] ? 1 : -1;
  }
  return lead > 0;
}

// Negative if `to` is the earlier. Nothing if the switch may have restarted.
std::optional<Duration> time_between(const SwitchReading& from, const SwitchReading& to) {
  constexpr Duration kWrap{10 * (std::int64_t{1} << 32)};  // 497 days
  if (!from.uptime || !to.uptime) return std::nullopt;
  const Duration gap = *to.uptime - *from.uptime;
  if (gap >= Duration{0}) return gap;
  if (!are_of_one_boot(from.device, to.device)) return std::nullopt;
  if (-gap > kWrap * 9 / 10) return gap + kWrap;
  // A switch may boot just alike twice, so an uptime that has more than halved gives no order.
  return -gap < *to.uptime ? std::optional(gap) : std::nullopt;
}

// By the switch in the middle.
std::optional<Duration> time_between(const Round& from, const Round& to) {
  std::vector<Duration> gaps;
  for (const auto& [id, place] : to.places) {
    const std::size_t* earlier = value_at(from.places, id);
    if (const auto gap = earlier ? time_between(from.readings[*earlier], to.readings[place]) : std::nullopt)
      gaps.push_back(*gap);
  }
  std::ranges::sort(gaps);
  return gaps.empty() ? std::nullopt : std::optional(gaps[gaps.size() / 2]);
}

// Names such as "after" and "before", or "10am" and "9am", are in no order.
void sort_by_uptime(std::span<Round> rounds, std::vector<std::string>& remarks) {
  bool is_sure = true;
  for (std::size_t i = 1; i < rounds.size(); ++i) {
    const std::optional<Duration> gap = time_between(rounds[i - 1], rounds[i]);
    is_sure = is_sure && gap;
    rounds[i].clock = rounds[i - 1].clock + gap.value_or(Duration{0});
  }
  if (is_sure && std::ranges::is_sorted(rounds, {}, &Round::clock)) return;
  std::ranges::stable_sort(rounds, {}, &Round::clock);
  remarks.push_back(fmt::format("{} is taken for the last walk, by {}", rounds.back().labels.front(),
                                is_sure ? "the switches' uptimes"
                                        : "its name, since the uptimes give no order; if that is wrong, give "
                                          "each round a --from of its own"));
}

std::string folder_of(const SavedSwitch& one) { return std::filesystem::path(one.label).parent_path(); }

class Dealer {
 public:
  explicit Dealer(const std::vector<SavedSwitch>& all) {
    for (const SavedSwitch& one : all) {
      for (const Interned& alias : one.reading.device.aliases) owners_.emplace(alias, one.reading.device.id);
    }
  }

  // The walks of one folder, or one file.
  void deal(std::span<SavedSwitch> group, std::vector<std::string>& remarks) {
    std::size_t earliest = 0;
    for (const SavedSwitch& one : group) {
      if (const std::size_t* next = value_at(walks_of, id_of(one))) earliest = std::max(earliest, *next);
    }
    const bool has_its_own_rounds = earliest == rounds.size();
    std::map<std::string, std::pair<std::size_t, std::size_t>> turns;  // by folder, its first and its last
    std::map<std::string, std::vector<SavedSwitch*>> unread;           // likewise
    for (SavedSwitch& one : group) {
      const Interned id = id_of(one);
      if (id.empty()) {
        unread[folder_of(one)].push_back(&one);
        continue;
      }
      const std::size_t own = std::max(earliest, walks_of[id]);
      auto& [first, last] = turns.try_emplace(folder_of(one), own, own).first->second;
      const std::size_t turn = std::max(own, first);
      last = std::max(last, turn);
      walks_of[id] = turn + 1;
      add(one, id, turn);
    }
    // One that was not read has no id. It goes with the files beside it, and several by themselves are a
    // round.
    for (const auto& [folder, failed] : unread) {
      const auto* beside = value_at(turns, folder);
      const std::size_t turn = beside                                ? beside->second
                               : failed.size() > 1 || rounds.empty() ? rounds.size()
                                                                     : rounds.size() - 1;
      for (SavedSwitch* one : failed) add(*one, {}, turn);
    }
    if (has_its_own_rounds) sort_by_uptime(std::span(rounds).subspan(earliest), remarks);
  }

  std::vector<Round> rounds;
  std::map<Interned, std::size_t> walks_of;  // the first round that each is not yet past

 private:
  void add(SavedSwitch& one, const Interned& id, std::size_t turn) {
    if (turn == rounds.size()) rounds.emplace_back();
    if (!id.empty()) rounds[turn].places[id] = rounds[turn].readings.size();
    rounds[turn].labels.push_back(std::move(one.label));
    rounds[turn].readings.push_back(std::move(one.reading));
  }

  // A switch whose LLDP is down goes by what is otherwise its alias.
  Interned id_of(const SavedSwitch& one) const {
    const Interned* owner = value_at(owners_, one.reading.device.id);
    return owner ? *owner : one.reading.device.id;
  }

  std::map<Interned, Interned> owners_;
};

}  // namespace

std::vector<SavedFile> join_walks(std::vector<SavedSwitch> switches, std::vector<std::string>& remarks) {
  Dealer dealer(switches);
  for (auto first = switches.begin(); first != switches.end();) {
    const auto end = std::find_if_not(first + 1, switches.end(), std::mem_fn(&SavedSwitch::is_with_previous));
    dealer.deal({first, end}, remarks);
    first = end;
  }
  std::vector<Round>& rounds = dealer.rounds;
  if (!rounds.empty() && dealer.walks_of.empty()) {
    const std::string& label = rounds.front().labels.front();
    throw Error((label.empty() ? "" : label + ": ") + rounds.front().readings.front().failures.front().text);
  }

  std::vector<SavedFile> files(rounds.size());
  Budget budget;
  Duration age{0};
  for (std::size_t i = rounds.size(); i-- > 0;) {
    const auto gap = i > 0 ? time_between(rounds[i - 1], rounds[i]) : std::nullopt;
    Reading reading{.snapshot = ethernet::join_switches(std::move(rounds[i].readings)), .age = age};
    // A switch that is read by itself must not replace its neighbour that was read before.
    reading.has_source = dealer.walks_of.size() == 1;
    reading.snapshot.source = reading.has_source ? "snmp." + dealer.walks_of.begin()->first.str() : "snmp";
    budget.add(reading.snapshot);
    budget.check_links(reading.snapshot);
    files[i] = {listed(rounds[i].labels), std::move(reading)};
    age += std::max(gap.value_or(Duration{0}), Duration{0});
  }
  return files;
}

}  // namespace fabscope::walks
