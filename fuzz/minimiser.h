// Shrinks one confirmed failure in the cheapest way that can be trusted.
#pragma once

#include "fuzz/ledger.h"
#include "runner/sessions.h"
#include "shrink/rewrites.h"
#include "shrink/shrink.h"

namespace mpirepro::fuzz {

/// In small collectives: how long a loop round a flaky case may be.
inline constexpr std::int64_t flaky_work = affordable_work / 4;

inline bool is_flaky(const Shrunk& shrunk) {
  return shrunk.looped || shrunk.failures < shrunk.trials;
}

struct Reduced {
  Shrunk shrunk;
  bool holds_on_long_lived_ranks = false;  ///< their verdict agreed with a fresh launch's
};

class Minimiser {
 public:
  Minimiser(Runner& runner, Sessions& sessions, const Grammar& grammar, const Ledger& ledger,
            bool may_probe)
      : runner_(runner),
        sessions_(sessions),
        grammar_(grammar),
        ledger_(ledger),
        may_probe_(may_probe) {}

  Reduced of(const Failing& confirmed);

 private:
  enum class Way : std::uint8_t { on_long_lived_ranks, afresh, afresh_in_a_loop };
  Shrunk minimise(const Failing& confirmed, Way way);

  Runner& runner_;
  Sessions& sessions_;
  const Grammar& grammar_;
  const Ledger& ledger_;
  bool may_probe_;
  Stopwatch clock_;
};

}  // namespace mpirepro::fuzz
