// A communicator as the plan knows it. Internal to this room.
#pragma once

#include "case/partition.h"
#include "model/plan.h"

namespace mpirepro::plan {

/// A rank's neighbours in a topology. A message's data and count depend on the number that its edge
/// has at the sender. The functions take the position of a block in this rank's buffer.
struct Neighbors {
  Expr in_degree, out_degree;
  std::int64_t most = 0;  ///< at least 1, and at least either degree on every rank
  /// The rank that a received block comes from (-1 for none), that block's edge number at its
  /// sender, and the edge number of a block that this rank sends.
  std::function<Expr(const Expr&)> source, in_edge, out_edge;
};

/// One dimension of a Cartesian topology.
struct Dimension {
  Expr length, periodic;
};

struct Communicator {
  Expr handle, rank, size;
  const Partition* partition = nullptr;
  Neighbors neighbors = {};
  std::vector<Dimension> grid = {};
  // Of an intercommunicator:
  Expr remote_size = 0;
  Expr side = 0;           ///< see `Partition::side_of`
  bool is_remote = false;  ///< whether `size` and `side` are those of the group opposite this rank
};

/// The communicator as seen from the ranks that this rank's calls name: itself, or for an
/// intercommunicator the other group. `rank` stays this rank's number in its own group.
Communicator peers_of(const Communicator& comm);

/// The world rank of a member of the communicator, in a world of `ranks`.
Expr world_rank_of(const Communicator& comm, const Expr& rank, int ranks);

/// An expression that is `value(group, rank)` on each member of each group, by their indices.
Expr by_member(const Partition& partition, int ranks,
               const std::function<std::int64_t(std::size_t group, std::size_t rank)>& value);

/// An expression that is `lists[k][position]` on a world rank r for which `list_of[r]` is k.
Expr entry_by_world_rank(const std::vector<std::vector<int>>& lists,
                         const std::vector<std::optional<std::size_t>>& list_of,
                         const Expr& position);

}  // namespace mpirepro::plan
