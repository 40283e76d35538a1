#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/snapshot.h"

namespace fabscope {

// What the sources name as unaccounted for, by its subject: its host, or else the source.
class Unaccounted {
 public:
  struct Listing {
    std::vector<Failure> items;
    bool has_lasted = false;  // the source has named this subject twice running
  };
  using Listings = std::map<std::string, Listing>;  // by source

  // Replaces all that the source names. Returns whether a subject has lasted only now.
  bool replace(const std::string& source, std::map<std::string, std::vector<Failure>> by_subject,
               bool is_new_report);

  const std::map<std::string, Listings>& by_subject() const { return by_subject_; }
  std::vector<Failure> of(const std::string& subject) const;
  // The sources that name this subject, or any subject if it is empty.
  std::vector<std::string> sources_of(const std::string& subject) const;

 private:
  std::map<std::string, Listings> by_subject_;
  std::map<std::string, std::vector<std::string>> subjects_;  // by source
};

}  // namespace fabscope
