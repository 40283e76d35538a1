#pragma once

#include "api/show.h"
#include "query/parameters.h"

namespace fabscope::query {

api::LinkRecords link_records(const Parameters& asked);

// The latest so many up to the moment asked about, newest first.
std::vector<api::Event> latest_events(const Parameters& asked, std::size_t count,
                                      const storage::EventFilter& filter);

// A link that has been retired is still known by its id.
Link past_or_present_link(const Parameters& asked, const std::string& name);

// From `since`, `until`, `at`, `cursor` and `limit`, with one row more to show whether there is a next page.
storage::Window window_of(const Parameters& asked);

// A page of the rows that such a window gave.
template <class Row, class Shape, class Cursor>
auto page_of(const Parameters& asked, const std::vector<Row>& rows, Shape shape, Cursor cursor) {
  const std::size_t count = std::min(rows.size(), asked.limit());
  api::Page<std::invoke_result_t<Shape, const Row&>> page;
  for (std::size_t i = 0; i < count; ++i) page.items.push_back(shape(rows[i]));
  if (rows.size() > count) page.next = fmt::format("{}", std::invoke(cursor, rows[count - 1]));
  return page;
}

}  // namespace fabscope::query
