#include "verify/equiv/interface.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/symbolic.h"
#include "ir/program/random_key.h"
#include "ir/program/specialize.h"
#include "verify/equiv/control_flow.h"
#include "verify/equiv/real_numbers.h"

namespace tenet::equiv {
namespace {

using Declarations = std::map<std::string, DeclaredInput>;

Declarations by_name(const std::vector<DeclaredInput>& inputs) {
  Declarations named;
  for (const DeclaredInput& input : inputs) named.emplace(input.name(), input);
  return named;
}

Declarations used_by(const TensorProgram& program) {
  return by_name(all_inputs({.sink = program.sink, .checks = program.checks}));
}

/// What a run takes for an input or a dim that it is not given.
std::optional<Array> default_of(const DeclaredInput& input) {
  if (input.default_value || !is_state(input.param)) return input.default_value;
  return Array(input.param.dtype(), input.param.shape());
}

SizeVar bounds_of_dim(const DeclaredInput& dim) { return size_variables(dim.param).at(0); }

/// What a caller must know of a program's inputs.
struct Signature {
  /// The second program is called as the first one is.
  explicit Signature(const ComparedProgram& compared, const Signature* first = nullptr)
      : declared(by_name(all_inputs(compared.program))),
        used(used_by(compared.program)),
        is_imported(compared.import_without != nullptr) {
    declared.erase(std::string(kRandomKey));
    for (const auto& [name, input] : declared) {
      if (first != nullptr && !first->declared.contains(name) && !input.default_value) continue;
      if (!is_imported && !used.contains(name) && !input.default_value) continue;  // a run may do without it
      for (const Size& size : input.param.sizes()) {
        if (size.variables().size() == 1) shown.insert(size.variables()[0].name);
      }
    }
  }

  /// A dim that an input's shape shows is not given by name, so its default is never taken.
  bool has_default(const std::string& name) const {
    return declared.contains(name) && !shown.contains(name) && default_of(declared.at(name));
  }
  bool needs(const std::string& name) const {
    return declared.contains(name) && !shown.contains(name) && !has_default(name) &&
           (is_imported || used.contains(name));
  }
  Names inputs_shaped_by(const std::string& dim) const {
    return select([&](const std::string& name) {
      const DeclaredInput& input = declared.at(name);
      return !input.is_dim() && std::ranges::count(size_variables(input.param), dim, &SizeVar::name) != 0;
    });
  }
  Names select(const std::function<bool(const std::string&)>& test) const {
    Names names;
    for (const auto& [name, input] : declared) {
      if (test(name)) names.push_back(name);
    }
    return names;
  }

  Declarations declared;
  Declarations used;
  std::set<std::string> shown;
  bool is_imported;
};

/// The program of a run that is not given these inputs and dims.
TensorProgram leaving_out(const ComparedProgram& compared, const Names& names) {
  if (names.empty()) return compared.program;
  if (compared.import_without) return compared.import_without(names);
  TensorProgram program = compared.program;
  program.inputs = all_inputs(program);
  const auto is_left_out = [&](const DeclaredInput& input) {
    return std::ranges::count(names, input.name()) != 0;
  };
  // A run that was given an unused input would take its dims from there.
  const Declarations used = used_by(program);
  std::erase_if(program.inputs, [&](const DeclaredInput& input) {
    return input.param.is_symbolic() && !input.is_dim() && !is_left_out(input) &&
           !used.contains(input.name());
  });
  SizeValues sizes;
  for (const DeclaredInput& input : program.inputs) {
    if (is_left_out(input)) sizes.merge(bind_sizes(input.param, {{input.name(), *default_of(input)}}));
  }
  if (!sizes.empty()) program = specialize(program, sizes);
  NodeMap constants;
  for (const DeclaredInput& input : program.inputs) {
    if (!is_left_out(input)) continue;
    const std::optional<Array> value = default_of(input);
    if (!value) fail("the default of `{}` does not fit the other defaults", input.name());
    constants.emplace(input.param, program.sink.graph().make(Op::Data, {}, *value));
  }
  std::erase_if(program.inputs, is_left_out);
  return transformed(program, [&](UOp sink) { return substitute(sink, constants); });
}

TensorProgram with_origins_transformed(TensorProgram program, const std::function<UOp(UOp sink)>& change) {
  follow_origins(program.origins, change);
  return transformed(program, change);
}

/// The two programs may give one name to different computed sizes, so each has a `suffix` of its own.
TensorProgram plain(const TensorProgram& program, std::string_view suffix = " in the first program") {
  return with_origins_transformed(program, [&](UOp sink) {
    return with_computed_sizes_renamed(
        without_annotations(with_named_ops_inlined(with_control_written_out(sink))), suffix);
  });
}

/// The same node, with other bounds for some of its dims.
UOp rebounded(UOp root, const std::map<std::string, SizeVar>& bounds) {
  return replace_sizes(root.graph(), root, [&](const SizeVar& dim) {
    return bounds.contains(dim.name) ? std::optional(Size(bounds.at(dim.name))) : std::nullopt;
  });
}

std::string description_of(UOp input) {
  if (input.op() == Op::Var) return "a dim";
  return fmt::format("{} of {}", is_state(input) ? "a state" : "an input", type_of(input));
}

/// The second program's results, in the first's order.
UOp in_order_of(UOp first, UOp second) {
  const Names& others = second.arg_as<Names>();
  UOps results;
  for (const std::string& name : first.arg_as<Names>())
    results.push_back(second[std::ranges::find(others, name) - others.begin()]);
  return first.with_sources(results);
}

class Matching {
 public:
  Matching(const ComparedProgram& first, const ComparedProgram& second)
      : first_(first), second_(second), ours_(first), theirs_(second, &ours_) {
    check_names();
    for (const auto& [name, input] : ours_.declared) {
      const auto other = theirs_.declared.find(name);
      if (other == theirs_.declared.end()) continue;
      if (description_of(input.param) != description_of(other->second.param))
        fail_types(input, other->second);
      if (input.is_dim() && input.param != other->second.param) bounds_.emplace(name, bounds_of_dim(input));
    }
  }

