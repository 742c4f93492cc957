// Names for what a watched run's events refer to: communicators, windows and call sites.
#pragma once

#include <unordered_map>

#include "report/diagnosis.h"
#include "trace/reader.h"

namespace mpirepro {

class Naming {
 public:
  /// Objects that are made alike, again and again, share one.
  struct Row {
    CommRow shown;
    bool is_window = false, is_part = false;  ///< a part is made by a split or from a group
    std::uint64_t first_object = 0;
    std::vector<int> ranks;
    std::int64_t logical_calls = 0;
    Spot first_seen;
  };

  explicit Naming(const trace::Run& run) : run_(run) {}

  void add_made(const trace::Part& part, const trace::Made& made, Spot spot);
  void forget(std::uint64_t object) { numbers_.erase(object); }
  /// It lasts until another is added.
  Row& row_of(const trace::Part& part);
  std::vector<Row>& rows() { return rows_; }

  /// 0 if it is not known.
  [[nodiscard]] std::int64_t size_of(std::uint64_t id) const;
  /// "MPI_COMM_WORLD", or "communicator 3 (ranks 4-7)".
  [[nodiscard]] std::string object(std::uint64_t id) const;
  [[nodiscard]] std::string function(int rank, std::uint64_t site) const;
  /// " at solve.c:12", or less where there are no symbols.
  std::string place(int rank, std::uint64_t number);
  /// "MPI_Bcast at solve.c:12, call 5 on MPI_COMM_WORLD".
  std::string call(const trace::Part& part);

 private:
  std::size_t add_row(std::uint64_t key, const std::function<Row()>& make);

  const trace::Run& run_;
  std::vector<Row> rows_;
  std::unordered_map<std::uint64_t, std::size_t> numbers_, by_origin_;
  std::map<std::pair<fs::path, std::uint64_t>, std::string> places_;
  std::array<int, 2> made_ = {};  ///< communicators and windows
};

/// As `fold_ranks`, and also "ranks 1,4,...,46".
std::string brief_ranks(std::vector<int> ranks);

}  // namespace mpirepro
