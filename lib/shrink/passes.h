// The passes. Each only proposes candidates, and `Search` decides, so a pass need not check that a
// candidate is valid or simpler. A pass must not read a clock or draw a random number, because the
// search is run a second time to see ahead (speculation.h). Internal to this room.
#pragma once

#include "shrink/search.h"

namespace mpirepro {

/// Climbs from one rank to the first size at which the failure shows.
void climb_ranks(Search& search);
/// Tries the sizes that the climb stepped over, now that the case is small.
void close_rank_gaps(Search& search);
void fewer_nodes(Search& search);
/// Tries each of the failing collective's algorithms on a few ranks.
void force_algorithms(Search& search);
/// With a node for each rank, or for each half of them, a few ranks take the paths of a large job.
void simulate_nodes(Search& search);

/// Keeps only the failing step and what it needs.
void isolate_failing_step(Search& search);
void delete_steps(Search& search);
void unwrap_blocks(Search& search);
/// Makes each request a step that waits for itself.
void settle_requests(Search& search);
/// Gives each access an epoch of its own, in place of the case's own synchronisation.
void close_epochs(Search& search);
/// Gives locked windows memory from MPI_Alloc_mem, so that a failure which remains is the
/// library's.
void use_portable_locks(Search& search);
void merge_loops(Search& search);
/// Uses a communicator's or datatype's parent in its place, and the world for `self`.
void use_parents(Search& search);
void drop_environment(Search& search);

void restore_defaults(Search& search);
/// Where the default will not do: a nonblocking call for a persistent one, a user operation that
/// commutes, and ints that make as many bytes.
void plainer_choices(Search& search);
/// Drops one assertion or info key at a time.
void shorten_sets(Search& search);
/// Puts int for a predefined type, everywhere at once.
void plainer_elements(Search& search);
/// Drops an entry from all of a declaration's lists at once.
void shorten_lists(Search& search);
void plainer_declarations(Search& search);
void simplify_expressions(Search& search);
void lower_numbers(Search& search);

}  // namespace mpirepro
