#include "launch/site.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/utsname.h>

#include <algorithm>
#include <numeric>
#include <regex>

#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::string short_host(const std::string& name) { return name.substr(0, name.find('.')); }

bool in_allocation() {
  return !environment_value("SLURM_JOB_ID").empty() &&
         !environment_value("SLURM_JOB_NODELIST").empty();
}

Allocation read_allocation() {
  const Captured listed = capture({"sinfo", "--noheader", "--all", "--Node", "--format=node %N %n",
                                   "--nodes=" + environment_value("SLURM_JOB_NODELIST")});
  Allocation allocation;
  std::set<std::string> seen;  // a node is listed once for each of its partitions
  for (const std::string& line : split(listed.output, "\n")) {
    const Arguments fields = split(line, " ");
    if (fields.size() == 3 && fields[0] == "node" && seen.insert(fields[1]).second)
      allocation.nodes.push_back({fields[1], short_host(fields[2])});
  }
  const std::vector<int> cpus = parse_cpus_per_node(environment_value("SLURM_JOB_CPUS_PER_NODE"));
  if (allocation.nodes.empty()) {
    throw std::runtime_error(
        fmt::format("cannot list the nodes of Slurm job {}; --launcher local runs without it: {}",
                    environment_value("SLURM_JOB_ID"), first_lines(listed.output, 2)));
  }
  allocation.fewest_cpus = cpus.empty() ? 1 : *std::min_element(cpus.begin(), cpus.end());
  allocation.cpus = std::max(std::accumulate(cpus.begin(), cpus.end(), 0), 1);
  // srun heeds the first from Slurm 22.05. Before that and from 23.11, it inherits the job's own.
  for (const char* name : {"SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK"}) {
    const std::vector<int> given = parse_cpus_per_node(environment_value(name));
    if (!given.empty()) allocation.cpus_per_task = std::max(allocation.cpus_per_task, given[0]);
  }
  return allocation;
}

}  // namespace

std::vector<int> parse_cpus_per_node(std::string_view text) {
  static const std::regex run = pattern_of(R"((\d{1,4})(?:\(x(\d{1,5})\))?)");
  std::vector<int> cpus;
  for (const std::string& part : split(text, ",")) {
    std::smatch match;
    if (!std::regex_match(part, match, run)) return {};
    cpus.insert(cpus.end(), match[2].matched ? std::stoul(match[2]) : 1, std::stoi(match[1]));
  }
  return cpus;
}

Arguments split_words(std::string_view text) {
  Arguments words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t k = 0; k < text.size(); ++k) {
    const char c = text[k];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else {
      words.back() += c == '\\' && quote != '\'' && k + 1 < text.size() ? text[++k] : c;
    }
  }
  if (quote != 0) throw std::invalid_argument(fmt::format("a quote is not closed in: {}", text));
  return words;
}

Site::Site(const std::string& choice, const std::string& arguments)
    : arguments_(split_words(arguments)) {
  const std::string name = lower_case(trim(choice));
  if (includes(choice, "{ranks}")) {
    kind_ = Kind::custom;
    template_ = split_words(choice);
    if (template_.back() == "{command}") template_.pop_back();
    for (const std::string& word : filled_template(1, 1)) {
      if (std::regex_search(word, pattern_of(R"((^|[^$])\{[a-z_]+\})"))) {
        throw std::invalid_argument(
            fmt::format("--launcher: cannot fill in {}; there are {{ranks}}, {{nodes}}, "
                        "{{ranks_per_node}} and, last, {{command}}",
                        word));
      }
    }
  } else if (name == "slurm" || (name.empty() && in_allocation() && find_program("srun"))) {
    kind_ = Kind::slurm;
    if (!find_program("srun")) throw std::runtime_error("--launcher slurm: srun is not on PATH");
    if (in_allocation()) allocation_ = read_allocation();
  } else if (!name.empty() && name != "local") {
    throw std::invalid_argument(
        fmt::format("--launcher {}: write local, slurm, or a command with {{ranks}}, such as 'flux "
                    "run -n {{ranks}}'",
                    choice));
  }
}

Arguments Site::filled_template(int ranks, int ranks_per_node) const {
  Arguments words;
  for (std::string word : template_) {
    for (const auto& [name, value] :
         {std::pair{"{ranks}", ranks},
          {"{nodes}", nodes_for(ranks, ranks_per_node)},
          {"{ranks_per_node}", ranks_per_node == 0 ? ranks : ranks_per_node}})
      word = replace_all(word, name, std::to_string(value));
    words.push_back(word);
  }
  return words;
}

bool Site::needs_plugin() const {
  return kind_ == Kind::slurm && std::ranges::none_of(arguments_, [](const std::string& word) {
           return word == "--mpi" || word.starts_with("--mpi=");
         });
}

Site Site::with_plugin(std::string plugin) const {
  Site site = *this;
  site.plugin_ = std::move(plugin);
  return site;
}

