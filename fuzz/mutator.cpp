#include "fuzz/mutator.h"

#include "case/analysis.h"
#include "case/order.h"
#include "fuzz/composer.h"
#include "shrink/rewrites.h"

namespace mpirepro::fuzz {
namespace {

/// Where a step stands. It holds until its block changes.
struct Place {
  std::vector<Step>* block;
  std::ptrdiff_t index;
  int number;

  [[nodiscard]] Step& step() const { return *(block->begin() + index); }
  void insert(std::vector<Step> steps, bool after) const {
    block->insert(block->begin() + index + (after ? 1 : 0), std::make_move_iterator(steps.begin()),
                  std::make_move_iterator(steps.end()));
  }
  void erase() const { block->erase(block->begin() + index); }
};

void collect_transfers(std::vector<Step>& steps, int& number, std::vector<Place>& places) {
  for (Step& step : steps) {
    if (is_transfer(step)) places.push_back({&steps, &step - steps.data(), number});
    ++number;
    collect_transfers(step.body, number, places);
  }
}

std::vector<Place> transfers_in(Case& c) {
  std::vector<Place> places;
  int number = 0;
  collect_transfers(c.steps, number, places);
  return places;
}

/// Numbers the declarations in order: comm1, type1, win1.
void rename(Case& c, const std::string& prefix) {
  std::map<std::string, std::string, std::less<>> names;
  std::map<Space, int> counts;
  const auto current = [&](std::string_view name) {
    const auto found = names.find(name);
    return found != names.end() ? found->second : std::string(name);
  };
  for (Step* step : all_steps(c)) {
    step->subject = current(step->subject);
    for (auto& [key, value] : step->args) {
      if (step->op->find(key)->form == Parameter::Form::type) value = current(step->word(key));
    }
    if (step->name.empty()) continue;
    const Space space = step->op->declares;
    std::string& name = names[step->name];
    step->name = name = prefix + keyword(space)[0] + std::to_string(++counts[space]);
  }
}

/// Repairs the case, but first gives each window room for its accesses.
Case repair_with_room(Case c) {
  constexpr std::int64_t ample = 1 << 24;
  std::map<std::string, Expr> wanted;
  for (Step* step : all_steps(c)) {
    if (step->op->declares != Space::win) continue;
    wanted[step->name] = step->expr("count");
    step->set("count", Expr(ample));
  }
  c = repair(std::move(c));
  if (wanted.empty()) return c;
  const Analysis analysis = analyse(c);
  const auto steps = all_steps(c);
  for (const Facts& facts : analysis.steps) {
    if (facts.step->op->declares != Space::win) continue;
    std::int64_t needed = 0;
    for (const int number : facts.declared->accesses) {
      const Facts& access = analysis.at(number);
      needed = std::max({needed, rma_cells(access).high + 1, access.step->number("at")});
    }
    const Expr& count = wanted.at(facts.step->name);
    std::int64_t least = ample;
    for (const int size : facts.sizes) {
      for (int rank = 0; rank < size; ++rank)
        least = std::min(least, value_at(count, rank, size).value_or(0));
    }
    steps[static_cast<std::size_t>(facts.number)]->set(
        "count", count + std::max<std::int64_t>(needed - least, 0));
  }
  return repair(std::move(c));
}

/// Roughly, in small collectives.
double cost_of(const Case& c) {
  constexpr double bytes_in_one = 1024;
  double cost = 0;
  for (const Facts& facts : analyse(c).steps) {
    if (facts.sizes.empty()) continue;
    const Operation& op = *facts.step->op;
    double cells = 0;
    if (op.declares == Space::win) {
      cells = static_cast<double>(
                  value_at(facts.step->expr("count"), c.ranks - 1, c.ranks).value_or(0)) *
              static_cast<double>(1 + facts.declared->accesses.size());
    } else if (facts.type != nullptr) {
      for (const Layout* side : {&facts.type->layout, &facts.far_type->layout}) {
        const std::int64_t items =
            facts.most_elements / std::max<std::int64_t>(side->elements, 1) + 1;
        cells += static_cast<double>(items * side->extent);
      }
      if (op.has(trait::sends_each) || op.has(trait::receives_each) || op.has(trait::reduces))
        cells *= c.ranks;
    }
    const double calls = op.declares == Space::win ? 8 : op.declares == Space::comm ? 3 : 1;
    // Writing and checking a narrow element takes as long as a wide one.
    const double bytes =
        facts.type != nullptr ? cells * std::max(facts.type->layout.element.bytes, 4) : 0;
    cost += 2 + static_cast<double>(facts.executions) * (calls + bytes / bytes_in_one);
  }
  return cost;
}

/// Leaves only the settings of one algorithm, and only if the case makes its call, and one that
/// every algorithm must support.
void keep_one_algorithm(Case& c, const Grammar& grammar) {
  const Algorithm* forced = grammar.forced_in(c);
  const auto steps = all_steps(c);
  const bool used =
      forced != nullptr && std::any_of(steps.begin(), steps.end(), [&](const Step* s) {
        return algorithm_family(*s) == forced->function;
      });
  c.env = used && !strains_algorithms(c) ? forced->env : Environment();
}

class Mutation {
 public:
  Mutation(Case c, const Grammar& grammar, Dice& dice)
      : c_(std::move(c)), grammar_(grammar), dice_(dice), composer_(grammar, dice) {}

