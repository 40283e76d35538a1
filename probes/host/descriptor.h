#pragma once

#include <unistd.h>

namespace fabscope {

// Owns a file descriptor, or the -1 of a call that failed.
struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  int number;
};

}  // namespace fabscope
