// Prints a plan's statements as the lines of main. Internal to this room.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "emit/emit.h"

namespace mpirepro {

using Lines = std::vector<std::string>;

class CWriter {
 public:
  CWriter(const plan::Plan& plan, const EmitOptions& options) : plan_(plan), options_(options) {}

  Lines block(const plan::Block& statements);

  [[nodiscard]] bool uses_fail() const { return uses_fail_; }
  /// Whether `fail` may be given an index that an int cannot hold.
  [[nodiscard]] bool has_wide_index() const { return has_wide_index_; }
  [[nodiscard]] bool uses_check() const { return uses_check_; }

  Lines operator()(const plan::Declare& s);
  Lines operator()(const plan::Assign& s);
  Lines operator()(const plan::Allocate& s);
  Lines operator()(const plan::Release& s);
  Lines operator()(const plan::Fill& s);
  Lines operator()(const plan::Expect& s);
  Lines operator()(const plan::Call& s);
  Lines operator()(const plan::Loop& s);
  Lines operator()(const plan::If& s);
  Lines operator()(const plan::Until& s);
  Lines operator()(const plan::Require& s);
  Lines operator()(const plan::Mark& s);

 private:
  /// A declaration that may share a line with the last one, if that has the same type.
  Lines declaration(const std::string& type, const std::string& declarator);
  std::string element(const plan::ElementLoop& loop) const;
  std::string typed_value(const plan::ElementLoop& loop, int context) const;
  /// The loop over the elements, whose body is the folds and then the statement `last`.
  Lines over(const plan::ElementLoop& loop, const std::string& last) const;
  std::string loop_head(plan::Id counter, const Expr& from, const Expr& to) const;

  const plan::Plan& plan_;
  const EmitOptions& options_;
  std::set<plan::Id> on_stack_;
  std::string declared_type_;  ///< by the statement just printed
  bool uses_fail_ = false;
  bool has_wide_index_ = false;
  bool uses_check_ = false;
};

}  // namespace mpirepro
