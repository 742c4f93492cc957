// The calls that make, commit and free datatypes. datatype.cpp works out their layouts.
#include "watch/families.h"

namespace mpirepro::watch {

void forget_type(std::uintptr_t handle) {
  const KnownType* const known = watcher->types.find(handle);
  if (known == nullptr || known->site == 0) return;
  watcher->count_alive(known->site, -1);
  watcher->types.erase(handle);
  ++watcher->generation;
}

int handle(Call& call, api::Type meaning) {
  using enum api::Type;
  call.check_plain_arguments();
  const std::uintptr_t given = call.has(Arg::type_slot) ? call.handle_behind(Arg::type_slot) : 0;
  // Before the call, after which another thread may be given the handle.
  if (meaning == free) forget_type(given);
  const int code = call.forward();
  if (code != 0) return code;
  switch (meaning) {
    case free: break;
    case make:
    case make_committed: {
      // Fortran's sized datatypes are predefined, and the same handle may come again.
      const bool is_new = meaning == make || call.has(Arg::old_type);
      const std::uintptr_t made = call.handle_behind(Arg::new_type);
      if (!is_new && watcher->types.find(made) != nullptr) break;
      watcher->types.insert(
          made, {is_new ? call.site.number : std::uint16_t{0}, meaning == make_committed});
      watcher->count_alive(call.site.number, is_new ? 1 : 0);
      break;
    }
    case commit:
      if (KnownType* const known = watcher->types.find(given)) {
        known->is_committed = true;
      } else {
        watcher->types.insert(given, {call.site.number});
        watcher->count_alive(call.site.number, 1);
      }
      ++watcher->generation;
  }
  return code;
}

}  // namespace mpirepro::watch
