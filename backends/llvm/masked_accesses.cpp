#include "backends/llvm/masked_accesses.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace tenet {
namespace {

struct MaskedAccess {
  llvm::IntrinsicInst* call;
  llvm::Value* stored;    ///< null for a load
  llvm::Value* pointers;  ///< one for each lane, or one for a run
  llvm::Value* mask;
  llvm::FixedVectorType* type;
  llvm::Align alignment;
};

std::optional<MaskedAccess> masked_access(llvm::Instruction& instruction) {
  using namespace llvm::Intrinsic;
  auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  const ID id = call != nullptr ? call->getIntrinsicID() : not_intrinsic;
  const bool stores = id == masked_store || id == masked_scatter;
  if (!stores && id != masked_load && id != masked_gather) return std::nullopt;
  const unsigned pointers = stores ? 1 : 0;
  llvm::Value* stored = stores ? call->getArgOperand(0) : nullptr;
  return MaskedAccess{call,
                      stored,
                      call->getArgOperand(pointers),
                      call->getArgOperand(pointers + 1),
                      llvm::cast<llvm::FixedVectorType>((stores ? stored : call)->getType()),
                      call->getParamAlign(pointers).valueOrOne()};
}

bool is_native(const MaskedAccess& access, const llvm::TargetTransformInfo& processor) {
  const auto& [call, stored, pointers, mask, type, alignment] = access;
  if (!pointers->getType()->isVectorTy()) {
    return stored != nullptr ? processor.isLegalMaskedStore(type, alignment, 0)
                             : processor.isLegalMaskedLoad(type, alignment, 0);
  }
  if (stored != nullptr)
    return processor.isLegalMaskedScatter(type, alignment) &&
           !processor.forceScalarizeMaskedScatter(type, alignment);
  return processor.isLegalMaskedGather(type, alignment) &&
         !processor.forceScalarizeMaskedGather(type, alignment);
}

/// `idle` is where a lane that is off goes.
void expand(const MaskedAccess& access, llvm::Value* idle) {
  const auto& [call, stored, pointers, mask, type, alignment] = access;
  llvm::IRBuilder builder(call);
  const unsigned lanes = type->getNumElements();
  llvm::Value* bits = builder.CreateBitCast(mask, builder.getIntNTy(lanes));
  llvm::Value* loaded = llvm::PoisonValue::get(type);
  for (unsigned lane = 0; lane < lanes; ++lane) {
    llvm::Value* place = pointers->getType()->isVectorTy()
                             ? builder.CreateExtractElement(pointers, lane)
                             : builder.CreateConstGEP1_32(type->getElementType(), pointers, lane);
    llvm::Value* is_on =
        builder.CreateIsNotNull(builder.CreateAnd(bits, llvm::APInt::getOneBitSet(lanes, lane)));
    place = builder.CreateSelect(is_on, place, idle);
    if (stored != nullptr) {
      builder.CreateAlignedStore(builder.CreateExtractElement(stored, lane), place, alignment);
    } else {
      loaded = builder.CreateInsertElement(
          loaded, builder.CreateAlignedLoad(type->getElementType(), place, alignment), lane);
    }
  }
  if (stored == nullptr) call->replaceAllUsesWith(loaded);
  call->eraseFromParent();
}

/// Before AVX-512 a masked store is several times as slow as a plain one, and most masks are full.
void bypass_full_mask(const MaskedAccess& access) {
  const auto& [call, stored, pointer, mask, type, alignment] = access;
  llvm::IRBuilder builder(call);
  llvm::Type* bits = builder.getIntNTy(type->getNumElements());
  llvm::Value* is_full =
      builder.CreateICmpEQ(builder.CreateBitCast(mask, bits), llvm::Constant::getAllOnesValue(bits));
  llvm::Instruction* if_full = nullptr;
  llvm::Instruction* otherwise = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(is_full, call, &if_full, &otherwise);
  llvm::IRBuilder(if_full).CreateAlignedStore(stored, pointer, alignment);
  call->moveBefore(otherwise->getIterator());
}

}  // namespace

void expand_masked_accesses(llvm::Function& function, const llvm::TargetTransformInfo& processor) {
  std::vector<MaskedAccess> accesses;
  std::vector<MaskedAccess> slow_stores;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const std::optional<MaskedAccess> access = masked_access(instruction);
    if (!access || llvm::isa<llvm::Constant>(access->mask)) continue;
    if (!is_native(*access, processor)) {
      accesses.push_back(*access);
    } else if (access->stored != nullptr &&
               !processor.isLegalMaskedScatter(access->type, access->alignment)) {
      slow_stores.push_back(*access);
    }
  }
  std::ranges::for_each(slow_stores, bypass_full_mask);
  if (accesses.empty()) return;
  llvm::IRBuilder entry(&function.getEntryBlock().front());
  llvm::Value* unread = entry.CreateAlloca(entry.getInt64Ty());
  llvm::Value* zero = entry.CreateAlloca(entry.getInt64Ty());
  entry.CreateStore(entry.getInt64(0), zero);
  // Each is read again, since an earlier one's result may be its operand.
  for (const MaskedAccess& access : accesses)
    expand(*masked_access(*access.call), access.stored != nullptr ? unread : zero);
}

}  // namespace tenet
