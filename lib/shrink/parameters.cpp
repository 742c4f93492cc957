#include "shrink/parameters.h"

#include <map>
#include <utility>

#include "shrink/numbers.h"

namespace mpirepro {
namespace {

class ParameterSearch {
 public:
  ParameterSearch(const ParameterInput& input, const Verdict& failure, int passes)
      : input_(input), result_{failure}, rate_(1.0 / (passes + 1)) {
    tallies_[input.original] = {passes + 1, 1, failure};
    adopt(input.original);
  }

  ShrunkSetting run() {
    try {
      // A better measure of the failure's rate can make an earlier rejection too hasty.
      for (std::pair<Setting, int> before;
           std::exchange(before, {result_.best, trials()}) != std::pair(result_.best, trials());) {
        lower_ranks();
        measure();
        lower_values();
        close_gaps();
        measure();
      }
    } catch (const StopSearch&) {
      result_.stopped = true;
    }
    result_.trials = tallies_[result_.best].trials;
    result_.failures = tallies_[result_.best].failures;
    return result_;
  }

 private:
  struct Tally {
    int trials = 0, failures = 0;
    Verdict failure;
    int misfires = 0;  ///< launches that were inconclusive, or failed in another way
  };

  [[nodiscard]] int trials() const { return trials_to_trust(rate_, 0.02); }

  void announce(const char* name, Activity::Kind kind) const {
    if (input_.on_phase) input_.on_phase({name, kind});
  }

  void foresee(const std::vector<Setting>& settings) const {
    if (input_.foresee) input_.foresee(settings, result_.original);
  }

  const Tally& sample(const Setting& setting, int trials, bool until_failure) {
    Tally& tally = tallies_[setting];
    while (tally.trials < trials && !(until_failure && tally.failures > 0) &&
           tally.misfires < 3 + tally.failures) {
      const Verdict verdict = input_.run(setting, &result_.original);
      const bool is_same = verdict.failed() && is_same_failure_of_program(
                                                   result_.original.signature, verdict.signature);
      tally.trials += verdict.outcome != Outcome::inconclusive ? 1 : 0;
      tally.misfires += is_same || verdict.passed() ? 0 : 1;
      if (is_same && ++tally.failures == 1) tally.failure = verdict;
    }
    return tally;
  }

  void adopt(const Setting& setting) {
    result_.best = setting;
    result_.verdict = tallies_[setting].failure;
    if (input_.on_best) input_.on_best(setting, result_.verdict);
  }

  bool offer(const Setting& setting) {
    if (sample(setting, trials(), true).failures == 0) return false;
    adopt(setting);
    return true;
  }

  /// On as few nodes as hold them, and on two if that is one and the best has more.
  [[nodiscard]] std::vector<Setting> at_size(int ranks) const {
    const Setting& best = result_.best;
    const int room = input_.original.ranks_per_node;
    std::vector<Setting> settings = {{ranks, ranks <= room ? 0 : room, best.values}};
    if (best.ranks_per_node > 0 && ranks > 1 && ranks <= room)
      settings.push_back({ranks, (ranks + 1) / 2, best.values});
    std::erase(settings, best);
    return settings;
  }

  bool offer_sizes(const std::set<int>& sizes) {
    std::vector<Setting> settings;
    for (const int ranks : sizes) {
      for (const Setting& setting : at_size(ranks)) settings.push_back(setting);
    }
    std::vector<Setting> untried = settings;
    std::erase_if(untried, [&](const Setting& setting) { return tallies_.contains(setting); });
    foresee(untried);
    return std::any_of(settings.begin(), settings.end(),
                       [&](const Setting& setting) { return offer(setting); });
  }

  void lower_ranks() {
    announce("trying fewer ranks", Activity::Kind::reducing_ranks);
    offer_sizes(ladder(result_.best.ranks, result_.best.ranks));
  }

  void close_gaps() {
    announce("trying fewer ranks", Activity::Kind::reducing_ranks);
    const int ranks = result_.best.ranks;
    if (ranks <= affordable_ranks) {
      std::set<int> sizes;
      for (int size = 1; size < ranks; ++size) sizes.insert(size);
      offer_sizes(sizes);
      return;
    }
    minimise(ranks, *ladder(ranks, ranks).rbegin() + 1,
             [&](std::int64_t size) { return offer_sizes({static_cast<int>(size)}); });
  }

  void lower_values() {
    announce("lowering parameters", Activity::Kind::simplifying);
    for (std::size_t k = 0; k < input_.lowest.size(); ++k) {
      minimise(result_.best.values[k] - input_.lowest[k], 0, [&](std::int64_t above) {
        Setting setting = result_.best;
        setting.values[k] = input_.lowest[k] + above;
        return offer(setting);
      });
    }
  }

  void measure() {
    constexpr int trials_if_flaky = 16;
    announce("measuring", Activity::Kind::measuring);
    const bool is_dear = result_.best.ranks > affordable_ranks ||
                         result_.verdict.signature.kind == FailureKind::hang;
    const int trials_if_sure = is_dear ? 2 : 5;
    const auto missing =
        static_cast<std::size_t>(std::max(trials_if_sure - tallies_[result_.best].trials, 0));
    foresee(std::vector(missing, result_.best));
    const Tally& tally = sample(result_.best, trials_if_sure, false);
    if (tally.failures == tally.trials) return;
    sample(result_.best, trials_if_flaky, false);
    // It is the best because it failed once, so that failure says nothing of its rate.
    rate_ = std::min(rate_, (tally.failures - 1.0) / (tally.trials + 1.0));
  }

  const ParameterInput& input_;
  ShrunkSetting result_;
  double rate_;
  std::map<Setting, Tally> tallies_;
};

}  // namespace

ShrunkSetting shrink_parameters(const ParameterInput& input) {
  if (input.on_phase) input.on_phase({"confirming the failure", Activity::Kind::confirming});
  Verdict verdict;
  for (int passes = 0; passes < input.attempts; ++passes) {
    verdict = input.run(input.original, nullptr);
    if (verdict.failed()) return ParameterSearch(input, verdict, passes).run();
    if (!verdict.passed()) break;
  }
  return {verdict};
}

}  // namespace mpirepro
