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

double stall_seconds(const Case& c, double least) {
  return (least + longest_transfer(c)) * (c.instruments.under == Under::valgrind ? 10 : 1);
}

const Traits& Runner::traits() {
  if (!traits_) traits_ = parse_traits(description_of(mpi_));
  return *traits_;
}

void Runner::start_quickly() {
  haste_.merge(quick_start_settings(parse_traits(description_of(mpi_, true))));
}

Runner Runner::on(Installation other) const {
  Settings settings = settings_;
  settings.preloads.clear();
  Runner sibling(std::move(other), std::move(settings));
  sibling.journal_ = journal_;
  sibling.journal_prefix_ = sibling.mpi_.recipe;
  return sibling;
}

void Runner::add_worker(Job& job, const Setup& setup, const fs::path& input) {
  if (!workers_.contains(setup.cflags)) workers_[setup.cflags] = worker_for(mpi_, setup.cflags);
  job.command.insert(job.command.end(),
                     {workers_[setup.cflags], installed_file("libmpirepro-worker.so"), input});
  for (const fs::path& preload : job.preloads)
    job.command.push_back(loadable_name(preload, input.parent_path()));
}

Verdict Runner::run(const Case& c, Manner manner) {
  const Setup setup = setup_for(c.instruments, c.env);
  const std::string text = print_case(c);
  return attempt(text, c.ranks, setup, manner, true, [&](Job& job, const fs::path& folder) {
    write_file(folder / "case.mpir", text);
    add_worker(job, setup, folder / "case.mpir");
    job.stall_seconds = stall_seconds(c, manner.hasty ? 1 : 10);
  });
}

std::unique_ptr<RunningJob> Runner::serve(const Case& shell, bool preloads,
                                          const fs::path& mailbox) {
  const Setup setup = setup_for(shell.instruments, shell.env);
  const auto prepare = [&](Job& job, const fs::path&) {
    add_worker(job, setup, mailbox);
    job.stall_seconds = stall_seconds(shell, 1);
    job.timeout.reset();
  };
  const fs::path folder = mailbox.parent_path();
  return std::make_unique<RunningJob>(
      launcher(), make_job(shell.ranks, setup, {preloads, true}, true, prepare, folder), folder);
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
  const std::string key = digest(fmt::format("{}{} {} {}\n{}", journal_prefix_, manner.preloads,
                                             manner.hasty, yields, identity));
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

Job Runner::make_job(int ranks, const Setup& setup, Manner manner, bool yields,
                     const Preparation& prepare, const fs::path& folder) {
  Job job{.ranks = ranks, .env = setup.env, .timeout = settings_.timeout};
  if (manner.preloads) job.preloads = settings_.preloads;
  for (const fs::path& preload : job.preloads) {
    if (!fs::is_regular_file(preload))
      throw std::runtime_error(fmt::format("the preload {} does not exist", preload.string()));
  }
  if (setup.valgrind) {
    job.command = valgrind_command();
    if (!find_program(job.command[0])) throw std::runtime_error("valgrind is not installed");
    job.command.push_back("--suppressions=" + valgrind_suppressions().string());
  }
  prepare(job, folder);
  for (const auto& [name, value] : haste_) {
    if (manner.hasty && environment_value(name.c_str()).empty()) job.env.try_emplace(name, value);
  }
  if (setup.malloc_checks && !checking_allocator().empty())
    job.preloads.emplace_back(checking_allocator());
  if (yields && ranks > usable_cores() && !traits().is_open_mpi()) make_yield(job);
  return job;
}

Verdict Runner::start(int ranks, const Setup& setup, Manner manner, bool yields,
                      const Preparation& prepare) {
  const ScratchFolder folder;
  Job job;
  try {
    job = make_job(ranks, setup, manner, yields, prepare, folder.path());
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error& error) {
    return {.detail = error.what()};
  }
  Evidence evidence = launch(launcher(), job, folder.path());
  evidence.wrong_size_status = wrong_size_status;
  return judge(evidence);
}

}  // namespace mpirepro
