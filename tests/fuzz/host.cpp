#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "fuzz/targets.h"
#include "probes/amdgpu/metrics.h"
#include "probes/amdgpu/probe.h"
#include "probes/ethernet/probe.h"
#include "probes/formats/pcc/figures.h"
#include "probes/host/sysroot_kinds.h"
#include "probes/modules/eeprom.h"
#include "probes/pcie/probe.h"
#include "probes/rdma/probe.h"
#include "support/fake_sysfs.h"
#include "support/shell.h"

namespace fabscope::test::fuzz {
namespace {

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : file_(memfd_create("input", 0)) {
    if (write(file_, bytes.data(), bytes.size()) != std::ssize(bytes)) std::abort();
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(file_); }
  std::string path() const { return fmt::format("/proc/self/fd/{}", file_); }

 private:
  int file_;
};

std::string metrics_table() {
  std::string bytes(400, '\x01');
  return bytes.replace(0, 4, "\x90\x01\x01\x07");
}

// A tar archive of a host with a little of everything.
const std::string& sound_host() {
  static const std::string kArchive = [] {
    const Shell shell;
    const FakeSysfs sys(shell.path("root"));
    const std::string bridge = sys.bridge("", "0000:00:01.0");
    const std::string adapter = sys.adapter(bridge, "0000:01:00.0");
    sys.rdma(adapter, "mlx5_0", "0002:c903:0000:0001");
    sys.interface(adapter, "eth0");
    for (const int node : {1, 2}) {
      const std::string gpu = sys.gpu(bridge, fmt::format("0000:{}0:00.0", node),
                                      {{"vendor", "0x1002"}, {"xgmi_port_num", "01:00 -> 02:01"}});
      sys.write(gpu, {{"gpu_metrics", metrics_table()}, {"ras/xgmi_wafl_err_count", "ue: 0\nce: 1"}});
      sys.write(
          fmt::format("/sys/class/kfd/kfd/topology/nodes/{}", node),
          {{"properties",
            fmt::format("simd_count 152\ndevice_id 29857\nlocation_id {}\ndomain 0\nhive_id 9\nunique_id {}",
                        node << 12, node)},
           {"io_links/0/properties",
            fmt::format("type 11\nnode_to {}\nweight 15\nmax_bandwidth 64000\nflags 1", 3 - node)}});
    }
    shell.run("tar -C root --sort=name -czf host.tgz sys");
    return shell.read("host.tgz");
  }();
  return kArchive;
}

// The sound host, but that each file read has the input's next piece for its content, unless that is empty.
class Overwritten : public Sysroot {
 public:
  explicit Overwritten(std::string_view pieces) : pieces_(pieces) {}

  std::optional<std::string> read(const std::string& path) const override {
    std::optional<std::string> content = sound().read(path);
    if (!content || pieces_.empty()) return content;
    const std::string_view piece = pieces_.substr(0, pieces_.find('\f'));
    pieces_.remove_prefix(std::min(pieces_.size(), piece.size() + 1));
    return piece.empty() ? *content : std::string(piece);
  }
  std::vector<std::string> list(const std::string& path) const override { return sound().list(path); }
  std::optional<std::string> resolve(const std::string& path) const override { return sound().resolve(path); }
  std::string link_target(const std::string& folder, const std::string& name) const override {
    return sound().link_target(folder, name);
  }

 private:
  static const Sysroot& sound() {
    static const auto kRoot = sysroot::open_archive(MemoryFile(sound_host()).path());
    return *kRoot;
  }
  mutable std::string_view pieces_;
};

// What a probe reads of the sound host, as such pieces.
std::string pieces_read_by(Snapshot (*probe)(const Host&)) {
  struct Recorder : Overwritten {
    Recorder() : Overwritten("") {}
    std::optional<std::string> read(const std::string& path) const override {
      auto content = Overwritten::read(path);
      if (content) pieces += *content + '\f';
      return content;
    }
    mutable std::string pieces;
  };
  const auto recorder = std::make_shared<Recorder>();
  probe({"h", recorder});
  return recorder->pieces;
}

template <Snapshot (*probe)(const Host&)>
Parser sysfs_parser() {
  return {[](std::string_view input) {
            Snapshot snapshot = probe({"h", std::make_shared<Overwritten>(input)});
            snapshot.source = "probe@h";
            use(std::move(snapshot));
          },
          {pieces_read_by(probe)}};
}

void read_archive(std::string_view input) {
  pcie::read({"h", sysroot::open_archive(MemoryFile(input).path())});
}

std::string small_archive() {
  const Shell shell;
  shell.run(
      "mkdir -p sys/bus/pci/devices sys/d; echo 1 >sys/d/class; ln -s ../../../d "
      "sys/bus/pci/devices/0000:01:00.0; tar -b1 -cf t sys");
  return shell.read("t");
}

void read_eeprom(std::string_view input) {
  modules::Eeprom eeprom;
  const auto fill = [&](const modules::Range& range) {
    const std::string_view bytes = input.substr(0, range.size);
    std::copy(bytes.begin(), bytes.end(), eeprom[range.page].begin() + range.offset);
    input.remove_prefix(bytes.size());
  };
  std::vector<std::size_t> lanes;
  for (const char lane : input.substr(input.size() - std::min<std::size_t>(input.size(), 4)))
    lanes.push_back(lane & 0x0f);
  fill(modules::kIdentifier);
  const std::vector<modules::Range> ranges = modules::ranges_to_read(eeprom);
  for (const modules::Range& range : ranges) fill(range);
  if (!ranges.empty()) modules::decode_eeprom(eeprom, lanes);
}

void read_pcc(std::string_view input) {
  pcc::Summary summary;
  pcc::read_records(MemoryFile(input).path(), [&](const pcc::Record& record) { summary.add(record); });
  summary.all.badness();
}

std::string pcc_records() {
  std::string bytes;
  for (const char type : {3, 6, 2}) bytes += std::string(pcc::kRecordBytes, '\x01').replace(12, 1, 1, type);
  return bytes;
}

}  // namespace

std::vector<Parser> host_parsers() {
  return {sysfs_parser<pcie::read>(),
          sysfs_parser<rdma::read>(),
          sysfs_parser<amdgpu::read>(),
          sysfs_parser<ethernet::read>(),
          {read_archive, {small_archive()}},
          {[](std::string_view input) { amdgpu::decode_metrics(input); }, {metrics_table()}},
          {read_eeprom, {"\x11" + std::string(200, '\x01'), "\x19" + std::string(200, '\x01')}},
          {read_pcc, {pcc_records()}}};
}

}  // namespace fabscope::test::fuzz
