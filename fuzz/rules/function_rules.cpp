#include "fuzz/rules/function_rules.h"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include "verify/prover/terms.h"
#include "verify/replay/evaluation.h"
#include "verify/replay/execution.h"
#include "verify/replay/replay.h"
#include "verify/replay/sampler.h"

namespace tenet::fuzz {
namespace {

constexpr int kFunctions = 3;
constexpr int kExecutions = 600;
constexpr int kMostEnumeratedBits = 12;

/// Two expressions that are most often the same in value.
struct Twins {
  std::string source;
  std::string result;
};

class FunctionRuleWriter {
 public:
  FunctionRuleWriter(Random& random, std::string_view name)
      : random_(random), name_(name), has_effects_(random.percent(70)) {}

  std::string write() {
    std::string text;
    for (int number = 0; number < kFunctions; ++number) text += definitions(number);
    const bool has_poison = has_effects_ && random_.percent(50);
    const char* types =
        has_effects_ || random_.percent(30)
            ? random_.pick({"u1", "u2", "u3", "u3", "i3", "u4", "i2..i3", "u8", "i33", "u65", "i128", "u128"})
            : random_.pick({"u8", "i8", "u16", "i32", "u64"});
    const Twins sides = twins(2);
    const std::string guard = random_.percent(30) ? "  if " + condition("x", "c") : "";
    // Each variable must be bound, whatever the sides mention.
    return fmt::format("{}table fuzz{}\n{} for T in {}: {} ^ (x & y & c) => {} ^ (x & y & c){}\ntable fuzz",
                       text, has_poison ? " with poison" : "", name_, types, sides.source, sides.result,
                       guard);
  }

 private:
  std::string filled(std::string_view form, std::string_view a, std::string_view b) {
    const char* literal = random_.pick({"0", "1", "~0", "(width(T) - 1)", "greatest(T)", "least(T)"});
    return absl::StrReplaceAll(form, {{"@", a}, {"$", b}, {"#", literal}});
  }

  std::string value(std::string_view a, std::string_view b) {
    return filled(random_.pick({"(@ + $)", "(@ - $)", "(@ * $)", "(@ // $)", "truncmod(@, $)", "(@ << $)",
                                "(@ >> $)", "(@ | $ & #)", "where(@ < $, @, #)", "where(@ == #, @, $)",
                                "mulhi(@, $)", "add_sat(@, $)", "mul_sat(@, $)", "rotl(@, $)",
                                "(popcount(@) + ctz($))", "(clz(@) ^ bitreverse($))",
                                "T(signed(@) >> signed($))", "T(unsigned(@) % unsigned($))"}),
                  a, b);
  }

  std::string condition(std::string_view a, std::string_view b) {
    std::string one =
        filled(random_.pick({"$ == 0", "@ == #", "@ < $", "unsigned($) >= width(T)", "add_overflows(@, $)",
                             "mul_overflows(signed(@), signed($))", "is_poison(@)", "@ & $ != 0"}),
               a, b);
    if (!random_.percent(30)) return one;
    const std::string other = condition(b, a);
    return fmt::format(fmt::runtime(random_.pick({"({} and {})", "({} or {})", "not ({} and {})"})), one,
                       other);
  }

  /// Two functions of one value. The second most often has the same effects, or fewer.
  std::string definitions(int number) {
    std::string first = "  t = " + value("a", "b") + "\n";
    std::string second = first;
    while (has_effects_ && random_.percent(55)) {
      const char* effect = random_.pick(
          {"traps", "traps", "poison", "poison", "poison", "undefined", "undefined", "unmodelled"});
      const std::string line = fmt::format("  {} {}\n", effect, condition(random_.pick({"a", "t"}), "b"));
      if (random_.percent(92)) first += line;
      if (random_.percent(60)) second += line;
    }
    const std::string result =
        number > 0 && random_.percent(40) ? fmt::format("f{}_{}(t, a)", number - 1, name_) : "t";
    const auto whole = [&](char letter, const std::string& body) {
      return fmt::format("fn {}{}_{}(a: T, b: T) -> T for T in ints:\n{}  return {}\n", letter, number, name_,
                         body, result);
    };
    return whole('f', first) + whole('g', second);
  }

  Twins twins(int depth) {
    if (depth == 0) {
      const std::string leaf = random_.pick({"x", "x", "y", "c"});
      return disguised({leaf, random_.percent(4) ? "y" : leaf});
    }
    const Twins a = twins(depth - 1);
    const Twins b = twins(random_.percent(70) ? 0 : depth - 1);
    if (random_.percent(20)) {
      const std::string form = value("@", "$");
      const auto both = [&](const std::string& x, const std::string& y) {
        return absl::StrReplaceAll(form, {{"@", x}, {"$", y}});
      };
      return disguised({both(a.source, b.source), both(a.result, b.result)});
    }
    const int64_t number = random_.below(kFunctions);
    return disguised(
        {fmt::format("f{}_{}({}, {})", number, name_, a.source, b.source),
         fmt::format("{}{}_{}({}, {})", random_.pick({'f', 'g'}), number, name_, a.result, b.result)});
  }

