// The arguments are read by their roles alone. An array or a buffer is read only where the standard
// has MPI read it. The library is asked about any group or info object but the null ones, so one
// that the program has freed fails in that question rather than in the call.
#include "watch/scribe.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "watch/quiet_arithmetic.h"
#include "watch/window.h"

namespace mpirepro::watch {

constinit Scribe* scribe = nullptr;

namespace {

namespace script = trace::script;
using Words = std::vector<std::int64_t>;

/// A longer array is far beyond what a case can hold, and may be a wild argument.
constexpr std::int64_t longest_array = 1 << 20;
constexpr std::int64_t most_numbers_of_data = 32;

/// While one lives, this thread's MPI calls count as the library's own, and are not watched.
class AsLibrary {
 public:
  AsLibrary() : was_(std::exchange(this_thread.is_in_library, true)) {}
  AsLibrary(const AsLibrary&) = delete;
  AsLibrary& operator=(const AsLibrary&) = delete;
  ~AsLibrary() { this_thread.is_in_library = was_; }

 private:
  bool was_;
};

std::int64_t portable_rank(int rank) {
  return rank == library.no_process   ? script::no_process
         : rank == library.any_source ? script::wildcard
         : rank == library.is_root    ? script::this_is_root
         : rank < 0                   ? INT32_MIN
                                      : rank;
}

std::int64_t type_number(std::uintptr_t handle) {
  const auto predefined = scribe->elements.find(handle);
  if (predefined != scribe->elements.end()) return predefined->second;
  return handle == library.null_type ? 0 : static_cast<std::int64_t>(handle);
}

std::int64_t hint_bits(std::uintptr_t info) {
  const Asking asking;
  std::int64_t bits = 0;
  int others = library.info_keys(info);
  for (std::size_t k = 0; k < script::hints.size() && others > 0; ++k) {
    if (library.has_info(info, script::hints.at(k).key, script::hints.at(k).value) == 0) continue;
    bits |= std::int64_t{1} << k;
    --others;
  }
  return others > 0 ? bits | std::int64_t{1} << script::hints.size() : bits;
}

/// The in-degree, the sources and the destinations.
Words neighbours_of(std::uintptr_t comm) {
  const Asking asking;
  int in = 0, out = 0;
  if (library.neighbours(comm, &in, nullptr, &out, nullptr) == topology_none) return {0};
  std::vector<int> sources(2 * static_cast<std::size_t>(in) + 1),
      destinations(2 * static_cast<std::size_t>(out) + 1);
  library.neighbours(comm, &in, sources.data(), &out, destinations.data());
  Words words = {in};
  words.insert(words.end(), sources.begin(), sources.begin() + in);
  words.insert(words.end(), destinations.begin(), destinations.begin() + out);
  return words;
}

/// One call on its way into the script.
class Scripting {
 public:
  Scripting(const Function& function, long* args, const Site& site)
      : function_(function),
        row_(*function.call),
        args_(args),
        head_{row_.id, site.number, function.form,
              function.is_wide ? std::uint8_t{1} : std::uint8_t{0}} {}

  void enter() {
    const auto* const known = has(Arg::comm) ? watcher->comms.find(handle(Arg::comm)) : nullptr;
    if (known != nullptr) comm_ = *known;
    const std::uint32_t given = record([&](Arg role, long value) { add_argument(role, value); });
    entry_ = scribe->file.append({.given = given, .time = record_time()});
    if (entry_ != nullptr) entry_->data = record_data();
    if (state_lock.is_shared() && watcher->is(Figure::has_threads)) scribe->file.note_threads();
    if (has(Arg::statuses) && scribe->needs_statuses) keep_statuses();
  }

  void leave(int code) {
    if (entry_ == nullptr) return;
    head_.has_failed = code != 0 ? 1 : 0;
    const bool finds_nothing =
        code == 0 && (has(Arg::flag) ? result(Arg::flag) == 0
                                     : has(Arg::done_count) && result(Arg::done_count) == 0);
    head_.is_in_vain = finds_nothing ? 1 : 0;
    entry_->outcome = record([&](Arg role, long value) {
      if (code == 0 && !finds_nothing) add_result(role, value);
    });
    if (finds_nothing) scribe->file.let_go(entry_);
  }

