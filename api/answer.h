#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>

#include "base/json.h"

// The structs in this folder are the public contract: a member's name is its key in JSON.

namespace fabscope::api {

// As a monitoring plugin would say it, in the order of the exit statuses.
WORDS(Verdict, ok, warning, critical, none)

// A result of any type, with all of its text printable.
class Answer {
 public:
  template <class Result>
  static Answer of(Result result) {
    Answer answer;
    if constexpr (requires { answer.verdict_ = result.verdict; }) answer.verdict_ = result.verdict;
    answer.schema_ = &schema_of<Result>();
    answer.value_ = std::make_shared<Result>(std::move(result));
    make_printable(*answer.schema_, answer.value_.get());
    return answer;
  }

  template <class Result>
  const Result& as() const {
    if (schema_ != &schema_of<Result>()) throw std::logic_error("the answer is of another type");
    return *static_cast<const Result*>(value_.get());
  }
  std::string json() const { return to_json(*schema_, value_.get()); }
  // It is `ok` for a result that judges nothing.
  Verdict verdict() const { return verdict_; }

 private:
  Answer() = default;

  const Schema* schema_ = nullptr;
  std::shared_ptr<void> value_;
  Verdict verdict_ = Verdict::ok;
};

using Names = std::vector<std::string>;
using Count = std::uint64_t;
using Number = std::optional<double>;  // null where it was not read

template <class Item>
struct Page {
  std::vector<Item> items;
  TextOrNull next;  // the cursor of the next page
  BOOST_DESCRIBE_CLASS(Page, (), (items, next), (), ())
};

struct Period {
  Time since;
  Time until;
};
DESCRIBE(Period, (), (since, until))

// The body of every refusal, as RFC 9457 has it.
struct Problem {
  std::string type = "about:blank";
  std::string title;
  unsigned status = 0;
  std::string detail;
};
DESCRIBE(Problem, (), (type, title, status, detail))

template <class Range>
auto list_of(const Range& range) {
  return std::vector(range.begin(), range.end());
}

template <class Item>
std::span<const Item> first_of(const std::vector<Item>& items, std::size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

// To three decimals, or four digits if that is more.
inline Number rounded(Number number) {
  if (!number || !std::isfinite(*number)) return std::nullopt;
  const double size = std::abs(*number);
  if (size == 0 || size >= 1e9) return std::round(*number);
  const double scale = std::pow(10.0, std::clamp(3 - std::floor(std::log10(size)), 3.0, 15.0));
  return std::round(*number * scale) / scale;
}

inline std::optional<Count> unless_zero(Count count) {
  return count != 0 ? std::optional(count) : std::nullopt;
}

}  // namespace fabscope::api
