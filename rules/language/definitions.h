#pragma once

// The `fn` statements of `.rules` files, as written. docs/other-compilers.md says what they mean.

#include <map>
#include <mutex>

#include "rules/language/type_ranges.h"
#include "support/digest.h"

namespace tenet {

struct FunctionSyntax;

/// The definitions of one name, in the order in which a call tries them.
using Overloads = std::vector<std::shared_ptr<const FunctionSyntax>>;

class Definitions {
 public:
  /// Null for an unknown name.
  const Overloads* find(std::string_view name) const;
  bool empty() const { return by_name_.empty(); }
  std::vector<std::string_view> names() const;

  /// It follows the others of its name from its own file, and hides those from other files.
  void define(std::shared_ptr<const FunctionSyntax> function);
  void set(const std::string& name, const Overloads& overloads) { by_name_[name] = overloads; }
  /// Throws LocatedError if the two give a name different meanings.
  void add_all(const Definitions& other, const Location& where);

  /// Differs if any definition does, or any that one of them calls.
  std::string fingerprint() const;

 private:
  std::map<std::string, Overloads, std::less<>> by_name_;
};

/// What a line of a function's body does.
enum class StepKind : uint8_t { Bind, Traps, Poison, Undefined, Unmodelled };

/// A function at one choice of its types. Its variables are the parameters that are values, and then one for
/// each Bind.
struct CheckedFunction {
  struct Step {
    StepKind kind;
    Term value;
  };

  const FunctionSyntax* syntax;
  std::vector<DType> parameters;  ///< for one that is a type, that type
  std::vector<Step> steps;        ///< one for each of the syntax's
  Term result;
};

struct FunctionSyntax {
  struct Parameter {
    Token name;
    std::optional<Expr> type;  ///< nothing if the argument is itself a type, as in `fn zext(U, x: T)`
  };
  struct Step {
    StepKind kind;
    Token name;
    Expr value;
    std::string text;  ///< of the value
  };

  Token name;
  std::vector<Parameter> parameters;
  Expr result_type;
  std::vector<TypeWords> types;
  std::vector<Step> steps;
  Expr result;
  std::string signature;  ///< as written, from the name to the colon
  Definitions callees;
  int depth = 1;  ///< of the calls within one another
  Digest digest;

  /// For rules/language/overloads.h.
  mutable std::mutex mutex;
  mutable std::map<std::vector<DType>, CheckedFunction> checked;
};

/// Finds the functions that one statement calls. A type's name hides a function, the file's functions hide
/// the built-in ones, and the library's come last.
class CallResolver {
 public:
  /// `visible` may be null.
  CallResolver(const Definitions* visible, std::span<const TypeWords> types, bool has_library)
      : visible_(visible), types_(types), has_library_(has_library) {}

  /// Sets `op` to Op::Call in each call of a `fn`.
  void resolve(Expr& expr);
  const Definitions& called() const { return called_; }

 private:
  const Overloads* find(const std::string& name) const;

  const Definitions* visible_;
  std::span<const TypeWords> types_;
  bool has_library_;
  Definitions called_;
};

inline bool calls_a_function(const Expr& expr) {
  return expr.kind == Expr::Kind::Call && expr.op == Op::Call;
}

/// Reads a statement that starts with `fn`. Throws LocatedError.
std::shared_ptr<const FunctionSyntax> parse_function(Tokens& tokens, const Definitions* visible,
                                                     bool has_library);

/// The functions of rules/library/, which every rule may call. They are read when one is first asked for.
const Definitions& library_functions();

/// The text between two places, without comments and line breaks, and with no more than two spaces in a row.
std::string one_line(const Location& from, const Location& to);

}  // namespace tenet
