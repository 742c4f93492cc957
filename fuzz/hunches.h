// Keeps the fuzzer away from failures that are not yet shrunk, by a guess at their trigger.
#pragma once

#include "fuzz/profile.h"

namespace mpirepro::fuzz {

class Hunches {
 public:
  void note_pass(const std::vector<Profile>& profiles);
  /// Blames the pair of tags that has passed least often, and avoids it for a while: the longer,
  /// the more `seconds` its failures have cost. False if that pair has been blamed before.
  bool note_failure(const Profile& failing, double seconds);
  [[nodiscard]] bool steers_from(const std::vector<Profile>& profiles) const;

 private:
  struct Hunch {
    double cost = 0;
    double rests_until = 0;
  };
  std::uint32_t& passes(const std::string& a, const std::string& b);

  std::vector<std::uint32_t> passes_ = std::vector<std::uint32_t>(1 << 17);  ///< by a pair's hash
  std::map<Tags, Hunch> hunches_;
  Stopwatch clock_;
};

}  // namespace mpirepro::fuzz
