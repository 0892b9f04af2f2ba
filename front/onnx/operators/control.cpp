// Branches and loops. Those that the program cannot run as such are decided, or unrolled, now.

#include <algorithm>
#include <ranges>

#include "front/onnx/operator.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr int64_t kMostSteps = 100'000;
/// A Loop that nothing else limits collects at most this many rows. Only those that it writes take memory.
constexpr int64_t kMostRows = 1 << 17;
constexpr int64_t kLeastRows = 1 << 10;
constexpr int64_t kMostCollectedElements = 1 << 26;

const Body& graph_in(const Call& call, std::string_view name) { return *call.required<Subgraph>(name); }

UOp as_condition(UOp tensor) {
  if (tensor.dtype() != DType::Bool || product_of(tensor.sizes()) != 1)
    fail("a condition must be one bool, not {}", type_of(tensor));
  return view(tensor, {});
}

bool holds(const Call& call, UOp condition) {
  return call.known.fixed(as_condition(condition)).at(0).bits() != 0;
}

/// Where the condition is not known yet and the program may not branch, both sides are computed.
Values conditional(const Call& call) {
  const UOp condition = call.known.simplified(as_condition(call[0]));
  const Body& taken = graph_in(call, "then_branch");
  const Body& other = graph_in(call, "else_branch");
  if (call.scope.leaves_to_run(condition)) {
    try {
      if (const std::optional<UOps> results = call.scope.try_branch(condition, taken, other))
        return {results->begin(), results->end()};
    } catch (const InputError&) {
      // The side that is not taken need not suit these shapes.
      if (!call.known.is_available(condition)) throw;
    }
  }
  if (call.known.is_available(condition)) return call.scope.enter(holds(call, condition) ? taken : other, {});

  Values results = call.scope.enter(taken, {}, condition);
  const Values others = call.scope.enter(other, {}, unary(Op::Not, condition));
  if (results.size() != others.size())
    fail("its branches give {} and {} outputs", results.size(), others.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] == others[i]) continue;
    const UOp* first = std::get_if<UOp>(&results[i]);
    const UOp* second = std::get_if<UOp>(&others[i]);
    // Such branches need the condition now. `holds` fails, and names the input that it depends on.
    if (first == nullptr || second == nullptr || type_of(*first) != type_of(*second)) holds(call, condition);
    results[i] = select(condition, tensor_in(results[i]), tensor_in(others[i]));
  }
  return results;
}

/// The values that a loop carries from step to step, and those that it collects from every step.
class Steps {
 public:
  Steps(const Call& call, Values carried)
      : call_(call), body_(graph_in(call, "body")), carried_(std::move(carried)) {
    if (body_.outputs.size() < carried_.size()) fail("its body gives fewer values than it carries");
    collected_.resize(body_.outputs.size() - carried_.size());
  }

  const Values& carried() const { return carried_; }
  int64_t count() const { return count_; }

  void take(const Values& arguments) {
    if (++count_ > kMostSteps) fail("it takes more than {} steps", kMostSteps);
    const Values results = call_.scope.enter(body_, arguments, {}, count_ - 1);
    std::copy_n(results.begin(), carried_.size(), carried_.begin());
    for (size_t i = 0; i < collected_.size(); ++i)
      collected_[i].push_back(tensor_in(results[carried_.size() + i]));
  }

  /// Each collected value, stacked. If no step was taken, a step with these arguments gives their types.
  UOps stacked(const std::function<Values()>& arguments) const {
    Values trial;
    if (count_ == 0 && !collected_.empty())
      trial = call_.scope.enter(body_, arguments(), call_.graph.boolean(false));
    UOps results;
    for (size_t i = 0; i < collected_.size(); ++i) {
      results.push_back(count_ > 0 ? stack(collected_[i], 0)
                                   : narrow(unsqueeze(tensor_in(trial[carried_.size() + i]), {0}), 0, 0, 0));
    }
    return results;
  }

 private:
  const Call& call_;
  const Body& body_;
  Values carried_;
  std::vector<UOps> collected_;
  int64_t count_ = 0;
};

/// The arguments of a Loop's body, of which the first two are its counter and its condition.
Values as_declared(const Call& call, Values arguments) {
  const Body& body = graph_in(call, "body");
  for (size_t i = 0; i < std::min<size_t>(2, body.inputs.size()); ++i) {
    if (body.single_vectors.contains(body.inputs[i])) arguments[i] = view(tensor_in(arguments[i]), {1});
  }
  return arguments;
}

/// A Loop whose step is built once.
class CompiledLoop {
 public:
  explicit CompiledLoop(const Call& call)
      : call_(call),
        most_(call.optional(0) ? astype(view(call[0], {}), DType::I64)
                               : call.graph.constant(DType::I64, INT64_MAX)),
        starts_(call.optional(1) ? as_condition(call[1]) : call.graph.boolean(true)) {
    for (size_t i = 2; i < call.inputs.size(); ++i) initial_.push_back(call[i]);
    const std::optional<Size> most = call.known.known_sizes(most_)[0];
    if (most && most->greatest() <= kMostRows) steps_ = larger(*most, 0);
  }

