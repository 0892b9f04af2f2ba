#pragma once

// The one form that a stage's rules give to every expression of a value.

#include "front/optimizer/search.h"
#include "rules/engine/joint.h"

namespace tenet::optimizer {

class NormalForms {
 public:
  /// Both must outlive it.
  NormalForms(const SearchStage& stage, Changes& changes);

  UOp of(UOp tensor);

  /// Gives each value its normal form, and notes the rules that led there. Only here do rules with several
  /// outputs fire.
  void apply_to(std::span<Value* const> values);

 private:
  UOp with_norms_unfolded(UOp tensor);
  void rewrite_each(std::span<Value* const> values);

  const SearchStage& stage_;
  Changes& changes_;
  RuleSet rules_;
  std::vector<const Rule*> fired_;
  Rewriter rewriter_;
  NodeMap unfolded_;
};

}  // namespace tenet::optimizer
