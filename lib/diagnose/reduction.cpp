// Recomputes a reduction from what its ranks kept, which trace/sample.h describes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "diagnose/checks.h"
#include "support/text.h"
#include "trace/sample.h"

namespace mpirepro {
namespace {

using api::Number;
using api::Op;
using trace::Event;
using trace::MatchedCall;
using trace::RankEvent;

/// Holds every 64-bit integer exactly on x86 and Arm.
using Wide = long double;

/// `doubtful` is a difference that overflow, a NaN or rounding may explain.
enum class Fit : std::uint8_t { right, doubtful, wrong };

struct Limits {
  Wide lowest, highest, epsilon, smallest;
};

template <typename Float>
Limits limits_of() {
  using Of = std::numeric_limits<Float>;
  return {-Of::max(), Of::max(), Of::epsilon(), Of::min()};
}

Limits limits_of(Number number) {
  // A library may compute a long double as a double, and valgrind always does.
  if (number.is_floating()) return number.bytes == 4 ? limits_of<float>() : limits_of<double>();
  const bool is_signed = number.form == Number::Form::signed_integer;
  const Wide span = std::ldexp(Wide{1}, 8 * number.bytes - (is_signed ? 1 : 0));
  return {is_signed ? -span : 0, span - 1, 0, 0};
}

std::string shown_value(Wide value, Number number) {
  return number.is_floating() ? fmt::format("{}", static_cast<double>(value))
                              : fmt::format("{:.0f}", value);
}

/// One element of the result, over the inputs that have been added so far.
class ExpectedElement {
 public:
  ExpectedElement(Op op, const api::Element& element)
      : op_(op), element_(element), number_(element.first) {}

  void add(const char* data) {
    const Wide x = api::value_at(data, number_);
    const bool is_first = terms_++ == 0;
    has_nan_ = has_nan_ || std::isnan(x);
    if (is_pair()) {
      const Wide where = location_at(data);
      if (is_first || (op_ == Op::maxloc ? x > value_ : x < value_) ||
          (x == value_ && where < where_))
        std::tie(value_, where_) = std::pair(x, where);
      return;
    }
    if (!number_.is_floating()) {
      const std::int64_t bits = api::integer_at(data, number_);
      bits_ = is_first ? bits : api::combine(op_, number_, bits_, bits);
    }
    if (op_ == Op::sum) {
      value_ += x;
      (x > 0 ? above_ : below_) += x;
    } else if (op_ == Op::prod) {
      value_ = is_first ? x : value_ * x;
      above_ = (is_first ? 1 : above_) * std::max<Wide>(std::abs(x), 1);
      below_ = (is_first ? 1 : below_) * (x == 0 ? 1 : std::min<Wide>(std::abs(x), 1));
    } else if (is_first || (op_ == Op::max ? x > value_ : x < value_)) {
      value_ = x;
    }
  }

  [[nodiscard]] Fit judge(const char* data) const {
    const Wide got = api::value_at(data, number_);
    if (has_nan_ || terms_ == 0) return Fit::right;
    if (is_pair()) return got == value_ && location_at(data) == where_ ? Fit::right : Fit::wrong;
    if (number_.is_floating()) return got == value_ ? Fit::right : judge_rounded(got);
    const std::int64_t bits = api::integer_at(data, number_);
    if (api::is_logical(op_) ? (bits != 0) == (bits_ != 0) : bits == bits_) return Fit::right;
    const Limits limits = limits_of(number_);
    return above_ > limits.highest || below_ < limits.lowest ? Fit::doubtful : Fit::wrong;
  }

  [[nodiscard]] std::string expected() const {
    if (is_pair())
      return fmt::format("{} at {}", shown_value(value_, number_),
                         shown_value(where_, element_.second));
    if (number_.is_floating()) return shown_value(value_, number_);
    if (api::is_logical(op_)) return bits_ != 0 ? "1" : "0";
    return number_.form == Number::Form::signed_integer
               ? std::to_string(bits_)
               : std::to_string(static_cast<std::uint64_t>(bits_));
  }

  [[nodiscard]] std::string shown(const char* data) const {
    return shown_value(api::value_at(data, number_), number_) +
           (is_pair() ? " at " + shown_value(location_at(data), element_.second) : "");
  }