  Case start_afresh() {
    c_.env.clear();
    c_.steps = composer_.compose(*dice_.pick(grammar_.transfers));
    if (dice_.chance(0.4)) force_algorithm();
    if (dice_.chance(0.12)) repeat();
    return std::move(c_);
  }

  Case change() {
    using Change = void (Mutation::*)();
    (this->*dice_.one_of<Change>({&Mutation::vary, &Mutation::vary, &Mutation::vary,
                                  &Mutation::vary, &Mutation::vary, &Mutation::change_call,
                                  &Mutation::change_call, &Mutation::follow_up,
                                  &Mutation::follow_up, &Mutation::add, &Mutation::remove,
                                  &Mutation::remove, &Mutation::repeat, &Mutation::force_algorithm,
                                  &Mutation::free_early}))();
    return std::move(c_);
  }

 private:
  Place some_transfer() { return dice_.pick(transfers_in(c_)); }

  std::vector<Step> variant_of(const Place& place) {
    return composer_.vary(analyse(c_).at(place.number));
  }

  Step with_other_call(const Step& step) {
    for (int tries = 0; tries < 20; ++tries) {
      const Operation& op = *dice_.pick(grammar_.transfers);
      if (op.family == step.op->family &&
          op.has(trait::neighbors) == step.op->has(trait::neighbors))
        return with_operation(step, op);
    }
    return step;
  }

  void vary() {
    const Place place = some_transfer();
    place.insert(variant_of(place), true);
    place.erase();
  }

  void change_call() {
    Step& step = some_transfer().step();
    step = with_other_call(step);
    if (!c_.env.empty()) force_algorithm();
  }

  /// A related transfer on the same communicator or window meets whatever the first left there.
  void follow_up() {
    const Place place = some_transfer();
    Step& first = place.step();
    Step plain(first.op->name, first.subject);
    std::vector<Step> steps = dice_.chance(0.35)  ? variant_of(place)
                              : dice_.chance(0.5) ? std::vector{plain}
                                                  : std::vector{with_other_call(first)};
    if (steps.size() == 1 && dice_.chance(0.4)) overlap(first, steps[0]);
    place.insert(std::move(steps), true);
  }

  void overlap(Step& first, Step& second) {
    first.set("overlap", "yes");
    if (first.word("mode") == "blocking") first.set("mode", "nonblocking");
    if (first.op->family != Operation::Family::rma || second.op->family != first.op->family) return;
    second.set("sync", first.value("sync"));
    second.set("at", Expr(first.number("at") + 4 * rma_count(first) + dice_.below(3)));
  }

  void add() {
    const Place place = some_transfer();
    std::vector<Step> steps = composer_.compose(*dice_.pick(grammar_.transfers));
    if (steps.size() == 1 && dice_.chance(0.4)) overlap(place.step(), steps[0]);
    place.insert(std::move(steps), true);
  }

  void remove() {
    if (dice_.chance(0.7)) return some_transfer().erase();
    const auto steps = all_steps(c_);
    const auto loop =
        std::find_if(steps.begin(), steps.end(), [](const Step* s) { return s->is("repeat"); });
    if (loop != steps.end()) c_ = unwrapped(std::move(c_), static_cast<int>(loop - steps.begin()));
  }

