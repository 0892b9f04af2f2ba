// The statements of a `.tenet` file.

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"
#include "ir/program/tensor_program.h"
#include "ir/text/fn_statements.h"
#include "ir/text/text.h"
#include "ir/text/words.h"
#include "support/error_context.h"
#include "support/limits.h"

namespace tenet {
namespace text {
namespace {

int64_t parse_count(Tokens& tokens) {
  if (tokens.peek().kind != Token::Kind::Number) tokens.fail_expecting("a number of 0 or more");
  const Token& number = tokens.next();
  const Expr literal{.kind = Expr::Kind::Literal, .where = number.where, .text = number.text};
  return static_cast<int64_t>(literal_value(literal, DType::I64).as_int());
}

std::string parse_message(Tokens& tokens) {
  tokens.expect(",");
  if (tokens.peek().kind != Token::Kind::String) tokens.fail_expecting("a message in quotes");
  return tokens.next().text;
}

class Parser {
 public:
  explicit Parser(Graph& graph) : graph_(graph) {}

  TensorProgram parse(SourceFile file) && {
    const std::string path = file.name;
    Names errors;
    for (Tokens& tokens : split_statements(std::move(file))) {
      bool failed = true;
      try {
        located(tokens.peek().where, [&] { statement(tokens); });
        failed = false;
      } catch (const LocatedError& error) {
        errors.emplace_back(error.what());
      } catch (const FollowOnError&) {
        if (errors.empty()) throw;
      }
      scope_.end_statement(failed);
      if (failed && defining_) file_.broken.insert(*defining_);
      defining_.reset();
      if (errors.size() == kMaxErrors) break;
      ++statements_;
    }
    if (!errors.empty()) fail("{}", fmt::join(errors, "\n"));
    if (root_) return {root_, std::move(inputs_), std::move(checks_)};
    for (const auto& [param, where] : states_)
      located(where, [this, state = param] { output_final_value(state); });
    if (outputs_.empty()) fail("{}:1:1: error: the program has no `output`", path);
    const ComputedSizes& sizes = scope_.computed_sizes();
    in_context(path, [&] {
      outputs_ = sizes.attached(outputs_);
      for (DataCheck& check : checks_) check.finding = sizes.attached(check.finding);
      drop_computed_dims();
    });
    return {graph_.make(Op::Sink, outputs_, output_names_), std::move(inputs_), std::move(checks_)};
  }

 private:
  /// No run gives those a value.
  void drop_computed_dims() {
    const auto is_computed = [&](const SizeVar& dim) {
      return scope_.computed_sizes().defines(dim) ||
             std::ranges::any_of(file_.tensor_functions,
                                 [&](const auto& entry) { return entry.second.computed_sizes.defines(dim); });
    };
    std::erase_if(inputs_, [&](const DeclaredInput& input) {
      const std::vector<SizeVar> dims = size_variables(input.param);
      const auto dim = std::ranges::find_if(dims, is_computed);
      if (dim == dims.end()) return false;
      if (!input.is_dim())
        fail("the size `{}` is computed, so the input `{}` cannot have it", dim->name, input.name());
      if (input.default_value) fail("the size `{}` is computed, so it cannot have a default", dim->name);
      return true;
    });
  }

