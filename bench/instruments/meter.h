// Measures one operation under one instrument, as a ratio to a plain C loop of the same calls.
#pragma once

#include "exec/runner.h"

namespace mpirepro::bench {

struct Load {
  std::string operation;  ///< as stopwatch.c names it
  int bytes = 0, ranks = 0;
  auto operator<=>(const Load&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Measurement {
  double ratio = 0, low = 0, high = 0;  ///< the median and the quartiles of the laps
  double seconds = 0;                   ///< of one iteration
};

const std::vector<std::string>& operation_names();
const std::vector<std::string>& instrument_choices();
/// Whether the pair is measured. "vote", which is four diagnostic collectives before a logical OR,
/// goes only with the 8-byte "lor". "pingpong" and "computing" go only with "watch".
bool applies(const Load& load, const std::string& instrument);

class Meter {
 public:
  Meter(const Installation& mpi, int lap_ms, int laps);

  /// Throws std::runtime_error if a launch does not pass.
  Measurement measure(const Load& load, const std::string& instrument);

 private:
  struct Lap {
    int iterations;
    double plain, other;  ///< seconds of one iteration
  };
  [[nodiscard]] Variables settings_for(const Load& load, int laps) const;
  std::vector<Lap> laps_of(const Verdict& verdict);
  std::vector<Lap> run_program(const Load& load, bool is_watched);
  std::vector<Lap> run_case(const Load& load, const std::string& step,
                            const Instruments& instruments, int iterations);

  Workspace folder_;
  Runner bare_, timed_;
  int lap_ms_, laps_;
  std::map<Load, Lap> plain_;  ///< from a launch under no instrument
};

}  // namespace mpirepro::bench
