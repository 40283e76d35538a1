#pragma once

#include <stdexcept>
#include <string>

namespace fabscope {

// A failure that the user can act on. The message is shown as it is; the cause picks the HTTP status.
class Error : public std::runtime_error {
 public:
  enum class Cause { bad_input, not_found, conflict, too_large, unavailable, forbidden };

  explicit Error(const std::string& message, Cause cause = Cause::bad_input)
      : std::runtime_error(message), cause_(cause) {}

  Cause cause() const { return cause_; }

  // The same failure, said of a file or a place in one.
  Error in(const std::string& where) const { return Error(where + ": " + what(), cause_); }

 private:
  Cause cause_;
};

}  // namespace fabscope
