#include "front/onnx/scope.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "front/onnx/operator.h"
#include "front/onnx/spelling.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "support/error_context.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr int kDeepestNesting = 64;
constexpr std::string_view kDrawInScan = "each step of a loop needs random numbers of its own";
/// Counted after loops and functions are written out.
constexpr int64_t kMostNodes = 1'000'000;

const std::string& name_or_output(const Operation& node) {
  return node.name.empty() ? node.outputs.front() : node.name;
}

}  // namespace

UOp tensor_in(const Value& value) {
  if (const UOp* tensor = std::get_if<UOp>(&value)) return *tensor;
  fail("it needs a tensor where it gets {}", std::holds_alternative<UOps>(value) ? "a sequence" : "nothing");
}

const UOps& sequence_in(const Value& value) {
  if (const UOps* sequence = std::get_if<UOps>(&value)) return *sequence;
  fail("it needs a sequence where it gets {}", std::holds_alternative<UOp>(value) ? "a tensor" : "nothing");
}

void Scope::define(const std::string& name, Value value) {
  if (!values_.emplace(name, std::move(value)).second) fail("the name {:?} is already defined", name);
}

Values Scope::run(const Initializers& initializers, std::span<const Operation> nodes, const Names& results) {
  for (const auto& [name, array] : initializers) values_.emplace(name, constant(import_.graph, array));
  for (const Operation& node : nodes) {
    const std::string label = fmt::format("{} ({})", node.label(), node.type);
    place_ = path_ + label + ": ";
    import_.unmet.reset();
    in_context(label, [&] {
      try {
        attributes_ == nullptr ? add(node) : add(resolved(node));
      } catch (const SizeError& error) {
        import_.unmet = error.need();
        throw;
      }
    });
  }
  Values values;
  for (const std::string& name : results) {
    const Value* value = find(name);
    if (value == nullptr && !name.empty()) fail("no node gives the output {:?}", name);
    values.push_back(value == nullptr ? Value() : *value);
  }
  return values;
}

Values Scope::enter(const Body& body, const Values& arguments, UOp gate, std::optional<int64_t> step) {
  // Old models list a subgraph's initializers among its inputs.
  const auto is_left_out = [&](const std::string& name) { return body.initializers.contains(name); };
  if (arguments.size() > body.inputs.size() ||
      !std::ranges::all_of(std::span(body.inputs).subspan(arguments.size()), is_left_out)) {
    fail("its graph takes {} inputs, and is given {}", body.inputs.size(), arguments.size());
  }
  count_nodes(1);
  check_assumptions();  // while they are still this node's, and no gate is on them
  Scope inner = nested(opset_);
  inner.outer_ = this;
  inner.attributes_ = attributes_;
  if (gate) inner.gate_ = gate_ ? gate_ & gate : gate;
  if (step) inner.step_ = step_ * (kMostNodes + 1) + *step;
  for (size_t i = 0; i < arguments.size(); ++i) inner.define(body.inputs[i], arguments[i]);
  return inner.run(body.initializers, body.nodes, body.outputs);
}

Values Scope::call(const Function& function, const Operation& caller, const Values& arguments) {
  const Body& body = function.body;
  if (arguments.size() > body.inputs.size())
    fail("it takes at most {} input(s), not {}", body.inputs.size(), arguments.size());
  Attributes attributes = caller.attributes;
  attributes.insert(function.defaults.begin(), function.defaults.end());
  Scope inner = nested(function.opset == 0 ? opset_ : function.opset);
  inner.attributes_ = &attributes;
  if (callers_ && import_.model.functions.contains(caller.type)) {
    inner.callers_ = *callers_ + name_or_output(caller) + "/";
  } else {
    inner.callers_.reset();
  }
  for (size_t i = 0; i < body.inputs.size(); ++i)
    inner.define(body.inputs[i], i < arguments.size() ? arguments[i] : Value());
  // A definition may list an optional output, and give it only if the caller asks.
  Names wanted = body.outputs;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (i >= caller.outputs.size() || caller.outputs[i].empty()) wanted[i].clear();
  }
  return inner.run({}, body.nodes, wanted);
}

void Scope::require_within(UOp positions, const Size& least, const Size& limit) {
  require(all_within(positions, least, limit - 1), "the index ",
          fmt::format(" is out of range: it must be from {} to {}", least, limit - 1));
}

bool Scope::leaves_to_run(UOp tensor) {
  if (import_.control < ControlFlow::Needed || import_.known.is_constant(tensor)) return false;
  return import_.control == ControlFlow::Always || !import_.known.is_available(tensor);
}

