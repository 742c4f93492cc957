#include "exec/runner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "case/analysis.h"
#include "case/text.h"
#include "exec/rank_files.h"
#include "exec/slurm_plugin.h"
#include "mpi/cache.h"
#include "support/overloaded.h"
#include "support/text.h"
#include "trace/format.h"

namespace mpirepro {
namespace {

/// Valgrind slows a rank down by about this factor.
constexpr double valgrind_slowdown = 10;

/// Within a job's folder, for a command with a `check`.
constexpr const char* checked_traces = "traces";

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

/// What the ranks get for this variable; empty if nothing.
std::string value_in(const Job& job, const std::string& name) {
  return job.env.contains(name) ? job.env.at(name) : inherited_value(job, name);
}

/// Ahead of every other preload, which might go straight to PMPI.
void preload_first(Job& job, const fs::path& library) {
  const std::string others = value_in(job, preload_variable);
  job.env[preload_variable] = library.string() + (others.empty() ? "" : ":" + others);
  job.env["ASAN_OPTIONS"] = "verify_asan_link_order=0:" + value_in(job, "ASAN_OPTIONS");
}

std::shared_ptr<Dispatcher> dispatcher_for(const Runner::Options& options) {
  // Most candidates have a few ranks, and a search seldom guesses right for long.
  constexpr int usual_ranks = 3;
  constexpr int most_jobs = 16;
  const int cpus = options.site.allocation().cpus;
  if (options.jobs > 0)
    return std::make_shared<Dispatcher>(options.site, options.jobs, INT32_MAX / 2);
  return std::make_shared<Dispatcher>(options.site, std::clamp(cpus / usual_ranks, 1, most_jobs),
                                      cpus);
}

Setup setup_of(const Subject& subject) {
  return std::visit(Overloaded{[](const Case& c) { return setup_for(c.instruments, c.env); },
                               [](const auto& other) { return other.setup; }},
                    subject);
}

double seconds_of(Patience patience, int ranks) {
  switch (patience) {
    case Patience::full: return 10;
    case Patience::hasty: return 1;
    case Patience::brief: break;
  }
  // A fresh launch is the second opinion on what long-lived ranks took for a hang, so on a few
  // ranks even its brief wait is twice theirs.
  return std::min(2 * brief_stall_seconds(ranks), 1.0);
}

}  // namespace

double stall_seconds(const Case& c, double least) {
  return (least + longest_transfer(c)) *
         (c.instruments.under == Under::valgrind ? valgrind_slowdown : 1);
}

Runner::Runner(Installation mpi, Options options)
    : mpi_(std::move(mpi)), options_(std::move(options)), dispatcher_(dispatcher_for(options_)) {}

const Traits& Runner::traits() {
  if (!traits_) traits_ = parse_traits(description_of(mpi_));
  return *traits_;
}

Site Runner::site() {
  const Site& shared = dispatcher_->site;
  if (!shared.needs_plugin()) return shared;
  if (!slurm_plugin_) {
    slurm_plugin_ = choose_plugin(
        traits().family->slurm_plugin,
        [&](const std::string& plugin) { return starts_one_job(shared.with_plugin(plugin)); },
        [&](const std::string& text) {
          if (options_.note) options_.note(fmt::format("with {}, {}", traits().version, text));
        });
  }
  return shared.with_plugin(*slurm_plugin_);
}

/// Goes past the dispatcher, which may be in the middle of starting another job.
bool Runner::starts_one_job(const Site& site) {
  const Case empty{.ranks = 2, .env = options_.given};
  // A command makes its --out only once it knows the platform. Every node sees the cache too.
  const Workspace folder(fs::is_directory(dispatcher_->work_folder) ? dispatcher_->work_folder
                                                                    : cache_folder());
  const auto job =
      start(site, job_for(empty, {.preloads = false}, folder.path()), {}, true, folder.path());
  while (!job->look(0.02)) continue;
  return judge(job->end()).passed();
}

const Platform& Runner::platform() {
  if (!platform_) {
    platform_ =
        describe_platform(mpi_, site(), options_.preloads, options_.timeout, options_.given);
  }
  return *platform_;
}

Case Runner::placed(Case c) const {
  if (c.ranks_per_node == 0) {
    c.ranks_per_node = dispatcher_->site.spread(c.ranks);
    // Only a shared window can make a placement illegal, and on one node none does.
    if (c.ranks_per_node > 0 && !is_valid(c)) c.ranks_per_node = 0;
  }
  validate(c);
  return c;
}

Command Runner::placed(Command command) const {
  if (command.ranks_per_node == 0) command.ranks_per_node = dispatcher_->site.spread(command.ranks);
  return command;
}

std::shared_ptr<Runner> Runner::on(Installation other) const {
  Options options = options_;
  options.preloads.clear();
  auto sibling = std::make_shared<Runner>(std::move(other), std::move(options));
  sibling->dispatcher_ = dispatcher_;
  sibling->takes_preloads_ = false;
  return sibling;
}

Verdict Runner::run(const Subject& subject, const Conditions& conditions) {
  return dispatcher_->fetch(order(subject, conditions));
}

void Runner::expect(const std::vector<Launch>& launches) {
  std::vector<Order> orders;
  orders.reserve(launches.size());
  for (const Launch& launch : launches) orders.push_back(order(launch.subject, launch.conditions));
  dispatcher_->anticipate(std::move(orders));
}

Order Runner::order(const Subject& subject, const Conditions& conditions) {
  // Only a journal outlives this process, and with it the platform as it is now.
  std::string key = fmt::format("{}\n{} {} {} {}\n",
                                dispatcher_->has_journal() ? platform().identity : mpi_.recipe,
                                conditions.preloads, conditions.patience != Patience::full,
                                conditions.quick_start, conditions.unjournalled);
  if (conditions.patience == Patience::brief) key += "brief wait\n";
  if (conditions.runs_alone) key += "alone\n";
  for (const Setting& setting : conditions.withheld)
    key += fmt::format("without {} of {}\n", setting.name, name_of(setting.source));
  const auto begin = [this, subject, conditions](const fs::path& folder) {
    Job job = std::visit([&](const auto& s) { return job_for(s, conditions, folder); }, subject);
    // Among spinning ranks, one job's slowness would be another's hang.
    const auto* program = std::get_if<Program>(&subject);
    const bool may_yield = program == nullptr || program->yields || job.has_company;
    return start(site(), std::move(job), setup_of(subject), may_yield, folder);
  };
  Order made{digest(key + identity_of(subject)), ranks_of(subject), begin,
             !conditions.unjournalled};
  if (const auto* command = std::get_if<Command>(&subject); command != nullptr && command->check) {
    made.review = [judge = command->check->judge, ranks = made.ranks](const fs::path& folder,
                                                                      const Verdict& verdict) {
      return judge(folder / checked_traces, ranks, verdict);
    };
  }
  return made;
}

Job Runner::bare_job(int ranks, int ranks_per_node, const Setup& wanted,
                     const Conditions& conditions) {
  const Setup setup = setup_on(mpi_, *traits().family, wanted);
  Job job{.ranks = ranks,
          .env = setup.env,
          .timeout = options_.timeout,
          .ranks_per_node = ranks_per_node,
          .has_company = dispatcher_->jobs > 1 && !conditions.runs_alone,
          .marker_folder = dispatcher_->marker_folder};
  job.is_under_tool = setup.valgrind || !setup.cflags.empty();
  if (!conditions.withheld.empty()) {
    const Family& family = *traits().family;
    Withholding change = withhold(conditions.withheld, platform().inherited, family);
    job.env.merge(change.set);
    job.unset = std::move(change.unset);
    // The launcher reads settings too, such as how to bind ranks. It keeps only those without which
    // it might not reach the nodes.
    std::set<Setting> from_launcher = conditions.withheld;
    std::erase_if(from_launcher, [&](const Setting& s) { return family.starts_ranks(s.name); });
    change = withhold(from_launcher, platform().inherited, family);
    job.launcher_env = std::move(change.set);
    job.launcher_unset = std::move(change.unset);
  }
  if (conditions.preloads && takes_preloads_) {
    job.preloads = options_.preloads;
  } else {
    job.env.erase(preload_variable);
    job.unset.emplace_back(preload_variable);
  }
  for (const fs::path& preload : job.preloads) {
    if (!fs::is_regular_file(preload))
      throw std::runtime_error(fmt::format("the preload {} does not exist", preload.string()));
  }
  if (setup.valgrind) {
    job.command = valgrind_command();
    if (!find_program(job.command[0])) throw std::runtime_error("valgrind is not installed");
    job.command.push_back("--suppressions=" + valgrind_suppressions().string());
  }
  // UCX's backtrace takes seconds, and only a report needs one.
  if (conditions.patience != Patience::full) add_defaults(job.env, {{"UCX_HANDLE_ERRORS", "none"}});
  if (conditions.quick_start) add_defaults(job.env, quick_start_settings(platform().traits));
  return job;
}

void Runner::add_worker(Job& job, const Setup& setup, const fs::path& input) {
  if (!workers_.contains(setup.cflags)) workers_[setup.cflags] = worker_for(mpi_, setup.cflags);
  job.command.insert(job.command.end(),
                     {workers_[setup.cflags], installed_file("libmpirepro-worker.so"), input});
  for (const fs::path& preload : job.preloads)
    job.command.push_back(loadable_name(preload, input.parent_path()));
}

Job Runner::job_for(const Case& c, const Conditions& conditions, const fs::path& folder) {
  const Setup setup = setup_for(c.instruments, c.env);
  Job job = bare_job(c.ranks, c.ranks_per_node, setup, conditions);
  write_file(folder / "case.mpir", print_case(c));
  add_worker(job, setup, folder / "case.mpir");
  job.stall_seconds = stall_seconds(c, seconds_of(conditions.patience, c.ranks));
  job.is_legal = !any_step_has(c, "unsafe");
  return job;
}

Job Runner::job_for(const Program& program, const Conditions& conditions, const fs::path& folder) {
  const Case& c = program.origin;
  Job job = bare_job(c.ranks, c.ranks_per_node, program.setup, conditions);
  const std::string build =
      fmt::format("{}\n{}", fmt::join(program.setup.cflags, " "), program.source);
  const fs::path executable = folder / "repro";
  if (compiled_.first == build) {
    write_file(executable, compiled_.second, true);
  } else {
    write_file(folder / "repro.c", program.source);
    mpi_.compile({folder / "repro.c"}, executable, program.setup.cflags);
    compiled_ = {build, read_file(executable)};
  }
  job.command.push_back(executable);
  job.kind = JobKind::reproducer;
  job.stall_seconds = program.seconds;
  job.is_legal = !any_step_has(c, "unsafe");
  return job;
}

Job Runner::job_for(const Command& command, const Conditions& conditions, const fs::path& folder) {
  Job job = bare_job(command.ranks, command.ranks_per_node, command.setup, conditions);
  job.command.insert(job.command.end(), command.words.begin(), command.words.end());
  job.kind = JobKind::command;
  job.stall_seconds = command.stall_seconds * (command.setup.valgrind ? valgrind_slowdown : 1);
  if (!job.timeout) job.timeout = command.seconds;
  job.input = command.input;
  job.on_output = output_reader(command);
  job.env[trace::folder_variable] = command.trace_folder;
  remove_rank_files(command.trace_folder);
  if (command.check) {
    make_folder(folder / checked_traces);
    job.env[trace::folder_variable] = fs::absolute(folder / checked_traces);
    for (const auto& [name, value] : command.check->settings) job.env[name] = value;
  }
  // What Python has printed would else be lost when the job is ended.
  add_defaults(job.env, {{"PYTHONUNBUFFERED", "1"}});
  preload_first(job, loadable_name(watch_preload_for(mpi_), folder));
  return job;
}

std::unique_ptr<RunningJob> Runner::serve(const Case& shell, const Conditions& conditions,
                                          const fs::path& mailbox) {
  const Setup setup = setup_for(shell.instruments, shell.env);
  Job job = bare_job(shell.ranks, 0, setup, conditions);
  add_worker(job, setup, mailbox);
  job.stall_seconds = stall_seconds(shell, 1);
  job.timeout.reset();
  job.stays_here = true;
  job.is_legal = true;  // unless a case says otherwise
  return start(site(), std::move(job), setup, true, mailbox.parent_path());
}

std::unique_ptr<RunningJob> Runner::start(const Site& site, Job job, const Setup& setup,
                                          bool may_yield, const fs::path& folder) {
  const Family& family = *traits().family;
  if (setup.malloc_checks && !mpi_.has_asan && !checking_allocator().empty())
    job.preloads.emplace_back(checking_allocator());
  if (job.kind != JobKind::command)
    job.preloads.push_back(installed_file("libmpirepro-note-files.so"));
  // Ranks that outnumber the cores must sleep while they wait. A small job may share the cores with
  // jobs that were started ahead of need; a large one never does.
  constexpr int most_ranks_in_company = 8;
  const bool is_crowded = site.is_crowded(
      job, job.has_company && job.ranks <= most_ranks_in_company ? dispatcher_->jobs : 1);
  // Open MPI's mpiexec tells crowded ranks to sleep, but srun does not, and neither knows of our
  // other jobs.
  const bool must_set_yield =
      family.launcher_sets_yield ? site.is_remote() || job.has_company : may_yield;
  if (is_crowded && must_set_yield) {
    add_defaults(job.env, family.yield_settings);
    if (family.needs_yield_preload) job.preloads.push_back(installed_file("libmpirepro-yield.so"));
  }
  if (is_crowded || job.has_company) add_defaults(job.env, family.crowding_settings);
  Launcher launcher = site.launcher(job, mpi_.launcher);
  launcher.env = launcher_defaults();
  launcher.env.merge(mpi_.program_env());
  if (job.has_company) launcher.env.insert(family.unbound.begin(), family.unbound.end());
  // A default of ours gives way to the user's value, unless that is withheld.
  launcher.unset = job.launcher_unset;
  std::erase_if(launcher.env, [&](const auto& entry) {
    const bool is_withheld = std::erase(launcher.unset, entry.first) > 0;
    return !is_withheld && !environment_value(entry.first.c_str()).empty();
  });
  for (const auto& [name, value] : job.launcher_env) launcher.env[name] = value;
  return std::make_unique<RunningJob>(launcher, std::move(job), folder);
}

}  // namespace mpirepro
