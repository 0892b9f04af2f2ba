#include "fuzz/rules/rule_programs.h"

#include <algorithm>
#include <numeric>

#include "fuzz/rules/phrases.h"
#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/eval/arithmetic.h"
#include "ir/program/specialize.h"
#include "passes/kernel_graph.h"
#include "rules/language/subterms.h"
#include "verify/prover/terms.h"

namespace tenet::fuzz {
namespace {

constexpr double kMostSteps = 3000;
/// A plain program is compiled, so its length is around that of a vector.
constexpr std::array<int64_t, 6> kPlainLengths = {1, 5, 8, 17, 33, 67};
constexpr int kMostFailedSearches = 3;
/// No loop of a drawn program has it.
constexpr int64_t kSpareRangeId = 1 << 20;

std::string input_name(int64_t number) { return fmt::format("x{}", number); }

/// Builds the pattern, with a random term for each variable. It shares nothing with the rewriter's builder.
class PatternBuilder {
 public:
  PatternBuilder(Graph& graph, Random& random, const RuleInstance& rule, std::optional<Assignment> drawn,
                 Style style, bool is_plain)
      : graph_(graph),
        random_(random),
        rule_(rule),
        drawn_(std::move(drawn)),
        style_(style),
        is_plain_(is_plain),
        relates_indices_(is_plain && random.percent(50)),
        nodes_(rule.variables.size()),
        loops_(rule.variables.size()),
        lists_(rule.variables.size()),
        folds_(any_term(rule, [](const Term& term) { return term.kind == Term::Kind::Fold; })),
        has_whole_ops_(has_whole_ops(rule)) {}

  /// Throws InputError if the parts do not fit together.
  RuleProgram run() && {
    const bool has_index = contains(rule_.pattern, [&](const Term& term) {
      return term.dtype == DType::Index && (term.rank_class < 0 || is_tensor(term, rule_));
    });
    program_.is_kernel = folds_ || has_index || (!has_whole_ops_ && seldom(rule_.rank_classes > 0 ? 5 : 40));
    if (program_.is_kernel) {
      element_ = new_range(is_plain_ ? random_.pick(kPlainLengths) : random_.pick({5, 8, 16}));
    } else {
      draw_sizes();
    }
    program_.value = build(rule_.pattern, sizes_);
    if (seldom(15))
      program_.value = binary(Op::Max, program_.value, varying(rule_.pattern.dtype, program_.value.sizes()));
    for (const RuleOutput& other : rule_.others) program_.others.push_back(build(other.pattern, sizes_));
    if (is_too_large(program_.value) || std::ranges::any_of(program_.others, is_too_large))
      fail("the program is too large");
    return std::move(program_);
  }

 private:
  /// These two decide whether to depart from the plain instance of the pattern, which a plain program never
  /// does.
  bool seldom(int chance) { return !is_plain_ && random_.percent(chance); }
  bool usually(int chance) { return is_plain_ || random_.percent(chance); }

  const Assigned* drawn(int variable) const { return drawn_ ? &drawn_->variables[variable] : nullptr; }
  UOp new_range(int64_t extent) { return graph_.make(Op::Range, {}, RangeArg{next_range_++, extent}); }

  void draw_sizes() {
    const auto first = std::ranges::find(rule_.variables, Variable::Kind::Tensor, &Variable::kind);
    if (drawn_ && first != rule_.variables.end()) {
      sizes_ = sizes_of(drawn_->variables[first - rule_.variables.begin()].shape);
    } else if (rule_.rank_classes == 0) {
      sizes_ = usually(70) ? Sizes{is_plain_ ? random_.pick(kPlainLengths) : 16} : Sizes{3, 4};
    } else {
      for (int64_t rank = random_.pick({0, 1, 1, 1, 2, 2, 3, 3, 5}); std::ssize(sizes_) < rank;)
        sizes_.emplace_back(rank > 3 ? random_.between(1, 2) : random_.pick({0, 1, 1, 2, 2, 3, 3, 4, 4, 5}));
    }
    if (sizes_.empty() || !seldom(30)) return;
    Size& size = sizes_[random_.below(std::ssize(sizes_))];
    const int64_t greatest = size.constant();
    const int64_t least = std::min(greatest, random_.below(2));
    live_["n"] = random_.between(least, greatest);
    program_.inputs["n"] = size_entry(live_["n"]);
    size = Size(SizeVar{"n", least, greatest});
  }