  std::vector<Call> calls(Licences licences) const {
    const Names optional = ours_.select([&](const std::string& name) { return ours_.has_default(name); });
    if (std::optional<Call> refused = refused_call(optional)) return {*std::move(refused)};

    const auto is_left_out = [&](const std::string& name) {
      return theirs_.has_default(name) && (!ours_.declared.contains(name) || ours_.has_default(name));
    };
    const Names unshared = theirs_.select(
        [&](const std::string& name) { return is_left_out(name) && !ours_.declared.contains(name); });
    Call given = call({}, unshared);
    for (const std::string& name : unshared) {
      if (is_state(theirs_.declared.at(name).param) && theirs_.used.contains(name))
        given.gap =
            fmt::format("only the second program has the state `{}`, and later runs are not covered", name);
    }
    for (const auto& [name, input] : theirs_.declared) {
      if (input.is_dim() && ours_.declared.contains(name) && !has_one_value(name))
        given.gap = fmt::format("the programs may take the size `{}` from different inputs", name);
    }

    // To leave an input out is to give its default, unless that differs, or is a value that the proof for
    // given inputs does not cover. An importer may also build other ops for a constant.
    bool needs_defaults = !optional.empty() && (ours_.is_imported || theirs_.is_imported);
    for (const std::string& name : optional) {
      if (first_.open_shapes.contains(name))
        given.gap =
            fmt::format("`{}` may have other shapes than its default's, and those are not covered", name);
      // Even an unused default gives sizes to its dims.
      if (!ours_.used.contains(name) && !theirs_.used.contains(name) &&
          !ours_.declared.at(name).param.is_symbolic())
        continue;
      const Array value = *default_of(ours_.declared.at(name));
      const bool differs = theirs_.has_default(name) && value != *default_of(theirs_.declared.at(name));
      needs_defaults |= differs || (licences.has(Licence::NoNans) && has_special_values(value));
      if (differs && optional.size() > 1)
        given.gap = fmt::format("`{}` has two defaults, and a run may leave out only some inputs", name);
    }
    if (!needs_defaults) return {given};
    return {call(optional, theirs_.select(is_left_out)), given};
  }

 private:
  [[noreturn]] static void fail_types(const DeclaredInput& ours, const DeclaredInput& theirs) {
    fail("`{}` is {} in the first program, but {} in the second", ours.name(), description_of(ours.param),
         description_of(theirs.param));
  }

  /// Whether a dim of both has the same value in both, on every call that the first accepts.
  bool has_one_value(const std::string& dim) const {
    const auto is_always_given = [&](const std::string& name) { return ours_.needs(name); };
    // An input that may be left out then gives the dim the size that its default has.
    const auto optional_sources = [&](const Signature& signature) {
      std::map<std::string, std::optional<Shape>> found;
      for (const std::string& name : signature.inputs_shaped_by(dim)) {
        if (is_always_given(name)) continue;
        const std::optional<Array> value = default_of(signature.declared.at(name));
        found[name] = value ? std::optional(value->shape()) : std::nullopt;
      }
      return found;
    };
    const auto ours = optional_sources(ours_);
    const auto theirs = optional_sources(theirs_);
    const auto is_harmless = [&](const auto& entry) {
      return !entry.second || (ours.contains(entry.first) && ours.at(entry.first) == entry.second);
    };
    if (!std::ranges::all_of(theirs, is_harmless)) return false;
    const Names shaped = theirs_.inputs_shaped_by(dim);
    if (std::ranges::any_of(shaped, is_always_given) || (shaped.empty() && !theirs_.used.contains(dim)))
      return true;
    return ours == theirs && std::ranges::none_of(ours_.inputs_shaped_by(dim), is_always_given);
  }

