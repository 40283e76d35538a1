#pragma once

#include <functional>
#include <string>

#include "base/ranges.h"
#include "query/fabric/past.h"
#include "query/lookup.h"
#include "query/parameters.h"
#include "storage/records/groups.h"

namespace fabscope::query {

inline constexpr const char* kGpusDescription =
    "GPUs by id or name, separated by commas; numbers such as 0,1 or 0-3, for those GPUs alone of the hosts; "
    "or all, for every GPU now known";

// A page of groups or watches, which come in the order of their names.
template <class Item, class Shape>
auto page_by_name(const Parameters& asked, std::vector<Item> all, Shape shape) {
  std::erase_if(all, [&](const Item& item) { return item.name <= asked.text("cursor"); });
  return page_of(asked, all, std::bind_front(shape, std::cref(asked)), &Item::name);
}

// All of these throw Error.

template <class Item>
Item the_named(const std::vector<Item>& all, const std::string& name, const char* refusal) {
  if (const Item* item = first_with(all, name, &Item::name)) return *item;
  refuse_name(refusal, name, mapped(all, [](const Item& item) { return std::string_view(item.name); }));
}
storage::Group the_group(const Parameters& asked, const std::string& name);
// From `hosts` and `gpus`. A host need not be known yet, and a GPU must.
storage::Members members_asked(const Parameters& asked);
// From `id`, for a new job, group or watch.
std::string new_name(const Parameters& asked, const char* noun);

}  // namespace fabscope::query
