// Whether one-sided calls have delivered. board.h says how the ranks know when a
// difference in the target's memory can only be the call's.
//
// What a call fetches must be what the target held as it was made. What it writes must be there
// once it is complete: under a lock the origin looks then, and otherwise the target does. Whatever
// is found to be right counts as checked. What differs is reported only if it cannot be explained.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "watch/access.h"
#include "watch/payload.h"
#include "watch/quiet_arithmetic.h"

namespace mpirepro::watch {
namespace {

using Bytes = std::vector<char>;
using Meaning = api::Access;

constexpr std::int64_t most_checked_bytes = 64 << 20;
constexpr std::size_t most_checked_pending = 4096;

std::uint64_t digest_of_bytes(const Bytes& bytes) { return digest_of(bytes.data(), bytes.size()); }
std::uint64_t digest_of_block(const Buffer& buffer, std::int64_t bytes) {
  return buffer.blocks()[0].digest(bytes);
}

std::optional<Bytes> read_target(const Access& access) {
  Bytes bytes(static_cast<std::size_t>(access.target.bytes()));
  if (!access.board->read(access.target.blocks()[0], bytes.data())) return std::nullopt;
  return bytes;
}

std::optional<std::uint64_t> target_digest(const Access& access) {
  const auto bytes = read_target(access);
  return bytes ? std::optional(digest_of_bytes(*bytes)) : std::nullopt;
}

bool has_opened_epoch(const Access& access) {
  const Terms& terms = access.terms;
  const Exposure& exposure = *access.exposure;
  if (terms.kind == EpochKind::start)
    return terms.origin < std::ssize(exposure.posts) &&
           exposure.posts[static_cast<std::size_t>(terms.origin)] == terms.epoch;
  return terms.kind == EpochKind::lock || exposure.fences >= terms.epoch;
}

template <typename Float>
bool accumulate_real(api::Op op, char* into, const char* from) {
  const auto a = api::load<Float>(into);
  const auto b = api::load<Float>(from);
  const Float c = op == api::Op::sum    ? a + b
                  : op == api::Op::prod ? a * b
                  : op == api::Op::max  ? std::max(a, b)
                                        : std::min(a, b);
  std::memcpy(into, &c, sizeof c);
  return !std::isnan(a) && !std::isnan(b) && !std::isnan(c) && (a != b || a != 0);
}

/// False if the standard leaves the bits of the result open.
bool accumulate(api::Op op, const api::Element& element, Bytes& into, const Bytes& from) {
  const api::Number number = element.first;
  if (!api::allows(op, element) || op == api::Op::user || number.bytes > 8 ||
      element.group == api::Group::pair ||
      (element.group == api::Group::complex && op != api::Op::sum))
    return false;
  const QuietArithmetic quiet;
  bool is_defined = true;
  for (std::size_t at = 0; at + number.bytes <= into.size(); at += number.bytes) {
    if (number.is_floating()) {
      is_defined = (number.bytes == 4 ? accumulate_real<float>
                                      : accumulate_real<double>)(op, &into[at], &from[at]) &&
                   is_defined;
      continue;
    }
    const long double x = api::value_at(&into[at], number);
    const long double y = api::value_at(&from[at], number);
    const std::int64_t bits = api::combine(op, number, api::integer_at(&into[at], number),
                                           api::integer_at(&from[at], number));
    std::memcpy(&into[at], &bits, number.bytes);
    const bool overflows = (op == api::Op::sum || op == api::Op::prod) &&
                           api::value_at(&into[at], number) != (op == api::Op::sum ? x + y : x * y);
    is_defined = is_defined && !overflows &&
                 (!api::is_logical(op) || ((x == 0 || x == 1) && (y == 0 || y == 1)));
  }
  return is_defined;
}

/// Reads the target, and works out what the call must make of it.
void compute_expected(const Call& call, Access& access, Meaning meaning) {
  const bool replaces = meaning == Meaning::put || access.event.op == api::Op::replace;
  access.was_exposed = has_opened_epoch(access);
  std::optional<Bytes> held = access.fetches || !replaces ? read_target(access) : std::nullopt;
  if (held) access.before = digest_of_bytes(*held);
  if (!access.writes || !access.operand_digest || access.operand.bytes() != access.target.bytes())
    return;
  if (replaces) access.expected = access.operand_digest;
  if (replaces || !held || !access.was_exposed) return;
  Bytes operand(held->size());
  access.operand.blocks()[0].pack(operand.data());
  if (meaning == Meaning::compare_and_swap) {
    if (call.word(Arg::compared) == 0) return;
    access.expected = std::memcmp(call.pointer(Arg::compared), held->data(), held->size()) == 0
                          ? access.operand_digest
                          : access.before;
  } else if (accumulate(access.event.op, api::elements()[access.event.sent_element], *held,
                        operand)) {
    access.expected = digest_of_bytes(*held);
  }
}

/// A target says where its memory is once the call that makes the window has returned. On a crowded
/// machine that can be long after it has returned here, so the first access waits a little.
Exposure* exposure_at(Window& window, int member, Board& board) {
  constexpr std::int64_t patience = 20'000'000;
  Window::Target& target = window.targets[member];
  const std::int64_t deadline =
      std::exchange(target.was_awaited, true) ? 0 : board_time() + patience;
  Exposure* exposure = board.exposure_of(window.object.id);
  for (; exposure == nullptr && board.exposure_of(0) != nullptr && board_time() < deadline;
       exposure = board.exposure_of(window.object.id)) {
    const Asking unlocked;
    ::usleep(20);
  }
  return exposure;
}

void count_as_checked() { watcher->file[Figure::accesses_checked].add(1); }

/// Whether every write to the window is claimed on a board, and the window has no separate public
/// copy of its memory.
bool is_in_full_view(const Window& window) {
  for (int member = 0; member < window.object.size; ++member) {
    if (board_of(window.object.world_rank(member)) == nullptr) return false;
  }
  return window.is_unified && !watcher->is(Figure::has_threads);
}

/// Under a lock: how often the program can have changed the target's memory by its own stores since
/// the access was made. This rank itself may not store there until the access is complete.
int changes_by_stores(const Window& window, const Access& access) {
  constexpr int countless = 2;
  const Exposure& exposure = *access.exposure;
  if (access.event.peer == window.object.member && !window.is_shared) return 0;
  if (exposure.activity - access.activity !=
      window.targets.at(access.event.peer).own_activity - access.own_activity)
    return countless;
  return static_cast<int>(std::min<std::uint32_t>(
      exposure.turns_begun - access.turns_ended - (access.terms.is_in_turn ? 1 : 0), countless));
}

void report(const Window& window, const Access& access, Remark::Rule rule) {
  // Where some rank's writes cannot be seen, they may explain the difference. `limit` says so.
  watcher->remark(access.event,
                  {.rule = rule,
                   .value = window.object.world_rank(access.event.peer),
                   .limit = is_in_full_view(window) ? 0 : 1},
                  access.event.time);
}

void check_fetched(const Window& window, const Access& access) {
  const std::int64_t bytes = access.target.bytes();
  if (access.result.bytes() < bytes ||
      !is_safe_to_read(access.result, bytes, access.frees_at_start))
    return;
  const std::uint64_t got = digest_of_block(access.result, bytes);
  if (got == access.before) return count_as_checked();
  const std::optional<std::uint64_t> now = target_digest(access);
  if (got == now && !access.writes) return count_as_checked();
  if ((access.result_flight.flags & Event::misused) != 0 || !access.was_exposed) return;
  const bool is_steady = now == access.before || (access.writes && now == access.expected);
  const Rivals rivals = access.board->rivals_of(access.terms, access.claim);
  const bool is_locked = access.terms.kind == EpochKind::lock;
  // With one change between the two readings, the call has seen one of them. With two it need not.
  const int changes = is_locked ? rivals.exclusive + changes_by_stores(window, access) : 0;
  const bool may_have_seen_between = changes > (access.writes ? 0 : 1);
  const bool has_raced = !is_steady && changes == 0 && (is_locked || rivals.are_earlier);
  const bool is_explained = !now || rivals.are_concurrent || may_have_seen_between || has_raced;
  if (!is_explained) report(window, access, Remark::wrong_fetch);
}

void check_written(const Window& window, const Access& access) {
  const std::optional<std::uint64_t> now = target_digest(access);
  if (now == access.expected) return access.fetches ? void() : count_as_checked();
  // A rank that holds a lock on its own memory may be polling it, and answer a write by another.
  const bool is_own = access.event.peer == window.object.member;
  if (now && access.terms.kind == EpochKind::lock &&
      !access.event.has_any(Event::unguarded | Event::misused) && (is_own || !access.had_holders) &&
      (!window.is_shared || access.terms.is_exclusive) && changes_by_stores(window, access) == 0 &&
      !access.board->rivals_of(access.terms, access.claim).exist())
    report(window, access, Remark::wrong_update);
}

}  // namespace

void claim_target(const Call& call, Window& window, Access& access, EpochKind kind,
                  const std::shared_ptr<const Datatype>& type, std::int64_t count) {
  const Event& event = access.event;
  Board* const board = board_of(window.object.world_rank(event.peer));
  if (board == nullptr) return;
  Exposure* const exposure = exposure_at(window, event.peer, *board);
  std::int64_t start = 0;
  const bool is_inside =
      exposure != nullptr && type != nullptr &&
      !__builtin_mul_overflow(event.reach.displacement, exposure->unit, &start) &&
      start >= -event.reach.low && start <= exposure->bytes - event.reach.high;
  if (is_inside)
    access.target.add(exposure->base + static_cast<std::uintptr_t>(start), count, type);
  const Window::Target& target = window.targets[event.peer];
  const bool is_exclusive = target.is_locked && target.is_exclusive;
  // A write that cannot be placed is a rival of every other.
  access.terms = {
      .low = is_inside ? access.target.low() : 0,
      .high = is_inside ? access.target.high() : UINTPTR_MAX,
      .window = window.object.id,
      .opened = board_time(),
      .kind = kind,
      .is_exclusive = is_exclusive,
      .is_in_turn = is_exclusive && (window.is_shared || event.peer == window.object.member),
      .counts_as_checked = !access.fetches,
      .site = event.site,
      .origin = window.object.member,
      .epoch = kind == EpochKind::fence ? window.fences : window.targets[event.peer].starts};
  access.board = board;
  if (is_inside && watcher->reads_data && event.has(Event::sized) &&
      access.target.bytes() <= most_checked_bytes && window.pending < most_checked_pending) {
    access.exposure = exposure;
    access.activity = exposure->activity;
    access.turns_ended = exposure->turns_ended;
    access.own_activity = target.own_activity;
    access.had_holders =
        exposure->holders > (window.is_shared && target.is_locked && !is_exclusive ? 1 : 0);
    compute_expected(call, access, *call.row.as<Meaning>());
  }
  if (!access.writes) return;
  // The target will read the bytes as they lie.
  const bool is_in_order = access.target.is_solid() && type->ascends &&
                           std::ranges::none_of(type->runs, &Run::is_extended);
  access.terms.has_digest = kind != EpochKind::lock && access.expected && is_in_order &&
                            (access.operand_flight.flags & Event::misused) == 0;
  access.terms.digest = access.expected.value_or(0);
  access.has_claimed = true;
  access.claim = board->post(access.terms);
}

void look_again(Access& access) {
  if (access.exposure == nullptr || access.was_exposed || access.writes ||
      !has_opened_epoch(access))
    return;
  access.was_exposed = true;
  access.before = target_digest(access);
}

void finish_locally(Access& access, bool is_sound) {
  if (std::exchange(access.is_locally_complete, true)) return;
  watcher->in_flight.land(access.operand_flight);
  watcher->in_flight.land(access.result_flight);
  access.event.flags |= access.operand_flight.flags & Event::misused;
  const std::shared_ptr<Window> window = access.window.lock();
  if (!is_sound || window == nullptr) return;
  const Buffer& operand = access.operand;
  if (access.operand_digest && !access.event.has(Event::misused) &&
      is_safe_to_read(operand, operand.bytes(), access.frees_at_start) &&
      digest_of_block(operand, operand.bytes()) != access.operand_digest) {
    access.event.flags |= Event::misused;
    watcher->remark(access.event,
                    {.rule = Remark::changed_input, .value = watcher->is_exposed(operand) ? 1 : 0},
                    access.event.time);
  }
  if (access.event.has(Event::sized) && access.event.reach.bytes == 0) count_as_checked();
  if (access.fetches && access.before) check_fetched(*window, access);
}

void finish_remotely(Window& window, Access& access, bool is_sound) {
  finish_locally(access, is_sound);
  if (std::exchange(access.is_complete, true) || !access.has_claimed) return;
  const bool is_left_to_target = access.terms.kind != EpochKind::lock && access.claim != nullptr;
  if (is_sound && access.expected && !(is_left_to_target && access.terms.has_digest))
    check_written(window, access);
  // Unless a lock has been seen to complete it, the data may be on its way for a little longer.
  constexpr std::int64_t margin = 1'000'000'000;
  if (!is_left_to_target)
    access.board->withdraw(
        access.claim,
        board_time() + (access.terms.kind == EpochKind::lock && is_sound ? 0 : margin));
}

void check_arrivals(Call& call, Window& window, EpochKind kind) {
  Board* const board = board_of(watcher->world.rank);
  if (board == nullptr || board->posted == 0) return;
  std::vector<Claim*> ended;
  for (Claim& claim : board->claims) {
    const Terms& terms = claim.terms;
    if (claim.closed != Claim::open || terms.window != window.object.id || terms.kind != kind)
      continue;
    const bool is_counted =
        window.exposure != nullptr && terms.origin < std::ssize(window.exposure->posts);
    const bool is_over =
        kind == EpochKind::fence
            ? terms.epoch <= window.fences
            : is_counted && static_cast<std::int16_t>(
                                window.exposure->posts[static_cast<std::size_t>(terms.origin)] -
                                terms.epoch) >= 0;
    if (!is_over) continue;
    ended.push_back(&claim);
    Buffer memory;
    if (!terms.has_digest || !watcher->reads_data) continue;
    static const auto& byte = *new std::shared_ptr<const Datatype>(
        new Datatype{.size = 1, .extent = 1, .high = 1, .is_predefined = true, .is_dense = true});
    memory.add(terms.low, static_cast<std::int64_t>(terms.high - terms.low), byte);
    if (!memory.is_mapped(memory.bytes())) continue;
    if (digest_of_block(memory, memory.bytes()) == terms.digest) {
      if (terms.counts_as_checked) count_as_checked();
    } else if (!window.is_shared && !board->rivals_of(terms, &claim).exist()) {
      watcher->remark(call.event_on(window.object), {Remark::wrong_update_here,
                                                     {},
                                                     terms.site,
                                                     window.object.world_rank(terms.origin),
                                                     is_in_full_view(window) ? 0 : 1});
    }
  }
  const std::int64_t now = board_time();
  for (Claim* claim : ended) board->withdraw(claim, now);
}

}  // namespace mpirepro::watch
