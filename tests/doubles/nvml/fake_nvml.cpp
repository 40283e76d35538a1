// A stand-in for NVIDIA's libnvidia-ml.so.1:
//
//   LD_LIBRARY_PATH=$BUILD/tests/nvml FAKE_NVML='board a100; down 3 7' fabscope scan --probe nvml
//
// $BUILD/tests/nvml-old is an old driver: no fields, architecture, peer type, MIG or fabric.
// Statements, one a line or between semicolons, come from $FAKE_NVML and then from the file $FAKE_NVML_FILE.
// That is read at each nvmlInit, so appending to it plants a fault while an agent runs. The last that
// matches wins. GPU, LINK and CALL may be `*`. A VALUE such as `100/s` keeps rising.
//
//   board h100|a100|b200      eight GPUs on switches (h100 is the default); those of b200 have no address
//   board v100                four V100s joined directly, with the older utilisation counters
//   board mesh|pair|card      four H100s joined directly; two bridged H100 PCIe; one A100 PCIe
//   gpus N                    cards are bridged in twos, and an odd one is left unbridged
//   model NAME                with _ for a blank
//   host N                    makes the UUIDs differ from another host's
//   down GPU LINK             at both ends
//   error GPU LINK N VALUE    0 replay, 1 recovery, 2 flit CRC, 3 data CRC, 4 ECC
//   field GPU LINK ID VALUE   such as 164 speed, 165 state, 221 symbol errors; `none` is unsupported
//   control GPU LINK N UNITS PACKETS, frozen GPU LINK N 0|1, used GPU LINK N VALUE
//                             a utilisation counter, before Ampere. Calls that change one, or clear errors,
//                             append such statements to the file
//   clock VALUE               the fields' timestamp
//   pcie GPU GEN WIDTH [VALUE]  the current link, and its replays
//   load GPU PERCENT...       one for each call; the last stays
//   fabric GPU STATE [STATUS [MASK [SUMMARY]]]
//   rack N CLIQUE TRAY        the host is a compute tray of rack N
//   fabric-version N          the newest structure that is known
//   mig GPU, virtual MODE     MIG takes the GPU's links down; MODE is 1 for passthrough, 2 for vGPU
//   lost GPU                  it has no handle, and its links are down
//   fail CALL GPU CODE        CALL is a function's name, less nvml or nvmlDevice and any _v2
//   hang CALL, crash CALL
//
// GPU n is at 0000:1a:00.0, 0000:2a:00.0 and so on; switches are at 0000:c0:00.0 and up.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "probes/nvml/abi.h"
#include "scenario.h"

using namespace fabscope::nvml;
using std::to_string;

namespace {

fake::Scenario scenario;
const fake::Board& board = scenario.board;
std::array<char, 64> handles;
std::array<std::size_t, 64> load_calls;

unsigned index_of(Handle gpu) { return reinterpret_cast<char*>(gpu) - handles.data(); }
std::string key(Handle gpu) { return gpu ? to_string(index_of(gpu)) : "*"; }

// Runs `answer`, unless a fault is planted in the call.
template <class Answer>
int serve(const char* call, Handle gpu, Answer answer) {
  while (scenario.find("hang", {call})) pause();
  if (scenario.find("crash", {call})) {
    signal(SIGSEGV, SIG_DFL);  // a sanitizer would report it and exit instead
    raise(SIGSEGV);
  }
  if (const auto code = scenario.number("fail", {call, key(gpu)})) return static_cast<int>(*code);
  return answer();
}

template <class T>
int give(const char* call, Handle gpu, T* out, std::type_identity_t<std::optional<T>> value) {
  return serve(call, gpu, [&] {
    if (value) *out = *value;
    return value ? kSuccess : kNotSupported;
  });
}

int give_text(const char* call, Handle gpu, char* out, unsigned size, const std::string& text) {
  return serve(call, gpu,
               [&] { return std::snprintf(out, size, "%s", text.c_str()) < static_cast<int>(size) ? 0 : 7; });
}

template <class T>
int give_for_link(const char* call, Handle gpu, unsigned link, T* out,
                  std::type_identity_t<std::optional<T>> value) {
  if (link >= board.links) return board.architecture >= 10 ? kInvalidArgument : kNotSupported;
  return give(call, gpu, out, value);
}

PciInfo pci_info(const std::string& address) {
  PciInfo pci{};
  address.copy(pci.bus_id.data(), pci.bus_id.size() - 1);
  return pci;
}

std::optional<fake::FarEnd> live_end(Handle gpu, unsigned link) {
  return scenario.is_up(index_of(gpu), link) ? scenario.far_end(index_of(gpu), link) : std::nullopt;
}

int change(const char* call, Handle gpu, unsigned link, bool offered, const char* verb,
           const std::string& rest) {
  if (!offered || link >= board.links) return kNotSupported;
  return serve(call, gpu, [&] {
    if (const char* path = std::getenv("FAKE_NVML_FILE"))
      std::ofstream(path, std::ios::app) << verb << ' ' << key(gpu) << ' ' << link << ' ' << rest << '\n';
    return kSuccess;
  });
}

bool has_utilization() { return board.architecture < 7; }

}  // namespace

