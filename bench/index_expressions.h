#pragma once

// Seeded index expressions, made of nothing but variables, constants, `+ * // % <`, `and` and `where`.

#include <array>

#include "ir/core/node.h"

namespace tenet::bench {

enum class Family : uint8_t {
  Views,     ///< the address of an element behind a chain of reshapes, permutes, shrinks and pads
  Nested,    ///< sums, products, quotients and remainders by constants, over bounded variables
  Symbolic,  ///< the same, with positive variables among the factors and divisors
};

struct Workload {
  std::string_view name;
  Family family;
  int depth;
};

inline constexpr std::array<Workload, 8> kWorkloads = {{{"views_2", Family::Views, 2},
                                                        {"views_4", Family::Views, 4},
                                                        {"views_8", Family::Views, 8},
                                                        {"nested_2", Family::Nested, 2},
                                                        {"nested_4", Family::Nested, 4},
                                                        {"nested_6", Family::Nested, 6},
                                                        {"symbolic_2", Family::Symbolic, 2},
                                                        {"symbolic_4", Family::Symbolic, 4}}};

/// The same for one seed on every platform. Nothing in it is simplified.
UOp index_expression(Graph& graph, const Workload& workload, uint64_t seed);

}  // namespace tenet::bench
