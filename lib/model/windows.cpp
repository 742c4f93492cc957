// Lowers the making, freeing and staged misuse of windows.
#include <algorithm>
#include <utility>

#include "model/builder.h"

namespace mpirepro::plan {
namespace {

bool any_access(const Builder& b, const Object& window,
                const std::function<bool(const Step&)>& test) {
  return std::any_of(window.accesses.begin(), window.accesses.end(),
                     [&](int number) { return test(*b.analysis.at(number).step); });
}

/// Gives the window memory of the program's own, with canaries round it.
void provide_memory(Builder& b, Block& to, const Object& object, Window& window) {
  // A library may lock only memory from MPI_Alloc_mem (MPI 4.0, section 12.5.3).
  const bool locked = any_access(b, object, [](const Step& s) {
    return s.runs_free() || (s.word("sync") != "fence" && s.word("sync") != "pscw");
  });
  Parts parts;
  window.memory = b.allocate(parts, object.name + "_base", object.layout, window.cells,
                             locked || object.step->word("memory") == "alloc_mem");
  append(to, std::move(parts.setup));
  window.release = std::move(parts.teardown);
}

void attach(Builder& b, Block& to, Window& window, const Expr& bytes) {
  Builder::call(to, "Win_attach", {window.handle, window.memory.pointer(), bytes});
  const Id own = b.array(to, "address", "aint", 1);
  window.addresses = b.array(to, "addresses", "aint", window.comm.size);
  const Expr aint = b.constant("MPI_AINT");
  Builder::call(to, "Get_address", {window.memory.pointer(), read(own)});
  Builder::call(to, "Allgather",
                {read(own), 1, aint, read(window.addresses), 1, aint, window.comm.handle});
}

}  // namespace

void lower_window(Builder& b, Block& to) {
  const Step& step = *b.facts->step;
  const Object& object = *b.facts->declared;
  Window& window = b.windows[&object];
  window.comm = b.communicator(b.facts->subject);
  window.cells = Builder::on_rank(step.expr("count"), window.comm, window.comm.rank);
  const Id handle = b.declare_handle(to, step.name + "_win", "MPI_Win");
  window.handle = read(handle);
  const Expr cell = b.size_of(object.layout.element);
  const Expr bytes = window.cells * cell;
  const Expr unit = step.flag("bytewise") ? 1 : cell;
  const Expr info = b.constant("MPI_INFO_NULL");
  if (step.op->find("memory") != nullptr) {
    provide_memory(b, to, object, window);
  } else {
    // Padding would make an overrun legal, so the library's memory has just the size asked for.
    window.memory = {.id = b.buffer_variable(step.name + "_base", object.layout.element),
                     .length = window.cells,
                     .filler = read(world_rank) % 8 + 110};
    to.emplace_back(Declare{window.memory.id, std::nullopt});
  }
  if (step.is("create")) {
    Builder::call(
        to, "Win_create",
        {window.memory.pointer(), bytes, unit, info, window.comm.handle, address(handle)});
  } else if (step.is("dynamic")) {
    Builder::call(to, "Win_create_dynamic", {info, window.comm.handle, address(handle)});
    attach(b, to, window, bytes);
  } else {
    Builder::call(
        to, step.op->function,
        {bytes, unit, info, window.comm.handle, address(window.memory.id), address(handle)});
  }
  if (any_access(b, object, &Step::runs_free)) initialise_versions(b, to, window);
}

void lower_window_free(Builder& b, Block& to, const Object& object, int position) {
  Window& window = b.windows.at(&object);
  b.operation = "MPI_Put";
  if (any_access(b, object, &Step::runs_free)) expect_final_versions(b, to, object, position);
  if (object.step->is("dynamic"))
    Builder::call(to, "Win_detach", {window.handle, window.memory.pointer()});
  Builder::call(to, "Win_free", {address(window.handle.value)});
  b.operation = "MPI_Win_free";
  if (!window.release.empty()) b.expect_canaries(to, window.memory);
  append(to, std::exchange(window.release, {}));
}

void lower_window_misuse(Builder& b, Block& to) {
  const Object& object = *b.facts->subject;
  Window& window = b.windows.at(&object);
  if (b.facts->step->is("release")) return append(to, std::exchange(window.release, {}));
  // From the allocation's very start, where an allocator keeps its own notes on a free block.
  b.fill(to, {{.id = window.memory.id}, object.layout, 0, window.memory.length},
         everywhere(poison));
}

void under_own_lock(Builder& b, Block& to, const Window& window, Block body) {
  if (body.empty()) return;
  Builder::call(to, "Win_lock",
                {b.constant("MPI_LOCK_EXCLUSIVE"), window.comm.rank, 0, window.handle});
  append(to, std::move(body));
  Builder::call(to, "Win_unlock", {window.comm.rank, window.handle});
}

Expr has_target(const Builder& b, const Expr& target) {
  const bool named = b.facts->step->expr("target").kind == Expr::Kind::symbol;
  return named || b.plan.range_of(target).value_or(-1).low >= 0 ? 1 : at_least(target, 0);
}

std::vector<Expr> target_place(Builder& b, const Expr& target) {
  const Object& object = *b.facts->subject;
  const Window& window = b.windows.at(&object);
  const std::int64_t cell = b.facts->step->number("at");
  const std::int64_t byte = cell * object.layout.element.bytes;
  if (window.addresses >= 0) return {target, load(window.addresses, target) + byte};
  return {target, object.step->flag("bytewise") ? byte : cell};
}

}  // namespace mpirepro::plan
