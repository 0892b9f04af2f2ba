#pragma once

// The unknowns of one linear program, and the questions that are put about them.

#include "verify/validate/safety/integers.h"
#include "verify/validate/values/queries.h"
#include "verify/validate/values/reader.h"

namespace tenet::safety {

using smt::Status;
/// An Unknown keeps its model if the solver found one that could not be confirmed.
using Answer = smt::Answer<values::Point>;

class Symbols {
 public:
  values::Reader& reader() { return reader_; }
  Terms& terms() { return reader_.terms(); }

  /// A new one, from 0 to `count - 1`, which an answer shows under this name.
  Term counter(std::string name, Wide count);
  /// Another with the same bounds, for a second task.
  Term twin(Term symbol);
  /// Whether it is a size variable, and so the same in every task.
  bool is_size(Term symbol) const { return reader_.is_size(symbol); }

  /// Looks for a point at which `given` holds and `claim` does not. If either uses a stand-in for a value
  /// that is not traced, such a point makes the answer Unknown.
  Answer find_failure(Term claim, Term given);
  Answer satisfy(Term condition) { return find_failure(terms().truth(false), condition); }

  /// What an index comes to at the point. Empty if it depends on memory.
  std::optional<Wide> value_at(Term term, const values::Point& point);
  /// As in " at r3 = 7, lane = 2".
  std::string describe(const values::Point& point) const;

 private:
  Answer solve(Term claim, Term given, int64_t& cases);

  values::Reader reader_;
  values::Queries queries_;
  std::unordered_map<Term, std::string> names_;
  std::map<std::pair<Term, Term>, Answer> answers_;
};

}  // namespace tenet::safety
