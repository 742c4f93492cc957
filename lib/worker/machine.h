// Runs a plan on one rank.
#pragma once

#include <unordered_map>

#include "case/case.h"
#include "worker/evaluator.h"
#include "worker/library.h"
#include "worker/memory.h"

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

  void operator()(const plan::Declare& s);
  void operator()(const plan::Assign& s);
  void operator()(const plan::Allocate& s);
  void operator()(const plan::Release& s);
  void operator()(const plan::Fill& s);
  void operator()(const plan::Expect& s);
  void operator()(const plan::Call& s);
  void operator()(const plan::Loop& s);
  void operator()(const plan::If& s);
  void operator()(const plan::Mark& s);

 private:
  void execute(const plan::Block& block);
  /// Calls `use(place, value, index)` for each element, with `value` in the element's own type.
  template <typename Use>
  void each_element(const plan::Sweep& sweep, Use&& use);
  void adopt(plan::Id variable);

  plan::Plan plan_;
  Instruments instruments_;
  Library& library_;
  Stage stage_ = {};
  Evaluator values_;
  std::vector<Memory> memory_;  ///< by variable
  std::vector<int> widths_;     ///< of the variables that MPI writes
  std::unordered_map<const plan::Call*, Library::Function> functions_;
};

}  // namespace mpirepro
