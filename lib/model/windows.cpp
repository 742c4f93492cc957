// Lowers the making, freeing and staged misuse of windows, and the attaching of memory to them.
#include <algorithm>
#include <utility>

#include "model/by_rank.h"
#include "model/window.h"

namespace mpirepro::plan {
namespace {

bool any_access(const Builder& b, const Object& window,
                const std::function<bool(const Step&)>& test) {
  return std::any_of(window.accesses.begin(), window.accesses.end(),
                     [&](int number) { return test(*b.analysis.at(number).step); });
}

/// Gives a window, or an attach step, memory of the program's own, with canaries round it.
void provide_memory(Builder& b, Block& to, const Object& object, Window& window) {
  // Locks are portable on memory from MPI_Alloc_mem. A case that spells out its synchronisation
  // says for itself which memory it locks: see `unportably_locked_windows`.
  const bool locked = any_access(b, object, takes_locks);
  Parts parts;
  window.memory = b.allocate(parts, object.name + "_base", object.layout, window.cells,
                             locked || object.step->word("memory") == "alloc_mem");
  if (auto* allocation = std::get_if<Allocate>(&parts.setup.front()))
    allocation->kept = object.step->flag("keep");
  append(to, std::move(parts.setup));
  window.release = std::move(parts.teardown);
}

/// The standard's key and value for each word of `info=`: MPI 4.0, sections 12.2.1 to 12.2.3.
std::vector<std::pair<std::string, std::string>> info_entries(const Step& step) {
  std::vector<std::pair<std::string, std::string>> entries;
  for (const std::string& word : step.words("info")) {
    if (word == "unordered") {
      entries.emplace_back("accumulate_ordering", "none");
    } else if (word == "same_op") {
      entries.emplace_back("accumulate_ops", word);
    } else {
      entries.emplace_back(word == "noncontig" ? "alloc_shared_noncontig" : word, "true");
    }
  }
  return entries;
}

/// MPI 4.0, section 12.2.3: the ranks of a shared window must be able to share memory. Where they
/// have been placed, only the library can say. In a communicator that spans nodes every rank finds
/// its node's part smaller than the whole, so none of them goes on to make the window.
void require_one_node(Builder& b, Block& to, const Communicator& comm) {
  if (b.facts->sizes.empty() || b.facts->sizes.back() == 1) return;
  const Id node = b.declare_handle(to, "node", "MPI_Comm");
  const Id size = b.declare(to, "on_node", std::nullopt, {1, b.plan.ranks});
  Builder::call(to, "Comm_split_type",
                {comm.handle, b.constant("MPI_COMM_TYPE_SHARED"), 0, b.constant("MPI_INFO_NULL"),
                 address(node)});
  Builder::call(to, "Comm_size", {read(node), address(size)});
  Builder::call(to, "Comm_free", {address(node)});
  to.emplace_back(
      Require{equal(read(size), comm.size), "a shared window needs all its ranks on one node",
              "they span several here, real or simulated. Place them on one "
              "(--ranks-per-node, or the launcher's own options), drop any setting that "
              "simulates nodes, or make the window with 'allocate'"});
}

void exchange_addresses(Builder& b, Block& to, Window& window) {
  const Id own = b.array(to, "address", "aint", 1);
  window.addresses = b.array(to, "addresses", "aint", window.comm.size);
  const Expr aint = b.constant("MPI_AINT");
  Builder::call(to, "Get_address", {window.memory.pointer(), read(own)});
  Builder::call(to, "Allgather",
                {read(own), 1, aint, read(window.addresses), 1, aint, window.comm.handle});
}

void attach(Builder& b, Block& to, const Window& window) {
  Builder::call(to, "Win_attach",
                {window.handle, window.memory.pointer(),
                 window.cells * b.size_of(b.facts->declared->layout.element)});
}

void make_window(Builder& b, Block& to, Window& window) {
  const Step& step = *b.facts->step;
  const Object& object = *b.facts->declared;
  if (step.is("shared")) require_one_node(b, to, window.comm);
  const Id handle = b.declare_handle(to, step.name + "_win", "MPI_Win");
  window.handle = read(handle);
  const Expr cell = b.size_of(object.layout.element);
  const Expr bytes = window.cells * cell;
  const Expr unit = step.flag("bytewise") ? 1 : cell;
  if (!has_own_memory(object)) {
    // Padding would make an overrun legal, so the library's memory has just the size asked for.
    window.memory = {.id = b.buffer_variable(step.name + "_base", object.layout.element),
                     .length = window.cells,
                     .filler = read(world_rank) % 8 + 110};
    to.emplace_back(Declare{window.memory.id, std::nullopt});
  } else if (!step.flag("bare")) {
    provide_memory(b, to, object, window);
    if (window.known != nullptr) give_first_content(b, to, window);
  }
  Block after;
  const Expr info = b.info(to, after, info_entries(step));
  if (step.is("create")) {
    Builder::call(
        to, "Win_create",
        {window.memory.pointer(), bytes, unit, info, window.comm.handle, address(handle)});
  } else if (step.is("dynamic")) {
    Builder::call(to, "Win_create_dynamic", {info, window.comm.handle, address(handle)});
  } else {
    Builder::call(
        to, step.op->function,
        {bytes, unit, info, window.comm.handle, address(window.memory.id), address(handle)});
  }
  append(to, std::move(after));
  if (step.is("dynamic") && !step.flag("bare")) {
    attach(b, to, window);
    exchange_addresses(b, to, window);
  }
  if (window.known != nullptr && !has_own_memory(object)) give_first_content(b, to, window);
}

void release_memory(Builder& b, Block& to, Window& window) {
  if (!window.release.empty()) b.expect_canaries(to, window.memory);
  append(to, std::exchange(window.release, {}));
}

}  // namespace

void lower_window(Builder& b, Block& to) {
  const Object& object = *b.facts->declared;
  // The epochs of all windows are followed at once, for the first of them.
  const auto epochs = b.windows.empty() ? std::make_shared<const Epochs>(follow_epochs(b.analysis))
                                        : b.windows.begin()->second->epochs;
  Window& window = *(b.windows[&object] = std::make_shared<Window>());
  window.epochs = epochs;
  const bool is_attached = object.space == Space::memory;
  window.comm = is_attached ? b.windows.at(object.parent)->comm : b.communicator(object.parent);
  window.cells = Builder::on_rank(object.step->expr("count"), window.comm, window.comm.rank);
  if (is_attached) {
    window.handle = b.windows.at(object.parent)->handle;
    provide_memory(b, to, object, window);
    return attach(b, to, window);
  }
  if (!object.accesses.empty() && epochs->windows.contains(&object))
    window.known = &epochs->windows.at(&object);
  make_window(b, to, window);
  if (any_access(b, object, &Step::runs_free)) initialise_versions(b, to, window);
  if (window.known != nullptr) make_shadow(b, to, window);
}

void lower_window_free(Builder& b, Block& to, const Object& object, int position) {
  Window& window = *b.windows.at(&object);
  const Step& step = *object.step;
  const auto detach = [&](const Expr& condition) {
    Block call;
    Builder::call(call, "Win_detach", {window.handle, window.memory.pointer()});
    when(to, condition, std::move(call));
  };
  // MPI 4.0, section 12.2.4: freeing a window detaches all its memory.
  if (object.space == Space::memory) {
    if (step.flag("keep")) return;
    detach(b.windows.at(object.parent)->is_freed ? 0 : 1);
    b.operation = "MPI_Win_detach";
    return release_memory(b, to, window);
  }
  b.operation = "MPI_Put";
  if (any_access(b, object, &Step::runs_free)) expect_final_versions(b, to, object, position);
  const bool outlives_window = has_own_memory(object) && !step.flag("keep");
  if (window.known != nullptr && !outlives_window) expect_final_content(b, to, object);
  if (!step.flag("keep")) {
    if (step.is("dynamic") && !step.flag("bare"))
      detach(window.known != nullptr ? on_holders(object, window.known->is_at_rest) : 1);
    Builder::call(to, "Win_free", {address(window.handle.value)});
    window.is_freed = true;
    if (window.known != nullptr && !window.release.empty()) expect_final_content(b, to, object);
    b.operation = "MPI_Win_free";
    release_memory(b, to, window);
  }
  if (window.shadow >= 0) to.emplace_back(Release{window.shadow});
}

void lower_window_misuse(Builder& b, Block& to) {
  const Object& object = *b.facts->subject;
  Window& window = *b.windows.at(&object);
  if (b.facts->step->is("release")) return append(to, std::exchange(window.release, {}));
  // From the allocation's very start, where an allocator keeps its own notes on a free block.
  b.fill(to, {{.id = window.memory.id}, object.layout, 0, window.memory.length},
         everywhere(poison));
}

void under_own_lock(Builder& b, Block& to, const Window& window, Block body, bool is_exclusive) {
  if (body.empty()) return;
  Builder::call(to, "Win_lock",
                {b.constant(is_exclusive ? "MPI_LOCK_EXCLUSIVE" : "MPI_LOCK_SHARED"),
                 window.comm.rank, 0, window.handle});
  append(to, std::move(body));
  Builder::call(to, "Win_unlock", {window.comm.rank, window.handle});
}

Expr on_holders(const Object& window, const std::function<std::int64_t(std::size_t)>& value) {
  std::vector<std::optional<std::int64_t>> values(window.holders->size());
  for (std::size_t rank = 0; rank < values.size(); ++rank) {
    if ((*window.holders)[rank]) values[rank] = value(rank);
  }
  return by_world_rank(values);
}

Expr on_holders(const Object& window, const Runners& chosen) {
  return on_holders(window, [&](std::size_t rank) { return chosen[rank] ? 1 : 0; });
}

}  // namespace mpirepro::plan
