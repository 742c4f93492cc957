// Recomputes a reduction from the inputs that its ranks kept.
#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "report/checks.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using trace::Event;
using trace::Part;
using Kind = Reduction::Kind;

/// Holds every 64-bit integer exactly on x86 and Arm.
using Wide = long double;

enum class Fit : std::uint8_t { right, odd, wrong };

Wide value_at(std::string_view data, std::size_t offset, const Scalar& scalar) {
  if (scalar.form == Scalar::Form::floating) return trace::floating_at(data, offset, scalar);
  const std::int64_t bits = trace::integer_at(data, offset, scalar);
  return scalar.is_uint64() ? static_cast<Wide>(static_cast<std::uint64_t>(bits))
                            : static_cast<Wide>(bits);
}

std::string shown_value(Wide value, const Scalar& scalar) {
  return scalar.form == Scalar::Form::floating ? fmt::format("{}", static_cast<double>(value))
                                               : fmt::format("{:.0f}", value);
}

/// One element of the result, over the inputs that have been added so far.
class Running {
 public:
  Running(const Reduction& reduction, const Element& element, const Scalar& scalar)
      : reduction_(reduction), element_(element), scalar_(scalar) {}

  void add(std::string_view data, std::size_t offset) {
    const Wide x = value_at(data, offset, scalar_);
    const bool is_first = terms_++ == 0;
    has_nan_ = has_nan_ || std::isnan(x);
    if (element_.group == type_group::pair) {
      const std::int64_t where = location_at(data, offset);
      if (is_first || (reduction_.kind == Kind::maxloc ? x > value_ : x < value_) ||
          (x == value_ && where < bits_))
        std::tie(value_, bits_) = std::pair(x, where);
      return;
    }
    if (!is_floating()) {
      const std::int64_t bits = trace::integer_at(data, offset, scalar_);
      bits_ = is_first ? bits : combine(reduction_.kind, scalar_, bits_, bits);
    }
    if (reduction_.kind == Kind::sum) {
      value_ += x;
      (x > 0 ? above_ : below_) += x;
    } else if (reduction_.kind == Kind::prod) {
      value_ = is_first ? x : value_ * x;
      above_ = (is_first ? 1 : above_) * std::max<Wide>(std::abs(x), 1);
      below_ = (is_first ? 1 : below_) * (x == 0 ? 1 : std::min<Wide>(std::abs(x), 1));
    } else if (is_first || (reduction_.kind == Kind::max ? x > value_ : x < value_)) {
      value_ = x;
    }
  }

  [[nodiscard]] Fit judge(std::string_view data, std::size_t offset) const {
    const Wide got = value_at(data, offset, scalar_);
    if (has_nan_) return Fit::right;
    if (element_.group == type_group::pair)
      return got == value_ && location_at(data, offset) == bits_ ? Fit::right : Fit::wrong;
    if (is_floating())
      return scalar_.bytes == 4 ? judge_floating<float>(got) : judge_floating<double>(got);
    const std::int64_t bits = trace::integer_at(data, offset, scalar_);
    if (reduction_.is_logical() ? (bits != 0) == (bits_ != 0) : bits == bits_) return Fit::right;
    const Wide highest =
        scalar_.is_uint64() ? Wide{UINT64_MAX} : static_cast<Wide>(element_.highest);
    return above_ > highest || below_ < static_cast<Wide>(element_.lowest) ? Fit::odd : Fit::wrong;
  }

  [[nodiscard]] std::string expected() const {
    if (element_.group == type_group::pair)
      return fmt::format("{} at {}", shown_value(value_, scalar_), bits_);
    if (is_floating()) return shown_value(value_, scalar_);
    if (reduction_.is_logical()) return bits_ != 0 ? "1" : "0";
    return scalar_.is_uint64() ? std::to_string(static_cast<std::uint64_t>(bits_))
                               : std::to_string(bits_);
  }

  [[nodiscard]] std::string shown(std::string_view data, std::size_t offset) const {
    return shown_value(value_at(data, offset, scalar_), scalar_) +
           (element_.group == type_group::pair ? fmt::format(" at {}", location_at(data, offset))
                                               : "");
  }

 private:
  [[nodiscard]] bool is_floating() const { return scalar_.form == Scalar::Form::floating; }

  [[nodiscard]] std::int64_t location_at(std::string_view data, std::size_t offset) const {
    const Member& where = element_.members[1];
    return trace::integer_at(data, offset + static_cast<std::size_t>(where.offset), where.scalar);
  }

