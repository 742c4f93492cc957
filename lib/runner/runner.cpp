#include "runner/runner.h"

#include <fmt/format.h>

#include <regex>

#include "case/analysis.h"
#include "case/text.h"
#include "mpi/cache.h"
#include "support/text.h"
#include "trace/format.h"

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

/// The user's own setting holds.
void add_default(Job& job, const std::string& name, const std::string& value) {
  if (environment_value(name.c_str()).empty()) job.env.try_emplace(name, value);
}

/// Keeps waiting ranks off the cores.
void make_yield(Job& job, bool open_mpi) {
  if (open_mpi) return add_default(job, "OMPI_MCA_mpi_yield_when_idle", "1");
  job.preloads.push_back(installed_file("libmpirepro-yield.so"));
  add_default(job, "MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1");
  add_default(job, "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "1");
}

std::function<bool(std::string_view)> output_reader(const Command& command) {
  if (command.fails_with.empty() && !command.on_output) return {};
  try {
    return [command, pattern = std::regex(command.fails_with)](std::string_view line) {
      if (command.on_output) command.on_output(line);
      line = line.substr(0, line.find_last_not_of("\r\n") + 1);
      return !command.fails_with.empty() && std::regex_search(line.begin(), line.end(), pattern);
    };
  } catch (const std::regex_error& error) {
    throw std::invalid_argument(
        fmt::format("'{}' is not a regular expression: {}", command.fails_with, error.what()));
  }
}

/// Ahead of every other preload, which might go straight to PMPI.
void preload_first(Job& job, const fs::path& library) {
  const std::string others =
      job.env.try_emplace("LD_PRELOAD", environment_value("LD_PRELOAD")).first->second;
  job.env["LD_PRELOAD"] = library.string() + (others.empty() ? "" : ":" + others);
  std::string& asan =
      job.env.try_emplace("ASAN_OPTIONS", environment_value("ASAN_OPTIONS")).first->second;
  asan = "verify_asan_link_order=0:" + asan;
}

std::shared_ptr<Dispatcher> dispatcher_for(const Runner::Settings& settings) {
  // Most candidates have a few ranks, and a search seldom guesses right for long.
  constexpr int usual_ranks = 3;
  constexpr int most_jobs = 16;
  const int cpus = settings.site.allocation().cpus;
  if (settings.jobs > 0)
    return std::make_shared<Dispatcher>(settings.site, settings.jobs, INT32_MAX / 2);
  return std::make_shared<Dispatcher>(settings.site, std::clamp(cpus / usual_ranks, 1, most_jobs),
                                      cpus);
}

}  // namespace

double stall_seconds(const Case& c, double least) {
  return (least + longest_transfer(c)) * (c.instruments.under == Under::valgrind ? 10 : 1);
}

std::string Command::identity() const {
  return fmt::format("{}\n{} {} {}\n{}", shell_words(words), ranks, ranks_per_node, fails_with,
                     identity_of(setup));
}

Runner::Runner(Installation mpi, Settings settings)
    : mpi_(std::move(mpi)),
      settings_(std::move(settings)),
      dispatcher_(dispatcher_for(settings_)) {}

const Traits& Runner::traits() {
  if (!traits_) traits_ = parse_traits(description_of(mpi_));
  return *traits_;
}

Case Runner::placed(Case c) const {
  if (c.ranks_per_node == 0) c.ranks_per_node = dispatcher_->site.spread(c.ranks);
  validate(c);
  return c;
}

void Runner::start_quickly(bool wanted) {
  if (!quick_settings_)
    quick_settings_ = quick_start_settings(parse_traits(description_of(mpi_, true)));
  starts_quickly_ = wanted;
}

Runner Runner::on(Installation other) const {
  Settings settings = settings_;
  settings.preloads.clear();
  Runner sibling(std::move(other), std::move(settings));
  sibling.dispatcher_ = dispatcher_;
  sibling.key_prefix_ = sibling.mpi_.recipe;
  return sibling;
}

void Runner::add_worker(Job& job, const Setup& setup, const fs::path& input) {
  if (!workers_.contains(setup.cflags)) workers_[setup.cflags] = worker_for(mpi_, setup.cflags);
  job.command.insert(job.command.end(),
                     {workers_[setup.cflags], installed_file("libmpirepro-worker.so"), input});
  for (const fs::path& preload : job.preloads)
    job.command.push_back(loadable_name(preload, input.parent_path()));
}

Order Runner::order(const Case& c, Manner manner) {
  const Setup setup = setup_for(c.instruments, c.env);
  const std::string text = print_case(c);
  const auto prepare = [=, this](Job& job, const fs::path& folder) {
    write_file(folder / "case.mpir", text);
    add_worker(job, setup, folder / "case.mpir");
    job.stall_seconds = stall_seconds(c, manner.hasty ? 1 : 10);
  };
  return order(text, {c.ranks, c.ranks_per_node, setup, manner, true, prepare});
}

