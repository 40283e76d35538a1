#include "storage/remote/read.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace fabscope::storage {
namespace {

using nlohmann::json;
using namespace std::chrono_literals;
using Samples = std::map<Time, std::uint64_t>;

// Up to here every sample is fetched. Beyond, the last one of each of kCoarsePoints steps.
constexpr Duration kLongestExact = std::chrono::days{3};
constexpr int kCoarsePoints = 5000;
// To find the samples on either side of the window.
constexpr Duration kMargin = 15min;

std::string selector(const RemoteSeries& series, Fabric fabric, const PortRef& port) {
  auto labels = series.labels;
  labels.insert({{"device", port.device}, {"fabric", std::string(name_of(fabric))}, {"port", port.port}});
  std::string text = R"({source!="")";  // a scrape of /metrics has none
  for (const auto& [name, value] : labels) text += fmt::format(",{}={}", name, json(value).dump());
  return text + "}";
}

// By source.
std::map<std::string, Samples> samples_in(const std::string& body) {
  constexpr int kDeepest = 8;
  std::map<std::string, Samples> found;
  try {
    const json answer =
        json::parse(body, [](int depth, json::parse_event_t, const json&) { return depth <= kDeepest; });
    for (const json& series : answer.at("data").at("result")) {
      Samples& samples = found[series.at("metric").at("source").get<std::string>()];
      for (const json& sample : series.at("values")) {
        const double time = sample.at(0).get<double>();
        const double value = std::strtod(sample.at(1).get_ref<const std::string&>().c_str(), nullptr);
        if (time >= 0 && time < 1e12 && value >= 0 && value < 0x1p64)
          samples[Time(Duration(std::llround(time * 1000)))] = static_cast<std::uint64_t>(std::round(value));
      }
    }
  } catch (const json::exception&) {
    throw Error("its answer is not one of Prometheus's query API", Error::Cause::unavailable);
  }
  return found;
}

std::map<std::string, Samples> fetch(const RemoteReader& reader, const std::string& series, Period period) {
  const auto whole_seconds = [](Duration duration) {
    return std::chrono::ceil<std::chrono::seconds>(duration).count();
  };
  const std::int64_t start = whole_seconds((period.since - kMargin).time_since_epoch());
  const std::int64_t end = whole_seconds((period.until + kMargin).time_since_epoch());
  if (period.until - period.since <= kLongestExact)
    return samples_in(reader.get(
        "query", {{"query", fmt::format("{}[{}s]", series, end - start)}, {"time", std::to_string(end)}}));
  const std::int64_t step = (end - start) / kCoarsePoints + 1;
  const auto at_steps = [&](const std::string& query) {
    return samples_in(reader.get("query_range", {{"query", query},
                                                 {"start", std::to_string(std::max<std::int64_t>(start, 0))},
                                                 {"end", std::to_string(end)},
                                                 {"step", std::to_string(step)}}));
  };
  // A value comes dated at its step, and a rate needs the time at which it was read.
  std::map<std::string, Samples> times = at_steps(fmt::format("timestamp({}) * 1000", series));
  std::map<std::string, Samples> dated;
  for (const auto& [source, values] : at_steps(series)) {
    for (const auto& [time, value] : values) {
      const auto read = times[source].find(time);
      if (read != times[source].end() &&
          read->second <= static_cast<std::uint64_t>(time.time_since_epoch().count()))
        dated[source][Time(Duration(read->second))] = value;
    }
  }
  return dated;
}

std::vector<Flow> flows_of(Counter counter, const Samples& samples, const Samples& rates, Period period) {
  std::vector<Flow> flows;
  std::vector<Duration> lengths;
  auto trusted = samples.end();
  for (auto before = samples.begin(); before != samples.end() && std::next(before) != samples.end();
       ++before) {
    const auto& [to, value] = *std::next(before);
    lengths.push_back(to - before->first);
    const auto rate = rates.find(to);
    const std::uint64_t mbps = rate != rates.end() ? rate->second / 125'000 : 0;
    Circumstances known{.elapsed = to - before->first};
    if (mbps > 0) known.gbps = static_cast<double>(mbps) / 1000;
    if (trusted != samples.end()) known.doubt = {trusted->second, to - trusted->first, true};
    const CounterChange change = classify(counter, {before->second}, {value}, known);
    const Time from = (change.corrects ? trusted : before)->first;
    trusted = change.restarted() || !change.amount ? before : samples.end();
    if (!change.amount || to <= period.since || from >= period.until) continue;
    while (!flows.empty() && flows.back().to > from) flows.pop_back();
    flows.emplace_back(Flow{.from = from, .to = to, .mbps = mbps}).amounts.set(counter, *change.amount);
  }
  if (flows.empty()) return flows;
  const auto usual = lengths.begin() + (std::ssize(lengths) - 1) / 2;
  std::nth_element(lengths.begin(), usual, lengths.end());
  for (Flow& flow : flows) flow.bridged = flow.length() > 3 * std::max<Duration>(*usual, 1s);
  return flows;
}

}  // namespace

std::vector<Series> RemoteReader::read(Fabric fabric, const PortRef& port, Period period,
                                       std::uint64_t counters) const {
  const std::string labels = selector(series, fabric, port);
  std::map<std::string, Samples> rates = fetch(*this, std::string(kRateSeries) + labels, period);
  std::vector<Series> all;
  for (const Counter counter : counters_in(counters)) {
    for (const auto& [source, samples] : fetch(*this, series_name(counter) + labels, period)) {
      if (auto flows = flows_of(counter, samples, rates[source], period); !flows.empty())
        all.push_back({source, fabric, port, std::move(flows)});
    }
  }
  return all;
}

}  // namespace fabscope::storage
