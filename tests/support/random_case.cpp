#include "support/random_case.h"

#include <algorithm>

#include "case/analysis.h"
#include "case/text.h"
#include "fuzz/admission.h"
#include "fuzz/mutator.h"
#include "fuzz/selection.h"

namespace mpirepro::testing {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed, bool with_optional_types = true) : engine_(seed) {
    for (const Element& type : predefined_types()) {
      if (with_optional_types || !type.is_optional) types_.push_back(type.name);
    }
  }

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
      case type: return below(2) == 0 ? pick(types_) : pick(names_in(Space::type));
      case name: return pick(names_in(parameter.space));
      case names: return pick(names_in(parameter.space)) + "," + pick(names_in(parameter.space));
      case set: return std::string(pick(parameter.choices));
      case members: return pick(types_) + "," + pick(types_);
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
      made.subject = pick(names_in(op.subject == Space::any ? Space::win : op.subject));
    for (const Parameter& parameter : op.parameters) {
      const bool is_needed = parameter.key == "requests";
      if ((is_needed || below(2) == 0) && parameter.key != "unsafe")
        made.set(parameter.key, value(parameter));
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
  static std::vector<std::string> names_in(Space space) {
    if (space == Space::comm) return {"world", "world", "half", "grid", "ring", "self", "inter"};
    if (space == Space::request) return {"pending", "pending.recv", "total"};
    if (space == Space::win) return {"cells", "own", "loose"};
    return {"int", "pair", "spaced", "shifted", "record", "none"};
  }

  std::mt19937_64 engine_;
  std::vector<std::string> types_;
};

/// For each operation that is legal only among others, steps in which it is.
constexpr std::array surroundings = {
    "win_fence own\nput own target=next sync=open\nwin_fence own",
    "win_lock own target=next\nget own target=next sync=open\nwin_flush own "
    "target=next\nwin_unlock own target=next",
    "win_lock_all own\nget own target=prev sync=open\nwin_flush_all own\nwin_sync "
    "own\nwin_unlock_all own",
    "win_post own\nwin_start own\nput own target=next sync=open\nwin_complete own\nwin_wait own",
    "win near = shared world count=4\nshared_query near",
    "request r = send world mode=persistent recv=persistent\nstart r\nwait r",
    "comm joined = bridge half\ncomm made = merge joined\nallgather made"};

/// The operation with random parameters, among the steps that it needs.
std::vector<Step> random_steps_with(const Operation& op, Dice& dice) {
  const Step drawn = dice.step(op, 1);
  for (const char* text : surroundings) {
    std::vector<Step> steps = parse_case(std::string("mpir 1\nranks 1\n") + text).steps;
    const auto own = std::ranges::find(steps, &op, &Step::op);
    const bool stands_alone = fuzz::is_transfer(drawn) || op.declares == Space::win;
    if (own == steps.end() || stands_alone) continue;
    own->args.insert(drawn.args.begin(), drawn.args.end());
    return steps;
  }
  return {drawn};
}

/// Declares what random steps refer to.
Case prelude(int ranks) {
  Case c = parse_case(R"(mpir 1
    ranks 1
    comm half = split world by=rank%2 key=-rank
    comm inter = bridge half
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
  Dice dice(seed, false);
  for (int tries = 0; tries < 1000; ++tries) {
    Case c = prelude(ranks);
    if (op.family == Operation::Family::lifetime) {
      // `touch` and `release` are misuse, and so are never legal.
      if (op.find("unsafe") == nullptr) c.steps.emplace_back(op.name, "own");
      return c;
    }
    Step loop("repeat");
    loop.set("times", Expr(2));
    loop.body = random_steps_with(op, dice);
    const std::size_t length = loop.body.size();
    c.steps.push_back(std::move(loop));
    c = repair(c);
    if (c.steps.back().body.size() == length) return c;
  }
  throw std::logic_error("no random case has " + std::string(op.name) + "; add its surroundings");
}

Case random_program(std::uint64_t seed, int ranks, bool has_mpi4) {
  constexpr int transfers = 10;
  const std::array<std::string, 3> families = {"collectives", "messages", "windows"};
  fuzz::Dice dice(static_cast<std::uint32_t>(seed ^ (seed >> 32U)) + 1);
  std::vector<Case> parts;
  for (std::ptrdiff_t count = 0; count < transfers || parts.size() < families.size();
       count += fuzz::transfer_count(parts.back())) {
    fuzz::Grammar grammar{
        .transfers = fuzz::transfers_named({families.at(parts.size() % families.size())}),
        .persistent = has_mpi4,
        .keeps_order = false,
        .has_large_counts = has_mpi4,
        .has_isendrecv = has_mpi4,
        .has_idup_with_info = has_mpi4,
        .elaborate_share = 0.8};
    if (!has_mpi4) std::erase(grammar.transfers, find_operation("partitioned"));
    parts.push_back(fuzz::mutate({.ranks = ranks}, grammar, dice));
  }
  Case program{.ranks = ranks};
  for (Case& part : parts) {
    fuzz::rename(part, "p" + std::to_string(&part - parts.data()));
    std::ranges::move(part.steps, std::back_inserter(program.steps));
  }
  // A receive from any source may not fit the messages of another part.
  return repair(std::move(program));
}

}  // namespace mpirepro::testing
