#include "verify/validate/values/reader.h"

#include <algorithm>

#include "ir/core/symbolic.h"

namespace tenet::values {
namespace {

constexpr size_t kMostPending = 1'000'000;

/// Whether they are one Range, or one size as a tensor program and a kernel spell it.
bool is_same_input(UOp a, UOp b) {
  if (a.op() != Op::Var || b.op() != Op::Var) return a == b;
  const auto& x = a.arg_as<VarArg>();
  const auto& y = b.arg_as<VarArg>();
  return x.name == y.name && x.min == y.min && x.max == y.max;
}

template <class Map>
const typename Map::mapped_type* entry_of(const Map* map, UOp key) {
  if (map == nullptr) return nullptr;
  const auto found = map->find(key);
  return found == map->end() ? nullptr : &found->second;
}

/// It recurses only as deep as loops nest.
bool never_runs(UOp effect) {
  if (effect.op() != Op::End && effect.op() != Op::Group) return false;
  return std::ranges::count(effect.bound_ranges(), 0, &UOp::extent) > 0 ||
         std::ranges::all_of(effect.operands(), never_runs);
}

bool has_meaning(const Frame& frame, UOp buffer) {
  return entry_of(frame.definitions, buffer) != nullptr || entry_of(frame.relocations, buffer) != nullptr ||
         frame.renamed.contains(buffer) || frame.filled.contains(buffer);
}

}  // namespace

std::optional<Contents> contents_of(UOp nest) {
  const UOp store = nest.op() == Op::End ? nest[0] : nest;
  if (store.op() != Op::Store || store[0].op() != Op::Index) return std::nullopt;
  const std::span<const UOp> indices = store[0].sources().subspan(1);
  const std::span<const UOp> loops = nest.bound_ranges();
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const UOp index = indices[axis];
    const int64_t size = store[0][0].shape()[axis];
    const bool counts = std::ranges::count(loops, index) == 1 && std::ranges::count(indices, index) == 1 &&
                        index.extent() == size;
    if (!counts && !(size == 1 && index.is_const() && index.value().bits() == 0)) return std::nullopt;
  }
  const auto repeats = [&](UOp range) {
    return range.extent() != 1 && std::ranges::count(indices, range) == 0;
  };
  const auto is_stray = [&](UOp range) {
    return std::ranges::count(indices, range) == 0 && store.depends_on(range);
  };
  if (std::ranges::any_of(loops, repeats) || std::ranges::any_of(loops, is_stray)) return std::nullopt;
  return Contents{{indices.begin(), indices.end()}, store[1], store[2]};
}

bool writes_only(UOp effect, UOp buffer) {
  const UOps effects = toposort(effect, [](UOp node) { return node.dtype() == DType::Void; });
  return std::ranges::all_of(effects,
                             [&](UOp node) { return node.op() != Op::Store || node[0][0] == buffer; });
}

int Reader::add_frame(Frame frame) {
  frames_.push_back({std::move(frame)});
  return static_cast<int>(frames_.size()) - 1;
}

Term Reader::input(UOp node) {
  for (const auto& [other, symbol] : inputs_) {
    if (is_same_input(node, other)) return symbol;
  }
  const auto* var = std::get_if<VarArg>(&node.arg());
  const int64_t least = var != nullptr ? *var->min : 0;
  const int64_t greatest = var != nullptr ? *var->max : node.extent() - 1;
  // Where there is no value, a claim holds. Taking one anyway can only fail to prove it.
  return inputs_.emplace_back(node, terms_.symbol(least, std::max(least, greatest))).second;
}

Term Reader::size(const Size& size) {
  return size.folded<Term>([&](int64_t number) { return terms_.index(number); },
                           [&](const SizeVar& x) { return input(size_node(graph_, Size(x))); },
                           [&](Op op, Term a, Term b) { return terms_.apply(op, a, b); });
}

Term Reader::is_live(UOp buffer, const TermList& indices) {
  const Sizes sizes = buffer.sizes();
  Term all = terms_.truth(true);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (!sizes[axis].is_fixed()) all = terms_.both(all, terms_.less(indices[axis], size(sizes[axis])));
  }
  return all;
}

bool Reader::is_size(Term symbol) const {
  return std::ranges::any_of(
      inputs_, [&](const auto& input) { return input.second == symbol && input.first.op() == Op::Var; });
}

Term Reader::symbol_to_split(const TermList& roots, Wide most_values) const {
  TermList symbols = symbols_in(roots);
  std::erase_if(symbols, [&](Term symbol) { return width(symbol) > most_values; });
  const auto promise = [&](Term symbol) { return std::pair(is_size(symbol), width(symbol)); };
  return symbols.empty() ? nullptr : std::ranges::max(symbols, {}, promise);
}

Reader::Bindings Reader::bindings_of(Term closure) {
  Bindings bindings;
  for (size_t i = 0; i < closure->operands.size(); ++i)
    bindings.emplace(closure->node.free_ranges()[i], closure->operands[i]);
  return bindings;
}

