// What the fuzzer may write for one library.
#pragma once

#include "case/case.h"
#include "case/types.h"
#include "fuzz/dice.h"
#include "mpi/traits.h"

namespace mpirepro::fuzz {

struct Grammar {
  std::vector<const Operation*> transfers;  ///< collectives, one-sided operations and messages
  bool persistent = false;                  ///< whether the library has persistent collectives
  std::vector<Algorithm> algorithms;
  std::vector<Variables> placements = {};  ///< as `Traits::simulated_placements`
  std::vector<Threshold> thresholds = {};

  bool plain = false;  ///< blocking calls on predefined types
  /// False where the ranks may span nodes. It also rules out `split_type`.
  bool has_shared_windows = true;
  /// False once the library has used its freedom to order ranks: under `reorder`, or in a `merge`.
  bool keeps_order = true;

  // The other things that a library may lack.
  bool has_large_counts = false;
  bool has_isendrecv = false;
  bool has_idup_with_info = false;
  std::set<std::string, std::less<>> optional_types = {};

  /// The chance that a new transfer may use the format's rarer parts; see composer.h.
  double elaborate_share = 0.4;

  /// The algorithm that the case's settings force, if there is one.
  [[nodiscard]] const Algorithm* forced_in(const Case& c) const;
  [[nodiscard]] bool simulates_nodes_in(const Case& c) const;
  [[nodiscard]] bool has(const Element& type) const {
    return !type.is_optional || optional_types.contains(type.name);
  }
  /// Whether the library knows Fortran's kinds, which the `f90_` constructors ask for.
  [[nodiscard]] bool has_fortran() const { return optional_types.contains("integer"); }
  [[nodiscard]] const Operation& pick_transfer(Dice& dice) const;
};

/// Those of the transfers that the library has, with no algorithms. Throws std::invalid_argument if
/// none is left.
Grammar grammar_of(const Traits& traits, std::vector<const Operation*> transfers);

/// The same, with the algorithms and placements that override none of the user's `settings`.
Grammar grammar_of(const Traits& traits, std::vector<const Operation*> transfers,
                   const Variables& settings);

/// The part of a grammar that most programs use: the workloads' calls and the commonest others,
/// plain, with no algorithm forced. A grammar that has none of those calls keeps its own.
Grammar plain_part_of(const Grammar& grammar);

/// A valid case is inconclusive if it assumes something that does not hold here, such as one node.
/// This takes the assumption that `detail` names out of the grammar. Returns a note for the user,
/// or nothing if the grammar stays as it was.
std::optional<std::string> give_up_assumption(Grammar& grammar, const Case& c,
                                              const std::string& detail);

/// Whether it moves data between ranks.
bool is_transfer(const Operation& op);
inline bool is_transfer(const Step& step) { return is_transfer(*step.op); }
std::ptrdiff_t transfer_count(const Case& c);
std::set<const Operation*> transfers_in(const Case& c);

}  // namespace mpirepro::fuzz
