#include "render/cells.h"

#include <fmt/format.h>

#include "base/text.h"
#include "graph/host_list.h"

namespace fabscope::render {

std::string end_text(const api::FarEnd& end) {
  if (!end) return "(unknown)";
  return fmt::format("{}/{}{}{}", end->name, end->port,
                     end->label.empty() || end->label == end->port ? "" : " [" + end->label + "]",
                     end->has_namesake ? " (" + end->device + ")" : "");
}

std::string link_text(const api::LinkEnds& link) { return end_text(link.a) + " - " + end_text(link.b); }

std::string rate_text(Fabric fabric, const api::LinkVerdict& link) {
  const std::string speed =
      link.speed.empty() && link.lane_gbps ? cell(link.lane_gbps) + "G" : cell(link.speed);
  if (!link.width || is_one_piece(fabric, *link.width)) return or_dash(speed);
  return std::string(trim(fmt::format("{}x {}", *link.width, speed)));
}

std::string reasons_text(const api::LinkVerdict& link) {
  return joined(link.reasons, &api::Finding::text, "; ");
}

std::string why_text(const api::LinkVerdict& link) {
  return link.reasons.empty() ? joined(link.notes, &api::Finding::code) : reasons_text(link);
}

std::string hosts_text(const api::Names& hosts) {
  constexpr std::size_t kLongest = 80;
  const std::string list = compress_host_list(hosts);
  const std::size_t cut = list.size() > kLongest ? list.rfind(',', kLongest) : std::string::npos;
  return cut == std::string::npos ? list
                                  : fmt::format("{},... ({} in all)", list.substr(0, cut), hosts.size());
}

std::string names_text(const api::Names& names) {
  constexpr std::size_t kMost = 8;
  const std::string text = joined(api::first_of(names, kMost));
  return names.size() > kMost ? fmt::format("{} and {} more", text, names.size() - kMost) : text;
}

std::string amount_text(api::Number number, const char* unit, double factor) {
  if (!number) return "-";
  constexpr std::array kPrefixes{"", "k", "M", "G", "T", "P", "E"};
  double value = *number * factor;
  std::size_t prefix = 0;
  for (; value >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) value /= 1000;
  return std::string(trim(fmt::format("{:.3g} {}{}", value, kPrefixes.at(prefix), unit)));
}

std::string length_text(api::Number seconds) {
  return seconds ? format_duration(Duration(std::llround(*seconds * 1000))) : "-";
}

std::string share_text(api::Number share) {
  if (!share) return "-";
  const double percent = *share * 100;
  return percent > 0 && percent < 0.5 ? "<1%" : fmt::format("{:.0f}%", percent);
}

}  // namespace fabscope::render
