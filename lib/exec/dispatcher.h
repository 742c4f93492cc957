// Gets verdicts: from the journal, from a launch that was started ahead of need, or from a new one.
// They come in the order in which they are asked for, whichever launch ends first.
//
// The caller says which orders it expects to fetch. The dispatcher keeps up to `jobs` of those
// running, in that order, and cancels any that a new list no longer holds. A launch that is running
// is a `Flight`.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "exec/executor.h"
#include "exec/journal.h"
#include "launch/launch.h"
#include "launch/site.h"
#include "support/workspace.h"

namespace mpirepro {

struct Order {
  std::string key;  ///< stands for all that the verdict depends on
  int ranks = 1;
  /// Starts the job in a new folder. Throws std::runtime_error if something that the job needs is
  /// missing.
  std::function<std::unique_ptr<RunningJob>(const fs::path&)> start;
  bool is_journalled = true;
  /// If set, has the last word on the verdict, from what the ended job has left in its folder.
  std::function<Verdict(const fs::path&, const Verdict&)> review = {};
};

class Dispatcher {
 public:
  /// At most `jobs` launches run at once, and those ahead of need on at most `most_ranks` in all.
  Dispatcher(Site site_, int jobs_, int most_ranks)
      : site(std::move(site_)), jobs(jobs_), most_ranks_(most_ranks) {}

  /// A launch that the infrastructure loses is tried again. Throws Interrupted and BudgetSpent.
  Verdict fetch(const Order& order);
  /// What will probably be fetched next, in order. Launches that are not among them are cancelled.
  void anticipate(std::vector<Order> orders);
  void end_launches();
  /// Also removes the workspace.
  void settle();

  Journal& keep_journal(const fs::path& path, const Journal::Input& input) {
    return journal_.emplace(path, input);
  }
  [[nodiscard]] bool has_journal() const { return journal_.has_value(); }
  /// Where launches have their folders.
  const fs::path& workspace();
  [[nodiscard]] const Spending& spent() const { return spent_; }
  /// With what the running launches have used so far.
  [[nodiscard]] double rank_seconds() const;

  Site site;
  const int jobs;
  fs::path work_folder;    ///< holds the workspace; every node must see it
  fs::path marker_folder;  ///< as in Job
  bool markers_lost = false;
  std::function<void()> while_waiting;
  std::function<bool()> is_over_budget;

 private:
  struct Flight {
    Flight(Order order_, const fs::path& parent) : order(std::move(order_)), folder(parent) {}
    Order order;
    ScratchFolder folder;
    std::unique_ptr<RunningJob> job;
    Stopwatch clock;
    std::optional<Verdict> verdict;
  };

  Verdict await(const Order& order);
  void start_wanted();
  /// Judges the launches that are over, and moves their verdicts to `ready_`.
  void poll();
  /// Counts what the launch has cost, and moves it to `ending_` until its processes are gone.
  void retire(std::list<Flight>::iterator flight);
  /// How many verdicts for this key can be had without another launch.
  [[nodiscard]] std::size_t known(const std::string& key) const;

  int most_ranks_;
  std::optional<Journal> journal_;
  std::optional<Workspace> workspace_;
  std::vector<Order> wanted_;
  std::map<std::string, std::deque<Verdict>> ready_;
  std::list<Flight> flights_, ending_;
  Spending spent_;
};

}  // namespace mpirepro