extern "C" {

int nvmlInit_v2() {
  scenario.load();
  load_calls = {};
  return serve("Init", nullptr, [] { return kSuccess; });
}

int nvmlShutdown() { return kSuccess; }

int nvmlSystemGetDriverVersion(char* out, unsigned size) {
  return give_text("SystemGetDriverVersion", nullptr, out, size, "0.0-fake");
}

int nvmlDeviceGetCount_v2(unsigned* out) { return give("GetCount", nullptr, out, board.gpus); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* out) {
  if (index >= board.gpus) return kInvalidArgument;
  const auto gpu = reinterpret_cast<Handle>(&handles.at(index));
  return scenario.find("lost", {key(gpu)}) ? kGpuIsLost : give("GetHandleByIndex", gpu, out, gpu);
}

int nvmlDeviceGetUUID(Handle gpu, char* out, unsigned size) {
  std::array<char, 64> uuid{};
  std::snprintf(uuid.data(), uuid.size(), "GPU-%08x-0000-4000-8000-%012x",
                static_cast<unsigned>(scenario.number("host").value_or(1)), index_of(gpu));
  return give_text("GetUUID", gpu, out, size, uuid.data());
}

int nvmlDeviceGetName(Handle gpu, char* out, unsigned size) {
  return give_text("GetName", gpu, out, size, scenario.model);
}

int nvmlDeviceGetSerial(Handle gpu, char* out, unsigned size) {
  return give_text("GetSerial", gpu, out, size, "165012403159" + std::to_string(index_of(gpu)));
}

int nvmlDeviceGetVbiosVersion(Handle gpu, char* out, unsigned size) {
  return give_text("GetVbiosVersion", gpu, out, size, "96.00.74.00.0D");
}

int nvmlDeviceGetBoardPartNumber(Handle gpu, char* out, unsigned size) {
  return give_text("GetBoardPartNumber", gpu, out, size, "692-2G520-0200-000");
}

int nvmlDeviceGetPciInfo_v3(Handle gpu, PciInfo* out) {
  return give("GetPciInfo", gpu, out, pci_info(fake::gpu_address(index_of(gpu))));
}

int nvmlDeviceGetUtilizationRates(Handle gpu, Utilization* out) {
  std::size_t& calls = load_calls.at(index_of(gpu));
  const unsigned percent = scenario.number("load", {key(gpu)}, calls).value_or(0);
  if (scenario.number("load", {key(gpu)}, calls + 1)) ++calls;
  return scenario.find("mig", {key(gpu)}) ? kNotSupported
                                          : give("GetUtilizationRates", gpu, out, Utilization{percent, 0});
}

int nvmlDeviceGetCurrPcieLinkGeneration(Handle gpu, unsigned* out) {
  return give("GetCurrPcieLinkGeneration", gpu, out,
              scenario.number("pcie", {key(gpu)}).value_or(board.pcie_generation));
}

int nvmlDeviceGetCurrPcieLinkWidth(Handle gpu, unsigned* out) {
  return give("GetCurrPcieLinkWidth", gpu, out, scenario.number("pcie", {key(gpu)}, 1).value_or(16));
}

int nvmlDeviceGetMaxPcieLinkGeneration(Handle gpu, unsigned* out) {
  return give("GetMaxPcieLinkGeneration", gpu, out, board.pcie_generation);
}

int nvmlDeviceGetMaxPcieLinkWidth(Handle gpu, unsigned* out) {
  return give("GetMaxPcieLinkWidth", gpu, out, 16);
}

int nvmlDeviceGetTemperature(Handle gpu, unsigned, unsigned* out) {
  return give("GetTemperature", gpu, out, 40 + index_of(gpu));
}

int nvmlDeviceGetPcieReplayCounter(Handle gpu, unsigned* out) {
  return give("GetPcieReplayCounter", gpu, out, scenario.number("pcie", {key(gpu)}, 2).value_or(0));
}

int nvmlDeviceGetNvLinkState(Handle gpu, unsigned link, unsigned* out) {
  return give_for_link("GetNvLinkState", gpu, link, out, live_end(gpu, link) ? 1 : 0);
}

int nvmlDeviceGetNvLinkVersion(Handle gpu, unsigned link, unsigned* out) {
  return give_for_link("GetNvLinkVersion", gpu, link, out, board.version);
}

// Like a B200, it answers for links that do not exist.
int nvmlDeviceGetNvLinkCapability(Handle gpu, unsigned, unsigned capability, unsigned* out) {
  return give("GetNvLinkCapability", gpu, out, capability != 4 ? 1 : 0);
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(Handle gpu, unsigned link, PciInfo* out) {
  const auto far = live_end(gpu, link);
  return give_for_link("GetNvLinkRemotePciInfo", gpu, link, out,
                       far ? std::optional(pci_info(far->address)) : std::nullopt);
}

int nvmlDeviceGetNvLinkErrorCounter(Handle gpu, unsigned link, unsigned counter, unsigned long long* out) {
  if (board.architecture >= 10) return kNotSupported;
  return give_for_link("GetNvLinkErrorCounter", gpu, link, out,
                       scenario.number("error", {key(gpu), to_string(link), to_string(counter)}).value_or(0));
}

int nvmlDeviceResetNvLinkErrorCounters(Handle gpu, unsigned link) {
  return change("ResetNvLinkErrorCounters", gpu, link, true, "error", "* 0");
}

int nvmlDeviceResetNvLinkUtilizationCounter(Handle gpu, unsigned link, unsigned counter) {
  return change("ResetNvLinkUtilizationCounter", gpu, link, has_utilization(), "used",
                to_string(counter) + " 0");
}

int nvmlDeviceFreezeNvLinkUtilizationCounter(Handle gpu, unsigned link, unsigned counter, unsigned freeze) {
  return change("FreezeNvLinkUtilizationCounter", gpu, link, has_utilization(), "frozen",
                to_string(counter) + " " + to_string(freeze));
}

int nvmlDeviceSetNvLinkUtilizationControl(Handle gpu, unsigned link, unsigned counter,
                                          UtilizationControl* control, unsigned reset) {
  const int result =
      change("SetNvLinkUtilizationControl", gpu, link, has_utilization(), "control",
             to_string(counter) + " " + to_string(control->units) + " " + to_string(control->packets));
  return result == kSuccess && reset != 0 ? nvmlDeviceResetNvLinkUtilizationCounter(gpu, link, counter)
                                          : result;
}

int nvmlDeviceGetNvLinkUtilizationControl(Handle gpu, unsigned link, unsigned counter,
                                          UtilizationControl* out) {
  const auto set = [&](std::size_t position) {
    return static_cast<unsigned>(
        scenario.number("control", {key(gpu), to_string(link), to_string(counter)}, position).value_or(0));
  };
  return has_utilization() ? give_for_link("GetNvLinkUtilizationControl", gpu, link, out,
                                           UtilizationControl{set(0), set(1)})
                           : kNotSupported;
}

int nvmlDeviceGetNvLinkUtilizationCounter(Handle gpu, unsigned link, unsigned counter, unsigned long long* rx,
                                          unsigned long long* tx) {
  *tx = scenario.number("used", {key(gpu), to_string(link), to_string(counter)}).value_or(0);
  return has_utilization() ? give_for_link("GetNvLinkUtilizationCounter", gpu, link, rx, *tx / 2)
                           : kNotSupported;
}

#ifndef OLD_DRIVER

static std::optional<std::uint64_t> field_value(Handle gpu, unsigned link, unsigned id) {
  const std::initializer_list<std::string> keys{key(gpu), to_string(link), to_string(id)};
  if (const auto* planted = scenario.find("field", keys))
    return planted->back() == "none" ? std::nullopt : scenario.number("field", keys);
  if (id == 90) return board.megabytes;
  if (id == 91) return board.links;
  if (link >= board.links) return std::nullopt;
  const bool blackwell = board.architecture >= 10;
  if (id >= 161 && id <= 163 && !blackwell) return 0;
  if ((id == 220 || id == 222) && blackwell) return 4095;
  if (id >= 206 && id <= 221 && blackwell) return 0;
  const auto far = live_end(gpu, link);
  if (id == 165) return far ? 1 : 0;
  if (!far) return std::nullopt;
  // A sound link: FEC corrects one symbol in a codeword now and then.
  if (id >= 235 && id <= 250 && blackwell)
    return static_cast<std::uint64_t>(fake::seconds() * (id == 235 ? 8e7 : id == 236 ? 400 : 0));
  if (id == 146) return far->link;
  if (id == 164) return board.megabytes;
  if (id == 138 || id == 139 || (id >= 201 && id <= 204 && blackwell))
    return static_cast<std::uint64_t>(fake::seconds() * 1e6);
  return std::nullopt;
}

int nvmlDeviceGetFieldValues(Handle gpu, int count, FieldValue* fields) {
  return serve("GetFieldValues", gpu, [&] {
    std::for_each(fields, fields + count, [&](FieldValue& field) {
      const auto value = field_value(gpu, field.scope, field.field);
      const bool narrow = field.field == 90 || field.field == 91 || field.field == 146 ||
                          (field.field >= 164 && field.field <= 167);
      field.timestamp = static_cast<std::int64_t>(scenario.number("clock").value_or(0));
      field.result = value ? kSuccess : kNotSupported;
      field.type = narrow ? kUint : kUlonglong;
      // The rest of the union is left dirty.
      field.bits = value.value_or(7) | (narrow ? 0xdeadbeef00000000 : 0);
    });
    return kSuccess;
  });
}

int nvmlDeviceGetArchitecture(Handle gpu, unsigned* out) {
  return give("GetArchitecture", gpu, out, board.architecture);
}

int nvmlDeviceGetVirtualizationMode(Handle gpu, unsigned* out) {
  return give("GetVirtualizationMode", gpu, out, scenario.number("virtual").value_or(0));
}

int nvmlDeviceGetMigMode(Handle gpu, unsigned* current, unsigned* pending) {
  *pending = scenario.find("mig", {key(gpu)}) ? 1 : 0;
  return give("GetMigMode", gpu, current, *pending);
}

int nvmlDeviceGetNvLinkRemoteDeviceType(Handle gpu, unsigned link, unsigned* out) {
  const auto far = live_end(gpu, link);
  return give_for_link("GetNvLinkRemoteDeviceType", gpu, link, out, !far ? 0xff : far->gpu ? 0 : 2);
}

int nvmlDeviceGetGpuFabricInfo(Handle gpu, FabricInfoV1* out) {
  const bool managed = board.architecture >= 9 && board.wiring <= fake::Board::hidden_switches;
  const auto state =
      static_cast<FabricState>(scenario.number("fabric", {key(gpu)}).value_or(managed ? 3 : 0));
  const auto status = static_cast<Result>(scenario.number("fabric", {key(gpu)}, 1).value_or(0));
  const auto rack = static_cast<std::uint8_t>(scenario.number("rack").value_or(0));
  const auto clique = static_cast<unsigned>(scenario.number("rack", {}, 1).value_or(7));
  return give("GetGpuFabricInfo", gpu, out, FabricInfoV1{{rack}, status, clique, state});
}

int nvmlDeviceGetPlatformInfo(Handle gpu, PlatformInfo* out) {
  const auto rack = scenario.number("rack");
  if (!rack) return kNotSupported;
  PlatformInfo info{.version = out->version,
                    .tray = static_cast<std::uint8_t>(scenario.number("rack", {}, 2).value_or(0))};
  info.slot = info.tray < 8 ? info.tray + 1 : info.tray + 10;
  std::to_string(1820000000000 + *rack).copy(info.chassis.data(), info.chassis.size());
  return give("GetPlatformInfo", gpu, out, info);
}

int nvmlDeviceGetGpuFabricInfoV(Handle gpu, FabricInfo* out) {
  if (out->version >> 24 > scenario.number("fabric-version").value_or(3)) return kVersionMismatch;
  out->health_mask = scenario.number("fabric", {key(gpu)}, 2).value_or(0x1aa);
  if (out->version >> 24 == 3) out->health_summary = scenario.number("fabric", {key(gpu)}, 3).value_or(1);
  return nvmlDeviceGetGpuFabricInfo(gpu, &out->registration);
}

#endif

}  // extern "C"
