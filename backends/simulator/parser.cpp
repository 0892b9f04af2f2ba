// The structure of a module: its directives, declarations and labels. The decoders do the rest.

#include <algorithm>
#include <utility>

#include "backends/simulator/statement.h"

namespace tenet::simulator {
namespace {

using Flow = Instruction::Flow;
constexpr size_t kNone = std::string_view::npos;
/// Dynamic shared memory follows the static at this alignment.
constexpr size_t kSharedAlignment = 16;

constexpr std::string_view kMask = ".pragma \"used_bytes_mask ";
/// The same mask, once Tenet has withdrawn it from the assembler.
constexpr std::string_view kWithdrawnMask = "// .pragma \"used_bytes_mask ";

/// Blanks out all other comments, and keeps the lines.
std::string without_comments(std::string_view source) {
  std::string text(source);
  for (size_t at = 0; (at = text.find('/', at)) != kNone; ++at) {
    const bool ends_with_line = text.compare(at, 2, "//") == 0;
    if (!ends_with_line && text.compare(at, 2, "/*") != 0) continue;
    if (text.compare(at, kWithdrawnMask.size(), kWithdrawnMask) == 0) continue;
    const std::string_view closer = ends_with_line ? "\n" : "*/";
    const size_t found = text.find(closer, at + 2);
    const size_t end = found == kNone ? text.size() : found + closer.size();
    std::replace_if(text.begin() + at, text.begin() + end, [](char c) { return c != '\n'; }, ' ');
  }
  return text;
}

std::string with_single_spaces(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool is_blank = kBlanks.find(c) != kNone;
    if (!is_blank || !result.ends_with(' ')) result += is_blank ? ' ' : c;
  }
  return result;
}

/// As in ".local .align 8 .b8 depot[64]".
struct Variable {
  std::string_view name;
  size_t bytes = 0;
  size_t alignment = 0;

  explicit Variable(std::string_view text) {
    const std::vector<std::string_view> words = split(text, kBlanks);
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      if (const std::optional<Type> type = Type::named(words[i].substr(1))) bytes = alignment = type->bytes();
    }
    if (bytes == 0) fault(Status::InvalidPtx, "the declaration has no type");
    // After `.ptr`, an alignment is that of what the parameter points to.
    if (const auto word = std::ranges::find(words, ".align");
        words.end() - word > 1 && text.find(".ptr") == kNone)
      alignment = std::max<size_t>(number_of(word[1]), 1);
    const size_t bracket = words.back().find('[');
    name = words.back().substr(0, bracket);
    if (bracket == kNone) return;
    const std::string_view count = words.back().substr(bracket + 1, words.back().size() - bracket - 2);
    bytes *= count.empty() ? 0 : number_of(count);
  }

  /// Gives its offset, and moves `end` past it.
  size_t place(size_t& end) const {
    const size_t offset = (end + alignment - 1) / alignment * alignment;
    end = offset + bytes;
    return offset;
  }
};

class Parser {
 public:
  explicit Parser(std::string_view source) : text_(without_comments(source)), rest_(text_) {}

  Module run() {
    try {
      while (skip_blanks()) directive();
    } catch (const Fault& failure) {
      fault(failure.status(), "{}, at line {}: {}", failure.what(), line_, with_single_spaces(current_));
    }
    if (module_.architecture == 0) fault(Status::InvalidPtx, "the module names no target");
    return std::move(module_);
  }

 private:
  void advance(size_t count) {
    lines_passed_ += static_cast<int>(std::ranges::count(rest_.substr(0, count), '\n'));
    rest_.remove_prefix(std::min(count, rest_.size()));
  }

  bool skip_blanks() {
    advance(rest_.find_first_not_of(kBlanks));
    return !rest_.empty();
  }

  /// The text before the next `end`, which is passed too.
  std::string_view until(char end) {
    line_ = lines_passed_ + 1;
    const size_t length = rest_.find(end);
    current_ = trimmed(rest_.substr(0, length));
    if (length == kNone) fault(Status::InvalidPtx, "the text ends too soon");
    advance(length + 1);
    return current_;
  }

