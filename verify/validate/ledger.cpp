#include "verify/validate/ledger.h"

#include <algorithm>
#include <utility>

#include "verify/prover/jobs.h"

namespace tenet {

std::string_view format_as(Check check) {
  constexpr std::array<std::string_view, kCheckCount> kNames = {"firing", "schedule", "action",   "reduction",
                                                                "bounds", "overflow", "coverage", "race",
                                                                "order",  "memory"};
  return kNames[static_cast<size_t>(check)];
}

void Ledger::proved(Check check, int64_t count) {
  const std::lock_guard lock(mutex_);
  tallies_[static_cast<size_t>(check)].proved += count;
}

void Ledger::record(Check check, const std::string& subject, const Ruling& ruling) {
  if (ruling.is_proved()) return proved(check);
  const std::lock_guard lock(mutex_);
  Tally& tally = tallies_[static_cast<size_t>(check)];
  ++(ruling.is_refuted() ? tally.refuted : tally.unknown);
  findings_.push_back({check, ruling.verdict, subject, ruling.detail});
}

void Ledger::defer(Check check, std::string subject, std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back({check, std::move(subject), std::move(job)});
}

void Ledger::settle(unsigned threads) {
  while (!jobs_.empty()) {
    const std::vector<Job> jobs = std::exchange(jobs_, {});
    run_jobs(jobs.size(), threads, [&](size_t position) {
      const Job& job = jobs[position];
      try {
        job.run();
      } catch (const std::exception& error) {
        record(job.check, job.subject, Ruling::unknown(error.what()));
      }
    });
  }
  std::ranges::sort(findings_);
}

}  // namespace tenet
