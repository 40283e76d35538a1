#include "storage/remote/write.h"

#include <snappy.h>

#include <bit>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "graph/counter_change.h"

namespace fabscope::storage {
namespace {

constexpr std::size_t kSamplesInBatch = 8000;
constexpr double kStaleMarker = std::bit_cast<double>(std::uint64_t{0x7ff0000000000002});

void add_label(protozero::pbf_writer& series, std::string_view name, std::string_view value) {
  protozero::pbf_writer label(series, 1);
  label.add_string(1, name.data(), name.size());
  label.add_string(2, value.data(), value.size());
}

// A label may not be empty.
std::string encoded(const std::map<std::string_view, std::string_view>& labels) {
  std::string bytes;
  protozero::pbf_writer series(bytes);
  for (const auto& [name, value] : labels) {
    if (!value.empty()) add_label(series, name, value);
  }
  return bytes;
}

}  // namespace

// One port's series. What was not read has none.
struct BatchWriter::Reading {
  std::string labels;
  std::string info_labels;  // empty for a port that is not in use
  std::optional<double> up;
  std::optional<double> rate;
  const Counters* counters = nullptr;
  std::uint64_t counted = 0;
};

BatchWriter::BatchWriter(RemoteSeries series, std::function<void(Batch)> take)
    : series_(std::move(series)), take_(std::move(take)) {
  for (const Counter counter : counters_in(kAllCounters)) names_.push_back(series_name(counter));
}

BatchWriter::Reading BatchWriter::read(const Snapshot& snapshot, const Device& device,
                                       const Port& port) const {
  Labels labels(series_.labels.begin(), series_.labels.end());
  labels.insert({{"device", device.id},
                 {"fabric", name_of(port.fabric)},
                 {"port", port.port},
                 {"source", snapshot.source}});
  Reading reading{.labels = encoded(labels),
                  .counters = &port.counters,
                  .counted = countable(port.counters) & series_.counters};
  if (port.state != PortState::unknown) reading.up = port.state == PortState::up ? 1 : 0;
  if (const auto gbps = port.rate.gbps()) reading.rate = *gbps * 1e9 / 8;
  if (!reading.up && reading.counted == 0) return reading;

  const Device* far = port.remote ? find_device(snapshot, port.remote->device) : nullptr;
  const std::string peer =
      port.remote ? (far && !far->name.empty() ? far->name : port.remote->device) + "/" + port.remote->port
                  : "";
  labels.insert(
      {{"host", device.host}, {"name", device.name.empty() ? device.id : device.name}, {"peer", peer}});
  reading.info_labels = encoded(labels);
  return reading;
}

void BatchWriter::write_sample(std::string_view name, const std::string& labels, double value, Time time) {
  // Labels go in the order of their names, and ours start with a small letter, which comes after `_`.
  thread_local std::string bytes;
  bytes.clear();
  protozero::pbf_writer series(bytes);
  add_label(series, "__name__", name);
  bytes += labels;
  {
    protozero::pbf_writer sample(series, 2);
    sample.add_double(1, value);
    sample.add_int64(2, time.time_since_epoch().count());
  }
  protozero::pbf_writer(open_).add_message(1, bytes);
  if (++samples_ == kSamplesInBatch) flush();
}

// With `ended_by`, it writes only stale markers, for what that lacks.
void BatchWriter::write(const Reading& reading, const Reading* ended_by, Time time) {
  const auto put = [&](std::string_view name, const std::string& labels, double value) {
    write_sample(name, labels, ended_by ? kStaleMarker : value, time);
  };
  if (!reading.info_labels.empty() && !(ended_by && ended_by->info_labels == reading.info_labels))
    put("fabscope_port_info", reading.info_labels, 1);
  if (reading.up && !(ended_by && ended_by->up)) put("fabscope_port_up", reading.labels, *reading.up);
  if (reading.rate && !(ended_by && ended_by->rate)) put(kRateSeries, reading.labels, *reading.rate);
  const std::uint64_t wanted = reading.counted & ~(ended_by ? ended_by->counted : 0);
  if (wanted == 0) return;
  reading.counters->for_each([&](Counter counter, Count count) {
    if ((wanted & bit_of(counter)) != 0)
      put(names_[static_cast<std::size_t>(counter)], reading.labels, static_cast<double>(count.value));
  });
}

void BatchWriter::add(const Snapshot& snapshot, const Snapshot* before) {
  for (const Device& device : snapshot.devices) {
    const Device* was = before ? find_device(*before, device.id) : nullptr;
    for (const Port& port : device.ports) {
      const Reading reading = read(snapshot, device, port);
      write(reading, nullptr, snapshot.time);
      if (const Port* old = was ? find_port(*was, port.fabric, port.port) : nullptr)
        write(read(*before, *was, *old), &reading, snapshot.time);
    }
  }
  if (!before) return;
  const Reading nothing;
  for (const Device& was : before->devices) {
    const Device* device = find_device(snapshot, was.id);
    for (const Port& old : was.ports) {
      if (!device || !find_port(*device, old.fabric, old.port))
        write(read(*before, was, old), &nothing, snapshot.time);
    }
  }
}

void BatchWriter::flush() {
  if (samples_ == 0) return;
  Batch batch{.samples = std::exchange(samples_, 0)};
  snappy::Compress(open_.data(), open_.size(), &batch.body);
  batch.body.shrink_to_fit();
  open_.clear();
  take_(std::move(batch));
}

}  // namespace fabscope::storage