  /// The drawn sizes of a tensor variable. Each is symbolic if it is that of the first tensor, and that is.
  Sizes drawn_sizes(int variable) const {
    Sizes sizes = sizes_of(drawn(variable)->shape);
    for (size_t axis = 0; axis < std::min(sizes.size(), sizes_.size()); ++axis) {
      if (sizes[axis] == sizes_[axis].greatest()) sizes[axis] = sizes_[axis];
    }
    return sizes;
  }

  /// A new input. In a kernel it has an axis for the output's loop, and one for each of `ranges`.
  UOp input(DType type, const Sizes& sizes, const UOps& ranges = {},
            const std::function<Scalar()>& draw = nullptr) {
    if (type == DType::Index) return cast(input(DType::I16, sizes, ranges), type);
    const UOps counters = program_.is_kernel ? concatenated(UOps{element_}, ranges) : UOps();
    const Shape shape = program_.is_kernel ? extents_of(counters) : shape_at(sizes, live_);
    if (element_count(shape) > kMostSteps) fail("the input is too large");
    Array values =
        random_array(random_, type, shape, style_, style_ == Style::Whole ? 0 : element_count(shape) / 4);
    for (int64_t i = 0; draw && i < values.size(); ++i) values.set(i, draw());
    const int64_t number = std::ssize(program_.inputs);
    program_.inputs[input_name(number)] = values;
    if (!program_.is_kernel) return make_param(graph_, input_name(number), TensorType::of_sizes(type, sizes));
    return load(
        element(graph_.make(Op::Buffer, {}, BufferArg{Space::Global, number, type, shape}), counters));
  }

  /// An integer that the facts know to be within the bounds, and that often reaches them.
  UOp bounded(DType type, Wide least, Wide greatest, const Sizes& sizes) {
    const DType held = type == DType::Index ? DType::I64 : type;
    least = std::clamp(least, min_value(held), max_value(held));
    greatest = std::clamp(greatest, least, max_value(held));
    const UOp values = input(held, sizes, {}, [&] {
      const Wide between = least + static_cast<Wide>(random_.bits()) % (greatest - least + 1);
      return Scalar::from_int(held, random_.pick({least, greatest, between, between}));
    });
    const UOp raised = binary(Op::Max, values, graph_.constant(held, least));
    const UOp clamped = binary(Op::Min, raised, graph_.constant(held, greatest));
    return held == type ? clamped : cast(clamped, type);
  }

  UOp varying(DType type, const Sizes& sizes) {
    if (!is_integer(type) || random_.percent(60)) return input(type, sizes);
    if (type == DType::Index && random_.percent(40)) return element_;
    // A multiple and a remainder, for the congruences, the linear forms and the proposers.
    const int64_t step = random_.pick({2, 3, 4, 6, 8});
    const UOp multiple = bounded(type, random_.pick({0, 0, -3}), 7, sizes) * step;
    return random_.percent(50) ? multiple + bounded(type, 0, step - 1, sizes)
                               : multiple + random_.below(step);
  }

  UOp constant(int variable) {
    const DType type = rule_.variables[variable].dtype;
    const bool is_drawn = drawn_ && usually(has_whole_ops_ || is_examined(variable, rule_) ? 92 : 50);
    if (is_drawn) return graph_.constant(drawn(variable)->values[0]);
    if (std::ranges::count(extent_variables(rule_), variable) != 0) return graph_.index(random_.below(6));
    return graph_.constant(random_.percent(50) || type == DType::Index
                               ? random_constant(random_, type)
                               : random_scalar(random_, type, Style::Ordinary));
  }

