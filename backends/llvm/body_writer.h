#pragma once

#include "backends/driver/instructions.h"
#include "backends/llvm/elementwise.h"
#include "passes/codegen/linear.h"

namespace tenet::llvm_ir {

inline constexpr Type kPointer{"ptr"};
inline constexpr Type kCounter{"i64"};

/// In memory a bool is a byte.
Type stored_type(DType type, int64_t lanes);

/// Writes a Linear as the body of a function of each `%variable<position>`. What differs between devices,
/// which is chiefly memory, is left to the class that derives from it.
class BodyWriter {
 public:
  virtual ~BodyWriter() = default;
  const std::string& text() const { return out_.text(); }

 protected:
  /// Runs at least once.
  struct Loop {
    Value variable;
    Value counter;
    std::string label;
  };

  explicit BodyWriter(UOp linear);

  virtual Value buffer_pointer(UOp buffer) = 0;
  virtual Value write_load(UOp load) = 0;
  virtual void write_store(UOp store) = 0;
  /// Gives whether it has dealt with the instruction.
  virtual bool write_special(UOp node) = 0;

  /// Loop counters and accumulators are variables on the stack, which LLVM then keeps in registers. They must
  /// come before any branch.
  void declare_variables();
  void write_task(const Value& task);

  Value widened(UOp node, int64_t lanes) { return out_.broadcast(values_.at(node), lanes); }
  Value index_as(UOp node, DType type);
  Value from_memory(UOp load, const Value& loaded);
  Value to_memory(UOp store, int64_t lanes);

  Loop open_loop(const Value& variable, const Value& first);
  void close_loop(const Loop& loop, const Value& end);
  /// Gives the label of its body.
  std::string open_branch(const Value& condition);
  void close_branch();

  Builder out_;
  std::unordered_map<UOp, Value> values_;

 private:
  void write(UOp node);
  Value compute(UOp node);
  DType counter_type(UOp range) const;
  Value trips(UOp range);
  void open_range(UOp range);
  void close_range(UOp range);
  /// A value for an instruction that computes with indices as `index`.
  Operand operand(UOp node, DType index, int64_t lanes);
  Value variable(const VarArg& var);
  Value combine_lanes(Op op, DType type, const Value& x);

  UOp linear_;
  DType (*index_type_)(UOp);
  std::vector<SizeVar> variables_;
  NodeMap shortened_;
  Value task_;
  std::unordered_map<UOp, Value> counters_;
  std::vector<Loop> loops_;
  std::vector<std::string> branches_;
};

}  // namespace tenet::llvm_ir
