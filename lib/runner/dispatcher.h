// Gets verdicts: from the journal, from a launch that was started ahead of need, or from a new one.
// They come in the order in which they are asked for, whichever launch ends first.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "launch/launch.h"
#include "launch/site.h"
#include "runner/journal.h"
#include "support/workspace.h"

namespace mpirepro {

struct Order {
  std::string key;  ///< stands for all that the verdict depends on
  int ranks = 1;
  /// In a new folder. Throws std::runtime_error if something that the job needs is missing.
  std::function<std::unique_ptr<RunningJob>(const fs::path&)> start;
};

struct Spending {
  int launches = 0;  ///< whose verdict was asked for
  int replayed = 0;  ///< of those, the ones that the journal answered
  int inconclusive = 0;
  int cancelled = 0;  ///< started ahead of need, and then not needed
  int lost = 0;       ///< to the infrastructure
  double rank_seconds = 0;
};

struct BudgetSpent : Interrupted {};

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

  void keep_journal(const fs::path& path, const std::string& input) {
    journal_.emplace(path, input);
  }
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
  void poll();
  void retire(std::list<Flight>::iterator flight);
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
