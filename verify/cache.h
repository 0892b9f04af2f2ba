#pragma once

#include <filesystem>

#include "verify/prover.h"

namespace tenet {

/// The rules that earlier runs proved, one in each file. A file holds its rule's whole text and types, and
/// the versions of the prover and the solver, and counts only if all of that matches. So neither damage nor a
/// clash of hashes can pass for a proof. No failure to read or write is an error. Threads and processes may
/// share one.
class ProofCache {
 public:
  /// With an empty directory, it keeps nothing.
  explicit ProofCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  std::optional<Judgement> find(const Rule& rule) const;
  /// Keeps only Proved and Bounded.
  void insert(const Rule& rule, const Judgement& judgement) const;

 private:
  std::filesystem::path file_of(const Rule& rule) const;

  std::filesystem::path directory_;
};

}  // namespace tenet
