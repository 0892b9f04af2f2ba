#pragma once

// Describing, validating, checking, timing, comparing and optimising whole models.

#include <tenet/program.h>

namespace tenet::api {

/// An input or an output, as a model's file declares it.
struct DeclaredPort {
  std::string name;
  std::optional<DType> dtype;
  /// Each size is a number or a name, and the empty name is any size. There is none if the rank is open.
  std::optional<std::vector<std::variant<int64_t, std::string>>> shape;
  bool is_optional;
};

struct ModelInfo {
  std::optional<int64_t> opset;  ///< of an ONNX model
  std::vector<DeclaredPort> inputs;
  std::vector<DeclaredPort> outputs;
  std::vector<std::pair<std::string, Bounds>> dims;  ///< of a `.tenet` file
  SizeValues sizes;                                  ///< those at which the outputs have these shapes
  std::map<std::string, int64_t> operators;          ///< how many there are of each
  int64_t weight_tensors;
  int64_t weight_elements;
  uint64_t weight_bytes;
  std::vector<std::string> unsupported;
  std::string import_error;  ///< why a model with nothing unsupported has no output types
  std::string text;          ///< what `tenet info` prints
};

/// Describes a file, even one that Tenet cannot run. An open size that `sizes` lacks is taken as 1.
ModelInfo model_info(const std::string& path, const SizeValues& sizes = {});

/// What the solver found of the steps of one compilation.
struct Validation {
  struct Tally {
    int64_t proved = 0;
    int64_t unknown = 0;
    int64_t refuted = 0;
  };
  /// An obligation that was not proved.
  struct Finding {
    std::string kind;
    Verdict verdict;      ///< Unknown or Refuted
    std::string subject;  ///< the rule, pass, loop action or kernel
    std::string detail;
  };

  Tally total;
  std::vector<std::pair<std::string, Tally>> kinds;  ///< of obligation, as in "bounds"
  std::vector<Finding> findings;
  double seconds = 0;

  Verdict verdict() const {
    return total.refuted > 0 ? Verdict::Refuted : total.unknown > 0 ? Verdict::Unknown : Verdict::Proved;
  }
};

/// A node of an ONNX model.
struct ModelNode {
  /// Its name, or failing that its first output's. Within a function of the model, it is "CALLER/NAME".
  std::string name;
  std::string op;
};

/// The nodes that the calls of one kernel compute, wholly or in part. For each call, those that reduce come
/// first, and those that only move elements last.
struct KernelNodes {
  std::string name;
  std::vector<ModelNode> nodes;
};

/// A chance to fuse, and what became of it.
struct FusionDecision {
  std::string fusion_class;
  bool happened;
  std::string subject;
  std::string reason;
  int64_t count;
  std::vector<ModelNode> nodes = {};  ///< that the value to be fused came from
};

/// C11 that needs only the C library.
struct StandaloneC {
  std::string header;
  std::string source;
  std::optional<Validation> validation;  ///< if it was asked for. Do not use code that it refutes.
};

/// Further outputs, `NAME.grad`.
struct Gradients {
  std::string of = {};               ///< the output whose sum is taken; by default the first of a float type
  std::vector<std::string> by = {};  ///< by default each float input, apart from an ONNX model's weights
  bool takes_cotangents = false;     ///< in place of `of`: each float output gets an input `NAME.cotangent`
};

struct Binding {
  enum class Use : uint8_t {
    Run,
    Compile,  ///< an input whose shape is known may be left out
    Export,   ///< likewise; and an ONNX default stays an input, and values are read only if shapes need them
  };

  NamedTensors inputs = {};
  std::optional<Tensor> only_input = {};     ///< for the one input that has no default and is not in `inputs`
  std::optional<uint64_t> random_seed = {};  ///< with one, inputs that are not given are made up
  std::optional<Gradients> gradients = {};
  Use use = Use::Run;
  /// Is given each size that had to be assumed for a random input.
  std::function<void(const std::string& size, int64_t value)> on_assumed = {};
};

/// A model with its inputs and the options that compile it. Copies are one model, and threads take turns at
/// it, so a callback of `run` or `bench` must not use it.
class BoundModel {
 public:
  /// Throws InputError, showing what the model expects, if an input or a dimension is missing or wrong.
  static BoundModel load(const Source& source, const Binding& binding, const Options& options = {},
                         const ModelOptions& model_options = {});