 private:
  [[nodiscard]] bool has(Arg role) const {
    return function_.positions[static_cast<std::size_t>(role)] != Function::absent;
  }
  [[nodiscard]] long& word(Arg role) const {
    return args_[function_.positions[static_cast<std::size_t>(role)]];
  }
  [[nodiscard]] int integer(Arg role) const { return static_cast<int>(word(role)); }
  [[nodiscard]] std::uintptr_t handle(Arg role) const { return as_handle(word(role)); }
  [[nodiscard]] int result(Arg role) const {
    return api::load<int>(reinterpret_cast<const char*>(word(role)));
  }
  [[nodiscard]] std::int64_t count(long value) const {
    return function_.is_wide || has(Arg::partitions) ? value : static_cast<int>(value);
  }
  static std::uintptr_t behind(long pointer) {
    return pointer != 0 ? handle_at(reinterpret_cast<const void*>(pointer)) : 0;
  }

  void add(std::int64_t value) { words_.push_back(value); }
  void add_handle(std::uintptr_t handle) { add(static_cast<std::int64_t>(handle)); }

  template <typename Add>
  std::uint32_t record(const Add& add_values) {
    words_.assign(1, std::bit_cast<std::int64_t>(head_));
    const long* value = args_;
    for (const Arg role : function_.args) {
      const std::size_t start = words_.size();
      add(0);
      add_values(role, *value++);
      words_[start] = static_cast<std::int64_t>(words_.size() - start - 1);
    }
    return scribe->file.record(words_);
  }

  /// How many entries MPI reads of a collective's arrays for one of its buffers.
  std::int64_t blocks_of(Arg buffer) {
    using enum api::Collective;
    if (comm_ == nullptr || (static_cast<std::uintptr_t>(word(buffer)) == library.in_place))
      return 0;
    if (row_.is(neighbour_allgather, neighbour_alltoall)) {
      const Words neighbours = neighbours_of(handle(Arg::comm));
      return buffer == Arg::receive_buffer ? neighbours[0]
                                           : std::ssize(neighbours) - 1 - neighbours[0];
    }
    if (row_.is(reduce_scatter))
      return comm_->is_inter() ? comm_->size - comm_->peers() : comm_->size;
    const bool is_root =
        !has(Arg::root) ||
        integer(Arg::root) == (comm_->is_inter() ? library.is_root : comm_->member);
    return is_root ? comm_->peers() : 0;
  }

  template <typename Read>
  void add_array(long pointer, std::int64_t length, const Read& read) {
    if (pointer == 0) return;
    add(1);
    for (std::int64_t k = 0; k < length && length <= longest_array; ++k)
      add(read(reinterpret_cast<const char*>(pointer), k));
  }
  void add_numbers(long pointer, std::int64_t length, bool is_wide) {
    add_array(pointer, length, [&](const char* array, std::int64_t k) {
      return is_wide ? api::load<std::int64_t>(array + 8 * k) : api::load<int>(array + 4 * k);
    });
  }
  void add_types(long pointer, std::int64_t length) {
    add_array(pointer, length,
              [](const char* array, std::int64_t k) { return type_number(handle_at(array, k)); });
  }

  void add_buffer(long value) {
    const auto address = static_cast<std::uintptr_t>(value);
    const auto after = scribe->allocated.upper_bound(address);
    const bool is_allocated =
        after != scribe->allocated.begin() && address <= std::prev(after)->second;
    add(address == library.in_place ? script::is_in_place
        : address == 0              ? script::is_null
        : is_allocated              ? script::is_from_alloc_mem
                                    : 0);
  }

  void add_group(std::uintptr_t group) {
    std::vector<int> ranks;
    {
      const Asking asking;
      ranks.resize(static_cast<std::size_t>(library.group_ranks(group, nullptr)));
      if (!ranks.empty()) library.group_ranks(group, ranks.data());
    }
    words_.insert(words_.end(), ranks.begin(), ranks.end());
  }

