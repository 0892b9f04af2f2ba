#include "fuzz/models/fusions.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "fuzz/models/proposal.h"
#include "ir/named/definition.h"
#include "rules/engine/shipped.h"

namespace tenet::fuzz {
namespace {

constexpr int kPercentOfNearMisses = 8;

/// By the name of an op or a named op.
const std::map<std::string_view, std::string> kOperatorOf = {{"add", "Add"},
                                                             {"sub", "Sub"},
                                                             {"mul", "Mul"},
                                                             {"div", "Div"},
                                                             {"neg", "Neg"},
                                                             {"abs", "Abs"},
                                                             {"max", "Max"},
                                                             {"min", "Min"},
                                                             {"sqrt", "Sqrt"},
                                                             {"exp", "Exp"},
                                                             {"log", "Log"},
                                                             {"tanh", "Tanh"},
                                                             {"erf", "Erf"},
                                                             {"pow", "Pow"},
                                                             {"cast", "Cast"},
                                                             {"not", "Not"},
                                                             {"reshape", "Reshape"},
                                                             {"permute", "Transpose"},
                                                             {"transposed", "Transpose"},
                                                             {"pad", "Pad"},
                                                             {"pad_with", "Pad"},
                                                             {"shrink", "Slice"},
                                                             {"slice", "Slice"},
                                                             {"head", "Split"},
                                                             {"tail", "Split"},
                                                             {"concat", "Concat"},
                                                             {"matmul", "MatMul"},
                                                             {"conv", "Conv"},
                                                             {"max_pool", "MaxPool"},
                                                             {"sum_pool", "AveragePool"},
                                                             {"softmax", "Softmax"},
                                                             {"log_softmax", "LogSoftmax"},
                                                             {"attention", "Attention"},
                                                             {"batch_norm", "BatchNormalization"},
                                                             {"layer_norm", "LayerNormalization"},
                                                             {"rms_norm", "RMSNormalization"},
                                                             {"relu", "Relu"},
                                                             {"leaky_relu", "LeakyRelu"},
                                                             {"prelu", "PRelu"},
                                                             {"elu", "Elu"},
                                                             {"clip", "Clip"},
                                                             {"sigmoid", "Sigmoid"},
                                                             {"hard_sigmoid", "HardSigmoid"},
                                                             {"softplus", "Softplus"},
                                                             {"gelu", "Gelu"},
                                                             {"gelu_tanh", "Gelu"},
                                                             {"sum", "ReduceMean"},
                                                             {"maximum", "ReduceMax"}};

constexpr std::array kChains = {"Conv BatchNormalization Relu",
                                "Conv Add Relu",
                                "Conv Mul Add Clip",
                                "Conv HardSigmoid",
                                "Pad Conv",
                                "Pad MaxPool",
                                "Pad AveragePool",
                                "BatchNormalization Conv",
                                "ConvTranspose BatchNormalization",
                                "Gemm BatchNormalization",
                                "MatMul Add Gelu",
                                "MatMul Reshape BatchNormalization",
                                "Gemm Add LeakyRelu",
                                "Transpose Gemm Transpose",
                                "Transpose MatMul Div Softmax MatMul",
                                "Reshape MatMul Reshape",
                                "Add Add LayerNormalization",
                                "Relu Clip",
                                "Clip Relu",
                                "Min Max",
                                "Max Min",
                                "Div Mul",
                                "Expand Add",
                                "Flatten Gemm",
                                "Unsqueeze Squeeze",
                                "Transpose ReduceMean Transpose",
                                "Transpose Pad Transpose",
                                "Transpose Resize Transpose",
                                "Split Concat",
                                "Concat Slice",
                                "Less Not Where",
                                "Shape Gather Unsqueeze Concat",
                                "Cast Cast Cast",
                                "Relu QuantizeLinear DequantizeLinear",
                                "Clip QuantizeLinear DequantizeLinear",
                                "DequantizeLinear MaxPool QuantizeLinear",
                                "DequantizeLinear Transpose QuantizeLinear",
                                "DequantizeLinear Conv QuantizeLinear",
                                "DequantizeLinear MatMul QuantizeLinear",
                                "DynamicQuantizeLinear MatMulInteger Cast Mul"};

/// Another operator of the same recipe, or the same one.
std::string sibling_of(Random& random, const std::string& type) {
  const Names siblings = absl::StrSplit(recipes().at(type)->operators, ' ');
  return random.pick(siblings);
}

std::string perhaps_missed(Random& random, const std::string& type) {
  return random.percent(kPercentOfNearMisses) ? sibling_of(random, type) : type;
}

std::string_view name_of_op(const Term& term) {
  if (term.kind == Term::Kind::Call) return term.callee->name;
  if (term.kind == Term::Kind::Reduce) return name_of(term.reduction);
  return term.kind == Term::Kind::Apply || term.kind == Term::Kind::Move ? info(term.op).name : "";
}

/// Writes a pattern as nodes. It leaves guards to chance, so many of them just fail to hold.
class Instantiation {
 public:
  explicit Instantiation(ModelDraft& draft) : draft_(draft) {}

