#include "front/onnx/import.h"

#include <gmock/gmock.h>

#include <random>

#include "front/onnx/operator.h"
#include "ir/analysis/spec.h"
#include "ir/eval/evaluator.h"
#include "tests/support/effort.h"

namespace tenet::testing {
namespace {

using onnx::Model;
using ::testing::AllOf;
using ::testing::HasSubstr;
using Dimensions = std::vector<Dimension>;

Array ints(const Ints& values) {
  Array array(DType::I64, {std::ssize(values)});
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_int(DType::I64, values[i]));
  return array;
}

Array floats(const Shape& shape) { return {DType::F32, shape}; }

/// y = a + b, over a named number of rows.
Model addition() {
  return {.opset = 20,
          .inputs = {{"a", DType::F32, Dimensions{"rows", 3}}, {"b", DType::F32, Dimensions{"rows", ""}}},
          .nodes = {{"Add", {"a", "b"}, {"y"}, {}, "adder"}},
          .outputs = {"y"}};
}

Shape result_shape(const Model& model, const Bindings& bindings) {
  Graph graph;
  return import_model(graph, model, bindings).sink[0].shape();
}

std::string complaint(const Model& model, const Bindings& bindings) {
  try {
    return "imported, giving " + to_string(result_shape(model, bindings));
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(Binding, TakesNamedDimensionsFromInputsOrSizes) {
  Model model = addition();
  EXPECT_EQ(result_shape(model, {{{"a", floats({5, 3})}, {"b", floats({5, 1})}}}), (Shape{5, 3}));
  EXPECT_EQ(result_shape(model, {{{"b", floats({4, 1})}}, {}, true}), (Shape{4, 3}));
  model.inputs[1].shape = Dimensions{1};
  EXPECT_EQ(result_shape(model, {{}, {{"rows", 7}}, true}), (Shape{7, 3}));
}

TEST(Binding, ShowsWhatTheModelExpects) {
  const Array good = floats({2, 3});
  const std::vector<std::pair<Bindings, std::string>> cases = {
      {{{{"a", good}}}, "input \"b\" is missing"},
      {{{{"a", good}, {"b", good}, {"c", good}}}, "no input \"c\""},
      {{{{"a", floats({2, 4})}, {"b", good}}}, "input \"a\" is f32[2, 4]"},
      {{{{"a", floats({6})}, {"b", good}}}, "input \"a\" is f32[6]"},
      {{{{"a", Array(DType::F64, {2, 3})}, {"b", good}}}, "input \"a\" is f64[2, 3]"},
      {{{{"b", good}}, {{"rows", 4}}, true}, "\"rows\" is 4 as given, but 2 in input \"b\""},
      {{{{"b", good}}, {{"columns", 4}}, true}, "no dimension \"columns\""},
      {{{}, {}, true}, "give input \"a\", or the size of its dimension \"rows\""},
      {{{}, {{"rows", 4}}, true}, "input \"b\" is missing, and its shape is not known"},
  };
  for (const auto& [bindings, expected] : cases) {
    EXPECT_THAT(complaint(addition(), bindings),
                AllOf(HasSubstr(expected), HasSubstr("expects:\n  a: f32[rows, 3]\n  b: f32[rows, ?]")));
  }
}

TEST(Binding, AnInitializerIsAnInputsDefault) {
  const Model model = {.opset = 9,
                       .inputs = {{"w", DType::I64, Dimensions{2}, true}},
                       .initializers = {{"w", ints({1, 2})}},
                       .nodes = {{"Neg", {"w"}, {"y"}}},
                       .outputs = {"y"}};
  Graph graph;
  EXPECT_TRUE(evaluate(import_model(graph, model, {}).sink, {})[0] == ints({-1, -2}));
  const Inputs inputs = {{"w", ints({3, 4})}};
  EXPECT_TRUE(evaluate(import_model(graph, model, {inputs}).sink, inputs)[0] == ints({-3, -4}));
}

TEST(Import, AShapeMayComeFromAnInputsValues) {
  const Model model = {.opset = 20,
                       .inputs = {{"n", DType::I64, Dimensions{2}}},
                       .nodes = {{"Add", {"n", "n"}, {"shape"}}, {"ConstantOfShape", {"shape"}, {"y"}}},
                       .outputs = {"y"}};
  EXPECT_EQ(result_shape(model, {{{"n", ints({1, 3})}}}), (Shape{2, 6}));
  EXPECT_THAT(complaint(model, {.shapes_suffice = true}), HasSubstr("depends on the values of input \"n\""));
}

TEST(Import, AProgramRefusesInputsThatWouldChangeASize) {
  const Model model = {.opset = 20,
                       .inputs = {{"x", DType::I64, Dimensions{3}}},
                       .nodes = {{"NonZero", {"x"}, {"y"}, {}, "find"}},
                       .outputs = {"y"}};
  Graph graph;
  const TensorProgram program = import_model(graph, model, {{{"x", ints({1, 0, 1})}}});
  const auto executable = compile_checked(program.sink, program.checks, {});
  EXPECT_TRUE(executable->run({{"x", ints({0, 5, 5})}}) == std::vector{ints({1, 2}).reshaped({1, 2})});
  EXPECT_THAT([&] { executable->run({{"x", ints({0, 0, 5})}}); },
              ::testing::ThrowsMessage<InputError>(
                  HasSubstr("node \"find\" (NonZero): it was compiled for other values")));
}

TEST(Import, SoftmaxChangedItsMeaningInOpset13) {
  Model model = {.initializers = {{"x", floats({1, 2, 4})}},
                 .nodes = {{"Softmax", {"x"}, {"y"}, {{"axis", 1}}}},
                 .outputs = {"y"}};
  for (const auto& [opset, share] : {std::pair(12, 0.125), std::pair(13, 0.5)}) {
    model.opset = opset;
    Graph graph;
    EXPECT_EQ(evaluate(import_model(graph, model, {}).sink, {})[0].at(0).as_double(), share);
  }
}

TEST(Import, OneMessageListsEverythingUnsupported) {
  Model model = addition();
  model.opset = 99;
  model.nodes = {{"Multinomial", {}, {"t"}, {}, "first"},
                 {"Multinomial", {}, {"u"}},
                 {"com.example.Add", {}, {}, {}, "custom"},
                 {"Add", {}, {}, {{"broadcast", 1}}, "old"},
                 {"Gelu", {}, {}, {{"approximate", "cubic"}}, "rough"},
                 {"Cast", {}, {}, {{"to", 8}}, "spell"},
                 {"LpPool", {}, {"values", "indices"}, {}, "pool"}};
  EXPECT_EQ(complaint(model, {}), R"(the model uses what Tenet does not support:
  opset 99 (Tenet reads opsets 1 to 29)
  Gelu with approximate = cubic, in node "rough"
  LpPool with more than one output, in node "pool"
  the attribute `broadcast` of Add, in node "old"
  the operator Multinomial, in node "first", the node that gives "u"
  the operator com.example.Add, in node "custom"
  the type STRING, in node "spell")");
}

TEST(Import, MalformedGraphsNameTheNode) {
  const std::vector<std::pair<onnx::Operation, std::string>> cases = {
      {{"Add", {"x", "y"}, {"y"}}, "nothing before it gives its input \"y\""},
      {{"Add", {"x"}, {"y"}}, "input 1 is missing"},
      {{"Add", {"x", "x", "x"}, {"y"}}, "at most 2"},
      {{"Add", {"x", "n"}, {"y"}}, "operands of one type"},
      {{"Neg", {"x"}, {"x"}}, "already defined"},
      {{"Neg", {"x"}, {}}, "no outputs"},
      {{"Concat", {"x", ""}, {"y"}, {{"axis", 0}}}, "input 1 is missing"},
      {{"Concat", {"x"}, {"y"}}, "`axis` is missing"},
      {{"Concat", {"x"}, {"y"}, {{"axis", 1.0F}}}, "wrong type"},
      {{"Reshape", {"x", "x"}, {"y"}}, "list of signed integers"},
      {{"Split", {"x"}, {"y", "z"}, {{"axis", 2}, {"split", Ints{1, 1}}}}, "cannot split"},
      {{"Conv", {"x", "x"}, {"y"}, {{"strides", Ints{0}}}}, "`strides` must be"},
      {{"Conv", {"x", "x"}, {"y"}, {{"group", 0}}}, "there must be a group"},
      {{"MaxPool", {"x"}, {"y"}, {{"kernel_shape", Ints{5}}}}, "does not fit"},
  };
  for (auto [node, expected] : cases) {
    node.name = "bad";
    const Model model = {.opset = 20,
                         .initializers = {{"x", floats({1, 1, 4})}, {"n", ints({1})}},
                         .nodes = {node},
                         .outputs = {"y"}};
    EXPECT_THAT(complaint(model, {}),
                AllOf(HasSubstr("node \"bad\" (" + node.type + "): "), HasSubstr(expected)));
  }
}

/// A node of this operator whose inputs and attributes are drawn with no regard for what it needs.
onnx::Operation random_node(const onnx::Operator& known, const Names& tensors, std::mt19937& random) {
  const auto pick = [&](const auto& options) { return options[random() % options.size()]; };
  const Ints numbers = {0, 1, 1, 1, 2, 2, 3, -1, -2, INT32_MAX, INT64_MAX, INT64_MIN};
  onnx::Operation node{.type = std::string(known.name), .outputs = {"y"}};
  for (int i = std::min<int>(known.most_inputs, 1 + random() % 5); i > 0; --i)
    node.inputs.push_back(pick(tensors));
  const std::string attributes = known.all_attributes();
  for (std::string_view rest = attributes; !rest.empty();) {
    const std::string name(rest.substr(0, rest.find_first_of(" =<")));
    rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
    const bool is_list = name.ends_with('s') || name == "perm" || name == "split" || name == "kernel_shape";
    Ints list(1 + random() % 2);
    for (int64_t& value : list) value = pick(numbers);
    if (random() % 3 == 0)
      node.attributes[name] = is_list && name != "axis" ? onnx::Attribute(list) : list[0];
  }
  return node;
}

TEST(Import, AnyNodeGivesAValidProgramOrAnInputError) {
  Model model = {.opset = 20, .outputs = {"y"}};
  for (const Array& array :
       {floats({}), floats({0}), floats({2}), floats({2, 2}), floats({2, 2, 3}), floats({1, 0, 2}),
        Array(DType::Bool, {}), Array(DType::F16, {2, 2}), ints({}), ints({0}), ints({-1}), ints({1, 2}),
        ints({INT64_MAX}), ints({INT64_MIN, INT64_MAX})}) {
    model.initializers.emplace(std::to_string(model.initializers.size()), array);
  }
  Names tensors = {""};
  for (const auto& [name, array] : model.initializers) tensors.push_back(name);

  int imported = 0;
  for (const auto& [name, known] : onnx::operators()) {
    std::seed_seq seed(name.begin(), name.end());
    std::mt19937 random(seed);
    for (int attempt = 0; attempt < effort(100, 5000); ++attempt) {
      model.nodes = {random_node(*known, tensors, random)};
      Graph graph;
      UOp sink;
      try {
        sink = import_model(graph, model, {}).sink;
      } catch (const InputError&) {
        continue;
      }
      EXPECT_NO_THROW(check_stage(sink, Stage::Tensor)) << name;
      ++imported;
    }
  }
  EXPECT_GT(imported, 1000);
}

}  // namespace
}  // namespace tenet::testing
