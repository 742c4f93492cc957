// The failures that a campaign knows: what sets each off, what else shows it, and how long the
// fuzzer keeps away from it.
#pragma once

#include <list>

#include "fuzz/profile.h"
#include "verdict/verdict.h"

namespace mpirepro::fuzz {

/// The symptoms that may be one bug's, as `compare` has it.
enum class Symptoms : std::uint8_t { wrong_data, corruption, hang };
Symptoms symptoms_of(FailureKind kind);

struct Known {
  Tags trigger;
  std::set<Symptoms> symptoms;
  fs::path folder = {};  ///< of its finding. Without one it is only something to steer round.
  Case minimal = {};
  bool flaky = false;
  bool damages = false;  ///< it may harm memory in a case that passes
  bool poisons = false;  ///< it takes several calls, so a case that passes may set it up
  std::map<std::string, std::set<std::string>> also = {};  ///< by key, as in Particulars
  std::map<Particulars, bool> transplants = {};            ///< whether each failed too
  int hits = 0;
  double rests_until = 0;
};

class Ledger {
 public:
  explicit Ledger(fs::path findings) : folder_(std::move(findings)) {}

  /// Takes in the findings that an earlier run, or another job of this one, has written.
  void refresh();
  /// Keeps other jobs from writing findings while the result lives.
  [[nodiscard]] Descriptor lock() const;
  /// Gives a finished finding its trigger, and moves it in under a name of its own.
  Known& admit(const fs::path& draft, const Tags& trigger, const Particulars& particulars);
  /// Lists these in the finding as showing its bug too.
  void add_variant(Known& known, const Particulars& particulars) const;

  /// Moves a finding into the folder of a more general one. The caller drops its entry.
  void merge(const Known& special, Known& general) const;

  /// Whether a case would only meet again something that has had its share of the time.
  [[nodiscard]] bool steers_from(const std::vector<Profile>& profiles) const;
  /// Meeting it has cost so many seconds. The more often that happens, the longer it is avoided.
  void charge(Known& known, double seconds) const;

  std::list<Known> entries;

 private:
  fs::path folder_;
  Stopwatch clock_;
};

/// The folders of the whole findings in there, in order.
std::vector<fs::path> findings_in(const fs::path& folder);

}  // namespace mpirepro::fuzz