 private:
  [[nodiscard]] bool is_pair() const { return element_.group == api::Group::pair; }
  [[nodiscard]] Wide location_at(const char* data) const {
    return api::value_at(data + number_.bytes, element_.second);
  }

  /// The bound on rounding holds for every order of the terms, unless one of them can overflow.
  [[nodiscard]] Fit judge_rounded(Wide got) const {
    const Limits limits = limits_of(number_);
    const bool is_product = op_ == Op::prod;
    if (above_ - std::min<Wide>(below_, 0) > limits.highest / 2 ||
        (is_product && below_ < 2 * limits.smallest))
      return Fit::right;
    const Wide scale = is_product ? std::abs(value_) : above_ - below_;
    return std::abs(got - value_) <=
                   static_cast<Wide>(terms_) * (limits.epsilon * scale + limits.smallest)
               ? Fit::right
               : Fit::wrong;
  }

  Op op_;
  const api::Element& element_;
  Number number_;
  std::int64_t terms_ = 0;
  std::int64_t bits_ = 0;  ///< an integer result
  Wide value_ = 0, where_ = 0;
  Wide above_ = 0, below_ = 0;  ///< the extremes that a partial result can reach, in any order
  bool has_nan_ = false;
};

/// One lane of the sketches of a large sum, over the vectors that have been added so far.
class LaneTotal {
 public:
  LaneTotal(Number number, std::size_t lane) : number_(number), lane_(lane) {}

  void add(std::string_view kept) {
    const auto sums = api::load<trace::Sums>(kept.data() + kept.size() - sizeof(trace::Sums));
    ++terms_;
    bits_ += sums.totals[lane_];
    total_ += number_.is_floating() ? std::bit_cast<double>(sums.totals[lane_]) : 0;
    magnitude_ += number_.is_floating() ? std::bit_cast<double>(sums.magnitudes[lane_])
                                        : static_cast<Wide>(sums.magnitudes[lane_]);
  }

  [[nodiscard]] Fit judge(const LaneTotal& result, std::uint64_t elements) const {
    const Limits limits = limits_of(number_);
    if (!number_.is_floating()) {
      if (api::wrapped(static_cast<std::int64_t>(bits_ - result.bits_), number_) == 0)
        return Fit::right;
      return magnitude_ + static_cast<Wide>(terms_) > limits.highest ? Fit::doubtful : Fit::wrong;
    }
    if (!(magnitude_ < limits.highest / 2)) return Fit::right;
    const Wide slack =
        magnitude_ * (terms_ * limits.epsilon +
                      2 * (trace::sum_run + 4) * std::numeric_limits<double>::epsilon()) +
        2 * terms_ * static_cast<Wide>(elements) * limits.smallest;
    return std::abs(total_ - result.total_) <= slack ? Fit::right : Fit::wrong;
  }

 private:
  Number number_;
  std::size_t lane_;
  int terms_ = 0;
  std::uint64_t bits_ = 0;
  Wide total_ = 0, magnitude_ = 0;
};

/// The ranks that give inputs and those that get their result: all of them, or one group each.
class Direction {
 public:
  Direction(const Event& model, std::span<const RankEvent> givers,
            std::span<const RankEvent> takers)
      : model_(model),
        row_(model.row()),
        element_(api::elements()[model.sent_element]),
        givers_(givers),
        takers_(takers),
        count_(model.data.sent.bytes / element_.bytes()) {}

