// The three families of collective, and what they share. Internal to this room.
#pragma once

#include "model/builder.h"

namespace mpirepro::plan {

/// What a rank sends: `value` in an element's first member, and the rest derived from it. A
/// pair's location is the sender, and a complex number's imaginary part is minus its real one.
Formulas sent_data(const Element& element, const Expr& value, const Expr& sender);

/// The step's `count` for a member of the group, to its peer or along its edge.
Expr count_for(const Builder& b, const Communicator& group, const Expr& rank, const Expr& peer = 0);

/// This rank's part in the step. In a call without a root, every rank is a leaf and none is the
/// root.
struct Rooting {
  Expr is_root = 0;
  Expr is_leaf = 1;   ///< whether data passes between the root and this rank, which may be the root
  Expr root = 0;      ///< in its own group, as a leaf knows it
  Expr argument = 0;  ///< what this rank passes as the root
};
Rooting rooting_of(Builder& b);

/// The buffer to pass: under `null_buffers`, NULL unless MPI has a use for it.
Expr buffer_argument(Builder& b, const Buffer& buffer, const Expr& is_used);

/// A variable that sums counts, in a type that is large enough for the step.
Id declare_total(Builder& b, Block& to, const std::string& name, std::int64_t most);

/// Makes the step's call with these arguments and its communicator, in the step's mode.
void issue_collective(Builder& b, Parts& parts, std::vector<Expr> args);

Parts lower_bcast(Builder& b);
Parts lower_movement(Builder& b);
Parts lower_reduction(Builder& b);

/// An allgather by recursive doubling over MPI_Sendrecv, in a buffer that holds the own block.
void issue_doubling(Builder& b, Parts& parts, const Buffer& buffer, const Expr& count);

}  // namespace mpirepro::plan
