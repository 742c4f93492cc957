// The worker library's entry: the life of one rank, from reading the case to MPI_Finalize.
#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include "case/text.h"
#include "model/lower.h"
#include "support/process.h"
#include "worker/fault_stack.h"
#include "worker/machine.h"
#include "worker/service.h"

namespace mpirepro {
namespace {

Library* current = nullptr;  // for MPI_Abort, which has no context

/// Never unmapped: the library's exit handlers may still abort, or meet a breakpoint.
template <typename Shared>
Shared& map_for_good(const fs::path& path) {
  return *static_cast<Shared*>((new MappedFile(path, sizeof(Shared)))->data());
}

/// A preload that did not load could make a failure seem fixed, and one that was built for another
/// MPI could cause a false one.
void check_preload(const char* path) {
  void* preload = ::dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (preload == nullptr)
    throw std::runtime_error(fmt::format("the preload {} did not load", path));
  const void* theirs = ::dlsym(preload, "PMPI_Init");
  if (theirs != nullptr && theirs != ::dlsym(RTLD_DEFAULT, "PMPI_Init")) {
    throw std::runtime_error(fmt::format(
        "the preload {} was built for another MPI; build it with this one's mpicc", path));
  }
}

void with_mpi_initialised(Library& library, const std::function<void()>& work) {
  RankRecord& record = library.record;
  library.call("MPI_Init", {0, 0});
  const std::int64_t world = library.constant("MPI_COMM_WORLD");
  int rank = 0;
  int size = 0;
  for (const std::int64_t comm : {world, library.constant("MPI_COMM_SELF")}) {
    library.call("MPI_Comm_set_errhandler", {comm, library.constant("MPI_ERRORS_RETURN")});
  }
  library.call("MPI_Comm_rank", {world, as_argument(&rank)});
  library.call("MPI_Comm_size", {world, as_argument(&size)});
  record.rank = rank;
  record.world = size;
  record.phase = RankRecord::Phase::running;
  record_stack_at_fault(record);
  work();
  record.phase = RankRecord::Phase::finalizing;
  record.step = -1;
  library.call("MPI_Finalize", {});
}

void run_file(Library& library, const std::string& path, mpirepro_probe_hooks& probes) {
  RankRecord& record = library.record;
  if (path.ends_with(mailbox_suffix)) {
    with_mpi_initialised(library, [&] { serve(map_for_good<Mailbox>(path), library, probes); });
  } else {
    const Case c = parse_case(read_file(path));
    // Never destroyed: after a failure the heap is not to be trusted.
    auto& machine = *new Machine(lower(c, checks_for(c.instruments)), c.instruments, library);
    with_mpi_initialised(library, [&] {
      if (record.world == c.ranks) machine.run(record.rank, {library.constant("MPI_COMM_WORLD")});
    });
    if (c.instruments.heap_probe) probe_heap();
  }
  record.phase = RankRecord::Phase::finished;
}

}  // namespace
}  // namespace mpirepro

extern "C" [[gnu::visibility("default")]] int mpirepro_worker_main(const mpirepro_binding* binding,
                                                                   int argc, char** argv) {
  using namespace mpirepro;
  try {
    current = new Library(*binding, map_for_good<RankRecord>(environment_value(record_variable)));
  } catch (const std::system_error&) {
    fmt::print(stderr, "the worker has no record to write; it is started by mpirepro\n");
    return 2;
  }
  try {
    std::for_each(argv + 1, argv + argc, check_preload);
    run_file(*current, argv[0], *binding->probes);
    return 0;
  } catch (const RankFailed&) {
    // The record has it.
  } catch (const DoesNotApply& reason) {
    current->note(RankRecord::Note::misplaced, "", reason.what());
  } catch (const std::bad_alloc&) {
    current->note(RankRecord::Note::cannot_run, "", "a rank ran out of memory");
  } catch (const std::exception& error) {
    current->note(
        is_our_mistake(error) ? RankRecord::Note::our_mistake : RankRecord::Note::cannot_run, "",
        error.what());
  }
  ::_exit(1);
}

extern "C" [[gnu::visibility("default")]] void mpirepro_worker_abort(int code) {
  using namespace mpirepro;
  if (current == nullptr) return;
  current->record.abort_code = code;
  current->note(RankRecord::Note::abort_by_library, "MPI_Abort",
                fmt::format("MPI_Abort was called with code {}", code));
}