  /// Nothing if it is to be unrolled.
  std::optional<UOps> results() {
    // A first look at the step shows whether it may stop early, and what it collects.
    bool is_built = false;
    call_.scope.try_loop(Op::While, concatenated(UOps{starts_, most_}, initial_), {},
                         [&](const UOps& carried, const UOps& /*rows*/) {
                           step(carried[1], std::span(carried).subspan(2));
                           is_built = true;
                           return UOps();
                         });
    if (!is_built) return std::nullopt;
    if (steps_ && !may_break_ && is_true(starts_))
      return call_.scope.keeps_loop(*steps_) ? as_scan() : std::nullopt;
    if (steps_ || row_elements_ == 0) return as_while(steps_);
    return as_while(std::clamp(kMostCollectedElements / row_elements_, kLeastRows, kMostRows));
  }

 private:
  bool is_true(UOp condition) const { return call_.known.is_constant(condition) && holds(call_, condition); }

  /// The next condition, the next carried tensors, and the rows.
  UOps step(UOp counter, std::span<const UOp> carried) {
    Values arguments = {counter, call_.graph.boolean(true)};
    arguments.insert(arguments.end(), carried.begin(), carried.end());
    UOps results;
    for (const Value& result : call_.scope.enter(graph_in(call_, "body"), as_declared(call_, arguments)))
      results.push_back(tensor_in(result));
    if (results.size() <= carried.size()) fail("its body gives fewer values than it carries");
    results[0] = as_condition(results[0]);
    may_break_ = !is_true(results[0]);
    for (const UOp row : std::span(results).subspan(1 + carried.size()))
      row_elements_ = std::max({row_elements_, element_count(row.shape()), int64_t{1}});
    return results;
  }

  std::optional<UOps> as_scan() {
    return call_.scope.try_loop(Op::Scan, initial_, {iota(call_.graph, DType::I64, steps_.value())},
                                [&](const UOps& carried, const UOps& counter) {
                                  const UOps results = step(counter[0], carried);
                                  return UOps(results.begin() + 1, results.end());
                                });
  }

  /// It has a sequence of so many rows, which it needs only to collect.
  std::optional<UOps> as_while(const std::optional<Size>& rows) {
    const UOp zero = constant_like(most_, 0);
    const UOps initial =
        concatenated(UOps{starts_ & less_than(zero, most_) & call_.scope.is_reached(), zero}, initial_);
    std::optional<UOps> results =
        call_.scope.try_loop(Op::While, initial, rows ? UOps{iota(call_.graph, DType::I64, *rows)} : UOps(),
                             [&](const UOps& carried, const UOps& /*row*/) {
                               UOps next = step(carried[1], std::span(carried).subspan(2));
                               next[0] = next[0] & less_than(carried[1] + 1, most_);
                               next.insert(next.begin() + 1, carried[1] + 1);
                               return next;
                             });
    if (!results) return std::nullopt;
    const UOp count = (*results)[1];
    if (rows && !steps_)
      call_.scope.require({unary(Op::Not, (*results)[0]), count}, "it can collect the outputs of at most ",
                          " steps");
    for (UOp& all : std::span(*results).subspan(initial.size()))
      all = narrow(all, 0, 0, smaller(call_.scope.size_from(count, {rows->greatest()}), *rows));
    return UOps(results->begin() + 2, results->end());
  }

  const Call& call_;
  UOp most_;
  UOp starts_;
  UOps initial_;
  std::optional<Size> steps_;  ///< `most_`, if that is a size
  bool may_break_ = false;
  int64_t row_elements_ = 0;  ///< of the largest row that it collects
};

/// The body's condition ends the loop even if the node has none. ONNX's table says otherwise, but exporters
/// write `break` in this way, and ONNX Runtime obeys it.
Values repeated(const Call& call) {
  const auto is_tensor = [](const Value& value) { return std::holds_alternative<UOp>(value); };
  if (std::ranges::all_of(call.inputs | std::views::drop(2), is_tensor)) {
    if (const std::optional<UOps> results = CompiledLoop(call).results())
      return {results->begin(), results->end()};
  }
  const int64_t most = call.optional(0) ? call.number(0) : INT64_MAX;
  // The condition is the first of the carried values.
  Values initial = {call.optional(1) ? call[1] : call.graph.boolean(true)};
  for (size_t i = 2; i < call.inputs.size(); ++i) initial.push_back(call.inputs[i]);
  Steps steps(call, initial);
  const auto arguments = [&] {
    Values values = steps.carried();
    values.insert(values.begin(), call.graph.constant(DType::I64, steps.count()));
    return as_declared(call, values);
  };
  while (steps.count() < most && holds(call, tensor_in(steps.carried().front()))) steps.take(arguments());
  Values results(steps.carried().begin() + 1, steps.carried().end());
  for (const UOp collected : steps.stacked(arguments)) results.emplace_back(collected);
  return results;
}

