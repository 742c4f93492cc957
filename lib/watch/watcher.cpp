// The life of a watched rank, and which call each of its threads is in.
#include "watch/watcher.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace mpirepro::watch {

constinit Watcher watcher = {};

namespace {

using trace::Header;

struct Thread {
  bool is_known;
  int depth;
  trace::Place* place;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread this_thread = {};

struct Threads {
  pthread_key_t farewell;
  int living, waiting;
  std::array<bool, Header{}.places.size()> has_place;
  const char* last_function;
  trace::Place overflow;
};
constinit Threads threads = {};

/// While any thread of a rank is outside MPI, the rank may yet go on.
void publish_waiting() {
  if (watcher.record != nullptr) watcher.record->in_call = threads.waiting == threads.living;
}

void forget_thread(void*) {
  if (!watcher.is_on) return;
  const Guard guard(watcher.lock);
  --threads.living;
  if (this_thread.place != &threads.overflow) {
    threads.has_place[static_cast<std::size_t>(this_thread.place -
                                               watcher.file.header().places.data())] = false;
  }
  this_thread.is_known = false;
  publish_waiting();
}

void meet_thread() {
  auto* spare = std::find(threads.has_place.begin(), threads.has_place.end(), false);
  this_thread = {true, 0, &threads.overflow};
  if (spare != threads.has_place.end()) {
    *spare = true;
    this_thread.place = watcher.file.header().places.data() + (spare - threads.has_place.begin());
  }
  if (++threads.living > 1) {
    watcher.file.header().has_threads = 1;
    watcher.lock.share();
  }
  ::pthread_setspecific(threads.farewell, &this_thread);
}

/// The record of a rank that mpirepro has launched, unless a parent process has taken it.
RankRecord* map_record() {
  const char* path = std::getenv(record_variable);
  const int file = path != nullptr ? ::open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return nullptr;
  void* mapping = ::mmap(nullptr, sizeof(RankRecord), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  auto* record = static_cast<RankRecord*>(mapping);
  return mapping != MAP_FAILED && record->world == 0 ? record : nullptr;
}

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

void set_phase(Header::Phase phase, RankRecord::Phase marked) {
  watcher.list_survivors();
  watcher.file.header().phase = phase;
  if (watcher.record != nullptr) watcher.record->phase = marked;
}

[[gnu::destructor]] void note_exit() {
  if (watcher.is_on) watcher.file.header().has_exited = 1;
}

}  // namespace

/// The precise clock costs as much as all the rest, so calls in quick succession share a reading.
std::int64_t Watcher::time() {
  constexpr std::uint64_t always_precise = 4096, sharing = 16;
  timespec tick = {};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &tick);
  const std::uint64_t events = file.header().events;
  if (std::exchange(last_tick, tick.tv_nsec) != tick.tv_nsec || events < always_precise ||
      events % sharing == 0)
    last_time = record_time();
  return last_time;
}

bool Watcher::enter(Ticket& ticket, WatchCaller caller, int manner, std::uint16_t known_site) {
  ticket.site = known_site != 0 ? known_site : file.site_of(caller);
  if (Header& header = file.header(); header.phase == Header::finished) {
    if (header.late_site == 0) header.late_site = ticket.site;
    return false;
  }
  if (!this_thread.is_known) meet_thread();
  ticket.is_open = true;
  ticket.waits = manner >= manner_waits && this_thread.depth == 0;
  ticket.progresses = manner != manner_polls;
  ticket.outer = *this_thread.place;
  *this_thread.place = {0, 0, ticket.site};
  ++this_thread.depth;
  threads.waiting += ticket.waits ? 1 : 0;
  if (record == nullptr) return true;
  if (threads.last_function != caller.function) record->operation.set(caller.function);
  threads.last_function = caller.function;
  record->progress += ticket.progresses ? 1 : 0;
  publish_waiting();
  return true;
}

void Watcher::leave(const Ticket& ticket) {
  *this_thread.place = ticket.outer;
  --this_thread.depth;
  threads.waiting -= ticket.waits ? 1 : 0;
  if (record != nullptr) record->progress += ticket.progresses ? 1 : 0;
  publish_waiting();
}

void Watcher::wait_at(std::uint64_t object, std::uint64_t sequence) {
  this_thread.place->object = object;
  this_thread.place->sequence = sequence;
}

bool Watcher::begin_event(Ticket& ticket, Object* object, int call, trace::Event& event) {
  if (object == nullptr) {
    ++file.site(ticket.site).unknown_calls;
    return false;
  }
  event = {.object = object->id,
           .member = object->member,
           .size = object->size,
           .site = ticket.site,
           .call = static_cast<std::uint8_t>(call)};
  ticket.object = *object;
  begin_event(*object, event);
  return true;
}

void Watcher::begin_event(Object& object, trace::Event& event) {
  event.sequence = event.call <= call_win_free ? ++object.calls : 0;
  event.time = time();
  wait_at(event.object, event.sequence);
}

void Watcher::list_survivors() {
  using trace::Survivor;
  auto& list = file.header().survivors;
  list = {};
  std::size_t count = 0;
  const auto add = [&](Survivor::Kind kind, std::uint16_t site) {
    if (site != 0 && count < list.size()) list[count++] = {kind, site};
  };
  windows.for_each([&](const Object& window) { add(Survivor::window, window.site); });
  for (std::size_t k = 0; k < request_count; ++k) add(Survivor::request, requests[k].ticket.site);
  comms.for_each([&](const Object& comm) { add(Survivor::communicator, comm.site); });
  types.for_each([&](const KnownType& type) { add(Survivor::datatype, type.site); });
}

extern "C" {

void watch_starting() {
  if (watcher.is_on) return;
  Libraries libraries = {};
  RankRecord* const record = map_record();
  if (record != nullptr) {
    record->operation.set("MPI_Init");
    record->in_call = 1;
  }
  watcher.record = record;
  if (::dl_iterate_phdr(note_library, &libraries) == 0) return;
  std::array<char, 512> reason = {};
  (void)std::snprintf(reason.data(), reason.size(),
                      "the program and the preload belong to different MPIs (%s and %s); name the "
                      "program's with --mpi",
                      libraries.paths[0], libraries.paths[1]);
  (void)std::fprintf(stderr, "mpirepro: %s\n", reason.data());
  if (record != nullptr) {
    record->detail.set(reason.data());
    record->kind.set("inconclusive");
  }
  ::_exit(3);
}

void watch_start(const WatchLibrary* library) {
  if (watcher.is_on) return;
  const char* folder = std::getenv(trace::folder_variable);
  const long cap = setting(trace::cap_variable, trace::default_cap_mb);
  watcher.file.open(folder != nullptr && *folder != '\0' ? folder : nullptr, library->rank,
                    library->size,
                    static_cast<std::size_t>(std::clamp<long>(cap, 1, trace::highest_cap_mb)));
  Header& header = watcher.file.header();
  header.started = record_time();
  header.reads_data = watcher.file.is_on_disk() && setting(trace::data_variable, 1) != 0;
  watcher.pack = header.reads_data != 0 ? library->pack : nullptr;
  watcher.comms.insert(library->world, {trace::world_id, 0, 0, library->rank, library->size});
  watcher.comms.insert(library->self, {trace::self_id(library->rank), 0, 0, 0, 1});
  if (watcher.record != nullptr) {
    watcher.record->world = library->size;
    watcher.record->in_call = 0;
    ++watcher.record->progress;
    watcher.record->phase = RankRecord::Phase::running;
  }
  if (library->has_threads != 0) watcher.lock.share();
  ::pthread_key_create(&threads.farewell, forget_thread);
  meet_thread();
  // A forked child shares the mapping, and must not write in it.
  ::pthread_atfork(nullptr, nullptr, [] {
    watcher.is_on = false;
    watcher.exposing_windows = 0;
    watcher.request_count = 0;
  });
  watcher.is_on = true;
}

int watch_is_on() { return watcher.is_on ? 1 : 0; }

void watch_other(WatchTicket* storage, WatchCaller caller, int manner) {
  Ticket& ticket = new_ticket(storage);
  if (!watcher.is_on) return;
  if (manner == manner_local && watcher.file.header().phase != Header::finished) return;
  const Guard guard(watcher.lock);
  if (watcher.enter(ticket, caller, manner) && manner != manner_completes && manner != manner_polls)
    ++watcher.file.site(ticket.site).unknown_calls;
}

void watch_leave(WatchTicket* storage, int code) {
  const Ticket& ticket = ticket_in(storage);
  if (!ticket.is_open) return;
  const Guard guard(watcher.lock);
  if (ticket.slot.is_held())
    ticket.slot.event->state = code == 0 ? trace::Event::returned : trace::Event::failed;
  watcher.leave(ticket);
}

void watch_finalizing(WatchTicket* storage, WatchCaller caller) {
  watch_other(storage, caller, manner_completes);
  if (!ticket_in(storage).is_open) return;
  const Guard guard(watcher.lock);
  set_phase(Header::finalizing, RankRecord::Phase::finalizing);
}

void watch_finalized(WatchTicket* storage) {
  if (!ticket_in(storage).is_open) return;
  const Guard guard(watcher.lock);
  watcher.leave(ticket_in(storage));
  watcher.exposing_windows = 0;
  set_phase(Header::finished, RankRecord::Phase::finished);
}

// Programs call this from signal handlers, so it takes no lock.
void watch_aborting(int code) {
  if (!watcher.is_on) return;
  watcher.file.header().abort_code = code;
  watcher.file.header().has_aborted = 1;
  if (watcher.record == nullptr) return;
  std::array<char, 48> title = {};
  (void)std::snprintf(title.data(), title.size(), "MPI_Abort with code %d", code);
  watcher.record->title.set(title.data());
  watcher.record->detail.set(title.data());
  watcher.record->failed_at = record_time();
  watcher.record->kind.set("crash");
}

}  // extern "C"
}  // namespace mpirepro::watch
