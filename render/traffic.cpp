#include "base/error.h"
#include "base/text.h"
#include "render/parts.h"

namespace fabscope::render {
namespace {

std::string window_text(const api::Period& period) {
  return fmt::format("from {} to {}", cell(period.since), cell(period.until));
}

bool is_bytes(const api::Series& series) { return name_of(series.counter).ends_with("_bytes"); }

std::string speed_text(const api::Series& series, api::Number rate) {
  return is_bytes(series) ? bits_text(rate) : amount_text(rate, "/s");
}

void write_unread(const api::TrafficWindow& window, Printer& out) {
  if (window.unread_links > 0)
    out.line("Not covered: no traffic was read on {} in that time; a rate takes two samples",
             counted(window.unread_links, "link"));
  if (window.pauses_unread_links > 0)
    out.line("Not covered: pause frames were not read on {}", counted(window.pauses_unread_links, "link"));
  if (window.waits_unread_links > window.pauses_unread_links)
    out.line(
        "Not covered: waiting was not read at an end of {}; a pinned xmit_wait counts again after fabscope "
        "port clear",
        counted(window.waits_unread_links - window.pauses_unread_links, "link"));
}

void write_points(std::vector<const api::Series*> read, Printer& out) {
  constexpr std::size_t kMostRows = 30;
  std::erase_if(read, [](const api::Series* series) { return !series->total; });
  if (read.empty()) return;
  Table table({"TIME"});
  for (const api::Series* series : read)
    table.rows.front().push_back(end_text(series->end) + " " + cell(series->counter));

  // A run of gaps is one row.
  std::vector<Row> rows;
  bool was_gap = true;
  for (std::size_t i = 0; i < read.front()->points.size(); ++i) {
    Row row{exact(read.front()->points[i].time)};
    bool is_gap = true;
    for (const api::Series* series : read) {
      const api::Point& point = series->points.at(i);
      is_gap &= !point.rate;
      row.push_back(!point.rate ? "gap"
                                : bound_text(point.at_least.has_value()) + speed_text(*series, point.rate) +
                                      (point.share ? " " + share_text(point.share) : ""));
    }
    if (!std::exchange(was_gap, is_gap) || !is_gap) rows.push_back(std::move(row));
  }
  const std::size_t skipped = rows.size() - out.first(kMostRows, rows).size();
  out.blank();
  if (skipped > 0)
    out.line("... {} earlier; --all lists them, and --step takes longer ones", counted(skipped, "row"));
  for (std::size_t i = skipped; i < rows.size(); ++i) table.add(rows[i]);
  out.table(table);
}

}  // namespace

template <>
void write<Format::table>(const api::LinkPast& past, Printer& out) {
  if (const auto* records = std::get_if<api::LinkRecords>(&past))
    return write_records(records->fabric.value_or(Fabric::infiniband), records->items, out);
  const auto& history = std::get<api::CounterHistory>(past);
  out.line("Counters {}, every {}{}", window_text(history), length_text(history.step_s),
           history.store == api::SeriesStore::remote ? ", from the remote store" : "");
  if (!history.warning.empty()) out.line("Warning: {}", history.warning);
  Table table({"END", "COUNTER", "TOTAL", "MEAN", "PEAK", "SHARE"});
  for (const api::Series& series : history.items) {
    table.add(end_text(series.end), series.counter,
              series.total
                  ? bound_text(series.at_least) + amount_text(series.total, is_bytes(series) ? "B" : "")
                  : "not read",
              speed_text(series, series.mean), speed_text(series, series.peak), share_text(series.share));
  }
  out.blank();
  out.table(table);
  write_points(pointers_to(history.items), out);
}

template <>
void write<Format::csv>(const api::LinkPast& past, Printer& out) {
  const auto* history = std::get_if<api::CounterHistory>(&past);
  if (!history) throw Error("CSV is for counters: name some, such as tx_bytes,rx_bytes");
  out.csv("time", "name", "port", "counter", "amount", "rate", "peak", "share", "at_least");
  for (const api::Series& series : history->items) {
    for (const api::Point& point : series.points)
      out.csv(point.time, series.end.name, series.end.port, series.counter, point.amount, point.rate,
              point.peak, point.share, point.at_least);
  }
}

template <>
void write<Format::table>(const api::Top& top, Printer& out) {
  out.line("{} {}", top.items.empty() ? "No traffic was read" : "The busiest links", window_text(top));
  Table busiest({"SHARE", "MEAN", "PEAK", "BACK", "PACKETS/S", "FABRIC", "FROM", "TO", "STATUS"});
  for (const api::BusyLink& link : top.items) {
    busiest.add(share_text(link.share), bound_text(link.at_least) + bits_text(link.bytes_per_s),
                bits_text(link.peak_bytes_per_s), bits_text(link.back.bytes_per_s),
                amount_text(link.packets_per_s), link.fabric, end_text(link.from), end_text(link.to),
                link.id.empty() ? "-" : cell(link.status));
  }
  out.table_apart(busiest);

  if (!top.congested.empty()) {
    out.line("\nThe most congested, which is no damage; fabscope congestion says where the queues start\n");
  } else if (!top.items.empty()) {
    out.line("\nNone of those read is congested.");
  }
  Table congested({"WAITS/S", "WAITING", "PAUSES/S", "DISCARDS/S", "CNPS/S", "SHARE", "FROM", "TO"});
  for (const api::BusyLink& link : top.congested) {
    congested.add(amount_text(link.waits_per_s), share_text(link.wait_share), amount_text(link.pauses_per_s),
                  amount_text(link.discards_per_s), amount_text(link.cnps_per_s), share_text(link.share),
                  end_text(link.from), end_text(link.to));
  }
  out.table(congested);
  write_unread(top, out);
}

template <>
void write<Format::csv>(const api::Top& top, Printer& out) {
  out.csv("list", "from", "to", "id", "fabric", "status", "bytes", "bytes_per_s", "peak_bytes_per_s", "share",
          "packets_per_s", "waits_per_s", "wait_share", "pauses_per_s", "discards_per_s", "cnps_per_s",
          "at_least");
  for (const auto& [name, links] :
       {std::pair("busiest", &top.items), std::pair("congested", &top.congested)}) {
    for (const api::BusyLink& link : *links) {
      out.csv(name, end_text(link.from), end_text(link.to), link.id, link.fabric, link.status, link.bytes,
              link.bytes_per_s, link.peak_bytes_per_s, link.share, link.packets_per_s, link.waits_per_s,
              link.wait_share, link.pauses_per_s, link.discards_per_s, link.cnps_per_s, link.at_least);
    }
  }
}

template <>
void write<Format::table>(const api::Congestion& congestion, Printer& out) {
  const api::Count count = congestion.count;
  out.line("{} {}",
           count > 0                    ? counted(count, "queue")
           : congestion.read_links == 0 ? "No counters were read"
                                        : "No congestion was seen",
           window_text(congestion));
  for (const api::Queue& queue : congestion.items) {
    const api::Lane& worst = queue.waiting.at(0);
    const auto [sign, rate] = worst.waits_per_s > 0    ? std::pair("waits", worst.waits_per_s)
                              : worst.pauses_per_s > 0 ? std::pair("pauses", worst.pauses_per_s)
                              : queue.cause == api::QueueCause::discards
                                  ? std::pair("discards", worst.discards_per_s)
                                  : std::pair("cnps", worst.cnps_per_s);
    out.line("\n{}", queue.text);
    out.line("  {} in it; the worst is {}, with {} {} a second", counted(queue.waiting_count, "port"),
             end_text(worst.from), amount_text(rate), sign);
    if (!queue.hosts.empty()) out.line("  Held back: {}", hosts_text(queue.hosts));
  }
  if (count > congestion.items.size())
    out.line("\n... and {} more; --limit shows them", count - congestion.items.size());
  if (count > 0) out.line("\nCongestion is traffic, not damage. {}", congestion.basis);
  write_unread(congestion, out);
}

}  // namespace fabscope::render