std::vector<Loop> Reader::bind_loops(UOp binder, Bindings& bindings) {
  std::vector<Loop> loops;
  for (const UOp range : binder.bound_ranges()) {
    bindings[range] = terms_.symbol(0, std::max<int64_t>(range.extent() - 1, 0));
    loops.push_back({range_id(range), range.extent(), bindings[range]});
  }
  return loops;
}

bool Reader::depends_on_frame(UOp node, int frame) {
  if (frame == 0) return false;
  auto& [meanings, dependent] = frames_[frame];
  if (const auto found = dependent.find(node); found != dependent.end()) return found->second;
  const auto is_open = [&](UOp next) {
    if (is_buffer(next) && next.op() != Op::Stage) dependent.emplace(next, has_meaning(meanings, next));
    return !dependent.contains(next);
  };
  for (const UOp next : toposort(node, is_open))
    dependent.emplace(next,
                      std::ranges::any_of(next.sources(), [&](UOp part) { return dependent.at(part); }));
  return dependent.at(node);
}

Term Reader::closed(UOp node, int frame, const Bindings& bindings) {
  TermList range_values;
  for (const UOp range : node.free_ranges()) {
    const auto found = bindings.find(range);
    if (found == bindings.end())
      throw GaveUp("a buffer's definition uses a range that is not one of its indices");
    range_values.push_back(found->second);
  }
  // What means the same in every frame is one term in all of them.
  return terms_.closure(node, depends_on_frame(node, frame) ? frame : 0, std::move(range_values));
}

auto Reader::settled(const auto& attempt) {
  for (;;) {
    if (auto result = attempt()) return result;
    while (!pending_.empty()) {
      const Term next = pending_.back();
      if (pending_.size() > kMostPending) throw GaveUp("a buffer is defined in terms of itself");
      const Term value = values_.contains(next) ? values_.at(next) : try_value(next);
      if (value == nullptr) continue;
      values_.emplace(next, value);
      pending_.pop_back();
    }
  }
}

Term Reader::known(UOp node, int frame, const Bindings& bindings) {
  if (node.is_const()) return terms_.constant(node.value());
  const Term closure = closed(node, frame, bindings);
  if (node.op() == Op::Range) return closure->operands[0];
  if (node.op() == Op::Fold || node.dtype() == DType::Void) return closure;
  if (const auto found = values_.find(closure); found != values_.end()) return found->second;
  pending_.push_back(closure);
  return nullptr;
}

Term Reader::value_of(Term closure) {
  const Bindings bindings = bindings_of(closure);
  return settled([&] { return known(closure->node, closure->frame, bindings); });
}

Term Reader::try_value(Term closure) {
  const UOp node = closure->node;
  if (!node.shape().empty()) throw GaveUp(fmt::format("a `{}` is not a scalar", node.op()));
  if (const auto* var = std::get_if<VarArg>(&node.arg())) {
    const bool is_size = is_integer(var->dtype) && var->min && var->max;
    return is_size ? terms_.apply(Op::Cast, var->dtype, {input(node)})
                   : terms_.read(var->dtype, terms_.memory(node), {});
  }
  const Bindings bindings = bindings_of(closure);
  if (node.op() == Op::Prefetch) return known(node[1], closure->frame, bindings);
  if (node.op() == Op::Load) {
    const std::optional<Write> place = try_place(node, closure->frame, bindings);
    if (!place) return nullptr;
    const Term zero = terms_.constant(Scalar::from_int(node.dtype(), 0));
    if (place->happens->is_false()) return zero;
    const Term held = try_element(node[0][0], closure->frame, bindings, place->indices);
    return held != nullptr ? terms_.where(place->happens, held, zero) : nullptr;
  }
  if (!has_flag(node.op(), Elementwise)) throw GaveUp(fmt::format("`{}` has no place in a value", node.op()));
  TermList operands;
  for (const UOp source : node.sources()) operands.push_back(known(source, closure->frame, bindings));
  return std::ranges::count(operands, nullptr) > 0 ? nullptr
                                                   : terms_.apply(node.op(), node.dtype(), operands);
}

std::optional<Write> Reader::try_place(UOp access, int frame, const Bindings& bindings) {
  const UOp place = access[0];
  if (place.op() != Op::Index) throw GaveUp("an access has a flat address");
  Write found{known(access.sources().back(), frame, bindings)};
  for (const UOp index : place.sources().subspan(1)) found.indices.push_back(known(index, frame, bindings));
  if (found.happens == nullptr || std::ranges::count(found.indices, nullptr) > 0) return std::nullopt;
  for (size_t axis = 0; axis < found.indices.size(); ++axis) {
    Term& index = found.indices[axis];
    index = terms_.apply(Op::Cast, DType::Index, {index});
    found.happens = terms_.both(found.happens, terms_.within(index, place[0].shape()[axis]));
  }
  return found;
}