/// One entry of a list attribute that has one for each of `count` tensors, or else 0.
int64_t entry(const Call& call, std::string_view name, size_t index, size_t count) {
  const Ints list = call.attribute<Ints>(name).value_or(Ints(count, 0));
  if (list.size() != count) fail("`{}` must have {} entries, not {}", name, count, list.size());
  return list[index];
}

/// The last states, and then the collected values.
UOps scanned_rows(const Call& call, const UOps& initial, const UOps& sequences) {
  const auto step = [&](const UOps& states, const UOps& rows) {
    const UOps arguments = concatenated(states, rows);
    UOps results;
    for (const Value& result : call.scope.enter(graph_in(call, "body"), {arguments.begin(), arguments.end()}))
      results.push_back(tensor_in(result));
    return results;
  };
  if (call.scope.keeps_loop(size_of(sequences[0], 0))) {
    if (std::optional<UOps> results = call.scope.try_loop(Op::Scan, initial, sequences, step))
      return *std::move(results);
  }
  Steps steps(call, Values(initial.begin(), initial.end()));
  const int64_t length = dim(sequences[0], 0);
  const auto arguments = [&] {
    Values values = steps.carried();
    for (const UOp all : sequences) {
      const UOp one = length == 0 ? pad(all, widths_on_axis(all, 0, 0, 1)) : narrow(all, 0, steps.count(), 1);
      values.emplace_back(squeeze(one, {0}));
    }
    return values;
  };
  while (steps.count() < length) steps.take(arguments());
  UOps results;
  for (const Value& state : steps.carried()) results.push_back(tensor_in(state));
  return concatenated(results, steps.stacked(arguments));
}

UOps scan_once(const Call& call, const UOps& inputs) {
  const auto count = call.required<int64_t>("num_scan_inputs");
  if (count < 1 || count > std::ssize(inputs)) fail("it cannot scan {} of {} inputs", count, inputs.size());
  UOps scanned(inputs.end() - count, inputs.end());
  for (int64_t i = 0; i < count; ++i) {
    scanned[i] = move_axis(scanned[i], entry(call, "scan_input_axes", i, count), 0);
    if (entry(call, call.opset < 9 ? "directions" : "scan_input_directions", i, count) != 0)
      scanned[i] = flip(scanned[i], 0);
    if (const Size length = size_of(scanned[i], 0); length != size_of(scanned[0], 0))
      fail_for_want_of({SizeNeed::Equal, length, size_of(scanned[0], 0)},
                       "the inputs that it scans must have one length");
  }
  UOps results = scanned_rows(call, UOps(inputs.begin(), inputs.end() - count), scanned);
  const std::span<UOp> collected = std::span(results).subspan(inputs.size() - count);
  for (size_t i = 0; i < collected.size(); ++i) {
    const bool is_reversed = entry(call, "scan_output_directions", i, collected.size()) != 0;
    collected[i] = move_axis(is_reversed ? flip(collected[i], 0) : collected[i], 0,
                             entry(call, "scan_output_axes", i, collected.size()));
  }
  return results;
}

UOps scan_operator(const Call& call) {
  if (call.opset >= 9) return scan_once(call, call.all());
  // In opset 8 the first input holds lengths, and every other has a batch axis.
  if (dim(call[1], 0) < 1 || dim(call[1], 0) > kMostSteps)
    fail("a batch of {} is not supported", dim(call[1], 0));
  const int64_t longest = dim(call[call.inputs.size() - 1], 1);
  const Ints lengths = call.optional(0) ? call.ints(0) : Ints(dim(call[1], 0), longest);
  if (std::ssize(lengths) != dim(call[1], 0) || std::ranges::min(lengths) < 0 ||
      std::ranges::max(lengths) > longest)
    fail("the lengths {} do not suit a batch of {} with {} steps", to_string(lengths), dim(call[1], 0),
         longest);
  const size_t states = call.inputs.size() - 1 - call.required<int64_t>("num_scan_inputs");
  std::vector<UOps> rows;
  for (int64_t row = 0; row < dim(call[1], 0); ++row) {
    UOps inputs;
    for (size_t i = 1; i < call.inputs.size(); ++i) inputs.push_back(pick(call[i], 0, row));
    for (size_t i = states; i < inputs.size(); ++i)
      inputs[i] = narrow(inputs[i], 0, 0, dim(inputs[i], 0) - longest + lengths[row]);
    UOps results = scan_once(call, inputs);
    for (size_t i = states; i < results.size(); ++i)
      results[i] = pad(results[i], widths_on_axis(results[i], 0, 0, longest - lengths[row]));
    rows.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) rows[i].push_back(results[i]);
  }
  UOps results;
  for (const UOps& each : rows) results.push_back(stack(each, 0));
  return results;
}

}  // namespace

constexpr OperatorTable kControlOperators = {
    {"If", 1, "then_branch else_branch", conditional},
    {"Loop", kVariadic, "body", repeated},
    {"Scan", kVariadic,
     "body num_scan_inputs directions<9 scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     scan_operator},
};

}  // namespace tenet::onnx
