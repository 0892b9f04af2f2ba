#pragma once

#include "verify/validate/ledger.h"

namespace tenet {

/// What became of one claim.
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

inline void record(Ledger& ledger, Check check, const std::string& subject, const Ruling& ruling) {
  if (ruling.is_proved()) {
    ledger.proved(check);
  } else if (ruling.is_refuted()) {
    ledger.refuted(check, subject, ruling.detail);
  } else {
    ledger.unknown(check, subject, ruling.detail);
  }
}

}  // namespace tenet
