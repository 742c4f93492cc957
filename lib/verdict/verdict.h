// What a launch came to, and when two failures are the same.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mpirepro {

enum class Outcome : std::uint8_t { pass, fail, inconclusive };
inline constexpr std::array<std::string_view, 3> outcome_names = {"pass", "fail", "inconclusive"};

enum class FailureKind : std::uint8_t {
  wrong_result,
  canary,
  heap,
  asan,
  valgrind,
  crash,
  mpi_error,
  hang
};
inline constexpr std::array<std::string_view, 8> kind_names = {
    "wrong-result", "canary", "heap", "asan", "valgrind", "crash", "mpi-error", "hang"};

inline std::string_view name_of(Outcome outcome) {
  return outcome_names.at(static_cast<std::size_t>(outcome));
}
inline std::string_view name_of(FailureKind kind) {
  return kind_names.at(static_cast<std::size_t>(kind));
}
std::optional<FailureKind> kind_named(std::string_view name);

/// Holds no rank, address, count or process id, so it survives shrinking.
struct Signature {
  FailureKind kind = FailureKind::crash;
  std::string operation;  ///< empty when the program does not say
  std::string title;

  [[nodiscard]] std::string text() const;
  /// Memory corruption changes its symptom and its operation as it shrinks.
  [[nodiscard]] bool may_be_corruption() const {
    return kind != FailureKind::wrong_result && kind != FailureKind::hang;
  }
  bool operator==(const Signature&) const = default;
};

enum class Likeness : std::uint8_t { different, stands_in, same };
Likeness compare(const Signature& original, const Signature& seen);

/// Stricter, for a user's program: on fewer ranks it may well be wrong in ways of its own.
bool is_same_failure_of_program(const Signature& original, const Signature& seen);

struct Verdict {
  Outcome outcome = Outcome::inconclusive;
  Signature signature;
  std::string detail;  ///< expected and actual, who waits where, or why nothing can be said
  int rank = -1;
  int step = -1;  ///< its number in the case
  std::int64_t iteration = 0;
  std::string output;  ///< the telling part of what was printed
  double seconds = 0;
  bool lost = false;  ///< inconclusive through the infrastructure, so worth another try

  [[nodiscard]] bool failed() const { return outcome == Outcome::fail; }
  [[nodiscard]] bool passed() const { return outcome == Outcome::pass; }
  /// "pass", the signature, or the reason why it is inconclusive.
  [[nodiscard]] std::string summary() const;
};

/// Whether the library itself declined the call, as a forced algorithm does with one that it was
/// not written for.
bool is_refusal(const Verdict& verdict);

}  // namespace mpirepro
