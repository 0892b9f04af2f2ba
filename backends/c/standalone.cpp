#include "backends/c/standalone.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "backends/c/backend.h"
#include "backends/c/elementwise.h"
#include "backends/c/standalone_body.h"
#include "backends/runtime/chips.h"
#include "backends/runtime/host.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

/// C promises string literals of only a few thousand bytes.
constexpr size_t kLongestMessagePart = 1000;
constexpr int64_t kMessageBytes = 2 * kLongestMessagePart + 32;

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

/// The caller's rounding mode or flush-to-zero would change the results.
std::string in_default_environment(const std::string& statements) {
  if (statements.empty()) return "";
  return "  fenv_t callers;\n  fegetenv(&callers);\n  fesetenv(FE_DFL_ENV);\n" + statements +
         "  fesetenv(&callers);\n";
}

/// A model's words are data, so any byte that could mean something to a C compiler is escaped.
std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text.substr(0, kLongestMessagePart)) {
    const bool is_plain = is_word_character(c) ||
                          std::string_view(" .,:;`-").find(static_cast<char>(c)) != std::string_view::npos;
    literal += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return literal + '"';
}

class Writer {
 public:
  Writer(const TensorProgram& program, std::string name, const CompileOptions& options)
      : sink_(program.sink), name_(std::move(name)), message_(body_.reserve(kMessageBytes)) {
    const std::vector<DeclaredInput> inputs = all_inputs(program);
    const UOp whole = with_findings(sink_, program.checks);
    const UOps used = find_all(whole, Op::Param);
    used_.insert(used.begin(), used.end());
    for (const DeclaredInput& input : inputs) {
      if (input.is_dim()) add_size(size_variables(input.param)[0]);
    }
    for (const DeclaredInput& input : inputs) {
      if (!input.is_dim()) add_input(input);
    }
    const Names results = body_.add_program(whole, places_, options);
    const std::string scratch =
        fmt::format("  unsigned char* const scratch = {};\n", body_.reserve(body_.scratch_bytes()));
    const auto calling = [&](const std::string& statements) {
      return statements.empty() ? "" : scratch + in_default_environment(statements);
    };
    setting_up_ += calling(body_.once());
    running_ += calling(body_.every_run());
    const size_t count = sink_.sources().size();
    for (size_t i = 0; i < program.checks.size(); ++i) add_check(program.checks[i], results[count + i]);
    for (size_t position = 0; position < count; ++position) add_output(position, results[position]);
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

/* Lays the weights out, and sets each state to its default, or else to zeros.
 * Gives NULL if there is not enough memory. */
{0}_model* {0}_create(void);
void {0}_destroy({0}_model* model);

/* Tensors are in row-major order. A bool is 0 or 1, and an f16 or bf16 is its bits.
 * An optional input that is NULL takes its default, a state that is NULL keeps its value,
 * and an output that is NULL is not written.
 * Where the data decides an output's shape, give it room for the largest, and read the shape that follows it.
 * Gives 0 for success.
 * Gives 1 if a size is outside its bounds or does not suit a default, and has then changed nothing.
 * Gives 2 if the data fails one of the model's checks, as an index that is out of range does,
 * and has then written no output and advanced no state. */
int {0}_run({0}_model* model{1});

/* Why the last run failed, or "". The text lasts until the next run. */
const char* {0}_error(const {0}_model* model);

#ifdef __cplusplus
}}
#endif
#endif
)",
                       name_, parameters_);
  }

  std::string source() const {
    return fmt::format(
        R"(/* Written by Tenet. Compile it as C11 or later, and link it with the math library. */
{7}

#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

{1}{2}
{0}_model* {0}_create(void) {{
  unsigned char* const memory = calloc({3}u, 1);
  if (memory == NULL) return NULL;
{4}  return ({0}_model*)memory;
}}

void {0}_destroy({0}_model* model) {{ free(model); }}

int {0}_run({0}_model* model{5}) {{
  unsigned char* const memory = (unsigned char*)model;
  char* const message = (char*)({8});
  message[0] = 0;
{9}{6}  return 0;
}}

const char* {0}_error(const {0}_model* model) {{
  const char* const memory = (const char*)model;
  return {8};
}}
)",
        name_, body_.kernels(), body_.constants(), body_.bytes() + 1, setting_up_, parameters_, running_,
        fmt::format("#include \"{}.h\"", name_), message_, admitting_);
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

  std::string sizes_text(UOp tensor) const {
    Names sizes;
    for (const Size& size : tensor.sizes()) sizes.push_back(body_.size_text(size));
    return fmt::to_string(fmt::join(sizes, ", "));
  }

  std::string type_text(UOp tensor) const {
    return fmt::format("{}[{}]", tensor.dtype(), sizes_text(tensor));
  }

  /// Code that ends the run where `condition` holds. Without a `value`, the message is just `opening`.
  static std::string failure(int status, const std::string& condition, std::string_view opening,
                             const std::string& value = "", std::string_view closing = "") {
    const std::string arguments = value.empty() ? fmt::format(R"("%s", {})", c_string(opening))
                                                : fmt::format(R"("%s%lld%s", {}, (long long){}, {})",
                                                              c_string(opening), value, c_string(closing));
    return fmt::format("  if ({}) {{\n    snprintf(message, {}, {});\n    return {};\n  }}\n", condition,
                       kMessageBytes, arguments, status);
  }

  void add_size(const SizeVar& variable) {
    const auto& [name, least, greatest] = variable;
    const std::string bounds = fmt::format("from {} to {}", least, greatest);
    const std::string word = add_parameter("int64_t", "size", name, bounds);
    dims_.insert(name);
    body_.name_size(name, word);
    admitting_ += failure(1, fmt::format("{0} < {1} || {0} > {2}", word, least, greatest),
                          fmt::format("the size `{}` is ", name), word, ", but it must be " + bounds);
  }

  void add_input(const DeclaredInput& input) {
    const UOp param = input.param;
    const bool is_used = used_.contains(param);
    const std::string word = add_parameter(
        fmt::format("const {}*", c::type_name(param.dtype())), is_state(param) ? "state" : "in", input.name(),
        type_text(param) + (!is_used                                  ? ", unused"
                            : input.default_value && !is_state(param) ? ", optional"
                                                                      : ""));
    running_ += fmt::format("  (void){};\n", word);
    if (!is_used) return;
    if (is_state(param)) return add_state(input, word);
    if (input.default_value) add_default(input, word);
    if (!param.is_symbolic()) {
      places_[input.name()] = "(unsigned char*)" + word;
      return;
    }
    const std::string& place = places_[input.name()] = body_.reserve(byte_count(param));
    running_ += "  " + body_.copy_text(place, word, type_of(param)) + "\n";
  }

  void add_default(const DeclaredInput& input, const std::string& word) {
    const Sizes sizes = input.param.sizes();
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (sizes[axis].is_fixed()) continue;
      admitting_ += failure(1,
                            fmt::format("{} == NULL && {} != {}", word, body_.size_text(sizes[axis]),
                                        input.default_value->shape()[axis]),
                            fmt::format("the default of `{}` is {}, which does not fit these sizes",
                                        input.name(), type_of(*input.default_value)));
    }
    running_ += fmt::format("  if ({0} == NULL) {0} = (const void*){1};\n", word,
                            body_.add_constant(*input.default_value));
  }

  void add_state(const DeclaredInput& state, const std::string& word) {
    const std::string& place = states_[state.name()] = places_[state.name()] =
        body_.reserve(byte_count(state.param));
    if (state.default_value)
      setting_up_ += "  " +
                     body_.copy_text(place, body_.add_constant(*state.default_value), type_of(state.param)) +
                     "\n";
    running_ +=
        fmt::format("  if ({} != NULL) {}", word, body_.copy_text(place, word, type_of(state.param)) + "\n");
  }

  void add_check(const DataCheck& check, const std::string& place) {
    const std::string finding = fmt::format("*(const int64_t*)({})", place);
    running_ +=
        failure(2, finding + " != INT64_MIN", check.opening, check.shows_value ? finding : "", check.closing);
  }

  void add_output(size_t position, const std::string& place) {
    const UOp tensor = sink_[position];
    const std::string& name = sink_.arg_as<Names>()[position];
    const bool is_computed = std::ranges::any_of(tensor.sizes(), [&](const Size& size) {
      return std::ranges::any_of(size.variables(), [&](const SizeVar& x) { return !dims_.contains(x.name); });
    });
    const std::string word =
        add_parameter(fmt::format("{}*", c::type_name(tensor.dtype())), "out", name,
                      is_computed ? fmt::format("at most {}{}", tensor.dtype(), to_string(tensor.shape()))
                                  : type_text(tensor));
    running_ +=
        fmt::format("  if ({} != NULL) {}", word, body_.copy_text(word, place, type_of(tensor)) + "\n");
    if (is_computed) {
      const std::string shape =
          add_parameter("int64_t*", "shape", name, fmt::format("i64[{}]", tensor.shape().size()));
      running_ += fmt::format("  if ({0} != NULL) memcpy({0}, (const int64_t[]){{{1}}}, {2});\n", shape,
                              sizes_text(tensor), sizeof(int64_t) * tensor.shape().size());
    }
    if (states_.contains(name) && states_.at(name) != place)
      running_ += "  " + body_.copy_text(states_.at(name), place, type_of(tensor)) + "\n";
  }

  UOp sink_;
  std::string name_;
  c::StandaloneBody body_;
  std::string message_;
  std::unordered_set<UOp> used_;
  std::set<std::string> taken_ = {"size_t"};  ///< which a dim called `t` would hide
  std::set<std::string> dims_;
  c::StandaloneBody::Places places_;  ///< of the inputs
  c::StandaloneBody::Places states_;
  std::string parameters_;
  std::string setting_up_;
  std::string admitting_;  ///< the tests that come before a run changes anything
  std::string running_;
};

}  // namespace

CFiles standalone_c(const TensorProgram& program, const std::string& name, CompileOptions options) {
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, is_word_character))
    fail("{:?} cannot name a model in C; use letters, digits and `_`, and start with a letter", name);
  if (!options.target)
    options.target =
        target_for_c(options.cpu == kHostCpu ? host_target(1) : chip_named(options.cpu).target(1));
  const Writer writer(program, name, options);
  return {writer.header(), writer.source()};
}

}  // namespace tenet
