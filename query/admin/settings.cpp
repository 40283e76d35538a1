#include "storage/records/settings.h"

#include "api/admin.h"
#include "query/parameters.h"

namespace fabscope::query {
namespace {

api::Page<api::Setting> settings(const Parameters& asked) {
  api::Page<api::Setting> page;
  for (const auto& [key, value] : storage::load_settings(asked.history())) page.items.push_back({key, value});
  return page;
}

}  // namespace

template <>
std::vector<Route> routes_of<Feature::settings>() {
  return {{.path = "settings",
           .summary = "List the retention and the thresholds that have been stated for this history",
           .handler = handler<settings, Format::table>(),
           .command = "settings"}};
}

}  // namespace fabscope::query
