#include "runner/runner.h"

#include <fmt/format.h>

#include "case/analysis.h"
#include "case/text.h"
#include "emit/emit.h"
#include "mpi/cache.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::string identity_of(const Setup& setup) {
  std::string text =
      fmt::format("{} {} {}", fmt::join(setup.cflags, " "), setup.malloc_checks, setup.valgrind);
  for (const auto& [name, value] : setup.env) text += fmt::format("\n{}={}", name, value);
  return text;
}

/// One call makes no visible progress, so a big one must not pass for a hang.
double longest_transfer(const Case& c) {
  constexpr double slow_bytes_per_second = 1e8;
  double most_bytes = 0;
  for (const Facts& facts : analyse(c).steps) {
    if (facts.type == nullptr || facts.sizes.empty()) continue;
    const int blocks = facts.step->op->has(trait::receives_each) ? facts.sizes.back() : 1;
    most_bytes = std::max(
        most_bytes,
        static_cast<double>(facts.most_elements * facts.type->layout.element.bytes * blocks));
  }
  return most_bytes * c.ranks / slow_bytes_per_second;
}

/// Keeps the waiting ranks of MPICH and its relatives off the cores. Open MPI sees to that itself.
void make_yield(Job& job) {
  job.preloads.push_back(installed_file("libmpirepro-yield.so"));
  for (const char* name :
       {"MPIR_CVAR_CH4_PROGRESS_THROTTLE", "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT"}) {
    if (environment_value(name).empty()) job.env.try_emplace(name, "1");
  }
}

}  // namespace

const Traits& Runner::traits() {
  if (!traits_) traits_ = parse_traits(description_of(mpi_));
  return *traits_;
}

Verdict Runner::run(const Case& c, Manner manner) {
  const Setup setup = setup_for(c.instruments, c.env);
  const std::string text = print_case(c);
  return attempt(text, c.ranks, setup, manner, true, [&](Job& job, const fs::path& folder) {
    if (!workers_.contains(setup.cflags)) workers_[setup.cflags] = worker_for(mpi_, setup.cflags);
    write_file(folder / "case.mpir", text);
    job.command.insert(
        job.command.end(),
        {workers_[setup.cflags], installed_file("libmpirepro-worker.so"), folder / "case.mpir"});
    for (const fs::path& preload : job.preloads)
      job.command.push_back(loadable_name(preload, folder));
    job.stall_seconds = ((manner.hasty ? 1 : 10) + longest_transfer(c)) * (setup.valgrind ? 10 : 1);
  });
}

Verdict Runner::run(const Program& program, Manner manner) {
  const std::string build =
      fmt::format("{}\n{}", fmt::join(program.setup.cflags, " "), program.source);
  return attempt(build + identity_of(program.setup), program.ranks, program.setup, manner,
                 program.yields, [&](Job& job, const fs::path& folder) {
                   const fs::path executable = folder / "repro";
                   if (compiled_.first == build) {
                     write_file(executable, compiled_.second, true);
                   } else {
                     write_file(folder / "repro.c", program.source);
                     mpi_.compile({folder / "repro.c"}, executable, program.setup.cflags);
                     compiled_ = {build, read_file(executable)};
                   }
                   job.command.push_back(executable);
                   job.marked = false;
                   job.timeout =
                       std::min(settings_.timeout.value_or(program.seconds), program.seconds);
                 });
}

Verdict Runner::attempt(const std::string& identity, int ranks, const Setup& setup, Manner manner,
                        bool yields, const Preparation& prepare) {
  const std::string key =
      digest(fmt::format("{} {} {}\n{}", manner.preloads, manner.hasty, yields, identity));
  std::optional<Verdict> verdict = journal_ ? journal_->replay(key) : std::nullopt;
  if (verdict) {
    ++spent_.replayed;
  } else {
    verdict = start(ranks, setup, manner, yields, prepare);
    if (journal_) journal_->append(key, ranks, *verdict);
  }
  ++spent_.launches;
  spent_.inconclusive += verdict->outcome == Outcome::inconclusive ? 1 : 0;
  spent_.rank_seconds += ranks * verdict->seconds;
  return *verdict;
}

Verdict Runner::start(int ranks, const Setup& setup, Manner manner, bool yields,
                      const Preparation& prepare) {
  Job job{.ranks = ranks, .env = setup.env, .timeout = settings_.timeout};
  if (manner.preloads) job.preloads = settings_.preloads;
  for (const fs::path& preload : job.preloads) {
    if (!fs::is_regular_file(preload))
      return {.detail = fmt::format("the preload {} does not exist", preload.string())};
  }
  if (setup.valgrind) {
    job.command = valgrind_command();
    if (!find_program(job.command[0])) return {.detail = "valgrind is not installed"};
    job.command.push_back("--suppressions=" + valgrind_suppressions().string());
  }
  const ScratchFolder folder;
  try {
    prepare(job, folder.path());
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error& error) {
    return {.detail = error.what()};
  }
  if (setup.malloc_checks && !checking_allocator().empty())
    job.preloads.emplace_back(checking_allocator());
  if (yields && ranks > usable_cores() && !traits().is_open_mpi()) make_yield(job);
  Evidence evidence = launch({{mpi_.launcher}, launcher_environment()}, job, folder.path());
  evidence.wrong_size_status = wrong_size_status;
  return judge(evidence);
}

}  // namespace mpirepro
