// The driver calls for which the tracer enables callbacks, as `EACH(name), ...`. This list is
// independent of the library's table, and abi_test.cpp compares the two.
#pragma once

#define WATCHED_CALLS(EACH)                                                                       \
  EACH(cuLaunchKernel), EACH(cuLaunchKernel_ptsz), EACH(cuLaunchKernelEx),                        \
      EACH(cuLaunchKernelEx_ptsz), EACH(cuLaunchCooperativeKernel),                               \
      EACH(cuLaunchCooperativeKernel_ptsz), EACH(cuGraphLaunch), EACH(cuGraphLaunch_ptsz),        \
      EACH(cuGraphInstantiate), EACH(cuGraphInstantiate_v2), EACH(cuGraphInstantiateWithFlags),   \
      EACH(cuGraphInstantiateWithParams), EACH(cuGraphInstantiateWithParams_ptsz),                \
      EACH(cuGraphExecUpdate), EACH(cuGraphExecUpdate_v2), EACH(cuGraphNodeSetEnabled),           \
      EACH(cuGraphUpload), EACH(cuGraphUpload_ptsz), EACH(cuGraphExecDestroy),                    \
      EACH(cuStreamBeginCapture), EACH(cuStreamBeginCapture_ptsz), EACH(cuStreamBeginCapture_v2), \
      EACH(cuStreamBeginCapture_v2_ptsz), EACH(cuStreamBeginCaptureToGraph),                      \
      EACH(cuStreamBeginCaptureToGraph_ptsz), EACH(cuStreamEndCapture),                           \
      EACH(cuStreamEndCapture_ptsz), EACH(cuCtxDestroy), EACH(cuCtxDestroy_v2),                   \
      EACH(cuDevicePrimaryCtxReset), EACH(cuDevicePrimaryCtxReset_v2), EACH(cuProfilerStart),     \
      EACH(cuProfilerStop), EACH(cuModuleLoad), EACH(cuModuleLoadData), EACH(cuModuleLoadDataEx), \
      EACH(cuModuleLoadFatBinary), EACH(cuModuleGetFunction)
