#include "probes/formats/snapshot/members.h"

#include <fmt/core.h>

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/value_stack.hpp>
#include <charconv>
#include <optional>

#include "base/error.h"

namespace fabscope {
namespace {

namespace json = boost::json;
using json::error_code;
using json::string_view;

constexpr std::size_t kMaxDepth = 32;
constexpr std::size_t kMaxValues = 500'000;  // held at one time
constexpr std::size_t kMaxObjects = 30'000;

// Has what Boost's parser asks of a handler. It builds one member or item at a time.
class Splitter {
 public:
  static constexpr std::size_t max_object_size = SIZE_MAX, max_array_size = SIZE_MAX, max_key_size = SIZE_MAX,
                               max_string_size = SIZE_MAX;

  explicit Splitter(const MemberReader& reader) : reader_(reader) { begin_value(); }

  bool on_object_begin(error_code&) { return open(depth_ == 0); }
  bool on_array_begin(error_code&) { return open(depth_ == 1 && reader_.is_long_list(key_)); }
  bool on_object_end(std::size_t size, error_code&) {
    return --depth_ < top_ || add([&] { stack_.push_object(size); });
  }
  bool on_array_end(std::size_t size, error_code&) {
    if (--depth_ >= top_) return add([&] { stack_.push_array(size); });
    members[key_] = json::array();
    top_ = 1;
    return true;
  }
  bool on_key_part(string_view part, std::size_t size, error_code&) {
    depth_ == 1 ? void(key_.erase(size - part.size()).append(part)) : stack_.push_chars(part);
    return true;
  }
  bool on_key(string_view part, std::size_t size, error_code& error) {
    depth_ == 1 ? void(on_key_part(part, size, error)) : stack_.push_key(part);
    return true;
  }
  bool on_string_part(string_view part, std::size_t, error_code&) { return stack_.push_chars(part), true; }
  bool on_string(string_view part, std::size_t, error_code&) {
    return add([&] { stack_.push_string(part); });
  }
  bool on_int64(std::int64_t number, string_view, error_code&) {
    return add([&] { stack_.push_int64(number); });
  }
  bool on_uint64(std::uint64_t number, string_view, error_code&) {
    return add([&] { stack_.push_uint64(number); });
  }
  // The library's own conversion can be one bit off, and rates are compared exactly.
  bool on_double(double number, string_view digits, error_code&) {
    std::from_chars(digits.begin(), digits.end(), number);
    return add([&] { stack_.push_double(number); });
  }
  bool on_bool(bool flag, error_code&) {
    return add([&] { stack_.push_bool(flag); });
  }
  bool on_null(error_code&) {
    return add([&] { stack_.push_null(); });
  }
  static bool on_document_begin(error_code&) { return true; }
  static bool on_document_end(error_code&) { return true; }
  static bool on_number_part(string_view, error_code&) { return true; }
  static bool on_comment_part(string_view, error_code&) { return true; }
  static bool on_comment(string_view, error_code&) { return true; }

  json::object members;

 private:
  struct Held {
    std::size_t values = 0;
    std::size_t objects = 0;
  };

  bool open(bool is_split) {
    ++held_.objects;
    ++depth_;
    if (is_split) top_ = depth_;
    return true;
  }

  template <class Push>
  bool add(Push push) {
    if (++held_.values > kMaxValues || held_.objects > kMaxObjects) {
      throw Error(fmt::format("has more than the limit of {} values or {} objects in one device or field",
                              kMaxValues, kMaxObjects),
                  Error::Cause::too_large);
    }
    push();
    if (depth_ == top_) hand_over();
    return true;
  }

  void hand_over() {
    if (const json::value value = stack_.release(); top_ == 2) {
      reader_.see(key_, value, true);
      held_ = kept_;
    } else {
      reader_.see(key_, value, false);
      members[key_] = value;
      kept_ = held_;
    }
    begin_value();
  }

  // A resource that is only released asks for twice as much the next time, so each value gets a new one.
  void begin_value() {
    stack_.reset();
    stack_.reset(&memory_.emplace(buffer_.data(), buffer_.size()));
  }

  const MemberReader& reader_;
  std::vector<unsigned char> buffer_ = std::vector<unsigned char>(32 << 10);
  std::optional<json::monotonic_resource> memory_;
  json::value_stack stack_;
  std::size_t depth_ = 0;
  std::size_t top_ = 1;  // the depth of the values that are handed over
  std::string key_;
  Held held_;
  Held kept_;  // in `members`
};

}  // namespace

json::object read_members(std::string_view text, const MemberReader& reader) {
  if (text.find_first_not_of(" \t\r\n") != text.find('{')) return {};
  json::parse_options options;
  options.max_depth = kMaxDepth;
  options.allow_invalid_utf8 = true;
  json::basic_parser<Splitter> parser(options, reader);
  error_code error;
  const std::size_t read = parser.write_some(false, text.data(), text.size(), error);
  if (!error && read < text.size()) error = json::error::extra_data;
  if (!error) return std::move(parser.handler().members);
  if (error == json::error::too_deep)
    throw Error(fmt::format("is nested deeper than the limit of {} levels", kMaxDepth));
  const bool is_cut = error == json::error::incomplete;
  throw Error(fmt::format(
      "{}: parse error at line {}: {}", is_cut ? "the JSON is cut short" : "is not valid JSON",
      1 + std::count(text.begin(), is_cut ? text.end() : text.begin() + read, '\n'), error.message()));
}

}  // namespace fabscope
