// rules/preludes/llvm.rules against LLVM's own constant folder.

#include <gtest/gtest.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/NoFolder.h>

#include "ir/core/any_width.h"
#include "tests/verify/function_runner.h"
#include "verify/replay/sampler.h"

namespace tenet {
namespace {

using llvm::Instruction;
using llvm::Value;
using Values = std::vector<Value*>;
using Builder = llvm::IRBuilder<llvm::NoFolder>;

class LlvmPrelude : public ::testing::Test {
 protected:
  LlvmPrelude() {
    auto* type = llvm::FunctionType::get(builder_.getVoidTy(), false);
    auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, "f", module_);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(context_, "", function));
  }

  static std::vector<DType> integers() {
    return {integer_type(1, false), integer_type(5, false), DType::U8, DType::U32, integer_type(128, false)};
  }

  llvm::Type* type_for(DType type) {
    if (!is_float(type)) return builder_.getIntNTy(bit_width(type));
    return type == DType::F16   ? builder_.getHalfTy()
           : type == DType::F32 ? builder_.getFloatTy()
                                : builder_.getDoubleTy();
  }

  /// The folder gives poison where an instruction is undefined. `is_division` says that this is why.
  void compare(const std::string& call, const std::vector<DType>& types,
               const std::function<Value*(const Values&)>& build, bool is_division = false) {
    const testing::FunctionRunner runner("use \"llvm\"", call, types);
    std::vector<std::vector<std::optional<Scalar>>> tuples = {{}};
    for (const DType type : types) {
      const std::vector<Scalar> edges = edge_values(type);
      for (const auto& shorter : std::exchange(tuples, {})) {
        tuples.emplace_back(shorter).emplace_back();
        for (size_t i = 0; i < edges.size(); i += types.size() > 2 && edges.size() > 8 ? 5 : 1)
          tuples.emplace_back(shorter).emplace_back(edges[i]);
      }
    }
    for (const auto& arguments : tuples) {
      Values operands;
      std::string shown = call;
      for (const std::optional<Scalar>& argument : arguments) {
        shown += fmt::format(" {}:{}", argument ? argument->to_string() : "poison", types[operands.size()]);
        operands.push_back(constant(argument, types[operands.size()]));
      }
      const Behaviour ours = runner.run(arguments);
      const llvm::Constant* theirs = folded(build(operands));
      ASSERT_NE(theirs, nullptr) << shown;
      const bool has_poison = std::ranges::count(arguments, std::optional<Scalar>()) != 0;
      // The folder may put any value in place of poison. It also takes the i1 -1 for 1, and so misses an
      // overflow.
      if (is_division && bit_width(types[0]) == 1 && ours.kind == Behaviour::Kind::Undefined) continue;
      if (has_poison && !llvm::isa<llvm::PoisonValue>(theirs) && ours.kind == Behaviour::Kind::Poison)
        continue;
      ASSERT_EQ(llvm::isa<llvm::PoisonValue>(theirs), ours.kind != Behaviour::Kind::Value) << shown;
      if (!has_poison && ours.kind != Behaviour::Kind::Value) {
        ASSERT_EQ(ours.kind == Behaviour::Kind::Undefined, is_division) << shown;
      }
      if (ours.kind != Behaviour::Kind::Value) continue;
      const auto* whole = llvm::dyn_cast<llvm::ConstantInt>(theirs);
      const llvm::APInt bits = whole != nullptr
                                   ? whole->getValue()
                                   : llvm::cast<llvm::ConstantFP>(theirs)->getValue().bitcastToAPInt();
      ASSERT_EQ(ours.value, Scalar::from_bits(ours.value.dtype(), bits_of(bits))) << shown;
    }
  }

  /// The folder ignores flags, so each is built from what defines it.
  Value* poison_if(Value* condition, Value* value) {
    return builder_.CreateSelect(condition, llvm::PoisonValue::get(value->getType()), value);
  }

  Builder& b() { return builder_; }

