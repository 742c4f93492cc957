#include "trace/tally.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "trace/sample.h"

namespace mpirepro::trace {

using api::Collective;
using api::Number;
using api::Op;

/// The ways to add a term, of which a Contributor chooses one.
struct Adders {
  static constexpr double epsilon = std::numeric_limits<double>::epsilon();

  template <typename Value>
  static std::uint64_t bits_of(Value value) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
  }

  static bool message(const Contributor& part, Cell* cells, const Round& round, const char*) {
    Cell& cell = cells[part.cell_];
    const std::uint64_t data =
        part.sign_ *
        mix(part.seed_ + part.shape_, part.sends_ ? round.sent_digest : round.received_digest);
    cell.parts += part.sign_ * part.seed_;
    cell.data += data;
    cell.located += data * part.label_;
    cell.transfers += part.transfers_;
    cell.caveats |= part.caveats_;
    return false;
  }

  /// What all collective calls add. `Data` gives the rest, which is weighted here.
  template <auto Data>
  static bool collective(const Contributor& part, Cell* cells, const Round& round,
                         const char* kept) {
    Cell& cell = cells[round.sequence / 4 % cells_per_kind];
    const std::uint64_t weight = mix(part.seed_, round.sequence) | 1U;
    bool falls_short = false;
    const std::uint64_t data = weight * Data(part, round, kept, weight, cell, falls_short);
    cell.parts += weight * part.sign_;
    cell.shape += weight * part.shape_;
    cell.data += data;
    cell.located += data * round.sequence;
    cell.transfers += part.transfers_;
    cell.caveats |= part.caveats_;
    return falls_short;
  }

  static std::uint64_t moved(const Contributor& part, const Round& round, const char*,
                             std::uint64_t, Cell&, bool&) {
    return part.audience_ * round.sent_digest - round.received_digest;
  }

  /// `difference` is this rank's input times its audience, less its result.
  static void add_real(const Round& round, std::uint64_t weight, double difference, double rounding,
                       Cell& cell) {
    // From 1 to 2, of either sign.
    const double term =
        difference * std::bit_cast<double>((weight & 1ULL << 63U) |
                                           std::bit_cast<std::uint64_t>(1.0) | weight << 1U >> 12U);
    cell.real += term;
    cell.real_located += term * static_cast<double>(static_cast<std::int64_t>(round.sequence));
    cell.slack += 2 * rounding + epsilon * std::abs(cell.real);
  }

  template <typename T>
  static double rounding_of(const Contributor& part, double magnitude, double own_roundings,
                            Cell& cell) {
    using Limits = std::numeric_limits<T>;
    // A term that may overflow, or is no number, leaves the result open.
    if (!(magnitude * 2 * part.size_ < Limits::max())) cell.caveats |= Cell::blind;
    return static_cast<double>(static_cast<int>(part.audience_)) *
           (magnitude * (part.size_ * double{Limits::epsilon()} + own_roundings * epsilon) +
            0x1p20 * Limits::min());
  }

  template <typename T>
  static void note_overflow(const Contributor& part, std::uint64_t magnitude, Cell& cell) {
    if (static_cast<int>(std::bit_width(magnitude) +
                         std::bit_width(static_cast<unsigned>(part.size_ - 1))) >
        std::numeric_limits<T>::digits)
      cell.caveats |= Cell::may_overflow;
  }

  /// A sum of small whole numbers has no rounding, so even its last bit can be checked.
  template <typename T>
  static std::uint64_t whole_sum(const Contributor& part, const Round& round, const char* kept,
                                 std::uint64_t weight, Cell& cell, bool&) {
    std::uint64_t data = 0;
    for (std::size_t at = 0; at < std::max(part.kept_in_, part.kept_out_); at += sizeof(T)) {
      const T own = part.sends_ ? api::load<T>(kept + at) : 0;
      const T got = part.receives_ ? api::load<T>(kept + part.kept_in_ + at) : 0;
      if constexpr (std::is_floating_point_v<T>) {
        constexpr auto limit = static_cast<double>(1ULL << std::numeric_limits<T>::digits);
        const auto is_whole = [&](double x, int times) {
          return std::abs(x) * times <= limit &&
                 static_cast<double>(static_cast<std::int64_t>(x)) == x;
        };
        add_real(round, weight * (2 * at + 1), static_cast<int>(part.audience_) * double{own} - got,
                 rounding_of<T>(part, std::abs(own), 6, cell), cell);
        if (!is_whole(own, part.size_)) cell.caveats |= Cell::inexact;
        if ((cell.caveats & Cell::inexact) != 0) continue;
        data +=
            (2 * at + 1) *
            (part.audience_ * bits_of(own) -
             (is_whole(got, 1) ? bits_of(got) : mix(std::bit_cast<std::uint64_t>(double{got}), 0)));
      } else {
        note_overflow<T>(
            part, std::is_signed_v<T> && bits_of(own) >> 63U != 0 ? ~bits_of(own) : bits_of(own),
            cell);
        data += (2 * at + 1) * (part.audience_ * bits_of(own) - bits_of(got));
      }
    }
    return data;
  }

