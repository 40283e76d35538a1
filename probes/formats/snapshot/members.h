#pragma once

#include <boost/json/object.hpp>
#include <functional>

// A large JSON object, read so that its long lists are never in memory as a whole.

namespace fabscope {

struct MemberReader {
  std::function<bool(std::string_view key)> is_long_list;
  // Is shown each item of those lists, and each other member. The value lasts for that call.
  std::function<void(std::string_view key, const boost::json::value&, bool is_item)> see;
};

// Returns the object with those lists empty; an empty one if the text holds another value. Throws Error, also
// past the limits.
boost::json::object read_members(std::string_view text, const MemberReader& reader);

}  // namespace fabscope
