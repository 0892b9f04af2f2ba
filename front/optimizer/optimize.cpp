#include "front/optimizer/optimize.h"

#include <algorithm>

#include "front/optimizer/search.h"
#include "front/optimizer/trial.h"
#include "front/optimizer/writer.h"
#include "rules/engine/shipped.h"
#include "rules/language/subterms.h"
#include "support/error_context.h"
#include "support/limits.h"

namespace tenet::optimizer {
namespace {

using RuleList = std::vector<const Rule*>;

RuleList joined(std::initializer_list<RuleList> lists) {
  RuleList all;
  for (const RuleList& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

bool matches_transposed(const Rule* rule) {
  return std::ranges::any_of(rule->instances(), [](const RuleInstance& instance) {
    return contains(instance.pattern, [](const Term& term) {
      return term.callee != nullptr && term.callee->name == "transposed";
    });
  });
}

/// Users' rules run apart, so that Tenet's neither hide their patterns nor undo them without end. Layers are
/// found before scales move into weights, which would take the scales within a layer out of it.
std::vector<SearchStage> stages_for(const Options& options, MathMode math) {
  const auto graph = [](std::initializer_list<std::string_view> tables) {
    return shipped_tables(tables, graph_rules());
  };
  std::vector<SearchStage> stages;
  const auto add = [&](RuleList rules, bool unfolds_norms) {
    std::erase_if(rules,
                  [&](const Rule* rule) { return std::ranges::count(options.disabled_rules, rule) != 0; });
    stages.push_back({std::move(rules), options.extra_rules, granted_by(math), unfolds_norms});
  };
  const RuleList own = joined({options.extra_rules, shipped_tables({"movement"}), graph({"broadcasts"})});
  if (!options.extra_rules.empty()) add(own, false);
  if (std::ranges::any_of(options.extra_rules, matches_transposed))
    add(joined({own, graph({"as_transposed"})}), false);
  const RuleList common = joined({shipped_tables({"movement", "algebra", "logic", "cast", "power"}),
                                  graph({"as_permute", "broadcasts", "constants_last"}),
                                  addresses_of(neighbour_rules()), graph({"transposes", "operators"})});
  add(common, true);
  add(joined({common, graph({"weights"})}), true);
  return stages;
}

PromisedSizes promised_sizes(const ::onnx::ModelProto& model, const Options& options) {
  PromisedSizes promised(options.sizes.begin(), options.sizes.end());
  // The variable's own name must differ from that of every size that the optimiser makes.
  for (const auto& [name, least, greatest] : options.ranges)
    promised.emplace(name, Size(SizeVar{fmt::format("{:?}", name), least, greatest}));
  std::set<std::string> declared;
  for (const auto& input : model.graph().input()) {
    for (const auto& dimension : input.type().tensor_type().shape().dim())
      declared.insert(dimension.dim_param());
  }
  for (const auto& [name, size] : promised) {
    if (name.empty() || !declared.contains(name)) fail("the model has no dimension {:?}", name);
  }
  return promised;
}

/// The model's graph after every stage.
class Optimized {
 public:
  Optimized(const ModelFile& file, const Options& options, MathMode math)
      : importer_(graph_, onnx::default_opset(file.proto)) {
    read_network(file, promised_sizes(file.proto, options), importer_, network_);
    for (const SearchStage& stage : stages_for(options, math)) improve(network_, importer_, stage, changes_);
  }

  const Changes& changes() const { return changes_; }
  int64_t node_count() const { return std::ssize(network_.steps()); }
  void write_into(::onnx::ModelProto& model) { write_network(network_, importer_, model); }

 private:
  Graph graph_;
  NodeImporter importer_;
  Network network_;
  Changes changes_;
};

std::map<std::string, int64_t> operators_in(const ::onnx::ModelProto& model) {
  std::map<std::string, int64_t> counts;
  for (const ::onnx::NodeProto& node : model.graph().node())
    ++counts[onnx::is_default_domain(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type()];
  return counts;
}

ModelFile parsed(const ModelSource& source) {
  const auto* path = std::get_if<std::string>(&source);
  if (path == nullptr) return {onnx::parse_model(std::get<std::string_view>(source))};
  return {onnx::parse_model_file(*path), *path};
}

void rewrite(ModelFile& file, const Options& options, Report& report) {
  if (file.proto.training_info_size() > 0) fail("it holds a training graph, which may use any of its values");
  onnx::for_each_tensor(file.proto, [&](const ::onnx::TensorProto& tensor) {
    if (tensor.data_location() == ::onnx::TensorProto::EXTERNAL)
      file.data_files.insert(onnx::external_data_of(tensor, file.path).path);
  });
  report.operators_before = operators_in(file.proto);
  if (options.math != MathMode::Fast) {
    const Optimized looser(file, options, MathMode::Fast);
    report.looser_rules = looser.changes().rules;
    report.looser_saving = -looser.node_count();
  }
  Optimized result(file, options, options.math);
  report.changes = result.changes();
  if (options.math != MathMode::Fast) report.looser_saving += result.node_count();
  std::erase_if(report.looser_rules, [&](const auto& rule) {
    return report.looser_saving <= 0 || report.changes.rules.contains(rule.first);
  });
  result.write_into(file.proto);
  report.operators_after = operators_in(file.proto);
}

}  // namespace

Report optimize(const ModelSource& source, const std::string& output, const Options& options) {
  Report report;
  const auto* path = std::get_if<std::string>(&source);
  ModelFile file = in_context(path != nullptr ? *path : "the model", [&] {
    ModelFile read = parsed(source);
    ::onnx::ModelProto original = options.checks ? read.proto : ::onnx::ModelProto();
    rewrite(read, options, report);
    SizeValues sizes = options.sizes;
    for (const auto& [name, least, greatest] : options.ranges) sizes[name] = std::min(least + 1, greatest);
    if (options.checks)
      report.trial = try_both(std::move(original), read.proto, read.path, sizes, report.changes.may_round);
    return read;
  });
  if (report.trial && report.trial->outcome == Trial::Outcome::Differs) return report;
  if (!output.empty()) {
    save_model(std::move(file), output);
  } else if (!file.data_files.empty() || file.proto.ByteSizeLong() > kMaxProtoBytes) {
    fail(
        "the model keeps its weights in other files, or is too large for one, so it needs a path to be "
        "written to");
  } else {
    report.bytes = file.proto.SerializeAsString();
  }
  return report;
}

}  // namespace tenet::optimizer
