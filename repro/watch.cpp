// mpirepro watch
#include <fmt/format.h>

#include "case/limits.h"
#include "diagnose/watched.h"
#include "finding_text.h"
#include "mpi/cache.h"
#include "pursuit/watched_program.h"
#include "pursuit_text.h"
#include "trace/format.h"

namespace mpirepro::cli {
namespace {

struct WatchOptions {
  LaunchOptions launch;
  ReportChoices report;
  std::string out, budget;
  int ranks = 0;
  int cap = trace::default_cap_mb;
  double hang_after = Command().stall_seconds;
  bool records = false, shrinks = false, skips_data = false, prints_preload = false;
};

Watching watching_of(const CLI::App& command, const WatchOptions& options) {
  if (options.ranks == 0 || options.out.empty())
    throw std::invalid_argument(
        "watch needs --ranks and --out: mpirepro watch --ranks N --out DIR -- COMMAND...");
  Command program = options.launch.command(command, options.ranks);
  protect_inputs("--html", options.report.html, program.words);
  protect_inputs("--telemetry-log", options.launch.telemetry_log, program.words);
  program.stall_seconds = options.hang_after;
  program.input = Input::passed_on;
  program.on_output = [stream = wants_json(command) ? stderr : stdout](std::string_view line) {
    (void)std::fwrite(line.data(), 1, line.size(), stream);
  };
  return {program,
          {options.cap, !options.skips_data, options.records || options.shrinks},
          options.report.options(),
          [&options](Case c) { return options.launch.applied_to(std::move(c)); }};
}

class WatchCommand {
 public:
  WatchCommand(const CLI::App& command, const WatchOptions& options)
      : command_(command),
        options_(options),
        watching_(watching_of(command, options)),
        budget_(budget_of(command, options.budget)),
        runner_(options.launch.runner(options.launch.applied_to({}).env, options.out)),
        folder_(options.out, options.records || options.shrinks),
        reporter_(command, options.launch, runner_) {
    reporter_.monitor.now.stage = Stage::running;
    reporter_.monitor.now.ranks = options.ranks;
  }

  Status watch() {
    folder_.run(runner_, watching_.program, watching_.traces);
    Diagnosis diagnosis = diagnose();
    return show(diagnosis, options_.records && !was_interrupted() ? record(diagnosis) : Epilogue());
  }

  Status watch_and_shrink() {
    const Observer observer = observer_for(reporter_, budget_);
    Effort effort{.others = options_.launch.others_to_survey(runner_),
                  .budget = budget_,
                  .label = label_by_catalogue};
    effort.may_probe = command_.count("--no-heap-probe") == 0;
    WatchedProgram program(runner_, folder_, watching_, effort, observer);
    const bool has_ended = program.watch();
    (void)std::fflush(stdout);  // the program's output comes before our progress
    Diagnosis diagnosis = diagnose();
    Pursuit pursuit;
    const std::string stop = stop_of([&] {
      if (was_interrupted()) throw Interrupted();
      if (!has_ended) throw BudgetSpent();
      pursue(program, diagnosis, observer, pursuit);
      if (!pursuit.finding || pursuit.finding->complete) program.finish();
    });
    const Uninterrupted finishing;
    if (pursuit.end != Pursuit::End::stopped)
      reporter_.monitor.now.findings = pursuit.finding || pursuit.command ? 1 : 0;
    const Status status =
        show(diagnosis, epilogue_of(pursuit, diagnosis, stop, folder_.path, runner_), stop);
    return !stop.empty() && was_interrupted() ? inconclusive : status;
  }

 private:
  /// What has cut the work short. The run's report is due even then.
  static std::string stop_of(const std::function<void()>& work) {
    try {
      work();
      return "";
    } catch (const BudgetSpent&) {
      return "the budget is spent; run it again with more to resume";
    } catch (const Interrupted&) {
      return "interrupted; run the same command to resume";
    } catch (const std::runtime_error& error) {
      return fmt::format("{}; mend that, and run the same command to resume", error.what());
    }
  }

  Diagnosis diagnose() {
    if (was_interrupted()) {
      finishing_.emplace();
      fmt::print(stderr, "interrupted; reporting on the run so far\n");
    }
    return diagnose_run(folder_.path, watching_.report);
  }

  Epilogue record(Diagnosis& diagnosis) {
    const Recorder recorder(folder_.path, diagnosis);
    if (!recorder.obstacle().empty()) return epilogue_without_case(recorder.obstacle());
    RecordedRun recorded = recorder.whole();
    recorded.c = watching_.with_options(std::move(recorded.c));
    folder_.files.write(recorded_case_file, recorded.text());
    reporter_.progress.note("replaying the case");
    WrappedExecutor placing(runner_, [&](const Subject& subject, const Conditions& conditions) {
      return run_placed(runner_, subject, conditions);
    });
    const Replay replayed = replay_whole(placing, std::move(recorded), diagnosis);
    // The replay may have switched off a check that hid the failure.
    folder_.files.write(recorded_case_file, replayed.recorded.text());
    return epilogue_of(replayed, diagnosis, folder_.path);
  }

  Status show(const Diagnosis& diagnosis, Epilogue epilogue, const std::string& stop = "") {
    save_replay_note(folder_.path, diagnosis);
    reporter_.finish(stop.empty() ? diagnosis.verdict() : stop, epilogue.fields,
                     stop.empty() ? Stage::finished : Stage::interrupted);
    const Status status = options_.report.show(command_, diagnosis, epilogue.fields);
    if (!wants_json(command_))
      fmt::print(options_.report.html == "-" ? stderr : stdout, "{}", epilogue.text);
    return status;
  }

  const CLI::App& command_;
  const WatchOptions& options_;
  Watching watching_;
  Budget budget_;
  Runner runner_;
  WatchFolder folder_;
  Reporter reporter_;
  std::optional<Uninterrupted> finishing_;
};

}  // namespace

Action define_watch(CLI::App& command) {
  const auto options = std::make_shared<WatchOptions>();
  command.add_option("--ranks", options->ranks, "Launch this many ranks")
      ->check(CLI::Range(1, limits::ranks));
  command.add_option("--out", options->out, "The folder for the traces")->type_name("FOLDER");
  CLI::Option* const shrinks =
      command.add_flag("--shrink", options->shrinks,
                       "Also record a failure, and shrink it to a C program in finding/ there; run "
                       "it again to resume");
  add_budget_option(command, options->budget);
  command.get_option("--budget")->needs(shrinks);
  command
      .add_flag("--record", options->records,
                "Also write the run as case.mpir there, and replay that")
      ->excludes(shrinks);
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
    if (!options->prints_preload) {
      WatchCommand work(command, *options);
      return options->shrinks ? work.watch_and_shrink() : work.watch();
    }
    const auto& mpis = options->launch.mpis;
    const std::string path = watch_preload_for(find_mpi(mpis.empty() ? "" : mpis[0], "", false));
    wants_json(command) ? print_json({{"preload", path}}) : fmt::print("{}\n", path);
    return fine;
  };
}

}  // namespace mpirepro::cli