Size Scope::size_from(UOp count, const DataSizes::Limit& limit) {
  std::optional<DataSizes::Found> found;
  if (import_.sizes && !import_.known.is_constant(count)) {
    if (const std::optional<Size> size = import_.known.known_sizes(count)[0]) return *size;
    found = import_.sizes->size_for(count, "size of " + output_, limit);
  }
  if (!found) return import_.known.symbolic(count)[0];
  const auto& [size, assumes] = *found;
  if (assumes != Assumption::None) {
    const std::string wanted = assumes == Assumption::Bounds ? fmt::format("0 to {}", size.greatest())
                               : size.is_fixed()             ? format_as(size)
                                                             : "other sizes";
    require({equal(count, size_as(import_.graph, size, DType::I64)), count}, "its data gives the size ",
            ", but it was compiled for " + wanted, assumes);
  }
  return size;
}

uint64_t Scope::step_number() const {
  if (import_.open_loops > 0) fail("{}", kDrawInScan);
  return step_;
}

uint64_t Scope::next_draw() {
  if (import_.open_loops > 0) fail("{}", kDrawInScan);
  return import_.draw_count++;
}

void Scope::count_nodes(int64_t count) {
  import_.node_count += count;
  if (import_.node_count > kMostNodes)
    fail("the model has more than {} nodes once its loops and functions are written out", kMostNodes);
}

Scope Scope::nested(int64_t opset) const {
  if (depth_ == kDeepestNesting) fail("graphs and functions are nested more than {} deep", kDeepestNesting);
  Scope inner(import_);
  inner.opset_ = opset;
  inner.depth_ = depth_ + 1;
  inner.step_ = step_;
  inner.gate_ = gate_;
  inner.path_ = place_;
  inner.callers_ = callers_;
  return inner;
}

const Value* Scope::find(const std::string& name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->values_.find(name); found != scope->values_.end()) return &found->second;
  }
  return nullptr;
}

Operation Scope::resolved(const Operation& node) const {
  Operation result = node;
  for (const auto& [name, value] : node.attributes) {
    const auto* reference = std::get_if<Reference>(&value);
    if (reference == nullptr) continue;
    result.attributes.erase(name);
    if (const auto given = attributes_->find(reference->attribute); given != attributes_->end())
      result.attributes.emplace(name, given->second);
  }
  if (!import_.model.functions.contains(node.type)) {
    result = with_usual_spelling(std::move(result));
    if (const Names problems = objections(result, opset_); !problems.empty())
      fail("Tenet does not support {}", fmt::join(problems, ", or "));
  }
  return result;
}

void Scope::add(const Operation& node) {
  count_nodes(1);
  if (node.outputs.empty()) fail("it has no outputs");
  output_ = node.outputs.front();
  Values arguments;
  for (const std::string& name : node.inputs) {
    const Value* value = find(name);
    if (!name.empty() && value == nullptr) fail("nothing before it gives its input {:?}", name);
    arguments.push_back(name.empty() ? Value() : *value);
  }

  const size_t earlier_checks = import_.checks.size();
  Values results = build(node, arguments);
  check_assumptions();
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    if (i >= results.size()) fail("it gives at most {} outputs", results.size());
    if (UOp* tensor = std::get_if<UOp>(&results[i])) {
      *tensor = import_.known.simplified(*tensor);
      note_origin(node, *tensor);
    }
    define(node.outputs[i], std::move(results[i]));
  }
  for (const DataCheck& check : std::span(import_.checks).subspan(earlier_checks))
    note_origin(node, check.finding);
}

void Scope::check_assumptions() {
  for (const auto& [tensor, value] : import_.known.take_assumptions()) {
    const UOp assumed = constant(import_.graph, value);
    const UOp is_same = binary(Op::Eq, tensor, assumed) | (is_nan(tensor) & is_nan(assumed));
    require({is_same, import_.graph.constant(DType::I64, 0)},
            "it was compiled for other values than it now gets. If the inputs are the same, rounding has "
            "changed a size or a branch, which `--math exact` prevents",
            "", Assumption::Value);
  }
}

void Scope::note_origin(const Operation& node, UOp tensor) {
  if (callers_) import_.origins.push_back({{*callers_ + name_or_output(node), node.type}, tensor});
}

Values Scope::build(const Operation& node, const Values& arguments) {
  const auto& functions = import_.model.functions;
  if (const auto found = functions.find(node.type); found != functions.end())
    return call(found->second, node, arguments);
  const Operator& row = *operators().at(node.type);
  if (std::ssize(arguments) > row.most_inputs)
    fail("it takes at most {} input(s), not {}", row.most_inputs, arguments.size());
  return row.results_of({import_.graph, node, arguments, opset_, import_.known, *this});
}

void Scope::require(Requirement requirement, std::string_view opening, std::string closing,
                    Assumption assumes) {
  check_assumptions();  // this check means nothing unless those hold
  if (gate_) requirement.holds = elementwise(Op::Or, {requirement.holds, unary(Op::Not, gate_)});
  DataCheck check{finding_of(requirement), std::string(opening), std::move(closing)};
  check.assumes = assumes;
  if (import_.known.is_constant(check.finding)) return enforce(check, import_.known.fixed(check.finding));
  check.opening.insert(0, place_);
  import_.checks.push_back(std::move(check));
}

}  // namespace tenet::onnx
