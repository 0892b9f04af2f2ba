#include "backends/c/standalone.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "backends/c/backend.h"
#include "backends/c/elementwise.h"
#include "backends/cpu/chips.h"
#include "backends/cpu/host.h"
#include "backends/program.h"
#include "ir/arithmetic.h"
#include "ir/symbolic.h"
#include "passes/codegen/linear.h"

namespace tenet {
namespace {

constexpr int64_t kValuesPerLine = 8;

constexpr std::string_view kCopyHelper = R"(
/* Copies between a row-major tensor of the shape `live` and a buffer that is laid out for `bounds`. */
static void tn_copy(unsigned char* to, const unsigned char* from, int to_bounds, int rank, const int64_t* live,
                    const int64_t* bounds, int64_t width) {
  int64_t dense = width, spread = width;
  for (int axis = 1; axis < rank; ++axis) dense *= live[axis], spread *= bounds[axis];
  if (dense * live[0] == 0) return;
  if (dense == spread) {
    memcpy(to, from, (size_t)(dense * live[0]));
    return;
  }
  for (int64_t i = 0; i < live[0]; ++i)
    tn_copy(to + i * (to_bounds ? spread : dense), from + i * (to_bounds ? dense : spread), to_bounds, rank - 1,
            live + 1, bounds + 1, width);
}
)";

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

std::string value_text(Scalar value) {
  const bool is_native = is_float(value.dtype()) && !is_half(value.dtype());
  if (is_native && value.is_nan()) return "NAN";
  if (is_native && std::isinf(value.as_double())) return value.as_double() < 0 ? "-INFINITY" : "INFINITY";
  c::Helpers unused;
  return c::literal(unused, value);
}

class Writer {
 public:
  Writer(UOp sink, std::string name, Rendering rendering)
      : sink_(sink),
        name_(std::move(name)),
        rendering_(std::move(rendering)),
        bytes_(rendering_.plan.arena_bytes) {
    for (const SizeVar& variable : size_variables(sink)) add_size(variable);
    for (const UOp param : find_all(sink, Op::Param)) add_input(param);
    int64_t scratch_bytes = 0;
    for (const auto& [kernel, program] : rendering_.programs)
      scratch_bytes = std::max(scratch_bytes, program.scratch_bytes);
    scratch_ = reserve(scratch_bytes);
    for (const UOp call : rendering_.plan.once) setting_up_ += launch(call);
    for (const UOp call : rendering_.plan.every_run) running_ += launch(call);
    for (size_t position = 0; position < sink.sources().size(); ++position) add_output(position);
  }

