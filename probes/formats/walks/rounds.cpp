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
  std::map<Interned, std::size_t> walks_of;
  for (SavedSwitch& one : switches) {
    const Interned id = one.reading.device.id;
    const std::size_t turn = id.empty() ? 0 : walks_of[id]++;
    if (turn == rounds.size()) rounds.emplace_back();
    rounds[turn].labels.push_back(std::move(one.label));
    rounds[turn].readings.push_back(std::move(one.reading));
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
