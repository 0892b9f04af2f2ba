#pragma once

// Reads kernel-stage nodes as terms. Folds and effects stay closed until they are opened.

#include "passes/schedule/nests.h"
#include "verify/validate/values/trips.h"

namespace tenet::values {

/// What a buffer holds: `value` is its element at `indices`, each of which is a Range of its own or, on an
/// axis of size 1, the constant 0. `value` has no other free range. It may load from other defined buffers,
/// but there must be no cycle.
struct Contents {
  UOps indices;
  UOp value;
  UOp gate;  ///< if there is one, an element is arbitrary where it is false
};

using Definitions = std::unordered_map<UOp, Contents>;

/// What the buffers mean on one side of a claim. Any other buffer is unknown memory, the same in all frames.
struct Frame {
  /// The buffer as an effect with no free range leaves it. Beyond its sizes it is arbitrary.
  struct Filling {
    UOp effect;
    int frame;
  };

  const Definitions* definitions = nullptr;
  /// Each of these stands for the unknown memory of another buffer.
  const Relocations* relocations = nullptr;
  NodeMap renamed;
  std::unordered_map<UOp, Filling> filled;
};

/// What a loop nest stores, if it stores each element once, at its own counters.
std::optional<Contents> contents_of(UOp nest);

/// Whether every Store of an effect is to this buffer.
bool writes_only(UOp effect, UOp buffer);

struct OpenFold {
  ReduceKind kind;
  Term initial;
  std::vector<Loop> loops;
  TermList operands;  ///< to be `resolved` once the counters have been replaced
};

/// One run of a Store.
struct Write {
  Term happens;
  TermList indices;
  Term value;
};

/// Methods throw GaveUp or IndexOverflow.
class Reader {
 public:
  /// A Stage is read as the expression that it stores, unless its buffer is `closed` or it has no Contents.
  explicit Reader(NodeSet closed = {}) : closed_(std::move(closed)), frames_(1) {}

  Terms& terms() { return terms_; }
  /// Frame 0 gives no buffer a meaning.
  int add_frame(Frame frame);

  /// A scalar, or the Closure of an effect. Its free ranges become inputs.
  Term read(UOp node, int frame);
  /// An element within the bounds of `buffer`: as the frame gives it, or as these Contents do.
  Term element(UOp buffer, int frame, const TermList& indices);
  Term element(UOp buffer, const Contents& contents, int frame, const TermList& indices);
  Term size(const Size& size);
  /// Whether indices that are within a buffer's bounds are within its sizes.
  Term is_live(UOp buffer, const TermList& indices);
  /// The symbols that stand for free Ranges and for Vars.
  const std::vector<std::pair<UOp, Term>>& inputs() const { return inputs_; }
  /// Whether the symbol stands for a Var.
  bool is_size(Term symbol) const;
  /// Where the solver gives up on these terms, the symbol whose values to try one by one. A size comes first,
  /// since that removes the products that it is in. Null if each has more than `most_values`.
  Term symbol_to_split(const TermList& roots, Wide most_values) const;

  OpenFold open_fold(Term closure);
  /// The effects that a Sink or Group runs in turn, or else the one effect. An End gives its loops to its
  /// Part.
  Parts open_effect(Term closure);
  /// Each Store within an effect, with all the loops around it.
  Parts stores_in(Term closure);
  Write open_store(Term closure);
  /// Reads each Closure of a value that is not a Fold.
  Term resolved(Term term);

 private:
  using Bindings = std::unordered_map<UOp, Term>;

  Term input(UOp node);
  static Bindings bindings_of(Term closure);
  std::vector<Loop> bind_loops(UOp binder, Bindings& bindings);
  bool depends_on_frame(UOp node, int frame);
  Term closed(UOp node, int frame, const Bindings& bindings);

  Term value_of(Term closure);
  /// These give null after queueing the values that they lack.
  Term known(UOp node, int frame, const Bindings& bindings);
  Term try_value(Term closure);
  std::optional<Write> try_place(UOp access, int frame, const Bindings& bindings);
  Term try_element(UOp buffer, int frame, const Bindings& bindings, const TermList& indices);
  Term try_contents(UOp buffer, const Contents& contents, int frame, Bindings bindings,
                    const TermList& indices);
  /// Repeats one of those until it lacks nothing.
  auto settled(const auto& attempt);

  struct FrameState {
    Frame frame;
    std::unordered_map<UOp, bool> dependent;
  };

  Graph graph_;  ///< for the Vars of sizes, since other threads are reading the program's
  Terms terms_;
  NodeSet closed_;
  std::vector<FrameState> frames_;
  std::vector<std::pair<UOp, Term>> inputs_;
  TermMap values_;
  TermList pending_;
};

}  // namespace tenet::values
