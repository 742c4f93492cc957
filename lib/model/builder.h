// What the lowering of every operation shares: names, buffers and checks. Internal to this room.
#pragma once

#include <map>
#include <set>

#include "case/analysis.h"
#include "model/communicator.h"
#include "model/lower.h"

namespace mpirepro::plan {

/// A step's statements, by when they run: allocate, fill, call, wait, check and free.
/// Steps that overlap interleave their parts; `setup` and
/// `teardown` move out of the loops round the step.
struct Parts {
  Block setup, prepare, issue, complete, verify, teardown;
  Id request = -1;       ///< the handle that `complete` waits for, if there is one
  Expr has_request = 1;  ///< whether this rank makes the call that sets it
};

/// A request, or for a message its sending or receiving side: what `start` and `wait` act on.
struct RequestSide {
  Parts parts;
  std::string operation;  ///< the MPI call that a failure of it is reported against
  Expr is_here = 1;       ///< whether this rank has the side
  /// Checks the entry of an array of statuses. Empty if the side wants no status.
  std::function<void(Block& to, Id statuses, std::int64_t entry)> expect_status = {};
};

/// What goes before and after a step or a block, on behalf of other steps.
struct Surroundings {
  Block before, after;
};

struct Window;

struct Buffer {
  Id id = 0;
  Expr origin;  ///< the index of the element whose address MPI is given
  Expr length;  ///< in elements, with the padding
  std::int64_t pad_before = 0, pad_after = 0;
  Expr filler;        ///< the canary: what the padding and the gaps hold
  bool gaps = false;  ///< whether there are canaries between the data too

  [[nodiscard]] Expr pointer(const Expr& by = 0) const { return offset(id, origin + by); }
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

/// The same value for every member of an element.
Formulas everywhere(const Expr& value);
void append(Block& to, Block from);
/// Appends `body` under a condition, which may be constant.
void when(Block& to, const Expr& condition, Block body);
Expr minimum(const Expr& a, const Expr& b);
Expr maximum(const Expr& a, const Expr& b);
/// The name of another form of a call: 'I' and "Send" give "Isend".
std::string with_prefix(char prefix, std::string_view function);
/// For a target of `self`, `next` or `prev`, the rank whose target is this one. Otherwise empty.
std::optional<Symbol> reverse_of(const Expr& target);

/// What a receive buffer holds before the call, so that data which never came shows as wrong.
inline constexpr std::int64_t poison = 90;

/// The plan under construction, and the step that is being lowered.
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
  /// Makes an info object with these keys and values, which `after` frees. For none, MPI_INFO_NULL.
  Expr info(Block& before, Block& after,
            const std::vector<std::pair<std::string, std::string>>& entries);
  /// The name of the `_c` form of a call if the current step is `wide`, and else the name itself.
  [[nodiscard]] std::string sized(std::string_view function) const;
  /// Checks that a number variable has this value.
  void expect_number(Block& to, Id number, const Expr& value);
  /// Whether this rank is one of `chosen`, given that it runs the current step's block.
  [[nodiscard]] Expr is_among(const Runners& chosen) const;
  /// The statements under a condition. What they declare stays visible to later statements.
  [[nodiscard]] Block guarded(const Expr& condition, Block body) const;
  Expr size_of(const Element& element);
  static void call(Block& to, std::string_view function, std::vector<Expr> args,
                   std::string_view operation = {});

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
                        const std::string& title, Padding padding = Padding::none);
  /// Sets every element of the buffer, or just its padding, to its filler.
  void fill_canaries(Block& to, const Buffer& buffer, bool whole);
  /// Checks the padding, and the gaps too once the caller has wiped the data with the filler.
  void expect_canaries(Block& to, const Buffer& buffer);
  /// The same for a buffer whose data is one region. If there are gaps, it wipes the data first.
  void expect_canaries_round(Block& to, const Region& data);
  /// The reduction of `term(rank)` over the ranks below `to` for which `filter(rank)` holds.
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
  std::string operation;         ///< the MPI call that a failed check is reported against
  std::map<const Object*, Communicator> communicators;
  std::map<const Object*, std::shared_ptr<Window>> windows;
  std::map<const Object*, std::vector<RequestSide>> requests;
  /// By step number. A step may add to its own, to a later step's, and to those of its blocks.
  std::map<int, Surroundings> surroundings;
  std::map<const Object*, Expr> datatypes;
  std::map<std::pair<const Object*, bool>, Id>
      user_functions;               ///< by datatype, and whether it commutes
  std::map<int, Id> loop_counters;  ///< by the number of the repeat step

 private:
  void loops_over(const Region& region, const Formulas& formulas,
                  const std::function<void(ElementLoop)>& add);
  Id shared_variable(Variable wanted);
  Variable& edit(Id id) { return plan.variables.at(static_cast<std::size_t>(id)); }

  Checks checks_;
  std::map<std::string, int> name_counts_;
  std::set<std::string> names_;
  std::map<std::pair<std::string, std::string>, Id> shared_;
};

void lower_communicator(Builder& b, Block& to);
void lower_datatype(Builder& b, Block& to);
void lower_datatype_free(Builder& b, Block& to, const Object& object);
Parts lower_collective(Builder& b);

/// Makes a window, or attaches memory to one.
void lower_window(Builder& b, Block& to);
/// The end of a window or of attached memory, even one that is marked `keep`. `position` is the
/// number of the first step after that end.
void lower_window_free(Builder& b, Block& to, const Object& object, int position);
void lower_window_misuse(Builder& b, Block& to);
void lower_epoch_step(Builder& b, Block& to);

/// Whether the RMA step is a whole epoch, for `lower_epoch`, rather than one for `lower_access`.
bool is_whole_epoch(const Step& step);
/// The RMA steps of one epoch, in order. `parts` gets the setup and teardown of each.
Block lower_epoch(Builder& b, const std::vector<const Facts*>& steps, std::vector<Parts>& parts);

/// An RMA step with `lock=` or `sync=open`.
Parts lower_access(Builder& b);

}  // namespace mpirepro::plan