  /// The transfers at the end of a block, on the same objects each time; or the whole case.
  void repeat() {
    const int times = dice_.one_of({2, 2, 3, 5, 6, 9, 17, 70, 300});
    if (dice_.chance(0.2)) {
      c_ = looped(std::move(c_), times);
      return;
    }
    const Place place = some_transfer();
    Step loop("repeat");
    loop.set("times", Expr(times));
    loop.body.assign(place.block->begin() + place.index, place.block->end());
    place.block->erase(place.block->begin() + place.index, place.block->end());
    place.block->push_back(std::move(loop));
  }

  void force_algorithm() {
    const std::string function = algorithm_family(some_transfer().step());
    std::vector<const Algorithm*> fitting;
    for (const Algorithm& algorithm : grammar_.algorithms) {
      if (algorithm.function == function) fitting.push_back(&algorithm);
    }
    c_.env = fitting.empty() ? Environment() : dice_.pick(fitting)->env;
  }

  /// What was made from a communicator or datatype outlives it.
  void free_early() {
    for (auto at = c_.steps.begin(); at != c_.steps.end(); ++at) {
      if (at->name.empty() || at->subject.empty() || !dice_.chance(0.5)) continue;
      c_.steps.insert(at + 1, Step("free", at->subject));
      return;
    }
  }

  Case c_;
  const Grammar& grammar_;
  Dice& dice_;
  Composer composer_;
};

/// Repairs and tidies a candidate. A dear one is taken the less often, so that each order of
/// message size gets about the same time.
std::optional<Case> admit(Case c, const Grammar& grammar, Dice& dice) {
  constexpr int most_steps = 14;
  constexpr double usual_cost = 14;
  constexpr double highest_cost = 20'000;
  if (step_count(c) > 2 * most_steps) return std::nullopt;
  c = without_unused(repair_with_room(std::move(c)), "");
  if (transfers_in(c).empty() || step_count(c) > most_steps) return std::nullopt;
  const double cost = cost_of(c);
  if (cost > highest_cost || !dice.chance(std::min(usual_cost / cost, 1.0))) return std::nullopt;
  keep_one_algorithm(c, grammar);
  rename(c, "");
  return c;
}

}  // namespace

Case conform(Case c, int ranks, const Grammar& grammar) {
  c = {.ranks = ranks, .env = std::move(c.env), .steps = std::move(c.steps)};
  erase_steps(c, [&](const Step& step, int) {
    const auto& allowed = grammar.transfers;
    return step.flag("unsafe") || (is_transfer(step) && std::find(allowed.begin(), allowed.end(),
                                                                  step.op) == allowed.end());
  });
  for (Step* step : all_steps(c)) {
    if (step->word("mode") == "persistent" && !grammar.persistent) step->set("mode", "nonblocking");
  }
  c = repair(std::move(c));
  if (transfers_in(c).empty()) c.steps.clear();
  keep_one_algorithm(c, grammar);
  rename(c, "");
  return c;
}

Case mutate(const Case& parent, const Grammar& grammar, Dice& dice) {
  for (;;) {
    Mutation mutation(parent, grammar, dice);
    const bool afresh = parent.steps.empty() || dice.chance(grammar.plain ? 0.6 : 0.35);
    auto child = admit(afresh ? mutation.start_afresh() : mutation.change(), grammar, dice);
    if (child && *child != parent) return std::move(*child);
  }
}

Case cross(const Case& mother, const Case& father, const Grammar& grammar, Dice& dice) {
  Case child = mother;
  Case other = father;
  rename(other, "other_");
  const std::vector<Place> own = transfers_in(child);
  const std::vector<Place> theirs = transfers_in(other);
  if (own.empty() || theirs.empty()) return mutate(mother, grammar, dice);
  const Place place = dice.pick(own);
  if (dice.chance(0.4)) {
    place.insert(std::move(other.steps), true);
    if (child.env.empty()) child.env = other.env;
  } else {
    // The mother's call, with some of the father's arguments.
    Step& step = place.step();
    for (const auto& [key, value] : with_operation(dice.pick(theirs).step(), *step.op).args) {
      if (dice.chance(0.6)) step.set(key, value);
    }
    std::erase_if(other.steps, [](const Step& s) { return s.op->declares != Space::type; });
    place.insert(std::move(other.steps), false);
  }
  auto admitted = admit(std::move(child), grammar, dice);
  return admitted ? std::move(*admitted) : mutate(mother, grammar, dice);
}

}  // namespace mpirepro::fuzz
