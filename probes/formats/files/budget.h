#pragma once

#include <cstddef>

#include "graph/snapshot.h"

namespace fabscope {

// Throws Error if there are more than `most` of `what`, such as "ports".
void hold_to(std::size_t count, std::size_t most, const char* what);

// Bounds what one input can cost in memory and in the database. A fabric of 100,000 adapters has about
// 116,000 devices, 620,000 ports and 310,000 links. All of these throw Error past a limit.
class Budget {
 public:
  // For a reader that has no devices to show until its end.
  static void check_counts(std::size_t devices, std::size_t ports);

  void add(const Device& device);
  void add(const Failure& failure);
  void add(const Snapshot& snapshot);
  void release(const Snapshot& snapshot);
  // Once all of it has been added.
  void check_links(Snapshot& snapshot) const;

 private:
  void check() const;

  std::size_t devices_ = 0;
  std::size_t ports_ = 0;
  std::size_t half_links_ = 0;
  std::size_t name_bytes_ = 0;  // of the text that goes into links, events and incidents
  std::size_t other_bytes_ = 0;
};

}  // namespace fabscope
