// Each nest must compute its part of the tensor graph, given that the buffers which it loads hold their
// tensors. The nests must also be in a valid order, and give the graph's results.

#include <algorithm>

#include "ir/core/build.h"
#include "verify/validate/tensors/elements.h"
#include "verify/validate/validator.h"
#include "verify/validate/values/kernels.h"

namespace tenet {
namespace {

bool is_updated(UOp tensor) { return tensor.op() == Op::Scatter || tensor.op() == Op::Put; }

bool is_a_nest(UOp nest) {
  return nest.op() == Op::End && nest[0].op() == Op::Store && stored_place(nest).op() == Op::Index &&
         nest.free_ranges().empty();
}

/// The index that each axis gets from these loops, if they run over the shape once, in row-major order.
std::optional<UOps> indices_from(std::span<const UOp> loops, const Shape& shape, Graph& graph) {
  UOps indices;
  UOps counters(loops.begin(), loops.end());
  std::erase_if(counters, [](UOp range) { return range.extent() == 1; });
  auto next = counters.begin();
  for (const int64_t size : shape) {
    if (size != 1 && (next == counters.end() || next->extent() != size)) return std::nullopt;
    indices.push_back(size == 1 ? graph.index(0) : *next++);
  }
  return next == counters.end() ? std::optional(indices) : std::nullopt;
}

/// One nest against one tensor.
class NestCheck {
 public:
  NestCheck(ElementComparer& comparer, const NodeMap& buffer_of, UOp tensor, UOp nest)
      : comparer_(comparer),
        buffer_of_(buffer_of),
        tensor_(tensor),
        read_(values::buffers_read(nest)),
        elements_(comparer, [this](UOp source) { return cut(source); }),
        nest_(elements_.copy(nest)) {}

  /// The nest stores every live element of the tensor or, if that is updated, of its base.
  Ruling defines() {
    const std::optional<values::Contents> contents = values::contents_of(nest_);
    if (!contents) return Ruling::unknown("it does not store at its loop counters");
    const UOps& indices = contents->indices;
    const UOp live = elements_.is_live(indices, tensor_.sizes());
    const Ruling gate = comparer_.same(stored_gate(nest_), comparer_.graph().boolean(true), live);
    if (!gate.is_proved()) return gate.about("its gate leaves an element out");
    const UOp wanted = elements_.at(is_updated(tensor_) ? tensor_[0] : tensor_, indices);
    return comparer_.same(stored_value(nest_), wanted, live).about("its value");
  }

  /// The nest makes the same updates as the tensor, in the same order.
  Ruling updates() {
    const std::optional<UOps> indices =
        indices_from(nest_.bound_ranges(), tensor_[1].shape(), comparer_.graph());
    if (!indices) return Ruling::unknown("its loops do not take the updates in order");
    const Elements::Update update = elements_.update(tensor_, *indices);
    const UOp place = stored_place(nest_);
    UOp stores = stored_gate(nest_);
    for (size_t axis = 0; axis < update.place.size(); ++axis)
      stores = stores & within(place[axis + 1], tensor_.shape()[axis]);
    const UOp lands = elements_.is_live(*indices, tensor_[1].sizes()) & update.lands;
    Ruling ruling = comparer_.same(stores, lands, comparer_.graph().boolean(true)).about("an update's gate");
    for (size_t axis = 0; axis < update.place.size() && ruling.is_proved(); ++axis)
      ruling = comparer_.same(place[axis + 1], update.place[axis], lands).about("an update's place");
    if (!ruling.is_proved()) return ruling;
    return comparer_.same(stored_value(nest_), update.value, lands).about("an update's value");
  }

 private:
  /// A cheap tensor may have a buffer and still be computed again, so that is a cut only if it is loaded.
  UOp cut(UOp source) const {
    const auto found = buffer_of_.find(source);
    if (found == buffer_of_.end() || source == tensor_) return {};
    return read_.contains(found->second) || source.op() == Op::Reduce || is_updated(source) ? found->second
                                                                                            : UOp();
  }

