// The numbers worth trying: the edges of types, of vector registers, of protocols and of
// communicators.
#pragma once

#include "case/operations.h"
#include "fuzz/dice.h"

namespace mpirepro::fuzz {

/// How many items of this size to send.
std::int64_t pick_count(Dice& dice, std::int64_t item_bytes);
/// A count that may differ by rank and by peer as far as the parameter allows.
Expr pick_counts(Dice& dice, const Parameter& parameter, std::int64_t item_bytes);
/// Data in terms of the type's limits, so that it keeps its meaning when the type is changed.
Expr pick_data(Dice& dice);
Expr pick_root(Dice& dice);
Expr pick_target(Dice& dice);
/// The `to` of a message, such that no rank receives two. Of an intercommunicator, only rank 0 is
/// sure to exist.
Expr pick_destination(Dice& dice, bool is_inter);
Expr pick_tag(Dice& dice);
/// The order of a new communicator's ranks.
Expr pick_key(Dice& dice);
/// A different place for each `peer`, from 0 up.
Expr pick_block_order(Dice& dice);
/// Dimensions whose product is the communicator's size, whatever that is.
std::vector<Expr> pick_dims(Dice& dice);

}  // namespace mpirepro::fuzz
