// libFuzzer, as the engine of a campaign.
#pragma once

#include "fuzz/campaign.h"

namespace mpirepro::fuzz {

/// Whether this build has libFuzzer.
bool has_engine();

/// libFuzzer never returns, and no exception may pass through it. So `after_case` is called after
/// each input, and `leave`, which must end the process, with whatever the campaign throws.
[[noreturn]] void drive(Campaign& campaign, const Plan& plan,
                        const std::function<void()>& after_case,
                        const std::function<void(std::exception_ptr)>& leave);

}  // namespace mpirepro::fuzz