  void add_request(std::uintptr_t request, long place) {
    requests_.push_back({request, place});
    if (request == library.null_request) return;
    add_handle(request);
    add(place);
  }

  void add_requests(long array) {
    const std::int64_t length = has(Arg::length) ? integer(Arg::length) : 1;
    if (row_.is(api::Request::cancel)) scribe->needs_statuses = true;
    for (std::int64_t k = 0; array != 0 && k < length && length <= longest_array; ++k)
      add_request(handle_at(reinterpret_cast<const void*>(array), k),
                  array + k * static_cast<long>(library.handle_bytes));
  }

  void add_wildcard(std::int64_t value) {
    scribe->needs_statuses = scribe->needs_statuses || value == script::wildcard;
    add(value);
  }

  void add_assertion(int given) {
    const std::array modes = {library.no_check, library.no_store, library.no_put,
                              library.no_precede, library.no_succeed};
    std::int64_t bits = 0;
    for (std::size_t k = 0; k < modes.size(); ++k)
      bits |= (given & modes.at(k)) != 0 ? std::int64_t{1} << k : 0;
    add(bits);
  }

  void add_object(const Object* object) {
    add(object != nullptr ? static_cast<std::int64_t>(object->id) : 0);
  }
  static const Object* comm_named(std::uintptr_t handle) {
    const auto* const known = watcher->comms.find(handle);
    return known != nullptr ? known->get() : nullptr;
  }
  static const Object* window_named(std::uintptr_t handle) {
    const auto* const known = watcher->windows.find(handle);
    return known != nullptr ? &(*known)->object : nullptr;
  }

  [[nodiscard]] bool ignores_statuses() const {
    const auto given = static_cast<std::uintptr_t>(word(Arg::statuses));
    return given == library.ignored_status || given == library.ignored_statuses;
  }

  void add_argument(Arg role, long value) {
    using enum Arg;
    const auto narrow = static_cast<int>(value);
    switch (role) {
      case buffer:
      case send_buffer:
      case receive_buffer:
      case compared: return add_buffer(value);
      case base:
        if (row_.is(api::Other::free_memory))
          scribe->allocated.erase(static_cast<std::uintptr_t>(value));
        add_buffer(value);
        return add(value);
      case count:
      case send_count:
      case receive_count:
      case target_count:
      case amount:
      case unit: return add(this->count(value));
      case entries: return add(array_length_ = this->count(value));
      case length: return add(array_length_ = narrow);
      case partitions:
      case key:
      case send_tag: return add(narrow);
      case integer:
        return add(row_.as<api::Type>() != nullptr && !has(array_order) ? this->count(value)
                                                                        : narrow);
      case displacement:
      case bytes:
      case address:
      case detached: return add(value);
      case send_counts:
      case send_displs:
        return add_numbers(
            value, blocks_of(send_buffer),
            function_.is_wide || (role == send_displs && row_.has(api::trait::byte_displs)));
      case receive_counts:
      case receive_displs:
        return add_numbers(
            value, blocks_of(receive_buffer),
            function_.is_wide || (role == receive_displs && row_.has(api::trait::byte_displs)));
      case send_types: return add_types(value, blocks_of(send_buffer));
      case receive_types: return add_types(value, blocks_of(receive_buffer));
      case numbers: return add_numbers(value, array_length_, function_.is_wide);
      case integers: return add_numbers(value, array_length_, false);
      case addresses: return add_numbers(value, array_length_, true);
      case types: return add_types(value, array_length_);
      case kept_dimensions:
        return add_numbers(value, comm_ != nullptr ? neighbours_of(handle(comm))[0] / 2 : 0, false);
      case distributions:
        return add_array(value, array_length_, [](const char* array, std::int64_t k) {
          const int kind = api::load<int>(array + 4 * k);
          return kind == library.block_distribution    ? 1
                 : kind == library.cyclic_distribution ? 2
                                                       : 0;
        });
      case array_order: return add(narrow != library.c_order ? 1 : 0);
      case weights: return add(static_cast<std::uintptr_t>(value) != library.unweighted ? 1 : 0);
      case type:
      case send_type:
      case receive_type:
      case target_type:
      case old_type: return add(type_number(as_handle(value)));
      case type_slot: return add(type_number(behind(value)));
      case op: {
        const api::Op* const predefined = watcher->ops.find(as_handle(value));
        return predefined != nullptr ? add(static_cast<std::int64_t>(*predefined))
                                     : add_handle(as_handle(value));
      }
      case root:
      case destination: return add(portable_rank(narrow));
      case source: return add_wildcard(portable_rank(narrow));
      case receive_tag: return add_wildcard(narrow == library.any_tag ? script::wildcard : narrow);
      case colour: return add(narrow == library.undefined ? script::undefined : narrow);
      case comm:
      case peer_comm: return add_object(comm_named(as_handle(value)));
      case comm_slot: return add_object(comm_named(behind(value)));
      case window: return add_object(window_named(as_handle(value)));
      case window_slot: return add_object(window_named(behind(value)));
      case group: return add_group(as_handle(value));
      case info: return add(hint_bits(as_handle(value)));
      case assertion: return add_assertion(narrow);
      case lock_kind: return add(narrow == library.exclusive_lock ? 1 : 0);
      case requests: return add_requests(value);
      case request_value: return add_request(as_handle(value), 0);
      case statuses: return add(ignores_statuses() ? 0 : 1);
      case message:
        return row_.is(api::Message::matched_receive) ? add_handle(behind(value)) : void();
      default: return;
    }
  }

