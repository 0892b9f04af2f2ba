#pragma once

// Which of the shipped tables run together.

#include "rules/language/rule.h"

namespace tenet {

/// The shipped rules of these tables, in the order of the names. Throws InternalError on an unknown table.
std::vector<const Rule*> shipped_tables(std::initializer_list<std::string_view> tables,
                                        std::span<const Rule> rules = shipped_rules());

/// The one of these shipped rules that has this full name. Throws InternalError if there is none.
const Rule& rule_named(std::span<const Rule> rules, std::string_view name);

/// The rules about whole operators, which are read only if they are asked for. Most compilations need only
/// the first, which is the table `graph`.
std::span<const Rule> neighbour_rules();
std::span<const Rule> graph_rules();

/// The directed rules (rules/engine/directed.h), likewise.
std::span<const Rule> gradient_rules();
std::span<const Rule> sharding_rules();
std::span<const Rule> schedule_rules();

/// Those, after the rewriter's.
std::vector<Rule> every_shipped_rule();

std::vector<const Rule*> addresses_of(std::span<const Rule> rules);

/// A point in the pipeline at which one set of rules runs until it comes to rest. The first three come before
/// named ops are inlined: NamedOps has only users' rules, and Weights takes the place of Operators under fast
/// math. Lowering makes divisions truncate and Machine makes some round down again, so those two cannot run
/// together.
enum class Phase : uint8_t { NamedOps, Operators, Weights, Tensors, Kernels, Lowering, Machine };

/// In the order in which they are tried.
std::vector<const Rule*> shipped_rules_of(Phase phase);

}  // namespace tenet