  void directive() {
    if (rest_.starts_with(".visible") || rest_.starts_with(".entry")) return function();
    if (rest_.starts_with(".func")) return skip_function();
    if (rest_.starts_with(".extern .shared")) return dynamic_arrays_.push_back(Variable(until(';')).name);
    const std::vector<std::string_view> words = split(until('\n'), kBlanks);
    if (words.size() == 2 && words[0] == ".target" && words[1].starts_with("sm_")) {
      module_.architecture = static_cast<int>(number_of(words[1].substr(3)));
    } else if (words[0] != ".version" && current_ != ".address_size 64") {
      fault(Status::InvalidPtx, "unknown directive");
    }
  }

  /// NVRTC leaves some behind that nothing calls. A call itself is an unknown instruction.
  void skip_function() {
    int depth = 0;
    for (bool is_done = false; !is_done; advance(1)) {
      advance(rest_.find_first_of(";{}"));
      if (rest_.empty()) fault(Status::InvalidPtx, "the text ends too soon");
      depth += rest_[0] == '{' ? 1 : rest_[0] == '}' ? -1 : 0;
      is_done = depth == 0;
    }
  }

  void function() {
    const std::vector<std::string_view> heading = split(until('('), kBlanks);
    if (heading.size() < 2 || heading[heading.size() - 2] != ".entry")
      fault(Status::InvalidPtx, "unknown directive");
    function_ = {.name = std::string(heading.back())};
    names_ = {};
    labels_.clear();
    branches_.clear();
    size_t parameter_bytes = 0;
    for (const std::string_view text : split(until(')'), ",")) {
      const Variable parameter(text);
      function_.parameters.push_back({parameter.place(parameter_bytes), parameter.bytes});
      names_.declare_variable(parameter.name, kFirstAddress + function_.parameters.back().offset);
    }
    launch_bounds(split(until('{'), " \t\r\n,"));
    body();
    for (const auto& [position, label] : branches_) {
      if (!labels_.contains(label)) fault(Status::InvalidPtx, "there is no label `{}`", label);
      function_.instructions[position].targets.push_back(labels_.at(label));
    }
    function_.instructions.push_back({.flow = Flow::Exit, .line = line_, .text = "}"});
    function_.registers = names_.take_registers();
    module_.functions.emplace(heading.back(), std::move(function_));
  }

  void launch_bounds(std::span<const std::string_view> words) {
    std::string_view bound;
    for (const std::string_view word : words) {
      if (word == ".maxntid") function_.most_threads = 1;
      if (word == ".maxntid" || word == ".minnctapersm" || word == ".maxnreg") {
        bound = word;
      } else if (const Bits value = number_of(word); bound == ".maxntid") {
        function_.most_threads *= static_cast<int64_t>(value);
      }
    }
  }

  void body() {
    for (int depth = 1; depth > 0;) {
      if (!skip_blanks()) fault(Status::InvalidPtx, "the text ends too soon");
      if (rest_[0] == '{' || rest_[0] == '}') {
        depth += rest_[0] == '{' ? 1 : -1;
        advance(1);
      } else if (const size_t end = rest_.find_first_of(": \t\n;."); end != kNone && rest_[end] == ':') {
        labels_[last_label_ = until(':')] = function_.instructions.size();
      } else if (rest_[0] == '.' || rest_.starts_with(kWithdrawnMask)) {
        declaration(until(';'));
      } else {
        instruction(until(';'));
      }
    }
  }

