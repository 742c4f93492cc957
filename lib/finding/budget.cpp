#include "finding/budget.h"

#include <fmt/format.h>

#include <regex>

#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {

Budget parse_budget(const std::string& text) {
  static const std::regex amount =
      pattern_of(R"((\d{1,12}(?:\.\d{1,9})?) ?(|s|sec|m|min|h|rs|rank-seconds?))");
  // As Slurm reads a time with colons.
  static const std::regex clock = pattern_of(R"((?:(\d{1,4}):)?(\d{1,4}):(\d\d))");
  const std::string clean = lower_case(trim(text)).substr(0, 100);
  std::smatch match;
  Budget budget;
  if (std::regex_match(clean, match, amount)) {
    const std::string unit = match[2];
    budget = {std::stod(match[1]) * (unit == "h"             ? 3600
                                     : unit.starts_with('m') ? 60
                                                             : 1),
              unit.starts_with('r')};
  } else if (std::regex_match(clean, match, clock)) {
    budget.amount = (match[1].matched ? 3600 * std::stod(match[1]) : 0) + 60 * std::stod(match[2]) +
                    std::stod(match[3]);
  }
  if (budget.amount <= 0) {
    throw std::invalid_argument(fmt::format(
        "--budget {}: write a time, such as 90s, 30m or 1:30:00, or rank-seconds, such as 5000rs",
        text));
  }
  return budget;
}

BudgetKeeper::BudgetKeeper(Dispatcher& dispatcher, const Budget& budget)
    : dispatcher_(dispatcher), budget_(budget) {
  if (budget.amount == 0) return;
  dispatcher.is_over_budget = [this] {
    return (budget_.in_rank_seconds ? dispatcher_.rank_seconds() : clock_.seconds()) + reserve_ >=
           budget_.amount;
  };
}

void BudgetKeeper::reserve_for(int ranks, double seconds) {
  constexpr double launches = 5;
  constexpr double compiling = 1;
  reserve_ =
      std::max(budget_.amount / 10, budget_.in_rank_seconds ? launches * seconds * ranks
                                                            : launches * seconds + compiling);
  // Early on the best is large, and a few small launches will change that.
  reserve_ = std::min(reserve_, budget_.amount / 2);
}

}  // namespace mpirepro