Term Reader::try_element(UOp buffer, int frame, const Bindings& bindings, const TermList& indices) {
  const Frame& meanings = frames_[frame].frame;
  const DType type = buffer.dtype();
  if (buffer.op() == Op::Stage) {
    if (!writes_only(buffer[1], buffer[0])) throw GaveUp("a stage writes another buffer than its own");
    const std::optional<Contents> contents =
        closed_.contains(buffer[0]) ? std::nullopt : contents_of(buffer[1]);
    return contents ? try_contents(buffer, *contents, frame, bindings, indices)
                    : terms_.read(type, closed(buffer[1], frame, bindings), indices);
  }
  if (const Contents* contents = entry_of(meanings.definitions, buffer))
    return try_contents(buffer, *contents, frame, {}, indices);
  if (const Relocation* moved = entry_of(meanings.relocations, buffer)) {
    TermList kept;
    for (const int64_t axis : moved->axes) kept.push_back(indices.at(axis));
    return terms_.read(type, terms_.memory(moved->buffer), kept);
  }
  if (const Frame::Filling* filling = entry_of(&meanings.filled, buffer)) {
    return terms_.where(is_live(buffer, indices),
                        terms_.read(type, closed(filling->effect, filling->frame, {}), indices),
                        terms_.read(type, terms_.memory(buffer), indices));
  }
  const UOp* other = entry_of(&meanings.renamed, buffer);
  return terms_.read(type, terms_.memory(other != nullptr ? *other : buffer), indices);
}

Term Reader::try_contents(UOp buffer, const Contents& contents, int frame, Bindings bindings,
                          const TermList& indices) {
  // Each filling of a stage may leave other values in the elements that it does not write.
  TermList unwritten = indices;
  for (const UOp range : buffer.free_ranges()) unwritten.push_back(bindings.at(range));
  for (size_t axis = 0; axis < indices.size(); ++axis) bindings[contents.indices.at(axis)] = indices[axis];
  const Term value = known(contents.value, frame, bindings);
  const Term gate = contents.gate ? known(contents.gate, frame, bindings) : terms_.truth(true);
  if (value == nullptr || gate == nullptr) return nullptr;
  return terms_.where(gate, value, terms_.read(buffer.dtype(), terms_.memory(buffer), unwritten));
}

Term Reader::read(UOp node, int frame) {
  Bindings bindings;
  for (const UOp range : node.free_ranges()) bindings.emplace(range, input(range));
  return value_of(closed(node, frame, bindings));
}

Term Reader::element(UOp buffer, int frame, const TermList& indices) {
  return settled([&] { return try_element(buffer, frame, {}, indices); });
}

Term Reader::element(UOp buffer, const Contents& contents, int frame, const TermList& indices) {
  return settled([&] { return try_contents(buffer, contents, frame, {}, indices); });
}

OpenFold Reader::open_fold(Term closure) {
  const UOp fold = closure->node;
  Bindings bindings = bindings_of(closure);
  OpenFold open{fold.arg_as<ReduceKind>(), value_of(closed(fold[0], closure->frame, bindings))};
  open.loops = bind_loops(fold, bindings);
  for (const UOp operand : fold.operands().subspan(1))
    open.operands.push_back(closed(operand, closure->frame, bindings));
  return open;
}

Parts Reader::open_effect(Term closure) {
  const UOp node = closure->node;
  const bool is_list = node.op() == Op::Sink || node.op() == Op::Group;
  Parts parts;
  for (const UOp effect : is_list ? node.sources() : std::span(&node, 1)) {
    if (effect.op() != Op::End && effect.op() != Op::Group && effect.op() != Op::Store)
      throw GaveUp(fmt::format("`{}` has no place in a kernel", effect.op()));
    if (never_runs(effect)) continue;
    Bindings bindings = bindings_of(closure);
    std::vector<Loop> loops = bind_loops(effect, bindings);
    parts.push_back(
        {std::move(loops), closed(effect.op() == Op::End ? effect[0] : effect, closure->frame, bindings)});
  }
  return parts;
}

Parts Reader::stores_in(Term closure) {
  if (closure->node.op() == Op::Store) return {Part{{}, closure}};
  Parts stores;
  for (const Part& outer : open_effect(closure)) {
    for (Part& store : stores_in(outer.body)) {  // as deep as loops nest
      store.loops.insert(store.loops.begin(), outer.loops.begin(), outer.loops.end());
      stores.push_back(std::move(store));
    }
  }
  return stores;
}

Write Reader::open_store(Term closure) {
  const Bindings bindings = bindings_of(closure);
  Write write = *settled([&] { return try_place(closure->node, closure->frame, bindings); });
  write.value = value_of(closed(closure->node[1], closure->frame, bindings));
  return write;
}

Term Reader::resolved(Term term) {
  return terms_.rewrite(term, [&](Term part) {
    return !part->has_closure ? part : part->kind == Kind::Closure ? value_of(part) : nullptr;
  });
}

}  // namespace tenet::values
