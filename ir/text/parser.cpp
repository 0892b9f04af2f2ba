// The statements of a `.tenet` file.

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "ir/build.h"
#include "ir/evaluator.h"
#include "ir/function.h"
#include "ir/spec.h"
#include "ir/suggest.h"
#include "ir/text.h"
#include "ir/text/constants.h"
#include "ir/text/forms.h"
#include "ir/text/words.h"
#include "ir/traverse.h"

namespace tenet {
namespace text {
namespace {

using Kind = Expr::Kind;

constexpr size_t kMostErrors = 100;

/// Abandons a statement that uses a name whose definition has already been reported as wrong.
struct FollowOnError : std::exception {};

class Parser {
 public:
  Parser(Graph& graph, std::vector<DeclaredInput>* inputs) : graph_(graph), inputs_(inputs) {}

  UOp parse(SourceFile file) {
    const std::string path = file.name;
    Names errors;
    for (Tokens& tokens : split_statements(std::move(file))) {
      defining_.reset();
      try {
        located(tokens.peek().where, [&] { statement(tokens); });
        defining_.reset();
      } catch (const LocatedError& error) {
        errors.emplace_back(error.what());
      } catch (const FollowOnError&) {
        if (errors.empty()) throw;
      }
      if (defining_) broken_.insert(*defining_);
      if (errors.size() == kMostErrors) break;
      ++statements_;
    }
    if (!errors.empty()) fail("{}", fmt::join(errors, "\n"));
    if (root_) return root_;
    if (outputs_.empty()) fail("{}:1:1: error: the program has no `output`", path);
    return graph_.make(Op::Sink, outputs_, output_names_);
  }