Order Runner::order(const Program& program, Manner manner) {
  const std::string build =
      fmt::format("{}\n{}", fmt::join(program.setup.cflags, " "), program.source);
  const auto prepare = [=, this](Job& job, const fs::path& folder) {
    const fs::path executable = folder / "repro";
    if (compiled_.first == build) {
      write_file(executable, compiled_.second, true);
    } else {
      write_file(folder / "repro.c", program.source);
      mpi_.compile({folder / "repro.c"}, executable, program.setup.cflags);
      compiled_ = {build, read_file(executable)};
    }
    job.command.push_back(executable);
    job.subject = Subject::reproducer;
    job.timeout = std::min(settings_.timeout.value_or(program.seconds), program.seconds);
  };
  // Among spinning ranks, one job's slowness would be another's hang.
  return order(fmt::format("{}{} {} {}", build, identity_of(program.setup), program.ranks_per_node,
                           program.yields),
               {program.ranks, program.ranks_per_node, program.setup, manner,
                program.yields || dispatcher_->jobs > 1, prepare});
}

Order Runner::order(const Command& command) {
  const auto prepare = [=, this, reader = output_reader(command)](Job& job,
                                                                  const fs::path& folder) {
    job.command.insert(job.command.end(), command.words.begin(), command.words.end());
    job.subject = Subject::command;
    job.stall_seconds = command.stall_seconds * (command.setup.valgrind ? 10 : 1);
    if (!job.timeout) job.timeout = command.seconds;
    job.on_output = reader;
    job.env[trace::folder_variable] = command.trace_folder;
    for (const fs::path& earlier : files_in(command.trace_folder, trace::extension))
      fs::remove(earlier);
    // What it has printed would else be lost when the job is ended.
    add_default(job, "PYTHONUNBUFFERED", "1");
    preload_first(job, loadable_name(watch_preload_for(mpi_), folder));
  };
  return order(command.identity(),
               {command.ranks, command.ranks_per_node, command.setup, {}, true, prepare});
}

Order Runner::order(const std::string& identity, Outline outline) {
  // A launcher that cannot place ranks has not tried a placement.
  const bool placed = outline.ranks_per_node > 0 && dispatcher_->site.places();
  return {digest(fmt::format("{}{} {} {}\n{}", key_prefix_, outline.manner.preloads,
                             outline.manner.hasty, placed, identity)),
          outline.ranks,
          [this, outline](const fs::path& folder) { return start(outline, folder); }};
}

void Runner::expect(const Order& next, int times) {
  dispatcher_->anticipate(
      std::vector(static_cast<std::size_t>(std::clamp(times, 0, 2 * dispatcher_->jobs)), next));
}

std::unique_ptr<RunningJob> Runner::serve(const Case& shell, bool preloads,
                                          const fs::path& mailbox) {
  const Setup setup = setup_for(shell.instruments, shell.env);
  const auto prepare = [&](Job& job, const fs::path&) {
    add_worker(job, setup, mailbox);
    job.stall_seconds = stall_seconds(shell, 1);
    job.timeout.reset();
    job.stays_here = true;
  };
  return start({shell.ranks, 0, setup, {preloads, true}, true, prepare}, mailbox.parent_path());
}

std::unique_ptr<RunningJob> Runner::start(const Outline& outline, const fs::path& folder) {
  const Setup& setup = outline.setup;
  const Site& site = dispatcher_->site;
  Job job{.ranks = outline.ranks,
          .env = setup.env,
          .timeout = settings_.timeout,
          .ranks_per_node = outline.ranks_per_node,
          .has_company = dispatcher_->jobs > 1,
          .marker_folder = dispatcher_->marker_folder};
  if (outline.manner.preloads) job.preloads = settings_.preloads;
  for (const fs::path& preload : job.preloads) {
    if (!fs::is_regular_file(preload))
      throw std::runtime_error(fmt::format("the preload {} does not exist", preload.string()));
  }
  if (setup.valgrind) {
    job.command = valgrind_command();
    if (!find_program(job.command[0])) throw std::runtime_error("valgrind is not installed");
    job.command.push_back("--suppressions=" + valgrind_suppressions().string());
  }
  outline.prepare(job, folder);
  if (outline.manner.hasty) {
    add_default(job, "UCX_HANDLE_ERRORS",
                "none");  // its backtrace takes seconds, and only a report needs one
    for (const auto& [name, value] : starts_quickly_ ? *quick_settings_ : Variables())
      add_default(job, name, value);
  }
  if (setup.malloc_checks && !checking_allocator().empty())
    job.preloads.emplace_back(checking_allocator());
  // Open MPI's own launcher sees to that for a job that is alone.
  const bool open_mpi = traits().is_open_mpi();
  constexpr int most_ranks_in_company = 8;
  if ((outline.yields || open_mpi) &&
      site.is_crowded(job, job.ranks <= most_ranks_in_company ? dispatcher_->jobs : 1) &&
      (!open_mpi || site.is_remote() || job.has_company))
    make_yield(job, open_mpi);
  Launcher launcher = site.launcher(job, mpi_.launcher, open_mpi);
  launcher.env = launcher_environment();
  // Jobs side by side would all be bound to the first cores.
  for (const char* name :
       {"OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"}) {
    if (job.has_company && environment_value(name).empty()) launcher.env[name] = "none";
  }
  return std::make_unique<RunningJob>(launcher, std::move(job), folder);
}

}  // namespace mpirepro
