// Chooses rows so that every wanted combination of values is in some row that has passed.
//
// A row has one value in each dimension, and value 0 is the plain one. An interaction is a few
// dimensions, and each choice of their values is a combination. A row starts from the first open
// combination, and each further dimension takes the value that completes the most open ones.
//
// A row that is illegal, or that would meet a known bug, must not take its innocent combinations
// with it. So such a row is built again one value at a time, and a combination is given up only if
// it is refused by itself, with all else plain. For the same reason, the combinations of a row that
// fails are each run again by themselves.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace mpirepro::fuzz {

using Row = std::vector<std::size_t>;
using Interaction = std::vector<std::size_t>;  ///< positions of dimensions

/// Counts of combinations.
struct Tally {
  std::int64_t covered = 0;
  std::int64_t blocked = 0;  ///< they fail by themselves, or would meet a known bug
  std::int64_t open = 0;     ///< not yet tried; some will prove illegal

  /// 0 to 1.
  [[nodiscard]] double share_covered() const;
  Tally& operator+=(const Tally& other);
};

class Covering {
 public:
  enum class Ruling : std::uint8_t { runs, illegal, avoided };
  using Judge = std::function<Ruling(const Row&)>;

  struct Pick {
    Row row;
    std::vector<std::size_t> combinations;  ///< those that it is the first to hold
    bool is_alone = false;                  ///< all but its one combination is plain
  };

  /// `sizes` are the numbers of values. Unless it `packs`, each combination runs by itself.
  Covering(std::vector<std::size_t> sizes, std::vector<Interaction> interactions, bool packs);

  /// The next row to run, which is always the last that the judge was asked about. Empty if nothing
  /// is open, though a pick that is not yet settled may open more.
  std::optional<Pick> next(const Judge& judge);
  void settle(const Pick& pick, bool has_passed);
  /// The pick was not run after all.
  void withdraw(const Pick& pick);
  void reopen_blocked();

  [[nodiscard]] Tally tally() const;
  /// A letter for each combination. What is running counts as open.
  [[nodiscard]] std::string saved() const;
  /// Ignores text of another length.
  void restore(const std::string& letters);

 private:
  enum State : char {
    open = '.',
    open_alone = 'a',
    running = 'r',
    covered = 'c',
    illegal = 'x',
    blocked = 'b'
  };
  static constexpr std::size_t unset = SIZE_MAX;

  /// With the other dimensions unset.
  [[nodiscard]] Row row_of(std::size_t combination) const;
  /// Calls `use` with each combination that the row holds in full and that has this dimension.
  template <typename Use>
  void each_combination(const Row& row, std::size_t dimension, const Use& use) const;
  [[nodiscard]] Row packed(Row row) const;
  bool runs_alone(std::size_t combination, const Judge& judge);
  Row without_refused_values(const Row& seed, const Row& wanted, const Judge& judge);
  Pick claim(Row row);

  std::vector<std::size_t> sizes_;
  std::vector<Interaction> interactions_;
  std::vector<std::size_t> firsts_;  ///< the number of each interaction's first combination
  std::vector<std::vector<std::size_t>> interactions_with_;  ///< by dimension
  bool packs_;
  std::string states_;
  std::vector<bool> has_run_alone_;  ///< the judge has let the combination run by itself
  std::size_t cursor_ = 0;           ///< nothing before it is open
};

}  // namespace mpirepro::fuzz
