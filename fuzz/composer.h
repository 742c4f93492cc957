// Writes random transfers, with the communicators, datatypes and windows that they need. What it
// writes is mostly legal; `repair` sees to the rest.
#pragma once

#include "case/analysis.h"
#include "fuzz/dice.h"
#include "fuzz/grammar.h"

namespace mpirepro::fuzz {

class Composer {
 public:
  Composer(const Grammar& grammar, Dice& dice) : grammar_(grammar), dice_(dice) {}

  /// Both return new declarations, whose names begin with "new", and then the transfer.
  std::vector<Step> compose(const Operation& op);
  /// A valid case's transfer, with a parameter or its communicator drawn again.
  std::vector<Step> vary(const Facts& facts);

 private:
  struct Datatype {
    std::string name;
    Layout layout;
  };

  std::string declare(Step step);
  std::string communicator(bool with_topology);
  std::string window(const Element& cell);
  Step type_constructor(const Datatype& base);
  Datatype derived_type();
  void choose_base(const Step& step);
  void choose_type(Step& step, std::string_view key);
  void choose_value(Step& step, const Parameter& parameter);
  std::vector<Step> finish(Step step);

  const Grammar& grammar_;
  Dice& dice_;
  std::vector<Step> declarations_;
  int names_ = 0;
  Datatype base_;  ///< what the transfer's datatypes are made of
  Layout near_, far_;
};

}  // namespace mpirepro::fuzz