  void statement(Tokens& tokens) {
    if (root_) fail("nothing may follow the program's `{}`", root_.op());
    if (tokens.at("=", 1) || tokens.at(",", 1)) {
      scope_.binding(tokens);
    } else if (tokens.at("input") || tokens.at("state")) {
      input(tokens);
    } else if (tokens.accept("dim")) {
      dim(tokens);
    } else if (tokens.accept("assign")) {
      scope_.assignment(tokens);
    } else if (file_.stage == Stage::Tensor && tokens.accept("size")) {
      scope_.computed_size(tokens);
    } else if (tokens.accept("check")) {
      check(tokens);
    } else if (tokens.accept("output")) {
      output(tokens);
    } else if (tokens.at("fn")) {
      function(tokens);
    } else if (tokens.accept("tenet")) {
      version(tokens);
    } else if (tokens.accept("stage")) {
      stage(tokens);
    } else if (file_.stage != Stage::Tensor && outputs_.empty() &&
               (tokens.at("sink") || tokens.at("linear"))) {
      root_ = tokens.at(":", 1) ? linear(tokens) : scope_.value(parse_flat_expression(tokens));
    } else {
      tokens.fail_expecting(
          "`input`, `output`, `state`, `dim`, `size`, `assign`, `check`, `fn` or `name = ...`");
    }
    tokens.expect_end();
  }

  void version(Tokens& tokens) const {
    if (statements_ > 0) fail("the version must be the first statement");
    if (tokens.peek().kind != Token::Kind::Number) tokens.fail_expecting("a version number");
    const Token& number = tokens.next();
    if (number.text != kFormatVersion) {
      fail_at(number.where, "this is version {} of the format, and Tenet reads version {}", number.text,
              kFormatVersion);
    }
  }

  void stage(Tokens& tokens) {
    if (!scope_.is_empty() || !file_.dims.empty()) fail("the stage must come before every definition");
    const auto* found =
        std::ranges::find_if(kStageWords, [&](std::string_view word) { return tokens.at(word); });
    if (found == kStageWords.end())
      tokens.fail_expecting(fmt::format("one of {}", fmt::join(kStageWords, ", ")));
    tokens.next();
    file_.stage = static_cast<Stage>(found - kStageWords.begin());
  }

  void function(Tokens& tokens) {
    const Token& name = tokens.peek(1);
    defining_ = name.text;
    if (defines_tensor_function(tokens)) return define_tensor_function(graph_, file_, tokens);
    if (file_.tensor_functions.contains(name.text)) fail_at(name.where, "`{}` is already defined", name.text);
    elementwise_functions_.define(tokens);
  }

  void dim(Tokens& tokens) {
    const Token& name = scope_.new_name(tokens);
    defining_ = name.text;
    if (scope_.lookup(name.text)) fail_at(name.where, "`{}` is already defined", name.text);
    tokens.expect(":");
    SizeVar variable{name.text, parse_count(tokens)};
    tokens.expect("..");
    variable.greatest = parse_count(tokens);
    const Size size(variable);
    DeclaredInput declared{size_node(graph_, size, DType::I64)};
    if (tokens.accept("=")) declared.default_value = size_entry(size.at({{name.text, parse_count(tokens)}}));
    file_.dims.emplace(name.text, variable);
    inputs_.push_back(std::move(declared));
  }

  void input(Tokens& tokens) {
    const bool is_state = tokens.next().text == "state";
    const Token& name = scope_.new_name(tokens);
    if (!input_names_.insert(name.text).second)
      fail_at(name.where, "there is already an input `{}`", name.text);
    tokens.expect(":");
    const Expr written = parse_flat_expression(tokens);
    const TensorType type = scope_.type(written);
    if (type.dtype == DType::Index && file_.stage == Stage::Tensor)
      fail_at(written.where, "an input needs a machine type, such as i64");
    DeclaredInput declared{make_param(graph_, name.text, type, is_state)};
    if (tokens.accept("=")) declared.default_value = default_value(tokens, type);
    scope_.bind(name.text, declared.param);
    if (is_state) states_.emplace_back(declared.param, name.where);
    inputs_.push_back(std::move(declared));
  }

  Array default_value(Tokens& tokens, const TensorType& type) {
    const Location where = tokens.peek().where;
    const UOp node = scope_.value(parse_flat_expression(tokens), type.dtype);
    if (!could_fit(type, type_of(node))) fail_at(where, "expected {}, found {}", type, type_of(node));
    if (!find_all(node, Op::Param).empty()) fail_at(where, "a default value cannot use an input");
    if (!size_variables(node).empty()) fail_at(where, "a default value cannot use a dim");
    return evaluate_tensor(node);
  }

