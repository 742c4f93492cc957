// The case: a small MPI program as plain data, one text for all ranks.
#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "case/operations.h"

namespace mpirepro {

struct Step {
  const Operation* op = nullptr;
  std::string name;                        ///< of the object or request that the step declares
  std::string subject;                     ///< the communicator, window or datatype acted on
  std::map<std::string_view, Value> args;  ///< only those that differ from their default
  std::vector<Step> body;
  int line = 0;  ///< in the source text; `==` ignores it

  Step() = default;
  explicit Step(std::string_view operation, std::string subject_ = {});

  [[nodiscard]] bool is(std::string_view operation) const { return op->name == operation; }
  [[nodiscard]] const Value& value(std::string_view key) const;
  /// Empty when the operation has no such parameter.
  [[nodiscard]] std::string_view word(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const { return !word(key).empty(); }
  [[nodiscard]] const Expr& expr(std::string_view key) const { return std::get<Expr>(value(key)); }
  [[nodiscard]] std::int64_t number(std::string_view key) const { return expr(key).value; }
  [[nodiscard]] bool is_win_lock() const { return is("win_lock") || is("win_lock_all"); }
  /// An RMA step that only locks, accesses and unlocks, with no barrier round it.
  [[nodiscard]] bool runs_free() const { return args.contains("lock"); }
  /// The words of a parameter that are separated by commas.
  [[nodiscard]] std::vector<std::string> words(std::string_view key) const;
  [[nodiscard]] bool has_word(std::string_view key, std::string_view wanted) const;
  /// Whether the step leaves something in flight, which a later `wait` completes by its name.
  [[nodiscard]] bool is_request() const {
    return !name.empty() && (op->declares == Space::none || word("mode") == "nonblocking");
  }
  void set_words(std::string_view key, const std::vector<std::string>& new_words);
  void set(std::string_view key, Value new_value);

  bool operator==(const Step& other) const;
};

enum class Under : std::uint8_t { nothing, asan, valgrind };
inline constexpr std::array<std::string_view, 3> under_names = {"nothing", "asan", "valgrind"};

struct Instruments {
  bool oracle = true;
  bool canaries = true;
  bool guard_pages = false;
  bool heap_probe = false;
  Under under = Under::nothing;
  bool operator==(const Instruments&) const = default;
};

inline constexpr std::array<std::pair<std::string_view, bool Instruments::*>, 4> instrument_names =
    {{{"oracle", &Instruments::oracle},
      {"canaries", &Instruments::canaries},
      {"guard_pages", &Instruments::guard_pages},
      {"heap_probe", &Instruments::heap_probe}}};

using Environment = std::map<std::string, std::string>;

bool is_variable_name(std::string_view name);

struct Case {
  int ranks = 1;
  int ranks_per_node = 0;  ///< 0: wherever the launcher puts them
  Environment env;
  Instruments instruments;
  std::vector<Step> steps;
  std::string source = "case";  ///< the file's name, for errors; `==` ignores it

  bool operator==(const Case& other) const;
};

/// A case that is malformed, or is not legal MPI.
class CaseError : public std::invalid_argument {
 public:
  CaseError(const std::string& source, int line, const std::string& cause, int step_ = -1,
            std::vector<std::string_view> suspects_ = {});
  int step;                                ///< the faulty step's number; see `all_steps`
  std::vector<std::string_view> suspects;  ///< the parameters whose defaults may cure the step
};

/// Every step, blocks before their bodies. A step's position here is its number.
std::vector<const Step*> all_steps(const Case& c);
std::vector<Step*> all_steps(Case& c);

/// Removes each step, with its body, for which `unwanted(step, number)` holds.
void erase_steps(Case& c, const std::function<bool(const Step&, int)>& unwanted);

/// Calls `use` with each name of an object that the step uses, which `use` may change.
void each_name_used(Step& step, const std::function<void(std::string&)>& use);

/// The same, and with each member of a struct. So `use` sees every predefined type that the step
/// names.
void each_name_or_member(Step& step, const std::function<void(std::string&)>& use);

/// What a library calls the collective when it chooses an algorithm for it: "bcast", "ibcast".
std::string algorithm_family(const Step& step);

/// Whether the case makes a call that a forced algorithm need not support: a reduction that does
/// not commute, or a reduce-scatter with uneven counts.
bool strains_algorithms(const Case& c);

/// MPI_Win_lock is portable only on a window whose memory MPI has allocated, or on a dynamic window
/// (MPI 4.0, section 12.5.3). Returns the places in `all_steps` of the `create` steps whose memory
/// is from malloc and whose window a `win_lock` or `win_lock_all` locks.
std::set<std::size_t> unportably_locked_windows(const Case& c);
/// The case with `memory=alloc_mem` on each unportably locked window.
Case with_portable_locks(Case c);

bool any_step_has(const Case& c, std::string_view flag);

/// The control of an experiment: the same case without its `diagnostic` steps.
Case without_diagnostics(Case c);

}  // namespace mpirepro
