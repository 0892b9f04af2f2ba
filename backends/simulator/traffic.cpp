#include "backends/simulator/traffic.h"

#include <algorithm>
#include <array>

#include "backends/simulator/program.h"

namespace tenet::simulator {
namespace {

constexpr int kSectorBytes = 32;
constexpr int kBanks = 32;
constexpr int kBankBytes = 4;

/// The numbers of the distinct units of memory in which the requests start, ascending.
class Units {
 public:
  Units(std::span<const Request> requests, int unit_bytes) {
    for (const Request& request : requests) units_[count_++] = request.address / unit_bytes;
    const std::span all = std::span(units_).first(count_);
    if (!std::ranges::is_sorted(all)) std::ranges::sort(all);
    count_ -= std::ranges::unique(all).size();
  }

  std::span<const uint64_t> all() const { return std::span(units_).first(count_); }

 private:
  std::array<uint64_t, kWarpLanes> units_;
  size_t count_ = 0;
};

}  // namespace

void count_global(std::span<const Request> requests, int bytes, cuda::Counts& counts) {
  counts.global_bytes += std::ssize(Units(requests, bytes).all()) * bytes;
  counts.global_transactions += std::ssize(Units(requests, kSectorBytes).all());
}

// A pass serves one word from each bank. Wider accesses are served a half or a quarter of a warp at a time,
// and two of them meet in all their banks or in none.
void count_shared(std::span<const Request> requests, int bytes, cuda::Counts& counts) {
  ++counts.shared_accesses;
  const int unit_bytes = std::max(bytes, kBankBytes);
  const int together = kBanks * kBankBytes / unit_bytes;
  while (!requests.empty()) {
    const auto is_served = [&](const Request& one) {
      return one.lane / together == requests[0].lane / together;
    };
    const size_t served = std::ranges::find_if_not(requests, is_served) - requests.begin();
    std::array<int, kBanks> passes{};
    for (const Units units(requests.first(served), unit_bytes); const uint64_t unit : units.all())
      ++passes[unit % together];
    counts.bank_conflicts += std::ranges::max(passes) - 1;
    requests = requests.subspan(served);
  }
}

}  // namespace tenet::simulator
