#pragma once

#include <list>
#include <map>
#include <set>
#include <string>

#include "health/changes.h"
#include "stage.h"

namespace fabscope::bench {

// Compares what the engine says with what was done. docs/dev/benchmarks.md defines each figure.
class Score {
 public:
  Score(const Cluster& cluster, bool verbose) : cluster_(cluster), verbose_(verbose) {}

  void expect(const Play& play, Deed deed);
  // After each snapshot.
  void note(const Changes& changes);
  // Once in each round, with the view that a user would get.
  void inspect(const View& view, Time now);
  // Closes the books. Returns whether every fault was found and no alarm was false.
  bool print();

 private:
  struct Cause {
    const Play* play;
    Deed deed;
    std::set<const Cable*> cables;
    bool reason_given = false;
    bool in_an_incident = false;
    bool coincided = false;  // another switch or host went away with it, and one `outage` told of both
    std::optional<Time> found;
    std::map<std::string, std::set<std::string>> incidents;  // by id, the kinds that each has had
  };

  void note(const Incident& incident, Time now);
  void tell(const char* what, const Cause& cause) const;
  void tell_events(const std::string& link, Time since) const;
  void false_alarm(Time now, const std::string& text);

  const Cluster& cluster_;
  bool verbose_;
  std::list<Cause> causes_;
  std::list<Cause*> recent_;
  std::map<std::string, const Cable*> cable_of_;  // by link id
  std::map<std::string, Cause*> cause_of_;        // by incident id; null for a false alarm
  std::map<std::string, Incident> latest_;        // only when verbose
  std::multimap<std::string, Event> events_;      // by link; likewise
  std::set<std::string> merged_;
  std::set<std::string> wrongly_bad_;  // links, at present
  std::size_t false_alarms_ = 0;
};

}  // namespace fabscope::bench