  std::uint32_t record_data() {
    const bool is_input =
        row_.is_reduction() && has(Arg::count) && function_.form != api::Form::persistent;
    if (!is_input || !watcher->reads_data || comm_ == nullptr || comm_->is_inter()) return 0;
    const std::int64_t element = type_number(handle(Arg::type));
    const bool is_in_place =
        static_cast<std::uintptr_t>(word(Arg::send_buffer)) == library.in_place;
    const auto* const input =
        reinterpret_cast<const char*>(word(is_in_place ? Arg::receive_buffer : Arg::send_buffer));
    if (element <= 0 || element >= script::first_handle || input == nullptr ||
        reinterpret_cast<std::uintptr_t>(input) == library.in_place)
      return 0;
    const api::Element& type = api::elements()[static_cast<std::size_t>(element)];
    if (type.first.form == api::Number::Form::quadruple) return 0;
    const std::int64_t extent = type.second.bytes == 0
                                    ? type.first.bytes
                                    : 2 * std::max(type.first.bytes, type.second.bytes);
    const QuietArithmetic quiet;
    words_.clear();
    for (std::int64_t k = 0; k < std::min(count(word(Arg::count)), most_numbers_of_data); ++k) {
      const char* const at = input + k * extent;
      const long double real = type.first.is_floating() ? api::value_at(at, type.first) : 0;
      if (!(std::fabs(real) < 1e18L) || real != static_cast<std::int64_t>(real)) return 0;
      add(type.first.is_floating() ? static_cast<std::int64_t>(real)
                                   : api::integer_at(at, type.first));
    }
    return words_.empty() ? 0 : scribe->file.record(words_);
  }

  void keep_statuses() {
    if (!ignores_statuses() || requests_.size() > longest_array) return;
    own_statuses_.resize(std::max<std::size_t>(requests_.size(), 1) * library.status_bytes);
    word(Arg::statuses) = reinterpret_cast<long>(own_statuses_.data());
  }

  /// Source, tag, and whether the request was cancelled.
  void add_status(std::int64_t position) {
    WatchStatus status = {};
    if (scribe->needs_statuses && word(Arg::statuses) != 0 && !ignores_statuses()) {
      const Asking asking;
      library.read_status(reinterpret_cast<const char*>(word(Arg::statuses)) +
                              static_cast<std::size_t>(position) * library.status_bytes,
                          &status);
    }
    words_.insert(words_.end(), {status.source, status.tag, status.is_cancelled});
  }