  /// What `constant(x)` asks for.
  UOp stored(int variable, const Sizes& sizes) {
    const DType type = rule_.variables[variable].dtype;
    if (program_.is_kernel || type == DType::Index || !all_fixed(sizes))
      return broadcast_to_sizes(graph_.constant(random_constant(random_, type)),
                                program_.is_kernel ? Sizes() : sizes);
    if (element_count(bounds_of(sizes)) > kMostSteps) fail("the constant is too large");
    return graph_.make(Op::Data, {}, random_array(random_, type, bounds_of(sizes), style_));
  }

  /// A reduction that a variable stands for. Loops that do not nest may share their counter.
  UOp other_fold(DType type) {
    const UOps ranges = !finished_.empty() && random_.percent(70) ? random_.pick(finished_)
                                                                  : UOps{new_range(random_.between(1, 4))};
    finished_.push_back(ranges);
    const ReduceKind kind = type == DType::Bool || is_half(type) ? ReduceKind::Maximum : ReduceKind::Sum;
    return fold(kind, graph_.constant(identity(kind, type)), UOps{input(type, {}, ranges)}, ranges);
  }

  UOp any_term_for(int variable, const Sizes& wanted) {
    const DType type = rule_.variables[variable].dtype;
    const bool takes_drawn_sizes =
        has_whole_ops_ && drawn_ && rule_.variables[variable].kind == Variable::Kind::Tensor;
    if (rule_.variables[variable].is_constant.value_or(false) && usually(90))
      return stored(variable, takes_drawn_sizes ? drawn_sizes(variable) : wanted);
    if (takes_drawn_sizes) return varying(type, drawn_sizes(variable));
    const Sizes sizes = random_.percent(5) ? Sizes() : wanted;
    const bool is_scalar_variable = rule_.variables[variable].kind == Variable::Kind::Any;
    // The matcher must refuse a term that uses a counter.
    if (!open_.empty() && seldom(8)) return input(type, sizes, open_.back());
    if (drawn_ && is_scalar_variable && is_examined(variable, rule_) && random_.percent(70)) {
      if (random_.percent(15)) return constant(variable);
      if (!is_integer(type)) return cast(input(DType::I8, sizes), type);
      const Wide below = random_.pick({0, 0, 0, 0, 1, 9});
      const Wide above = random_.pick({0, 0, 0, 1, 9, 1000});
      return bounded(type, drawn(variable)->lo->as_int() - below, drawn(variable)->hi->as_int() + above,
                     sizes);
    }
    if (folds_ && seldom(30)) return other_fold(type);
    if (is_scalar_variable && random_.percent(6)) return constant(variable);
    const UOp earlier = random_.pick(nodes_);
    if (earlier && earlier.dtype() == type && random_.percent(20))
      return is_integer(type) ? earlier + random_.below(3) : earlier;
    return varying(type, sizes);
  }

  /// Some guards hold only of indices that have terms in common, and some rules take a sum apart.
  UOp related_index(int variable) {
    while (common_.size() < 2) common_.push_back(cast(input(DType::U8, {}), DType::Index));
    random_.shuffle(common_);
    if (random_.percent(15)) return constant(variable);
    if (random_.percent(15))
      return common_[0] * random_.pick({4, 6, 16, 60}) + binary(Op::Min, common_[1], graph_.index(1));
    return common_[0] + common_[1] + (random_.percent(80) ? constant(variable) : any_term_for(variable, {}));
  }

  UOp function_body(const Term& term) {
    if (random_.percent(8)) return input(term.dtype, {});
    // The matcher must refuse a term that uses another counter.
    UOps ranges;
    for (const Term& counter : term.operands) ranges = concatenated(ranges, loops_[counter.variable]);
    if (open_.size() > 1 && random_.percent(15)) ranges = concatenated(open_[0], open_[1]);
    const UOp values = input(term.dtype, {}, ranges);
    if (usually(80)) return values;
    const UOp counted = cast(cast(ranges.back(), DType::I32), term.dtype);
    return binary(Op::Max, values, random_.percent(50) ? counted : other_fold(term.dtype));
  }

