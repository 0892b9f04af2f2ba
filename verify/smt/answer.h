#pragma once

#include <cstdint>
#include <string>

namespace tenet::smt {

enum class Status : uint8_t { Unknown, Unsat, Sat };

/// Whether a formula has a solution. A claim is proved by asking for a counterexample, so only Unsat proves
/// anything. `Model` is the form in which the caller gets a solution.
template <class Model>
struct Answer {
  Status status = Status::Unknown;
  Model model;         ///< of Sat
  std::string reason;  ///< of Unknown, if it is something other than a limit

  bool is_unsat() const { return status == Status::Unsat; }
  bool is_sat() const { return status == Status::Sat; }
  bool is_unknown() const { return status == Status::Unknown; }
};

}  // namespace tenet::smt
