#include "passes/target.h"

#include <fmt/format.h>

#include <array>

namespace tenet {
namespace {

Support listed(const auto& table, const auto& key, Support otherwise) {
  const auto found = table.find(key);
  return found == table.end() ? otherwise : found->second;
}

}  // namespace

std::string_view format_as(Support support) {
  constexpr std::array<std::string_view, 3> kNames = {"native", "decomposed", "refused"};
  return kNames[static_cast<size_t>(support)];
}

Support Target::support(Op op, DType type) const {
  if (support(type) == Support::Refused) return Support::Refused;
  const bool lowered = op == Op::FloorDiv || op == Op::FloorMod || op == Op::Threefry || op == Op::Dot2 ||
                       has_flag(op, Transcendental);
  return listed(ops, std::pair(op, type), lowered ? Support::Decomposed : Support::Native);
}

Support Target::support(DType type) const { return listed(types, type, Support::Native); }
Support Target::support(std::string_view fusion) const { return listed(fusions, fusion, Support::Native); }

std::string format_as(const Target& target) {
  // A binding must name every field, so a new one cannot be left out.
  const auto& [cores, vector_bytes, vector_registers, l2_bytes, buffer_limit, converts_f16, widens_bf16,
               prefetches, most_warps, shared_bytes, has_tensor_cores, has_async_copies, types, ops,
               fusions] = target;
  std::string text = fmt::format(
      "cores={} vector_bytes={} vector_registers={} l2_bytes={} buffer_limit={} converts_f16={} "
      "widens_bf16={} prefetches={}",
      cores, vector_bytes, vector_registers, l2_bytes, buffer_limit, converts_f16, widens_bf16, prefetches);
  if (target.has_groups()) {
    text += fmt::format(" most_warps={} shared_bytes={} has_tensor_cores={} has_async_copies={}", most_warps,
                        shared_bytes, has_tensor_cores, has_async_copies);
  }
  for (const auto& [type, support] : types) text += fmt::format(" {}={}", type, support);
  for (const auto& [key, support] : ops) text += fmt::format(" {}.{}={}", key.first, key.second, support);
  for (const auto& [name, support] : fusions) text += fmt::format(" {}={}", name, support);
  return text;
}

}  // namespace tenet