  std::string header() const {
    return fmt::format(R"(/* Written by Tenet. A model may be used by one thread at a time. */
#ifndef {0}_H_INCLUDED
#define {0}_H_INCLUDED

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

typedef struct {0}_model {0}_model;

/* Lays the weights out, and sets each state to zeros. Gives NULL if there is not enough memory. */
{0}_model* {0}_create(void);
void {0}_destroy({0}_model* model);

/* Tensors are in row-major order. A bool is 0 or 1, and an f16 or bf16 is its bits.
 * A state that is NULL keeps its value, and an output that is NULL is not written.
 * Gives 0 or, if a size is outside its bounds, 1, and has then changed nothing. */
int {0}_run({0}_model* model{1});

#ifdef __cplusplus
}}
#endif
#endif
)",
                       name_, parameters_);
  }

  std::string source() const {
    std::string kernels;
    for (const auto& [kernel, program] : rendering_.programs) kernels += program.source;
    return fmt::format(
        R"(/* Written by Tenet. Compile it as C11 or later, and link it with the math library. */
{8}

#include <math.h>
#include <stdlib.h>
#include <string.h>

{1}{2}{3}
{0}_model* {0}_create(void) {{
  unsigned char* const memory = calloc({4}u, 1);
  if (memory == NULL) return NULL;
{5}  return ({0}_model*)memory;
}}

void {0}_destroy({0}_model* model) {{ free(model); }}

int {0}_run({0}_model* model{6}) {{
  unsigned char* const memory = (unsigned char*)model;
  (void)memory;
{7}  return 0;
}}
)",
        name_, kernels, copies_ ? kCopyHelper : "", constants_, bytes_ + 1, setting_up_, parameters_,
        running_, fmt::format("#include \"{}.h\"", name_));
  }

 private:
  /// A model's names are data, so none reaches the code unless it has been made a plain word.
  std::string add_parameter(const std::string& type, std::string_view prefix, std::string_view name,
                            const std::string& remark) {
    std::string stem = fmt::format("{}_{}", prefix, name);
    std::ranges::replace_if(stem, std::not_fn(is_word_character), '_');
    std::string word = stem;
    for (int copy = 2; !taken_.insert(word).second; ++copy) word = fmt::format("{}_{}", stem, copy);
    parameters_ += fmt::format(",\n    {} {} /* {} */", type, word, remark);
    return word;
  }

  std::string size_text(const Size& size) const {
    Names terms;
    for (const auto& [factors, coefficient] : size.terms()) {
      Names parts = coefficient == 1 ? Names() : Names{fmt::to_string(coefficient)};
      for (const SizeVar& factor : factors) parts.push_back(sizes_.at(factor.name));
      terms.push_back(fmt::to_string(fmt::join(parts, " * ")));
    }
    if (terms.empty() || size.constant() != 0) terms.push_back(fmt::to_string(size.constant()));
    return fmt::to_string(fmt::join(terms, " + "));
  }

  std::string sizes_text(UOp tensor) const {
    Names sizes;
    for (const Size& size : tensor.sizes()) sizes.push_back(size_text(size));
    return fmt::to_string(fmt::join(sizes, ", "));
  }

  std::string type_text(UOp tensor) const {
    return fmt::format("{}[{}]", tensor.dtype(), sizes_text(tensor));
  }

  std::string reserve(int64_t bytes) {
    constexpr int64_t kAlignment = Array::kAlignment;
    return fmt::format("memory + {}", std::exchange(bytes_, bytes_ + round_up(bytes, kAlignment)));
  }

  std::string copy(const std::string& to, const std::string& from, UOp tensor, bool to_bounds) {
    if (!tensor.is_symbolic()) return fmt::format("memcpy({}, {}, {});\n", to, from, byte_count(tensor));
    copies_ = true;
    return fmt::format(
        "tn_copy((unsigned char*)({}), (const unsigned char*)({}), {:d}, {}, (const int64_t[]){{{}}}, "
        "(const int64_t[]){{{}}}, {});\n",
        to, from, to_bounds, tensor.shape().size(), sizes_text(tensor), fmt::join(tensor.shape(), ", "),
        byte_size(tensor.dtype()));
  }

  void add_size(const SizeVar& variable) {
    const auto& [name, least, greatest] = variable;
    const std::string& word = sizes_[name] =
        add_parameter("int64_t", "size", name, fmt::format("from {} to {}", least, greatest));
    running_ += fmt::format("  if ({0} < {1} || {0} > {2}) return 1;\n", word, least, greatest);
  }

  void add_input(UOp param) {
    const std::string word =
        add_parameter(fmt::format("const {}*", c::type_name(param.dtype())), is_state(param) ? "state" : "in",
                      param.arg_as<ParamArg>().name, type_text(param));
    running_ += fmt::format("  (void){};\n", word);
    if (!is_state(param) && !param.is_symbolic()) {
      places_[param] = "(unsigned char*)" + word;
      return;
    }
    const std::string& place = places_[param] = reserve(byte_count(param));
    running_ += fmt::format("  {}{}", is_state(param) ? fmt::format("if ({} != NULL) ", word) : "",
                            copy(place, word, param, true));
    if (is_state(param)) states_[param.arg_as<ParamArg>().name] = place;
  }

  void add_output(size_t position) {
    const UOp tensor = sink_[position];
    const std::string& name = sink_.arg_as<Names>()[position];
    const std::string word =
        add_parameter(fmt::format("{}*", c::type_name(tensor.dtype())), "out", name, type_text(tensor));
    const std::string place = place_of(rendering_.kernel_graph[position]);
    running_ += fmt::format("  if ({} != NULL) {}", word, copy(word, place, tensor, false));
    if (states_.contains(name) && states_.at(name) != place)
      running_ += "  " + copy(states_.at(name), place, tensor, true);
  }

  std::string add_constant(const Array& array) {
    const std::string name = fmt::format("tn_constant{}", places_.size());
    // An array cannot be empty.
    constants_ +=
        fmt::format("\nstatic const {} {}[{}] = {{", c::type_name(array.dtype()), name, array.size() + 1);
    for (int64_t i = 0; i < array.size(); ++i)
      constants_ += fmt::format("{}{},", i % kValuesPerLine == 0 ? "\n  " : " ", value_text(array.at(i)));
    constants_ += " 0};\n";
    return "(unsigned char*)" + name;
  }

  std::string place_of(UOp state) {
    const UOp buffer = storage_of(state);
    if (const auto found = places_.find(buffer); found != places_.end()) return found->second;
    const auto offset = rendering_.plan.offsets.find(buffer);
    const std::string place = buffer.op() == Op::Data ? add_constant(buffer.arg_as<Array>())
                              : offset != rendering_.plan.offsets.end()
                                  ? fmt::format("memory + {}", offset->second)
                                  : reserve(byte_count(buffer));
    return places_[buffer] = place;
  }

  /// A task beyond the live sizes does nothing, so all may be run.
  std::string launch(UOp call) {
    const ProgramSpec& program =
        std::ranges::find(rendering_.programs, call[0], &std::pair<UOp, ProgramSpec>::first)->second;
    Names arguments;
    for (const UOp state : call.sources().subspan(1)) arguments.push_back(place_of(state));
    Names values;
    for (const SizeVar& variable : program.variables) values.push_back(sizes_.at(variable.name));
    const UOp core_id = core_id_of(program.linear);
    return fmt::format(
        "  {}((unsigned char* const[]){{{}}}, {}, {}, 0, {});\n", program.name, fmt::join(arguments, ", "),
        values.empty() ? "NULL" : fmt::format("(const int64_t[]){{{}}}", fmt::join(values, ", ")), scratch_,
        core_id ? core_id.facts().hi + 1 : 1);
  }

  UOp sink_;
  std::string name_;
  Rendering rendering_;
  int64_t bytes_;  ///< of the model's one block of memory, which starts with the arena
  std::string scratch_;
  bool copies_ = false;
  std::set<std::string> taken_;
  std::map<std::string, std::string> sizes_;   ///< the parameter for each size variable
  std::map<std::string, std::string> states_;  ///< the place of each
  std::unordered_map<UOp, std::string> places_;
  std::string parameters_;
  std::string constants_;
  std::string setting_up_;
  std::string running_;
};

}  // namespace

CFiles standalone_c(UOp sink, const std::string& name, CompileOptions options) {
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, is_word_character))
    fail("{:?} cannot name a model in C; use letters, digits and `_`, and start with a letter", name);
  if (!options.target)
    options.target =
        target_for_c(options.cpu == kHostCpu ? host_target(1) : chip_named(options.cpu).target(1));
  const Writer writer(sink, name, render(sink, CRenderer(CRenderer::Linkage::Internal), options));
  return {writer.header(), writer.source()};
}

}  // namespace tenet