  UOp build(const Term& term, const Sizes& sizes) {
    switch (term.kind) {
      case Term::Kind::Literal: return graph_.constant(term.value);
      case Term::Kind::Apply: return application(term, sizes);
      case Term::Kind::Move: return movement(term);
      case Term::Kind::Fold: return build_fold(term);
      case Term::Kind::Reduce: return reduction(term);
      case Term::Kind::Call: return call(term);
      default: break;
    }
    const Variable::Kind kind = rule_.variables[term.variable].kind;
    if (kind == Variable::Kind::Counter) return loops_[term.variable][0];
    if (!nodes_[term.variable]) {
      const bool is_related = relates_indices_ && kind == Variable::Kind::Any && term.dtype == DType::Index;
      nodes_[term.variable] = kind == Variable::Kind::Constant   ? constant(term.variable)
                              : kind == Variable::Kind::Function ? function_body(term)
                              : is_related                       ? related_index(term.variable)
                                                                 : any_term_for(term.variable, sizes);
    }
    return nodes_[term.variable];
  }

  UOp application(const Term& term, Sizes sizes) {
    // Those that move come first, so that the others can take their sizes.
    std::vector<size_t> order(term.operands.size());
    std::iota(order.begin(), order.end(), 0);
    random_.shuffle(order);
    std::ranges::stable_partition(order, [&](size_t position) {
      return contains(term.operands[position],
                      [](const Term& part) { return part.kind == Term::Kind::Move; });
    });
    UOps operands(order.size());
    for (const size_t position : order) {
      operands[position] = build(term.operands[position], sizes);
      if (!operands[position].shape().empty()) sizes = operands[position].sizes();
    }
    for (UOp& operand : operands) {
      if (operand.is_const() && !program_.is_kernel && random_.percent(20))
        operand = broadcast_to_sizes(operand, sizes);
    }
    if (has_rest(term)) return chain(term.op, operands, sizes);
    if (has_flag(term.op, Commutative) && random_.percent(30)) std::swap(operands[0], operands[1]);
    const bool converts = term.op == Op::Cast || term.op == Op::Bitcast;
    return graph_.make(term.op, operands, converts ? Arg(term.dtype) : Arg());
  }

  /// The terms of `a + b + ..r` in any order and grouping, with more or fewer for the rest.
  UOp chain(Op op, UOps terms, const Sizes& sizes) {
    if (seldom(10)) terms.pop_back();
    if (seldom(30)) terms.push_back(varying(terms[0].dtype(), sizes));
    if (terms[0].op() == op) {
      terms.push_back(terms[0][1]);
      terms[0] = terms[0][0];
    }
    while (terms.size() > 1) {
      random_.shuffle(terms);
      terms[0] = binary(op, terms[0], terms.back());
      terms.pop_back();
    }
    return terms[0];
  }

  UOp build_fold(const Term& term) {
    const auto extent = static_cast<int64_t>(build(term.operands[0], {}).value().as_int());
    if (extent < 0 || extent > kMostSteps) fail("the reduction is too long");
    UOps& ranges = loops_[term.variable];
    if (ranges.empty()) {
      const UOps earlier = finished_.empty() ? UOps() : random_.pick(finished_);
      const bool is_split = extent % 2 == 0 && seldom(15);
      ranges = !earlier.empty() && trip_count(earlier) == extent ? earlier
               : is_split                                        ? UOps{new_range(2), new_range(extent / 2)}
                                                                 : UOps{new_range(extent)};
    }
    open_.push_back(ranges);
    UOps operands;
    for (const Term& operand : std::span(term.operands).subspan(1)) operands.push_back(build(operand, {}));
    open_.pop_back();
    finished_.push_back(ranges);
    // The matcher must refuse one that does not start from its identity.
    const Scalar initial =
        seldom(5) ? random_constant(random_, term.dtype) : identity(term.reduction, term.dtype);
    return fold(term.reduction, graph_.constant(initial), operands, ranges);
  }

