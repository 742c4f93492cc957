// Where jobs run: on this machine, as steps of a Slurm allocation, or by a site's own command.
#pragma once

#include <set>

#include "launch/job.h"

namespace mpirepro {

struct Allocation {
  struct Node {
    std::string name, host;
  };
  std::vector<Node> nodes;  ///< none outside an allocation
  int cpus = 0;
  int fewest_cpus = 0;    ///< on one node
  int cpus_per_task = 1;  ///< that srun may give each rank unless it is told otherwise
};

/// From "4(x3),2", as in SLURM_JOB_CPUS_PER_NODE.
std::vector<int> parse_cpus_per_node(std::string_view text);

/// Words as a shell would split them, with quotes and no expansion. Throws std::invalid_argument.
Arguments split_words(std::string_view text);

class Site {
 public:
  enum class Kind : std::uint8_t { local, slurm, custom };

  Site() = default;
  /// `choice` is local, slurm, a template with {ranks}, or empty: Slurm inside an allocation.
  /// `arguments` go to the launcher. Throws std::invalid_argument if either makes no sense.
  Site(const std::string& choice, const std::string& arguments);

  /// Throws std::runtime_error if the nodes that the job needs are not there.
  [[nodiscard]] Launcher launcher(const Job& job, const fs::path& mpiexec) const;
  /// The same for a script, which may run in any allocation. Empty for a local launch.
  [[nodiscard]] Arguments portable_command(int ranks, int ranks_per_node) const;

  /// Whether jobs start with srun, and the user's arguments do not name its MPI plugin.
  [[nodiscard]] bool needs_plugin() const;
  /// The same site, where srun gets --mpi=PLUGIN.
  [[nodiscard]] Site with_plugin(std::string plugin) const;

  /// Keeps later jobs off the nodes that this output of the launcher says are lost.
  /// `started`: whether the job had any rank.
  void learn_from(std::string_view launcher_output, bool started);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_remote() const { return kind_ != Kind::local; }
  /// Whether it can put ranks on a given number of nodes.
  [[nodiscard]] bool places() const;
  /// The placement of a job that is spread over the whole allocation; 0 if that is one node.
  [[nodiscard]] int spread(int ranks) const;
  /// Whether the job's ranks, with those of so many like it, outnumber the cores that they get.
  [[nodiscard]] bool is_crowded(const Job& job, int jobs) const;
  [[nodiscard]] const Allocation& allocation() const { return allocation_; }
  /// The allocation's node that is this machine, or empty.
  [[nodiscard]] std::string own_node() const;

 private:
  [[nodiscard]] Arguments srun_command(int ranks, int ranks_per_node) const;
  [[nodiscard]] Arguments filled_template(int ranks, int ranks_per_node) const;

  Kind kind_ = Kind::local;
  Arguments template_, arguments_;
  std::string plugin_;
  Allocation allocation_;
  std::set<std::string> lost_;
  static constexpr double first_patience = 120;
  double start_patience_ = first_patience;
};

/// 1 when `ranks_per_node` is 0.
inline int nodes_for(int ranks, int ranks_per_node) {
  return ranks_per_node == 0 ? 1 : (ranks - 1) / ranks_per_node + 1;
}

}  // namespace mpirepro
