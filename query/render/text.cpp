#include "query/render/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>
#include <unordered_set>
#include <utility>

#include "graph/text.h"
#include "query/render/cells.h"
#include "query/render/table.h"

namespace fabscope::query {
namespace {

constexpr std::array<const char*, 6> kWorstFirst{"failed",  "flapping", "degraded",
                                                 "unknown", "disabled", "healthy"};
constexpr std::size_t kMostRows = 40;
constexpr std::size_t kMostListed = 5;

void write_links(const std::vector<const Json*>& links, const NameCounts& names, const Style& style,
                 std::ostream& out) {
  const bool with_fabric = std::any_of(links.begin(), links.end(),
                                       [](const Json* link) { return link->at("fabric") != "infiniband"; });
  const auto row = [&](std::vector<std::string> cells) {
    if (!with_fabric) cells.erase(cells.begin() + 1);
    return cells;
  };
  Table table(row({"STATUS", "FABRIC", "END A", "END B", "RATE", "WHY"}));
  for (const Json* link : links) {
    table.add(row({text_at(*link, "status"), text_at(*link, "fabric"), end_text(link->at("a"), names),
                   end_text(link->at("b"), names), rate_text(*link), why_text(*link)}));
  }
  table.write(style.colour, out);
}

void write_headline(const Json& answer, const Style& style, std::ostream& out) {
  const Json& summary = answer.at("summary");
  std::vector<std::string> parts;
  for (const char* status : kWorstFirst) {
    if (summary.at(status) != 0)
      parts.push_back(paint(text_at(summary, status) + " " + status, status, style.colour));
  }
  out << fmt::format("{}{}, {}{}{} (as of {})\n", answer.at("simulated") == true ? "SIMULATED: " : "",
                     counted(summary.at("links").get<std::uint64_t>(), "link"),
                     counted(summary.at("devices").get<std::uint64_t>(), "device"), parts.empty() ? "" : ": ",
                     fmt::join(parts, ", "), text_at(answer, "time"));
  for (const Json& problem : answer.value("problems", Json::array()))
    out << fmt::format("Server: {}\n", text_at(problem, "text"));
}

// In a list of links, an incident of one open link would only repeat its row.
void write_incidents(const Json& incidents, bool with_single_links, std::ostream& out) {
  std::size_t count = 0;
  for (const Json& incident : incidents) {
    const bool open = incident.at("state") == "open";
    if ((open && incident.at("kind") == "link" && !with_single_links) || ++count > 2 * kMostListed) continue;
    if (count == 1) out << '\n';
    const std::string lead = open ? "Incident " + text_at(incident, "id")
                                  : fmt::format("Over since {}, and was", text_at(incident, "recovered"));
    out << fmt::format("{}: {}\n", lead, text_at(incident, "summary"));
    if (!open) continue;
    const bool cuts_off = !incident.value("cut_off", Json::array()).empty();
    if (const Json& hosts = incident.at(cuts_off ? "cut_off" : "hosts"); incident.at("hosts").size() > 1)
      out << fmt::format("  {}: {}\n", cuts_off ? "Cut off" : "Touches", hosts_text(hosts));
    if (!incident.at("jobs").empty()) out << fmt::format("  Jobs: {}\n", names_text(incident.at("jobs")));
    out << fmt::format("  {}\n", text_at(incident, "action"));
  }
  if (count > 2 * kMostListed)
    out << fmt::format("... and {} more; fabscope incidents lists them\n", count - 2 * kMostListed);
}

// Takes out the rows that an incident above has summed up, unless they are only a few. Returns how many.
std::size_t fold_into_incidents(const Json& incidents, std::vector<const Json*>& links) {
  const auto id_of = [](const Json& id) { return std::string_view(id.get_ref<const std::string&>()); };
  std::unordered_set<std::string_view> rows;
  for (const Json* link : links) rows.insert(id_of(link->at("id")));
  std::unordered_set<std::string_view> folded;
  for (const Json& incident : incidents) {
    if (incident.at("state") != "open" || !incident.contains("still_bad")) continue;
    std::vector<std::string_view> own;
    for (const Json& id : incident.at("still_bad")) {
      if (rows.contains(id_of(id))) own.push_back(id_of(id));
    }
    if (own.size() > kMostListed) folded.insert(own.begin(), own.end());
  }
  return std::erase_if(links, [&](const Json* link) { return folded.contains(id_of(link->at("id"))); });
}

std::vector<std::string> blind_spots(const Json& answer) {
  std::vector<std::string> lines;
  std::uint64_t unlisted = 0;
  for (const Json& source : answer.at("coverage").at("items")) {
    if (source.at("complete") == false && source.at("blind") == false) {
      lines.push_back(
          fmt::format("Incomplete: source {} shows only part of its fabric", text_at(source, "source")));
    }
    unlisted += source.at("failure_count").get<std::uint64_t>();
    for (const Json& failure : source.at("failures")) {
      if (lines.size() >= kMostListed) break;
      lines.push_back("Coverage: " + text_at(failure, "text"));
      --unlisted;
    }
  }
  if (unlisted > 0) lines.push_back(fmt::format("... and {} more; see coverage in --format json", unlisted));
  return lines;
}

// Of the object `group` in any of the readings, in the order of their first appearance.
std::vector<std::string> keys_in(const Json& readings, const char* group) {
  std::vector<std::string> keys;
  for (const Json& reading : readings) {
    for (const auto& member : reading.at(group).items()) {
      if (std::count(keys.begin(), keys.end(), member.key()) == 0) keys.push_back(member.key());
    }
  }
  return keys;
}

void write_readings(const Json& readings, const Style& style, std::ostream& out) {
  if (readings.empty()) return;
  std::vector<std::string> headings{"READING"};
  for (const Json& reading : readings) headings.push_back(end_text(reading.at("end")));
  Table table(std::move(headings));
  const auto add_row = [&](const std::string& name, const auto& cell) {
    std::vector<std::string> row{printable(name)};
    for (const Json& reading : readings) row.push_back(cell(reading));
    for (std::string& text : row) text = text.empty() ? "-" : text;
    table.add(std::move(row));
  };
  for (const char* key : {"source", "state", "width", "max_width", "lane_gbps", "max_lane_gbps"}) {
    add_row(key, [&](const Json& reading) { return text_at(reading, key); });
  }
  for (const char* group : {"details", "gauges"}) {
    for (const std::string& key : keys_in(readings, group))
      add_row(key, [&](const Json& reading) { return text_at(reading.at(group), key.c_str()); });
  }
  for (const std::string& counter : keys_in(readings, "counters")) {
    add_row(counter, [&](const Json& reading) {
      const Json& pinned = reading.at("saturated");
      return text_at(reading.at("counters"), counter.c_str()) +
             (std::count(pinned.begin(), pinned.end(), counter) != 0 ? " (pinned)" : "");
    });
  }
  out << '\n';
  table.write(style.colour, out);
}

void write_modules(const Json& modules, const Style& style, std::ostream& out) {
  if (modules.empty()) return;
  std::vector<std::string> headings{"MODULE"};
  for (const Json& module : modules) headings.push_back(end_text(module.at("end")));
  Table table(std::move(headings));
  for (const char* key : {"time", "medium", "vendor", "part", "serial", "former_serial", "length_m",
                          "temperature_c", "rx_dbm", "tx_dbm", "corrected_symbols"}) {
    std::vector<std::string> row{key};
    for (const Json& module : modules)
      row.push_back(text_at(module, key).empty() ? "-" : text_at(module, key));
    if (std::count(row.begin(), row.end(), "-") < std::ssize(modules)) table.add(std::move(row));
  }
  out << '\n';
  table.write(style.colour, out);
}

// Oldest first, like a log.
void write_event_table(const Json& events, const Style& style, std::ostream& out) {
  Table table({"TIME", "EVENT", "WHAT"});
  for (auto event = events.rbegin(); event != events.rend(); ++event) {
    const std::string status = text_at(*event, "status");
    table.add({text_at(*event, "time"), status.empty() ? text_at(*event, "kind") : status,
               text_at(*event, "text")});
  }
  table.write(style.colour, out);
}

std::vector<const Json*> pointers_to(const Json& list) {
  std::vector<const Json*> items;
  for (const Json& item : list) items.push_back(&item);
  return items;
}

// A verdict is recorded anew whenever its numbers move. Here it stands once, with the sums of the rises
// that followed it.
void write_history(const Json& newest_first, const Style& style, std::ostream& out) {
  struct Sum {
    std::uint64_t amount = 0;
    std::size_t samples = 0;
    std::string first;
    std::string last;
  };
  Table table({"TIME", "HISTORY", "WHAT"});
  std::map<std::array<std::string, 3>, Sum> rises;  // sources count the same errors, so each has its own
  const auto add_rises = [&] {
    std::multimap<std::string, std::string> by_time;
    for (const auto& [key, sum] : std::exchange(rises, {})) {
      by_time.emplace(
          sum.first,
          fmt::format("{} +{} at {}{}", key[0], sum.amount, key[1],
                      sum.samples > 1 ? fmt::format(", in {} samples to {}", sum.samples, sum.last) : ""));
    }
    for (const auto& [time, text] : by_time) table.add({time, "rise", text});
  };
  std::string shown;
  for (auto record = newest_first.rbegin(); record != newest_first.rend(); ++record) {
    const std::string time = text_at(*record, "time");
    if (record->at("kind") == "rise") {
      Sum& sum =
          rises[{text_at(*record, "counter"), end_text(record->at("end")), text_at(*record, "source")}];
      sum = {sum.amount + record->at("amount").get<std::uint64_t>(), sum.samples + 1,
             sum.samples == 0 ? time : sum.first, time};
      continue;
    }
    std::string verdict = text_at(*record, "status") + rate_text(*record);
    for (const Json& reason : record->at("reasons")) verdict += text_at(reason, "code");
    if (std::exchange(shown, verdict) == verdict) continue;
    add_rises();
    const std::string why = why_text(*record);
    table.add({time, text_at(*record, "status"), why.empty() ? rate_text(*record) : why});
  }
  add_rises();
  table.write(style.colour, out);
}

}  // namespace

void write_topology_text(const Json& answer, const Style& style, std::ostream& out) {
  write_headline(answer, style, out);
  write_incidents(answer.at("incidents"), false, out);

  std::vector<const Json*> links = pointers_to(answer.at("links"));
  const std::size_t folded = style.all ? 0 : fold_into_incidents(answer.at("incidents"), links);
  std::map<const Json*, std::tuple<std::ptrdiff_t, std::string, std::size_t, std::string>> order;
  for (const Json* link : links) {
    const std::string port = text_at(link->at("a"), "port");
    order[link] = {
        std::find(kWorstFirst.begin(), kWorstFirst.end(), text_at(*link, "status")) - kWorstFirst.begin(),
        text_at(link->at("a"), "name"), port.size(), port};
  }
  std::stable_sort(links.begin(), links.end(),
                   [&](const Json* a, const Json* b) { return order[a] < order[b]; });
  const std::size_t left_out = style.all ? 0 : links.size() - std::min(links.size(), kMostRows);
  links.resize(links.size() - left_out);
  NameCounts names;
  for (const Json& device : answer.at("devices")) ++names[text_at(device, "name")];
  if (!links.empty()) out << '\n';
  write_links(links, names, style, out);
  if (left_out > 0) out << fmt::format("... and {} more; --all lists every link\n", left_out);

  std::vector<std::string> footer = blind_spots(answer);
  if (folded > 0) {
    footer.insert(
        footer.begin(),
        fmt::format(
            "{} are summed up as incidents; fabscope incidents ID tells more, and --all lists every link",
            counted(folded, "link")));
  }
  if (const auto count = answer.at("not_monitored").get<std::uint64_t>(); count > 0)
    footer.push_back(fmt::format("Not monitored: {} with wiring and no state", counted(count, "link")));
  std::vector<std::string> notes;
  for (const auto& note : answer.at("notes").items()) {
    notes.push_back(
        fmt::format("{} on {}", printable(note.key()), counted(note.value().get<std::uint64_t>(), "link")));
  }
  if (!notes.empty()) footer.push_back(fmt::format("Notes, not faults: {}", fmt::join(notes, ", ")));
  if (!footer.empty()) out << fmt::format("\n{}\n", fmt::join(footer, "\n"));
}

void write_link_text(const Json& answer, const Style& style, std::ostream& out) {
  const std::string status = text_at(answer, "status");
  out << fmt::format("{} - {}\n{} since {}, {}", end_text(answer.at("a")), end_text(answer.at("b")),
                     paint(status, status, style.colour), text_at(answer, "since"),
                     text_at(answer, "fabric"));
  if (const std::string gbps = text_at(answer, "gbps"); !gbps.empty()) {
    out << fmt::format(" {}, {} of {} Gb/s", rate_text(answer), gbps, text_at(answer, "expected_gbps"));
  }
  out << fmt::format(", link {}\n", text_at(answer, "id"));
  for (const Json& reason : answer.at("reasons"))
    out << fmt::format("  {}: {}\n", text_at(reason, "code"), text_at(reason, "text"));
  for (const Json& note : answer.at("notes"))
    out << fmt::format("  note {}: {}\n", text_at(note, "code"), text_at(note, "text"));
  if (const Json start = answer.value("queue_starts", Json()); !start.is_null())
    out << fmt::format("  {}\n", text_at(start, "text"));
  write_incidents(answer.at("incidents"), true, out);
  write_readings(answer.at("readings"), style, out);
  write_modules(answer.value("modules", Json::array()), style, out);
  if (!answer.at("history").empty()) out << '\n';
  write_history(answer.at("history"), style, out);
}

void write_ports_text(const Json& readings, const Style& style, std::ostream& out) {
  write_readings(readings, style, out);
  Json modules = Json::array();
  for (const Json& reading : readings) {
    if (!reading.at("module").is_null())
      modules.emplace_back(reading.at("module"))["end"] = reading.at("end");
  }
  write_modules(modules, style, out);
}

void write_records_text(const Json& answer, const Style& style, std::ostream& out) {
  write_history(answer.at("items"), style, out);
}

void write_device_text(const Json& answer, const Style& style, std::ostream& out) {
  if (answer.at("thing") == "host") {
    out << fmt::format("host {}, {}\n", text_at(answer, "name"),
                       counted(answer.at("devices").size(), "device"));
  } else {
    out << fmt::format("{} {}, {}", text_at(answer, "kind"), text_at(answer, "name"), text_at(answer, "id"));
    for (const char* key : {"model", "host"}) {
      if (!text_at(answer, key).empty()) out << fmt::format(", {} {}", key, text_at(answer, key));
    }
    for (const auto& detail : answer.at("details").items())
      out << fmt::format(", {} {}", printable(detail.key()),
                         text_at(answer.at("details"), detail.key().c_str()));
    out << (answer.at("seen") == true ? "\n" : ", not seen in the latest snapshot\n");
  }
  write_incidents(answer.at("incidents"), false, out);
  out << '\n';
  write_links(pointers_to(answer.at("links")), {}, style, out);
  if (!answer.at("events").empty()) out << '\n';
  write_event_table(answer.at("events"), style, out);
}

void write_events_text(const Json& answer, const Style& style, std::ostream& out) {
  if (answer.at("items").empty()) out << "No events.\n";
  if (!answer.at("next").is_null()) out << "... earlier events are left out; --limit shows more\n";
  write_event_table(answer.at("items"), style, out);
}

}  // namespace fabscope::query
