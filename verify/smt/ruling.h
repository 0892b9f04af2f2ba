#pragma once

#include "verify/prover/prover.h"

namespace tenet {

/// The verdict on one claim, and why. The default is Proved.
struct Ruling {
  Verdict verdict = Verdict::Proved;  ///< Proved, Unknown or Refuted
  std::string detail;                 ///< unless it is proved, what fails

  static Ruling unknown(std::string detail) { return {Verdict::Unknown, std::move(detail)}; }
  static Ruling refuted(std::string detail) { return {Verdict::Refuted, std::move(detail)}; }
  bool is_proved() const { return verdict == Verdict::Proved; }
  bool is_refuted() const { return verdict == Verdict::Refuted; }

  /// The same, with what the claim was about before its detail.
  Ruling about(std::string_view topic) const {
    return is_proved() ? *this : Ruling{verdict, std::string(topic) + ": " + detail};
  }
};

/// The ruling that `decide` gives or, if it throws, Unknown.
Ruling unknown_if_thrown(const auto& decide) {
  try {
    return decide();
  } catch (const std::exception& error) {
    return Ruling::unknown(error.what());
  }
}

}  // namespace tenet
