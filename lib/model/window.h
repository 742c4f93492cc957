// What the lowering of one-sided steps shares. Internal to this room.
#pragma once

#include <utility>

#include "case/one_sided.h"
#include "model/builder.h"

namespace mpirepro::plan {

/// What an access with `sync=open` uses at its origin, from its call until it is complete.
struct OriginBuffers {
  std::vector<std::pair<std::string_view, Buffer>> sent;  ///< by the parameter that fills each
  std::optional<Buffer> result;  ///< with a slot for each execution that can be in flight
  Id expected = -1;   ///< what the slots must get, unless that is the window's first content
  Id in_flight = -1;  ///< counts the slots in use; -1 where each completion finds exactly one
  bool is_checked = false;
};

/// A window, or memory that is attached to one.
struct Window {
  Expr handle;
  Communicator comm;
  Buffer memory;
  Expr cells;
  Id addresses = -1;  ///< of a dynamic window's memory on each rank
  Block release;      ///< frees the memory, if the program provided it
  bool is_freed = false;
  std::shared_ptr<const Epochs> epochs;  ///< of the whole case

  // Only if it has accesses with `sync=open`:
  const OpenWindow* known = nullptr;
  Id shadow = -1;
  std::int64_t shadow_row = 0;  ///< entries for each rank; 0 if it has only this rank's cells
  std::map<int, OriginBuffers> buffers;  ///< by step number
};

/// While it lives, the builder lowers on behalf of another step.
class OnBehalfOf {
 public:
  OnBehalfOf(Builder& b, const Facts& facts)
      : b_(b),
        facts_(std::exchange(b.facts, &facts)),
        operation_(std::exchange(b.operation, "MPI_" + std::string(facts.step->op->function))) {}
  OnBehalfOf(const OnBehalfOf&) = delete;
  OnBehalfOf& operator=(const OnBehalfOf&) = delete;
  ~OnBehalfOf() {
    b_.facts = facts_;
    b_.operation = std::move(operation_);
  }

 private:
  Builder& b_;
  const Facts* facts_;
  std::string operation_;
};

// windows.cpp
inline bool has_own_memory(const Object& window) {
  return window.step->op->find("memory") != nullptr;
}
/// Appends `body` under a lock on the rank's own part of the window.
void under_own_lock(Builder& b, Block& to, const Window& window, Block body,
                    bool is_exclusive = true);
/// An expression with this value on each world rank that has the window.
Expr on_holders(const Object& window, const std::function<std::int64_t(std::size_t)>& value);
Expr on_holders(const Object& window, const Runners& chosen);

// access_calls.cpp. All of these are about the current step.
/// An expression of the step as it is on a rank of its window.
Expr on_window_rank(const Builder& b, const Expr& expr, const Expr& rank);
Expr target_on(const Builder& b, const Expr& rank);
/// Whether this rank names a target.
Expr has_target(const Builder& b, const Expr& target);
/// The first cell that a rank accesses.
Expr start_on(const Builder& b, const Expr& rank);
/// The handle for `mode=nonblocking`, and else -1.
Id declare_request(Builder& b, Parts& parts);
/// Makes the call, with the addresses of the origin's buffers in the order of its arguments.
void call_access(Builder& b, Block& to, const std::vector<Expr>& pointers, const Expr& target,
                 Id request = -1);
void wait_for_access(Builder& b, Block& to, Id request);

// versions.cpp
Parts lower_free_running(Builder& b);
void initialise_versions(Builder& b, Block& to, const Window& window);
void expect_final_versions(Builder& b, Block& to, const Object& object, int position);

// open_accesses.cpp
Parts lower_open_access(Builder& b);
/// Checks the accesses that the current step has just completed at their origins.
void expect_completed(Builder& b, Block& to);

// shadow.cpp
void give_first_content(Builder& b, Block& to, const Window& window);
void make_shadow(Builder& b, Block& to, Window& window);
/// Memory for the numbers that stand for `count` cells.
Id allocate_numbers(Builder& b, Block& to, const std::string& name, const Expr& count);
/// All members of a cell, given the one number that stands for it.
Formulas cell_formulas(const Element& cell, const Expr& number);
/// Whether the current step's cells could have been changed, so that only the shadow knows them.
bool reads_stored_cells(const Builder& b);
/// The number in the cell that element `Symbol::i` of this rank's access meets.
Expr accessed_number(const Builder& b, bool in_shadow);
/// The number that a rank sends in element `Symbol::i`.
Expr sent_number(const Builder& b, std::string_view key, const Expr& rank);
/// Applies the current step's stores, of all origins, to the shadow.
void update_shadow(Builder& b, Block& to);
void expect_final_content(Builder& b, Block& to, const Object& object);

}  // namespace mpirepro::plan
