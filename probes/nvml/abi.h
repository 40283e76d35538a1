#pragma once

#include <array>
#include <cstdint>

// The part of NVML's binary interface that we use. tests/tools/check-nvml-header compares it with nvml.h.

namespace fabscope::nvml {

using Handle = struct OpaqueDevice*;

enum Result : int {
  kSuccess = 0,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kInsufficientPower = 8,
  kDriverNotLoaded = 9,
  kTimeout = 10,
  kIrqIssue = 11,
  kLibraryNotFound = 12,
  kFunctionNotFound = 13,
  kGpuIsLost = 15,
  kResetRequired = 16,
  kBlockedBySystem = 17,
  kDriverMismatch = 18,
  kVersionMismatch = 25,
  kGpuNotFound = 28,
  kUnknownError = 999,
};

enum Field : unsigned {
  kCommonSpeed = 90,
  kLinkCount = 91,
  kPcieReplays = 94,
  kTxKib = 138,
  kRxKib = 139,
  kRemoteLink = 146,
  kReplays = 161,
  kRecoveries = 162,
  kCrcErrors = 163,
  kSpeed = 164,
  kState = 165,
  kVersion = 166,
  kPowerState = 167,
  kC2cLinkCount = 170,
  kC2cState = 171,
  kC2cSpeed = 172,
  kTxPackets = 201,
  kTxBytes = 202,
  kRxPackets = 203,
  kRxBytes = 204,
  kMalformedPackets = 206,
  kBufferOverruns = 207,
  kRxErrors = 208,
  kRxRemoteErrors = 209,
  kRxGeneralErrors = 210,
  kIntegrityErrors = 211,
  kTxDiscards = 212,
  kGoodRecoveries = 213,
  kFailedRecoveries = 214,
  kAllRecoveries = 215,
  kEffectiveErrors = 219,
  kEffectiveBer = 220,
  kSymbolErrors = 221,
  kSymbolBer = 222,
  kRecoveryAction = 230,
  kC2cCrcErrors = 231,
  kC2cReplays = 232,
  kC2cRepeatedReplays = 233,
  kFirstFecBin = 235,
  kLastFecBin = 250,
  kRawBer = 293,
};

enum ValueType : int { kDouble, kUint, kUlong, kUlonglong, kLonglong, kInt, kUshort };
enum LinkState : unsigned { kInactive, kActive, kAsleep };
enum PeerType : unsigned { kPeerGpu, kPeerNpu, kPeerSwitch };
enum ErrorCounter : unsigned { kReplay, kRecovery, kCrcFlit, kCrcData, kEccData };
enum Capability : unsigned { kP2p, kSystemMemory, kP2pAtomics, kSystemAtomics, kSliBridge };
enum Virtualization : unsigned { kBareMetal, kPassthrough, kVirtualGpu };
enum FabricState : std::uint8_t { kNoFabric, kNotStarted, kInProgress, kCompleted };
enum RecoveryAction : unsigned { kNoAction, kResetGpu, kRebootHost, kDrainPeerTraffic, kDrainAndReset };
enum HealthSummary : std::uint8_t { kUnhealthy = 2, kLimitedCapacity = 3 };
// Where each field of the health mask starts.
enum HealthShift : unsigned {
  kDegradedBandwidth = 0,
  kRouteRecovery = 2,
  kRouteUnhealthy = 4,
  kTimeoutRecovery = 6,
  kMisconfiguration = 8,
  kPartitionAssigned = 12,
};

inline constexpr unsigned kBlackwell = 10;
inline constexpr unsigned kUnknownArchitecture = 0xffffffff;
inline constexpr unsigned kLowPower = 1;
inline constexpr unsigned kMigEnabled = 1;
inline constexpr unsigned kTextSize = 96;

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> bus_id;
};

struct FieldValue {
  unsigned field, scope;
  std::int64_t timestamp, latency;
  ValueType type;
  Result result;
  std::uint64_t bits;  // a union of the types
};

struct Utilization {
  unsigned gpu, memory;
};

struct UtilizationControl {
  unsigned units, packets;
};

enum Sensor : unsigned { kDieSensor = 0 };

struct FabricInfoV1 {
  std::array<std::uint8_t, 16> cluster;
  Result status;
  unsigned clique;
  FabricState state;
};

// Version 2 is the same without the summary.
struct FabricInfo {
  unsigned version;
  FabricInfoV1 registration;
  unsigned health_mask;
  std::uint8_t health_summary;
};
inline constexpr unsigned kFabricInfoV2 = 0x02000024;
inline constexpr unsigned kFabricInfoV3 = 0x03000028;

// Version 1 has the same layout under other names.
struct PlatformInfo {
  unsigned version;
  std::array<std::uint8_t, 16> guid;
  std::array<char, 16> chassis;
  std::uint8_t slot, tray, host, peer_type, module;
};
inline constexpr unsigned kPlatformInfoV1 = 0x0100002c;
inline constexpr unsigned kPlatformInfoV2 = 0x0200002c;

// A function's names, newest first, and its parameters. Each returns a Result.
template <class... Parameters>
struct Function {
  const char* name;
  const char* older_name = nullptr;
};
using NumberOfGpu = Function<Handle, unsigned*>;
using NumberOfLink = Function<Handle, unsigned, unsigned*>;

