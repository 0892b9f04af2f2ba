#include "backends/runtime/chips.h"

#include <array>
#include <vector>

#include "backends/runtime/host.h"
#include "support/error.h"
#include "support/suggest.h"

namespace tenet {
namespace {

constexpr std::string_view kX86 = "x86_64-unknown-linux-gnu";
constexpr std::array kChips = {
    Chip{"sse2", kX86, "x86-64", 16, 16, 256 << 10, false},
    Chip{"avx2", kX86, "x86-64-v3", 32, 16, 512 << 10, true},
    Chip{"avx512", kX86, "x86-64-v4", 64, 32, 1 << 20, true},
    Chip{"neon", "aarch64-unknown-linux-gnu", "generic", 16, 32, 1 << 20, true},
};

}  // namespace

bool Chip::runs_here() const {
#ifdef __x86_64__
  return name == "sse2" || (name == "avx2" && __builtin_cpu_supports("x86-64-v3")) ||
         (name == "avx512" && __builtin_cpu_supports("x86-64-v4"));
#elif defined(__aarch64__)
  return name == "neon";
#else
  return false;
#endif
}

Target Chip::target(int threads) const {
  Target target{.cores = host_target(threads).cores,
                .vector_bytes = vector_bytes,
                .vector_registers = vector_registers,
                .l2_bytes = l2_bytes,
                .converts_f16 = is_modern,
                .widens_bf16 = true};
  if (!is_modern) do_without_fma(target);
  return target;
}

std::span<const Chip> chips() { return kChips; }

const Chip& chip_named(std::string_view name) {
  std::vector<std::string_view> names{kHostCpu};
  for (const Chip& chip : kChips) {
    if (chip.name == name) return chip;
    names.push_back(chip.name);
  }
  fail("there is no CPU `{}`{}", name, did_you_mean(name, names));
}

}  // namespace tenet
