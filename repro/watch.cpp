// mpirepro watch
#include <fcntl.h>
#include <fmt/core.h>

#include "case/limits.h"
#include "mpi/cache.h"
#include "record.h"
#include "report/watched.h"
#include "reporter.h"
#include "support/text.h"
#include "trace/format.h"

namespace mpirepro::cli {
namespace {

struct WatchOptions {
  LaunchOptions launch;
  ReportChoices report;
  std::string out;
  int ranks = 0;
  int cap = trace::default_cap_mb;
  double hang_after = Command().stall_seconds;
  bool records = false, skips_data = false, prints_preload = false;
};

/// A run takes the place of the last one in its folder, and of nothing else.
Descriptor claim_watch_folder(const fs::path& folder, const WatchOptions& options) {
  const bool is_ours = fs::exists(folder / ending_file);
  if (!is_ours && (!files_in(folder, trace::extension).empty() ||
                   fs::exists(folder / "case.mpir") || fs::exists(folder / "finding.json"))) {
    throw std::invalid_argument(fmt::format(
        "{} holds results that are not from mpirepro watch; give another --out", folder.string()));
  }
  make_folder(folder);
  Descriptor lock(::open((folder / "watch.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  write_all(lock, "", folder / "watch.lock");
  if (!take_lock(lock))
    throw std::runtime_error(fmt::format("another watch is at work in {}", folder.string()));
  write_ending(folder, {options.ranks, {.detail = "mpirepro watch has not seen the run end"}});
  return lock;
}

Verdict run_watched(const CLI::App& command, Command program, const WatchOptions& options,
                    Runner& runner) {
  std::FILE* const stream = wants_json(command) ? stderr : stdout;
  program.trace_folder = fs::absolute(options.out);
  program.stall_seconds = options.hang_after;
  if (program.ranks_per_node == 0)
    program.ranks_per_node = runner.dispatcher().site.spread(program.ranks);
  program.setup.env[trace::cap_variable] = std::to_string(options.cap);
  if (options.skips_data) program.setup.env[trace::data_variable] = "0";
  program.on_output = [stream](std::string_view line) {
    (void)std::fwrite(line.data(), 1, line.size(), stream);
  };
  Verdict verdict{.detail = "it was interrupted"};
  try {
    verdict = runner.dispatcher().fetch(runner.order(program));
  } catch (const Interrupted&) {
    fmt::print(stderr, "interrupted; reporting on the run so far\n");
  }
  runner.dispatcher().end_launches();
  return verdict;
}

Status watch(const CLI::App& command, const WatchOptions& options) {
  if (options.ranks == 0 || options.out.empty())
    throw std::invalid_argument(
        "watch needs --ranks and --out: mpirepro watch --ranks N --out DIR -- COMMAND...");
  const Command program = options.launch.command(command, options.ranks);
  const fs::path folder = options.out;
  Runner runner = options.launch.runner(folder);
  const Descriptor lock = claim_watch_folder(folder, options);
  Reporter reporter(command, options.launch, runner);
  reporter.monitor.now.stage = Stage::running;
  reporter.monitor.now.ranks = options.ranks;
  const Verdict verdict = run_watched(command, program, options, runner);
  std::optional<Uninterrupted> finishing;
  if (was_interrupted()) finishing.emplace();
  write_ending(folder, {options.ranks, verdict});
  const Diagnosis diagnosis = diagnose_run(folder, options.report.options());
  Json more = Json::object();
  std::string epilogue;
  if (options.records && !was_interrupted())
    epilogue = record(folder, diagnosis, options.launch, runner, reporter.progress, more);
  reporter.finish(diagnosis.verdict(), more);
  const Status status = options.report.show(command, diagnosis, more);
  if (!wants_json(command)) fmt::print("{}", epilogue);
  return status;
}

}  // namespace

Action define_watch(CLI::App& command) {
  const auto options = std::make_shared<WatchOptions>();
  command.add_option("--ranks", options->ranks, "Launch this many ranks")
      ->check(CLI::Range(1, limits::ranks));
  command.add_option("--out", options->out, "The folder for the traces")->type_name("FOLDER");
  command.add_flag("--record", options->records,
                   "Also write the run as case.mpir there, and replay that");
  command.add_option("--cap", options->cap, "The most that one rank's trace may take")
      ->type_name("MB")
      ->capture_default_str()
      ->check(CLI::Range(1, trace::highest_cap_mb));
  add_hang_option(command, options->hang_after);
  command.add_flag("--no-data", options->skips_data,
                   "Read no buffer, and so check no result; for GPU memory");
  command.add_flag("--print-preload", options->prints_preload,
                   "Only print the preload's path, for a launch of your own");
  options->report.add_to(command);
  options->launch.add_to(command, false);
  return [&command, options] {
    if (!options->prints_preload) return watch(command, *options);
    const auto& mpis = options->launch.mpis;
    const std::string path = watch_preload_for(find_mpi(mpis.empty() ? "" : mpis[0], "", false));
    wants_json(command) ? print_json({{"preload", path}}) : fmt::print("{}\n", path);
    return fine;
  };
}

}  // namespace mpirepro::cli
