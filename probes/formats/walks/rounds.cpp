#include <algorithm>
#include <functional>
#include <map>

#include "base/ranges.h"
#include "probes/formats/files/budget.h"
#include "probes/formats/files/contents.h"
#include "probes/formats/walks/walks.h"

namespace fabscope::walks {

std::vector<SavedFile> join_walks(std::vector<SavedSwitch> switches) {
  struct Round {
    std::vector<std::string> labels;
    std::vector<ethernet::SwitchReading> readings;
  };
  std::vector<Round> rounds;
  // A switch whose LLDP is down goes by what is otherwise its alias.
  std::map<Interned, Interned> owners;
  for (const SavedSwitch& one : switches) {
    for (const Interned& alias : one.reading.device.aliases) owners.emplace(alias, one.reading.device.id);
  }
  const auto id_of = [&](const SavedSwitch& one) {
    const Interned* owner = value_at(owners, one.reading.device.id);
    return owner ? *owner : one.reading.device.id;
  };
  std::map<Interned, std::size_t> walks_of;  // the first round that each is not yet past
  for (auto first = switches.begin(); first != switches.end();) {
    const auto end = std::find_if_not(first + 1, switches.end(), std::mem_fn(&SavedSwitch::is_with_previous));
    std::size_t earliest = 0;
    for (auto one = first; one != end; ++one) {
      if (const std::size_t* next = value_at(walks_of, id_of(*one))) earliest = std::max(earliest, *next);
    }
    for (; first != end; ++first) {
      const Interned id = id_of(*first);
      const std::size_t turn = id.empty() ? earliest : std::max(earliest, walks_of[id]);
      if (!id.empty()) walks_of[id] = turn + 1;
      if (turn == rounds.size()) rounds.emplace_back();
      rounds[turn].labels.push_back(std::move(first->label));
      rounds[turn].readings.push_back(std::move(first->reading));
    }
  }
  if (!rounds.empty() && walks_of.empty())
    throw Error(rounds.front().readings.front().failures.front().text).in(rounds.front().labels.front());

  std::vector<SavedFile> files;
  Budget budget;
  for (Round& round : rounds) {
    Reading reading{.snapshot = ethernet::join_switches(std::move(round.readings))};
    // A switch that is read by itself must not replace its neighbour that was read before.
    reading.has_source = walks_of.size() == 1;
    reading.snapshot.source = reading.has_source ? "snmp." + walks_of.begin()->first.str() : "snmp";
    budget.add(reading.snapshot);
    budget.check_links(reading.snapshot);
    files.push_back({listed(round.labels), std::move(reading)});
  }
  return files;
}

}  // namespace fabscope::walks
