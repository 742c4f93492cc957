#include "support/random_case.h"

#include <algorithm>

#include "case/analysis.h"
#include "case/text.h"

namespace mpirepro::testing {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  int below(std::size_t bound) { return static_cast<int>(engine_() % bound); }
  template <typename Items>
  auto pick(const Items& items) {
    return *(std::begin(items) + below(std::size(items)));
  }

  Expr expr(const std::vector<Symbol>& symbols, int depth) {
    using enum Expr::Kind;
    if (depth == 0 || below(4) == 0)
      return !symbols.empty() && below(2) == 0 ? Expr(pick(symbols)) : Expr(below(6) - 1);
    const auto part = [&] { return expr(symbols, depth - 1); };
    switch (below(10)) {
      case 0: return {below(2) == 0 ? negate : logical_not, {part()}};
      case 1: return {choose, {part(), part(), part()}};
      case 2: return {index, {Expr(list, {part(), part(), part()}), part()}};
      case 3:
      case 4:
      case 5: return {add, {part(), part()}};
      default: return {pick(binary_operators()).kind, {part(), part()}};
    }
  }

  Value value(const Parameter& parameter) {
    using enum Parameter::Form;
    switch (parameter.form) {
      case flag: return "yes";
      case choice: return std::string(pick(parameter.choices));
      case type: return below(2) == 0 ? pick(predefined_types()).name : pick(names(Space::type));
      case members: return pick(predefined_types()).name + "," + pick(predefined_types()).name;
      case number:
        return Expr(
            std::clamp<std::int64_t>(below(7) - 1, parameter.range.low, parameter.range.high));
      case list:
        return Expr(Expr::Kind::list, {expr(parameter.symbols, 0), expr(parameter.symbols, 0)});
      default: return expr(parameter.symbols, 2);
    }
  }

  Step step(const Operation& op, int depth) {
    Step made(op.name);
    if (op.declares != Space::none) made.name = "n" + std::to_string(below(1000));
    if (op.subject != Space::none)
      made.subject = pick(names(op.subject == Space::any ? Space::win : op.subject));
    for (const Parameter& parameter : op.parameters) {
      if (below(2) == 0 && parameter.key != "unsafe") made.set(parameter.key, value(parameter));
    }
    for (int k = op.family == Operation::Family::block && depth > 0 ? 3 : 0; k > 0; --k) {
      made.body.push_back(step(pick_operation(), depth - 1));
    }
    return made;
  }

  const Operation& pick_operation() {
    return operations()[static_cast<std::size_t>(below(operations().size()))];
  }

 private:
  static std::vector<std::string> names(Space space) {
    if (space == Space::comm) return {"world", "world", "half", "grid", "ring", "self"};
    if (space == Space::win) return {"cells", "own", "loose"};
    return {"int", "pair", "spaced", "shifted", "record", "none"};
  }

  std::mt19937_64 engine_;
};

/// Declares what random steps refer to.
Case prelude(int ranks) {
  Case c = parse_case(R"(mpir 1
    ranks 1
    comm half = split world by=rank%2 key=-rank
    comm grid = cart world dims=[size,1] periodic=[1,0]
    comm ring = graph world offsets=[1,-2] open
    type pair = contiguous int count=2
    type spaced = vector int count=2 length=1 stride=3
    type shifted = indexed int lengths=[1,1] displs=[2,-1]
    type record = struct members=int8,double
    type none = contiguous int count=0
    win cells = allocate world count=32
    win own = create world count=32
    win loose = dynamic world count=32
  )");
  c.ranks = ranks;
  return c;
}

}  // namespace

Case random_case(std::uint64_t seed) {
  Dice dice(seed);
  Case c = prelude(1 + dice.below(9));
  c.instruments = {dice.below(2) == 0, dice.below(2) == 0, dice.below(2) == 0, dice.below(2) == 0,
                   static_cast<Under>(dice.below(3))};
  c.ranks_per_node = dice.below(3);
  for (int k = dice.below(8); k > 0; --k)
    c.env["SETTING"] += dice.pick(std::string_view("a #\"'\\\n\t=\xe9x0"));
  for (int k = 0; k < 8; ++k) c.steps.push_back(dice.step(dice.pick_operation(), 2));
  return c;
}

Case random_case_with(const Operation& op, int ranks, std::uint64_t seed) {
  for (Dice dice(seed);;) {
    Case c = prelude(ranks);
    Step loop("repeat");
    loop.set("times", Expr(2));
    loop.body = {dice.step(op, 1)};
    if (op.family == Operation::Family::lifetime) {
      c.steps.push_back(loop.body[0]);
      return c;
    }
    c.steps.push_back(loop);
    c = repair(c);
    if (c.steps.back().body.size() == 1) return c;
  }
}

}  // namespace mpirepro::testing
