#pragma once

// A parsed, type-checked rule. The matcher, the prover, the fuzzer and the docs all read this one form.

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/core/licence.h"
#include "ir/core/op.h"
#include "ir/core/scalar.h"
#include "ir/core/shape.h"
#include "support/source.h"

namespace tenet {

struct CheckedFunction;
class Definitions;
struct NamedOp;

struct Variable {
  enum class Kind : uint8_t {
    Any,       ///< matches any term that uses no Counter of the pattern
    Constant,  ///< `c`, `c0` to `c9`, and the `n` of `i < n`: one known value
    Tensor,    ///< stands under a movement op, or beside a tensor in an elementwise op
    PerAxis,   ///< the `a` of `[a]`: a known value for each axis; bool in a flip, else index
    Counter,   ///< the `i` of `sum(i < n, ...)`
    Function,  ///< the `f` of `f[i]` or `f[i, j]`: any term, which may use those counters
    Let,       ///< the `a` of `let a = e`: the value of its Definition, so neither matched nor arbitrary
  };

  std::string name;
  Kind kind;
  DType dtype;
  /// Of a Tensor or PerAxis variable. Those of one class have the same rank; a reshape starts a new class.
  int rank_class = -1;
  /// From a clause `constant(x)` or `not constant(x)`: whether what it matches must depend on no input. That
  /// limits where the rule fires, and is no part of its claim.
  std::optional<bool> is_constant = {};
};

/// A typed expression. `dtype` is the type of its value, or of its elements.
struct Term {
  enum class Kind : uint8_t {
    Literal,   ///< `value`
    Variable,  ///< `variable`
    Rest,      ///< `..r`: `variable`. Only as the last operand of an Apply; to the prover, a Variable.
    Apply,     ///< the elementwise `op` over `operands`
    Lo,        ///< `lo(x)`: a constant that is at most `variable`, the same at each mention
    Hi,        ///< `hi(x)`
    Move,      ///< the movement `op` of operands[0]; the others are one List, or two for pad and shrink
    List,      ///< `[e]`: operands[0] on each axis of `rank_class`
    Dim,   ///< `dim(t)`: the size of the tensor `variable` on the current axis, or on the axis operands[0]
    Axis,  ///< `axis`: the number of the current axis
    At,    ///< `f[e, ...]`, `p[e]`: the Function or PerAxis `variable` at the indices `operands`
    /// `sum(i < n, e)`: `reduction` over the Counter `variable`. Its operands are n, then e (two for dot). It
    /// matches an Op::Fold.
    Fold,
    Reduce,  ///< `sum(t, [r])`: `reduction` over the marked axes, which stay at size 1
    Rank,    ///< `rank(t)`: how many axes `variable` has
    Call,    ///< the named op `callee`; the operands are its tensors, then a List or an index for each
             ///< attribute

    // The rest stand only in a directed rule. `k` is an index that names an axis.
    Gather,      ///< `gather(t, positions, k)`
    Scatter,     ///< `scatter(t, positions, updates, k)`
    ScatterSum,  ///< `scatter_sum([n], positions, updates, k)`: zeros, with each update added at its place
    Places,      ///< `places([n], k)`: each element is its own index on that axis
    Inverse,     ///< `inverse(p)`: where the PerAxis `variable` holds the number of the current axis
    Stride,      ///< `stride(t)`: the product of the sizes or entries of `variable` on the later axes
    Vjp,         ///< `vjp(e, x, g)`: what the cotangent g of the one op e adds to that of its operand x
    Direction,   ///< made by the prover alone: the tangent of the tensor `variable`

    // These stand only in a rule as written. See rules/language/expansion.h.
    Invoke,    ///< a call of the `fn` `function`; the operands are its arguments, other than types
    Freeze,    ///< `freeze(e)`: operands[0] or, if that is poison, the choice `variable`
    IsPoison,  ///< `is_poison(e)`
  };

  Kind kind;
  DType dtype;
  std::vector<Term> operands;
  Op op = Op::Const;
  ReduceKind reduction = ReduceKind::Sum;
  Scalar value;
  int variable = -1;  ///< a position in RuleInstance::variables
  /// The class of a tensor term's rank, or of the axes over which a per-axis term ranges; else -1.
  int rank_class = -1;
  const NamedOp* callee = nullptr;
  const CheckedFunction* function = nullptr;
  Location where;
};

/// `with q, r = split(x, c)`. C++ proposes the results, the proof takes them as arbitrary, and the guard
/// checks them.
struct Proposal {
  std::string proposer;
  std::vector<Term> arguments;
  std::vector<int> results;
};

/// `let a = e`. The value is a scalar term, which may use proposals and earlier definitions.
struct Definition {
  int variable;
  Term value;
};

/// The matcher recurses once for each term of a pattern.
inline constexpr size_t kMaxPatternTerms = 500;

/// One of the values that a rule rewrites.
struct RuleOutput {
  Term pattern;
  Term result;
};

/// What a rule claims if a side may trap, be poison or be undefined. All the numbers are variables.
struct Effects {
  std::map<int, int>
      poison_flags;  ///< for each variable that may be poison, the bool that says whether it is
  /// What each `freeze` gives for poison. The claim is that for all of the result's choices, some of the
  /// pattern's make the sides agree.
  std::vector<int> source_choices;
  std::vector<int> result_choices;
  /// Two Lets, which a rule as written lacks. The first must be true. Where the second is, the sides must
  /// also have the same value.
  int are_refined = -1;
  int values_matter = -1;

