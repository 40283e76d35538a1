// How much of the disk a day of traffic takes, and whether all of it comes back.

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <random>

#include "health/engine.h"
#include "storage/traffic/traffic.h"

namespace fabscope {
namespace {

using namespace std::chrono_literals;
using enum Counter;

constexpr int kSamples = 2880;
constexpr int kSwitches = 8;
constexpr int kPorts = 32;
constexpr Time kStart = std::chrono::sys_days{std::chrono::year{2025} / 3 / 1};

// In 30 s at half of HDR, in packets of 4 KiB. Each gets its own noise, so none tells of another.
const std::map<Counter, std::uint64_t> kBusy{{tx_bytes, 375'000'000'000},
                                             {rx_bytes, 375'000'000'000},
                                             {tx_packets, 91'552'734},
                                             {rx_packets, 91'552'734},
                                             {xmit_wait, 10'000'000}};

Snapshot first_snapshot() {
  Snapshot snapshot{.source = "infiniband", .time = kStart, .interval = 30s};
  for (int number = 0; number < kSwitches; ++number) {
    Device& device =
        snapshot.devices.emplace_back(Device{fmt::format("ib:0x{:016x}", number + 1), Kind::network_switch});
    for (int port = 1; port <= kPorts; ++port) {
      device.ports.push_back(
          {.port = std::to_string(port),
           .state = PortState::up,
           .remote = PortRef{fmt::format("ib:0x{:016x}", (number ^ 1) + 1), std::to_string(port)},
           .rate = {4, 50},
           .clock_us = 0});
      for (int counter = 0; counter <= static_cast<int>(rx_packets); ++counter)
        device.ports.back().counters.set(static_cast<Counter>(counter), {0});
    }
  }
  return snapshot;
}

struct Day {
  std::uintmax_t bytes = 0;  // by which the file grew
  bool whole = true;
};

// Sweeps come a few milliseconds off their beat, and reach each port up to 50 ms late.
Day play(const std::string& path, bool busy) {
  std::mt19937_64 random(1);
  Engine engine{Thresholds{}};
  Snapshot snapshot = first_snapshot();
  std::map<PortRef, std::vector<std::uint64_t>> sent;
  const auto apply = [&](storage::Store& store) {
    const Changes changes = engine.apply(snapshot).value();
    store.write({&changes, 1});
  };
  {
    storage::Store store(path);
    apply(store);
  }
  const std::uintmax_t before = std::filesystem::file_size(path);
  Day day;
  {
    storage::Store store(path);
    for (int sample = 1; sample <= kSamples; ++sample) {
      snapshot.time = kStart + sample * 30s + Duration(random() % 4);
      for (Device& device : snapshot.devices) {
        for (Port& port : device.ports) {
          port.clock_us = std::uint64_t{30'000'000} * sample + random() % 50'000;
          for (const auto& [counter, usual] : busy ? kBusy : decltype(kBusy){}) {
            std::uint64_t rise = usual * 9 / 10 + random() % (usual / 5);
            if (counter == tx_bytes || counter == rx_bytes) rise -= rise % 4;  // the counters' unit
            port.counters.set(counter, {port.counters.value_or_zero(counter) + rise});
            sent[{device.id, port.port}].push_back(rise);
          }
        }
      }
      apply(store);
    }
    storage::for_each_series(store.history(), std::nullopt, {kStart, Time::max()}, kAllCounters,
                             [&](storage::Series& series) {
                               std::vector<std::uint64_t> read;
                               for (const Flow& flow : series.flows) {
                                 for (const auto& entry : busy ? kBusy : decltype(kBusy){})
                                   read.push_back(flow.amounts.value_or_zero(entry.first));
                               }
                               day.whole &= read == sent[series.port];
                               sent.erase(series.port);
                             });
    day.whole &= sent.empty();
  }
  day.bytes = std::filesystem::file_size(path) - before;
  std::filesystem::remove(path);
  return day;
}

}  // namespace
}  // namespace fabscope

int main() {
  using namespace fabscope;
  constexpr double kPortSamples = double{kSamples} * kSwitches * kPorts;
  const Day busy = play("traffic-benchmark.db", true);
  const Day idle = play("traffic-benchmark.db", false);
  const double per_busy = static_cast<double>(busy.bytes) / kPortSamples;
  const double per_value = per_busy / static_cast<double>(kBusy.size());
  const double per_idle = static_cast<double>(idle.bytes) / kPortSamples;
  fmt::print("A day of {} simulated ports every 30 s with 10% noise, by the growth of the database's file\n",
             kSwitches * kPorts);
  fmt::print("  busy  {:5.2f} bytes a sample, {:.2f} for each of its {} values that changed; {}\n", per_busy,
             per_value, kBusy.size(), busy.whole ? "all came back exactly" : "SOME WERE LOST");
  fmt::print("  idle  {:5.2f} bytes a sample\n", per_idle);
  return busy.whole && idle.whole && per_value <= 4 && per_idle < 1 ? 0 : 1;
}