  template <typename T>
  static std::uint64_t sketched_sum(const Contributor& part, const Round& round, const char* kept,
                                    std::uint64_t weight, Cell& cell, bool&) {
    const Sums own = part.sends_ ? api::load<Sums>(kept + part.kept_in_ - sizeof(Sums)) : Sums{};
    const Sums got = part.receives_
                         ? api::load<Sums>(kept + part.kept_in_ + part.kept_out_ - sizeof(Sums))
                         : Sums{};
    const auto real = [](std::uint64_t bits) { return std::bit_cast<double>(bits); };
    std::uint64_t data = 0;
    cell.caveats |= Cell::inexact;
    for (std::size_t k = 0; k < lanes; ++k) {
      if constexpr (std::is_floating_point_v<T>) {
        add_real(round, weight * (2 * k + 1),
                 static_cast<int>(part.audience_) * real(own.totals[k]) - real(got.totals[k]),
                 rounding_of<T>(part, real(own.magnitudes[k]), 2 * sum_run + 12, cell), cell);
      } else {
        note_overflow<T>(part, own.magnitudes[k], cell);
        data += (2 * k + 1) * (part.audience_ * own.totals[k] - got.totals[k]);
      }
    }
    return data;
  }

  /// For an allreduce whose result is one of its inputs. All ranks must get the same, and no
  /// rank's input may go beyond that.
  template <typename T>
  static std::uint64_t selection(const Contributor& part, const Round& round, const char* kept,
                                 std::uint64_t, Cell& cell, bool& falls_short) {
    const Op op = part.kind_.op;
    const bool seeks_most = op == Op::max || op == Op::lor || op == Op::maxloc;
    const auto value_at = [&](const char* data) {
      return static_cast<T>(api::is_logical(op) ? api::load<T>(data) != 0
                                                : api::load<T>(data) + T{});
    };
    // Only one element is sampled for a shortfall.
    const std::size_t sampled =
        (round.sequence * 0x9e3779b97f4a7c15U >> 48U) * part.kept_in_ >> 16U;
    std::uint64_t digest = round.received_digest;
    std::uint64_t contradictions = 0;
    for (std::size_t at = 0; at < part.kept_in_; at += part.element_bytes_) {
      const char* const result = kept + part.kept_in_ + at;
      const T own = value_at(kept + at);
      const T got = value_at(result);
      const bool exceeds = seeks_most ? own > got : own < got;
      if (sampled - at < part.element_bytes_ && (seeks_most ? own < got : own > got))
        falls_short = true;
      if constexpr (std::is_floating_point_v<T>) {
        if (std::isnan(own)) cell.caveats |= Cell::blind;
        if (std::isnan(got)) ++contradictions;
        digest = mix(digest, std::bit_cast<std::uint64_t>(double{got}));
      } else {
        digest = mix(digest, bits_of(got));
      }
      contradictions += exceeds ? 1 : 0;
      for (std::size_t k = sizeof(T); k < part.element_bytes_; k += 4)
        digest = mix(digest, api::load<std::uint32_t>(result + k));
    }
    return part.sign_ * digest + contradictions;
  }

  /// Null for a reduction that no sum can check.
  static decltype(Contributor::add_) for_reduction(const Event& event, const api::Call& row) {
    const api::Element& element = api::elements()[event.sent_element];
    const Op op = event.op;
    const bool is_all = row.is(Collective::allreduce);
    const bool is_large = event.data.sent.bytes > kept_whole;
    if (element.first.bytes > 8) return nullptr;
    return api::with_type(element.first, [&]<typename T>(T) -> decltype(Contributor::add_) {
      if (op == Op::sum && (is_all || row.is(Collective::reduce) ||
                            (is_large && row.is(Collective::reduce_scatter))))
        return is_large ? collective<sketched_sum<T>> : collective<whole_sum<T>>;
      const bool selects = op == Op::max || op == Op::min || op == Op::lor || op == Op::land ||
                           op == Op::maxloc || op == Op::minloc;
      return selects && is_all && event.first_group == 0 ? collective<selection<T>> : nullptr;
    });
  }

