#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "probes/host/sysroot.h"

namespace fabscope::rdma {

// What one reading of a host leaves for the next, to spare the adapters' firmware.
class Memory {
 public:
  // It lasts as long as the root does.
  static std::shared_ptr<Memory> of(const std::shared_ptr<const Sysroot>& root);

  // A failed read may put a line in the kernel's log. So a file that keeps failing is tried half as often
  // each time, down to once in 64 readings.
  std::optional<std::string> read_sparingly(const Sysroot& root, const std::string& path);

  // Whether the product data in a PCI function's folder says that it manages NVSwitches. It is slow to
  // read, and only root may.
  bool manages_nvswitches(const Sysroot& root, const std::string& folder);

 private:
  struct Pause {
    int length = 0;  // in readings
    int left = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Pause> pauses_;
  std::map<std::string, bool> managers_;
};

}  // namespace fabscope::rdma
