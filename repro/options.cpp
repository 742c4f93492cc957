// The options that several subcommands take.
#include <fmt/format.h>

#include "case/analysis.h"
#include "case/limits.h"
#include "case/text.h"
#include "cli.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

bool control_from_environment() {
  const std::string value = lower_case(trim(environment_value("MPIREPRO_CONTROL")));
  if (value.empty() || value == "0" || value == "false" || value == "no" || value == "off")
    return false;
  if (value == "1" || value == "true" || value == "yes" || value == "on") return true;
  throw std::invalid_argument(fmt::format("MPIREPRO_CONTROL must be 1 or 0, not '{}'", value));
}

}  // namespace

void CaseOptions::add_to(CLI::App& command, bool with_control) {
  command.add_option("case", path, "The case file (.mpir), or - for standard input")->required();
  command.add_option("--ranks", ranks, "Use this many ranks instead of the case's")
      ->check(CLI::Range(1, limits::ranks));
  if (!with_control) return;
  command.add_flag("--control", control,
                   "Drop the diagnostic steps; MPIREPRO_CONTROL=1 does the same");
  command.parse_complete_callback([this] { control = control || control_from_environment(); });
}

Case CaseOptions::load() const {
  const std::string text = read_file(file(), limits::file_bytes + 1);
  throw_if_interrupted();  // Ctrl-C ends the writer of a pipe too, which cuts the text short
  Case c = parse_case(text, path);
  if (ranks > 0) c.ranks = ranks;
  validate(c);
  if (!control) return c;
  c = without_diagnostics(std::move(c));
  try {
    validate(c);
  } catch (const CaseError& error) {
    throw std::invalid_argument(
        fmt::format("{} (once the control has dropped the diagnostic steps)", error.what()));
  }
  return c;
}

void LaunchOptions::add_mpi_to(CLI::App& command, bool several) {
  CLI::Option* option =
      command
          .add_option(
              "--mpi", mpis,
              "openmpi, mpich, an install prefix, or a compiler wrapper (default: the one on PATH)")
          ->allow_extra_args(false);
  if (several) {
    option->description(option->get_description() + "; repeat it to compare");
  } else {
    option->expected(1)->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  }
  command.add_option("--mpiexec", mpiexec,
                     "The launcher of a local job (default: the one beside mpicc)");
  command
      .add_option("--launcher", launcher,
                  "local, slurm, or a command such as 'flux run -N {nodes} -n {ranks}' (default: "
                  "slurm inside an allocation)")
      ->envname("MPIREPRO_LAUNCHER");
  command.add_option("--launcher-args", launcher_arguments,
                     "More arguments for the launcher, as one string");
  command
      .add_option(
          "--work", work,
          "Where jobs on other nodes keep their files (default: the --out or current folder)")
      ->type_name("FOLDER");
}

void LaunchOptions::add_limits_to(CLI::App& command) {
  command.add_option("--timeout", timeout, "The most that one launch may take")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.01, 1e9));
  command
      .add_option("--jobs", jobs,
                  "The most launches at once (default: 1, or as many as fill the allocation)")
      ->check(CLI::Range(1, 1 << 20));
}

void LaunchOptions::add_to(CLI::App& command, bool several_mpis) {
  constexpr std::array help = {"Check every result (default: on)",
                               "Check the memory round buffers and window fields (default: on)",
                               "End each buffer at a page that faults",
                               "Make glibc check the heap between steps"};
  add_mpi_to(command, several_mpis);
  command.add_option("--env", env, "Set a variable for the ranks only")
      ->type_name("K=V")
      ->allow_extra_args(false);
  command.add_option("--preload", preloads, "Preload a library into the ranks only")
      ->type_name("LIB")
      ->allow_extra_args(false);
  command.add_option("--under", under, "Run the ranks under a tool")
      ->transform(CLI::IsMember({"asan", "valgrind", "nothing"}, CLI::ignore_case));
  for (std::size_t k = 0; k < switches.size(); ++k) {
    const std::string name = replace_all(std::string(instrument_names.at(k).first), "_", "-");
    command.add_flag(fmt::format("--{0},!--no-{0}", name), switches.at(k), help.at(k));
  }
  add_limits_to(command);
  command
      .add_option("--ranks-per-node", ranks_per_node,
                  "The placement (default: the case's, or spread over the allocation)")
      ->check(CLI::Range(1, limits::ranks));
  command
      .add_option("--telemetry-log", telemetry_log, "Append progress to this file, as JSON Lines")
      ->type_name("FILE");
  command.add_option("--seed", seed, "Seeds the random choices of fuzz");
}

