#pragma once

#include <string>

#include "base/error.h"

namespace fabscope::test {

// The message of the Error that `act` throws, or "accepted".
template <class Act>
std::string refusal(Act act) {
  try {
    act();
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace fabscope::test