  /// Changes a side in a way that keeps its value, but may change its effects.
  Twins disguised(Twins sides) {
    if (!random_.percent(25)) return sides;
    const char* form = has_effects_ && random_.percent(50)
                           ? random_.pick({"freeze(@)", "freeze(@)", "(@ + 0 * $)", "where(true, @, $)"})
                           : random_.pick({"rotr(rotl(@, $), $)", "bitreverse(bitreverse(@))", "T(signed(@))",
                                           "T(u128(@))"});
    const int64_t which = random_.below(3);
    if (which != 0) sides.source = filled(form, sides.source, "y");
    if (which != 1) sides.result = filled(form, sides.result, "y");
    return sides;
  }

  Random& random_;
  std::string_view name_;
  bool has_effects_;
};

/// What the written-out rule says of these values, against what running it as written shows.
std::optional<std::string> fault_in_expansion(const RuleInstance& instance, const Assignment& assignment) {
  Execution execution(*instance.written, assignment);
  Evaluation evaluation(instance, assignment);
  for (size_t clause = 0; clause < instance.guard.size(); ++clause) {
    Execution alone(*instance.written, assignment);
    const bool may_hold = alone.may_hold(instance.written->guard[clause]) || alone.left_the_model();
    if (may_hold != (evaluation.scalar(instance.guard[clause]).bits() != 0))
      return "a clause of the guard changes when it is written out";
  }
  const Behaviour source = execution.run(instance.written->pattern);
  const Behaviour result = execution.run(instance.written->result);
  const auto holds = [&](int let) { return evaluation.scalar(instance.definition_of(let)).bits() != 0; };
  const Effects* effects = instance.effects.get();
  const bool values_agree = evaluation.scalar(instance.pattern) == evaluation.scalar(instance.result);
  const bool agree = effects == nullptr
                         ? values_agree
                         : holds(effects->are_refined) && (values_agree || !holds(effects->values_matter));
  if (agree == (source.allows(result, false) && !execution.left_the_model())) return std::nullopt;
  return fmt::format("the sides {} as written, but not when they are written out",
                     agree ? "differ" : "agree");
}

/// Gives the scalars the values that the bits of `number` spell.
void enumerate(const RuleInstance& instance, uint64_t number, Assignment& assignment) {
  for (size_t position = 0; position < instance.variables.size(); ++position) {
    const Variable& variable = instance.variables[position];
    if (!is_scalar(variable)) continue;
    const int width = bit_width(variable.dtype);
    assignment.variables[position].values[0] =
        Scalar::from_bits(variable.dtype, number % (uint64_t{1} << width));
    number >>= width;
  }
}

}  // namespace

std::string function_rule(Random& random, std::string_view name) {
  return FunctionRuleWriter(random, name).write();
}

std::optional<std::string> fault_in_execution(const Rule& rule, Verdict verdict) {
  for (const RuleInstance& instance : rule.instances()) {
    if (!instance.written) continue;
    int bits = 0;
    for (const Variable& variable : instance.variables)
      bits += is_scalar(variable) ? bit_width(variable.dtype) : 0;
    const bool tries_all = bits <= kMostEnumeratedBits && verdict == Verdict::Proved;
    const std::vector<Reading> readings = readings_of(instance, rule.needs());
    // The prover has drawn from the default seed.
    Sampler sampler(instance, false, 1);
    for (int turn = 0; turn < (tries_all ? 1 << bits : sampler.affordable(kExecutions)); ++turn) {
      Assignment assignment = sampler.next();
      if (tries_all) enumerate(instance, turn, assignment);
      const ReplayOutcome outcome = replay(instance, readings, assignment);
      std::optional<std::string> fault;
      try {
        fault = fault_in_expansion(instance, assignment);
      } catch (const IndexOverflow&) {
        continue;
      } catch (const OutOfReach&) {
        continue;
      }
      if (verdict == Verdict::Proved && outcome == ReplayOutcome::Refutes)
        fault = "it was proved, but is false";
      if (!fault) continue;
      std::vector<std::string> values;
      for (const auto& entry : explain(instance, assignment).values)
        values.push_back(entry.expression + " = " + entry.value);
      return fmt::format("{}, at {} with {}", *fault, instance.types, fmt::join(values, ", "));
    }
  }
  return std::nullopt;
}

}  // namespace tenet::fuzz
