#pragma once

#include <gtest/gtest.h>

#include <map>

#include "ir/text/elaborate.h"
#include "ir/text/forms.h"
#include "ir/text/text.h"
#include "rules/engine/rewriter.h"
#include "rules/engine/shipped.h"

namespace tenet {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name
inline void PrintTo(UOp node, std::ostream* out) { *out << print_expression(node); }

namespace testing {

/// A graph in which some names stand for leaves.
class Sandbox {
 public:
  Sandbox() {
    for (const auto& [name, text] : std::initializer_list<std::pair<const char*, const char*>>{
             {"i", "range(0, 8)"},
             {"j", "range(1, 64)"},
             {"k", "range(2, 3)"},
             {"once", "range(3, 1)"},
             {"never", "range(4, 0)"},
             {"x", R"(var("x", index, -inf, inf))"},
             {"y", R"(var("y", index, -inf, inf))"},
             {"n", R"(var("n", i32, -inf, inf))"},
             {"m", R"(var("m", i32, -inf, inf))"},
             {"u", R"(var("u", u8, -inf, inf))"},
         }) {
      names_[name] = node(text);
    }
    for (const auto& param : std::initializer_list<ParamArg>{{"p", DType::Bool},
                                                             {"q", DType::Bool},
                                                             {"a", DType::F32},
                                                             {"b", DType::F32},
                                                             {"h", DType::F16},
                                                             {"t", DType::F32, {2, 3}},
                                                             {"v", DType::I32, {4}}}) {
      names_[param.name] = graph.make(Op::Param, {}, param);
    }
  }

  /// The node for an expression in the text form. Bare literals are `index` unless `type` says otherwise.
  UOp node(const std::string& text, DType type = DType::Index) {
    const auto read_size = [](const Expr& size) {
      return static_cast<int64_t>(literal_value(size, DType::I64).as_int());
    };
    const Resolver resolve = [&](const Expr& form, std::optional<DType> expected) {
      return form.kind == Expr::Kind::Name ? names_.at(form.text)
                                           : text::built_in_call(graph, form, resolve, read_size, expected);
    };
    return elaborate(graph, parse_expression(split_statements({"test", text})[0]), resolve, type);
  }

  Graph graph;

 private:
  std::map<std::string, UOp> names_;
};

}  // namespace testing
}  // namespace tenet