  /// One or two lists that suit the op on a tensor of these sizes. An entry often changes nothing.
  SizeLists random_lists(Op op, const Sizes& sizes) {
    SizeLists lists(2);
    for (const Size& size : sizes) {
      // An empty result would hide a wrong offset, so a shrink seldom takes all that it could.
      const int64_t most =
          size.least() - (op == Op::Shrink && size.least() > 0 && random_.percent(90) ? 1 : 0);
      const int64_t first = random_.percent(40) ? 0 : random_.between(0, op == Op::Shrink ? most : 2);
      const int64_t second =
          random_.percent(40) ? 0 : random_.between(0, op == Op::Shrink ? most - first : 2);
      lists[0].push_back(op == Op::Reshape   ? size
                         : op == Op::Expand  ? (size == 1 ? size + first : size)
                         : op == Op::Permute ? Size(std::ssize(lists[0]))
                                             : Size(op == Op::Flip ? first % 2 : first));
      lists[1].push_back(op == Op::Shrink ? size - first - second : Size(second));
    }
    if (op == Op::Reshape && random_.percent(30)) lists[0] = {product_of(sizes)};
    if (op == Op::Reshape && random_.percent(20)) lists[0].emplace_back(1);
    if (op == Op::Reshape || op == Op::Permute) random_.shuffle(lists[0]);
    return lists;
  }

  /// The entries of a List, or the one value of another attribute.
  Ints attribute(const Term& term) {
    if (term.kind != Term::Kind::List) return {static_cast<int64_t>(build(term, {}).value().as_int())};
    if (!drawn_) fail("no list was drawn");
    Ints entries;
    for (const Scalar entry : drawn(term.operands[0].variable)->values)
      entries.push_back(static_cast<int64_t>(entry.as_int()));
    // The matcher must notice a list that differs from its twin, or that fails the guard.
    if (!entries.empty() && seldom(4)) entries[random_.below(std::ssize(entries))] ^= 1;
    return entries;
  }

  UOp reduction(const Term& term) {
    const UOp tensor = build(term.operands[0], sizes_);
    const Ints marks = attribute(term.operands[1]);
    Sizes kept = tensor.sizes();
    if (marks.size() != kept.size()) fail("the list has another rank");
    ReduceArg reduce{term.reduction};
    for (int64_t axis = 0; axis < std::ssize(marks); ++axis) {
      if (marks[axis] != 0) kept[reduce.axes.emplace_back(axis)] = 1;
    }
    return moved(Op::Reshape, graph_.make(Op::Reduce, {tensor}, reduce), {kept});
  }

  UOp call(const Term& term) {
    UOps tensors;
    NamedArg arg{term.callee->name};
    for (const Term& operand : tensor_operands(term))
      tensors.push_back(build(operand, operand.rank_class < 0 ? Sizes() : sizes_));
    for (const Term& operand : std::span(term.operands).subspan(tensors.size()))
      arg.attributes.push_back(attribute(operand));
    return graph_.make(Op::Named, tensors, std::move(arg));
  }

  UOp movement(const Term& term) {
    UOp tensor = build(term.operands[0], sizes_);
    if (term.operands[0].rank_class < 0)
      tensor = broadcast_to_sizes(tensor, Sizes(drawn_ ? drawn_->ranks[term.rank_class] : sizes_.size(), 1));
    SizeLists lists = random_lists(term.op, tensor.sizes());
    lists.resize(term.operands.size() - 1);
    for (size_t list = 0; list < lists.size(); ++list) {
      const int variable = term.operands[list + 1].operands[0].variable;
      if (!lists_[variable] && drawn_ && (is_plain_ || has_whole_ops_ || is_examined(variable, rule_))) {
        lists[list].clear();
        for (const Scalar entry : drawn(variable)->values)
          lists[list].emplace_back(static_cast<int64_t>(entry.as_int()));
      }
      if (!lists_[variable]) lists_[variable] = lists[list];
      lists[list] = *lists_[variable];
    }
    if (term.op == Op::Permute || term.op == Op::Flip)
      return graph_.make(term.op, {tensor}, bounds_of(lists[0]));
    return moved(term.op, tensor, lists);
  }

