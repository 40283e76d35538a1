#include "probes/formats/nccl/topology.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "probes/formats/dumps/lines.h"
#include "probes/host/host.h"
#include "probes/host/pci.h"

namespace fabscope::nccl {
namespace {

constexpr std::size_t kMaxBytes = std::size_t{4} << 20;
constexpr std::size_t kMaxPreamble = std::size_t{64} << 10;
constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kOpen = "<system";
constexpr std::string_view kClose = "</system";

// Not a word in a title or in a JSON string: only markup may come before it on its line.
bool opens_system(std::string_view text, std::size_t at) {
  if (!text.substr(at).starts_with(kOpen)) return false;
  const std::string_view before = trim(text.substr(0, at).substr(text.find_last_of("\r\n", at) + 1));
  if (!before.empty() && !(before.starts_with('<') && before.ends_with('>')) && !before.ends_with("-->"))
    return false;
  dumps::Fields rest(text.substr(at + kOpen.size()));
  return rest.take("version") || (rest.take(">") && (rest.take("<cpu") || rest.take("<!--")));
}

// Where the <system> element starts, past any prompt, title or comment; npos if the text has none.
std::size_t find_system(std::string_view text) {
  text = text.substr(0, kMaxPreamble);
  for (std::size_t at = text.find('<'); at != kNone; at = text.find('<', at + 1)) {
    if (opens_system(text, at)) return at;
    if (text.substr(at).starts_with("<!--")) at = text.find("-->", at);
    if (at == kNone) break;
  }
  return kNone;
}

// The <system> element of a saved file, without whatever a terminal left around it.
class Document {
 public:
  explicit Document(std::string_view text) : text_(text), start_(find_system(text)) {
    if (start_ == kNone) throw Error("has no <system> element in its first 64 KiB");
    if (text.size() > kMaxBytes)
      throw Error("is over 4 MiB, the limit for a topology file", Error::Cause::too_large);
    const std::size_t close = text.find('>', text.find(kClose, start_));
    if (close == kNone) throw error_at(text.size() - 1, "the file is cut short, before </system>");
    if (const std::size_t second = find_system(text.substr(close + 1)); second != kNone)
      throw error_at(close + 1 + second, "a second topology; give each host's in a file of its own");
    const pugi::xml_parse_result result =
        xml_.load_buffer(text.data() + start_, close + 1 - start_, pugi::parse_default, pugi::encoding_utf8);
    if (!result) throw error_at(start_ + result.offset, "bad XML: " + lower(result.description()));
  }

  pugi::xml_node system() const { return xml_.document_element(); }

  Error error(pugi::xml_node where, const std::string& cause) const {
    return error_at(start_ + std::max<std::ptrdiff_t>(where.offset_debug(), 0), cause);
  }

 private:
  Error error_at(std::size_t offset, const std::string& cause) const {
    const std::string_view before = text_.substr(0, offset);
    const auto breaks = std::max(std::ranges::count(before, '\n'), std::ranges::count(before, '\r'));
    return Error(fmt::format("line {}: {}", breaks + 1, cause));
  }

