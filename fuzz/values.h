// The numbers worth trying: the edges of types, of vector registers, of protocols and of
// communicators.
#pragma once

#include "case/operations.h"
#include "fuzz/dice.h"

namespace mpirepro::fuzz {

/// How many items of this size to send.
std::int64_t pick_count(Dice& dice, std::int64_t item_bytes);
/// The same, but it differs by rank and by peer as far as the parameter allows.
Expr pick_counts(Dice& dice, const Parameter& parameter, std::int64_t item_bytes);
/// It is written with the type's limits, so it keeps its meaning in another type.
Expr pick_data(Dice& dice);
Expr pick_root(Dice& dice);
Expr pick_target(Dice& dice);
/// Their product is the communicator's size, whatever that is.
std::vector<Expr> pick_dims(Dice& dice);

}  // namespace mpirepro::fuzz
