// Who is who in a communicator, as expressions of the world rank.
#include <algorithm>

#include "case/grouping.h"
#include "model/by_rank.h"
#include "model/communicator.h"

namespace mpirepro::plan {
namespace {

/// The difference between neighbouring entries, if it is the same throughout all the lists.
std::optional<int> common_stride(const std::vector<std::vector<int>>& lists) {
  std::optional<int> stride;
  for (const auto& list : lists) {
    for (std::size_t k = 1; k < list.size(); ++k) {
      if (!stride) stride = list[k] - list[k - 1];
      if (list[k] - list[k - 1] != *stride) return std::nullopt;
    }
  }
  return stride.value_or(0);
}

}  // namespace

Communicator peers_of(const Communicator& comm) {
  Communicator peers = comm;
  if (!comm.partition->is_inter()) return peers;
  std::swap(peers.size, peers.remote_size);
  peers.side = 1 - comm.side;
  peers.is_remote = !comm.is_remote;
  return peers;
}

Expr world_rank_of(const Communicator& comm, const Expr& rank, int ranks) {
  const Partition& partition = *comm.partition;
  if (!comm.is_remote) {
    if (rank == comm.rank) return read(world_rank);
    if (comm.rank == read(world_rank)) return rank;
    if (const auto stride = common_stride(partition.groups))
      return read(world_rank) + (rank - comm.rank) * *stride;
  }
  auto group_of = group_indices(partition, ranks);
  for (auto& group : group_of) {
    if (group && comm.is_remote) group = partition.peers_of(*group);
  }
  return entry_by_world_rank(partition.groups, group_of, rank);
}

Expr by_member(const Partition& partition, int ranks,
               const std::function<std::int64_t(std::size_t group, std::size_t rank)>& value) {
  std::vector<std::optional<std::int64_t>> values(static_cast<std::size_t>(ranks));
  for (std::size_t group = 0; group < partition.groups.size(); ++group) {
    const auto& members = partition.groups[group];
    for (std::size_t rank = 0; rank < members.size(); ++rank)
      values[static_cast<std::size_t>(members[rank])] = value(group, rank);
  }
  return by_world_rank(values);
}

Expr entry_by_world_rank(const std::vector<std::vector<int>>& lists,
                         const std::vector<std::optional<std::size_t>>& list_of,
                         const Expr& position) {
  const auto stride = common_stride(lists);
  std::vector<Expr> entries;
  std::vector<std::int64_t> origins;  // each list's first entry, or its place among `entries`
  origins.reserve(lists.size());
  for (const auto& list : lists) {
    origins.push_back(stride && !list.empty() ? list[0] : std::ssize(entries));
    if (!stride) entries.insert(entries.end(), list.begin(), list.end());
  }
  std::vector<std::optional<std::int64_t>> values(list_of.size());
  std::transform(list_of.begin(), list_of.end(), values.begin(), [&](const auto& list) {
    return list ? std::optional(origins[*list]) : std::nullopt;
  });
  const Expr origin = by_world_rank(values);
  return stride ? origin + position * *stride : lookup(std::move(entries), origin + position);
}

}  // namespace mpirepro::plan