Arguments Site::srun_command(int ranks, int ranks_per_node) const {
  Arguments words = {"srun", "--kill-on-bad-exit=1", "--export=ALL",
                     fmt::format("--ntasks={}", ranks)};
  if (!plugin_.empty()) words.insert(words.begin() + 1, "--mpi=" + plugin_);
  if (ranks_per_node == 0 && allocation_.nodes.empty()) return words;
  const int most = ranks_per_node == 0 ? ranks : std::min(ranks, ranks_per_node);
  // Only a plane fills each node before the next, whatever CPUs they have.
  words.insert(words.end(), {fmt::format("--nodes={}", nodes_for(ranks, ranks_per_node)),
                             fmt::format("--ntasks-per-node={}", most),
                             fmt::format("--distribution=plane={}", most)});
  return words;
}

Launcher Site::launcher(const Job& job, const fs::path& mpiexec) const {
  Launcher result{.is_remote = is_remote()};
  if (kind_ != Kind::slurm || !allocation_.nodes.empty())
    result.start_patience = start_patience_ + 0.1 * job.ranks;
  Arguments& words = result.command;
  if (kind_ == Kind::local) words = {mpiexec, "-n", std::to_string(job.ranks)};
  if (kind_ == Kind::custom) words = filled_template(job.ranks, job.ranks_per_node);
  if (kind_ == Kind::slurm) words = srun_command(job.ranks, job.ranks_per_node);
  if (!allocation_.nodes.empty()) {
    const int nodes = nodes_for(job.ranks, job.ranks_per_node);
    const auto alive = std::ssize(allocation_.nodes) - std::ssize(lost_);
    if (nodes > alive) {
      throw std::runtime_error(fmt::format("the job needs {}, and the allocation has {}{}",
                                           counted(nodes, "node"), alive,
                                           lost_.empty() ? "" : " that answer"));
    }
    // A step that held its CPUs would keep the next waiting, for good if one of its nodes died.
    words.emplace_back("--overlap");
    const int on_one_node = std::max(job.ranks_per_node, (job.ranks - 1) / nodes + 1);
    if (on_one_node > allocation_.fewest_cpus) words.emplace_back("--overcommit");
    // A user's program may have threads, so it keeps its CPUs where they fit. The option is not
    // given without need, since it also confines a step to the CPUs that it asks for.
    const bool keeps_cpus = job.kind == JobKind::command &&
                            on_one_node * allocation_.cpus_per_task <= allocation_.fewest_cpus;
    if (allocation_.cpus_per_task > 1 && !keeps_cpus) words.emplace_back("--cpus-per-task=1");
    if (job.has_company) words.emplace_back("--cpu-bind=none");
    if (job.stays_here) words.push_back("--nodelist=" + own_node());
    if (!lost_.empty()) words.push_back(fmt::format("--exclude={}", fmt::join(lost_, ",")));
  }
  words.insert(words.end(), arguments_.begin(), arguments_.end());
  return result;
}

Arguments Site::portable_command(int ranks, int ranks_per_node) const {
  if (kind_ == Kind::local) return {};
  Arguments words = kind_ == Kind::custom ? filled_template(ranks, ranks_per_node)
                                          : srun_command(ranks, ranks_per_node);
  if (kind_ == Kind::slurm) words.insert(words.end(), {"--overlap", "--overcommit"});
  words.insert(words.end(), arguments_.begin(), arguments_.end());
  return words;
}

void Site::learn_from(std::string_view launcher_output, bool started) {
  // Once steps are known to start, one that does not has probably met a node as that went down.
  constexpr double usual_patience = 12;
  start_patience_ = started && kind_ == Kind::slurm ? usual_patience
                                                    : std::min(2 * start_patience_, first_patience);
  for (const Allocation::Node& node : allocation_.nodes) {
    if (includes(launcher_output, "failed on node " + node.name + ":") ||
        includes(launcher_output, "Node failure on " + node.name + "\n"))
      lost_.insert(node.name);
  }
  // Then it is the controller or the network, and that may pass.
  if (lost_.size() == allocation_.nodes.size()) lost_.clear();
}

bool Site::places() const {
  return kind_ == Kind::slurm ||
         std::any_of(template_.begin(), template_.end(), [](const std::string& word) {
           return includes(word, "{nodes}") || includes(word, "{ranks_per_node}");
         });
}

int Site::spread(int ranks) const {
  const int nodes = std::min(static_cast<int>(allocation_.nodes.size()), ranks);
  return nodes <= 1 ? 0 : (ranks - 1) / nodes + 1;
}

bool Site::is_crowded(const Job& job, int jobs) const {
  std::set<std::string> hosts;
  for (const Allocation::Node& node : allocation_.nodes) hosts.insert(node.host);
  // Nodes may be several daemons on one machine.
  if (kind_ == Kind::local || (hosts.size() == 1 && !own_node().empty()))
    return job.ranks * jobs > usable_cores();
  const int on_one_node = job.ranks_per_node == 0 ? job.ranks : job.ranks_per_node;
  return !hosts.empty() &&
         (on_one_node > allocation_.fewest_cpus || job.ranks * jobs > allocation_.cpus);
}

std::string Site::own_node() const {
  utsname system = {};
  ::uname(&system);
  for (const Allocation::Node& node : allocation_.nodes) {
    if (node.host == short_host(system.nodename) && !lost_.contains(node.name)) return node.name;
  }
  return "";
}

}  // namespace mpirepro
