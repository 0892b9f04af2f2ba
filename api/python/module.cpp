#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "api/python/toolkit.h"

namespace tenet::python {
namespace {

void bind_errors(nb::module_& module) {
  const nb::exception<Error> error(module, "Error");
  const nb::tuple bases = nb::make_tuple(error, nb::handle(PyExc_ValueError));
  const nb::exception<InputError> input_error(module, "InputError", bases);
  const nb::exception<MissingError> missing_error(module, "MissingError", error);
}

std::string text_of(const Size& size) {
  const std::string list = to_string(Shape{size});
  return list.substr(1, list.size() - 2);
}

void bind_types(nb::module_& module) {
  nb::enum_<DType> types(module, "DType");
  // Its names are kept for as long as the enum is.
  static std::vector<std::string> names;
  for (int type = 0; type <= static_cast<int>(DType::F64); ++type)
    names.push_back(to_string(static_cast<DType>(type)));
  for (size_t type = 0; type < names.size(); ++type)
    types.value(names[type].c_str(), static_cast<DType>(type));

  nb::class_<Size> sizes(module, "Size", "A size whose value comes when a compiled function is called.");
  const auto bind = [&](const char* name, const char* reflected, Size (*op)(const Size&, const Size&)) {
    sizes.def(
        name, [op](const Size& a, const SizeLike& b) { return op(a, size_from(b)); }, nb::is_operator());
    sizes.def(reflected, [op](const Size& b, int64_t a) { return op(a, b); }, nb::is_operator());
  };
  bind("__add__", "__radd__", api::operator+);
  bind("__sub__", "__rsub__", api::operator-);
  bind("__mul__", "__rmul__", api::operator*);
  sizes
      .def(
          "__init__",
          [](Size* self, const std::string& name, int64_t least, int64_t greatest) {
            new (self) Size(Size::variable(name, least, greatest));
          },
          "name"_a, "least"_a, "greatest"_a)
      .def(
          "__eq__", [](const Size& a, const SizeLike& b) { return a == size_from(b); }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__bool__", [](const Size& size) { return size != Size(0); })
      .def("__hash__",
           [](const Size& size) {
             return nb::hash(size.is_fixed() ? nb::cast(size.value()) : nb::cast(text_of(size)));
           })
      .def("__repr__", text_of);
}

constexpr std::array kAllreduceNames = {"auto", "direct", "ring"};

void init_options(Options* self, const std::string& backend, const std::string& math, int threads, int gpu,
                  bool simulate, const std::string& cache_directory, const std::string& allreduce,
                  const std::string& cpu, const std::string& arch, const std::optional<RulesLike>& rules,
                  const std::vector<std::string>& disabled_rules,
                  const std::vector<std::string>& disabled_fusions, const std::optional<std::string>& actions,
                  int beam) {
  const auto merging = static_cast<Allreduce>(choice_named(allreduce, "allreduce", kAllreduceNames));
  const std::optional<Rules> own = rules ? std::optional(rules_from(*rules)) : std::nullopt;
  new (self) Options{
      backend, math_named(math), threads,          gpu,     simulate, cache_directory, merging, {}, cpu, arch,
      own,     disabled_rules,   disabled_fusions, actions, beam};
}

void bind_options(nb::module_& module) {
  const std::vector<std::string> none;
  nb::class_<Options>(module, "Options", "How to compile and run. The fields are the command's flags.")
      .def("__init__", init_options, nb::kw_only(), "backend"_a = "llvm", "math"_a = "default",
           "threads"_a = 0, "gpu"_a = 0, "simulate"_a = false, "cache_directory"_a = "",
           "allreduce"_a = "auto", "cpu"_a = "host", "arch"_a = "", "rules"_a = nb::none(),
           "disabled_rules"_a = none, "disabled_fusions"_a = none, "actions"_a = nb::none(), "beam"_a = 0)
      .def_ro("backend", &Options::backend)
      .def_prop_ro("math",
                   [](const Options& options) { return kMathNames[static_cast<size_t>(options.math)]; })
      .def_ro("threads", &Options::threads)
      .def_ro("gpu", &Options::gpu)
      .def_ro("simulate", &Options::simulate)
      .def_ro("cache_directory", &Options::cache_directory)
      .def_ro("cpu", &Options::cpu)
      .def_ro("arch", &Options::arch)
      .def_ro("beam", &Options::beam)
      .def("__repr__", [](nb::handle_t<Options> options) {
        return nb::str(
                   "Options(backend={0.backend!r}, math={0.math!r}, threads={0.threads}, gpu={0.gpu}, "
                   "simulate={0.simulate}, cache_directory={0.cache_directory!r})")
            .format(options);
      });
  module.def("available_backends", available_backends, "simulate"_a = false, WithoutGil());
}

void bind_transforms(nb::module_& module) {
  module.def(
      "eval", [](const Tensors& tensors, const Options& options) { eval(tensors, options); }, WithoutGil());
  module.def("to_gpu", to_gpu, WithoutGil());
  module.def("value_and_grad",
             [](const Loss& f, const Tensors& inputs) { return value_and_grad(f)(inputs); });
  module.def("vjp", [](const Function& f, const Tensors& inputs, const Tensors& cotangents) {
    Vjp result = vjp(f, inputs, cotangents);
    return std::pair(std::move(result.outputs), std::move(result.gradients));
  });
  module.def("scan", &scan);
  module.def("while_loop", &while_loop, "goes_on"_a, "step"_a, "initial"_a, "most_steps"_a.none());
  module.def("cond", &cond);
  nb::class_<Compiled>(module, "Compiled")
      .def("__init__",
           [](Compiled* self, const Function& f, const Options& options,
              const std::vector<ShapeLike>& shapes) {
             std::vector<Shape> all;
             all.reserve(shapes.size());
             for (const ShapeLike& shape : shapes) all.push_back(shape_from(shape));
             new (self) Compiled(compile(f, options, all));
           })
      .def("__call__", &Compiled::operator(), WithoutGil())
      .def_prop_ro("compilations", &Compiled::compilations);
  nb::class_<State>(module, "State", "A tensor that a compiled function may replace, such as a KV cache.")
      .def(
          "__init__", [](State* self, const TensorLike& initial) { new (self) State(initial); }, "initial"_a)
      .def("get", &State::get)
      .def("set", [](const State& state, const TensorLike& value) { state.set(value); }, "value"_a);
}

}  // namespace

LongCall::LongCall()
    : watch_([this] {
        // Taking the GIL may mean waiting for another thread.
        if (std::chrono::steady_clock::now() - last_look_ < std::chrono::milliseconds(100)) return;
        // Python handles signals on its first thread alone.
        if (syscall(SYS_gettid) != getpid()) return;
        const nb::gil_scoped_acquire acquire;
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        last_look_ = std::chrono::steady_clock::now();
      }) {}

size_t choice_named(const std::string& name, const std::string& kind,
                    const std::array<const char*, 3>& choices) {
  const auto* found = std::ranges::find(choices, name);
  if (found != choices.end()) return found - choices.begin();
  throw InputError("there is no " + kind + " `" + name + "`; there are " + choices[0] + ", " + choices[1] +
                   " and " + choices[2]);
}

Size size_from(const SizeLike& size) {
  return std::visit([](const auto& value) { return Size(value); }, size);
}

Shape shape_from(const ShapeLike& shape) {
  if (const auto* number = std::get_if<int64_t>(&shape)) return {*number};
  if (const auto* size = std::get_if<Size>(&shape)) return {*size};
  Shape sizes;
  for (const SizeLike& size : std::get<std::vector<SizeLike>>(shape)) sizes.push_back(size_from(size));
  return sizes;
}

}  // namespace tenet::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace tenet::python;
  // A compiled function that refers to itself is a cycle which Python cannot see.
  nb::set_leak_warnings(false);
  bind_errors(module);
  bind_types(module);
  bind_options(module);
  bind_tensor(module);
  bind_ops(module);
  bind_transforms(module);
  bind_rules(module);
  bind_models(module);
  bind_fuzzing(module);
}
