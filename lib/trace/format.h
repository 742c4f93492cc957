// A rank's trace file: a preamble, segments of events, and a summary of the events that were
// dropped. It is written through a mapping, in the machine's byte order, so that it needs no flush
// and survives SIGKILL. All that a verdict can rest on has a checksum.
#pragma once

#include <optional>

#include "support/fixed_text.h"
#include "trace/event.h"

namespace mpirepro::trace {

inline constexpr std::uint32_t format = 2;
inline constexpr std::array<char, 8> magic = {'m', 'p', 'i', 'r', 't', 'r', 'c', '\n'};
inline constexpr const char* extension = ".trace";

inline constexpr const char* folder_variable = "MPIREPRO_WATCH";
inline constexpr const char* cap_variable = "MPIREPRO_WATCH_MB";
inline constexpr const char* data_variable = "MPIREPRO_WATCH_DATA";
inline constexpr int default_cap_mb = 16;
inline constexpr int highest_cap_mb = 65536;

/// The checksum of a record of whole 8-byte words, which keeps it in its first four bytes. It is on
/// the path of every call, where XXH3 takes three times as long.
class Checksum {
 public:
  /// Takes the second four bytes of the record.
  explicit Checksum(std::uint32_t start) : sum_((start + std::uint64_t{1}) * odd) {}
  void add(std::uint64_t word) { sum_ += word * (weight_ += 2 * odd); }
  [[nodiscard]] std::uint32_t value() const {
    return static_cast<std::uint32_t>(sum_ >> 32U ^ sum_);
  }

 private:
  static constexpr std::uint64_t odd = 0x9e3779b97f4a7c15U;
  std::uint64_t sum_, weight_ = odd;
};

inline std::uint32_t checksum_of(const void* record, std::size_t bytes) {
  const auto* data = static_cast<const char*>(record);
  Checksum checksum(api::load<std::uint32_t>(data + 4));
  for (std::size_t at = 8; at < bytes; at += 8) checksum.add(api::load<std::uint64_t>(data + at));
  return checksum.value();
}

/// A number of 48 bits with a checksum of 16, which one store changes as a whole.
struct Sealed {
  std::uint64_t word;

  void set(std::uint64_t value) { word = value << 16U | seal_of(value); }
  /// For the writer, which need not doubt it.
  [[nodiscard]] std::uint64_t value() const { return word >> 16U; }
  void add(std::int64_t step) { set(value() + static_cast<std::uint64_t>(step)); }
  [[nodiscard]] bool is_sound() const { return (word & 0xffffU) == seal_of(value()); }

 private:
  static std::uint64_t seal_of(std::uint64_t value) {
    return (value + 1) * 0x9e3779b97f4a7c15U >> 48U;
  }
};

/// An MPI function, as called from one place. Number 0 stands for none.
struct StoredSite {
  struct Name {
    std::uint32_t checksum;
    std::uint16_t module;
    std::uint16_t is_line;  ///< `offset` is a line of a Python file, and not an address
    std::uint64_t offset;
    FixedText<40> function;
  } name;
  std::uint64_t calls;
  std::uint64_t unknown_calls;  ///< those that were passed on without being understood
  Sealed alive;                 ///< handles and requests that were made here and are not yet ended
};

/// The call that a thread is in. Its events go into the segments only once it has returned, and
/// stay here until then.
struct Place {
  /// Says what holds at present; the rest of the place may be stale, or half written. It has the
  /// site, which is 0 if the thread is outside MPI, these flags, and how many requests are awaited.
  Sealed state;
  static constexpr std::uint32_t site_bits = 0xffff, has_first_event = 1U << 16U,
                                 has_second_event = 1U << 17U, has_remark = 1U << 18U,
                                 is_in_callback = 1U << 19U, awaits_any = 1U << 20U,
                                 one_awaited = 1U << 24U;
  /// The library has returned, perhaps with an error, and the preload is recording the call.
  static constexpr std::uint32_t has_returned = 1U << 21U, has_failed = 1U << 22U;
  Sealed sequence;  ///< overrides the events' own, so that a repeated call needs no new checksum
  std::array<Sealed, 16> awaited;
  std::array<Event, 2> events;
  Event remark;  ///< the rule that the call breaks
};

/// What changes when a loop makes the same blocking call again.
struct Round {
  std::uint64_t sequence;
  std::int64_t time;
  std::uint64_t sent_digest, received_digest;

