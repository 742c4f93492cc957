#include "case/timeline.h"

#include <algorithm>

#include "case/rules.h"

namespace mpirepro {
namespace {

class Timeline {
 public:
  Timeline(const Analysis& analysis, const Follower& follower)
      : analysis_(analysis), follower_(follower) {}

  void block(int first, int end) {
    std::vector<const Object*> alive;
    for (int number = first; number < end; number = analysis_.at(number).end) {
      const Facts& facts = analysis_.at(number);
      if (facts.step->op->family == Operation::Family::block) {
        enter(facts);
        continue;
      }
      follower_.step(facts);
      if (facts.declared != nullptr) alive.push_back(facts.declared);
      if (!facts.step->is("free")) continue;
      std::erase(alive, facts.subject);
      follower_.end_of(*facts.subject, facts);
    }
    std::for_each(alive.rbegin(), alive.rend(), [&](const Object* object) {
      follower_.end_of(*object, analysis_.at(object->declared_at));
    });
  }

 private:
  void enter(const Facts& facts) {
    const auto pass = [&] { block(facts.number + 1, facts.end); };
    if (!facts.step->is("repeat") || facts.step->number("times") == 1) return pass();
    // Each loop that needs a second pass doubles the work for the loops inside it.
    constexpr int most_second_passes = 10;
    const auto before = follower_.state();
    pass();
    const auto after_one = follower_.state();
    if (after_one == before) return;
    if (++second_passes_ > most_second_passes)
      refuse(analysis_, facts, {"times"}, "loops that carry requests or epochs nest too deep");
    pass();
    --second_passes_;
    if (facts.step->number("times") > 2 && follower_.state() != after_one) {
      refuse(analysis_, facts, {"times"},
             "each pass of this loop leaves more in flight; complete in it what it starts");
    }
  }

  const Analysis& analysis_;
  const Follower& follower_;
  int second_passes_ = 0;  ///< that are under way
};

}  // namespace

void follow(const Analysis& analysis, const Follower& follower) {
  Timeline(analysis, follower).block(0, static_cast<int>(analysis.steps.size()));
}

}  // namespace mpirepro
