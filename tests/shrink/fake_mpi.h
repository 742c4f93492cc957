// A library that exists only as a rule, so that the shrinker's tests need no MPI.
#pragma once

#include "case/analysis.h"
#include "case/text.h"
#include "shrink/shrink.h"

namespace mpirepro::testing {

/// One execution of a step, on the largest communicator that runs it.
struct FakeCall {
  const Case& c;
  const Facts& facts;
  const Step& step;
  int size;
  std::int64_t bytes;  ///< from one rank
  const Step* previous;
  std::int64_t earlier;  ///< calls of this operation
};

using Rule = std::function<std::optional<Signature>(const FakeCall&)>;

class FakeMpi {
 public:
  explicit FakeMpi(Rule rule) : rule_(std::move(rule)) {}

  Verdict operator()(const Case& c) {
    launches.push_back(c.ranks);
    const Analysis analysis = analyse(c);
    previous_ = nullptr;
    calls_.clear();
    passes_.clear();
    return run_block(analysis, 0, static_cast<int>(analysis.steps.size()))
        .value_or(Verdict{Outcome::pass});
  }

  std::vector<int> launches;  ///< the ranks of each

 private:
  std::optional<Verdict> run_block(const Analysis& analysis, int first, int end) {
    for (int number = first; number < end; number = analysis.at(number).end) {
      const Facts& facts = analysis.at(number);
      const Step& step = *facts.step;
      for (auto k = step.is("repeat") ? step.number("times") : step.is("on") ? 1 : 0; k > 0; --k) {
        if (auto failure = run_block(analysis, number + 1, facts.end)) return failure;
      }
      if (facts.sizes.empty()) continue;
      const std::int64_t bytes =
          facts.type != nullptr ? facts.most_elements * facts.type->layout.element.bytes : 0;
      const FakeCall call{*analysis.input,  facts, step, facts.sizes.back(), bytes, previous_,
                          calls_[step.op]++};
      if (const auto signature = rule_(call))
        return Verdict{Outcome::fail, *signature, "", 0, number, passes_[number]};
      ++passes_[number];
      previous_ = &step;
    }
    return std::nullopt;
  }

  Rule rule_;
  const Step* previous_ = nullptr;
  std::map<const Operation*, std::int64_t> calls_;
  std::map<int, std::int64_t> passes_;
};

}  // namespace mpirepro::testing
