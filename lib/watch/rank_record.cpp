#include "watch/rank_record.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace mpirepro::watch {

constinit RankRecord* record = nullptr;

namespace {

/// For a thread that finds the table full, or is ending. Its observer takes it for one that never
/// called MPI.
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadTable::Entry unlisted_entry = {};
/// The failure in the record is an error of this thread, which a handler may yet take back.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool has_open_error = false;

}  // namespace

void map_record() {
  if (RankRecord* own = map_own_record(); own != nullptr && own->world == 0) record = own;
}

void claim_entry(Role role) {
  if (record == nullptr || this_thread.entry != nullptr) return;
  const auto id = static_cast<std::int32_t>(::syscall(SYS_gettid));
  this_thread.entry = &unlisted_entry;
  for (ThreadTable::Entry& entry : record->threads.entries) {
    if (std::int32_t unused = 0; std::atomic_ref(entry.id).compare_exchange_strong(unused, id)) {
      this_thread.entry = &entry;
      break;
    }
  }
  this_thread.entry->role = role;
}

void release_entry() {
  if (this_thread.entry == nullptr) return;
  std::atomic_ref(this_thread.entry->id).store(0);
  // The destructors of the thread's variables may still call MPI.
  this_thread.entry = &unlisted_entry;
}

void note_abort(int code) {
  if (watcher == nullptr) return;
  watcher->file[trace::Figure::abort_code].set(static_cast<std::uint32_t>(code));
  watcher->set(trace::Figure::has_aborted);
  if (record == nullptr) return;
  std::array<char, 48> title = {};
  (void)std::snprintf(title.data(), title.size(), "MPI_Abort with code %d", code);
  record->title.set(title.data());
  record->detail.set(title.data());
  record->failed_at = record_time();
  record->abort_code = code;
  record->note = RankRecord::Note::abort_by_program;
}

extern "C" {

int watch_is_in_library() { return this_thread.is_in_library ? 1 : 0; }

void watch_program_thread_starts() { ++threads_started; }

void watch_library_thread_begins() {
  this_thread.is_in_library = true;
  claim_entry(Role::library);
}

void watch_library_thread_ends() { release_entry(); }

void watch_made_shared_file(const char* name, int descriptor) {
  if (this_thread.is_in_library && record != nullptr) note_shared_file(*record, name, descriptor);
}

void watch_error(const char* function, const char* text) {
  if (watcher == nullptr || record == nullptr) return;
  const Guard guard(state_lock);
  if (record->failed_at != 0) return;
  has_open_error = true;
  // The library may name a call that it made itself, on behalf of the program's.
  record->operation.set(this_thread.function != nullptr ? this_thread.function->name.get()
                                                        : function);
  record->title.set(text);
  (void)std::snprintf(record->detail.bytes.data(), record->detail.bytes.size(),
                      "expected MPI_SUCCESS, got %s", text);
  record->failed_at = record_time();
  record->note = RankRecord::Note::mpi_error;
}

void watch_error_handled() {
  if (!std::exchange(has_open_error, false)) return;
  const Guard guard(state_lock);
  record->note = RankRecord::Note::none;
  record->failed_at = 0;
}

}  // extern "C"
}  // namespace mpirepro::watch
