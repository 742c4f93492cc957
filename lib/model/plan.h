// The plan: the MPI calls of a case and what each must deliver, as one small program for all
// ranks. The worker interprets it and the emitter prints it, so the two cannot drift apart.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "case/types.h"

namespace mpirepro::plan {

/// A position in `Plan::variables`.
using Id = std::int64_t;

struct Variable {
  enum class Role : std::uint8_t {
    number,
    handle,
    buffer,
    constant,  ///< one of mpi.h's, by name
    size_of,   ///< of `element`
    function,  ///< a user operation
    text,      ///< a string, which is its name; it has no character that C would have to escape
  };
  Role role = Role::number;
  std::string name;
  std::string c_type = "int";               ///< of a number or handle
  Interval range = {INT32_MIN, INT32_MAX};  ///< of a number, or of a buffer's elements
  Element element = {};                     ///< of a buffer; `bytes` is 0 in a buffer of handles
};

/// `result = start; for (counter = from; counter < to; ++counter) if (filter) result ∘= term;`
struct Fold {
  Id result = 0;
  Id counter = 0;
  Expr from;
  Expr to;
  Reduction::Kind kind = Reduction::Kind::sum;
  Scalar type;
  Expr start;
  Expr filter = 1;
  Expr term;
  bool overflows = false;  ///< the step asks for a sum or product that wraps round
};

/// `for (counter = 0; counter < count; ++counter)`: pairs `buffer[index].member` with `value`,
/// which may read the results of the folds. A number serves as a buffer of one element.
struct ElementLoop {
  Id buffer = 0;
  std::size_t member = 0;
  Id counter = 0;
  Expr count;
  Expr index;
  std::vector<Fold> folds;
  Expr value;
};

struct Statement;
using Block = std::vector<Statement>;

struct Declare {
  Id variable;
  std::optional<Expr> value;
};
struct Assign {
  Id variable;
  Expr value;
};
struct Allocate {
  Id buffer;
  Expr count;
  bool local;         ///< an array of counts or the like: ends with its block, and has no Release
  bool kept = false;  ///< never released: each execution's memory lasts as long as the process
};
struct Release {
  Id buffer;
};
struct Fill {
  ElementLoop loop;
};
/// The least length of the padding on one side of a buffer.
inline constexpr std::int64_t canary_bytes = 64;
/// The canaries that lie outside a buffer, on either side of it.
enum class Padding : std::uint8_t { none, before, after };
struct Expect {
  ElementLoop loop;
  bool by_truth;  ///< only zero and nonzero are told apart
  bool canary;    ///< the call had no business writing here
  std::string operation;
  std::string title;
  Expr origin;                      ///< the index of what MPI was given; a report counts from there
  Padding padding = Padding::none;  ///< which padding it checks, if any
};
struct Call {
  std::string function;
  std::vector<Expr> args;
  std::string operation;  ///< what a failure is reported against: for a Wait, the call it completes
};
struct Loop {
  Id counter;
  Expr count;
  Block body;
};
struct If {
  Expr condition;
  Block body;
};
/// Runs the body until the condition holds, and at least once.
struct Until {
  Expr condition;
  Block body;
};
/// Ends the run, with no verdict on the library, where the rest would not be legal MPI.
struct Require {
  Expr condition;
  std::string need;  ///< the condition in words, with no character that C would have to escape
  std::string way_out;
};
/// What follows belongs to this step of the case.
struct Mark {
  int step;
  Expr iteration;
};

struct Statement : std::variant<Declare, Assign, Allocate, Release, Fill, Expect, Call, Loop, If,
                                Until, Require, Mark> {
  using variant::variant;
  template <typename Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return std::visit(std::forward<Visitor>(visitor), static_cast<const variant&>(*this));
  }
};

/// `inout[index] = in[index] ∘ inout[index]` for each of the elements in `*len` items.
struct UserOperation {
  Id function;
  Reduction::Kind kind;
  std::int64_t elements_per_item;
  Id counter;
  Expr index;
};

inline constexpr Id world_rank = 0;
inline constexpr Id world_size = 1;

struct Plan {
  int ranks = 0;
  std::vector<Variable> variables;
  std::vector<UserOperation> user_operations;
  Block body;

  [[nodiscard]] const Variable& at(Id id) const {
    return variables.at(static_cast<std::size_t>(id));
  }
  /// The values that an expression may take; empty when nothing is known.
  [[nodiscard]] std::optional<Interval> range_of(const Expr& expr) const;
};

inline Expr read(Id variable) { return {Expr::Kind::variable, {}, variable}; }
inline Expr address(Id variable) { return {Expr::Kind::address, {}, variable}; }
inline Expr load(Id buffer, Expr index) { return {Expr::Kind::load, {std::move(index)}, buffer}; }
inline Expr offset(Id buffer, Expr by) {
  return by.is(0) ? read(buffer) : Expr(Expr::Kind::offset, {std::move(by)}, buffer);
}

/// Calls `use` for every statement, outer ones first.
void walk(const Block& block, const std::function<void(const Statement&)>& use);

/// Calls `use` for every expression of the statement itself.
void each_expression(const Statement& statement, const std::function<void(const Expr&)>& use);

/// Removes what nothing reads, and the blocks that this leaves empty.
void prune(Plan& plan);

}  // namespace mpirepro::plan
