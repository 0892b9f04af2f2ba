#pragma once

// What the bindings of the toolkit take from Python, and give to it.

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>

#include <future>

#include "api/python/arguments.h"

namespace tenet::python {

/// The text of a .rules file, which is any string that holds `=>`, or else its path.
using RulesLike = std::variant<std::string, std::filesystem::path>;
Rules rules_from(const RulesLike& rules);

using SourceLike = std::variant<Program, nb::bytes, std::filesystem::path>;
/// It refers to the bytes of `source`.
Source source_from(const SourceLike& source);

/// Each is a size, or a pair of bounds.
using DimsLike = std::map<std::string, std::variant<int64_t, std::pair<int64_t, int64_t>>>;
Dims dims_from(const DimsLike& dims);

/// The position of `name`. Throws InputError, which calls it a `kind`, if it is not there.
size_t choice_named(const std::string& name, const std::string& kind,
                    const std::array<const char*, 3>& choices);

inline constexpr std::array kMathNames = {"exact", "default", "fast"};
inline Math math_named(const std::string& name) {
  return static_cast<Math>(choice_named(name, "math mode", kMathNames));
}

/// Runs `work` on another thread, without the GIL. Ctrl-C asks it to stop, and raises once it has.
auto interruptibly(const auto& work) {
  std::stop_source source;
  auto result = std::async(std::launch::async, work, source.get_token());
  const auto is_done = [&] {
    const nb::gil_scoped_release release;
    return result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  while (!is_done()) {
    if (PyErr_CheckSignals() == 0) continue;
    source.request_stop();
    while (!is_done()) {
    }
    throw nb::python_error();
  }
  return result.get();
}

void bind_rules(nb::module_& module);
void bind_models(nb::module_& module);
void bind_fuzzing(nb::module_& module);

}  // namespace tenet::python

/// A Verdict becomes the package's, which is also a string.
template <>
struct nanobind::detail::type_caster<tenet::Verdict> {
  // NOLINTNEXTLINE(readability-identifier-naming): nanobind's names
  NB_TYPE_CASTER(tenet::Verdict, const_name("Verdict"))

  static handle from_cpp(tenet::Verdict verdict, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      return module_::import_("tenet._verdict").attr("Verdict")(tenet::to_string(verdict)).release();
    } catch (...) {
      return {};
    }
  }
};
