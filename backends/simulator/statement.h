#pragma once

// One instruction's text, which a decoder takes apart.

#include <span>
#include <unordered_map>

#include "backends/simulator/fault.h"
#include "backends/simulator/program.h"

namespace tenet::simulator {

/// No instruction can spell it.
inline constexpr std::string_view kCarry = "the carry, in CC.CF";

/// The names that a function's instructions may use.
class Names {
 public:
  Names();

  /// One register or, with a count, those whose names end in the numbers below it.
  void declare_registers(std::string_view name, std::optional<uint64_t> count);
  void declare_variable(std::string_view name, uint64_t address);

  /// Of a register, or of a variable's address. Throws Fault if it is not declared.
  Row row_named(std::string_view name);
  Row constant(Bits value);

  std::vector<Bits> take_registers() { return std::move(registers_); }

 private:
  Row add(Bits value);

  std::unordered_map<std::string, Row> rows_;
  std::unordered_map<std::string, uint64_t> counts_;
  std::unordered_map<Bits, Row> constants_;
  std::vector<Bits> registers_;
};

/// What a pragma before a load says of its bytes.
struct UsedBytes {
  Bits mask = ~Bits{0};    ///< the others need not exist
  bool is_promise = true;  ///< that the others are not used, so they may hold anything
};

/// Its functions throw Fault if the text lacks what they ask for.
class Statement {
 public:
  /// As in "add.s32 %r1, %r2, 1".
  Statement(std::string_view text, Names& names, UsedBytes used_bytes);

  std::string_view opcode() const { return opcode_; }

  UsedBytes used_bytes() const { return used_bytes_; }

  /// Each removes a modifier. Any that is left at the end makes the instruction unknown.
  bool take(std::string_view modifier);
  std::optional<size_t> take_one_of(std::initializer_list<std::string_view> modifiers);
  Type take_type();
  /// The last type among the modifiers, which stays there.
  std::optional<Type> last_type() const;

  std::string_view operand(size_t position);
  size_t operand_count() const { return operands_.size(); }
  Row row(size_t position) { return row_of(operand(position)); }
  /// Of `{a, b}` or `a|b`, or else of the one operand.
  std::vector<Row> rows(size_t position);
  /// Of `[base+offset]`.
  std::pair<Row, int64_t> address(size_t position);
  Row constant(Bits value) { return names_.constant(value); }
  /// What holds the flag of the instructions that carry.
  Row carry() { return names_.row_named(kCarry); }

  /// Throws unless every modifier and operand has been used.
  void finish() const;
  [[noreturn]] static void refuse();

 private:
  Row row_of(std::string_view text);

  Names& names_;
  UsedBytes used_bytes_;
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
  std::vector<std::string_view> operands_;
  size_t operands_used_ = 0;
};

inline constexpr std::string_view kBlanks = " \t\r\n";

std::string_view trimmed(std::string_view text);
/// The parts between any of the separators, outside brackets, trimmed and not empty.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
/// An integer, or the bits of a float as PTX writes them. Throws Fault.
Bits number_of(std::string_view text);

/// The decoders, by topic. Each gives an empty Step unless the opcode is one of its own.
Step decode_integer(Statement& statement);
Step decode_float(Statement& statement);
Step decode_conversion(Statement& statement);
Step decode_movement(Statement& statement);
Step decode_access(Statement& statement);
Step decode_async_copy(Statement& statement);
/// It also sets the instruction's `members`.
Step decode_collective(Statement& statement, Instruction& instruction);
/// Of an `ldmatrix`.
Step decode_matrix_load(Statement& statement);

}  // namespace tenet::simulator