  void declaration(std::string_view text) {
    if (text.starts_with(".reg")) {
      for (const std::string_view word : split(text, " \t,")) {
        const std::vector<std::string_view> parts = split(word, "<>");
        if (word[0] == '.' || parts.empty()) continue;
        names_.declare_registers(parts[0],
                                 parts.size() > 1 ? std::optional(number_of(parts[1])) : std::nullopt);
      }
    } else if (text.starts_with(".local") ||
               (text.starts_with(".shared") && function_.instructions.empty())) {
      const Variable variable(text);
      size_t& end = text.starts_with(".local") ? function_.local_bytes : function_.shared_bytes;
      names_.declare_variable(variable.name, kFirstAddress + variable.place(end));
    } else if (text.starts_with(".branchtargets")) {
      tables_[last_label_] = split(text.substr(text.find('s') + 1), ",");
    } else if (text.starts_with(kMask) || text.starts_with(kWithdrawnMask)) {
      used_bytes_ = {number_of(split(text, " \"").back()), text.starts_with(kMask)};
    } else if (!text.starts_with(".pragma \"nounroll\"")) {
      fault(Status::InvalidPtx, "unknown directive");
    }
  }

  void place_dynamic_arrays() {
    if (dynamic_arrays_.empty()) return;
    function_.shared_bytes =
        (function_.shared_bytes + kSharedAlignment - 1) / kSharedAlignment * kSharedAlignment;
    for (const std::string_view name : dynamic_arrays_)
      names_.declare_variable(name, kFirstAddress + function_.shared_bytes);
  }

  void instruction(std::string_view text) {
    if (function_.instructions.empty()) place_dynamic_arrays();
    Instruction instruction{.line = line_, .text = with_single_spaces(text)};
    if (text.starts_with('@')) {
      const size_t end = std::min(text.find_first_of(kBlanks), text.size());
      instruction.runs_if = !text.starts_with("@!");
      instruction.guard = names_.row_named(text.substr(0, end).substr(instruction.runs_if ? 1 : 2));
      text = trimmed(text.substr(end));
    }
    Statement statement(text, names_, std::exchange(used_bytes_, {}));
    decode(statement, instruction);
    statement.finish();
    function_.instructions.push_back(std::move(instruction));
  }

  void decode(Statement& statement, Instruction& instruction) {
    const std::string_view opcode = statement.opcode();
    if (opcode == "bra") {
      statement.take("uni");
      instruction.flow = Flow::Branch;
      instruction.choice = statement.constant(0);
      branches_.emplace_back(function_.instructions.size(), statement.operand(0));
    } else if (opcode == "brx" && statement.take("idx") && tables_.contains(statement.operand(1))) {
      statement.take("uni");
      instruction.flow = Flow::Branch;
      instruction.choice = statement.row(0);
      for (const std::string_view label : tables_.at(statement.operand(1)))
        branches_.emplace_back(function_.instructions.size(), label);
    } else if (opcode == "ret" || opcode == "exit") {
      instruction.flow = Flow::Exit;
    } else if (opcode == "bar" || opcode == "barrier") {
      statement.take("cta");
      statement.take("aligned");
      if (!statement.take("sync") || statement.operand(0) != "0") Statement::refuse();
      instruction.flow = Flow::Barrier;
    } else if (Step step = decode_collective(statement, instruction)) {
      instruction.step = std::move(step);
      instruction.flow = Flow::Collective;
    } else {
      for (const auto decoder : {decode_access, decode_async_copy, decode_movement, decode_conversion,
                                 decode_float, decode_integer}) {
        instruction.step = decoder(statement);
        if (instruction.step) return;
      }
      Statement::refuse();
    }
  }

  std::string text_;
  std::string_view rest_;
  int lines_passed_ = 0;
  std::string_view current_;  ///< what an error quotes
  int line_ = 1;
  Module module_;
  std::vector<std::string_view> dynamic_arrays_;

  Function function_;
  Names names_;
  UsedBytes used_bytes_;
  std::unordered_map<std::string_view, size_t> labels_;
  std::string_view last_label_;
  std::unordered_map<std::string_view, std::vector<std::string_view>> tables_;  ///< of indexed branches
  std::vector<std::pair<size_t, std::string_view>> branches_;
};

}  // namespace

Module parse_module(std::string_view text) { return Parser(text).run(); }

}  // namespace tenet::simulator
