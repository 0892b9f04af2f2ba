#pragma once

// The obligations of one compilation, and what became of them.

#include <array>
#include <functional>
#include <mutex>

#include "verify/smt/ruling.h"

namespace tenet {

/// The kinds of obligation. docs/assurance.md says what each claims.
enum class Check : uint8_t {
  Firing,     ///< both sides of one rule firing have the same value
  Schedule,   ///< a kernel computes its part of the tensor graph, and a schedule pass keeps that
  Action,     ///< a loop action keeps what a kernel computes
  Reduction,  ///< a reordered reduction takes the same terms, each exactly once
  Bounds,     ///< an access is in bounds under its gate
  Overflow,   ///< an index fits the type that it is computed in
  Coverage,   ///< every element of a kernel's result is written
  Race,       ///< no element that one task writes is touched by another
  Order,      ///< a call runs after those that it depends on, and before its operands are overwritten
  Memory,     ///< no two live buffers share memory
};

inline constexpr size_t kCheckCount = static_cast<size_t>(Check::Memory) + 1;

std::string_view format_as(Check check);

struct Tally {
  int64_t proved = 0;
  int64_t unknown = 0;
  int64_t refuted = 0;
};

/// An obligation that was not proved.
struct Finding {
  Check check;
  Verdict verdict;      ///< Unknown or Refuted
  std::string subject;  ///< the rule, pass, action or kernel
  std::string detail;   ///< what fails, and at which values
  auto operator<=>(const Finding&) const = default;
};

/// Threads may record at once.
class Ledger {
 public:
  void proved(Check check, int64_t count = 1);
  void record(Check check, const std::string& subject, const Ruling& ruling);

  /// Keeps a job for `settle`. Jobs run side by side, so one may read the compilation's Graph but must make
  /// its nodes in another. One that throws leaves an unknown obligation with this subject.
  void defer(Check check, std::string subject, std::function<void()> job);
  /// Runs the deferred jobs, on `threads` threads or, for 0, on every core.
  void settle(unsigned threads = 0);

  /// Read these once it is settled.
  const Tally& tally(Check check) const { return tallies_[static_cast<size_t>(check)]; }
  /// By check, then verdict, then subject.
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  struct Job {
    Check check;
    std::string subject;
    std::function<void()> run;
  };

  std::mutex mutex_;
  std::array<Tally, kCheckCount> tallies_;
  std::vector<Finding> findings_;
  std::vector<Job> jobs_;
};

}  // namespace tenet
