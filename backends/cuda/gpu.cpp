#include "backends/cuda/gpu.h"

#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "backends/cuda/driver.h"
#include "ir/core/arg.h"
#include "support/error.h"

namespace tenet::cuda {
namespace {

/// The oldest that CUDA 13 compiles for.
constexpr int kOldestArchitecture = 75;
/// The first with asynchronous copies, and with the shape of `mma` that we use.
constexpr int kAmpere = 80;

/// A T4, an A100, an RTX 3090, an RTX 4090, an H100, a B200 and an RTX 5090.
constexpr std::array kTypicalGpus = {Gpu{{"sm_75"}, 75, 40, 64 << 10},   Gpu{{"sm_80"}, 80, 108, 163 << 10},
                                     Gpu{{"sm_86"}, 86, 82, 99 << 10},   Gpu{{"sm_89"}, 89, 128, 99 << 10},
                                     Gpu{{"sm_90"}, 90, 132, 227 << 10}, Gpu{{"sm_100"}, 100, 148, 227 << 10},
                                     Gpu{{"sm_120"}, 120, 170, 99 << 10}};

Gpu ask(const Driver& driver, int number) {
  driver.init(0);
  int count = 0;
  driver.device_count(&count);
  if (number < 0 || number >= count)
    fail<MissingError>("there is no GPU {}; the driver has {}, numbered from 0", number, count);
  int device = 0;
  driver.device_at(&device, number);
  const auto attribute = [&](DeviceAttribute which) {
    int value = 0;
    driver.device_attribute(&value, which, device);
    return value;
  };
  using enum DeviceAttribute;
  Gpu gpu{.architecture = 10 * attribute(Major) + attribute(Minor),
          .multiprocessors = attribute(Multiprocessors),
          .shared_bytes = attribute(MostSharedBytes),
          .most_threads = attribute(MostThreads),
          .most_groups = attribute(MostGroups),
          .has_pools = attribute(HasPools) != 0};
  driver.device_name(gpu.name.data(), static_cast<int>(gpu.name.size()) - 1, device);
  if (gpu.architecture < kOldestArchitecture)
    fail<MissingError>("{} is sm_{}, and Tenet needs sm_{} or later", gpu.name.data(), gpu.architecture,
                       kOldestArchitecture);
  return gpu;
}

Gpu ask_in_child(const Driver& driver, int number) {
  struct Answer {
    std::optional<Gpu> gpu;
    std::array<char, 1024> complaint{"the process that asked the NVIDIA driver gave no answer"};
  };
  void* memory = mmap(nullptr, sizeof(Answer), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  const std::unique_ptr<Answer, void (*)(Answer*)> answer(new (memory) Answer,
                                                          [](Answer* kept) { munmap(kept, sizeof(Answer)); });
  const pid_t child = fork();
  if (child == 0) {
    try {
      answer->gpu = ask(driver, number);
    } catch (const std::exception& error) {
      answer->complaint[std::string_view(error.what())
                            .copy(answer->complaint.data(), answer->complaint.size() - 1)] = '\0';
    }
    _exit(0);
  }
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (!answer->gpu) throw MissingError(answer->complaint.data());
  return *answer->gpu;
}

}  // namespace

Target Gpu::target() const {
  return {.cores = multiprocessors,
          .vector_bytes = 16,
          // What a multiprocessor has near at hand, as cache and shared memory together.
          .l2_bytes = 256 << 10,
          .converts_f16 = true,
          .widens_bf16 = true,
          .most_warps = static_cast<int>(std::min<int64_t>(most_threads / kWarpLanes, kWarpLanes)),
          .shared_bytes = shared_bytes,
          .has_tensor_cores = architecture >= kAmpere,
          .has_async_copies = architecture >= kAmpere};
}

Gpu typical_gpu(std::string_view arch) {
  std::vector<std::string_view> names;
  for (const Gpu& gpu : kTypicalGpus) {
    if (names.emplace_back(gpu.name.data()) == arch) return gpu;
  }
  fail("there is no architecture `{}`; there are {}", arch, fmt::join(names, ", "));
}

Gpu describe_device(const GpuChoice& choice) {
  // The driver is the process's, and what it says of a device never changes.
  static std::mutex mutex;
  static std::map<std::pair<bool, int>, Gpu> known;
  static std::array<bool, 2> is_started{};
  const std::scoped_lock lock(mutex);
  const std::pair key(choice.simulate, choice.device);
  if (known.contains(key)) return known.at(key);
  const Driver& driver = Driver::get(choice.simulate);
  bool& asks_here = is_started[choice.simulate ? 1 : 0];
  asks_here |= !choice.asks_in_child;
  return known[key] = asks_here ? ask(driver, choice.device) : ask_in_child(driver, choice.device);
}

}  // namespace tenet::cuda
