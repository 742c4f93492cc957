// The start and the end of a watched rank. Between them it has called MPI_Init, or has a session.
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "watch/board.h"
#include "watch/families.h"
#include "watch/rank_record.h"
#include "watch/scribe.h"
#include "watch/window.h"

namespace mpirepro::watch {
namespace {

long setting(const char* name, long usual) {
  const char* text = std::getenv(name);
  char* end = nullptr;
  const long value = text != nullptr ? std::strtol(text, &end, 10) : usual;
  return end == text ? usual : value;
}

struct Libraries {
  std::array<const char*, 2> paths;
  std::size_t count;
};

int note_library(dl_phdr_info* module, std::size_t, void* found) {
  Libraries& libraries = *static_cast<Libraries*>(found);
  if (std::strstr(module->dlpi_name, "/libmpi.so") != nullptr ||
      std::strstr(module->dlpi_name, "/libmpich.so") != nullptr)
    libraries.paths[libraries.count++] = module->dlpi_name;
  return libraries.count == libraries.paths.size() ? 1 : 0;
}

/// Ends a process that has loaded two MPIs, whose first call would crash.
void refuse_two_libraries() {
  Libraries libraries = {};
  if (::dl_iterate_phdr(note_library, &libraries) == 0) return;
  std::array<char, 512> reason = {};
  (void)std::snprintf(reason.data(), reason.size(),
                      "the program and the preload belong to different MPIs (%s and %s); name the "
                      "program's with --mpi",
                      libraries.paths[0], libraries.paths[1]);
  if (record != nullptr) {  // `watch` then says it once for all the ranks
    record->detail.set(reason.data());
    record->note = RankRecord::Note::cannot_run;
  } else {
    (void)std::fprintf(stderr, "mpirepro: %s\n", reason.data());
  }
  ::_exit(3);
}

void before_first_start(const Function& function) {
  if (record == nullptr) map_record();
  if (record != nullptr) {
    record->operation = function.name;
    record->in_call = 1;
    record->threads = {.process = ::getpid()};
    claim_entry(Role::in_call);
  }
  refuse_two_libraries();
}

void start_watching(const WatchWorld& world) {
  const char* folder = std::getenv(trace::folder_variable);
  const long cap = std::clamp<long>(setting(trace::cap_variable, trace::default_cap_mb), 1,
                                    trace::highest_cap_mb);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) bulk = &avx2_loops;
#endif
  watcher = new Watcher(folder != nullptr && *folder != '\0' ? folder : nullptr, world,
                        static_cast<std::size_t>(cap));
  watcher->reads_data = setting(trace::data_variable, 1) != 0;
  if (setting(trace::script::variable, 0) != 0 && watcher->file.is_on_disk()) {
    scribe = new Scribe(folder, world, static_cast<std::size_t>(cap));
    watcher->precise_readings = UINT64_MAX;  // an event is found in the script by its time
  }
  library.list_handles(
      [](int element, std::uintptr_t handle) {
        // Some names stand for the same datatype, and those that a library lacks for none.
        if (handle == library.null_type || watcher->types.find(handle) != nullptr) return;
        add_predefined_type(element, handle);
        watcher->types.insert(handle, {});
        if (scribe != nullptr) scribe->elements.emplace(handle, element);
      },
      [](int op, std::uintptr_t handle) { watcher->ops.insert(handle, static_cast<api::Op>(op)); });
  watcher->comms.insert(library.world, std::make_shared<Object>(
                                           Object{trace::world_id, 0, 0, world.rank, world.size}));
  watcher->comms.insert(library.self, std::make_shared<Object>(Object{
                                          trace::self_id(world.rank), 0, 0, 0, 1, 0,
                                          std::make_shared<std::vector<int>>(1, world.rank)}));
  find_bindings();
  open_own_board();
  meet_thread();
  if (record != nullptr) {
    record->world = world.size;
    this_thread.entry->role = Role::outside;
    record->in_call = 0;
    ++record->progress;
  }
  // A forked child shares the mappings, and must not write in them.
  ::pthread_atfork(nullptr, nullptr, [] {
    watcher = nullptr;
    scribe = nullptr;
    record = nullptr;
    this_thread.entry = nullptr;
  });
}

void set_phase(trace::Phase phase, RankRecord::Phase marked) {
  watcher->file[Figure::phase].set(static_cast<std::uint64_t>(phase));
  if (record != nullptr) record->phase = marked;
}

[[gnu::destructor]] void note_exit() {
  if (watcher != nullptr) watcher->set(Figure::has_exited);
}

}  // namespace

int begin_life(Function& function, long* args) {
  if (watcher == nullptr) before_first_start(function);
  const bool was_in_library = std::exchange(this_thread.is_in_library, true);
  const int code = invoke(function, args);
  const std::uint8_t session = function.positions[static_cast<std::size_t>(Arg::new_session)];
  WatchWorld world = {};
  if (code == 0)
    library.begin(session != Function::absent ? reinterpret_cast<void*>(args[session]) : nullptr,
                  &world);
  this_thread.is_in_library = was_in_library;
  if (code != 0) return code;
  if (world.has_threads != 0) {
    state_lock.share();
    pool_lock.share();
  }
  if (watcher == nullptr) start_watching(world);
  const Guard guard(state_lock);
  ++watcher->users;
  set_phase(trace::Phase::running, RankRecord::Phase::running);
  if (record != nullptr) record->threads.has_concurrent_calls |= world.has_concurrent_calls;
  return code;
}

int handle(Call& call, api::Life meaning) {
  if (meaning != api::Life::end) return call.forward();
  const bool is_last = watcher->users == 1;
  if (is_last) {
    object_to_open_epochs(call);
    set_phase(trace::Phase::finalizing, RankRecord::Phase::finalizing);
  }
  // The callbacks that MPI_Finalize runs may yet make communicators, so the world stays till after.
  std::uintptr_t session = call.has(Arg::session_slot) ? call.handle_behind(Arg::session_slot) : 0;
  const int code = call.forward();
  library.end(session != 0 ? &session : nullptr);
  if (--watcher->users == 0) {
    ++watcher->generation;
    forget_exposed_memory();
    watcher->in_flight.drop_guards();
    set_phase(trace::Phase::finished, RankRecord::Phase::finished);
  }
  return code;
}

extern "C" int watch_is_on() { return watcher != nullptr && watcher->users > 0 ? 1 : 0; }

}  // namespace mpirepro::watch
