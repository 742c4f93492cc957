#include "meter.h"

#include <fmt/format.h>

#include <fstream>

#include "case/text.h"

namespace mpirepro::bench {
namespace {

constexpr const char* diagnostics = R"(allreduce world op=sum type=int data=0
allreduce world op=max type=int data=0
allreduce world op=sum type=int data=rank
allgather world type=int count=3 data=[world,rank,0][i]
)";

std::string window_of(const Load& load) {
  return fmt::format("win w = allocate world type=double count={}", std::max(load.bytes / 8, 8));
}

std::string step_of(const Load& load) {
  const std::map<std::string, std::string> steps = {
      {"lor", "allreduce world op=lor type=int count={0}"},
      {"max", "allreduce world op=max type=int count={0}"},
      {"sum", "allreduce world op=sum type=double count={1}"},
      {"allgather", "allgather world type=double count={1}"},
      {"doubling", "doubling_allgather world type=double count={1}"},
      {"epoch", "put w target=next count={1} sync=fence"},
      {"teardown", window_of(load)}};
  return fmt::format(fmt::runtime(steps.at(load.operation)), load.bytes / 4, load.bytes / 8);
}

/// "worker" has no instrument, and "oracle" only that. Any other is added to the default, which is
/// the oracle with canaries.
Instruments instruments_named(const std::string& name) {
  return {.oracle = name != "worker",
          .canaries = name != "worker" && name != "oracle",
          .guard_pages = name == "guard-pages",
          .heap_probe = name == "heap-probe",
          .under = name == "asan"       ? Under::asan
                   : name == "valgrind" ? Under::valgrind
                                        : Under::nothing};
}

double quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1) + 0.499)];
}

template <typename Laps, typename Figure>
std::vector<double> each(const Laps& laps, const Figure& figure) {
  std::vector<double> values;
  std::transform(laps.begin(), laps.end(), std::back_inserter(values), figure);
  return values;
}

}  // namespace

const std::vector<std::string>& operation_names() {
  static const std::vector<std::string> names = {
      "lor", "sum", "max", "allgather", "doubling", "epoch", "teardown", "pingpong", "computing"};
  return names;
}

const std::vector<std::string>& instrument_choices() {
  static const std::vector<std::string> names = {"worker",      "oracle",     "canaries",
                                                 "guard-pages", "heap-probe", "vote",
                                                 "watch",       "asan",       "valgrind"};
  return names;
}

bool applies(const Load& load, const std::string& instrument) {
  if (instrument == "vote") return load.operation == "lor" && load.bytes == 8;
  if (load.operation == "pingpong") return instrument == "watch";
  return load.operation != "computing" || (instrument == "watch" && load.bytes == 8);
}

Meter::Meter(const Installation& mpi, int lap_ms, int laps)
    : folder_(fs::temp_directory_path()),
      bare_(mpi, {}),
      timed_(mpi, {{folder_.path() / "stopwatch.so"}}),
      lap_ms_(lap_ms),
      laps_(laps + 1) {
  mpi.compile({STOPWATCH_SOURCE}, folder_.path() / "stopwatch", {"-O2", "-DPROGRAM", "-ldl"});
  mpi.compile({STOPWATCH_SOURCE}, folder_.path() / "stopwatch.so",
              {"-O2", "-shared", "-fPIC", "-ldl"});
}

Variables Meter::settings_for(const Load& load, int laps) const {
  return {{"BENCH_OPERATION", load.operation},
          {"BENCH_BYTES", std::to_string(load.bytes)},
          {"BENCH_LAPS", std::to_string(laps)},
          {"BENCH_LAP_MS", std::to_string(lap_ms_)},
          {"BENCH_RESULT", folder_.path() / "laps"}};
}

/// The first lap only warms up.
std::vector<Meter::Lap> Meter::laps_of(const Verdict& verdict) {
  std::vector<Lap> laps;
  std::ifstream file(folder_.path() / "laps");
  for (Lap lap = {}; file >> lap.iterations >> lap.plain >> lap.other;)
    laps.push_back({lap.iterations, lap.plain / lap.iterations, lap.other / lap.iterations});
  fs::remove(folder_.path() / "laps");
  if (!verdict.passed() || laps.size() < 2) throw std::runtime_error(verdict.summary());
  laps.erase(laps.begin());
  return laps;
}

std::vector<Meter::Lap> Meter::run_program(const Load& load, bool is_watched) {
  Command command;
  command.words = {folder_.path() / "stopwatch"};
  command.ranks = load.ranks;
  command.setup.env = settings_for(load, is_watched ? laps_ : 4);
  if (is_watched) command.trace_folder = folder_.path() / "traces";
  return laps_of(bare_.run(command, {}));
}

std::vector<Meter::Lap> Meter::run_case(const Load& load, const std::string& step,
                                        const Instruments& instruments, int iterations) {
  Case c = parse_case(fmt::format(
      "mpir 1\nranks {}\n{}\nrepeat {} {{\nbarrier self\nrepeat {} {{\n{}\n}}\nbarrier self\n}}\n",
      load.ranks, load.operation == "epoch" ? window_of(load) : "", laps_, iterations, step));
  c.instruments = instruments;
  c.env = settings_for(load, laps_);
  c.env["BENCH_ITERATIONS"] = std::to_string(iterations);
  return laps_of(timed_.run(c, {}));
}

Measurement Meter::measure(const Load& load, const std::string& instrument) {
  if (instrument != "watch" && !plain_.contains(load)) {
    const std::vector<Lap> laps = run_program(load, false);
    plain_[load] = {laps[0].iterations,
                    quantile(each(laps, [](const Lap& lap) { return lap.plain; }), 0.5), 0};
  }
  const Instruments instruments = instruments_named(instrument);
  // These slow the whole process, so they are compared with the plain loop of another launch.
  const bool slows_plain_loop = instruments.heap_probe || instruments.under != Under::nothing;
  std::vector<Lap> laps;
  double unit = 1;
  if (instrument == "watch") {
    laps = run_program(load, true);
  } else if (instrument == "vote") {
    const std::string vote = "allreduce world op=lor type=int8 data=0";
    const std::vector<Lap> control = run_case(load, vote, instruments, plain_[load].iterations);
    unit = quantile(each(control, [](const Lap& lap) { return lap.other / lap.plain; }), 0.5);
    laps = run_case(load, diagnostics + vote, instruments, plain_[load].iterations);
  } else {
    const int fewer = instruments.heap_probe || instruments.under == Under::valgrind ? 32 : 1;
    laps = run_case(load, step_of(load), instruments, std::max(plain_[load].iterations / fewer, 2));
  }
  const auto ratios = each(laps, [&](const Lap& lap) {
    return lap.other / (slows_plain_loop ? plain_[load].plain : lap.plain) / unit;
  });
  return {quantile(ratios, 0.5), quantile(ratios, 0.25), quantile(ratios, 0.75),
          quantile(each(laps, [](const Lap& lap) { return lap.other; }), 0.5)};
}

}  // namespace mpirepro::bench