  void add_completed() {
    const auto add_one = [&](std::int64_t index, std::int64_t status) {
      if (index < 0 || index >= std::ssize(requests_)) return;  // MPI_UNDEFINED
      const auto [request, place] = requests_[static_cast<std::size_t>(index)];
      if (request == library.null_request) return;
      add_handle(request);
      add(place);
      add_status(status);
    };
    if (row_.is(api::Request::complete_any)) add_one(result(Arg::index), 0);
    for (std::int64_t k = 0; row_.is(api::Request::complete_all) && k < std::ssize(requests_); ++k)
      add_one(k, k);
    for (std::int64_t k = 0; row_.is(api::Request::complete_some) && k < result(Arg::done_count);
         ++k)
      add_one(reinterpret_cast<const int*>(word(Arg::indices))[k], k);
  }

  void add_made(const Object* made) {
    if (made != nullptr)
      words_.insert(words_.end(), {static_cast<std::int64_t>(made->id), made->member, made->size,
                                   made->first_group});
  }

  void add_result(Arg role, long value) {
    using enum Arg;
    switch (role) {
      case requests:
      case request_value: return add_completed();
      case statuses: return row_.as<api::Message>() != nullptr ? add_status(0) : void();
      case new_request: add_handle(behind(value)); return add(value);
      case new_op: return add_handle(behind(value));
      case message:
        return row_.is(api::Message::matching_probe) ? add_handle(behind(value)) : void();
      case new_window: return add_made(window_named(behind(value)));
      case new_comm: {
        const Object* const made = comm_named(behind(value));
        add_made(made);
        if (made != nullptr && row_.has(api::trait::makes_graph))
          std::ranges::copy(neighbours_of(behind(value)), std::back_inserter(words_));
        return;
      }
      case new_type: {
        WatchType made = {};
        {
          const Asking asking;
          library.describe_type(behind(value), &made);
        }
        add(type_number(behind(value)));
        return add(made.size);
      }
      case new_memory: {
        const auto start = api::load<std::uintptr_t>(reinterpret_cast<const char*>(value));
        scribe->allocated[start] = start + static_cast<std::uintptr_t>(word(bytes));
        return;
      }
      default: return;
    }
  }

  const Function& function_;
  const api::Call& row_;
  long* const args_;
  script::Head head_;
  std::shared_ptr<Object> comm_;
  std::int64_t array_length_ = 0;  ///< as the last argument that gives one has it
  /// Each handle as it was before the call, and the address at which the program keeps it.
  std::vector<std::pair<std::uintptr_t, long>> requests_;
  std::vector<char> own_statuses_;
  Words words_;
  script::Entry* entry_ = nullptr;
};

}  // namespace

Scribe::Scribe(const char* folder, const WatchWorld& world, std::size_t cap_mb)
    : file(folder, world.rank, world.size, cap_mb) {}

int run_scripted(Function& function, long* args, Site& site, int (*call)(Site&, Function&, long*)) {
  const api::Call& row = *function.call;
  if ((row.is(api::Other::plain, api::Other::list_ranks) && !row.has(api::trait::is_scripted)) ||
      watcher->users == 0)
    return call(site, function, args);
  Scripting scripting(function, args, site);
  {
    const AsLibrary as_library;
    const Guard guard(state_lock);
    scripting.enter();
  }
  const int code = call(site, function, args);
  const AsLibrary as_library;
  const Guard guard(state_lock);
  scripting.leave(code);
  return code;
}

void script_release(std::uint64_t window, std::uint16_t site) {
  const script::Head head{api::function_named("Free_mem").call->id, site};
  const std::array<std::int64_t, 5> words = {std::bit_cast<std::int64_t>(head), 3, 0, 0,
                                             static_cast<std::int64_t>(window)};
  const std::uint32_t call = scribe->file.record(words);
  scribe->file.append({.given = call, .outcome = call, .time = record_time()});
}

}  // namespace mpirepro::watch
