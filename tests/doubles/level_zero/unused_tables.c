// The loader refuses a driver that lacks any table that it knows. These are those of loaders up to 1.21.

#define TABLE(name)                                        \
  int name##ProcAddrTable(unsigned version, void* table) { \
    (void)version;                                         \
    (void)table;                                           \
    return 0;                                              \
  }

// clang-format off
TABLE(zeGetCommandListExp) TABLE(zeGetCommandList) TABLE(zeGetCommandQueue) TABLE(zeGetContext)
TABLE(zeGetDeviceExp) TABLE(zeGetDriverExp) TABLE(zeGetEventExp) TABLE(zeGetEventPool) TABLE(zeGetEvent)
TABLE(zeGetFabricEdgeExp) TABLE(zeGetFabricVertexExp) TABLE(zeGetFence) TABLE(zeGetImageExp)
TABLE(zeGetImage) TABLE(zeGetKernelExp) TABLE(zeGetKernel) TABLE(zeGetMemExp) TABLE(zeGetMem)
TABLE(zeGetModuleBuildLog) TABLE(zeGetModule) TABLE(zeGetPhysicalMem) TABLE(zeGetRTASBuilderExp)
TABLE(zeGetRTASParallelOperationExp) TABLE(zeGetSampler) TABLE(zeGetVirtualMem) TABLE(zesGetDeviceExp)
TABLE(zesGetDiagnostics) TABLE(zesGetDriverExp) TABLE(zesGetEngine) TABLE(zesGetFan)
TABLE(zesGetFirmwareExp) TABLE(zesGetFirmware) TABLE(zesGetFrequency) TABLE(zesGetLed) TABLE(zesGetMemory)
TABLE(zesGetOverclock) TABLE(zesGetPerformanceFactor) TABLE(zesGetPower) TABLE(zesGetPsu)
TABLE(zesGetRasExp) TABLE(zesGetRas) TABLE(zesGetScheduler) TABLE(zesGetStandby) TABLE(zesGetTemperature)
TABLE(zesGetVFManagementExp) TABLE(zetGetCommandList) TABLE(zetGetContext) TABLE(zetGetDebug)
TABLE(zetGetDeviceExp) TABLE(zetGetDevice) TABLE(zetGetKernel) TABLE(zetGetMetricDecoderExp)
TABLE(zetGetMetricExp) TABLE(zetGetMetricGroupExp) TABLE(zetGetMetricGroup) TABLE(zetGetMetric)
TABLE(zetGetMetricProgrammableExp) TABLE(zetGetMetricQueryPool) TABLE(zetGetMetricQuery)
TABLE(zetGetMetricStreamer) TABLE(zetGetMetricTracerExp) TABLE(zetGetModule) TABLE(zetGetTracerExp)
