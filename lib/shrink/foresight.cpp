#include "shrink/foresight.h"

#include <algorithm>

namespace mpirepro {
namespace {

using Kind = Query::Kind;

/// The input with each of its trials answered by `answer`.
ShrinkInput answered_by(ShrinkInput input, const std::function<Verdict(const Query&)>& answer) {
  for (const auto& [trial, kind] : {std::pair{&input.run, Kind::run},
                                    {&input.confirm, Kind::confirm},
                                    {&input.run_bare, Kind::bare}}) {
    if (*trial) *trial = [answer, kind = kind](const Case& c) { return answer({c, kind}); };
  }
  return input;
}

class Scout {
 public:
  Scout(const ShrinkInput& input, Shrunk (*search)(const ShrinkInput&))
      : input_(input), search_(search) {}

  Verdict run(const Query& query) {
    if (forecast_.empty() || forecast_.front() != query ||
        (is_cut_ && std::ssize(forecast_) < input_.lookahead))
      look_ahead();
    // A large launch that proves pointless has cost too much.
    constexpr int cheap_ranks = 8;
    const auto dear = std::find_if(forecast_.begin() + 1, forecast_.end(), [&](const Query& next) {
      return next.c.ranks > cheap_ranks &&
             (next.c.ranks > 2 * query.c.ranks || next.c.ranks == input_.original.ranks);
    });
    input_.foresee({forecast_.begin(), dear});
    const Trial& trial = query.kind == Kind::run    ? input_.run
                         : query.kind == Kind::bare ? input_.run_bare
                                                    : input_.confirm;
    const Verdict& verdict = log_.emplace_back(trial(query.c));
    if (verdict.outcome != guess(query).outcome) forecast_.resize(1);
    forecast_.erase(forecast_.begin());
    if (verdict.failed()) last_failure_ = {query, verdict};
    return verdict;
  }

 private:
  struct FarEnough {};

  /// Most candidates pass. What has just failed will fail again.
  [[nodiscard]] Verdict guess(const Query& query) const {
    return last_failure_ && last_failure_->first == query ? last_failure_->second
                                                          : Verdict{Outcome::pass};
  }

  void look_ahead() {
    forecast_.clear();
    std::size_t asked = 0;
    ShrinkInput ahead = answered_by(input_, [&](const Query& query) {
      if (asked < log_.size()) return log_[asked++];
      forecast_.push_back(query);
      if (std::ssize(forecast_) >= std::int64_t{3} * input_.lookahead) throw FarEnough();
      return guess(query);
    });
    ahead.on_phase = {};
    ahead.on_best = {};
    try {
      search_(ahead);
      is_cut_ = false;
    } catch (const FarEnough&) {
      is_cut_ = true;
    }
  }

  const ShrinkInput& input_;
  Shrunk (*search_)(const ShrinkInput&);
  std::vector<Verdict> log_;
  std::vector<Query> forecast_;
  bool is_cut_ = false;  ///< the search goes on after the forecast
  std::optional<std::pair<Query, Verdict>> last_failure_;
};

}  // namespace

Shrunk with_foresight(const ShrinkInput& input, Shrunk (*search)(const ShrinkInput&)) {
  Scout scout(input, search);
  return search(answered_by(input, [&](const Query& query) { return scout.run(query); }));
}

}  // namespace mpirepro
