#include "front/models/signature.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "ir/program/mismatch.h"
#include "support/suggest.h"

namespace tenet {
namespace {

constexpr int kMostDefaultsShown = 8;
/// The wrong archive can give thousands.
constexpr size_t kMostProblemsShown = 20;

class InputBinder {
 public:
  InputBinder(std::span<const InputSpec> specs, const Bindings& bindings)
      : specs_(specs), bindings_(bindings) {}

  InputTypes bind() {
    for (const auto& [name, size] : bindings_.dimensions) {
      check_mentioned(name);
      sizes_.emplace(name, Known{size, "as given"});
    }
    for (const SizeVar& range : bindings_.ranges) {
      check_mentioned(range.name);
      if (std::ranges::count(specs_, range.name, &InputSpec::name) != 0)
        note("dimension {:?} has the name of an input, so it cannot be symbolic", range.name);
      symbolic_.emplace(range.name, Size(range));
    }
    check_names();
    for (const InputSpec& spec : specs_) {
      if (const auto given = bindings_.inputs.find(spec.name); given != bindings_.inputs.end()) {
        bind_given(spec, type_of(given->second));
      } else if (const auto typed = bindings_.types.find(spec.name); typed != bindings_.types.end()) {
        bind_given(spec, typed->second);
      }
    }
    for (const InputSpec& spec : specs_) {
      if (!spec.optional && !types_.contains(spec.name)) bind_absent(spec);
    }
    if (unshown_ > 0) problems_.push_back(fmt::format("and {} more", unshown_));
    if (!problems_.empty()) fail("{}\n{}", fmt::join(problems_, "\n"), expectation());
    return std::move(types_);
  }

  /// Old models list every weight as an input with a default, which would bury the real ones.
  std::string expectation() const {
    if (specs_.empty()) return "The model takes no inputs.";
    const auto defaults = std::ranges::count(specs_, true, &InputSpec::optional);
    std::string text = "The model expects:";
    for (const InputSpec& spec : specs_) {
      if (spec.optional && defaults > kMostDefaultsShown && !bindings_.inputs.contains(spec.name)) continue;
      text += fmt::format("\n  {}{}", spec, spec.optional ? " (optional)" : "");
    }
    if (defaults > kMostDefaultsShown) text += fmt::format("\n  and has {} optional inputs", defaults);
    return text;
  }

 private:
  struct Known {
    int64_t value;
    std::string origin;
    bool varies = false;
  };

  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    if (problems_.size() < kMostProblemsShown) {
      problems_.push_back(fmt::format(format, std::forward<Args>(args)...));
    } else {
      ++unshown_;
    }
  }

  void check_names() {
    std::set<std::string_view> known;
    std::vector<std::string_view> absent;
    for (const InputSpec& spec : specs_) {
      known.insert(spec.name);
      if (!bindings_.inputs.contains(spec.name)) absent.emplace_back(spec.name);
    }
    const auto check = [&](const std::string& name) {
      if (!known.contains(name))
        note("the model has no input {:?}{}", name, unshown_ > 0 ? "" : did_you_mean(name, absent));
    };
    for (const auto& [name, array] : bindings_.inputs) check(name);
    for (const auto& [name, type] : bindings_.types) check(name);
  }

  void check_mentioned(const std::string& name) {
    std::vector<std::string_view> names;
    for (const InputSpec& spec : specs_) {
      for (size_t axis = 0; spec.shape && axis < spec.shape->size(); ++axis) {
        if (const auto* open = std::get_if<std::string>(&(*spec.shape)[axis])) names.emplace_back(*open);
      }
    }
    if (name.empty() || std::ranges::count(names, name) == 0)
      note("the model has no dimension {:?}{}", name, did_you_mean(name, names));
  }

