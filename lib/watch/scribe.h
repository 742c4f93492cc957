// Writes the rank's script, for a run that is to be recorded. trace/script.h says what goes in it.
#pragma once

#include <map>

#include "trace/script_writer.h"
#include "watch/call.h"

namespace mpirepro::watch {

/// The script, and what is remembered to write it. Every member needs `state_lock`.
struct Scribe {
  Scribe(const char* folder, const WatchWorld& world, std::size_t cap_mb);

  trace::script::Writer file;
  std::unordered_map<std::uintptr_t, int> elements;    ///< of the predefined datatypes
  std::map<std::uintptr_t, std::uintptr_t> allocated;  ///< by MPI_Alloc_mem: from start to end
  /// From the first wildcard or cancel on, only a status tells what a receive has matched.
  bool needs_statuses = false;
};

/// Null unless the run is recorded.
extern constinit Scribe* scribe;

/// Runs `call` between the writing of its arguments and that of its results. Needs no lock.
int run_scripted(Function& function, long* args, Site& site, int (*call)(Site&, Function&, long*));

/// The program has freed the memory of a window that is still alive. The script has that as a call
/// of MPI_Free_mem that is given the window. Needs the lock.
void script_release(std::uint64_t window, std::uint16_t site);

}  // namespace mpirepro::watch