 private:
  void statement(Tokens& tokens) {
    if (root_) fail("nothing may follow the program's `{}`", root_.op());
    if (tokens.at("=", 1)) {
      bind(tokens, new_name(tokens));
    } else if (tokens.accept("input")) {
      input(tokens);
    } else if (tokens.accept("output")) {
      output(tokens);
    } else if (tokens.at("fn")) {
      defining_ = tokens.peek(1).text;
      functions_.define(tokens);
    } else if (tokens.accept("tenet")) {
      version(tokens);
    } else if (tokens.accept("stage")) {
      stage(tokens);
    } else if (stage_ != Stage::Tensor && outputs_.empty() && (tokens.at("sink") || tokens.at("linear"))) {
      root_ = tokens.at(":", 1) ? linear(tokens) : value(tokens);
    } else {
      tokens.fail_expecting("`input`, `output`, `fn` or `name = ...`");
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
    if (!names_.empty()) fail("the stage must come before every definition");
    const auto* found =
        std::ranges::find_if(kStageWords, [&](std::string_view word) { return tokens.at(word); });
    if (found == kStageWords.end())
      tokens.fail_expecting(fmt::format("one of {}", fmt::join(kStageWords, ", ")));
    tokens.next();
    stage_ = static_cast<Stage>(found - kStageWords.begin());
  }

  void input(Tokens& tokens) {
    const Token& name = new_name(tokens);
    if (!input_names_.insert(name.text).second)
      fail_at(name.where, "there is already an input `{}`", name.text);
    tokens.expect(":");
    const Expr written = parse_expression(tokens);
    const TensorType type = tensor_type(written);
    if (type.dtype == DType::Index && stage_ == Stage::Tensor)
      fail_at(written.where, "an input needs a machine type, such as i64");
    DeclaredInput declared{graph_.make(Op::Param, {}, ParamArg{name.text, type.dtype, type.shape})};
    if (tokens.accept("=")) declared.default_value = default_value(tokens, type);
    names_[name.text] = declared.param;
    if (inputs_ != nullptr) inputs_->push_back(std::move(declared));
  }

  Array default_value(Tokens& tokens, const TensorType& type) {
    const Location where = tokens.peek().where;
    const UOp node = value(tokens, type.dtype);
    if (type_of(node) != type) fail_at(where, "expected {}, found {}", type, type_of(node));
    if (!find_all(node, Op::Param).empty()) fail_at(where, "a default value cannot use an input");
    return evaluate_tensor(node);
  }

  void output(Tokens& tokens) {
    const Token& name = new_name(tokens);
    if (!tokens.at_end()) bind(tokens, name);
    const UOp node = lookup(name.text);
    if (!node) fail_at(name.where, "`{}` is not defined{}", name.text, suggestion_for(name.text));
    if (std::ranges::count(output_names_, name.text) != 0) {
      fail_at(name.where, "there is already an output `{}`", name.text);
    }
    outputs_.push_back(node);
    output_names_.push_back(name.text);
  }

  /// Each entry lists the nodes that its expression adds, sources first.
  UOp linear(Tokens& tokens) {
    tokens.expect("linear");
    tokens.expect(":");
    UOps order;
    std::unordered_set<UOp> listed;
    while (!tokens.at_end()) {
      const UOp entry = tokens.at("=", 1) ? bind(tokens, new_name(tokens)) : value(tokens);
      tokens.accept(",");
      for (const UOp node : toposort(entry, [&](UOp next) { return listed.insert(next).second; })) {
        order.push_back(node);
      }
    }
    return graph_.make(Op::Linear, order);
  }

  const Token& new_name(Tokens& tokens) {
    const Token& name = tokens.peek();
    if (name.kind == Token::Kind::Name && std::ranges::count(kReservedWords, name.text) != 0) {
      fail_at(name.where, "`{0}` is a reserved word; as a name it is written \"{0}\"", name.text);
    }
    if (name.kind != Token::Kind::Name && name.kind != Token::Kind::String) tokens.fail_expecting("a name");
    defining_ = name.text;
    return tokens.next();
  }

  UOp bind(Tokens& tokens, const Token& name) {
    tokens.expect("=");
    const UOp node = value(tokens);
    broken_.erase(name.text);
    return names_[name.text] = node;
  }

  UOp value(Tokens& tokens, std::optional<DType> expected = std::nullopt) {
    const Expr expr = parse_expression(tokens);
    if (stage_ == Stage::Tensor) check_tensor_forms(expr);
    return elaborate(graph_, expr, resolver_, expected);
  }

  static void check_tensor_forms(const Expr& expr) {
    if (expr.kind == Kind::Subscript && !dtype_named(expr.text)) {
      fail_at(expr.where, "a tensor has no subscripts; take part of it with `shrink` or `gather`");
    }
    if ((expr.kind == Kind::Call || expr.kind == Kind::Subscript) && expr.text == name_of(DType::Index)) {
      fail_at(expr.where, "a tensor needs a machine type, such as i64");
    }
    const std::optional<Op> op = expr.kind == Kind::Call ? op_named(expr.text) : std::nullopt;
    if (op && !is_tensor_op(*op)) fail_at(expr.where, "`{}` has no place in a tensor program", expr.text);
    for (const Expr& operand : expr.operands) check_tensor_forms(operand);
  }

  UOp lookup(const std::string& name) const {
    if (broken_.contains(name)) throw FollowOnError();
    const auto found = names_.find(name);
    return found == names_.end() ? UOp() : found->second;
  }

  std::string suggestion_for(std::string_view word) const {
    std::vector<std::string_view> known;
    known.reserve(names_.size());
    for (const auto& [name, node] : names_) known.emplace_back(name);
    std::ranges::sort(known);
    return did_you_mean(word, known);
  }

  UOp resolve(const Expr& form, std::optional<DType> expected) {
    switch (form.kind) {
      case Kind::Name:
      case Kind::String: {
        const UOp node = lookup(form.text);
        if (!node) fail("`{}` is not defined{}", form.text, suggestion_for(form.text));
        return node;
      }
      case Kind::List: return list(form, is_untyped(form) ? expected : DType::Bool);
      case Kind::Subscript: return subscript(form);
      case Kind::Call: {
        if (functions_.is_call(form)) return functions_.call(graph_, form, resolver_, 1, expected)[0];
        const UOp node = built_in_call(graph_, form, resolver_, expected);
        if (!node && broken_.contains(form.text)) throw FollowOnError();
        return node;
      }
      default: return {};
    }
  }

  UOp list(const Expr& form, std::optional<DType> type) {
    if (!type) fail("nothing gives this list a type; name one, as in f32([1, 2])");
    return graph_.make(Op::Data, {}, array_from_lists(form, *type));
  }

  UOp subscript(const Expr& form) {
    if (stage_ == Stage::Tensor) fail("expected a value, found a type");
    const UOp buffer = lookup(form.text);
    if (!buffer) return {};
    UOps indices;
    for (const Expr& index : form.operands)
      indices.push_back(elaborate(graph_, index, resolver_, DType::Index));
    return element(buffer, indices);
  }

  Graph& graph_;
  std::vector<DeclaredInput>* inputs_;
  const Resolver resolver_ = std::bind_front(&Parser::resolve, this);
  Stage stage_ = Stage::Tensor;
  size_t statements_ = 0;
  Functions functions_;
  std::unordered_map<std::string, UOp> names_;
  std::set<std::string> input_names_;
  std::optional<std::string> defining_;  ///< the name that the current statement is about to bind
  std::set<std::string> broken_;         ///< names whose statements failed
  UOps outputs_;
  Names output_names_;
  UOp root_;  ///< of a kernel or a linear program
};

}  // namespace
}  // namespace text

UOp parse_program(Graph& graph, SourceFile file, std::vector<DeclaredInput>* inputs) {
  return text::Parser(graph, inputs).parse(std::move(file));
}

}  // namespace tenet