  std::vector<std::string> outputs() const;
  std::vector<std::string> states() const;
  size_t quantized_products() const;
  /// What is compiled. It holds for the shapes of the inputs.
  Program program() const;

  /// The text of one stage, as for Program::emit; or for Graphviz, "dot" or "dot:STAGE".
  std::string emit(const std::string& stage) const;
  std::vector<FusionDecision> fusions() const;
  /// In the order of their first calls.
  std::vector<KernelNodes> kernels() const;
  /// Compiles it without running it, and checks each step. Throws InputError for the evaluator.
  Validation validate() const;
  /// `name` starts each public identifier, and the source includes the header as "NAME.h".
  StandaloneC to_c(const std::string& name, bool validates = false) const;

 private:
  friend Access;
  BoundModel() = default;
  std::shared_ptr<void> held_;
};

/// How an output compares with the evaluator's, under the promise of the math mode.
struct Agreement {
  bool has_evaluators_bits;
  double error;  ///< max|a - b| / max|b|, which decides nothing
  /// The first wrong element of the output, or of a value on the way to it.
  std::optional<std::string> mismatch;
  int64_t unjudged;  ///< likewise, how many elements could not be judged

  bool agrees() const { return !mismatch && unjudged == 0; }
};

struct Output {
  std::string name;
  Tensor value;
  std::optional<Agreement> check = {};
  /// Of a float that was checked: by what share of its greatest value quantising changed it.
  std::optional<double> drift = {};
};

struct ProductAudit {
  std::string type;       ///< as in "f32[4, 64]"
  double share_of_bound;  ///< its greatest error. Above 1, the bound is broken.
};

struct RunReport {
  std::optional<Validation> validation;
  std::vector<Output> outputs;         ///< none if the compilation was refuted, as such code is not run
  std::vector<ProductAudit> products;  ///< those that are quantised, if the run was checked

  /// Whether all that was asked for was shown: each step proved, each output agreeing, each bound kept.
  bool holds() const;
};

struct RunOptions {
  bool validate = false;
  bool check = false;  ///< holds the outputs against the evaluator
  /// These are given what is known as soon as it is, since a check can take long.
  std::function<void(const std::optional<Validation>&)> on_compiled = {};
  std::function<void(const std::vector<Output>&)> on_outputs = {};
  std::function<void(std::string_view step, int64_t done, int64_t total)> on_check_progress = {};
};

/// Compiles the model and runs it once. Move the last copy in, and packed weights are not held twice.
RunReport run(BoundModel model, const RunOptions& options = {});

/// All the calls of one kernel in a run; or, on the PTX simulator, one call.
struct KernelProfile {
  struct Counts {
    int64_t warp_instructions;
    int64_t global_bytes;
    int64_t global_transactions;  ///< of 32 bytes each
    int64_t shared_accesses;
    int64_t bank_conflicts;
  };

  std::string name;
  int calls;
  double seconds;
  /// Estimates for one call, with any symbolic size at its greatest.
  double operations;
  int64_t bytes;
  bool is_symbolic;
  std::optional<Counts> counts = {};         ///< on the simulator
  std::optional<double> least_seconds = {};  ///< on a CPU: what the roofline allows one call
  std::vector<ModelNode> nodes = {};         ///< as in KernelNodes
};

/// All times are in seconds.
struct Timing {
  double load = 0;
  double compile = 0;
  double first_run = 0;
  std::vector<double> runs;  ///< the later ones, ascending
  double median = 0;
  std::optional<double> device_median;  ///< a GPU's part of a run, without the copies
  /// These come with `profile`: the kernels, slowest first unless simulated, and a CPU's roofline.
  std::vector<KernelProfile> kernels;
  std::optional<double> peak_operations;  ///< in a second
  std::map<int64_t, double> bandwidths;   ///< bytes read in a second, by the size of what is read
};

struct BenchOptions {
  double seconds = 1;
  int runs = 0;  ///< 0 is as many as fit in `seconds`, and at least 3
  bool profile = false;
  std::function<void(const Timing&)> on_timed = {};  ///< is called before the profile is taken
};

/// Times the model. Its states carry on from run to run. As for `run`, move the last copy in.
Timing bench(BoundModel model, const BenchOptions& options = {});

struct EquivOptions {
  Dims dims = {};           ///< each must be a dimension of one program at least
  Math math = Math::Exact;  ///< whose licences may have been used to make the second from the first
  double timeout = 120;     ///< in seconds
  bool smt_lib = false;     ///< whether the scripts are wanted
  /// They are tried first, and give an ONNX model the sizes that `dims` does not.
  NamedTensors inputs = {};
  std::optional<Tensor> only_input = {};  ///< as in Binding
};

/// A run that the first program completes, and on which the second stops or gives another result. The
/// evaluator has confirmed it.
struct Difference {
  struct Element {
    std::vector<int64_t> index;
    std::string first;
    std::string second;
  };

