#include "probes/snapshot/json_tree.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "graph/error.h"
#include "graph/text.h"

namespace fabscope {
namespace {

using Type = JsonNode::Type;

constexpr std::size_t kMaxDepth = 32;
constexpr std::size_t kMaxValues = 500'000;  // held at one time
constexpr std::size_t kMaxObjects = 30'000;  // since the last item was taken

// Has the functions that nlohmann's SAX parser calls.
class TreeBuilder {
 public:
  explicit TreeBuilder(const JsonTaker& take) : take_(take) {}

  bool null() { return finish(add(Type::null)); }
  bool boolean(bool value) { return finish(add(Type::flag, value ? 1 : 0)); }
  bool number_unsigned(std::uint64_t value) {
    return finish(add(Type::count, value, static_cast<double>(value)));
  }
  bool number_integer(std::int64_t value) { return finish(add(Type::number, 0, static_cast<double>(value))); }
  bool number_float(double value, const std::string&) { return finish(add(Type::number, 0, value)); }
  bool string(const std::string& value) {
    const std::size_t index = add(Type::text);
    nodes[index].text = value;
    return finish(index);
  }
  static bool binary(const nlohmann::json::binary_t&) { return false; }
  bool key(const std::string& name) {
    key_ = name;
    return true;
  }
  bool start_object(std::size_t) { return open(Type::object); }
  bool start_array(std::size_t) { return open(Type::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  static bool parse_error(std::size_t, const std::string&, const std::exception& error) {
    // "[json.exception.parse_error.101] parse error at line 3, column 7: ..."
    const std::string_view message = error.what();
    const std::string_view cause = message.substr(message.find("] ") + 2, 200);
    const bool cut = cause.find("end of input") != std::string_view::npos ||
                     cause.find("missing closing quote") != std::string_view::npos;
    throw Error(fmt::format("{}: {}", cut ? "the JSON is cut short" : "is not valid JSON", printable(cause)));
  }

  std::vector<JsonNode> nodes;

 private:
  std::size_t add(Type type, std::uint64_t count = 0, double number = 0) {
    if (open_.size() > kMaxDepth)
      throw Error(fmt::format("is nested deeper than the limit of {} levels", kMaxDepth));
    if (nodes.size() == kMaxValues || objects_ > kMaxObjects) {
      throw Error(fmt::format("has more than the limit of {} values or {} objects in one device or field",
                              kMaxValues, kMaxObjects),
                  Error::Cause::too_large);
    }
    JsonNode& node = nodes.emplace_back();
    node.type = type;
    node.count = count;
    node.number = number;
    node.key.swap(key_);
    return nodes.size() - 1;
  }

  bool open(Type type) {
    ++objects_;
    open_.push_back(add(type));
    return true;
  }

  bool close() {
    const std::size_t index = open_.back();
    open_.pop_back();
    nodes[index].size = static_cast<std::uint32_t>(nodes.size() - index);
    return finish(index);
  }

  bool finish(std::size_t index) {
    if (open_.empty() || open_.size() > 2) return true;
    if (take_(nodes[open_.size() == 2 ? open_.back() : index], nodes[index])) {
      nodes.resize(index);
      objects_ = 0;
    }
    return true;
  }

  const JsonTaker& take_;
  std::vector<std::size_t> open_;
  std::string key_;
  std::size_t objects_ = 0;
};

}  // namespace

std::vector<JsonNode> parse_json_tree(std::string_view text, const JsonTaker& take) {
  TreeBuilder builder(take);
  nlohmann::json::sax_parse(text, &builder);
  return std::move(builder.nodes);
}

}  // namespace fabscope