Case LaunchOptions::applied_to(Case c) const {
  if (ranks_per_node > 0) c.ranks_per_node = ranks_per_node;
  for (const std::string& setting : env) {
    const std::string name = setting.substr(0, setting.find('='));
    if (name == setting || !is_variable_name(name))
      throw std::invalid_argument(fmt::format("--env {}: write NAME=VALUE", setting));
    c.env[name] = setting.substr(name.size() + 1);
  }
  for (std::size_t k = 0; k < switches.size(); ++k) {
    if (switches.at(k) != 0) c.instruments.*instrument_names.at(k).second = switches.at(k) > 0;
  }
  if (!under.empty())
    c.instruments.under = static_cast<Under>(
        std::find(under_names.begin(), under_names.end(), under) - under_names.begin());
  return c;
}

Command LaunchOptions::command(const CLI::App& subcommand, int ranks) const {
  const Arguments& words = program_of(subcommand);
  if (words.empty())
    throw std::invalid_argument(
        "give the program after --, as one rank runs it: ... -- ./app input.dat");
  const std::string name = fs::path(words[0]).filename();
  if (name == "srun" || name.starts_with("mpiexec") || name.starts_with("mpirun"))
    throw std::invalid_argument(fmt::format(
        "leave out {}: the command is what one rank runs, and mpirepro launches it", name));
  if (!find_program(words[0]) && !includes(words[0], "{"))
    throw std::invalid_argument(
        fmt::format("{}: no such program{}", words[0],
                    fs::exists(words[0]) ? "; is it executable, and named with ./ ?" : ""));
  const Case given = applied_to({});
  if (given.instruments.under == Under::asan)
    fmt::print(
        stderr,
        "note: ASan sees your program only if you have built that with -fsanitize=address\n");
  return {words, ranks, ranks_per_node, setup_for(given.instruments, given.env)};
}

Site LaunchOptions::site() const {
  return {launcher.empty() && !mpiexec.empty() ? "local" : launcher, launcher_arguments};
}

Runner LaunchOptions::runner(const Variables& given, const fs::path& shared) const {
  Runner::Options options{.site = site(), .jobs = jobs, .given = given};
  options.note = [](const std::string& text) { fmt::print(stderr, "note: {}\n", text); };
  for (const std::string& preload : preloads)
    options.preloads.push_back(fs::absolute(preload).lexically_normal());
  if (timeout > 0) options.timeout = timeout;
  const bool is_remote = options.site.is_remote();
  // A site that launches with srun may have installed no mpiexec.
  Runner made(find_mpi(mpis.empty() ? "" : mpis[0], mpiexec, !is_remote), std::move(options));
  made.dispatcher().work_folder = !work.empty() ? fs::path(work) : is_remote ? shared : fs::path();
  return made;
}

std::vector<std::shared_ptr<Runner>> LaunchOptions::others(const Runner& first) const {
  std::vector<std::shared_ptr<Runner>> runners;
  for (std::size_t k = 1; k < mpis.size(); ++k)
    runners.push_back(first.on(find_mpi(mpis[k], "", !first.options().site.is_remote())));
  if (!runners.empty()) return runners;
  for (const Installation& mpi : others_on_path(first.mpi())) runners.push_back(first.on(mpi));
  return runners;
}

std::vector<OtherMpi> LaunchOptions::others_to_survey(const Runner& first) const {
  std::vector<OtherMpi> found;
  for (const auto& other : others(first))
    found.push_back({other->mpi().wrapper.filename(), other, other->mpi().has_asan});
  return found;
}

const Arguments& program_of(const CLI::App& command) {
  return dynamic_cast<const Root&>(*command.get_parent()).program;
}

void add_hang_option(CLI::App& command, double& seconds) {
  command
      .add_option("--hang-after", seconds,
                  "A command hangs once all its ranks have stood still inside MPI for this long")
      ->type_name("SECONDS")
      ->capture_default_str()
      ->check(CLI::Range(0.1, 1e9));
}

void add_json_flag(CLI::App& command) {
  command.add_flag("--json")->description("Print one JSON object");
}

bool wants_json(const CLI::App& command) { return command.count("--json") > 0; }

}  // namespace mpirepro::cli
