#include "front/signature.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tenet {
namespace {

constexpr int kMostDefaultsShown = 8;

class Binder {
 public:
  Binder(std::span<const InputSpec> specs, const Bindings& bindings) : specs_(specs), bindings_(bindings) {}

  std::map<std::string, TensorType> bind() {
    for (const auto& [name, size] : bindings_.dimensions) bind_dimension(name, size);
    for (const auto& [name, array] : bindings_.inputs) {
      if (std::ranges::count(specs_, name, &InputSpec::name) == 0) note("the model has no input {:?}", name);
    }
    for (const InputSpec& spec : specs_) {
      if (const auto given = bindings_.inputs.find(spec.name); given != bindings_.inputs.end()) {
        bind_given(spec, type_of(given->second));
      }
    }
    for (const InputSpec& spec : specs_) {
      if (!spec.optional && !bindings_.inputs.contains(spec.name)) bind_absent(spec);
    }
    if (!problems_.empty()) fail("{}\n{}", fmt::join(problems_, "\n"), expectation());
    return std::move(types_);
  }

 private:
  struct Size {
    int64_t value;
    std::string origin;
  };

  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    problems_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  void bind_dimension(const std::string& name, int64_t size) {
    const auto mentions = [&](const InputSpec& spec) {
      return spec.shape && std::ranges::count(*spec.shape, Dimension(name)) != 0;
    };
    if (name.empty() || std::ranges::none_of(specs_, mentions)) note("the model has no dimension {:?}", name);
    sizes_.emplace(name, Size{size, "as given"});
  }

  void bind_given(const InputSpec& spec, const TensorType& type) {
    types_.emplace(spec.name, type);
    bool fits = type.dtype == spec.dtype && (!spec.shape || spec.shape->size() == type.shape.size());
    for (size_t axis = 0; fits && spec.shape && axis < type.shape.size(); ++axis) {
      const int64_t size = type.shape[axis];
      const std::string* name = std::get_if<std::string>(&(*spec.shape)[axis]);
      if (name == nullptr) {
        fits = (*spec.shape)[axis] == Dimension(size);
      } else if (!name->empty()) {
        const std::string origin = fmt::format("in input {:?}", spec.name);
        const Size& known = sizes_.emplace(*name, Size{size, origin}).first->second;
        if (known.value != size) {
          note("dimension {:?} is {} {}, but {} {}", *name, known.value, known.origin, size, origin);
        }
      }
    }
    if (!fits) note("input {:?} is {}, which does not fit", spec.name, type);
  }

  void bind_absent(const InputSpec& spec) {
    if (!bindings_.shapes_suffice) return note("input {:?} is missing", spec.name);
    if (!spec.shape) return note("input {:?} is missing, and its shape is not known without it", spec.name);
    TensorType& type = types_[spec.name] = {spec.dtype};
    for (const Dimension& dimension : *spec.shape) {
      const std::string* name = std::get_if<std::string>(&dimension);
      if (name == nullptr) {
        type.shape.push_back(std::get<int64_t>(dimension));
      } else if (const auto known = sizes_.find(*name); known != sizes_.end()) {
        type.shape.push_back(known->second.value);
      } else if (name->empty()) {
        return note("input {:?} is missing, and its shape is not known without it", spec.name);
      } else {
        return note("give input {:?}, or the size of its dimension {:?}", spec.name, *name);
      }
    }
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

  std::span<const InputSpec> specs_;
  const Bindings& bindings_;
  std::map<std::string, Size> sizes_;
  std::map<std::string, TensorType> types_;
  std::vector<std::string> problems_;
};

}  // namespace

std::string format_as(const InputSpec& spec) {
  if (!spec.shape) return fmt::format("{}: {}[...]", spec.name, spec.dtype);
  Names sizes;
  for (const Dimension& dimension : *spec.shape) {
    const std::string* name = std::get_if<std::string>(&dimension);
    sizes.push_back(name == nullptr ? std::to_string(std::get<int64_t>(dimension))
                    : name->empty() ? "?"
                                    : *name);
  }
  return fmt::format("{}: {}[{}]", spec.name, spec.dtype, fmt::join(sizes, ", "));
}

std::map<std::string, TensorType> bind_inputs(std::span<const InputSpec> specs, const Bindings& bindings) {
  return Binder(specs, bindings).bind();
}

}  // namespace tenet
