#pragma once

#include "query/routing/routing.h"
#include "query/triage/exposure.h"

namespace fabscope::query {

// The routes between some hosts, where today's forwarding tables can stand for those of a time.
class JobRoutes {
 public:
  JobRoutes(const Parameters& asked, const std::vector<std::string>& hosts, Time since, Time until);

  // As `Exposure::share`, by the ids of the links on the routes. Nothing if the wiring must tell.
  std::optional<std::map<std::string_view, double>> shares(Exposure::Traffic traffic);
  std::string basis() const;
  // Whether any that `shares` has followed ends in a hole or a loop. Nothing if that was not read.
  std::optional<bool> has_lost() const;

  // Whether the routes may have been others for a part of the time.
  bool may_have_moved() const { return may_have_moved_; }

 private:
  std::optional<Network> network_;
  std::unique_ptr<Routing> routing_;
  std::vector<std::vector<Terminal>> hosts_;
  std::string why_not_;
  bool may_have_moved_ = false;
};

}  // namespace fabscope::query
