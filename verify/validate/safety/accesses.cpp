// The claims about one instruction at a time.

#include "passes/kernel.h"
#include "verify/validate/safety/checks.h"

namespace tenet::safety {
namespace {

/// As in ": it is 96", if the answer shows that.
std::string found_value(const Subject& subject, Term term, const Answer& answer) {
  const std::optional<Wide> value =
      answer.is_sat() ? subject.symbols.value_at(term, answer.model) : std::nullopt;
  return value ? fmt::format(": it is {}", *value) : "";
}

Term fits(Terms& terms, Term value, DType type) {
  if (value->bounds.lies_in({min_value(type), max_value(type)})) return terms.truth(true);
  const Term held = terms.apply(Op::Cast, DType::Index, {terms.apply(Op::Cast, type, {value})});
  return terms.equal(held, value);
}

}  // namespace

void check_bounds(const Subject& subject) {
  for (const Access& access : subject.trace.accesses) {
    const Term inside = subject.symbols.terms().within(access.offset, element_count(access.buffer.shape()));
    const Answer answer = subject.symbols.find_failure(inside, access.happens);
    subject.record(Check::Bounds, answer, [&] {
      const bool is_argument = in_space(access.buffer, Space::Argument);
      return fmt::format("the offset of a {} is outside {} {} ({}){}", access.instruction.op(),
                         is_argument                              ? "argument"
                         : in_space(access.buffer, Space::Shared) ? "shared buffer"
                                                                  : "private buffer",
                         access.buffer.arg_as<BufferArg>().id, type_of(access.buffer),
                         found_value(subject, access.offset, answer));
    });
    if (access.keeps_to_rows->is_true()) continue;
    subject.record(Check::Bounds, subject.symbols.find_failure(access.keeps_to_rows, access.happens), [&] {
      return fmt::format("a {} of argument {} ({}) runs past the end of an axis", access.instruction.op(),
                         access.buffer.arg_as<BufferArg>().id, type_of(access.buffer));
    });
  }
}

void check_overflow(const Subject& subject, const IndexTypes& index_type) {
  for (const IndexUse& use : subject.trace.index_uses) {
    const DType type = index_type(use.instruction);
    Answer answer{Status::Unsat};
    Term last = nullptr;
    for (const Term value : use.values) {
      answer = subject.symbols.find_failure(fits(subject.symbols.terms(), last = value, type), use.happens);
      if (!answer.is_unsat()) break;
    }
    subject.record(Check::Overflow, answer, [&] {
      return fmt::format("an index of a `{}` does not fit in {}{}", use.instruction.op(), type,
                         found_value(subject, last, answer));
    });
  }
}

}  // namespace tenet::safety