  void bind_given(const InputSpec& spec, const TensorType& type) {
    Sizes sizes = type.all_sizes();
    bool fits = type.dtype == spec.dtype && (!spec.shape || spec.shape->size() == type.shape.size());
    for (size_t axis = 0; fits && spec.shape && axis < type.shape.size(); ++axis) {
      const int64_t size = type.shape[axis];
      const std::string* name = std::get_if<std::string>(&(*spec.shape)[axis]);
      if (name == nullptr) {
        fits = sizes[axis].is_fixed() && (*spec.shape)[axis] == Dimension(size);
      } else if (!name->empty()) {
        const std::string origin = fmt::format("in input {:?}", spec.name);
        Known& known = sizes_.emplace(*name, Known{size, origin}).first->second;
        known.varies |= known.value != size;
        if (known.value != size &&
            (spec.names_bind || bindings_.dimensions.contains(*name) || symbolic_.contains(*name))) {
          note("dimension {:?} is {} {}, but {} {}", *name, known.value, known.origin, size, origin);
        }
        if (symbolic_.contains(*name)) sizes[axis] = symbolic_.at(*name);
        if (size < sizes[axis].least() || size > sizes[axis].greatest()) {
          note("dimension {:?} is {} on axis {} of input {:?}, but it must be from {} to {}", *name, size,
               axis, spec.name, sizes[axis].least(), sizes[axis].greatest());
        }
      }
    }
    if (const auto wider = bindings_.types.find(spec.name); wider != bindings_.types.end()) {
      for (size_t axis = 0; axis < wider->second.sizes.size(); ++axis) {
        if (sizes[axis].is_fixed()) sizes[axis] = wider->second.sizes[axis];
      }
    }
    types_.emplace(spec.name, TensorType::of_sizes(type.dtype, sizes));
    if (!fits)
      note("input {:?} is {}, which does not fit{}", spec.name, type,
           conversion_advice(spec.dtype, type.dtype));
  }

  void bind_absent(const InputSpec& spec) {
    if (!bindings_.shapes_suffice) return note("input {:?} is missing", spec.name);
    if (!spec.shape) return note("input {:?} is missing, and its shape is not known without it", spec.name);
    Sizes sizes;
    for (const Dimension& dimension : *spec.shape) {
      const std::string* name = std::get_if<std::string>(&dimension);
      if (name == nullptr) {
        sizes.emplace_back(std::get<int64_t>(dimension));
      } else if (symbolic_.contains(*name)) {
        sizes.push_back(symbolic_.at(*name));
      } else if (const auto known = sizes_.find(*name); known != sizes_.end() && !known->second.varies) {
        sizes.emplace_back(known->second.value);
      } else if (name->empty() || known != sizes_.end()) {
        return note("input {:?} is missing, and its shape is not known without it", spec.name);
      } else {
        return note("give input {:?}, or the size of its dimension {:?}", spec.name, *name);
      }
    }
    types_.emplace(spec.name, TensorType::of_sizes(spec.dtype, sizes));
  }

  std::span<const InputSpec> specs_;
  const Bindings& bindings_;
  std::map<std::string, Known> sizes_;
  std::map<std::string, Size> symbolic_;
  InputTypes types_;
  std::vector<std::string> problems_;
  size_t unshown_ = 0;
};

}  // namespace

std::string format_as(const InputSpec& spec) {
  if (!spec.shape) return fmt::format("{}: {}[...]", shown_name(spec.name), spec.dtype);
  Names sizes;
  for (const Dimension& dimension : *spec.shape) {
    const std::string* name = std::get_if<std::string>(&dimension);
    sizes.push_back(name == nullptr ? std::to_string(std::get<int64_t>(dimension))
                    : name->empty() ? "?"
                                    : shown_name(*name));
  }
  return fmt::format("{}: {}[{}]", shown_name(spec.name), spec.dtype, fmt::join(sizes, ", "));
}

void name_unnamed_input(std::span<const std::string> candidates, std::span<const InputSpec> specs,
                        Bindings& bindings) {
  if (!bindings.unnamed) return;
  Names open(candidates.begin(), candidates.end());
  std::erase_if(open, [&](const std::string& name) { return bindings.inputs.contains(name); });
  if (open.size() != 1) {
    fail("an input was given with no name, and {}; write --input NAME=FILE\n{}",
         open.empty() ? "the model needs no other" : fmt::format("it could be any of {}", open.size()),
         InputBinder(specs, bindings).expectation());
  }
  bindings.inputs.emplace(open[0], *std::exchange(bindings.unnamed, std::nullopt));
}

InputTypes bind_inputs(std::span<const InputSpec> specs, const Bindings& bindings) {
  return InputBinder(specs, bindings).bind();
}

}  // namespace tenet