  std::optional<Complaint> check() {
    const bool is_sampled =
        model_.data.sent.bytes > trace::kept_whole && !model_.has(Event::start_only);
    const trace::Sketch sketch =
        is_sampled ? trace::sketch_for(row_, model_.op, element_) : trace::Sketch::none;
    std::size_t kept =
        is_sampled ? trace::samples + (sketch == trace::Sketch::reduced_lanes ? trace::lanes : 0)
                   : count_;
    for (const RankEvent& part : givers_) {
      if (!part.event.has(Event::sends)) return std::nullopt;
      kept = std::min(kept, part.input().size() / element_.bytes());
    }
    for (std::size_t slot = 0; slot < kept && !is_wrong(); ++slot) {
      const bool is_lane = is_sampled && slot >= trace::samples;
      const std::uint64_t index = !is_sampled ? slot
                                  : is_lane   ? slot - trace::samples
                                              : trace::sampled_place(slot, count_, model_.sequence);
      check_number({slot, index, 0, is_sampled, is_lane});
      if (element_.group == api::Group::complex)
        check_number({slot, index, element_.first.bytes, is_sampled, is_lane});
    }
    for (std::size_t lane = 0; sketch == trace::Sketch::sums && lane < trace::lanes && !is_wrong();
         ++lane)
      check_lane(lane);
    if (!is_wrong() && model_.data.sent.bytes > trace::kept_whole &&
        row_.is(api::Collective::allreduce))
      compare_digests();
    return complaint_;
  }

 private:
  struct Kept {
    std::size_t slot;     ///< among the kept elements of an input
    std::uint64_t index;  ///< in the vector, or the number of a lane
    std::size_t offset;   ///< of the number within the element
    bool is_sampled, is_lane;
  };

  [[nodiscard]] bool is_wrong() const { return complaint_ && complaint_->topic == Topic::h3; }
  [[nodiscard]] std::string what() const {
    return fmt::format("{} on {}", api::name_of(model_.op), element_.mpi_name);
  }

  void complain(Fit fit, const RankEvent& part, const std::function<std::string()>& text) {
    if (fit == Fit::wrong ? !is_wrong() : fit == Fit::doubtful && !complaint_)
      complaint_ = {fit == Fit::wrong ? Topic::h3 : Topic::uncertain_result, &part, text()};
  }

  /// Calls `judge` for each rank with a result, once `add` has had the inputs that go into that.
  template <typename Add, typename Judge>
  void walk(const Add& add, const Judge& judge) const {
    using enum api::Collective;
    for (const RankEvent& part : givers_) {
      if (!row_.is(scan, exscan)) add(part);
    }
    std::uint64_t first = 0;  // of this rank's result, within the vector
    for (const RankEvent& part : takers_) {
      if (row_.is(scan)) add(part);
      if (part.event.has(Event::receives | Event::has_output)) judge(part, first);
      if (row_.is(exscan)) add(part);
      if (row_.is(reduce_scatter)) first += part.event.data.received.bytes / element_.bytes();
    }
  }

  [[nodiscard]] std::string inputs_at(const ExpectedElement& running, std::size_t offset) const {
    constexpr std::size_t most_shown = 8;
    std::vector<std::string> inputs;
    for (const RankEvent& part : givers_) inputs.push_back(running.shown(&part.input()[offset]));
    if (std::count(inputs.begin(), inputs.end(), inputs[0]) == std::ssize(inputs))
      return fmt::format("all {} inputs are {}", inputs.size(), inputs[0]);
    if (inputs.size() > most_shown) inputs.resize(most_shown), inputs.emplace_back("...");
    return fmt::format("the inputs are {}", fmt::join(inputs, ", "));
  }

  void check_number(const Kept& kept) {
    const std::size_t width = element_.bytes();
    const std::size_t offset = kept.slot * width + kept.offset;
    ExpectedElement running(model_.op, element_);
    std::vector<int> wronged;
    walk([&](const RankEvent& part) { running.add(&part.input()[offset]); },
         [&](const RankEvent& part, std::uint64_t first) {
           const std::uint64_t own = kept.index - first;
           const std::uint64_t slot = kept.is_sampled ? kept.slot : own;
           if (own >= part.event.data.received.bytes / width ||
               slot >= std::min<std::size_t>(part.output().size(), model_.has(Event::start_only)
                                                                       ? part.input().size()
                                                                       : SIZE_MAX) /
                           width)
             return;
           const char* const got = &part.output()[slot * width + kept.offset];
           const Fit fit = running.judge(got);
           if (fit == Fit::wrong) wronged.push_back(part.rank);
           if (fit == Fit::right) return;
           complain(fit, part, [&] {
             const std::string where =
                 kept.is_lane ? fmt::format("over elements {}, {}, ...", own, own + trace::lanes)
                              : fmt::format("in element {}", own);
             return fmt::format("rank {} got {} instead of {} {} of {}; {}", part.rank,
                                running.shown(got), running.expected(), where, what(),
                                inputs_at(running, offset));
           });
         });
    if (wronged.size() > 1)
      complaint_->text +=
          fmt::format("; also wrong on {}", fold_ranks({wronged.begin() + 1, wronged.end()}));
  }