  /// The bound on rounding holds for every order of the terms, unless one of them can overflow.
  template <typename Float>
  [[nodiscard]] Fit judge_floating(Wide got) const {
    using Limits = std::numeric_limits<Float>;
    const bool is_product = reduction_.kind == Kind::prod;
    if (above_ - std::min<Wide>(below_, 0) > Limits::max() / 2 ||
        (is_product && below_ < 2 * Limits::min()))
      return Fit::right;
    const Wide scale = is_product ? std::abs(value_) : above_ - below_;
    const Wide slack = static_cast<Wide>(terms_) * (Limits::epsilon() * scale + Limits::min());
    return got == value_ || std::abs(got - value_) <= slack ? Fit::right : Fit::wrong;
  }

  const Reduction& reduction_;
  const Element& element_;
  const Scalar& scalar_;
  std::int64_t terms_ = 0;
  std::int64_t bits_ = 0;  ///< an integer result, or a pair's location
  Wide value_ = 0;
  Wide above_ = 0, below_ = 0;  ///< how far a partial result can get
  bool has_nan_ = false;
};

std::string inputs_at(const trace::Meeting& meeting, const Running& running, std::size_t offset) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> inputs;
  for (const Part& part : meeting.parts) inputs.push_back(running.shown(part.input(), offset));
  if (std::count(inputs.begin(), inputs.end(), inputs[0]) == std::ssize(inputs))
    return fmt::format("all {} inputs are {}", inputs.size(), inputs[0]);
  if (inputs.size() > most_shown) inputs.resize(most_shown), inputs.emplace_back("...");
  return fmt::format("the inputs are {}", fmt::join(inputs, ", "));
}

/// Checks the number at this offset of the inputs, on every rank that receives it.
std::optional<Complaint> check_number(const trace::Meeting& meeting, Running running,
                                      std::size_t offset, const Element& element,
                                      std::size_t width) {
  const unsigned call = meeting.event().call;
  const bool is_prefix = call == call_scan || call == call_exscan;
  const bool is_scattered = call == call_reduce_scatter || call == call_reduce_scatter_block;
  for (const Part& part : meeting.parts) {
    if (!is_prefix) running.add(part.input(), offset);
  }
  std::optional<Complaint> complaint;
  std::vector<int> others;
  std::size_t start = 0;  // of this rank's result, within the inputs
  for (const Part& part : meeting.parts) {
    const Event& e = part.event;
    if (call == call_scan) running.add(part.input(), offset);
    const std::size_t kept = std::min<std::size_t>(
        e.kept_out, e.received <= trace::kept_whole ? e.received : trace::kept_start);
    const bool holds_it =
        e.has(Event::has_output) && offset >= start && offset - start + width <= kept;
    const Fit fit = holds_it ? running.judge(part.output(), offset - start) : Fit::right;
    if (fit != Fit::right && complaint) others.push_back(part.rank);
    if (fit != Fit::right && !complaint) {
      complaint = {
          fit == Fit::wrong ? Topic::h3 : Topic::uncertain_result, &part,
          fmt::format("rank {} got {} instead of {} in element {} of {} on {}; {}", part.rank,
                      running.shown(part.output(), offset - start), running.expected(),
                      (offset - start) / static_cast<std::size_t>(element.bytes),
                      find_reduction(trace::op_name(e.op)).mpi_name, element.mpi_name,
                      inputs_at(meeting, running, offset))};
    }
    if (call == call_exscan) running.add(part.input(), offset);
    if (is_scattered) start += e.received;
  }
  if (!others.empty()) complaint->text += fmt::format("; also wrong on {}", fold_ranks(others));
  return complaint;
}

}  // namespace

std::optional<Complaint> check_reduction(const trace::Meeting& meeting) {
  const Element& element = *trace::element_of(meeting.event().sent_element);
  const Reduction& reduction = find_reduction(trace::op_name(meeting.event().op));
  const bool is_complex = element.group == type_group::complex;
  if ((reduction.groups & element.group) == 0 || reduction.is_rma_only() ||
      element.scalar().bytes > 8 || (is_complex && reduction.kind != Kind::sum))
    return std::nullopt;
  std::size_t kept = trace::kept_whole;
  for (const Part& part : meeting.parts) kept = std::min(kept, part.input().size());
  const auto width = static_cast<std::size_t>(is_complex ? element.scalar().bytes : element.bytes);
  std::optional<Complaint> odd;
  for (std::size_t offset = 0; offset + width <= kept; offset += width) {
    auto complaint =
        check_number(meeting, {reduction, element, element.scalar()}, offset, element, width);
    if (complaint && complaint->topic == Topic::h3) return complaint;
    if (!odd) odd = std::move(complaint);
  }
  return odd;
}

}  // namespace mpirepro
