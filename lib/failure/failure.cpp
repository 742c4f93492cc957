#include "failure/failure.h"

#include <fmt/format.h>

#include <csignal>
#include <set>

#include "support/overloaded.h"

namespace mpirepro {
namespace {

using namespace symptom;

bool is_internal(const MpiError& error) {
  static const std::set<std::string> classes = {"MPI_ERR_INTERN", "MPI_ERR_OTHER",
                                                "MPI_ERR_UNKNOWN"};
  return classes.contains(error.error_class);
}

/// The classes that a library gives when it checks the arguments of a message. Those of windows are
/// left out, since libraries also give them for a window that they cannot make.
bool rejects_an_argument(const MpiError& error) {
  static const std::set<std::string> classes = {
      "MPI_ERR_ARG",  "MPI_ERR_BUFFER",   "MPI_ERR_COMM", "MPI_ERR_COUNT",
      "MPI_ERR_OP",   "MPI_ERR_REQUEST",  "MPI_ERR_RANK", "MPI_ERR_ROOT",
      "MPI_ERR_TYPE", "MPI_ERR_TRUNCATE", "MPI_ERR_TAG"};
  return classes.contains(error.error_class);
}

bool is_signal_among(const Failure& failure, const std::set<int>& numbers) {
  const auto* signal = failure.as<Signal>();
  return signal != nullptr && numbers.contains(signal->number.value_or(0));
}

}  // namespace

std::string_view Failure::kind() const {
  return std::visit(Overloaded{
                        [](const WrongData&) { return "wrong-result"; },
                        [](const WrongOutput&) { return "wrong-result"; },
                        [](const StrayWrite&) { return "canary"; },
                        [](const HeapDamage&) { return "heap"; },
                        [](const ToolReport& s) {
                          return s.tool == ToolReport::Tool::asan ? "asan" : "valgrind";
                        },
                        [](const StackDamage&) { return "crash"; },
                        [](const Signal&) { return "crash"; },
                        [](const Exit&) { return "crash"; },
                        [](const Abort& s) { return s.by_program ? "crash" : "mpi-error"; },
                        [](const MpiError&) { return "mpi-error"; },
                        [](const Assertion&) { return "mpi-error"; },
                        [](const Hang&) { return "hang"; },
                    },
                    symptom);
}

std::string Failure::signature() const {
  // For a program's own MPI_Abort, `call` is the last one before it.
  const bool is_after = is<Abort>() && as<Abort>()->by_program;
  return fmt::format("{}{}{}: {}", kind(),
                     call.empty() ? ""
                     : is_after   ? " after "
                                  : " in ",
                     call, title);
}

bool is_damage(const Failure& failure) {
  if (failure.is<Signal>()) return is_signal_among(failure, {SIGSEGV, SIGBUS});
  return failure.is<StrayWrite>() || failure.is<HeapDamage>() || failure.is<StackDamage>() ||
         failure.is<ToolReport>();
}

bool may_be_damage(const Failure& failure) {
  if (is_damage(failure)) return true;
  if (!failure.in_legal_program) return false;
  if (const auto* error = failure.as<MpiError>())
    return is_internal(*error) || rejects_an_argument(*error);
  if (const auto* signal = failure.as<Signal>())
    return !signal->number || is_signal_among(failure, {SIGABRT, SIGILL});
  return failure.is<Assertion>();
}

bool names_the_access(const Failure& failure) {
  const auto* report = failure.as<ToolReport>();
  return failure.is<StrayWrite>() || (report != nullptr && report->names_block);
}

bool is_first_hand(const Failure& failure) {
  return failure.is<WrongData>() || failure.is<WrongOutput>() || failure.is<StrayWrite>() ||
         failure.is<HeapDamage>() || failure.is<StackDamage>() || failure.is<ToolReport>();
}

bool is_refusal(const Failure& failure) {
  const auto* error = failure.as<MpiError>();
  return failure.is<Assertion>() ||
         (error != nullptr && error->error_class == "MPI_ERR_UNSUPPORTED_OPERATION");
}

}  // namespace mpirepro
