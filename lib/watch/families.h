// What the preload does for each family of calls. Each function makes the real call, and returns
// its code.
#pragma once

#include "watch/call.h"

namespace mpirepro::watch {

int handle(Call& call, api::Collective meaning);
int handle(Call& call, api::Message meaning);
int handle(Call& call, api::Request meaning);
int handle(Call& call, api::Comm meaning);
int handle(Call& call, api::Window meaning);
int handle(Call& call, api::Epoch meaning);
int handle(Call& call, api::Access meaning);
int handle(Call& call, api::Type meaning);
int handle(Call& call, api::Life meaning);
int handle(Call& call, api::Other meaning);

/// MPI_Init and MPI_Session_init, before which there may be no watcher.
int begin_life(Function& function, long* args);
/// Gives the library relays in place of the program's functions among the arguments.
void relay_callbacks(const Function& function, long* args);
/// Forgets a derived datatype that is about to be freed. Needs the lock.
void forget_type(std::uintptr_t handle);
/// A rank that the list holds twice, or -1.
int first_repeat(std::vector<int> ranks);

}  // namespace mpirepro::watch