  Graph& graph_;
  Random& random_;
  const RuleInstance& rule_;
  std::optional<Assignment> drawn_;  ///< values that satisfy the guard
  Style style_;
  bool is_plain_;
  bool relates_indices_;
  /// These three are by variable.
  UOps nodes_;
  std::vector<UOps> loops_;
  std::vector<std::optional<Sizes>> lists_;
  bool folds_;
  bool has_whole_ops_;  ///< then operands fit one another only at the sizes that were drawn

  RuleProgram program_;
  Sizes sizes_;  ///< of the inputs of a tensor program
  SizeValues live_;
  UOp element_;  ///< a kernel's loop over its output
  UOps common_;  ///< the terms that related indices share
  std::vector<UOps> open_;
  std::vector<UOps> finished_;
  int64_t next_range_ = 0;
};

}  // namespace

UOp RuleProgram::sink_for(UOp node, std::span<const UOp> ranges) const {
  Graph& graph = node.graph();
  if (!is_kernel) return graph.make(Op::Sink, {node}, Names{"y"});
  if (node.dtype() == DType::Index) node = cast(node, DType::I64);
  UOps counters(ranges.begin(), ranges.end());
  if (counters.empty()) counters.push_back(graph.make(Op::Range, {}, RangeArg{kSpareRangeId, 1}));
  const UOp output = graph.make(
      Op::Buffer, {}, BufferArg{Space::Global, std::ssize(inputs), node.dtype(), extents_of(counters)});
  const UOp nest = loop(store(element(output, counters), node), counters);
  const UOp written = call_kernel(UOps{nest}, output, [&](UOp buffer) {
    return buffer == output ? buffer
                            : make_param(graph, input_name(buffer.arg_as<BufferArg>().id), type_of(buffer));
  });
  return graph.make(Op::Sink, {written}, Names{"y"});
}

const Array& RuleProgram::input_at(UOp leaf) const {
  return inputs.at(leaf.op() == Op::Param ? leaf.arg_as<ParamArg>().name
                                          : input_name(leaf.arg_as<BufferArg>().id));
}

bool is_too_large(UOp node) {
  return std::ranges::any_of(toposort(node), [](UOp part) {
    return trip_count(part.bound_ranges()) * trip_count(part.free_ranges()) > kMostSteps ||
           element_count(part.shape()) > kMostSteps;
  });
}

RuleProgram plain_program(Graph& graph, Random& random, const RuleInstance& instance, const Assignment& drawn,
                          Style style) {
  return PatternBuilder(graph, random, instance, drawn, style, true).run();
}

RulePrograms::RulePrograms(const RuleInstance& instance, Licences needs, Random& random)
    : instance_(instance),
      random_(random),
      is_licensed_(!needs.empty()),
      search_(instance, false, random.bits()) {}

std::optional<RuleProgram> RulePrograms::draw(Graph& graph) {
  try {
    std::optional<Assignment> drawn;
    const bool has_conditions = !instance_.guard.empty() || instance_.rank_classes == 0;
    if (failed_searches_ < kMostFailedSearches &&
        (has_whole_ops(instance_) || (has_conditions && random_.percent(70)))) {
      drawn = search_.draw(Spread::Narrow);
      failed_searches_ += drawn ? 0 : 1;
    }
    // A licence excuses most of what happens at special values.
    const Style style = random_.percent(is_licensed_ ? 45 : 20)
                            ? Style::Whole
                            : random_.pick({Style::Ordinary, Style::Ordinary, Style::AnyBits});
    return PatternBuilder(graph, random_, instance_, std::move(drawn), style, false).run();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace tenet::fuzz
