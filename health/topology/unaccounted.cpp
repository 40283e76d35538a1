#include "health/topology/unaccounted.h"

#include <utility>

#include "base/ranges.h"

namespace fabscope {

bool Unaccounted::replace(const std::string& source, std::map<std::string, std::vector<Failure>> by_subject,
                          bool is_new_report) {
  if (const auto before = subjects_.extract(source)) {
    for (const std::string& subject : before.mapped()) {
      if (by_subject.contains(subject)) continue;
      by_subject_.at(subject).erase(source);
      if (by_subject_.at(subject).empty()) by_subject_.erase(subject);
    }
  }
  bool is_news = false;
  for (auto& [subject, items] : by_subject) {
    const auto [listing, is_first] = by_subject_[subject].try_emplace(source);
    listing->second.items = std::move(items);
    if (!is_first && is_new_report) is_news |= !std::exchange(listing->second.has_lasted, true);
    subjects_[source].push_back(subject);
  }
  return is_news;
}

std::vector<Failure> Unaccounted::of(const std::string& subject) const {
  std::vector<Failure> all;
  for (const auto& [source, listing] : by_subject_.at(subject)) append(all, listing.items);
  return all;
}

std::vector<std::string> Unaccounted::sources_of(const std::string& subject) const {
  const auto key = [](const auto& entry) { return entry.first; };
  if (subject.empty()) return mapped(subjects_, key);
  return by_subject_.contains(subject) ? mapped(by_subject_.at(subject), key) : std::vector<std::string>();
}

}  // namespace fabscope