 private:
  Value* constant(const std::optional<Scalar>& value, DType type) {
    if (!value) return llvm::PoisonValue::get(type_for(type));
    llvm::Constant* bits = builder_.getInt(
        exact_value(Scalar::from_bits(integer_type(bit_width(type), false), value->all_bits()))
            .trunc(bit_width(type)));
    return llvm::ConstantExpr::getBitCast(bits, type_for(type));
  }

  llvm::Constant* folded(Value* value) {
    auto* instruction = llvm::dyn_cast<Instruction>(value);
    if (instruction == nullptr) return llvm::cast<llvm::Constant>(value);
    std::vector<llvm::Constant*> operands;
    for (Value* operand : instruction->operands()) operands.push_back(folded(operand));
    if (std::ranges::count(operands, nullptr) != 0) return nullptr;
    llvm::Constant* result = llvm::ConstantFoldInstOperands(instruction, operands, module_.getDataLayout());
    // It leaves some intrinsics of poison to the simplifier.
    const bool has_poison =
        std::ranges::any_of(operands, [](auto* one) { return llvm::isa<llvm::PoisonValue>(one); });
    return result == nullptr && has_poison ? llvm::PoisonValue::get(value->getType()) : result;
  }

  llvm::LLVMContext context_;
  llvm::Module module_{"", context_};
  Builder builder_{context_};
};

TEST_F(LlvmPrelude, BinaryInstructionsAgree) {
  for (unsigned code = Instruction::BinaryOpsBegin; code < Instruction::BinaryOpsEnd; ++code) {
    const auto op = static_cast<Instruction::BinaryOps>(code);
    std::string name = Instruction::getOpcodeName(op);
    if (op == Instruction::FRem) continue;
    if (op == Instruction::And || op == Instruction::Or) name += "_";
    for (const DType type : name[0] == 'f' ? std::vector{DType::F16, DType::F64} : integers())
      compare(
          name + "(x0, x1)", {type, type}, [&](const Values& x) { return b().CreateBinOp(op, x[0], x[1]); },
          Instruction::isIntDivRem(op));
  }
}

TEST_F(LlvmPrelude, ComparisonsAndSelectionAgree) {
  for (const auto predicate : llvm::CmpInst::ICmpPredicates()) {
    for (const DType type : integers()) {
      compare(fmt::format("icmp_{}(x0, x1)", llvm::CmpInst::getPredicateName(predicate).str()), {type, type},
              [&](const Values& x) { return b().CreateCmp(predicate, x[0], x[1]); });
    }
  }
  for (const auto predicate : llvm::CmpInst::FCmpPredicates()) {
    if (predicate == llvm::CmpInst::FCMP_TRUE || predicate == llvm::CmpInst::FCMP_FALSE) continue;
    compare(fmt::format("fcmp_{}(x0, x1)", llvm::CmpInst::getPredicateName(predicate).str()),
            {DType::F32, DType::F32}, [&](const Values& x) { return b().CreateCmp(predicate, x[0], x[1]); });
  }
  compare("select(x2, x0, x1)", {DType::U8, DType::U8, integers()[0]},
          [&](const Values& x) { return b().CreateSelect(x[2], x[0], x[1]); });
}

TEST_F(LlvmPrelude, CastsAgree) {
  const auto check = [&](Instruction::CastOps op, DType from, DType to) {
    compare(fmt::format("{}({}, x0)", Instruction::getOpcodeName(op), to), {from},
            [&](const Values& x) { return b().CreateCast(op, x[0], type_for(to)); });
  };
  for (const DType whole : integers()) {
    const DType other = integer_type(17, false);
    const auto [narrow, wide] = bit_width(whole) < 17 ? std::pair(whole, other) : std::pair(other, whole);
    check(Instruction::ZExt, narrow, wide);
    check(Instruction::SExt, narrow, wide);
    check(Instruction::Trunc, wide, narrow);
    compare(fmt::format("trunc_nsw({}, x0)", narrow), {wide}, [&](const Values& x) {
      Value* low = b().CreateTrunc(x[0], type_for(narrow));
      return poison_if(b().CreateICmpNE(b().CreateSExt(low, type_for(wide)), x[0]), low);
    });
    for (const DType real : {DType::F16, DType::F32, DType::F64}) {
      for (const auto op : {Instruction::UIToFP, Instruction::SIToFP}) check(op, whole, real);
      for (const auto op : {Instruction::FPToUI, Instruction::FPToSI}) check(op, real, whole);
      compare(fmt::format("fptosi_sat({}, x0)", whole), {real}, [&](const Values& x) {
        return b().CreateIntrinsic(type_for(whole), llvm::Intrinsic::fptosi_sat, x);
      });
    }
  }
  check(Instruction::FPExt, DType::F16, DType::F32);
  check(Instruction::FPTrunc, DType::F64, DType::F16);
}

