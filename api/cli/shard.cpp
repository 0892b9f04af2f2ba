#include "api/cli/shard.h"

#include <charconv>
#include <cstdlib>

namespace tenet::cli {
namespace {

constexpr int64_t kMostShards = 1'000'000;

/// -1 unless the text is a count.
int64_t count_in(std::string_view digits) {
  int64_t value = -1;
  return std::from_chars(digits.begin(), digits.end(), value).ptr == digits.end() && value <= kMostShards
             ? value
             : -1;
}

int64_t count_from(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? count_in(text) : -1;
}

/// Open MPI's; those of MPICH, Intel MPI and MVAPICH; and those of `srun`, which a batch script alone lacks.
constexpr std::array kRankVariables = {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
                                       std::pair("PMI_RANK", "PMI_SIZE"),
                                       std::pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")};

}  // namespace

Shard parse_shard(std::string_view text) {
  const size_t slash = text.find('/');
  const int64_t own = count_in(text.substr(0, slash));
  const int64_t count = slash == std::string_view::npos ? 0 : count_in(text.substr(slash + 1));
  if (own < 1 || own > count) fail("--shard needs I/N with I from 1 to N, not {:?}", text);
  return {own - 1, count};
}

std::optional<Shard> shard_from_launcher() {
  const auto is_valid = [](Shard shard) { return shard.index >= 0 && shard.index < shard.count; };
  Shard rank;
  for (const auto& [own, count] : kRankVariables) {
    if (const Shard found{count_from(own), count_from(count)}; is_valid(found) && rank.count == 1)
      rank = found;
  }
  // Each job of an array may have several ranks.
  const int64_t step = std::max<int64_t>(count_from("SLURM_ARRAY_TASK_STEP"), 1);
  Shard job{
      (count_from("SLURM_ARRAY_TASK_ID") - std::max<int64_t>(count_from("SLURM_ARRAY_TASK_MIN"), 0)) / step,
      count_from("SLURM_ARRAY_TASK_COUNT")};
  if (job.count > 1 && !is_valid(job))
    fail("this Slurm array's tasks are not evenly numbered, so give --shard");
  if (!is_valid(job)) job = {};
  const Shard whole{job.index * rank.count + rank.index, job.count * rank.count};
  return whole.count > 1 ? std::optional(whole) : std::nullopt;
}

}  // namespace tenet::cli
