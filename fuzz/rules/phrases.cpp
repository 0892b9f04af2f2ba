#include "fuzz/rules/phrases.h"

#include <fmt/ranges.h>

#include <cmath>

#include "fuzz/generate/values.h"
#include "ir/eval/arithmetic.h"
#include "ir/named/definition.h"
#include "rules/language/subterms.h"

namespace tenet::fuzz {

Scalar random_constant(Random& random, DType type) {
  if (type == DType::Index) return converted(random_constant(random, DType::I16), type);
  if (type == DType::Bool || random.percent(50)) return random_scalar(random, type, Style::Whole);
  if (!is_float(type)) return random_scalar(random, type, random.pick({Style::Ordinary, Style::Edges}));
  if (random.percent(25)) return random_scalar(random, type, random.pick({Style::Ordinary, Style::Edges}));
  return Scalar::from_double(type, random.percent(50)
                                       ? random.pick<double>({HUGE_VAL, -HUGE_VAL, NAN, -0.0})
                                       : random.pick({0.5, 0.1, 1.5, 4096.0, 1e9, 1e-9, 1e20}));
}

DType similar_type(Random& random, DType type) {
  using enum DType;
  if (is_float(type)) return random.pick({F16, F16, BF16, F32, F32, F32, F64});
  return type == Bool ? Bool : random.pick({I8, I8, I8, U8, U8, U8, I16, U16, I32, U32, I64, U64, Index});
}

std::vector<Op> ops_taking(DType type) {
  std::vector<Op> ops;
  for (const OpInfo& row : op_table()) {
    if (has_flag(row.op, Elementwise) && row.op != Op::Cast && row.op != Op::Bitcast && row.op != Op::Where &&
        accepts(row.op, type))
      ops.push_back(row.op);
  }
  return ops;
}

Op Phrases::op_for(DType type, bool may_compare) {
  if (type != DType::Bool && random_.percent(50)) return random_.pick({Op::Add, Op::Sub, Op::Mul, Op::Max});
  std::vector<Op> ops = ops_taking(type);
  if (!may_compare && type != DType::Bool) std::erase_if(ops, [](Op op) { return has_flag(op, Comparison); });
  return random_.pick(ops);
}

std::string Phrases::variable(DType type) {
  if (leaves_ == Leaves::New) return draft_.fresh_name(random_.percent(35) ? 'c' : 'v', type);
  std::vector<int> found;
  for (int position = 0; const Variable& one : draft_.rule.variables) {
    const bool varies = one.kind == Variable::Kind::Any || one.kind == Variable::Kind::Tensor;
    if (one.dtype == type && (one.kind == Variable::Kind::Constant || (varies && leaves_ == Leaves::Bound)))
      found.push_back(position);
    ++position;
  }
  return found.empty() ? literal(type) : draft_.spell(random_.pick(found));
}

std::string Phrases::any(DType type, int depth) {
  if (depth == 0) return random_.percent(65) ? variable(type) : literal(type);
  if (type == DType::Bool && draft_.type != DType::Bool && random_.percent(70)) {
    const std::string left =
        random_.percent(70) ? variable(draft_.type) : around(variable(draft_.type), draft_.type);
    const char* relation = random_.pick({"<", "<=", ">", ">=", "==", "!="});
    return fmt::format("({} {} {})", left, relation, any(draft_.type, 0));
  }
  if (leaves_ == Leaves::New && random_.percent(15)) {
    const DType from = similar_type(random_, random_.pick({type, DType::Bool, DType::I8, DType::F32}));
    return fmt::format("{}({})", type, variable(from));
  }
  return around(any(type, depth - 1), type);
}

std::string Phrases::around(const std::string& operand, DType type, bool may_convert) {
  if (may_convert && random_.percent(20)) {
    const DType target = similar_type(random_, random_.pick({type, DType::I8, DType::F32}));
    const bool keeps_bits = bit_width(target) == bit_width(type) && random_.percent(50);
    return keeps_bits ? fmt::format("bitcast({}, {})", target, operand)
                      : fmt::format("{}({})", target, operand);
  }
  const Op op = random_.percent(12) ? Op::Where : op_for(type, may_convert);
  std::vector<std::string> operands = {operand};
  while (std::ssize(operands) < (op == Op::Where ? 2 : info(op).arity)) operands.push_back(any(type, 0));
  random_.shuffle(operands);
  if (op == Op::Where)
    operands.insert(operands.begin(), any(DType::Bool, static_cast<int>(random_.below(2))));
  return fmt::format("{}({})", op, fmt::join(operands, ", "));
}

std::string Phrases::whole_op(const std::string& tensor) {
  if (random_.percent(20))
    return fmt::format("{}({}, [{}])", random_.pick({"sum", "sum", "maximum"}), tensor,
                       draft_.fresh_name('a'));
  const NamedOp& op = named_ops()[random_.below(std::ssize(named_ops()))];
  std::vector<std::string> operands = {tensor};
  while (!op.is_scalar(operands.size())) operands.push_back(draft_.fresh_name('t'));
  random_.shuffle(operands);
  while (operands.size() < op.tensors.size())
    operands.push_back(random_.percent(60) ? draft_.fresh_name('c') : literal(draft_.type));
  for (const NamedOp::Attribute& attribute : op.attributes)
    operands.push_back(attribute.is_list ? fmt::format("[{}]", draft_.fresh_name('a'))
                                         : draft_.fresh_name('k'));
  return fmt::format("{}({})", op.name, fmt::join(operands, ", "));
}

std::string Phrases::moved(const std::string& tensor) {
  if (random_.percent(calls_named_ops(draft_.rule) ? 60 : 20)) return whole_op(tensor);
  const Op op = random_.pick({Op::Reshape, Op::Permute, Op::Expand, Op::Pad, Op::Shrink, Op::Flip});
  std::string lists = fmt::format("[{}]", draft_.fresh_name('a'));
  if (op == Op::Pad || op == Op::Shrink) lists += fmt::format(", [{}]", draft_.fresh_name('a'));
  return fmt::format("{}({}, {})", op, tensor, lists);
}

std::string Phrases::reduced(const std::string& counter, const std::string& body, DType type) {
  const std::string extent = random_.percent(70) ? draft_.fresh_name('n') : fmt::to_string(random_.below(4));
  const char* kind = type == DType::Bool    ? random_.pick({"maximum", "minimum"})
                     : type == DType::Index ? "sum"
                                            : random_.pick({"sum", "sum", "product", "maximum", "minimum"});
  return fmt::format("{}({} < {}, {})", kind, counter, extent, body);
}

}  // namespace tenet::fuzz
