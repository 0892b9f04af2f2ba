#pragma once

// Loop actions: general steps that change how a kernel runs and not what it computes.

#include <array>

#include "passes/context.h"

namespace tenet {

/// Loops are named by the ids of their ranges. A loop keeps its id through every action.
struct Action {
  enum class Kind : uint8_t {
    Split,        ///< into an outer loop and a new inner one of `amount` trips. A tail is gated.
    Merge,        ///< two neighbouring loops into the first
    Reorder,      ///< the loops of one End or Fold, outermost first
    Peel,         ///< the last trip into code of its own, which frees the others of a tail's gates
    Vectorize,    ///< all trips become the lanes of a vector
    Unroll,       ///< all trips become straight code; those of an End share the loops inside them
    Parallelize,  ///< an outermost loop becomes tasks for the cores
    Stage,  ///< computes `stageable_values()[amount]` ahead, for all trips of `loops`, laid out in that order
    /// Fetches what the next trip of the first loop will access, a little on each trip of the other loops.
    Prefetch,
    OverLanes,  ///< the trips become threads of a warp; those of a Fold then combine their totals
    OverWarps,  ///< the same, for the warps of a group
    /// Two loops of an End, of two trips each, and one of 16 of its Fold become steps of a tensor core.
    TensorCore,
    Factor,    ///< a loop of a Fold becomes a Fold of its own, whose terms are the totals of the other loops
    Pipeline,  ///< the shared stages that this loop refills get `amount` slots, and are filled ahead
    Swizzle,   ///< rotates the rows of the stage `stageable_values()[amount]`, to spread a column over banks
    Pad,       ///< does the same by leaving a gap after each row
  };

  Kind kind;
  Ints loops;
  int64_t amount = 0;
  bool operator==(const Action&) const = default;
};

/// Of any one value, by unrolling.
inline constexpr int64_t kMostCopies = 96;
/// On a GPU, whose threads have more registers, and overlap loads with arithmetic only in straight code.
inline constexpr int64_t kMostCopiesInAThread = 512;
inline constexpr int64_t kMostSlots = 6;

/// By Kind.
inline constexpr std::array<std::string_view, 16> kActionNames = {
    "split",    "merge",      "reorder",    "peel",        "vectorize", "unroll",   "parallelize", "stage",
    "prefetch", "over_lanes", "over_warps", "tensor_core", "factor",    "pipeline", "swizzle",     "pad"};

/// What an action's `amount` is, if it has one.
constexpr bool names_value(Action::Kind kind) {
  return kind == Action::Kind::Stage || kind == Action::Kind::Swizzle || kind == Action::Kind::Pad;
}
constexpr bool takes_count(Action::Kind kind) {
  return kind == Action::Kind::Split || kind == Action::Kind::Pipeline;
}

/// Whether an action of this kind can ever be legal.
bool is_offered(Action::Kind kind, const Target& target, Licences licences);

/// As in "split(r2, 16)".
std::string format_as(const Action& action);

/// The loads and folds of a kernel, sources first; then its stages; then each `inner_product`, and each
/// value that it computes to store in its result.
UOps stageable_values(UOp kernel);
int64_t position_of_value(UOp kernel, UOp value);

/// Whether a Fold's terms may be combined in another order.
bool may_reorder(UOp fold, Licences licences);

/// A kernel, and the actions that made it what it is.
class KernelEditor {
 public:
  KernelEditor(UOp kernel, PassContext& context) : kernel_(kernel), context_(context) {}

  UOp kernel() const { return kernel_; }
  const std::vector<Action>& applied() const { return applied_; }
  PassContext& context() const { return context_; }

  /// The range that has this id now. Null if there is none.
  UOp range(int64_t id) const;
  /// The first End or Fold that closes this loop. Null if there is none.
  UOp binder(int64_t id) const;

  /// Applies the action and simplifies. If it is not legal, or the kernel that it gives is not `wanted`,
  /// changes nothing, tells no Observer, and gives the reason.
  std::optional<std::string> try_apply(const Action& action,
                                       const std::function<bool(UOp)>& wanted = nullptr);
  /// Throws InternalError if the action is not legal.
  void apply(const Action& action);
  /// Applies a Split, and gives the id of the inner loop.
  int64_t split(int64_t id, int64_t amount);

 private:
  UOp kernel_;
  PassContext& context_;
  std::vector<Action> applied_;
};

}  // namespace tenet
