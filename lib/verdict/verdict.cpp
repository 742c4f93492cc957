#include "verdict/verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace mpirepro {

std::optional<FailureKind> kind_named(std::string_view name) {
  const auto* found = std::find(kind_names.begin(), kind_names.end(), name);
  if (found == kind_names.end()) return std::nullopt;
  return static_cast<FailureKind>(found - kind_names.begin());
}

std::string Signature::text() const {
  return fmt::format("{}{}{}: {}", name_of(kind), operation.empty() ? "" : " in ", operation,
                     title);
}

Likeness compare(const Signature& original, const Signature& seen) {
  if (original == seen) return Likeness::same;
  return original.may_be_corruption() && seen.may_be_corruption() ? Likeness::stands_in
                                                                  : Likeness::different;
}

bool is_same_failure_of_program(const Signature& original, const Signature& seen) {
  const auto is_in_memory = [](const Signature& s) {
    return (s.kind >= FailureKind::canary && s.kind <= FailureKind::valgrind) ||
           s.title == "SIGSEGV" || s.title == "SIGBUS";
  };
  if (is_in_memory(original)) return is_in_memory(seen);
  return original.kind == seen.kind && original.title == seen.title &&
         (original.kind != FailureKind::mpi_error || original.operation == seen.operation);
}

bool is_refusal(const Verdict& verdict) {
  const std::string& title = verdict.signature.title;
  return verdict.failed() && verdict.signature.kind == FailureKind::mpi_error &&
         (title.starts_with("assertion") || includes(title, "UNSUPPORTED") ||
          includes(verdict.output, "Assertion failed"));
}

std::string Verdict::summary() const {
  return passed() ? "pass" : failed() ? signature.text() : "inconclusive: " + detail;
}

}  // namespace mpirepro
