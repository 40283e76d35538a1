#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "probes/host/sysroot.h"
#include "probes/host/thermometer.h"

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

  // That data, which is read again only when another card is there.
  std::string product_data(const Sysroot& root, const std::string& folder, const std::string& card);

  // Of the function's first sensor, which is read only when that is due.
  std::optional<double> temperature(const Sysroot& root, const std::string& folder, Instant now);

 private:
  struct Product {
    std::string data;
    std::string card;
  };
  struct Pause {
    int length = 0;  // in readings
    int left = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Pause> pauses_;
  std::map<std::string, Product> products_;
  std::map<std::string, Thermometer> thermometers_;
};

}  // namespace fabscope::rdma
