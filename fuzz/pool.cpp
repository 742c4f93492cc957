#include "fuzz/pool.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "case/text.h"
#include "exec/sessions.h"
#include "fuzz/engine.h"
#include "fuzz/history.h"
#include "fuzz/overview.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

/// The fuzzer shares memory with its ranks, so from a login node it becomes a step itself.
[[noreturn]] void move_to_a_node() {
  if (!environment_value("SLURM_STEP_ID").empty())
    throw std::runtime_error("this machine is not a node of the allocation; use --launcher local");
  Arguments words = {"srun", "--nodes=1", "--ntasks=1", "--overlap", "--cpu-bind=none",
                     "--mpi=none",
                     // srun would hand its own plugin on to ours.
                     "env", "SLURM_MPI_TYPE=" + environment_value("SLURM_MPI_TYPE"),
                     fs::read_symlink("/proc/self/exe")};
  const Arguments own = split(read_file("/proc/self/cmdline"), std::string_view("\0", 1));
  words.insert(words.end(), own.begin() + 1, own.end());
  become(words);
}

/// An interrupt is how a job is told that its time is up. Any other error is thrown again.
void save_if_interrupted(std::optional<Campaign>& campaign, const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Interrupted&) {
    const Uninterrupted finishing;
    if (campaign) campaign->save();
  }
}

/// The whole life of a job's process. It reports in lines of JSON.
[[noreturn]] void work(Runner& runner, const Plan& plan, const Descriptor& pipe) {
  std::optional<Sessions> search_ranks(std::in_place, runner, plan.coverage);
  std::optional<Sessions> triage_ranks(std::in_place, runner);
  Testbed testbed{runner, *triage_ranks};
  std::optional<Campaign> campaign;
  Stopwatch since_statistics;
  const auto is_report_due = [&] { return since_statistics.seconds() > 0.2; };
  const auto report = [&](Document message) {
    if (campaign && (is_report_due() || !message.contains("doing"))) {
      message["statistics"] = message_of(campaign->statistics());
      since_statistics = {};
    }
    const std::string line = line_of(message);
    [[maybe_unused]] const auto written = ::write(pipe.get(), line.data(), line.size());
  };
  const auto leave = [&](const std::exception_ptr& error) {
    try {
      save_if_interrupted(campaign, error);
      report(Document::object());
    } catch (const std::invalid_argument& cause) {
      report({{"refusal", cause.what()}});
    } catch (const std::exception& cause) {
      report({{is_our_mistake(cause) ? "mistake" : "error", cause.what()}});
    }
    campaign.reset();
    search_ranks.reset();
    triage_ranks.reset();
    runner.dispatcher().end_launches();
    ::_exit(0);
  };
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);

  ::dup2(Descriptor(::open("/dev/null", O_WRONLY)).get(), STDERR_FILENO);  // libFuzzer's chatter
  try {
    campaign.emplace(*search_ranks, testbed, plan,
                     Observer{[&](const std::string& text) {
                                report({{"note", text}});
                              },
                              [&](const std::string& text) {
                                report({{"doing", text}});
                              }});
  } catch (const std::exception&) {
    leave(std::current_exception());
  }
  drive(
      *campaign, plan,
      [&] {
        if (is_report_due()) report({{"doing", ""}});
      },
      leave);
}

/// A job, as the command sees it.
class FuzzProcess {
 public:
  FuzzProcess(Runner& runner, const Plan& plan) {
    std::array<int, 2> ends = {};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
      throw std::system_error(errno, std::generic_category(), "pipe");
    pipe_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    pid_ = ::fork();
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (pid_ == 0) work(runner, plan, theirs);
  }
  FuzzProcess(const FuzzProcess&) = delete;
  FuzzProcess& operator=(const FuzzProcess&) = delete;
  ~FuzzProcess() {
    ask_to_stop();
    pipe_ = Descriptor();
    ::waitpid(pid_, nullptr, 0);
  }

  void ask_to_stop() const { ::kill(pid_, SIGTERM); }

  /// Leaves the process for the destructor to collect, so that its id stays ours until then.
  [[nodiscard]] std::string cause_of_death() const {
    siginfo_t end = {};
    ::waitid(P_PID, static_cast<id_t>(pid_), &end, WEXITED | WNOWAIT);
    return fmt::format("{} {}", end.si_code == CLD_EXITED ? "exit status" : "signal",
                       end.si_status);
  }

