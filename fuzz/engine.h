// libFuzzer, as the engine of a campaign: it keeps the corpus, and chooses what to mutate next.
//
// libFuzzer expects to test each mutation at once, but a campaign runs its cases in batches. So
// what libFuzzer takes for a mutation is a case that has already run and reached something new, and
// its test only sets the counters. While there is no such case, it gets a comment, which reaches
// nothing. A file that libFuzzer reads from the corpus is queued for a batch too, and comes back as
// a "mutation" if it reaches something new.
#pragma once

#include "fuzz/campaign.h"

namespace mpirepro::fuzz {

/// libFuzzer takes 31 bits, and 0 for "any".
inline std::uint32_t engine_seed(std::uint64_t seed) {
  return static_cast<std::uint32_t>(seed % 2'000'000'000 + 1);
}

/// Whether this build has libFuzzer.
bool has_engine();

/// libFuzzer never returns, and no exception may pass through it. So `after_case` is called after
/// each input, and `leave`, which must end the process, with whatever the campaign throws.
[[noreturn]] void drive(Campaign& campaign, const Plan& plan,
                        const std::function<void()>& after_case,
                        const std::function<void(std::exception_ptr)>& leave);

}  // namespace mpirepro::fuzz
