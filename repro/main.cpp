// The mpirepro command. It never links MPI, so it outlives the library that it breaks.
#include <fmt/format.h>

#include "cli.h"
#include "manual.h"
#include "support/text.h"

namespace mpirepro::cli {
namespace {

struct Subcommand {
  const char* name;
  const char* help;
  const char* examples;
  Action (*define)(CLI::App&);
};

constexpr std::array subcommands = std::to_array<Subcommand>({
    {"doctor", "Try the MPIs and tools on this machine, and say how to fix those that are broken",
     "  mpirepro doctor\n  mpirepro doctor --mpi /opt/mvapich", define_doctor},
    {"workloads", "List the workloads, with their parameters and defaults", "  mpirepro workloads",
     define_workloads},
    {"new", "Write a workload as a case",
     "  mpirepro new hub-spoke --ranks 150 -o big.mpir\n  mpirepro new allgather --ranks 8 --set "
     "algorithm=own --set counts=1,300 -o own.mpir",
     define_new},
    {"run", "Run a case and give a verdict",
     "  mpirepro run big.mpir --mpi mpich\n  mpirepro run big.mpir --ranks 4 --under valgrind\n  "
     "mpirepro run big.mpir --control --repeat 10\n  mpirepro run small.mpir --mpi openmpi --mpi "
     "mpich",
     define_run},
    {"compare", "Run a case with and without its diagnostic steps, and say what follows",
     "  mpirepro compare big.mpir", define_compare},
    {"shrink",
     "Shrink a failing case to a small C program, or a command to few ranks; run it again to "
     "resume",
     "  mpirepro shrink big.mpir --out finding\n  mpirepro shrink big.mpir --out finding "
     "--heap-probe --env UCX_TLS=self,sm\n  salloc -N 3 mpirepro shrink big.mpir --out finding "
     "--budget 50m\n  mpirepro shrink --ranks 150 --param n=1000..1 --out finding -- ./solve "
     "--steps {n}",
     define_shrink},
    {"check", "Say which of the known bugs an MPI has, and how to work round each",
     "  mpirepro check\n  mpirepro check --mpi /opt/old --mpi /opt/new\n  mpirepro check --json > "
     "baseline.json\n  mpirepro check --baseline baseline.json --junit check.xml",
     define_check},
    {"fuzz", "Search an MPI for bugs on a few ranks; run it again to go on",
     "  mpirepro fuzz --mpi mpich --ranks 1-4 --time 600 --out bugs\n  mpirepro fuzz --only "
     "allreduce,allgather,windows --under asan --out bugs",
     define_fuzz},
    {"build-mpi", "Build an MPI from source with ASan and coverage, to see inside it",
     "  mpirepro build-mpi mpich-4.3.0.tar.gz --prefix mpich-asan\n  mpirepro fuzz --mpi "
     "./mpich-asan "
     "--out bugs\n  mpirepro shrink big.mpir --mpi mpich --mpi ./mpich-asan --out finding",
     define_build_mpi},
    {"watch",
     "Run your own program unchanged, and say who is to blame for what goes wrong; with --shrink, "
     "go on to a small C program",
     "  mpirepro watch --shrink --ranks 48 --out run -- python3 solve.py\n"
     "  mpirepro watch --ranks 48 --out run --record --mpi mpich -- ./solve input.dat\n"
     "  srun env LD_PRELOAD=\"$(mpirepro watch --print-preload)\" MPIREPRO_WATCH=run ./solve",
     define_watch},
    {"report", "Diagnose a watched run or a LOR_bug log, or show a finding or a fuzz folder",
     "  mpirepro report run --html run.html\n  mpirepro report job.log.gz --expect-size 50\n  "
     "mpirepro report finding --html finding.html\n  mpirepro report bugs --html bugs.html",
     define_report},
    {"status", "Show how far a running or finished shrink, watch --shrink or fuzz has got",
     "  mpirepro status finding\n  watch mpirepro status bugs", define_status},
    {"emit", "Write a case as standalone C", "  mpirepro emit big.mpir --ranks 4 -o small.c",
     define_emit},
    {"keep", "Add a finding to a CMake and CTest regression suite",
     "  mpirepro keep finding --into tests/mpi", define_keep},
});

LastWords words_for_error(const CLI::App& command, Status status, const std::string& message) {
  LastWords words{status, "", (status == inconclusive ? "inconclusive: " : "") + message + "\n"};
  if (command.get_option_no_throw("--json") == nullptr || !wants_json(command)) return words;
  Json object = {{"error", message}};
  if (status == inconclusive)
    object[command.get_name() == "compare" ? "verdict" : "outcome"] = "inconclusive";
  words.to_stdout = text_of(object);
  return words;
}

Status report_error(const CLI::App& command, Status status, const std::string& message) {
  const LastWords words = words_for_error(command, status, message);
  fmt::print(stderr, "{}", words.to_stderr);
  fmt::print("{}", words.to_stdout);
  return status;
}

int dispatch(int argc, char** argv) {
  Root app("Shrinks a large MPI failure to a small C program.", "mpirepro");
  app.set_version_flag("--version", "mpirepro " MPIREPRO_VERSION);
  app.require_subcommand(0, 1);
  // A newer CLI11 would lay the examples out as a paragraph. Only a template, such as this
  // lambda, can ask whether it has the switch.
  [](auto& formatter) {
    if constexpr (requires { formatter.enable_footer_formatting(false); })
      formatter.enable_footer_formatting(false);
  }(*app.get_formatter());
  const CLI::Option* man = app.add_flag("--man")->description("Print the manual page");
  std::string shell;
  app.add_option("--completion", shell, "Print the script that completes commands in this shell")
      ->check(CLI::IsMember({"bash", "fish", "zsh"}));
  app.footer(
      "Examples:\n  mpirepro watch --shrink --ranks 150 --out run -- ./solve input.dat\n  mpirepro "
      "new hub-spoke --ranks 150 -o big.mpir\n  mpirepro shrink big.mpir "
      "--out finding\n\n"
      "Exit status: 0 nothing wrong, 1 failure found, 2 bad input, 3 inconclusive, 4 nothing to "
      "shrink, 70 internal error.");
  std::map<const CLI::App*, Action> actions;
  for (const Subcommand& subcommand : subcommands) {
    CLI::App* command = app.add_subcommand(subcommand.name, subcommand.help);
    command->footer(std::string("Examples:\n") + subcommand.examples);
    actions[command] = subcommand.define(*command);
    add_json_flag(*command);
  }
  const auto chosen = [&]() -> const CLI::App& {
    return app.get_subcommands().empty() ? app : *app.get_subcommands()[0];
  };
  const Arguments words(argv, argv + argc);
  const auto dashes = std::find(words.begin(), words.end(), "--");
  if (argc > 1 && (words[1] == "watch" || words[1] == "shrink") && dashes != words.end()) {
    app.program.assign(dashes + 1, words.end());
    argc = static_cast<int>(dashes - words.begin());
  }
  try {
    app.parse(argc, argv);
    if (man->count() > 0 || !shell.empty()) {
      fmt::print("{}", shell.empty() ? man_page(app) : completion_script(app, shell));
      return fine;
    }
    if (&chosen() == &app) return report_error(app, bad_input, app.help());
    exit_when_unresponsive(words_for_error(chosen(), inconclusive, Interrupted().what()));
    const Status status = actions.at(&chosen())();
    if (std::fflush(stdout) != 0)
      throw std::runtime_error("cannot write the result to standard output");
    return status;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? fine : bad_input;
  } catch (const std::invalid_argument& error) {
    return report_error(chosen(), bad_input, error.what());
  } catch (const std::exception& error) {
    return is_our_mistake(error)
               ? report_error(chosen(), internal_error, as_internal_error(error.what()))
               : report_error(chosen(), inconclusive, error.what());
  }
}

}  // namespace
}  // namespace mpirepro::cli

int main(int argc, char** argv) {
  mpirepro::catch_interrupts();
  try {
    return mpirepro::cli::dispatch(argc, argv);
  } catch (const std::exception&) {
    return mpirepro::cli::inconclusive;  // even the error could not be printed
  }
}
