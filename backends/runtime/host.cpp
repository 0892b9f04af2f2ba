#include "backends/runtime/host.h"

#include <omp.h>
#include <unistd.h>

#include "support/cores.h"

namespace tenet {

Target host_target(int threads) {
  Target target{.cores = threads > 0 ? threads : usable_cores(), .widens_bf16 = true};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw")) {
    target.vector_bytes = 64;
    target.vector_registers = 32;
  } else if (__builtin_cpu_supports("avx")) {
    target.vector_bytes = 32;
  }
  target.converts_f16 = __builtin_cpu_supports("f16c");
  if (!__builtin_cpu_supports("fma")) do_without_fma(target);
#elif defined(__aarch64__)
  target.converts_f16 = true;
  target.vector_registers = 32;
#endif
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
#endif
  return target;
}

void do_without_fma(Target& target) {
  target.fusions = {{"multiply_add", Support::Decomposed}, {"fma", Support::Decomposed}};
}

void leave_thread_pool_idle() { omp_set_max_active_levels(0); }

void disband_thread_pool() {
  // This is the host since OpenMP 5.2. Any other way of naming it loads the plug-ins that start GPU drivers.
  constexpr int kInitialDevice = -1;
  if (omp_pause_resource(omp_pause_soft, kInitialDevice) != 0) omp_pause_resource_all(omp_pause_soft);
}

}  // namespace tenet
