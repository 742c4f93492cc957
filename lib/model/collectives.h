// The three families of collective, and what they share. Internal to this room.
#pragma once

#include "model/builder.h"

namespace mpirepro::plan {

/// What a rank sends: `value` in an element's first member, and the rest derived from it. A
/// pair's location is the sender, and a complex number's imaginary part is minus its real one.
Formulas sent_data(const Element& element, const Expr& value, const Expr& sender);

/// Makes the step's call with these arguments and its communicator, in the step's mode.
void issue_collective(Builder& b, Parts& parts, std::vector<Expr> args);

Parts lower_bcast(Builder& b);
Parts lower_movement(Builder& b);
Parts lower_reduction(Builder& b);

/// An allgather by recursive doubling over MPI_Sendrecv, in a buffer that holds the own block.
void issue_doubling(Builder& b, Parts& parts, const Buffer& buffer, const Expr& count);

}  // namespace mpirepro::plan