  void check_names() const {
    const Names& names = first_.program.sink.arg_as<Names>();
    const Names& others = second_.program.sink.arg_as<Names>();
    if (!std::ranges::is_permutation(names, others)) {
      fail("outputs are matched by name, but the first program has `{}` and the second has `{}`",
           fmt::join(names, "`, `"), fmt::join(others, "`, `"));
    }
    const auto only_in = [](const Signature& one, const Signature& other) {
      return one.select([&](const std::string& name) {
        const DeclaredInput& input = one.declared.at(name);
        return !input.is_dim() && !default_of(input) && !other.declared.contains(name);
      });
    };
    const Names only_first = only_in(ours_, theirs_);
    const Names only_second = only_in(theirs_, ours_);
    if (!only_first.empty() && !only_second.empty()) {
      fail("inputs are matched by name, but only the first program has `{}` and only the second has `{}`",
           fmt::join(only_first, "`, `"), fmt::join(only_second, "`, `"));
    }
  }

  std::optional<Call> refused_call(const Names& optional) const {
    const auto refused = [&](const Names& left_out, std::string refusal, SizeValues sizes = {}) {
      const TensorProgram program = plain(leaving_out(first_, left_out));
      return Call{{program.sink, program.sink, program.checks, {}, all_inputs(program)},
                  std::move(refusal),
                  std::move(sizes)};
    };
    if (!second_.refusal.empty()) return refused({}, second_.refusal);
    for (const auto& [name, ours] : bounds_) {
      const SizeVar theirs = bounds_of_dim(theirs_.declared.at(name));
      if (theirs.least <= ours.least && ours.greatest <= theirs.greatest) continue;
      const int64_t size = ours.least < theirs.least ? ours.least : std::max(ours.least, theirs.greatest + 1);
      return refused({},
                     fmt::format("the size `{}` is {}, but it must be from {} to {}", name, size,
                                 theirs.least, theirs.greatest),
                     {{name, size}});
    }
    for (const auto& [name, input] : theirs_.declared) {
      if (!theirs_.needs(name) || (ours_.declared.contains(name) && !ours_.has_default(name))) continue;
      return refused(optional, fmt::format("it needs `{}`, which the first program does not", name));
    }
    return std::nullopt;
  }

  Call call(const Names& our_defaults, const Names& their_defaults) const {
    const TensorProgram first = plain(leaving_out(first_, our_defaults));
    TensorProgram second = plain(leaving_out(second_, their_defaults), " in the second program");
    if (!bounds_.empty())
      second = with_origins_transformed(second, [&](UOp sink) { return rebounded(sink, bounds_); });

    Call result{{first.sink, in_order_of(first.sink, second.sink), first.checks, {}, all_inputs(first)}};
    Claim& claim = result.claim;
    const Declarations given = by_name(claim.inputs);
    for (const DeclaredInput& input : all_inputs({.sink = second.sink, .checks = second.checks})) {
      const auto found = given.find(input.name());
      if (found != given.end() && found->second.param != input.param) fail_types(found->second, input);
      if (found == given.end()) claim.inputs.push_back(input);
    }
    const auto is_assumed = [&](const DataCheck& check, const Signature& signature) {
      if (!signature.is_imported || !check.is_assumption()) return false;
      result.gap =
          "the value of an input decides a shape or a branch, and other values of it are not covered";
      return true;
    };
    for (const DataCheck& check : first.checks) is_assumed(check, ours_);
    for (const DataCheck& check : second.checks)
      (is_assumed(check, theirs_) ? claim.premises : claim.checks).push_back(check);
    if (may_hide_a_loop(with_findings(second_.program.sink, second_.program.checks)))
      result.gap = "the second program has a `while`, and gives a function an argument that it does not use";
    // A node's result may have a size that only the whole program computes.
    if (has_control_flow(claim)) return result;
    claim.first_origins = first.origins;
    claim.second_origins = second.origins;
    return result;
  }

  const ComparedProgram& first_;
  const ComparedProgram& second_;
  Signature ours_;
  Signature theirs_;
  /// The first program's, of the dims to which the second gives others.
  std::map<std::string, SizeVar> bounds_;
};

}  // namespace

std::vector<Call> calls_of(const ComparedProgram& first, const ComparedProgram& second, Licences licences) {
  return Matching(first, second).calls(licences);
}

}  // namespace tenet::equiv
