// Runs a plan on one rank.
#pragma once

#include <memory>

#include "case/case.h"
#include "worker/evaluator.h"
#include "worker/library.h"
#include "worker/memory.h"
#include "worker/stencil.h"

namespace mpirepro {

class Machine {
 public:
  /// Throws std::runtime_error if the library lacks something that the plan needs.
  Machine(plan::Plan plan, const Instruments& instruments, Library& library);

  struct Stage {
    std::int64_t world;  ///< the communicator that the plan knows as MPI_COMM_WORLD
    /// Then wrong data is only noted in the record, and the heap gets one light probe, at the end.
    bool long_lived = false;
  };
  /// Between MPI_Init and MPI_Finalize. Throws RankFailed at the first failure.
  void run(int rank, Stage stage);

  /// The body of the plan's user operation number `which`.
  void reduce(std::size_t which, const std::byte* in, std::byte* inout, int items);

 private:
  /// A call's argument that is a variable plus a number, as most are.
  struct Operand {
    const std::int64_t* variable;
    std::int64_t number;
  };
  /// A statement, with what has been worked out about it.
  struct Node {
    const plan::Statement* statement;
    std::vector<Node> body = {};
    Library::Function function = nullptr;
    std::vector<Operand> operands = {};  ///< of a call, if all are such
    bool is_of_number = false;           ///< a check of a variable, not of a buffer
    int runs = 0;
    std::unique_ptr<Stencil> stencil = {};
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
  void perform(const plan::Mark& s, Node& node);

  /// Calls `use(place, bytes, length)` for stretches that make up the sweep, for as long as that
  /// returns true. False if it did not, or the sweep has no such shortcut.
  template <typename Use>
  bool each_stretch(const plan::Sweep& sweep, Node& node, const Use& use);
  template <typename Use>
  [[gnu::noinline]] bool each_stretch_of_ramp(const plan::Sweep& sweep, const Use& use);
  /// Calls `use(place, value, index)` for each element, with `value` in the element's own type.
  template <typename Use>
  void each_element(const plan::Sweep& sweep, Use&& use);
  void call_with_results(const plan::Call& s, const Node& node);
  [[gnu::noinline]] void fill_elements(const plan::Sweep& sweep);
  [[gnu::noinline]] void check_elements(const plan::Expect& s);
  void adopt(plan::Id variable);

  plan::Plan plan_;
  Instruments instruments_;
  Library& library_;
  Stage stage_ = {};
  Evaluator values_;
  std::vector<Memory> memory_;  ///< by variable
  std::vector<int> widths_;     ///< of the variables that MPI writes
  std::vector<Node> nodes_;
  const plan::Call* last_call_ = nullptr;  ///< whose operation the record names
  std::size_t spare_stencil_bytes_ = 4 << 20;
};

}  // namespace mpirepro
