#include "runner/sessions.h"

#include <fcntl.h>

#include "case/text.h"

namespace mpirepro {

/// One job of long-lived ranks.
class Session {
 public:
  /// `shell` is a case without steps, with the settings that must be given at launch.
  Session(Runner& runner, Case shell_, bool preloads_)
      : shell(std::move(shell_)),
        preloads(preloads_),
        quick(runner.starts_quickly()),
        runner_(runner) {}

  Verdict start(const Coverage& coverage) {
    job_.reset();
    history.clear();
    folder_.emplace(runner_.dispatcher().workspace());
    const fs::path path = folder_->path() / ("cases" + std::string(mailbox_suffix));
    write_file(path, "");
    fs::resize_file(path, sizeof(Mailbox));
    file_.emplace(path, sizeof(Mailbox));
    mailbox().wants_coverage = coverage.wanted;
    std::copy(coverage.covered.begin(), coverage.covered.end(), mailbox().covered.begin());
    collected_ = 0;
    has_written_ = false;
    try {
      job_ = runner_.serve(shell, preloads, path);
    } catch (const Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      return {.detail = error.what()};
    }
    Verdict verdict = await([&] { job_->set_patience(stall_seconds(shell, 30)); });

    if (verdict.failed()) return {.detail = "ranks failed before any case: " + verdict.summary()};
    return verdict;
  }

  Verdict run(const Case& c, const Traits::Writes& writes) {
    Mailbox& box = mailbox();
    const std::string& text = history.emplace_back(print_case(c));
    if (text.size() > box.text.size() || writes.values.size() > box.settings.size())
      return runner_.run(c, {preloads, true});
    box.on_duplicate = writes.on_duplicate;
    box.setting_count = 0;
    for (const auto& [name, value] : writes.values) {
      Mailbox::Setting& setting = box.settings.at(box.setting_count++);
      setting.name.set(name);
      setting.value = value;
    }
    // Open MPI loads all its plugins at the first use of MPI_T, which must not pass for a hang.
    if (!writes.values.empty() && !std::exchange(has_written_, true)) {
      if (Verdict verdict = run_text(print_case(shell), shell, 30); !verdict.passed())
        return verdict;
    }
    return run_text(text, c, 0.15 + 0.025 * c.ranks);
  }

  Verdict close() {
    mailbox().closing = true;
    job_->set_patience(stall_seconds(shell, shell.ranks + 2));
    post();
    while (!job_->look(0.05)) continue;
    return end();
  }

  void collect(Coverage& coverage) {
    const Mailbox& box = mailbox();
    coverage.watched = std::max(coverage.watched, box.watched_functions.load());
    while (collected_ < box.reached_count) {
      const std::uint16_t slot = box.reached.at(collected_++);
      if (coverage.covered[slot]) continue;
      coverage.covered[slot] = true;
      coverage.fresh.push_back(slot);
      ++coverage.count;
    }
  }

  [[nodiscard]] bool is_alive() const { return job_ != nullptr; }

  const Case shell;
  const bool preloads, quick;
  std::vector<std::string> history;

 private:
  Mailbox& mailbox() { return *static_cast<Mailbox*>(file_->data()); }

  void post() {
    mailbox().done = 0;
    mailbox().failed = 0;
    ++mailbox().posted;
    announce_change(mailbox().posted);
  }

  Verdict run_text(const std::string& text, const Case& c, double patience) {
    mailbox().length = static_cast<std::uint32_t>(text.copy(mailbox().text.data(), text.size()));
    post();
    return await([&] { job_->set_patience(stall_seconds(c, patience)); });
  }

  Verdict await(const std::function<void()>& when_slow) {
    const Stopwatch clock;
    const auto ranks = static_cast<std::uint32_t>(shell.ranks);
    for (int looks = 0;; ++looks) {
      if (const std::uint32_t done = mailbox().done; done != ranks)
        await_change(mailbox().done, done, 10);
      if (mailbox().done == ranks) break;
      if (looks == 1) when_slow();
      if (looks > 0 && job_->look(0)) break;
    }
    Verdict verdict = mailbox().done != ranks ? end()
                      : mailbox().failed > 0  ? judge(job_->evidence())
                                              : Verdict{Outcome::pass};
    verdict.seconds = clock.seconds();
    return verdict;
  }

  Verdict end() { return judge(std::exchange(job_, nullptr)->end()); }

  Runner& runner_;
  std::optional<ScratchFolder> folder_;
  std::optional<MappedFile> file_;
  std::unique_ptr<RunningJob> job_;
  std::uint32_t collected_ = 0;
  bool has_written_ = false;
};

Sessions::Sessions(Runner& runner) : runner_(runner) {}
Sessions::~Sessions() = default;

Verdict Sessions::run(const Case& c, Manner manner) {
  constexpr int most_idle_ranks = 24;
  constexpr std::size_t longest_history = 20'000;
  throw_if_interrupted();
  Case shell{c.ranks, c.ranks_per_node, c.env, c.instruments};
  const Traits::Writes writes = runner_.traits().take_writes(shell.env);
  const auto found = std::find_if(pool_.begin(), pool_.end(), [&](const Session& s) {
    return s.shell == shell && s.preloads == manner.preloads && s.quick == runner_.starts_quickly();
  });
  if (found == pool_.end()) {
    int idle = 0;
    pool_.remove_if([&](const Session& s) {
      return !s.is_alive() || (idle += s.shell.ranks) > most_idle_ranks;
    });
    pool_.emplace_front(runner_, std::move(shell), manner.preloads);
  } else {
    pool_.splice(pool_.begin(), pool_, found);
  }
  Session& session = pool_.front();
  if (!session.is_alive() || session.history.size() >= longest_history) {
    const Stopwatch clock;
    Verdict started = session.start(coverage);
    ++starts_;
    seconds_starting_ += clock.seconds();
    if (!started.passed()) return started;
  }
  Verdict verdict = session.run(c, writes);
  session.collect(coverage);
  return verdict;
}

const std::vector<std::string>& Sessions::history() const { return pool_.front().history; }

Verdict Sessions::close_last() {
  return pool_.empty() || !pool_.front().is_alive() ? Verdict{Outcome::pass}
                                                    : pool_.front().close();
}

void Sessions::drop_all() { pool_.clear(); }

}  // namespace mpirepro
