// The rules that `analyse` applies to one step, by family. Internal to this room.
#pragma once

#include <fmt/core.h>

#include "case/analysis.h"

namespace mpirepro {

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
  void fits_in_memory(std::int64_t items, const Layout& layout) const;
  void reduction_is_defined() const;
  /// Data fits its type, and reducing it neither overflows nor rounds.
  void data_is_exact() const;

  const Analysis& analysis;
  Facts& facts;
  const Step& step;
};

void check_collective(const Check& check);
void check_window(const Check& check);
void check_rma(const Check& check);
/// `check`'s step has the `overlap` flag; `group` is it, those it joins, and `next`.
void check_overlap(const Check& check, const std::vector<const Facts*>& group, const Facts* next);

}  // namespace mpirepro
