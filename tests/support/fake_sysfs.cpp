#include "support/fake_sysfs.h"

#include <fstream>
#include <utility>

#include "graph/builder.h"

namespace fabscope::test {

namespace fs = std::filesystem;

FakeSysfs::FakeSysfs(fs::path root) : root_(std::move(root)) { fs::create_directories(at("/sys")); }

void FakeSysfs::write(const std::string& folder, const Files& files) const {
  for (const auto& [name, content] : files) {
    const fs::path path = at(folder) / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << content << '\n';
  }
}

void FakeSysfs::link(const std::string& path, const std::string& target) const {
  fs::create_directories(at(path).parent_path());
  fs::remove(at(path));
  fs::create_symlink(at(target).lexically_relative(at(path).parent_path()), at(path));
}

void FakeSysfs::remove(const std::string& path) const { fs::remove_all(at(path)); }

void FakeSysfs::make_unreadable(const std::string& path) const {
  remove(path);
  fs::create_directories(at(path));
}

std::string FakeSysfs::function(const std::string& above, const std::string& address, const Files& kind,
                                const Files& files) const {
  std::string folder = (above.empty() ? "/sys/devices/pci" + address.substr(0, 7) : above) + "/" + address;
  write(folder, {{"current_link_speed", "32.0 GT/s PCIe"},
                 {"max_link_speed", "32.0 GT/s PCIe"},
                 {"current_link_width", "16"},
                 {"max_link_width", "16"},
                 {"numa_node", "0"}});
  write(folder, kind);
  write(folder, files);
  link("/sys/bus/pci/devices/" + address, folder);
  return folder;
}

std::string FakeSysfs::bridge(const std::string& above, const std::string& address,
                              const Files& files) const {
  return function(above, address, {{"class", "0x060400"}, {"vendor", "0x1000"}, {"device", "0xc030"}}, files);
}

std::string FakeSysfs::gpu(const std::string& above, const std::string& address, const Files& files) const {
  return function(above, address, {{"class", "0x030200"}, {"vendor", "0x10de"}, {"device", "0x2330"}}, files);
}

std::string FakeSysfs::adapter(const std::string& above, const std::string& address,
                               const Files& files) const {
  return function(above, address, {{"class", "0x020700"}, {"vendor", "0x15b3"}, {"device", "0x1021"}}, files);
}

std::string FakeSysfs::rdma(const std::string& function, const std::string& name, const std::string& guid,
                            const Files& files) const {
  std::string folder = function + "/infiniband/" + name;
  write(folder, {{"node_guid", guid},
                 {"node_type", "1: CA"},
                 {"ports/1/link_layer", "InfiniBand"},
                 {"ports/1/state", "4: ACTIVE"},
                 {"ports/1/phys_state", "5: LinkUp"},
                 {"ports/1/rate", "400 Gb/sec (4X NDR)"},
                 {"ports/1/counters/link_downed", "0"},
                 {"ports/1/counters/symbol_error", "0"}});
  write(folder, files);
  link(folder + "/device", function);
  link("/sys/class/infiniband/" + name, folder);
  return folder;
}

std::string FakeSysfs::interface(const std::string& device, const std::string& name,
                                 const Files& files) const {
  std::string folder = (device.empty() ? "/sys/devices/virtual" : device) + "/net/" + name;
  write(folder, {{"type", "1"},
                 {"flags", "0x1003"},
                 {"carrier", "1"},
                 {"speed", "100000"},
                 {"carrier_down_count", "1"},
                 {"statistics/rx_crc_errors", "0"}});
  write(folder, files);
  if (!device.empty()) link(folder + "/device", device);
  link("/sys/class/net/" + name, folder);
  return folder;
}

Snapshot FakeSysfs::read(Snapshot (*probe)(const Host&)) const {
  Snapshot snapshot = probe({"h", open_sysroot(root_)});
  normalize(snapshot);
  return snapshot;
}

}  // namespace fabscope::test