  std::string_view text_;
  std::size_t start_;
  pugi::xml_document xml_;
};

constexpr int kMaxDepth = 32;
constexpr std::size_t kMaxDevices = 1024;
constexpr std::uint64_t kMaxGpuLinks = 128;  // of one GPU
constexpr std::uint64_t kNvSwitchClass = 0x068000;
constexpr std::uint64_t kCpuClass = 0x068001;  // NCCL's own, for the NVLink unit of a POWER9

std::string_view text_of(pugi::xml_node node, const char* name) { return trim(node.attribute(name).value()); }

Kind kind_of_class(std::uint64_t code) {
  if (code >> 16 == 0x03 || code >> 16 == 0x12) return Kind::gpu;
  if (code >> 16 == 0x02 || code >> 8 == 0x0c06) return Kind::adapter;
  if (code >> 8 == 0x0604) return Kind::bridge;
  return code == kNvSwitchClass ? Kind::gpu_switch : Kind::unknown;
}

// A cloud's hint file has no <gpu> or <nic>, only classes.
Kind kind_of(pugi::xml_node pci) {
  if (pci.child("gpu")) return Kind::gpu;
  if (pci.child("nic")) return Kind::adapter;
  return pci.child("pci") ? Kind::bridge : kind_of_class(parse_hex(text_of(pci, "class")).value_or(0));
}

// With NVLink between hosts, NCCL joins the trees of all the hosts of a clique, and names each only by a
// hash. Rank 0 writes the file, so its host is the one that the file came from. Returns that one's <cpu>s.
std::vector<pugi::xml_node> own_cpus(const Document& document, Snapshot& snapshot) {
  std::vector<pugi::xml_node> cpus;
  std::set<std::string_view> hosts;
  std::set<std::string_view> writers;
  for (const pugi::xml_node cpu : document.system().children("cpu")) {
    cpus.push_back(cpu);
    const std::string_view hash = text_of(cpu, "host_hash");
    if (hash.empty()) continue;
    hosts.insert(hash);
    if (cpu.find_node([](pugi::xml_node node) {
          return std::string_view(node.name()) == "gpu" && text_of(node, "rank") == "0";
        }))
      writers.insert(hash);
  }
  if (cpus.empty()) throw document.error(document.system(), "the topology has no <cpu>");
  if (hosts.size() <= 1) return cpus;
  if (writers.size() != 1) {
    throw document.error(
        document.system(),
        fmt::format("the topology has {} hosts, and not just one has rank 0, so which wrote it is not known",
                    hosts.size()));
  }
  std::erase_if(cpus, [&](pugi::xml_node cpu) { return !writers.contains(text_of(cpu, "host_hash")); });
  snapshot.failures.push_back(
      {"other_hosts", fmt::format("the topology has {} hosts and names none, so only that of rank 0 is read",
                                  hosts.size())});
  return cpus;
}

class Reader {
 public:
  Reader(const Document& document, const std::string& host) : document_(document), host_(host) {}

  std::vector<Device> read(const std::vector<pugi::xml_node>& cpus) {
    for (const pugi::xml_node cpu : cpus) {
      // A host without NUMA has the node -1.
      const std::string name = fmt::format("cpu{}", parse_number(text_of(cpu, "numaid")).value_or(0));
      add(cpu, name, Kind::cpu);
      for (const pugi::xml_node pci : cpu.children("pci")) add_pci(pci, name, name, 1);
    }
    for (const Gpu& gpu : gpus_) count_gpu_links(gpu);
    for (const auto& [ends, count] : links_) {
      const auto& [fabric, a, b] = ends;
      join_unnumbered(fabric, devices_.at(a), a, devices_.at(b), b, count);
    }
    std::vector<Device> devices;
    for (auto& [place, device] : devices_) devices.push_back(std::move(device));
    return devices;
  }

 private:
  struct Gpu {
    pugi::xml_node node;
    std::string address;
    std::string cpu;
  };

  Device& add(pugi::xml_node where, const std::string& place, Kind kind) {
    Device& device = devices_[place];
    if (devices_.size() > kMaxDevices)
      throw document_.error(where, fmt::format("over {} devices, the limit for a host", kMaxDevices));
    if (device.id.empty()) device = host_device(host_, kind, place, kind == Kind::cpu ? "" : place);
    return device;
  }

  void add_pci(pugi::xml_node pci, const std::string& parent, const std::string& cpu, int depth) {
    if (depth > kMaxDepth)
      throw document_.error(pci, fmt::format("<pci> is nested over {} deep, the limit", kMaxDepth));
    const auto address = pci_address(text_of(pci, "busid"));
    if (!address)
      throw document_.error(pci,
                            "expected a PCI address as busid, found " + in_quotes(text_of(pci, "busid")));
    const Kind kind = kind_of(pci);
    if (kind == Kind::unknown) return;
    if (!devices_.contains(*address)) {
      Device& device = add(pci, *address, kind);
      describe(pci, device);
      Device& above =
          devices_.at(parent);  // its downstream port is not in the file, so has no name of its own
      // NCCL records the most that the slot and the card allow, not what the link ran at.
      const Rate best = pcie_rate_of(parse_number(text_of(pci, "link_width")), text_of(pci, "link_speed"));
      device.ports.push_back({.fabric = Fabric::pcie,
                              .port = kPcieUplink,
                              .remote = PortRef{above.id, *address},
                              .enabled = best});
      above.ports.push_back(
          {.fabric = Fabric::pcie, .port = *address, .remote = PortRef{device.id, kPcieUplink}});
    }
    for (const pugi::xml_node gpu : pci.children("gpu")) gpus_.push_back({gpu, *address, cpu});
    for (const pugi::xml_node below : pci.children("pci")) add_pci(below, *address, cpu, depth + 1);
  }

