#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "probes/host/host.h"

namespace fabscope::test {

// Writes a host's /sys into a folder, laid out as Linux does it, for `--sysroot`. Methods that add a thing
// return its folder, as a path on that host. `files` add to a sound default, or replace parts of it.
class FakeSysfs {
 public:
  using Files = std::map<std::string, std::string>;

  explicit FakeSysfs(std::filesystem::path root);

  // Each gets a final newline.
  void write(const std::string& folder, const Files& files) const;
  void link(const std::string& path, const std::string& target) const;
  void remove(const std::string& path) const;
  // Reading it then fails, even for root.
  void make_unreadable(const std::string& path) const;

  // At Gen5 x16. `above` is a bridge's folder, or empty for a root bus.
  std::string bridge(const std::string& above, const std::string& address, const Files& files = {}) const;
  std::string gpu(const std::string& above, const std::string& address, const Files& files = {}) const;
  std::string adapter(const std::string& above, const std::string& address, const Files& files = {}) const;

  // With port 1 active at 4x NDR. `guid` is as in sysfs: "0002:c903:0000:0001".
  std::string rdma(const std::string& function, const std::string& name, const std::string& guid,
                   const Files& files = {}) const;
  // Up at 100 Gb/s. With no `device` it is virtual.
  std::string interface(const std::string& device, const std::string& name, const Files& files = {}) const;

  // What a probe reads of it on a host called `h`, normalized.
  Snapshot read(Snapshot (*probe)(const Host&)) const;

 private:
  std::filesystem::path at(const std::string& path) const { return root_ / path.substr(1); }
  std::string function(const std::string& above, const std::string& address, const Files& kind,
                       const Files& files) const;

  std::filesystem::path root_;
};

}  // namespace fabscope::test
