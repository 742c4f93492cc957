// The rules that `analyse` applies to one step, by family. Internal to this room.
#pragma once

#include <fmt/format.h>

#include "case/analysis.h"

namespace mpirepro {

/// The parameters that `repair` may reset to cure a broken rule, likeliest first.
using Suspects = std::initializer_list<std::string_view>;

/// One step under examination.
class Check {
 public:
  Check(const Analysis& analysis_, Facts& facts_)
      : analysis(analysis_), facts(facts_), step(*facts_.step) {}

  template <typename... Args>
  [[noreturn]] void fail(Suspects suspects, fmt::format_string<Args...> cause,
                         Args&&... args) const {
    throw CaseError(analysis.input->source, step.line,
                    fmt::format(cause, std::forward<Args>(args)...), facts.number, suspects);
  }

  /// A parameter's value on one rank, which must be defined and within `allowed`.
  [[nodiscard]] std::int64_t evaluate(std::string_view key, const Expr& expr, Interval allowed,
                                      int rank, int size, int peer = 0) const;
  /// The receiver's datatype must be able to hold exactly `count` of the sender's.
  void signatures_match(std::int64_t count, std::string_view far_key) const;
  /// One buffer must be able to hold that many items, none of which overlaps another.
  void fits_in_memory(std::int64_t items, const Layout& layout) const;
  /// A count or a displacement must fit in an int, unless the step has the flag `wide`.
  void count_fits(std::int64_t items) const;
  void reduction_is_defined() const;
  /// The step's data must fit its type, and reducing it must neither overflow nor round.
  void data_is_exact() const;

  const Analysis& analysis;
  Facts& facts;
  const Step& step;
};

/// As `Check::fail`, for any step that has been analysed.
[[noreturn]] void refuse(const Analysis& analysis, const Facts& facts,
                         std::vector<std::string_view> suspects, const std::string& cause);

// These fill in what a declaration makes.
void derive_communicator(const Check& check, Object& object);
void derive_datatype(const Check& check, Object& object);
/// For a window, or for memory that is attached to one.
void derive_window(const Check& check, Object& object);

/// Whether a datatype may be used by other steps than those that make datatypes.
bool is_committed(const Object& type);

void check_collective(const Check& check);
void check_message(const Check& check);
void check_completion(const Check& check);
void check_rma(const Check& check);
void check_epoch_step(const Check& check);
/// Whether some ranks of a window may make this one-sided step while the others skip it.
bool is_local_to_rank(const Step& step);
/// Whether a one-sided step makes calls on the communicator that its window was made from.
bool uses_window_communicator(const Step& step);

// The rules that depend on the order of the steps. They are applied last.
void check_message_races(const Analysis& analysis);
void check_requests(const Analysis& analysis);
void check_epochs(const Analysis& analysis);

/// `check`'s step has the `overlap` flag. `group` is the steps in flight, of which that step is the
/// last, and `next` is the step that joins them, or null at the end of a block.
void check_overlap(const Check& check, const std::vector<const Facts*>& group, const Facts* next);

/// The expression as it is on one world rank. Nothing is folded, so a division by zero still shows.
Expr with_world_rank(Expr expr, int world);

}  // namespace mpirepro
