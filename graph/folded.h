#pragma once

#include <memory>

#include "graph/snapshot.h"

namespace fabscope {

// The ports of a snapshot's GPU links, in a tenth of their room. A server keeps hundreds of thousands, and
// those of one host differ in little but their names and numbers. A device is given by its place in the
// snapshot.
class FoldedPorts {
 public:
  // Returns null if the snapshot, which is normalized, has none.
  static std::shared_ptr<const FoldedPorts> of(const Snapshot& snapshot);
  // All that is not folded.
  static Snapshot rest_of(const Snapshot& snapshot);
  // The snapshot as it was.
  Snapshot unfold(Snapshot rest) const;

  bool has_any(std::size_t device) const { return starts_[device] != starts_[device + 1]; }
  std::optional<Port> find(std::size_t device, Fabric fabric, std::string_view port) const;

 private:
  // Each is a place in one of the lists below.
  struct Entry {
    std::uint32_t shape;
    std::uint32_t name;
    std::uint32_t far_device;
    std::uint32_t far_port;
    std::uint32_t numbers;
  };

  Port unfold(const Entry& entry) const;

  std::vector<std::uint32_t> starts_;  // of each device's entries, and one past the last
  std::vector<Entry> entries_;
  std::vector<Port> shapes_;  // without names and numbers
  std::vector<std::string> texts_;
  std::vector<std::uint64_t> numbers_;
};

}  // namespace fabscope
