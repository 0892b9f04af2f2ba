#pragma once

// Runs an ISLE rule on unknown values, at every type and by every way through its helpers. Each function
// takes what is to be done on success, which it may do many times, and what is to be done on failure.
// patterns.cpp has the left sides, expressions.cpp the right sides, and externs.cpp the helpers written in
// Rust.

#include <set>

#include "rules/import/isle/path.h"
#include "rules/import/isle/program.h"

namespace tenet::isle {

class Explorer {
 public:
  Explorer(const Program& program, const Definitions& prelude, Instructions& instructions)
      : program_(program), prelude_(prelude), instructions_(instructions) {}

  /// Of a rule of `simplify` or `simplify_skeleton`. Throws Unreadable.
  std::vector<ImportedCase> cases_of(const Equation& rule);

 private:
  /// The innermost of the names that are bound. Null for none.
  struct Binding {
    std::string_view name;
    const Datum& value;
    const Binding* outer;
  };
  using Scope = const Binding*;
  using Matched = llvm::function_ref<void(Scope)>;
  using Evaluated = llvm::function_ref<void(const Datum&)>;
  using Forms = std::span<const Sexpr>;
  using Data = std::span<const Datum>;

  /// Counts a step, and its depth while it lives.
  class Step {
   public:
    explicit Step(Explorer& explorer);
    Step(const Step&) = delete;
    ~Step() { --depth_; }

   private:
    int& depth_;
  };

  // patterns.cpp
  static const Datum* find(std::string_view name, Scope scope);
  static std::optional<Datum> constant_named(const Sexpr& form);
  void match(const Sexpr& pattern, const Datum& subject, Scope scope, Matched then, Next otherwise);
  void match_each(Forms patterns, Data subjects, Scope scope, Matched then, Next otherwise);
  void match_name(const Sexpr& name, const Datum& subject, Scope scope, Matched then, Next otherwise);
  void match_value(const Sexpr& pattern, const Datum& subject, Scope scope, Matched then, Next otherwise);
  void match_constant(const Sexpr& pattern, int node, Scope scope, Matched then, Next otherwise);
  void match_instruction(std::string_view name, Forms patterns, const Datum& subject, Scope scope,
                         Matched then, Next otherwise);
  void match_operands(const Signature& signature, Forms patterns, int node, std::vector<int> operands,
                      Scope scope, Matched then, Next otherwise);
  void compare(const Datum& subject, const Datum& other, Next then, Next otherwise);
  void compare_numbers(const Datum& subject, const Datum& other, Next then, Next otherwise);
  const Sexpr& expansion_of(const Sexpr& pattern, const Declaration& declaration);

  // expressions.cpp
  void evaluate(const Sexpr& expression, Scope scope, Evaluated then, Next otherwise);
  void evaluate_each(Forms expressions, std::vector<Datum> values, Scope scope,
                     llvm::function_ref<void(Data)> then, Next otherwise);
  void evaluate_let(Forms definitions, const Sexpr& body, Scope scope, Evaluated then, Next otherwise);
  void apply(const Equation& equation, Data arguments, Evaluated then, Next next_equation, Next otherwise);
  void check(const Equation& equation, size_t first, Scope scope, Matched then, Next otherwise);
  void call(std::string_view name, const Declaration& declaration, size_t first, Data arguments,
            Evaluated then, Next otherwise);
  void build(std::string_view name, Data arguments, Evaluated then);
  void build_constant(std::string_view name, ClifType type, const Datum& value, Evaluated then);
  void with_value(Node node, Evaluated then);
  void panic_in(std::string_view helper, Data arguments);
  void finish(std::optional<int> result, std::string_view fault);

  // externs.cpp
  void convert(const Datum& value, std::optional<DType> type, Evaluated then, Next otherwise);
  void convert_each(Data values, std::span<const std::optional<DType>> types, std::vector<Datum> done,
                    llvm::function_ref<void(Data)> then, Next otherwise);
  void extract(std::string_view name, const Datum& subject, llvm::function_ref<void(Data)> then,
               Next otherwise);
  bool call_on_type(std::string_view name, Data arguments, Evaluated then, Next otherwise);
  bool call_conversion(std::string_view name, const Datum& argument, Evaluated then, Next otherwise);
  void call_extern(std::string_view name, Data arguments, bool is_partial, Evaluated then, Next otherwise);
  std::optional<Datum> called(const std::string& function, Data arguments) const;

  const Program& program_;
  const Definitions& prelude_;
  Instructions& instructions_;
  Path path_;
  int root_ = 0;
  std::vector<ImportedCase> cases_;
  std::set<std::string> seen_;  ///< types that differ only in their lanes give the same text
  std::map<const Sexpr*, Sexpr> expansions_;
  int64_t steps_ = 0;
  int depth_ = 0;
};

/// The type that stands for one of ISLE's, if that is a number or a bool.
std::optional<DType> number_type_named(std::string_view name);

inline Datum type_datum(ClifType type) { return {.kind = Datum::Kind::Type, .type = type}; }
inline Datum value_datum(int node) { return {.kind = Datum::Kind::Value, .node = node}; }
inline Datum variant_datum(std::string name) {
  return {.kind = Datum::Kind::Variant, .text = std::move(name)};
}

template <class... Args>
[[noreturn]] void give_up(fmt::format_string<Args...> format, Args&&... args) {
  throw Unreadable(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tenet::isle
