#include "src/alerts/messages.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "graph/hash.h"
#include "graph/text.h"
#include "query/host_list.h"
#include "query/shapes.h"

namespace fabscope {
namespace {

using query::Json;

constexpr std::size_t kMostListed = 1000;
constexpr std::size_t kLongestHostList = 2000;

Labels labels_of(const Alert& alert, Labels labels) {
  labels.insert({{"alertname", "FabscopeIncident"},
                 {"incident", alert.id},
                 {"kind", alert.kind},
                 {"fabric", std::string(name_of(alert.fabric))},
                 {"severity", std::string(name_of(alert.urgency))}});
  return labels;
}

std::string host_list(const std::vector<std::string>& hosts) {
  std::string list = query::compress_host_list(hosts);
  return list.size() <= kLongestHostList ? list : counted(hosts.size(), "host");
}

}  // namespace

bool is_label_name(std::string_view name) {
  const auto is_word = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_'); };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
         !name.starts_with("__") && std::all_of(name.begin(), name.end(), is_word);
}

bool is_free_label(std::string_view name) {
  return is_label_name(name) && !labels_of({}, {}).contains(std::string(name));
}

std::string webhook_message(const Notice& notice, const Labels& added, Time now,
                            const std::set<std::string>& jobs) {
  const Alert& alert = notice.alert;
  Json incident = query::incident_json(alert.incident, jobs);
  for (Json& member : incident) {
    if (member.is_array() && member.size() > kMostListed)
      member.erase(member.begin() + kMostListed, member.end());
  }
  const Hash id = Hash().add(alert.id).add(name_of(notice.phase)).add(now.time_since_epoch().count());
  return Json{{"id", fmt::format("n{:016x}", id.value())},
              {"alert", alert.id},
              {"status", name_of(notice.phase)},
              {"time", format_time(now)},
              {"absorbed_by", query::or_null(notice.absorbed_by)},
              {"labels", labels_of(alert, added)},
              {"link_count", alert.incident.links.size()},
              {"host_count", alert.incident.hosts.size()},
              {"incident", std::move(incident)}}
      .dump();
}

std::string alertmanager_message(const Notice& notice, const Labels& added, Time now) {
  const Incident& incident = notice.alert.incident;
  const bool ends = is_ending(notice.phase);
  Labels annotations{{"summary", incident.summary},
                     {"action", incident.action},
                     {"incident", incident.id},
                     {"kind", incident.kind},
                     {"subject", incident.subject},
                     {"state", std::string(ends ? name_of(notice.phase) : name_of(incident.state))},
                     {"links", std::to_string(incident.links.size())},
                     {"hosts", host_list(incident.hosts)},
                     {"cut_off", host_list(incident.cut_off)},
                     {"absorbed_by", notice.absorbed_by}};
  std::erase_if(annotations, [](const auto& annotation) { return annotation.second.empty(); });
  // An end that is still ahead by Alertmanager's clock would not shorten the one sent before.
  constexpr Duration kSkew = std::chrono::seconds{5};
  const Time starts = std::min(incident.opened, notice.alert.noticed - kSkew);
  Json alert{{"labels", labels_of(notice.alert, added)},
             {"annotations", annotations},
             {"startsAt", format_time(starts)}};
  if (ends)
    alert["endsAt"] = format_time(std::max(starts, std::min(incident.recovered.value_or(now), now - kSkew)));
  return alert.dump();
}

Json as_of(const std::string& message, Time firing_until, Duration doubt) {
  Json alert = Json::parse(message);
  for (const char* key : {"startsAt", "endsAt"}) {
    if (alert.contains(key))
      alert[key] = format_time(parse_rfc3339(alert[key].get<std::string>()).value() - doubt);
  }
  alert.emplace("endsAt", format_time(firing_until + doubt));
  return alert;
}

}  // namespace fabscope
