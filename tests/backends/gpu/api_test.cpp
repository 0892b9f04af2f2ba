// Tenet's own declarations of the driver, against NVIDIA's.

#include "backends/cuda/api.h"

#include <gtest/gtest.h>

#if __has_include(<cuda.h>)
#include <cuda.h>

namespace tenet::cuda {
namespace {

/// Whether a caller passes the two alike.
template <class Ours, class Theirs>
constexpr bool is_alike() {
  if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Theirs>) {
    return false;
  } else if constexpr (std::is_pointer_v<Ours>) {
    return is_alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_enum_v<Ours> && std::is_enum_v<Theirs>) {
    return sizeof(Ours) == sizeof(Theirs);
  } else {
    return std::is_same_v<Ours, Theirs> || (std::is_class_v<Ours> && std::is_class_v<Theirs>);
  }
}

template <class... Ours, class... Theirs>
constexpr bool take_alike(Status (* /*ours*/)(Ours...), CUresult (* /*theirs*/)(Theirs...)) {
  if constexpr (sizeof...(Ours) == sizeof...(Theirs)) return (is_alike<Ours, Theirs>() && ...);
  return false;
}

#define TENET_TEXT(symbol) #symbol
#define TENET_EXPANDED_TEXT(symbol) TENET_TEXT(symbol)

TEST(DriverApi, EachFunctionIsTheCurrentVersionAndTakesWhatWeGiveIt) {
  // NOLINTBEGIN(bugprone-macro-parentheses)
#define TENET_CHECK(name, symbol, parameters)         \
  EXPECT_STREQ(#symbol, TENET_EXPANDED_TEXT(symbol)); \
  EXPECT_TRUE(take_alike(std::add_pointer_t<Status parameters>(), decltype (&symbol)())) << #symbol;
  TENET_CUDA_FUNCTIONS(TENET_CHECK)
  // NOLINTEND(bugprone-macro-parentheses)
  EXPECT_FALSE(take_alike(std::add_pointer_t<Status(int)>(), decltype (&cuInit)()));
}

TEST(DriverApi, EachConstantHasItsValue) {
  const auto expect = [](auto ours, int theirs) { EXPECT_EQ(static_cast<int>(ours), theirs); };
  expect(Status::Success, CUDA_SUCCESS);
  expect(Status::InvalidValue, CUDA_ERROR_INVALID_VALUE);
  expect(Status::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  expect(Status::NotInitialized, CUDA_ERROR_NOT_INITIALIZED);
  expect(Status::InvalidDevice, CUDA_ERROR_INVALID_DEVICE);
  expect(Status::InvalidContext, CUDA_ERROR_INVALID_CONTEXT);
  expect(Status::InvalidPtx, CUDA_ERROR_INVALID_PTX);
  expect(Status::JitCompilerNotFound, CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
  expect(Status::UnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  expect(Status::InvalidHandle, CUDA_ERROR_INVALID_HANDLE);
  expect(Status::IllegalState, CUDA_ERROR_ILLEGAL_STATE);
  expect(Status::NotFound, CUDA_ERROR_NOT_FOUND);
  expect(Status::NotReady, CUDA_ERROR_NOT_READY);
  expect(Status::IllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS);
  expect(Status::MisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS);
  expect(Status::LaunchFailed, CUDA_ERROR_LAUNCH_FAILED);
  expect(Status::CaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  expect(DeviceAttribute::MostThreads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  expect(DeviceAttribute::MostGroups, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  expect(DeviceAttribute::Multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  expect(DeviceAttribute::Major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  expect(DeviceAttribute::Minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  expect(DeviceAttribute::MostSharedBytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  expect(DeviceAttribute::HasPools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
  expect(JitOption::ErrorLog, CU_JIT_ERROR_LOG_BUFFER);
  expect(JitOption::ErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  expect(FunctionAttribute::MostDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  expect(PoolAttribute::ReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  expect(CaptureMode::ThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  expect(kNonBlockingStream, CU_STREAM_NON_BLOCKING);
}

}  // namespace
}  // namespace tenet::cuda
#endif
