// Mutates cases as structures, never as text. A child is either written afresh, or is its parent
// with one change: a parameter drawn again, another call, a transfer added, removed or left in
// flight, a loop, a forced algorithm or an early free. A crossing takes steps or arguments from a
// second parent. No change has to keep the case legal, because `admit` follows: it gives windows
// room for their accesses, repairs the case, drops what is unused and renames the rest, so that
// equal cases have equal text. A child that is empty, too long or the same as its parent is drawn
// again, and a costly one is kept with a chance in inverse proportion to its cost.
#include "fuzz/mutator.h"

#include "fuzz/admission.h"
#include "fuzz/composer.h"
#include "shrink/rewrites.h"

namespace mpirepro::fuzz {
namespace {

/// Where a step stands. A Place is valid until its block changes.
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

std::vector<Place> places_of_transfers(Case& c) {
  std::vector<Place> places;
  int number = 0;
  collect_transfers(c.steps, number, places);
  return places;
}

class Mutation {
 public:
  Mutation(Case c, const Grammar& grammar, Dice& dice)
      : c_(std::move(c)), grammar_(grammar), dice_(dice), composer_(grammar, dice, c_.ranks) {}

  Case start_afresh() {
    c_.env.clear();
    c_.steps = composer_.compose(grammar_.pick_transfer(dice_));
    if (dice_.chance(0.4)) force_algorithm();
    if (dice_.chance(0.12)) repeat();
    return std::move(c_);
  }

  Case change() {
    if (!grammar_.plain && dice_.chance(0.25 * grammar_.elaborate_share)) {
      (this->*dice_.one_of({&Mutation::leave_in_flight, &Mutation::vary_other_step}))();
      return std::move(c_);
    }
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
  Place some_transfer() { return dice_.pick(places_of_transfers(c_)); }

  std::vector<Step> variant_of(const Place& place) {
    return composer_.vary(analyse_own(c_).at(place.number));
  }

  Step with_other_call(const Step& step) {
    for (int tries = 0; tries < 20; ++tries) {
      const Operation& op = *dice_.pick(grammar_.transfers);
      if (op.family == step.op->family && (!step.is_request() || op.can_be_request()) &&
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
    steps.back().name.clear();
    steps.back().args.erase("later");
    if (steps.size() == 1 && dice_.chance(0.4)) overlap(first, steps[0]);
    place.insert(std::move(steps), true);
  }

  void overlap(Step& first, Step& second) {
    if (is_message(first) || first.is_request()) return;
    if (first.word("sync") != "open") first.set("overlap", "yes");
    if (!is_one_sided(first) && first.word("mode") == "blocking") first.set("mode", "nonblocking");
    if (!is_one_sided(first) || !is_one_sided(second)) return;
    second.set("sync", first.value("sync"));
    second.set("at", Expr(first.number("at") + 4 * rma_count(first) + dice_.below(3)));
  }

  void add() {
    const Place place = some_transfer();
    std::vector<Step> steps = composer_.compose(grammar_.pick_transfer(dice_));
    if (steps.size() == 1 && dice_.chance(0.4)) overlap(place.step(), steps[0]);
    place.insert(std::move(steps), true);
  }

  /// A transfer becomes a request, which is completed after some of the steps that follow it.
  void leave_in_flight() {
    const Place place = some_transfer();
    auto flight = composer_.leave_in_flight(place.step());
    if (!flight) return;
    Place last = place;
    last.index += dice_.below(std::ssize(*place.block) - place.index);
    last.insert(composer_.waits_for(flight->awaited), true);
    place.insert(std::move(flight->starts), true);
  }

  /// Changes a declaration, a wait or a synchronisation, or drops it.
  void vary_other_step() {
    const auto steps = all_steps(c_);
    const std::size_t chosen = dice_.below(steps.size());
    Step& step = *steps[chosen];
    if (is_transfer(step) || step.op->family == Operation::Family::lifetime) return;
    if (dice_.chance(0.8)) return composer_.vary_setting(step);
    erase_steps(c_, [&](const Step&, int number) { return number == static_cast<int>(chosen); });
  }

  void remove() {
    if (dice_.chance(0.7)) return some_transfer().erase();
    const auto steps = all_steps(c_);
    const auto loop =
        std::find_if(steps.begin(), steps.end(), [](const Step* s) { return s->is("repeat"); });
    if (loop != steps.end()) c_ = unwrapped(std::move(c_), static_cast<int>(loop - steps.begin()));
  }

  /// Puts a loop round the last steps of a block, which then use the same objects in each pass, or
  /// round the whole case.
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

  /// Frees a communicator or datatype while an object that was made from it is still in use.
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

}  // namespace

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
  const std::vector<Place> own = places_of_transfers(child);
  const std::vector<Place> theirs = places_of_transfers(other);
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