  static Round of(const Event& event) {
    return {event.sequence, event.time, event.data.sent.digest, event.data.received.digest};
  }
  void apply_to(Event& event) const {
    event.sequence = sequence;
    event.time = time;
    event.data.sent.digest = sent_digest;
    event.data.received.digest = received_digest;
  }
};

/// A record that stands for an event like an earlier one of its segment, its *model*, in a quarter
/// of the room. Unless the model is a reduction, the two digests follow. Then comes the kept data.
struct Repeat {
  static constexpr std::uint16_t mark = 0xffff;  ///< where an event has its `kept_in`
  static constexpr std::size_t most_models = 64, most_kept = 1024;
  std::uint32_t checksum;
  std::uint16_t marked;
  std::uint8_t model;                        ///< counts the segment's events that are models
  std::uint8_t words;                        ///< of the whole record
  std::uint32_t later_sequence, later_time;  ///< by how much these exceed the model's

  static bool begins(const char* record) { return api::load<std::uint16_t>(record + 4) == mark; }
  /// Where the kept data begins, in the repeats of this model.
  static std::size_t kept_at(const Event& model) {
    return sizeof(Repeat) + (model.row().is_reduction() ? 0 : 16);
  }
  /// `kept_at` is that of the model.
  static Round round_in(const char* record, const Event& model, std::size_t kept_at) {
    const auto repeat = api::load<Repeat>(record);
    const auto digest = [&](std::size_t k) {
      return kept_at > sizeof repeat ? api::load<std::uint64_t>(record + sizeof repeat + 8 * k) : 0;
    };
    return {model.sequence + repeat.later_sequence,
            static_cast<std::int64_t>(static_cast<std::uint64_t>(model.time) + repeat.later_time),
            digest(0), digest(1)};
  }
};

enum class Phase : std::uint8_t { running, finalizing, finished };

/// The numbers in the header that change as the rank runs.
enum class Figure : std::uint8_t {
  phase,
  segments,
  sites,
  events,            ///< counts the dropped ones too
  transfers,         ///< calls that move data between ranks
  accesses_checked,  ///< one-sided calls whose delivery the rank itself has checked
  requests,          ///< started and not yet ended
  write_error,       ///< errno, if the file could not grow
  late_site,         ///< of a call after MPI_Finalize
  has_threads,
  /// Its sends and receives cannot be paired by their order, as when a send was cancelled.
  is_unordered,
  /// Some call on a known object has left no event, so that nothing follows from an absence.
  has_blind_spot,
  has_exited,
  has_aborted,
  abort_code,
  summary_at,  ///< the summary's offset in the file, or 0
  figures,
};

struct Header {
  std::array<char, 8> signature;
  std::uint32_t version;
  std::uint32_t version_check;  ///< its complement
  struct Identity {
    std::uint32_t checksum;
    std::int32_t rank, world;
    std::uint32_t cap_mb;
    std::int64_t started;
  } identity;
  std::array<Sealed, static_cast<std::size_t>(Figure::figures)> figures;

  Sealed& operator[](Figure figure) { return figures[static_cast<std::size_t>(figure)]; }
};

inline constexpr std::size_t board_bytes = 40 << 10;

struct Preamble {
  Header header;
  std::array<Place, 16> places;
  /// For the ranks of one machine to share while they run; see watch/board.h.
  std::array<char, board_bytes> board;
  std::array<FixedText<512>, 64> modules;
  std::array<StoredSite, 2048> sites;
  std::array<char, 4096 - (sizeof header + sizeof places) % 4096> up_to_a_page;
};

/// Once a file has reached its cap, the first half of its segments is kept and the rest is reused
/// as a ring. So a trace has the start and the end of a run, and a summary of what lay between.
inline constexpr std::size_t segment_bytes = 64 << 10;
struct SegmentHeader {
  Sealed serial;  ///< counts from 1; 0 while the segment is being reused
  Sealed used;    ///< bytes, this header included
};

}  // namespace mpirepro::trace
