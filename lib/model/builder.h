// What the lowering of every operation shares: names, buffers and checks. Internal to this room.
#pragma once

#include <map>
#include <set>

#include "case/analysis.h"
#include "model/lower.h"

namespace mpirepro::plan {

/// A step's statements, by when they run. Steps that overlap interleave their parts; `setup` and
/// `teardown` move out of the loops round the step.
struct Parts {
  Block setup, prepare, issue, complete, verify, teardown;
};

/// A rank's neighbours in a topology. Data and counts are keyed by the sender's edge.
struct Neighbors {
  Expr in_degree, out_degree;
  std::int64_t most = 0;
  std::function<Expr(const Expr&)> source, in_edge, out_edge;  ///< of a block; no source is -1
};

struct Communicator {
  Expr handle, rank, size;
  const Partition* partition = nullptr;
  Neighbors neighbors = {};
};

struct Buffer {
  Id id = 0;
  Expr origin;  ///< the index of what MPI is given
  Expr length;  ///< with its padding
  std::int64_t pad_before = 0, pad_after = 0;
  Expr filler;  ///< what its padding and gaps hold
  bool gaps = false;

  [[nodiscard]] Expr pointer(const Expr& by = 0) const { return offset(id, origin + by); }
};

struct Window {
  Expr handle;
  Communicator comm;
  Buffer memory;
  Expr cells;
  Id addresses = -1;  ///< of a dynamic window's memory on each rank
  Block release;      ///< frees the memory that the program gave it
};

/// `count` items of a datatype, `start` elements into a buffer.
struct Region {
  const Buffer& buffer;
  const Layout& layout;
  Expr start;
  Expr count;
};

/// The value of one member of element `Symbol::i`, which may read the results of `folds`.
struct Formula {
  Expr value;
  std::vector<Fold> folds = {};
};
using Formulas = std::function<Formula(std::size_t member)>;

Formulas everywhere(const Expr& value);
void append(Block& to, Block from);
/// Appends `body` under a condition, which may be constant.
void when(Block& to, const Expr& condition, Block body);
Expr minimum(const Expr& a, const Expr& b);
Expr maximum(const Expr& a, const Expr& b);

/// What a receive buffer holds before the call.
inline constexpr std::int64_t poison = 90;

class Builder {
 public:
  Builder(const Analysis& analysis_, const Checks& checks);

  /// A variable whose name no other has.
  Id variable(const std::string& name, Variable::Role role, const std::string& c_type);
  /// A loop's counter. Loops that never nest share a name, and so a variable.
  Id counter(const std::string& name, std::int64_t below = INT32_MAX);
  Id declare(Block& to, const std::string& name, std::optional<Expr> value,
             Interval range = {INT32_MIN, INT32_MAX});
  Id declare_handle(Block& to, const std::string& name, const std::string& c_type);
  /// An array of bookkeeping: of a predefined type, or of handles when `type` begins with "MPI_".
  Id array(Block& to, const std::string& name, const std::string& type, Expr count);
  Id array_of(Block& to, const std::string& name, const std::string& type,
              const std::vector<Expr>& values);
  void store(Block& to, Id array, Expr index, Expr value);
  Expr constant(std::string_view name);
  Expr size_of(const Element& element);
  static void call(Block& to, std::string_view function, std::vector<Expr> args,
                   std::string_view operation = {});

  /// An expression of the world rank that gives these values. Ranks without one may get any.
  [[nodiscard]] static Expr by_world_rank(const std::vector<std::optional<std::int64_t>>& values);
  /// The world rank of a member of the communicator.
  [[nodiscard]] static Expr world_rank_of(const Communicator& comm, const Expr& rank, int ranks);
  /// How often the step has run before, counting only loops that begin after step `since`.
  [[nodiscard]] Expr iteration(int block, int since = -1) const;
  /// A parameter as it is on rank `rank`.
  [[nodiscard]] static Expr on_rank(const Expr& expr, const Communicator& comm, const Expr& rank,
                                    const Expr& peer = 0);
  /// A data parameter of the current step as rank `rank` sends it, in terms of `Symbol::i`.
  [[nodiscard]] Expr data(std::string_view key, const Communicator& comm, const Expr& rank,
                          const Expr& peer = 0) const;

  const Communicator& communicator(const Object* object);
  Expr datatype(const Object* object);
  Id buffer_variable(const std::string& name, const Element& element);
  /// Memory for `items` of a datatype, with canaries if they are wanted.
  Buffer allocate(Parts& parts, const std::string& name, const Layout& layout, const Expr& items,
                  bool alloc_mem, bool gaps = false);

  void fill(Block& to, const Region& region, const Formulas& formulas);
  void expect_result(Block& to, const Region& region, const Formulas& formulas,
                     bool by_truth = false);
  void expect_untouched(Block& to, const Region& region, const Formulas& formulas,
                        const std::string& title);
  /// Sets every element of the buffer, or just its padding, to its filler.
  void fill_canaries(Block& to, const Buffer& buffer, bool whole);
  /// Checks the padding, and the gaps too once the caller has wiped the data with the filler.
  void expect_canaries(Block& to, const Buffer& buffer);
  /// The fold of the current step's reduction over ranks `from` to `to`, of `term(rank)`.
  Formula reduce(Reduction::Kind kind, const Scalar& type, const Communicator& comm,
                 std::optional<Expr> start, const Expr& to,
                 const std::function<Expr(const Expr&)>& term,
                 const std::function<Expr(const Expr&)>& filter = {},
                 const std::string& name = "want");

  /// The checks that the current step makes.
  [[nodiscard]] Checks checks() const;

  const Analysis& analysis;
  Plan plan;
  const Facts* facts = nullptr;  ///< of the current step
  std::string operation;         ///< what its checks blame
  std::map<const Object*, Communicator> communicators;
  std::map<const Object*, Window> windows;
  std::map<const Object*, Expr> datatypes;
  std::map<int, Id> loop_counters;  ///< by the number of the repeat step

 private:
  void sweep(const Region& region, const Formulas& formulas, const std::function<void(Sweep)>& add);
  Id shared_variable(Variable wanted);
  Variable& edit(Id id) { return plan.variables.at(static_cast<std::size_t>(id)); }

  Checks checks_;
  std::map<std::string, int> name_counts_;
  std::set<std::string> names_;
  std::map<std::pair<std::string, std::string>, Id> shared_;
};

void lower_declaration(Builder& b, Block& to);
void lower_free(Builder& b, Block& to, const Object& object, int position);
Parts lower_collective(Builder& b);

void lower_window(Builder& b, Block& to);
void lower_window_free(Builder& b, Block& to, const Object& object, int position);
void lower_window_misuse(Builder& b, Block& to);
/// Appends `body` under an exclusive lock on the rank's own part of the window.
void under_own_lock(Builder& b, Block& to, const Window& window, Block body);
/// Whether this rank makes the current RMA step's call.
Expr has_target(const Builder& b, const Expr& target);
/// The arguments of an RMA call that say where in the target's window: rank and displacement.
std::vector<Expr> target_place(Builder& b, const Expr& target);

/// The RMA steps of one epoch, in order. Each one's Parts holds its setup and teardown.
Block lower_epoch(Builder& b, const std::vector<const Facts*>& steps, std::vector<Parts>& parts);

Parts lower_free_running(Builder& b);
void initialise_versions(Builder& b, Block& to, const Window& window);
void expect_final_versions(Builder& b, Block& to, const Object& object, int position);

}  // namespace mpirepro::plan
