#include "fuzz/crew.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "fuzz/engine.h"
#include "support/text.h"

namespace mpirepro::fuzz {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Statistics, executions, seconds_in_triage, seconds, functions,
                                   functions_watched, features, dismissed, inconclusive, ranks)

namespace {

using nlohmann::json;

constexpr int campaign_format = 1;

/// What is known of one library would hide the bugs of another, so a folder serves one.
Descriptor claim(const Folders& folders, Runner& runner) {
  Arguments preloads;
  for (const fs::path& preload : runner.settings().preloads) preloads.push_back(preload.filename());
  const Document identity = {
      {"format", campaign_format}, {"mpi", runner.traits().version}, {"preloads", preloads}};
  const fs::path path = folders.root / "fuzz.json";
  make_folder(folders.root);
  if (!fs::exists(path)) write_document(path, identity);
  Descriptor lock(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!take_lock(lock))
    throw std::runtime_error(
        fmt::format("another fuzz is at work in {}; use --jobs instead", folders.root.string()));
  sweep_leftovers(folders.root);
  const Document found = read_document(path, campaign_format);
  if (found.value("mpi", Document()) != identity["mpi"] ||
      found.value("preloads", Document()) != identity["preloads"]) {
    throw std::invalid_argument(
        fmt::format("{} holds the findings of another MPI or preload; give another --out, and copy "
                    "corpus into it to go on from there",
                    folders.root.string()));
  }
  for (const fs::path& folder :
       {folders.corpus, folders.findings, folders.pending, folders.unproven})
    make_folder(folder);
  return lock;
}

/// The whole life of a job's process. It reports in lines of JSON.
[[noreturn]] void work(Runner& runner, const Plan& plan, const Descriptor& pipe) {
  std::optional<Campaign> campaign;
  Stopwatch since_report;
  const auto report = [&](json message) {
    if (campaign) message["statistics"] = campaign->statistics();
    const std::string line = message.dump(-1, ' ', false, json::error_handler_t::replace) + "\n";
    [[maybe_unused]] const auto written = ::write(pipe.get(), line.data(), line.size());
    since_report = {};
  };
  const auto leave = [&](const std::exception_ptr& error) {
    try {
      std::rethrow_exception(error);
    } catch (const Interrupted&) {
      report(json::object());
    } catch (const std::invalid_argument& cause) {
      report({{"refusal", cause.what()}});
    } catch (const std::exception& cause) {
      report({{"error", cause.what()}});
    }
    campaign.reset();
    runner.dispatcher().end_launches();
    ::_exit(0);
  };
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);

  ::dup2(Descriptor(::open("/dev/null", O_WRONLY)).get(), STDERR_FILENO);  // libFuzzer's chatter
  try {
    campaign.emplace(runner, plan,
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
        if (since_report.seconds() > 0.2) report({{"doing", ""}});
      },
      leave);
}

/// A job, as the command sees it.
class Member {
 public:
  Member(Runner& runner, const Plan& plan) {
    std::array<int, 2> ends = {};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
      throw std::system_error(errno, std::generic_category(), "pipe");
    pipe_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    pid_ = ::fork();
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (pid_ == 0) work(runner, plan, theirs);
  }
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member() {
    ask_to_stop();
    pipe_ = Descriptor();
    ::waitpid(pid_, nullptr, 0);
  }

  void ask_to_stop() const { ::kill(pid_, SIGTERM); }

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
      const json message = json::parse(unread_.substr(0, end));
      if (message.contains("refusal"))
        throw std::invalid_argument(message["refusal"].get<std::string>());
      if (message.contains("error")) throw std::runtime_error(message["error"].get<std::string>());
      if (message.contains("note")) watcher.note(message["note"]);
      doing = message.value("doing", doing);
      statistics = message.value("statistics", statistics);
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

Result sum_up(const std::list<Member>& crew, double seconds) {
  Result result{.seconds = seconds};
  Statistics& total = result.total;
  for (const Member& member : crew) {
    const Statistics& own = member.statistics;
    total.executions += own.executions;
    total.seconds_in_triage += own.seconds_in_triage;
    total.ranks = std::max(total.ranks, own.ranks);
    total.dismissed += own.dismissed;
    total.inconclusive += own.inconclusive;
    // Jobs share their corpus, so they cover much the same.
    total.functions = std::max(total.functions, own.functions);
    total.functions_watched = std::max(total.functions_watched, own.functions_watched);
    total.features = std::max(total.features, own.features);
    if (own.executions > 0)
      result.rate += static_cast<double>(own.executions) / (own.seconds - own.seconds_in_triage);
    if (!member.doing.empty()) result.doing = member.doing;
  }
  return result;
}

}  // namespace

Result run_crew(Runner& runner, const Plan& plan, int jobs, double seconds,
                const Watcher& watcher) {
  const Stopwatch clock;
  if (!has_engine()) {
    throw std::runtime_error(
        "this mpirepro was built without libFuzzer; install clang and its runtime (apt-get install "
        "clang libclang-rt-dev), then configure and build again");
  }
  const Descriptor lock = claim(plan.folders, runner);
  runner.start_quickly(true);
  runner.dispatcher().workspace();  // made here, so that it is also removed here
  std::list<Member> crew;
  for (Plan own = plan; own.job < jobs; ++own.job, ++own.seed) crew.emplace_back(runner, own);
  while (clock.seconds() < seconds && !was_interrupted()) {
    for (Member& member : crew) {
      if (!member.listen(200 / jobs + 1, watcher) && !was_interrupted())
        throw std::runtime_error("a fuzzing job has died; what it found so far is saved");
    }
    watcher.progress(sum_up(crew, clock.seconds()));
  }
  for (const Member& member : crew) member.ask_to_stop();
  for (Member& member : crew) {
    while (member.listen(1000, watcher)) continue;
  }
  Result result = sum_up(crew, clock.seconds());
  result.interrupted = was_interrupted();
  return result;
}

}  // namespace mpirepro::fuzz
