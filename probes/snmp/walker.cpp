#include "probes/snmp/walker.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/ranges.h"

namespace fabscope::snmp {

Walker::Walker(const std::vector<Table>& tables, int values_per_request)
    : values_per_request_(values_per_request) {
  for (const Table wanted : tables)
    parts_.push_back(mapped(columns_of(wanted), [](Column column) {
      return Cursor{column, oid_of(column)};
    }));
}

Request Walker::request() const {
  const Part& part = parts_.front();
  const int rows = table() == Table::system ? 1 : values_per_request_ / static_cast<int>(part.size());
  return {mapped(part, &Cursor::last), std::max(rows, 1)};
}

void Walker::take(Reply reply) {
  using enum Reply::Outcome;
  const bool is_second_silence = std::exchange(was_silent_, reply.outcome == silence) && was_silent_;
  walk_.has_replied |= reply.outcome != silence;
  if (reply.outcome == answered) {
    if (const std::string fault = advance(std::move(reply.bindings)); !fault.empty()) spoil(fault);
  } else if (reply.outcome == refused || is_second_silence) {
    give_up(reply.why);
  } else if (reply.outcome == too_big && request().repetitions > 1) {
    values_per_request_ /= 2;
  } else if (reply.outcome != silence && parts_.front().size() > 1) {
    split();
  } else if (reply.outcome == error && table() == Table::system) {
    parts_.pop_front();  // each of these is optional
  } else {
    spoil(reply.why);
  }
}

std::string Walker::advance(std::vector<Binding> bindings) {
  if (bindings.empty()) return "sends an empty reply";
  Part& part = parts_.front();
  const Table own = table();
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    Cursor& cursor = part[i % part.size()];
    Binding& binding = bindings[i];
    if (cursor.is_done) continue;
    if (++values_[own] > kMostValuesInTable)
      return fmt::format("gives more than the limit of {} values in one table", kMostValuesInTable);
    const Oid& column = oid_of(cursor.column);
    const bool goes_on = binding.name > cursor.last;
    if (binding.is_end || (!binding.name.starts_with(column) && goes_on) ||
        (!binding.value && binding.name == cursor.last)) {
      cursor.is_done = true;
      continue;
    }
    // Some agents list their rows in any order, so only a row that comes again is a loop.
    const bool is_own = binding.name.starts_with(column) && binding.name != column;
    const bool is_new =
        is_own && (!binding.value || walk_.set(cursor.column, binding.name, std::move(*binding.value)));
    if (!is_new && !goes_on) return "walks in a loop at " + std::string(name_of(cursor.column));
    // A neighbour that comes again under a later time mark begins a second pass over the table.
    cursor.is_done = !is_new || own == Table::system;
    cursor.last = std::move(binding.name);
  }
  std::erase_if(part, [](const Cursor& cursor) { return cursor.is_done; });
  if (part.empty()) parts_.pop_front();
  return "";
}

// One object that the agent cannot give fails a whole request, and a small agent cannot fit a whole row.
void Walker::split() {
  const Part whole = std::move(parts_.front());
  parts_.pop_front();
  for (auto cursor = whole.rbegin(); cursor != whole.rend(); ++cursor) parts_.push_front({*cursor});
}

void Walker::spoil(const std::string& why) {
  const Table own = table();
  if (own == Table::system || own == Table::interfaces) return give_up(why);
  walk_.spoil(own, why);
  while (!is_done() && table() == own) parts_.pop_front();
}

void Walker::give_up(const std::string& why) {
  for (; !is_done(); parts_.pop_front()) walk_.spoil(table(), why);
}

}  // namespace fabscope::snmp