  void check(Tokens& tokens) {
    if (file_.stage != Stage::Tensor) fail("only a tensor program can have a `check`");
    const Location where = tokens.peek().where;
    Requirement requirement{scope_.value(parse_flat_expression(tokens)), graph_.constant(DType::I64, 0)};
    if (requirement.holds.dtype() != DType::Bool)
      fail_at(where, "a check needs bools, not {}; compare it, as in `x != 0`", requirement.holds.dtype());
    DataCheck check{.opening = parse_message(tokens)};
    check.shows_value = tokens.accept(",");
    if (check.shows_value) {
      const Expr shown = parse_flat_expression(tokens);
      requirement.values = scope_.value(shown, DType::I64);
      if (!is_integer(requirement.values.dtype()))
        fail_at(shown.where, "a check can show only integers, not {}", requirement.values.dtype());
      if (!tokens.at_end()) check.closing = parse_message(tokens);
    }
    check.finding = finding_of(requirement);
    checks_.push_back(std::move(check));
  }

  void output(Tokens& tokens) {
    const Token& name = scope_.new_name(tokens);
    const bool is_new = !tokens.at_end();
    if (is_new) tokens.expect("=");
    const UOp node = is_new ? scope_.value(parse_flat_expression(tokens))
                            : located(name.where, [&] { return scope_.defined(name.text); });
    if (!file_.dims.contains(name.text)) scope_.bind(name.text, node);
    if (std::ranges::count(output_names_, name.text) != 0) {
      fail_at(name.where, "there is already an output `{}`", name.text);
    }
    outputs_.push_back(node);
    output_names_.push_back(name.text);
  }

  /// An `output` statement for a state gives only its place among the outputs.
  void output_final_value(UOp state) {
    const std::string& name = state.arg_as<ParamArg>().name;
    const UOp last = scope_.defined(name);
    if (type_of(last) != type_of(state))
      fail("the state `{}` is {}, but its final value is {}", name, type_of(state), type_of(last));
    const size_t place = std::ranges::find(output_names_, name) - output_names_.begin();
    if (place == outputs_.size()) {
      outputs_.emplace_back();
      output_names_.push_back(name);
    }
    outputs_[place] = last;
  }

  /// Each entry lists the nodes that its expression adds, sources first.
  UOp linear(Tokens& tokens) {
    tokens.expect("linear");
    tokens.expect(":");
    UOps order;
    std::unordered_set<UOp> listed;
    while (!tokens.at_end()) {
      const UOp entry =
          tokens.at("=", 1) ? scope_.binding(tokens) : scope_.value(parse_flat_expression(tokens));
      tokens.accept(",");
      for (const UOp node : toposort(entry, [&](UOp next) { return listed.insert(next).second; })) {
        order.push_back(node);
      }
    }
    return graph_.make(Op::Linear, order);
  }

  Graph& graph_;
  std::vector<DeclaredInput> inputs_;
  std::vector<DataCheck> checks_;
  Functions elementwise_functions_;
  Definitions file_{elementwise_functions_};
  Scope scope_{graph_, file_};
  size_t statements_ = 0;
  std::set<std::string> input_names_;
  std::vector<std::pair<UOp, Location>> states_;
  /// The dim or function that the current statement is about to define.
  std::optional<std::string> defining_;
  UOps outputs_;
  Names output_names_;
  UOp root_;  ///< of a kernel or a linear program
};

}  // namespace
}  // namespace text

std::string DeclaredInput::name() const {
  return is_dim() ? param.arg_as<VarArg>().name : param.arg_as<ParamArg>().name;
}

TensorProgram parse_tensor_program(Graph& graph, SourceFile file) {
  return text::Parser(graph).parse(std::move(file));
}

}  // namespace tenet