  void check_lane(std::size_t lane) {
    const bool is_scattered = row_.is(api::Collective::reduce_scatter);
    LaneTotal inputs(element_.first, lane);
    LaneTotal result = inputs;
    std::size_t results = 0;
    walk([&](const RankEvent& part) { inputs.add(part.input()); },
         [&](const RankEvent& part, std::uint64_t) {
           if (!is_scattered) result = {element_.first, lane};
           result.add(part.output());
           if (is_scattered && ++results < takers_.size()) return;
           complain(inputs.judge(result, count_), part, [&] {
             const std::size_t numbers = element_.group == api::Group::complex ? 2 : 1;
             return fmt::format("{} got a wrong {} among elements {}, {}, ... of {}",
                                is_scattered ? "some rank" : fmt::format("rank {}", part.rank),
                                what(), lane / numbers, (lane + trace::lanes) / numbers, count_);
           });
         });
  }

  /// MPI requires all ranks to get the same. A NaN may differ in its bits, though, and cannot be
  /// ruled out where only the start of the input was kept.
  void compare_digests() {
    std::map<std::uint64_t, std::vector<const RankEvent*>> results;
    for (const RankEvent& part : takers_) {
      if (part.event.has(Event::has_output))
        results[part.event.data.received.digest].push_back(&part);
    }
    if (results.size() < 2) return;
    const auto [fewest, most] = std::minmax_element(
        results.begin(), results.end(),
        [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); });
    const RankEvent& odd = *fewest->second[0];
    const RankEvent& usual = *most->second[0];
    const bool is_exact =
        !element_.first.is_floating() ||
        (!model_.has(Event::start_only) &&
         std::ranges::none_of(givers_, [&](const RankEvent& part) {
           return std::isnan(api::value_at(
               part.input().data() + part.input().size() - element_.bytes(), element_.first));
         }));
    complain(is_exact ? Fit::wrong : Fit::doubtful, odd, [&] {
      return fmt::format("rank {} got another result than rank {}", odd.rank, usual.rank);
    });
  }

  const Event& model_;
  const api::Call& row_;
  const api::Element& element_;
  std::span<const RankEvent> givers_, takers_;
  std::uint64_t count_;
  std::optional<Complaint> complaint_;
};

}  // namespace

Delivery check_reduction(const MatchedCall& matched) {
  const auto takes_part = [](const RankEvent& part) {
    return part.event.has_any(Event::sends | Event::receives);
  };
  const auto first = std::ranges::find_if(matched.parts, takes_part);
  if (first == matched.parts.end()) return {};
  const Event& model = first->event;
  const api::Element& element = api::elements()[model.sent_element];
  bool has_all = true;
  for (const RankEvent& part : matched.parts) {
    const Event& e = part.event;
    if (!takes_part(part)) continue;
    const api::Element& own = api::elements()[e.sent_element];
    if (!e.has(Event::has_input) || own.first != element.first || own.second != element.second ||
        own.group == api::Group::none ||
        (own.group == api::Group::pair) != (element.group == api::Group::pair) ||
        e.has(Event::start_only) != model.has(Event::start_only))
      return {model.data.sent.bytes == 0 && e.has(Event::has_input)};
    has_all = has_all && (!e.has(Event::receives) || e.has(Event::has_output));
  }
  if (model.data.sent.bytes == 0) return {true};
  if (element.group == api::Group::complex && model.op != Op::sum) return {};
  const std::span<const RankEvent> all = matched.parts;
  if (model.first_group == 0) return {has_all, Direction(model, all, all).check()};
  if (model.row().is(api::Collective::scan, api::Collective::exscan)) return {};
  const auto low = all.first(static_cast<std::size_t>(model.first_group));
  const auto high = all.subspan(low.size());
  const auto complaint = Direction(model, low, high).check();
  return {has_all, complaint ? complaint : Direction(model, high, low).check()};
}

}  // namespace mpirepro