inline constexpr Function<> kInit{"nvmlInit_v2", "nvmlInit"};
inline constexpr Function<> kShutdown{"nvmlShutdown"};
inline constexpr Function<char*, unsigned> kGetDriverVersion{"nvmlSystemGetDriverVersion"};
inline constexpr Function<unsigned*> kGetCount{"nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"};
inline constexpr Function<unsigned, Handle*> kGetHandle{"nvmlDeviceGetHandleByIndex_v2",
                                                        "nvmlDeviceGetHandleByIndex"};
inline constexpr Function<Handle, char*, unsigned> kGetUuid{"nvmlDeviceGetUUID"};
inline constexpr Function<Handle, char*, unsigned> kGetName{"nvmlDeviceGetName"};
inline constexpr Function<Handle, char*, unsigned> kGetSerial{"nvmlDeviceGetSerial"};
inline constexpr Function<Handle, char*, unsigned> kGetVbios{"nvmlDeviceGetVbiosVersion"};
inline constexpr Function<Handle, char*, unsigned> kGetBoardPart{"nvmlDeviceGetBoardPartNumber"};
inline constexpr Function<Handle, PciInfo*> kGetPci{"nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetPciInfo_v2"};
inline constexpr NumberOfGpu kGetArchitecture{"nvmlDeviceGetArchitecture"};
inline constexpr NumberOfGpu kGetModuleId{"nvmlDeviceGetModuleId"};
inline constexpr NumberOfGpu kGetVirtualization{"nvmlDeviceGetVirtualizationMode"};
inline constexpr Function<Handle, unsigned*, unsigned*> kGetMigMode{"nvmlDeviceGetMigMode"};
inline constexpr Function<Handle, int, FieldValue*> kGetFields{"nvmlDeviceGetFieldValues"};
inline constexpr Function<Handle, FabricInfo*> kGetFabric{"nvmlDeviceGetGpuFabricInfoV"};
inline constexpr Function<Handle, FabricInfoV1*> kGetFabricV1{"nvmlDeviceGetGpuFabricInfo"};
inline constexpr Function<Handle, PlatformInfo*> kGetPlatform{"nvmlDeviceGetPlatformInfo"};
inline constexpr Function<Handle, Utilization*> kGetUtilization{"nvmlDeviceGetUtilizationRates"};
inline constexpr Function<Handle, Sensor, unsigned*> kGetTemperature{"nvmlDeviceGetTemperature"};
inline constexpr NumberOfGpu kGetPcieGeneration{"nvmlDeviceGetCurrPcieLinkGeneration"};
inline constexpr NumberOfGpu kGetPcieWidth{"nvmlDeviceGetCurrPcieLinkWidth"};
inline constexpr NumberOfGpu kGetMaxPcieGeneration{"nvmlDeviceGetMaxPcieLinkGeneration"};
inline constexpr NumberOfGpu kGetMaxPcieWidth{"nvmlDeviceGetMaxPcieLinkWidth"};
inline constexpr NumberOfGpu kGetPcieReplays{"nvmlDeviceGetPcieReplayCounter"};
inline constexpr NumberOfLink kGetLinkState{"nvmlDeviceGetNvLinkState"};
inline constexpr NumberOfLink kGetLinkVersion{"nvmlDeviceGetNvLinkVersion"};
inline constexpr NumberOfLink kGetPeerType{"nvmlDeviceGetNvLinkRemoteDeviceType"};
inline constexpr Function<Handle, unsigned, PciInfo*> kGetPeerPci{"nvmlDeviceGetNvLinkRemotePciInfo_v2",
                                                                  "nvmlDeviceGetNvLinkRemotePciInfo"};
inline constexpr Function<Handle, unsigned, Capability, unsigned*> kGetCapability{
    "nvmlDeviceGetNvLinkCapability"};
inline constexpr Function<Handle, unsigned, ErrorCounter, unsigned long long*> kGetErrorCounter{
    "nvmlDeviceGetNvLinkErrorCounter"};

// These take a link and, but for the first, one of its two utilisation counters.
inline constexpr Function<Handle, unsigned> kResetErrors{"nvmlDeviceResetNvLinkErrorCounters"};
inline constexpr Function<Handle, unsigned, unsigned, UtilizationControl*, unsigned> kSetControl{
    "nvmlDeviceSetNvLinkUtilizationControl"};
inline constexpr Function<Handle, unsigned, unsigned, UtilizationControl*> kGetControl{
    "nvmlDeviceGetNvLinkUtilizationControl"};
inline constexpr Function<Handle, unsigned, unsigned, unsigned long long*, unsigned long long*>
    kGetUtilizationCounter{"nvmlDeviceGetNvLinkUtilizationCounter"};
inline constexpr Function<Handle, unsigned, unsigned, unsigned> kFreezeCounter{
    "nvmlDeviceFreezeNvLinkUtilizationCounter"};
inline constexpr Function<Handle, unsigned, unsigned> kResetCounter{
    "nvmlDeviceResetNvLinkUtilizationCounter"};

}  // namespace fabscope::nvml