  static void set_up_message(Contributor& part, const Event& event, const api::Call& row,
                             int rank) {
    // A send counts from its start, and a partitioned one only once its data is there.
    const bool is_early = part.sends_ && !row.has(api::Arg::partitions);
    const bool is_undone = is_early && event.has(Event::cancelled);
    const bool counts = is_early ? event.is_call() || is_undone
                                 : event.stage != Event::started && event.stage != Event::entered &&
                                       !event.has(Event::cancelled);
    if (!counts) return;
    const int sender = part.sends_ ? rank : event.peer;
    const int receiver = part.sends_ ? event.peer : rank;
    part.add_ = message;
    part.cell_ = cell_of(sender, receiver);
    part.label_ = label_of(sender, receiver);
    part.seed_ = mix(event.object + part.label_, bits_of(event.tag));
    part.sign_ = bits_of(part.sends_ != is_undone ? 1 : -1);
    part.shape_ = (part.sends_ ? event.data.sent : event.data.received).bytes;
    part.transfers_ = is_undone ? ~0U : 1;
    if (!event.has_any(Event::has_input | Event::has_output)) part.caveats_ |= Cell::blind;
  }

  static void set_up_collective(Contributor& part, const Event& event, const api::Call& row) {
    const bool reduces = row.is_reduction();
    const auto& [sent, received] = event.data;
    part.add_ = collective<moved>;
    part.kind_ = {event.call, event.op, reduces ? event.sent_element : std::uint8_t{0}};
    part.seed_ = event.object;
    part.sign_ = bits_of(event.member == 0 ? 1 - event.size : 1);
    if (!row.moves_data()) return;
    part.transfers_ = 1;
    if (row.is_broadcast() || row.is(Collective::allreduce))
      part.audience_ = bits_of(event.peers() -
                               (event.first_group == 0 && row.is(Collective::broadcast) ? 1 : 0));
    if (event.first_group == 0)
      part.shape_ = part.sign_ * (bits_of(event.peer) + (reduces ? sent.bytes << 20U : 0));
    // Sizes are summed in 32 bits, so they go where their carries fall off.
    if (!reduces) part.shape_ += (part.audience_ * sent.shape - received.shape) << 32U;
    if (!event.has(Event::sized | Event::has_input | Event::has_output))
      part.caveats_ |= Cell::blind;
    if (!reduces || sent.bytes == 0 || (part.caveats_ & Cell::blind) != 0) return;
    part.kept_in_ = event.kept_in;
    part.kept_out_ = part.receives_ ? event.kept_out : 0;
    part.element_bytes_ = api::elements()[event.sent_element].bytes();
    part.size_ = event.size;
    if (const auto add = for_reduction(event, row)) {
      part.add_ = add;
    } else {
      part.caveats_ |= Cell::blind;
    }
  }
};

Contributor::Contributor(const Event& event, int rank)
    : sends_(event.has(Event::sends)), receives_(event.has(Event::receives)) {
  if (event.stage == Event::remarked || event.has(Event::makes)) return;
  const api::Call& row = event.row();
  if (event.has(Event::unguarded)) caveats_ |= Cell::unguarded;
  if (event.has_any(Event::packed | Event::unmeasured | Event::misused | Event::start_only))
    caveats_ |= Cell::blind;
  if (row.as<api::Message>() != nullptr) Adders::set_up_message(*this, event, row, rank);
  if (row.as<Collective>() != nullptr &&
      (event.stage == Event::returned || event.stage == Event::completed))
    Adders::set_up_collective(*this, event, row);
}

Cell& Cell::operator+=(const Cell& other) {
  parts += other.parts;
  shape += other.shape;
  data += other.data;
  located += other.located;
  real += other.real;
  real_located += other.real_located;
  slack += other.slack + Adders::epsilon * std::abs(real);
  transfers += other.transfers;
  caveats |= other.caveats;
  return *this;
}

Shortfall shortfall_of(const Event& event, std::uint64_t sequence) {
  return {0, event.member == 0 ? -event.size : event.size, event.object, sequence / 64 * 64,
          std::uint64_t{1} << sequence % 64};
}

}  // namespace mpirepro::trace
