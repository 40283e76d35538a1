#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Parsed JSON in one array. A server reads hundreds of snapshots a second, and a tree of maps would allocate
// for every value in them.

namespace fabscope {

struct JsonNode {
  enum class Type : std::uint8_t { null, flag, count, number, text, array, object };

  Type type = Type::null;
  std::uint32_t size = 1;   // in nodes, with those inside it, which follow it in the array
  std::uint64_t count = 0;  // or a flag's value
  double number = 0;        // also of a count
  std::string key;          // in an object
  std::string text;

  template <class Visit>
  void each_child(Visit visit) const {
    for (const JsonNode* child = this + 1; child < this + size; child += child->size) visit(*child);
  }
};

// Is shown each member of the top object once that is whole, with itself as `member`, and before that each
// item in it. What it returns true for is left out of the tree, so a long list is never in memory.
using JsonTaker = std::function<bool(const JsonNode& member, const JsonNode& item)>;

// The first node is the whole. The text must be valid UTF-8. Throws Error, also past the limits.
std::vector<JsonNode> parse_json_tree(std::string_view text, const JsonTaker& take);

}  // namespace fabscope
