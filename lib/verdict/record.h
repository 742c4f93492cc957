// What a rank writes down about itself, in a mapped file of its own. It needs no collective and
// no flush, so it survives SIGKILL.
#pragma once

#include <cstdint>
#include <ctime>

#include "support/fixed_text.h"

namespace mpirepro {

struct RankRecord {
  enum class Phase : std::int32_t { starting, running, finalizing, finished };
  enum class Ending : std::int32_t { none, exit, signal };

  // Written by the worker, or by the preload that watches a program.
  std::int32_t world = 0;
  Phase phase = Phase::starting;
  std::int32_t step = -1;
  std::int32_t in_call = 0;
  std::int64_t iteration = 0;
  std::int64_t progress = 0;  ///< calls entered and left
  FixedText<48> operation = {};
  std::int64_t failed_at = 0;
  FixedText<16> kind = {};  ///< of its first failure, or "inconclusive"
  FixedText<96> title = {};
  FixedText<512> detail = {};

  // Written by the process that starts the rank and waits for it.
  std::int32_t rank = -1;
  Ending ending = Ending::none;
  std::int32_t status = 0;
  std::int64_t ended_at = 0;
  std::int32_t heartbeat = 0;  ///< counts on for as long as that process and its node live
  std::int32_t markers_lost = 0;

  [[nodiscard]] bool ended_badly() const { return ending == Ending::signal || status != 0; }
};

/// Names the file of the rank's record.
inline constexpr const char* record_variable = "MPIREPRO_RECORD";

/// The clock of `failed_at` and `ended_at`, in nanoseconds.
inline std::int64_t record_time() {
  timespec now = {};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace mpirepro
