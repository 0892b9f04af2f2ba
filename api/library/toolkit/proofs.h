#pragma once

// What the prover and the linter found, in the installed types.

#include "api/library/toolkit/rules.h"
#include "verify/infer/infer.h"

namespace tenet::api {

/// The part of the rule's name before the dot.
std::string_view table_of(const Rule& rule);

Proof proof_of(const Rule& rule, const Judgement& judgement);
Inference inference_of(const Rule& rule, const tenet::Inference& found);

/// Lints each table of `linted` by itself, and gives the warnings to the `proofs` of `rules`, which are among
/// them. A rule that is refuted or vacuous has a worse fault, and gets none.
void add_warnings(std::span<const Rule> linted, std::span<const Rule> rules, std::span<Proof> proofs);

}  // namespace tenet::api
