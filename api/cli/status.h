#pragma once

#include <tenet/toolkit.h>

#include "support/source.h"

namespace tenet::cli {

using namespace api;

/// The exit statuses. Scripts rely on these numbers.
enum class Status : int {
  Ok = 0,
  Wrong = 1,      ///< a refuted or vacuous rule, or a mismatch
  BadInput = 2,   ///< or bad usage
  Undecided = 3,  ///< neither shown right nor shown wrong
  Missing = 4,    ///< the machine lacks something
  Bug = 70,       ///< Tenet broke one of its own contracts
};

/// The status of a command that made two checks: what is wrong outranks what is undecided.
constexpr Status worst(Status a, Status b) {
  if (a == Status::Ok || a == Status::Undecided) return b == Status::Ok ? a : b;
  return a;
}

/// If `strict`, a rule that is only bounded is undecided.
constexpr Status status_of(Verdict verdict, bool strict = false) {
  if (verdict >= Verdict::Vacuous) return Status::Wrong;
  return verdict >= (strict ? Verdict::Bounded : Verdict::Unknown) ? Status::Undecided : Status::Ok;
}

inline Status status_of(const Proof& proof, bool strict) {
  return proof.recheck.disputed > 0 ? Status::Wrong : status_of(proof.verdict, strict);
}

inline Status status_of(std::span<const Proof> proofs, bool strict = false) {
  Status status = Status::Ok;
  for (const Proof& proof : proofs) status = worst(status, status_of(proof, strict));
  return status;
}

inline Status status_of(const FuzzReport& report) {
  if (!report.failures.empty()) return Status::Wrong;
  return report.was_interrupted || report.has_judged_nothing() ? Status::Undecided : Status::Ok;
}

}  // namespace tenet::cli