  /// The empty name stands for whatever its user's recipe chooses. Throws InputError where it has to stop.
  std::string of(const Term& term, bool is_first) {
    if (term.kind == Term::Kind::Literal) return literal(term);
    // ONNX broadcasts by itself.
    if (term.kind == Term::Kind::Move && term.op == Op::Expand) return of(term.operands[0], is_first);
    if (term.kind == Term::Kind::Variable) {
      std::string& name = bound_[term.variable];
      if (name.empty() && is_first && term.rank_class >= 0) name = source();
      return name;
    }
    const auto type = kOperatorOf.find(name_of_op(term));
    if (type == kOperatorOf.end()) fail("no operator stands for it");
    const std::string key = described(term);
    if (const auto found = made_.find(key); found != made_.end()) return found->second;
    const bool has_two =
        term.kind == Term::Kind::Apply ? term.operands.size() == 2 : type->second == "Concat";
    const bool has_chosen_first = has_two && is_leaf(term.operands[0]) && !is_leaf(term.operands[1]);
    Names operands = {of(term.operands[0], !has_chosen_first)};
    if (has_two) operands.push_back(of(term.operands[1], has_chosen_first));
    if (operands[0].empty() && has_two && !operands[1].empty()) {
      const Array& other = draft_.value(operands[1]);
      operands[0] = draft_.constant(
          draft_.random_values(other.dtype(), draft_.shape_beside(other.shape()), Spread::Normal));
    }
    const std::string result = add_operator(draft_, perhaps_missed(draft_.random(), type->second), operands);
    if (result.empty()) fail("its operands do not suit it");
    return made_[key] = result;
  }

 private:
  static bool is_leaf(const Term& term) {
    return term.operands.empty() ||
           (term.kind == Term::Kind::Move && term.op == Op::Expand && is_leaf(term.operands[0]));
  }

  static std::string described(const Term& term) {
    std::string text = fmt::format("{} {} {}(", name_of_op(term), term.variable, term.value);
    for (const Term& operand : term.operands) text += described(operand);
    return text + ")";
  }

  std::string literal(const Term& term) {
    if (!is_float(term.dtype)) return "";
    Array scalar(draft_.usual_type(), {});
    const double factor =
        draft_.random().percent(kPercentOfNearMisses) ? draft_.random().pick<double>({1.01, 2, -1}) : 1;
    scalar.set(0, Scalar::from_double(scalar.dtype(), term.value.as_double() * factor));
    return draft_.constant(scalar);
  }

  /// The latest tensor if it will do, or else a new input.
  std::string source() {
    const Names& tensors = draft_.tensors();
    if (bound_.size() == 1 && !tensors.empty() &&
        draft_.value(tensors.back()).dtype() == draft_.usual_type() &&
        draft_.value(tensors.back()).shape().size() >= 2)
      return tensors.back();
    if (shape_.empty()) shape_ = draft_.random_shape(draft_.random().pick<int64_t>({2, 3, 4, 4}));
    return draft_.input(draft_.random_values(draft_.usual_type(), shape_,
                                             draft_.random().pick({Spread::Normal, Spread::Wide})));
  }

  ModelDraft& draft_;
  Shape shape_;
  std::map<int, std::string> bound_;
  std::map<std::string, std::string> made_;
};

}  // namespace

void add_rule_pattern(ModelDraft& draft) {
  const std::span<const Rule> rules = draft.random().percent(50) ? neighbour_rules() : graph_rules();
  const Rule& rule = rules[draft.random().below(std::ssize(rules))];
  const RuleInstance& instance = rule.instances()[draft.random().below(std::ssize(rule.instances()))];
  try {
    Instantiation(draft).of(instance.pattern, true);
  } catch (const InputError&) {
    return;  // what was added so far is a near miss
  }
}

void add_fused_chain(ModelDraft& draft) {
  Names operands;
  const Names types = absl::StrSplit(draft.random().pick(kChains), ' ');
  for (const std::string& type : types) {
    const std::string result = add_operator(draft, perhaps_missed(draft.random(), type), operands);
    if (!result.empty()) operands = {result};
  }
}

void add_repeated_operator(ModelDraft& draft, const std::string& type) {
  const std::string first = add_operator(draft, type);
  if (!first.empty())
    add_operator(draft, draft.random().percent(70) ? type : sibling_of(draft.random(), type), {first});
}

}  // namespace tenet::fuzz