  NamedTensors inputs;
  std::map<std::string, std::string> only;  ///< "first" or "second", for an input that the other lacks
  std::vector<std::string> left_out;        ///< the first's defaults and states that were given no value
  std::string error;                        ///< the second program's, if it stops
  std::string output;                       ///< otherwise, one that differs
  std::optional<Element> element;           ///< unless that output has two types
};

struct Equivalence {
  /// In roundings of a constant's type.
  struct Rounding {
    double limit;
    double largest;
  };
  /// In a .tenet file a node has no name. If its program computes nothing, it has no op either.
  struct Parting {
    ModelNode first;
    ModelNode second;
  };

  struct OutputVerdict {
    std::string name;
    Verdict verdict;
    std::string detail;  ///< how it differs, where the proof stopped, or what a proof takes as given
    /// If it is proved only given that folded constants were rounded: how far they are from their exact
    /// values.
    std::optional<Rounding> rounding = {};
    std::optional<Parting> parting =
        {};  ///< the first node of each program that has no counterpart in the other
    std::optional<double> largest_difference = {};  ///< unless it is proved: in all the runs that were made
  };

  Verdict verdict;  ///< the worst of the outputs': Proved, Unknown or Refuted
  std::vector<OutputVerdict> outputs;
  std::optional<Difference> difference;
  std::vector<std::string> scripts;                 ///< the queries that the proofs rest on, as SMT-LIB
  std::vector<std::string> unknown_operators = {};  ///< those that Tenet lacks, and took as unknown functions
};

/// Whether every run that the first completes is completed by the second with the same results. Throws
/// InputError unless the outputs have the same names, and inputs of one name have one type.
Equivalence equiv(const Source& first, const Source& second, const EquivOptions& options = {});

struct OptimizeOptions {
  Math math = Math::Default;
  std::optional<Rules> rules = {};  ///< proved first, and applied wherever they match, whatever that costs
  std::vector<std::string> disabled_rules = {};  ///< names or globs
  Dims dims = {};                                ///< a promise: the result need be right only at these sizes
  bool check = true;
};

struct Optimization {
  /// Of a run of both models on the same random inputs.
  enum class Check : uint8_t { Agrees, Differs, Undecided, Skipped };

  int64_t nodes_before = 0;  ///< in the main graph
  int64_t nodes_after = 0;
  std::map<std::string, int64_t> operators_before;  ///< how many nodes there are of each
  std::map<std::string, int64_t> operators_after;
  int64_t folded = 0;                    ///< values that became constants
  int64_t repeated = 0;                  ///< values that another node already gave
  std::map<std::string, int64_t> rules;  ///< how many changes each took part in
  /// The further rules that Math::Fast would apply, and how many more nodes it would remove.
  std::map<std::string, int64_t> fast_rules;
  int64_t fast_saving = 0;
  Check check = Check::Skipped;
  double check_error = 0;    ///< the largest difference in a float output, as a share of its largest element
  std::string check_detail;  ///< the sizes of the run; or what differs; or why nothing was decided
  std::string model;         ///< the serialised ModelProto, if no path was given
  std::string text;          ///< what `tenet optimize` prints
};

/// As in "agrees".
std::string to_string(Optimization::Check check);

/// Rewrites an ONNX model by proved rules, and writes it to the path `output` or, if that is empty, into the
/// result. If the check finds a difference, it writes nothing.
Optimization optimize(const Source& source, const std::string& output = "",
                      const OptimizeOptions& options = {});

}  // namespace tenet::api