  void describe(pugi::xml_node pci, Device& device) const {
    const std::uint64_t vendor = parse_hex(text_of(pci, "vendor")).value_or(0);
    if (const auto product = parse_hex(text_of(pci, "device")); product && vendor > 0 && vendor < 0xffff)
      device.model = fmt::format("{:#x}:{:#x}", vendor, *product);
    if (const auto index = parse_number(text_of(pci.child("gpu"), "dev")))
      device.name = fmt::format("{} gpu{}", host_, *index);
    // The GUID of a <net> is no id: a vendor's file has those of the one machine that it was taken from.
    const std::string_view name = text_of(pci.child("nic").child("net"), "name");
    if (!name.empty()) device.name = fmt::format("{} {}", host_, name.substr(0, 64));
  }

  void count_gpu_links(const Gpu& gpu) {
    std::map<std::pair<Fabric, std::string>, int> counts;
    std::uint64_t total = 0;
    for (const pugi::xml_node link : gpu.node.children()) {
      const std::string_view element = link.name();
      if (element != "nvlink" && element != "xgmi") continue;
      const Fabric fabric = element == "xgmi" ? Fabric::xgmi : Fabric::nvlink;
      const auto count = link.attribute("count") ? parse_number(text_of(link, "count")) : 1;
      if (!count)
        throw document_.error(link, "expected a number as count, found " + in_quotes(text_of(link, "count")));
      if (*count > kMaxGpuLinks - total)
        throw document_.error(link, fmt::format("over {} links, the limit for a GPU", kMaxGpuLinks));
      total += *count;
      if (*count > 0) counts[{fabric, peer_of(link, gpu)}] += static_cast<int>(*count);
    }
    for (const auto& [key, count] : counts) {
      const auto& [fabric, peer] = key;
      if (peer.empty()) {
        for (int i = 0; i < count; ++i) {
          devices_.at(gpu.address)
              .ports.push_back({.fabric = fabric, .port = port_towards("unknown", i), .expected = true});
        }
      } else {  // both ends list it, if both are in the file
        int& known = links_[{fabric, std::min(gpu.address, peer), std::max(gpu.address, peer)}];
        known = std::max(known, count);
      }
    }
  }

  // Empty where a virtual machine hides it: the target is then a placeholder, or the GPU itself.
  std::string peer_of(pugi::xml_node link, const Gpu& gpu) {
    const std::uint64_t code = parse_hex(text_of(link, "tclass")).value_or(0);
    if (code == kCpuClass) return gpu.cpu;
    const auto target = pci_address(text_of(link, "target"));
    if (!target || target == gpu.address) return {};
    add(link, *target, kind_of_class(code));
    return *target;
  }

  const Document& document_;
  const std::string& host_;
  std::map<std::string, Device> devices_;  // by PCI address, or "cpu0"
  std::vector<Gpu> gpus_;
  std::map<std::tuple<Fabric, std::string, std::string>, int> links_;
};

}  // namespace

bool is_topology_output(std::string_view text) { return find_system(text) != kNone; }

Reading read_topology_output(std::string_view text, const std::string& host) {
  const Document document(text);
  Reading reading{.snapshot = {.source = "nccl"}};
  reading.snapshot.devices = Reader(document, host).read(own_cpus(document, reading.snapshot));
  return reading;
}

}  // namespace fabscope::nccl