  /// Whether it is one of the flags or choices, which the rule's text does not name.
  bool is_hidden(int variable) const {
    return std::ranges::count(source_choices, variable) + std::ranges::count(result_choices, variable) != 0 ||
           std::ranges::any_of(poison_flags, [&](const auto& entry) { return entry.second == variable; });
  }
};

/// A rule at one choice of its types, for one of its outputs. It claims that wherever `pattern` and the
/// patterns of `others` are well formed and every clause of `guard` holds, `result` is well formed and has
/// the same type, shape and value as `pattern`. A clause that has a rank class holds on every axis. The
/// pattern's extents are never negative.
struct RuleInstance {
  std::string types;  ///< as in "u8", "T = i32, U = i8" or "f32, output 2"
  std::vector<Variable> variables;
  int rank_classes = 0;
  /// By rank class: -1, or the class over whose spatial axes its lists run. Such a class has no tensor.
  std::vector<int> spatial_of;
  Term pattern;
  Term result;
  /// The rule's other outputs, in the order written. Only a rule about tensors has any.
  std::vector<RuleOutput> others;
  std::vector<Proposal> proposals;
  std::vector<Term> guard;
  std::vector<Definition> lets;  ///< their variables ascend, and follow those of the proposals
  /// `given k, s`: index constants that whoever applies the rule chooses. The proof takes them as arbitrary.
  std::vector<int> given;
  /// Whether it has a `given`, or a term that the rewriter leaves to the passes. See rules/engine/directed.h.
  bool is_directed = false;
  /// Whether it can be proved but never applied: it has effects or a proof type, or the matcher cannot take
  /// its pattern.
  bool is_for_proof = false;
  std::shared_ptr<const Effects>
      effects;  ///< null if both sides always have a value, other than in `written`
  /// Of a rule about scalars that has effects or calls a `fn`: the instance before those were written out.
  /// Its variables are the first of these.
  std::shared_ptr<const RuleInstance> written;
  std::shared_ptr<const Definitions> functions;  ///< owns those that its terms call

  const RuleInstance& as_written() const { return written ? *written : *this; }

  /// What a Let variable stands for.
  const Term& definition_of(int variable) const {
    return std::ranges::lower_bound(lets, variable, {}, &Definition::variable)->value;
  }
  bool is_proposed(int variable) const {
    return std::ranges::any_of(
        proposals, [&](const Proposal& one) { return std::ranges::count(one.results, variable) != 0; });
  }
};

/// What a match has bound, of the things that have an entry for each axis.
struct TensorUse {
  Ints ranks;  ///< by rank class
  /// By variable: the sizes of a Tensor, the entries of a PerAxis, else nothing. If any is symbolic there are
  /// no lists, and the use stands for all the sizes of these ranks.
  std::vector<Ints> lists;
};

/// Whether a tensor rule may fire on this match. Threads may call it at once.
using UseValidator = std::function<bool(const RuleInstance&, const TensorUse&)>;

/// `T in ints, f32`, or `ints, f32` with no name.
struct TypeRange {
  std::string name;
  std::vector<DType> types;
};

/// The types that a type's or a class's name stands for. No class holds a proof type.
std::vector<DType> types_named(std::string_view word);

/// What a rule's file has said above it.
struct RuleContext {
  std::shared_ptr<const Definitions> definitions;  ///< may be null
  bool has_poison = false;                         ///< from `table NAME with poison`
};

/// How a rule of another engine was read. See rules/import/.
struct Translation {
  std::string rules;     ///< lines of a `.rules` file: one rule for each case of its types and helpers
  std::string obstacle;  ///< why it could not be read, if it could not. It then has no instances.
  std::string warning;   ///< where its engine may panic, at a type that the rules make no attempt to serve
  std::vector<std::string> preludes;  ///< that those lines use
};

/// Only the parser can make one, so whatever takes a Rule takes checked text.
class Rule {
 public:
  /// As in "divmod.nested".
  const std::string& name() const { return name_; }
  const Location& where() const { return where_; }
  /// As written, from the pattern on, in one line.
  const std::string& text() const { return text_; }
  Licences needs() const { return needs_; }
  const RuleContext& context() const { return context_; }
  /// With the text and the types, this decides what the rule claims.
  const std::string& meaning() const { return meaning_; }
  /// Null unless it was imported. Its text is then in its own language, and its instances are those of all
  /// its cases.
  const Translation* translation() const { return translation_.get(); }
  /// From its own `for` clause or its table's. For each choice of one type from each range that the guard's
  /// clauses about widths allow, it has an instance for each output in turn.
  std::span<const TypeRange> types() const { return types_; }
  std::span<const RuleInstance> instances() const { return instances_; }
  size_t output_count() const { return 1 + instances_[0].others.size(); }

  /// The same rule, which fires only where the validator agrees. For one that is not proved at every rank.
  Rule validated_by(const UseValidator& validator) const {
    Rule rule = *this;
    rule.validator_ = validator;
    return rule;
  }
  const UseValidator& validator() const { return validator_; }

 private:
  friend class RuleParser;
  friend class RuleImporter;
  Rule() = default;

  std::string name_;
  Location where_;
  std::string text_;
  Licences needs_;
  RuleContext context_;
  std::string meaning_;
  std::shared_ptr<const Translation> translation_;
  std::vector<TypeRange> types_;
  std::vector<RuleInstance> instances_;
  UseValidator validator_;
};

/// Reads a `.rules` file. It may call the `given` functions. Throws InputError with the place of every error
/// in it.
std::vector<Rule> parse_rules(SourceFile file, std::shared_ptr<const Definitions> given = nullptr);

/// The rewriter's rules: those in rules/tables/, which are embedded at build time and read by `parse_rules`.
std::span<const Rule> shipped_rules();

/// A term in the rule language's syntax.
std::string print_term(const Term& term, const RuleInstance& instance);

}  // namespace tenet
