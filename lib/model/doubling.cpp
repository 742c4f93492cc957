// Lowers `doubling_allgather`: an allgather by recursive doubling, spelt out in MPI_Sendrecv calls.
// The ranks below `core`, a power of two, do the doubling. Each extra rank, from `core` up, hands
// its block to its twin `core` ranks below, and gets the whole result back from that twin at the
// end. So in each round a run of core blocks travels with the run of their twins' blocks.
#include "model/collectives.h"

namespace mpirepro::plan {

void issue_doubling(Builder& b, Parts& parts, const Buffer& buffer, const Expr& count) {
  const Communicator& comm = b.communicator(b.facts->subject);
  const Expr type = b.datatype(b.facts->type);
  const Expr stride = count * b.facts->type->layout.extent;
  const Expr nobody = b.constant("MPI_PROC_NULL");
  Expr largest_power = 1;
  std::int64_t rounds = 0;
  for (const int size : b.facts->sizes) {
    while (std::int64_t{2} << rounds <= size) ++rounds;
    largest_power = size == b.facts->sizes[0] ? Expr(std::int64_t{1} << rounds)
                                              : choose(at_least(comm.size, size),
                                                       std::int64_t{1} << rounds, largest_power);
  }
  Block& out = parts.issue;
  const Interval ranks(0, b.plan.ranks);
  const Expr core = read(b.declare(out, "core", largest_power, {1, b.plan.ranks}));
  struct Run {
    Expr peer, first, blocks;
  };
  const auto exchange = [&](Block& to, const Run& give, const Run& take) {
    Builder::call(to, "Sendrecv",
                  {buffer.pointer(give.first * stride), give.blocks * count, type, give.peer, 0,
                   buffer.pointer(take.first * stride), take.blocks * count, type, take.peer, 0,
                   comm.handle, b.constant("MPI_STATUS_IGNORE")});
  };
  const Run none{nobody, 0, 0};
  const Expr is_extra = at_least(comm.rank, core);
  const Expr has_twin = less(comm.rank + core, comm.size);
  const auto with_twins = [&](const Run& extra_gives, const Run& extra_takes, const Run& twin_gives,
                              const Run& twin_takes) {
    Block extra;
    Block twin;
    exchange(extra, extra_gives, extra_takes);
    exchange(twin, twin_gives, twin_takes);
    when(out, is_extra, std::move(extra));
    when(out, has_twin, std::move(twin));
  };
  with_twins({comm.rank - core, comm.rank, 1}, none, none, {comm.rank + core, comm.rank + core, 1});

  const Id width = b.declare(out, "width", 1, {1, 2 * std::int64_t{b.plan.ranks}});
  Block round;
  const Expr partner =
      read(b.declare(round, "partner", fold(Expr::Kind::bit_xor, {comm.rank, read(width)}), ranks));
  const Expr mine = read(b.declare(round, "mine", comm.rank - comm.rank % read(width), ranks));
  const Expr theirs = read(b.declare(round, "theirs", partner - partner % read(width), ranks));
  exchange(round, {partner, mine, read(width)}, {partner, theirs, read(width)});
  const auto twins_of = [&](const Expr& first) -> Run {
    const Expr start = minimum(first + core, comm.size);
    return {partner, start, minimum(comm.size - start, read(width))};
  };
  Block uneven;
  exchange(uneven, twins_of(mine), twins_of(theirs));
  when(round, less(core, comm.size), std::move(uneven));
  round.emplace_back(Assign{width, 2 * read(width)});
  Block guarded;
  when(guarded, both(less(comm.rank, core), less(read(width), core)), std::move(round));
  out.emplace_back(Loop{b.counter("round", rounds), rounds, std::move(guarded)});

  with_twins(none, {comm.rank - core, 0, comm.size}, {comm.rank + core, 0, comm.size}, none);
}

}  // namespace mpirepro::plan