TEST_F(LlvmPrelude, IntrinsicsAgree) {
  namespace id = llvm::Intrinsic;
  const auto check = [&](const std::string& call, id::ID intrinsic, const std::vector<DType>& types,
                         std::optional<bool> flag = {}) {
    compare(call, types, [&](Values x) {
      if (flag) x.push_back(b().getInt1(*flag));
      return b().CreateIntrinsic(x[0]->getType(), intrinsic, x);
    });
  };
  for (const DType type : integers()) {
    for (const auto& [name, intrinsic] : std::map<std::string, id::ID>{{"umin", id::umin},
                                                                       {"umax", id::umax},
                                                                       {"smin", id::smin},
                                                                       {"smax", id::smax},
                                                                       {"uadd_sat", id::uadd_sat},
                                                                       {"sadd_sat", id::sadd_sat},
                                                                       {"usub_sat", id::usub_sat},
                                                                       {"ssub_sat", id::ssub_sat}})
      check(name + "(x0, x1)", intrinsic, {type, type});
    for (const bool flag : {false, true}) {
      check(fmt::format("abs(x0, {})", flag), id::abs, {type}, flag);
      check(fmt::format("ctlz(x0, {})", flag), id::ctlz, {type}, flag);
      check(fmt::format("cttz(x0, {})", flag), id::cttz, {type}, flag);
    }
    check("ctpop(x0)", id::ctpop, {type});
    check("fshl(x0, x1, x2)", id::fshl, {type, type, type});
    check("fshr(x0, x1, x2)", id::fshr, {type, type, type});
  }
  check("minimum(x0, x1)", id::minimum, {DType::F32, DType::F32});
  check("maximum(x0, x1)", id::maximum, {DType::F32, DType::F32});
  check("fabs(x0)", id::fabs, {DType::F32});
}

TEST_F(LlvmPrelude, FlagsAgree) {
  namespace id = llvm::Intrinsic;
  const std::map<std::string, id::ID> checked = {
      {"add_nuw", id::uadd_with_overflow}, {"add_nsw", id::sadd_with_overflow},
      {"sub_nuw", id::usub_with_overflow}, {"sub_nsw", id::ssub_with_overflow},
      {"mul_nuw", id::umul_with_overflow}, {"mul_nsw", id::smul_with_overflow}};
  for (const DType type : integers()) {
    for (const auto& [name, intrinsic] : checked) {
      compare(name + "(x0, x1)", {type, type}, [&](const Values& x) {
        Value* both = b().CreateBinaryIntrinsic(intrinsic, x[0], x[1]);
        return poison_if(b().CreateExtractValue(both, 1), b().CreateExtractValue(both, 0));
      });
    }
    // Each of these promises that another shift undoes it.
    using Shifts = std::tuple<const char*, Instruction::BinaryOps, Instruction::BinaryOps>;
    for (const auto& [name, op, inverse] : {Shifts{"shl_nuw", Instruction::Shl, Instruction::LShr},
                                            Shifts{"shl_nsw", Instruction::Shl, Instruction::AShr},
                                            Shifts{"lshr_exact", Instruction::LShr, Instruction::Shl},
                                            Shifts{"ashr_exact", Instruction::AShr, Instruction::Shl}}) {
      compare(fmt::format("{}(x0, x1)", name), {type, type}, [&](const Values& x) {
        Value* shifted = b().CreateBinOp(op, x[0], x[1]);
        return poison_if(b().CreateICmpNE(b().CreateBinOp(inverse, shifted, x[1]), x[0]), shifted);
      });
    }
  }
}

}  // namespace
}  // namespace tenet
