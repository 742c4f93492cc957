// Writes one rank's trace. It never fails: what cannot be stored is counted and dropped.
#pragma once

#include <atomic>
#include <bit>
#include <memory>
#include <string_view>

#include "trace/summary.h"

namespace mpirepro::trace {

class Writer {
 public:
  /// Without a folder, or if the file cannot be made, only the preamble is kept, in memory.
  Writer(const char* folder, int rank, int world, std::size_t cap_mb, std::int64_t now);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  [[nodiscard]] bool is_on_disk() const { return unsaved_ == nullptr; }
  Preamble& preamble() { return *preamble_; }
  Sealed& operator[](Figure figure) { return preamble_->header[figure]; }

  /// Returns the new site's number, or 0 if the table is full.
  std::uint16_t add_site(std::string_view function, std::string_view module, std::uint64_t offset,
                         bool is_line);
  /// Begins a new segment if a record of this size needs one, which can take milliseconds.
  /// `append` and `repeat` do that themselves, but are quick after this.
  void make_room(std::size_t bytes) {
    if (used_ + bytes > segment_bytes) next_segment();
  }
  /// `kept` holds the event's kept input and output, and is padded to whole words.
  void append(const Event& event, const char* kept = nullptr);

  /// Where an event that is being repeated was last stored in full.
  struct Model {
    std::uint64_t serial = 0, sequence = 0;
    std::int64_t time = 0;
    /// Of its repeats: `Repeat::model`, the word at which the kept data begins, and
    /// `Repeat::words`.
    std::uint8_t number = 0, kept_word = 0, words = 0;
  };
  /// Appends `event` as it is in this round. It must be the same event each time for one model.
  [[gnu::always_inline]] void repeat(const Event& event, const Round& round,
                                     const std::uint64_t* kept, Model& model) {
    const std::uint64_t later_sequence = round.sequence - model.sequence;
    const auto later_time = static_cast<std::uint64_t>(round.time - model.time);
    const std::size_t words = model.words;
    if (model.serial != serial_ || serial_ == 0 || used_ + 8 * words > segment_bytes ||
        (later_sequence | later_time) > UINT32_MAX)
      return append_model(event, round, kept, model);
    auto* const record =
        reinterpret_cast<std::uint64_t*>(reinterpret_cast<char*>(segment_) + used_);
    static_assert(std::endian::native == std::endian::little, "a Repeat is put together in words");
    const auto start =
        static_cast<std::uint32_t>(Repeat::mark | std::size_t{model.number} << 16U | words << 24U);
    Checksum checksum(start);
    std::size_t at = 1;
    const auto put = [&](std::uint64_t word) { checksum.add(record[at++] = word); };
    put(later_sequence | later_time << 32U);
    if (model.kept_word > 2) put(round.sent_digest), put(round.received_digest);
    // The copy is volatile so that it stays a plain loop, which is quickest for a word or two.
    const volatile std::uint64_t* const data = kept;
    for (std::size_t k = 0; k < words - model.kept_word; ++k) put(data[k]);
    record[0] = std::uint64_t{start} << 32U | checksum.value();
    publish(8 * words);
  }

 private:
  void append_model(Event event, const Round& round, const std::uint64_t* kept, Model& model);
  /// A kill between two of these stores must leave no half of a record.
  void publish(std::size_t bytes) {
    __builtin_prefetch(reinterpret_cast<char*>(segment_) + used_ + 512, 1);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    used_ += bytes;
    segment_->used.set(used_);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    (*this)[Figure::events].add(1);
  }
  int create(const char* folder);
  bool extend(std::size_t start, std::size_t bytes);
  SegmentHeader* segment_at(std::size_t index);
  SegmentHeader* reuse_segment();
  void next_segment();

  Preamble* preamble_ = nullptr;
  std::unique_ptr<Preamble> unsaved_;
  int rank_;
  std::size_t mapped_bytes_, summary_bytes_, most_segments_;
  SegmentHeader* segment_ = nullptr;
  std::size_t used_ = segment_bytes;  ///< of that segment
  std::size_t models_ = 0;            ///< likewise
  std::uint64_t serial_ = 0;
  std::size_t ring_position_ = 0;
  int file_ = -1;
  std::uint64_t inode_ = 0;
};

}  // namespace mpirepro::trace
