#include "probes/nvml/control.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ranges.h"
#include "base/text.h"
#include "probes/nvml/gpus.h"
#include "probes/nvml/library.h"

namespace fabscope::nvml {
namespace {

std::map<std::string, Handle> handles_by_id(Library& library, const Host& host) {
  std::map<std::string, Handle> handles;
  unsigned count = 0;
  library.call(kGetCount, &count);
  for (unsigned index = 0; index < std::min(count, kMaxGpus); ++index) {
    Handle handle = nullptr;
    if (library.call(kGetHandle, index, &handle) != kSuccess) continue;
    Queries ask(library, handle);
    Gpu gpu{.index = index, .uuid = ask.text(kGetUuid)};
    if (PciInfo pci{}; ask.call(kGetPci, &pci) == kSuccess) gpu.address = address_in(pci);
    handles[gpu.id(host.name)] = handle;
  }
  return handles;
}

// Gives work(the GPU's calls, the link's number) for each target.
template <class Work>
std::vector<PortResult> for_each_link(const Host& host, const PortOrder& order, Work work) {
  Library library;
  const Result started = library.found() ? library.call(kInit) : kLibraryNotFound;
  if (started != kSuccess)
    return std::vector(order.targets.size(), PortResult{false, "NVML does not start: " + describe(started)});
  const std::map<std::string, Handle> handles = handles_by_id(library, host);
  std::vector<PortResult> results;
  for (const Target& target : order.targets) {
    const auto handle = handles.find(target.port.device);
    const auto link = parse_number(target.port.port);
    if (handle == handles.end() || !link) {
      results.push_back({false, "NVML reaches only a GPU's end of a link"});
      continue;
    }
    Queries ask(library, handle->second);
    results.push_back(work(ask, static_cast<unsigned>(*link)));
  }
  library.call(kShutdown);
  return results;
}

PortResult result_of(Result result, const char* if_unsupported) {
  if (result == kSuccess) return {};
  return {false, is_unsupported(result) ? if_unsupported : describe(result)};
}

constexpr const char* kGone =
    "this driver or GPU no longer has utilisation counters; tx_bytes and rx_bytes take their place";

// " bytes", or " packets of read,write" where it counts only some.
std::string describe_control(const UtilizationControl& set) {
  std::vector<std::string_view> kinds;
  for (std::size_t bit = 0; bit < kPacketKinds.size(); ++bit) {
    if ((set.packets >> bit & 1) != 0) kinds.push_back(kPacketKinds.at(bit));
  }
  const bool is_all = kinds.empty() || kinds.size() == kPacketKinds.size();
  return fmt::format(" {}{}", kUnits.at(set.units), is_all ? "" : " of " + joined(kinds, ","));
}

Result control(Queries& ask, unsigned link, const PortOrder& order) {
  UtilizationControl wanted{order.units, order.packets};
  if (order.verb == Verb::control)
    return ask.call(kSetControl, link, order.counter, &wanted, order.keep ? 0 : 1);
  if (order.verb == Verb::reset) return ask.call(kResetCounter, link, order.counter);
  return ask.call(kFreezeCounter, link, order.counter, order.verb == Verb::freeze ? 1 : 0);
}

}  // namespace

std::vector<PortResult> act(const Host& host, const PortOrder& order) {
  return for_each_link(host, order, [&](Queries& ask, unsigned link) {
    if (order.verb == Verb::clear)
      return result_of(ask.call(kResetErrors, link),
                       "this driver or GPU cannot clear NVLink's error counters");
    return result_of(control(ask, link, order), kGone);
  });
}

std::vector<PortResult> read_utilization(const Host& host, const PortOrder& order) {
  return for_each_link(host, order, [](Queries& ask, unsigned link) {
    std::vector<std::string> parts;
    for (const unsigned counter : {0, 1}) {
      unsigned long long received = 0;
      unsigned long long sent = 0;
      if (const Result result = ask.call(kGetUtilizationCounter, link, counter, &received, &sent))
        return result_of(result, kGone);
      UtilizationControl set{};
      const bool knows_units =
          ask.call(kGetControl, link, counter, &set) == kSuccess && set.units < kUnits.size();
      parts.push_back(fmt::format("{}: rx {} tx {}{}", counter, received, sent,
                                  knows_units ? describe_control(set) : ""));
    }
    return PortResult{true, joined(parts, "; ")};
  });
}

}  // namespace fabscope::nvml
