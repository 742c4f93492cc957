// What each instrument costs. Like the command, this links no MPI: each benchmark is a launch.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "summary.h"

namespace mpirepro::bench {
namespace {

struct Session {
  Meter meter;
  std::vector<Result> results = {};
  bool has_failed = false;
};

void add_benchmark(Session& session, const Load& load, const std::string& instrument) {
  const std::string name = fmt::format("{}/{}/{}/ranks:{}", instrument, load.operation,
                                       size_name(load.bytes), load.ranks);
  const auto run = [&session, load, instrument](benchmark::State& state) {
    try {
      while (state.KeepRunning()) {
        const Measurement m = session.meter.measure(load, instrument);
        state.SetIterationTime(m.seconds);
        state.counters = {{"ratio", m.ratio}, {"ratio_q1", m.low}, {"ratio_q3", m.high}};
        session.results.push_back({load, instrument, m});
      }
    } catch (const Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      session.has_failed = true;
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->UseManualTime()
      ->Iterations(1)
      ->Unit(benchmark::kMicrosecond);
}

int run_benchmarks(int argc, char** argv) {
  std::string mpi;
  std::string plot = "instruments.svg";
  int lap_ms = 10;
  int laps = 9;
  CLI::App app(
      "Measures the instruments. Google Benchmark's options, such as --benchmark_filter, apply "
      "too.");
  app.add_option("--mpi", mpi, "As for mpirepro");
  app.add_option("--plot", plot, "Where the plot goes")->capture_default_str();
  app.add_option("--lap-ms", lap_ms, "The least time of a plain lap")
      ->capture_default_str()
      ->check(CLI::Range(1, 1000));
  app.add_option("--laps", laps, "Laps of each loop")
      ->capture_default_str()
      ->check(CLI::Range(1, 1000));
  app.allow_extras();
  CLI11_PARSE(app, argc, argv);
  const Arguments extras = app.remaining();
  for (const std::string& word : extras) {
    if (!word.starts_with("--benchmark_"))
      throw std::invalid_argument(word + " is no option; see --help");
  }
  benchmark::Initialize(&argc, argv);

  const Installation installation = find_mpi(mpi);
  Session session{Meter(installation, lap_ms, laps)};
  benchmark::AddCustomContext("mpi", Runner(installation, {}).traits().version);
  for (const int ranks : {2, 4, 8}) {
    for (const std::string& operation : operation_names()) {
      for (const int bytes : {8, 4 << 10, 1 << 20}) {
        for (const std::string& instrument : instrument_choices()) {
          if (applies({operation, bytes, ranks}, instrument))
            add_benchmark(session, {operation, bytes, ranks}, instrument);
        }
      }
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  if (session.results.empty()) return session.has_failed ? 3 : 0;
  const bool prints_data = std::any_of(extras.begin(), extras.end(), [](const std::string& word) {
    return word.starts_with("--benchmark_format");
  });
  write_file(plot, result_plot(session.results));
  fmt::print(prints_data ? stderr : stdout, "\n{}\nThe plot is {}.\n",
             result_table(session.results), plot);
  return session.has_failed ? 3 : 0;
}

}  // namespace
}  // namespace mpirepro::bench

int main(int argc, char** argv) {
  mpirepro::catch_interrupts();
  try {
    return mpirepro::bench::run_benchmarks(argc, argv);
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s\n", error.what());
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 3;
  }
}
