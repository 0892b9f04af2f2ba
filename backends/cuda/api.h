#pragma once

// The part of the CUDA driver's interface that the runtime calls and the simulator provides. It is declared
// here so that Tenet builds without the toolkit; a test holds it against NVIDIA's header.

#include <cstddef>
#include <cstdint>

namespace tenet::cuda {

enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  InvalidDevice = 101,
  InvalidContext = 201,
  InvalidPtx = 218,
  JitCompilerNotFound = 221,
  UnsupportedPtxVersion = 222,
  InvalidHandle = 400,
  IllegalState = 401,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  CaptureUnsupported = 900,
};

enum class DeviceAttribute : int {
  MostThreads = 1,
  MostGroups = 5,
  Multiprocessors = 16,
  Major = 75,
  Minor = 76,
  MostSharedBytes = 97,
  HasPools = 115,
};

enum class JitOption : int { ErrorLog = 5, ErrorLogBytes = 6 };
enum class FunctionAttribute : int { MostDynamicSharedBytes = 8 };
enum class PoolAttribute : int { ReleaseThreshold = 4 };
enum class CaptureMode : int { ThreadLocal = 1 };
inline constexpr unsigned kNonBlockingStream = 1;

using Address = unsigned long long;
using ContextHandle = struct OpaqueContext*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using PoolHandle = struct OpaquePool*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using GraphHandle = struct OpaqueGraph*;
using ReplayHandle = struct OpaqueReplay*;

/// What the simulator has counted in the launches that have finished.
struct Counts {
  int64_t warp_instructions = 0;
  int64_t global_bytes = 0;         ///< that threads asked for, counting once those that a warp shares
  int64_t global_transactions = 0;  ///< 32-byte sectors, counted for each access of each warp
  int64_t shared_accesses = 0;      ///< by warps
  int64_t bank_conflicts = 0;       ///< the further passes that those accesses took
};

/// Calls `X(our name, the symbol, the parameters)` for each function. All return a Status.
#define TENET_CUDA_FUNCTIONS(X)                                                                             \
  X(init, cuInit, (unsigned flags))                                                                         \
  X(error_name, cuGetErrorName, (Status status, const char** name))                                         \
  X(device_count, cuDeviceGetCount, (int* count))                                                           \
  X(device_at, cuDeviceGet, (int* device, int number))                                                      \
  X(device_name, cuDeviceGetName, (char* name, int length, int device))                                     \
  X(device_attribute, cuDeviceGetAttribute, (int* value, DeviceAttribute attribute, int device))            \
  X(retain_context, cuDevicePrimaryCtxRetain, (ContextHandle * context, int device))                        \
  X(release_context, cuDevicePrimaryCtxRelease_v2, (int device))                                            \
  X(push_context, cuCtxPushCurrent_v2, (ContextHandle context))                                             \
  X(pop_context, cuCtxPopCurrent_v2, (ContextHandle * context))                                             \
  X(load_module, cuModuleLoadDataEx,                                                                        \
    (ModuleHandle * module, const void* image, unsigned count, JitOption* options, void** values))          \
  X(unload_module, cuModuleUnload, (ModuleHandle module))                                                   \
  X(find_function, cuModuleGetFunction, (FunctionHandle * function, ModuleHandle module, const char* name)) \
  X(set_function_attribute, cuFuncSetAttribute,                                                             \
    (FunctionHandle function, FunctionAttribute attribute, int value))                                      \
  X(default_pool, cuDeviceGetDefaultMemPool, (PoolHandle * pool, int device))                               \
  X(set_pool_attribute, cuMemPoolSetAttribute, (PoolHandle pool, PoolAttribute attribute, void* value))     \
  X(allocate, cuMemAlloc_v2, (Address * address, size_t bytes))                                             \
  X(deallocate, cuMemFree_v2, (Address address))                                                            \
  X(take_from_pool, cuMemAllocAsync, (Address * address, size_t bytes, StreamHandle stream))                \
  X(return_to_pool, cuMemFreeAsync, (Address address, StreamHandle stream))                                 \
  X(allocate_pinned, cuMemAllocHost_v2, (void** memory, size_t bytes))                                      \
  X(deallocate_pinned, cuMemFreeHost, (void* memory))                                                       \
  X(upload, cuMemcpyHtoDAsync_v2, (Address to, const void* from, size_t bytes, StreamHandle stream))        \
  X(download, cuMemcpyDtoHAsync_v2, (void* to, Address from, size_t bytes, StreamHandle stream))            \
  X(copy, cuMemcpyDtoDAsync_v2, (Address to, Address from, size_t bytes, StreamHandle stream))              \
  X(copy_from_peer, cuMemcpyPeerAsync,                                                                      \
    (Address to, ContextHandle to_context, Address from, ContextHandle from_context, size_t bytes,          \
     StreamHandle stream))                                                                                  \
  X(fill, cuMemsetD8Async, (Address to, unsigned char value, size_t bytes, StreamHandle stream))            \
  X(create_stream, cuStreamCreate, (StreamHandle * stream, unsigned flags))                                 \
  X(destroy_stream, cuStreamDestroy_v2, (StreamHandle stream))                                              \
  X(synchronize, cuStreamSynchronize, (StreamHandle stream))                                                \
  X(begin_capture, cuStreamBeginCapture_v2, (StreamHandle stream, CaptureMode mode))                        \
  X(end_capture, cuStreamEndCapture, (StreamHandle stream, GraphHandle * graph))                            \
  X(destroy_graph, cuGraphDestroy, (GraphHandle graph))                                                     \
  X(instantiate, cuGraphInstantiateWithFlags,                                                               \
    (ReplayHandle * replay, GraphHandle graph, unsigned long long flags))                                   \
  X(launch_replay, cuGraphLaunch, (ReplayHandle replay, StreamHandle stream))                               \
  X(destroy_replay, cuGraphExecDestroy, (ReplayHandle replay))                                              \
  X(create_event, cuEventCreate, (EventHandle * event, unsigned flags))                                     \
  X(destroy_event, cuEventDestroy_v2, (EventHandle event))                                                  \
  X(record_event, cuEventRecord, (EventHandle event, StreamHandle stream))                                  \
  X(elapsed_time, cuEventElapsedTime_v2, (float* milliseconds, EventHandle start, EventHandle end))         \
  X(launch, cuLaunchKernel,                                                                                 \
    (FunctionHandle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,          \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, StreamHandle stream, void** parameters,     \
     void** extra))

/// Those that only the simulator has.
/// - `explain`: why this thread's last call failed. The text lasts until its next call.
/// - `take_counts`: those of the current context, which then start again from zero.
/// - `allow_unwritten_reads`: the function's reads of unwritten memory give hostile values, and no fault.
#define TENET_SIMULATOR_FUNCTIONS(X)                          \
  X(explain, tenetSimulatorExplain, (const char** text))      \
  X(take_counts, tenetSimulatorTakeCounts, (Counts * counts)) \
  X(allow_unwritten_reads, tenetSimulatorAllowUnwrittenReads, (FunctionHandle function))

}  // namespace tenet::cuda