  ElementComparer& comparer_;
  const NodeMap& buffer_of_;
  UOp tensor_;
  NodeSet read_;
  Elements elements_;
  UOp nest_;
};

std::string name_of(UOp buffer, UOp tensor) {
  return fmt::format("buffer {}, a `{}` of {}", buffer.arg_as<BufferArg>().id, tensor.op(), type_of(tensor));
}

/// Each nest writes the buffer of a tensor, and all the nests of a buffer have run before any other reads it.
Ruling check_order(const Nests& program, const NodeMap& tensor_of) {
  if (!std::ranges::all_of(program.nests, [&](UOp nest) { return tensor_of.contains(written_buffer(nest)); }))
    return Ruling::refuted("a nest writes a buffer that holds no tensor");
  return values::check_writes_come_first(program);
}

Ruling check_results(UOp sink, const NodeMap& buffer_of, const Nests& program) {
  const Names& names = sink.arg_as<Names>();
  if (program.names != names || program.results.size() != names.size())
    return Ruling::refuted("the results have other names");
  for (size_t position = 0; position < names.size(); ++position) {
    const UOp result = program.results[position];
    const auto found = buffer_of.find(sink[position]);
    if (result != sink[position] && (found == buffer_of.end() || found->second != result))
      return Ruling::refuted(fmt::format("the result `{}` is not the buffer of its tensor", names[position]));
  }
  return {};
}

Ruling check_buffer(ElementComparer& comparer, const NodeMap& buffer_of, UOp tensor, const UOps& nests) {
  if (type_of(buffer_of.at(tensor)) != type_of(tensor))
    return Ruling::refuted(fmt::format("it has the type {}", type_of(buffer_of.at(tensor))));
  if (element_count(tensor.shape()) == 0) return {};
  const size_t needed = is_updated(tensor) && element_count(tensor[1].shape()) != 0 ? 2 : 1;
  if (nests.size() < needed || nests.size() > (is_updated(tensor) ? 2 : 1))
    return Ruling::refuted(fmt::format("it has {} nests, not {}", nests.size(), needed));
  return unknown_if_thrown([&] {
    Ruling ruling = NestCheck(comparer, buffer_of, tensor, nests[0]).defines();
    if (!ruling.is_proved() || nests.size() == 1) return ruling;
    if (needed == 1 && std::ranges::count(nests[1].bound_ranges(), 0, &UOp::extent) > 0) return ruling;
    return NestCheck(comparer, buffer_of, tensor, nests[1]).updates();
  });
}

void check_nests(UOp sink, const NodeMap& buffer_of, const Nests& program, Licences licences,
                 Ledger& ledger) {
  const auto note = [&](const Ruling& ruling) { ledger.record(Check::Schedule, "apply_ranges", ruling); };
  if (!std::ranges::all_of(program.nests, is_a_nest)) return note(Ruling::unknown("a nest is not one store"));
  std::unordered_map<UOp, UOps> nests_of = values::nests_by_buffer(program);

  ElementComparer comparer(licences);
  NodeMap tensor_of;
  for (const auto& [tensor, buffer] : std::map<UOp, UOp>(buffer_of.begin(), buffer_of.end())) {
    if (buffer == tensor) continue;
    if (buffer.op() != Op::Buffer || !tensor_of.emplace(buffer, tensor).second) {
      note(Ruling::refuted(
          fmt::format("a `{}` of {} has no buffer of its own", tensor.op(), type_of(tensor))));
      continue;
    }
    note(check_buffer(comparer, buffer_of, tensor, nests_of[buffer]).about(name_of(buffer, tensor)));
  }
  note(check_order(program, tensor_of));
  note(check_results(sink, buffer_of, program));
}

}  // namespace

void CompilationValidator::ranges_applied(UOp sink, const NodeMap& buffer_of, const Nests& program) {
  if (skips(Tensors)) return;
  ledger_.defer(Check::Schedule, "apply_ranges",
                [=, this] { check_nests(sink, buffer_of, program, licences_, ledger_); });
}

}  // namespace tenet
