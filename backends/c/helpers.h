#pragma once

// The C functions that kernels call for what C has no operator for.

#include <map>
#include <set>
#include <string>

#include "ir/core/dtype.h"

namespace tenet::c {

/// What holds a value, in a variable and in memory. A bool is 0 or 1, and a half is its bits.
std::string_view type_name(DType type);

/// A language in which C's expressions are valid.
struct Dialect {
  std::string_view preamble;
  std::string_view qualifiers;                 ///< of each helper
  std::map<std::string, std::string> helpers;  ///< by name, the definition of `tn_<name>`
};

const Dialect& c_dialect();

/// The helpers that one kernel uses.
class Helpers {
 public:
  explicit Helpers(const Dialect& dialect = c_dialect()) : dialect_(dialect) {}

  /// A call, as in "tn_max_f32(a, b)". Throws InternalError if there is no such helper.
  std::string call(const std::string& name, const std::string& arguments);

  bool has(const std::string& name) const { return dialect_.helpers.contains(name); }

  /// The preamble, then each helper after those that it calls. All may be repeated in a file.
  std::string definitions() const;

 private:
  void add(const std::string& name);

  const Dialect& dialect_;
  std::set<std::string> names_;
  std::string text_;
};

}  // namespace tenet::c
