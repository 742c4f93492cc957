// What the subcommands share: exit statuses, options, and how results are shown.
#pragma once

#include <CLI/CLI.hpp>

#include "exec/runner.h"
#include "finding/finding.h"
#include "report/diagnosis.h"

namespace mpirepro::cli {

using Json = Document;

enum Status : int {
  fine = 0,
  failure_found = 1,
  bad_input = 2,
  inconclusive = 3,
  does_not_fail = 4,
  internal_error = 70,  ///< EX_SOFTWARE
};

Status status_of(Outcome outcome);
/// Of a result with an "outcome".
Status status_of(const Json& result);

/// The whole command line.
struct Root : CLI::App {
  using App::App;
  /// What follows `--` is a user's command, and must reach it untouched by the parser.
  Arguments program;
};
const Arguments& program_of(const CLI::App& command);

/// What a subcommand does once its options are parsed.
using Action = std::function<Status()>;

/// Each adds its options to `command` and returns what to run.
Action define_doctor(CLI::App& command);
Action define_workloads(CLI::App& command);
Action define_new(CLI::App& command);
Action define_run(CLI::App& command);
Action define_compare(CLI::App& command);
Action define_shrink(CLI::App& command);
Action define_check(CLI::App& command);
Action define_fuzz(CLI::App& command);
Action define_build_mpi(CLI::App& command);
Action define_watch(CLI::App& command);
Action define_report(CLI::App& command);
Action define_status(CLI::App& command);
Action define_emit(CLI::App& command);
Action define_keep(CLI::App& command);

/// Which case, and what to change in it.
struct CaseOptions {
  std::string path;
  int ranks = 0;
  bool control = false;

  void add_to(CLI::App& command, bool with_control);
  /// With `ranks` and `control` applied, and validated after each.
  [[nodiscard]] Case load() const;
  [[nodiscard]] std::string file() const { return path == "-" ? "/dev/stdin" : path; }
};

/// Where and how a case runs.
struct LaunchOptions {
  std::string mpiexec, launcher, launcher_arguments, work, telemetry_log, under;
  std::vector<std::string> mpis, env, preloads;
  std::array<int, instrument_names.size()> switches = {};  ///< above 0: on; below: off
  double timeout = 0;
  int jobs = 0;
  int ranks_per_node = 0;
  std::uint64_t seed = 0;

  void add_mpi_to(CLI::App& command, bool several);
  /// --timeout and --jobs
  void add_limits_to(CLI::App& command);
  void add_to(CLI::App& command, bool several_mpis);
  /// With the settings and instruments of the command line on top of its own.
  [[nodiscard]] Case applied_to(Case c) const;
  /// The user's command, with the settings of the command line. Throws if there is none.
  [[nodiscard]] Command command(const CLI::App& subcommand, int ranks) const;
  /// For the first MPI, which the preloads and the launcher belong to. `given` are the settings of
  /// the input. Jobs on other nodes get their folders in `shared`, unless --work names another.
  [[nodiscard]] Runner runner(const Variables& given, const fs::path& shared = ".") const;
  [[nodiscard]] Site site() const;
  /// A runner for each --mpi after the first or, if there is no second, for each other MPI on PATH.
  [[nodiscard]] std::vector<std::shared_ptr<Runner>> others(const Runner& first) const;
  [[nodiscard]] std::vector<OtherMpi> others_to_survey(const Runner& first) const;
};

/// How a diagnosis is made and shown.
struct ReportChoices {
  int expected_size = 0;
  std::string html;
  bool all_calls = false;

  void add_to(CLI::App& command);
  [[nodiscard]] ReportOptions options() const;
  /// `more` goes into the JSON.
  Status show(const CLI::App& command, const Diagnosis& diagnosis,
              const Json& more = Json::object()) const;
};

void add_hang_option(CLI::App& command, double& seconds);
void add_json_flag(CLI::App& command);
bool wants_json(const CLI::App& command);
void print_json(const Json& object);

/// On stderr: what a user should know before the case runs.
void print_remarks(const Case& c);

std::string describe(const Case& c, const Verdict& verdict);
/// A line for each MPI.
std::string mpi_table(const std::vector<Reading>& rows, std::string_view margin);
Json to_json(const Case& c, const Verdict& verdict);

/// Throws std::invalid_argument if the file that `option` names for output is one of the inputs.
void protect_inputs(const std::string& option, const std::string& output, const Arguments& inputs);

/// Throws std::invalid_argument if `output` is an existing file in this folder, at any depth, and
/// of a kind that mpirepro keeps there.
void protect_folder(const std::string& option, const std::string& output, const fs::path& folder);

/// "-" is standard output.
void write_output(const std::string& path, const std::string& text);
/// Writes a second form of a result that has been printed, unless `path` is empty. If it cannot, it
/// says why on stderr, and returns false.
bool write_also(const std::string& path, const std::function<std::string()>& text);

/// For `Effort::label`.
std::optional<KnownAs> label_by_catalogue(const Failing& minimal, Executor& executor);

}  // namespace mpirepro::cli