  /// False once the job has ended. Throws what the job threw.
  bool listen(int milliseconds, const Watcher& watcher) {
    pollfd ready = {pipe_.get(), POLLIN, 0};
    if (::poll(&ready, 1, milliseconds) <= 0) return true;
    std::array<char, 1 << 16> buffer;
    const ssize_t size = ::read(pipe_.get(), buffer.data(), buffer.size());
    if (size <= 0) return false;
    unread_.append(buffer.data(), static_cast<std::size_t>(size));
    for (std::size_t end = 0; (end = unread_.find('\n')) != std::string::npos;
         unread_.erase(0, end + 1)) {
      const Document message = parse_document(unread_.substr(0, end));
      if (message.contains("refusal"))
        throw std::invalid_argument(message["refusal"].get<std::string>());
      if (message.contains("error")) throw std::runtime_error(message["error"].get<std::string>());
      if (message.contains("mistake"))
        throw std::logic_error(message["mistake"].get<std::string>());
      if (message.contains("note")) watcher.note(message["note"]);
      doing = message.value("doing", doing);
      if (message.contains("statistics")) statistics = statistics_from(message["statistics"]);
    }
    return true;
  }

  Statistics statistics;
  std::string doing;

 private:
  pid_t pid_;
  Descriptor pipe_;
  std::string unread_;
};

Result sum_up(const std::list<FuzzProcess>& pool, const Folders& folders, double seconds) {
  Result result{.seconds = seconds, .findings = findings_in(folders.findings)};
  for (const FuzzProcess& process : pool) {
    const Statistics& own = process.statistics;
    result.total += own;
    if (own.executions > 0)
      result.rate += static_cast<double>(own.executions) / (own.seconds - own.seconds_in_triage);
    if (!process.doing.empty()) result.doing = process.doing;
  }
  return result;
}

/// The engine hands over a file's text without its name, so a job could not say which is wrong.
void name_unreadable_cases(const fs::path& corpus, const Watcher& watcher) {
  for (const fs::path& file : files_in(corpus, ".mpir")) {
    try {
      parse_case(read_file(file), file);
    } catch (const CaseError& error) {
      watcher.note(fmt::format("left out of the corpus: {}", error.what()));
    }
  }
}

bool try_write_page(const Folders& folders, const Document& overview, const Watcher& watcher) {
  try {
    write_overview_page(folders, overview);
    return true;
  } catch (const NotOurs&) {
    watcher.note(fmt::format("{} is not as mpirepro wrote it, and stays as it is",
                             folders.overview.string()));
    return false;
  }
}

}  // namespace

Outcome Result::outcome() const {
  if (interrupted) return Outcome::inconclusive;
  if (!findings.empty() || !pending.empty()) return Outcome::fail;
  const bool is_in_doubt = total.executions == 0 || total.unreplayed > 0 || !unproven.empty();
  return is_in_doubt ? Outcome::inconclusive : Outcome::pass;
}

Result run_pool(Runner& runner, Plan plan, const Watcher& watcher) {
  if (!has_engine()) {
    throw std::runtime_error(
        "this mpirepro was built without libFuzzer; install clang and its runtime (apt-get install "
        "clang libclang-rt-dev), then configure and build again");
  }
  if (const Site& site = runner.options().site;
      !site.allocation().nodes.empty() && site.own_node().empty())
    move_to_a_node();
  // Valgrind runs a translation of the code, which a breakpoint does not reach.
  if (plan.base.instruments.under == Under::valgrind && std::exchange(plan.coverage, false))
    watcher.note("there is no coverage under valgrind");
  const Descriptor lock = claim(plan.folders, runner.platform());
  HistoryWriter history(plan.folders);
  recheck(plan.folders, runner, watcher.note);
  name_unreadable_cases(plan.folders.corpus, watcher);
  runner.dispatcher().end_launches();  // a forked process must not inherit one
  const Stopwatch clock;
  runner.dispatcher().workspace();  // made here, so that it is also removed here
  std::list<FuzzProcess> pool;
  for (Plan own = plan; own.job < plan.jobs; ++own.job, ++own.seed) pool.emplace_back(runner, own);
  while (clock.seconds() < plan.seconds && !was_interrupted()) {
    for (FuzzProcess& process : pool) {
      if (!process.listen(200 / plan.jobs + 1, watcher) && !was_interrupted())
        throw std::runtime_error(
            fmt::format("a fuzzing job has died ({}); what it found so far is saved",
                        process.cause_of_death()));
    }
    const Result now = sum_up(pool, plan.folders, clock.seconds());
    history.note(now.seconds, now.total, now.findings.size());
    watcher.progress(now);
  }
  for (const FuzzProcess& process : pool) process.ask_to_stop();
  for (FuzzProcess& process : pool) {
    while (process.listen(1000, watcher)) continue;
  }
  Result result = sum_up(pool, plan.folders, clock.seconds());
  result.interrupted = was_interrupted();
  result.pending = files_in(plan.folders.pending, ".mpir");
  result.unproven = files_in(plan.folders.unproven, ".mpir");
  const Uninterrupted finishing;
  history.finish(result.seconds, result.total, result.findings.size());
  result.overview = overview_of(plan.folders);
  result.findings.clear();
  for (const Document& finding : result.overview["findings"])
    result.findings.push_back(plan.folders.findings / finding["name"].get<std::string>());
  result.has_page = try_write_page(plan.folders, result.overview, watcher);
  return result;
}

}  // namespace mpirepro::fuzz
