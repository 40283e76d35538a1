#include <algorithm>

#include "query/results.h"
#include "query/traffic/answers.h"
#include "query/traffic/loads.h"

namespace fabscope::query {
namespace {

// The links that have a rank, each by its way that ranks higher.
template <class Rank>
std::vector<api::BusyLink> ranking(const Parameters& asked, const Loads& loads, Rank rank) {
  struct Row {
    std::array<double, 2> key;
    const Load* load;
    End from;
  };
  std::vector<Row> rows;
  for (const Load& load : loads.read) {
    const std::optional<std::array<double, 2>> forth = rank(load, load.ways[0]);
    const std::optional<std::array<double, 2>> back = rank(load, load.ways[1]);
    if (forth || back) rows.push_back({*std::max(forth, back), &load, back > forth ? End{1} : End{0}});
  }
  const auto last = rows.begin() + static_cast<std::ptrdiff_t>(std::min(rows.size(), asked.limit(10)));
  std::partial_sort(rows.begin(), last, rows.end(), [](const Row& a, const Row& b) {
    return a.key != b.key ? a.key > b.key : a.load->link->wire.a < b.load->link->wire.a;
  });
  std::vector<api::BusyLink> items;
  for (auto row = rows.begin(); row != last; ++row) {
    const api::Link link = to_api(asked.view(), *row->load->link);
    items.push_back({link, link, flow_of(asked.view(), *row->load, row->from), link.id,
                     link.id.empty() ? std::nullopt : std::optional(link.since),
                     flow_of(asked.view(), *row->load, 1 - row->from)});
  }
  return items;
}

}  // namespace

api::Top top(const Parameters& asked) {
  using Key = std::optional<std::array<double, 2>>;
  const bool by_rate = asked.choice("by", {"share", "rate"}) == "rate";

  const Period period = traffic_period(asked, std::chrono::minutes{5});
  const Filter filter(asked);
  const Loads loads(asked, period, &filter);

  api::Top result{{{period.since, period.until}, loads.unread, loads.waits_unread, loads.pauses_unread}};
  result.items = ranking(asked, loads, [&](const Load&, const Direction& way) -> Key {
    if (!way.bytes.rate()) return std::nullopt;
    return {{by_rate ? 0 : way.bytes.share(Counter::tx_bytes).value_or(0), *way.bytes.rate()}};
  });
  result.congested = ranking(asked, loads, [&](const Load& load, const Direction& way) -> Key {
    if (!way.is_congested(asked.context().thresholds.of(load.link->wire.fabric))) return std::nullopt;
    return {{way.pressure() + way.cnps.rate().value_or(0), way.discards.rate().value_or(0)}};
  });

  return result;
}

}  // namespace fabscope::query
