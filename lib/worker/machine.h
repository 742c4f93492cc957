// Runs a plan on one rank.
#pragma once

#include <memory>

#include "case/case.h"
#include "worker/evaluator.h"
#include "worker/library.h"
#include "worker/memory.h"
#include "worker/pattern_cache.h"
#include "worker/ramp.h"

namespace mpirepro {

/// The case is not legal MPI as its ranks were placed, so the run says nothing about the library.
struct DoesNotApply : std::runtime_error {
  using runtime_error::runtime_error;
};

class Machine {
 public:
  /// Throws std::runtime_error if the library lacks something that the plan needs.
  Machine(plan::Plan plan, const Instruments& instruments, Library& library);

  struct Stage {
    std::int64_t world;  ///< the communicator that the plan knows as MPI_COMM_WORLD
    /// A long-lived rank goes on after wrong data, which it only notes in the record, and probes
    /// the heap once, lightly, at the end of the case.
    bool long_lived = false;
  };
  /// Call it between MPI_Init and MPI_Finalize. Throws RankFailed at the first failure, and
  /// DoesNotApply.
  void run(int rank, Stage stage);

  /// The body of the plan's user operation number `which`.
  void reduce(std::size_t which, const std::byte* in, std::byte* inout, int items);

 private:
  /// A call's argument that is a variable plus a number, as most are.
  struct Operand {
    const std::int64_t* variable;
    std::int64_t number;
  };
  /// All the data of a small fill or check that is the same each time, as a canary's is.
  struct FixedData {
    const std::int64_t* buffer = nullptr;  ///< the variable that holds its address
    std::size_t offset = 0;
    const std::byte* bytes = nullptr;

    [[nodiscard]] std::byte* place() const {
      return reinterpret_cast<std::byte*>(*buffer) + offset;
    }
  };
  /// A statement, with what has been worked out about it.
  struct Node {
    const plan::Statement* statement;
    /// At first the statement's `perform`, which may put a quicker way here.
    void (*run)(Machine&, Node&) = nullptr;
    FixedData fixed = {};
    std::vector<Node> body = {};
    Library::Function function = nullptr;
    std::vector<Operand> operands = {};  ///< of a call, if every argument is an Operand
    bool is_of_number = false;           ///< a check of a variable, not of a buffer
    int runs = 0;
    std::unique_ptr<PatternCache> patterns = {};
  };

  std::vector<Node> nodes_of(const plan::Block& block);
  std::optional<Operand> operand_of(const Expr& arg);
  void execute(std::vector<Node>& nodes);
  void perform(const plan::Declare& s, Node& node);
  void perform(const plan::Assign& s, Node& node);
  void perform(const plan::Allocate& s, Node& node);
  void perform(const plan::Release& s, Node& node);
  void perform(const plan::Fill& s, Node& node);
  void perform(const plan::Expect& s, Node& node);
  void perform(const plan::Call& s, Node& node);
  void perform(const plan::Loop& s, Node& node);
  void perform(const plan::If& s, Node& node);
  void perform(const plan::Until& s, Node& node);
  void perform(const plan::Require& s, Node& node);
  void perform(const plan::Mark& s, Node& node);

  /// Sets `node.fixed` if the loop has such data, and returns its length; otherwise 0.
  std::size_t find_fixed_data(const plan::ElementLoop& loop, Node& node);
  template <std::size_t Length>
  static void fill_fixed(Machine& machine, Node& node);
  template <std::size_t Length>
  static void check_fixed(Machine& machine, Node& node);

  using UseOfRamp = bool (*)(std::byte* place, const Ramp& ramp);
  /// Calls `use(place, bytes, length)` or `use_ramp` for consecutive stretches of the loop's data,
  /// until one returns false. Returns false then, and if the data cannot be had in stretches.
  template <typename Use>
  bool each_stretch(const plan::ElementLoop& loop, Node& node, const Use& use, UseOfRamp use_ramp);
  [[gnu::noinline]] bool each_part_of_ramp(const plan::ElementLoop& loop, UseOfRamp use);
  /// Calls `use(place, value, index)` for each element, with `value` in the element's own type.
  template <typename Use>
  void each_element(const plan::ElementLoop& loop, Use&& use);
  void call_with_results(const plan::Call& s, const Node& node);
  [[gnu::noinline]] void fill_elements(const plan::ElementLoop& loop);
  [[gnu::noinline]] void check_elements(const plan::Expect& s);
  /// Widens a value that MPI has written into the low bytes of a variable.
  void adopt(plan::Id variable);

  plan::Plan plan_;
  Instruments instruments_;
  Library& library_;
  Stage stage_ = {};
  Evaluator values_;
  std::vector<Memory> memory_;  ///< by variable
  std::vector<int> widths_;     ///< by variable: how many bytes MPI writes through its address
  std::vector<Node> nodes_;
  const plan::Call* last_call_ = nullptr;      ///< the call whose operation is in the rank's record
  std::size_t spare_pattern_bytes_ = 4 << 20;  ///< what all the pattern caches may still take
};

}  // namespace mpirepro
