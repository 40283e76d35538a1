#include "graph/place.h"

#include <algorithm>
#include <map>

#include "base/ranges.h"
#include "base/text.h"

namespace fabscope {

Place Place::in(const std::vector<Detail>& details) {
  Place place;
  for (const Detail& detail : details) {
    const auto* name = std::ranges::find(kNames, detail.name.str());
    if (name != kNames.end()) place.parts.at(name - kNames.begin()) = detail.value;
  }
  return place;
}

void Place::put_in(std::vector<Detail>& details) const {
  std::erase_if(details, [](const Detail& detail) { return contains(kNames, detail.name.str()); });
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].empty()) details.push_back({std::string(kNames[i]), parts[i]});
  }
}

bool Place::take_in(const Place& other) {
  bool agrees = true;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (other.parts[i].empty()) continue;
    agrees &= parts[i].empty() || lower(parts[i]) == lower(other.parts[i]);
    parts[i] = other.parts[i];
  }
  return agrees;
}

std::string Place::text() const {
  std::vector<std::string> texts;
  for (const Part part : {pod, row, rack}) {
    // A cell may say "Rack 7" as well as "7".
    const bool names_itself = lower(parts[part]).starts_with(kNames[part]);
    if (!parts[part].empty())
      texts.push_back((names_itself ? "" : std::string(kNames[part]) + " ") + parts[part]);
  }
  const std::string& height = parts[unit];
  if (!height.empty()) texts.push_back(height[0] >= '0' && height[0] <= '9' ? "U" + height : height);
  return joined(texts);
}

std::string shared_place(std::vector<Place> places) {
  std::ranges::sort(places);
  std::map<std::string, std::string> spellings;  // one for each, whatever its letter case
  for (Place& place : places) {
    place.parts[Place::unit].clear();
    for (std::string& part : place.parts) part = spellings.try_emplace(lower(part), part).first->second;
  }
  sort_unique(places);
  if (places.empty()) return "";
  const auto& first = places.front().parts;
  const auto& last = places.back().parts;
  const auto same = std::ranges::mismatch(first, last).in1 - first.begin();
  Place shared;
  std::copy_n(first.begin(), same, shared.parts.begin());
  if (places.size() == 2 && same == Place::rack && !first[Place::rack].empty()) {
    const std::string both = first[Place::rack] + " and " + last[Place::rack];
    return (shared.empty() ? "" : shared.text() + ", ") + (lower(both).starts_with("rack") ? "" : "racks ") +
           both;
  }
  return shared.text();
}

}  // namespace fabscope
