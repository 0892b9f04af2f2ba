#pragma once

#include "support/store.h"
#include "verify/prover/prover.h"

namespace tenet {

/// The rules that earlier runs proved. An entry's key covers its rule's whole text, types and functions, and
/// the versions of the prover and the solver. Like any DiskStore, it ignores a folder that another user may
/// write to.
class ProofCache {
 public:
  /// With an empty directory, it keeps nothing.
  explicit ProofCache(const std::string& directory);

  std::optional<Judgement> find(const Rule& rule) const;
  /// Keeps only Proved and Bounded.
  void insert(const Rule& rule, const Judgement& judgement) const;

  /// Of an imported rule that is not proved as a whole: how many of its first cases need no second look.
  size_t find_progress(const Rule& rule) const;
  void insert_progress(const Rule& rule, size_t cases) const;

  /// Brings the folder back within its size.
  void trim() const { store_.trim(); }

 private:
  DiskStore store_;
};

}  // namespace tenet
