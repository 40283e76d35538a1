#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>

#include "graph/error.h"
#include "graph/text.h"
#include "query/render/cells.h"
#include "query/render/table.h"
#include "query/render/text.h"
#include "query/traffic/answers.h"

namespace fabscope::query {
namespace {

std::string window_text(const Json& answer) {
  return fmt::format("from {} to {}", text_at(answer, "since"), text_at(answer, "until"));
}

std::string bound_text(const Json& item) { return item.value("at_least", false) ? ">=" : ""; }

bool is_bytes(const Json& series) { return text_at(series, "counter").ends_with("_bytes"); }

std::string speed_text(const Json& series, const Json& rate) {
  return is_bytes(series) ? bits_text(rate) : amount_text(rate, "/s");
}

void write_unread(const Json& answer, std::ostream& out) {
  if (const auto unread = answer.at("unread_links").get<std::uint64_t>(); unread > 0)
    out << fmt::format("Not covered: no traffic was read on {} in that time; a rate takes two samples\n",
                       counted(unread, "link"));
  if (const auto blind = answer.at("waits_unread_links").get<std::uint64_t>(); blind > 0)
    out << fmt::format(
        "Not covered: waiting was not read at an end of {}; a pinned xmit_wait counts again after fabscope "
        "port clear\n",
        counted(blind, "link"));
}

void write_points(const Json& all, const Style& style, std::ostream& out) {
  constexpr std::size_t kMostRows = 30;
  std::vector<const Json*> read;
  std::vector<std::string> headings{"TIME"};
  for (const Json& series : all) {
    if (series.at("total").is_null()) continue;
    read.push_back(&series);
    headings.push_back(fmt::format("{} {}", end_text(series.at("end")), text_at(series, "counter")));
  }
  if (read.empty()) return;
  // A run of gaps is one row.
  std::vector<std::vector<std::string>> rows;
  bool was_gap = true;
  for (std::size_t i = 0; i < read.front()->at("points").size(); ++i) {
    std::vector<std::string> row{text_at(read.front()->at("points")[i], "time")};
    bool is_gap = true;
    for (const Json* series : read) {
      const Json& point = series->at("points")[i];
      is_gap &= point.at("rate").is_null();
      row.push_back(point.at("rate").is_null()
                        ? "gap"
                        : bound_text(point) + speed_text(*series, point.at("rate")) +
                              (point.at("share").is_null() ? "" : " " + share_text(point.at("share"))));
    }
    if (!std::exchange(was_gap, is_gap) || !is_gap) rows.push_back(std::move(row));
  }
  const std::size_t skipped = style.all ? 0 : rows.size() - std::min(rows.size(), kMostRows);
  out << (skipped > 0 ? fmt::format("\n... {} earlier; --all lists them, and --step takes longer ones\n",
                                    counted(skipped, "row"))
                      : "\n");
  Table table(std::move(headings));
  for (std::size_t i = skipped; i < rows.size(); ++i) table.add(std::move(rows[i]));
  table.write(style.colour, out);
}

}  // namespace

void write_history_text(const Json& answer, const Style& style, std::ostream& out) {
  if (!answer.contains("step_s")) return write_records_text(answer, style, out);
  out << fmt::format("Counters {}, every {}{}\n", window_text(answer), length_text(answer.at("step_s")),
                     answer.value("store", "") == "remote" ? ", from the remote store" : "");
  if (answer.value("warning", Json()).is_string())
    out << fmt::format("Warning: {}\n", text_at(answer, "warning"));
  out << '\n';
  Table table({"END", "COUNTER", "TOTAL", "MEAN", "PEAK", "SHARE"});
  for (const Json& series : answer.at("items")) {
    table.add({end_text(series.at("end")), text_at(series, "counter"),
               series.at("total").is_null()
                   ? "not read"
                   : bound_text(series) + amount_text(series.at("total"), is_bytes(series) ? "B" : ""),
               speed_text(series, series.at("mean")), speed_text(series, series.at("peak")),
               share_text(series.at("share"))});
  }
  table.write(style.colour, out);
  write_points(answer.at("items"), style, out);
}

void write_history_csv(const Json& answer, const Style&, std::ostream& out) {
  if (!answer.contains("step_s")) throw Error("CSV is for counters: name some, such as tx_bytes,rx_bytes");
  write_csv_row({"time", "name", "port", "counter", "amount", "rate", "peak", "share", "at_least"}, out);
  for (const Json& series : answer.at("items")) {
    for (const Json& point : series.at("points")) {
      write_csv_row(
          {text_at(point, "time"), text_at(series.at("end"), "name"), text_at(series.at("end"), "port"),
           text_at(series, "counter"), text_at(point, "amount"), text_at(point, "rate"),
           text_at(point, "peak"), text_at(point, "share"), text_at(point, "at_least")},
          out);
    }
  }
}

void write_top_text(const Json& answer, const Style& style, std::ostream& out) {
  out << fmt::format("{} {}\n", answer.at("items").empty() ? "No traffic was read" : "The busiest links",
                     window_text(answer));
  Table busiest({"SHARE", "MEAN", "PEAK", "BACK", "PACKETS/S", "FABRIC", "FROM", "TO", "STATUS"});
  for (const Json& item : answer.at("items")) {
    busiest.add({share_text(item.at("share")), bound_text(item) + bits_text(item.at("bytes_per_s")),
                 bits_text(item.at("peak_bytes_per_s")), bits_text(item.at("back").at("bytes_per_s")),
                 amount_text(item.at("packets_per_s")), text_at(item, "fabric"), end_text(item.at("from")),
                 end_text(item.at("to")), item.at("id").is_null() ? "-" : text_at(item, "status")});
  }
  if (!answer.at("items").empty()) out << '\n';
  busiest.write(style.colour, out);
  if (!answer.at("congested").empty()) {
    out << "\nThe most congested, which is no damage; fabscope congestion says where the queues start\n\n";
  } else if (!answer.at("items").empty()) {
    out << "\nNone of those read is congested.\n";
  }
  Table congested({"WAITS/S", "WAITING", "PAUSES/S", "DISCARDS/S", "CNPS/S", "SHARE", "FROM", "TO"});
  for (const Json& item : answer.at("congested")) {
    congested.add({amount_text(item.at("waits_per_s")), share_text(item.at("wait_share")),
                   amount_text(item.at("pauses_per_s")), amount_text(item.at("discards_per_s")),
                   amount_text(item.at("cnps_per_s")), share_text(item.at("share")),
                   end_text(item.at("from")), end_text(item.at("to"))});
  }
  congested.write(style.colour, out);
  write_unread(answer, out);
}

void write_top_csv(const Json& answer, const Style&, std::ostream& out) {
  const std::vector<std::string> keys{"id",          "fabric",           "status",       "bytes",
                                      "bytes_per_s", "peak_bytes_per_s", "share",        "packets_per_s",
                                      "waits_per_s", "wait_share",       "pauses_per_s", "discards_per_s",
                                      "cnps_per_s",  "at_least"};
  std::vector<std::string> headings{"list", "from", "to"};
  headings.insert(headings.end(), keys.begin(), keys.end());
  write_csv_row(headings, out);
  for (const auto& [list, name] : {std::pair("items", "busiest"), std::pair("congested", "congested")}) {
    for (const Json& item : answer.at(list)) {
      std::vector<std::string> cells{name, end_text(item.at("from")), end_text(item.at("to"))};
      for (const std::string& key : keys) cells.push_back(text_at(item, key.c_str()));
      write_csv_row(cells, out);
    }
  }
}

void write_congestion_text(const Json& answer, const Style&, std::ostream& out) {
  const auto count = answer.at("count").get<std::size_t>();
  out << fmt::format("{} {}\n",
                     count > 0                      ? counted(count, "queue")
                     : answer.at("read_links") == 0 ? "No counters were read"
                                                    : "No congestion was seen",
                     window_text(answer));
  for (const Json& queue : answer.at("items")) {
    const Json& worst = queue.at("waiting").front();
    const char* sign = !worst.at("waits_per_s").is_null() && worst.at("waits_per_s") != 0     ? "waits"
                       : !worst.at("pauses_per_s").is_null() && worst.at("pauses_per_s") != 0 ? "pauses"
                       : queue.at("cause") == "discards"                                      ? "discards"
                                                                                              : "cnps";
    out << fmt::format("\n{}\n  {} in it; the worst is {}, with {} {} a second\n", text_at(queue, "text"),
                       counted(queue.at("waiting_count").get<std::uint64_t>(), "port"),
                       end_text(worst.at("from")), amount_text(worst.at(fmt::format("{}_per_s", sign))),
                       sign);
    if (!queue.at("hosts").empty()) out << fmt::format("  Held back: {}\n", hosts_text(queue.at("hosts")));
  }
  if (count > answer.at("items").size())
    out << fmt::format("\n... and {} more; --limit shows them\n", count - answer.at("items").size());
  if (count > 0) out << fmt::format("\nCongestion is traffic, not damage. {}\n", text_at(answer, "basis"));
  write_unread(answer, out);
}

}  // namespace fabscope::query
