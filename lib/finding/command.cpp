#include "finding/command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <regex>

#include "exec/code.h"
#include "finding/folder.h"
#include "finding/report.h"
#include "finding/script.h"
#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::string placeholder(const Range& range) { return "{" + range.name + "}"; }

void check_ranges(const Command& pattern, const std::vector<Range>& ranges) {
  std::string text = fmt::format("{}", fmt::join(pattern.words, "\n"));
  for (const auto& [name, value] : pattern.setup.env) text += "\n" + value;
  std::set<std::string> names;
  for (const Range& range : ranges) {
    if (!names.insert(range.name).second)
      throw std::invalid_argument(fmt::format("--param {} is given twice", range.name));
    if (!includes(text, placeholder(range))) {
      throw std::invalid_argument(fmt::format(
          "--param {}: neither the command nor an --env holds {}", range.name, placeholder(range)));
    }
  }
}

Command filled(Command command, const std::vector<Range>& ranges, const Scale& scale) {
  command.ranks = scale.ranks;
  command.ranks_per_node = scale.ranks_per_node;
  for (std::size_t k = 0; k < ranges.size(); ++k) {
    const auto fill = [&](std::string& text) {
      text = replace_all(text, placeholder(ranges[k]), std::to_string(scale.values[k]));
    };
    std::for_each(command.words.begin(), command.words.end(), fill);
    for (auto& [name, value] : command.setup.env) fill(value);
  }
  return command;
}

std::string text_of_input(const Command& pattern, const std::vector<Range>& ranges) {
  std::string text = identity_of(pattern) + fs::current_path().string();
  for (const Range& range : ranges)
    text += fmt::format("\n{}={}..{}", range.name, range.high, range.low);
  return text;
}

Document named_values(const std::vector<Range>& ranges, const Scale& scale) {
  Document values = Document::object();
  for (std::size_t k = 0; k < ranges.size(); ++k) values[ranges[k].name] = scale.values[k];
  return values;
}

class CommandShrink {
 public:
  CommandShrink(Runner& runner, const Command& pattern, const std::vector<Range>& ranges,
                const fs::path& folder, const Observer& observer)
      : runner_(runner),
        ranges_(ranges),
        observer_(observer),
        path_(folder),
        folder_(
            runner, folder, text_of_input(pattern, ranges),
            [&] {
              std::string text = text_of_input(pattern, ranges);
              for (const fs::path& file : programs_in(pattern)) text += digest(read_file(file));
              return text;
            },
            observer),
        pattern_(runner.placed(pattern)) {
    pattern_.code = code_of(pattern_);
  }

  CommandInvestigation run(const Effort& effort) {
    const bool has_finding = fs::exists(path_ / "finding.json");
    const Document earlier = has_finding ? read_finding(path_) : Document();
    if (!effort.known_failure && folder_.journal().has_earlier_launches() &&
        !(has_finding && still_fails(earlier)))
      folder_.journal().start_over();
    // A finished finding stays until the next one is finished too.
    writes_each_best_ = !has_finding || !earlier.value("complete", true);

    ShrunkScale& shrunk = found_.shrunk = search(effort.attempts, effort.known_failure);
    runner_.expect({});
    if (!shrunk.original.failed()) {
      folder_.abandon(shrunk.original);
      return found_;
    }
    try {
      observer_.status("trying it without each setting");
      observer_.enter(Stage::surveying, 10);
      const Witness witness{{command_at(shrunk.best, &shrunk.original)},
                            {.failure = shrunk.estimate.shown.failure, .in_same_call = true}};
      const Witnesses witnesses{witness, {}, low_rate_of(shrunk.estimate)};
      if (!shrunk.stopped) find_needs(runner_, witnesses, found_.needs);
    } catch (const BudgetSpent&) {
      shrunk.stopped = true;
    }
    write();
    return found_;
  }

 private:
  [[nodiscard]] Command command_at(const Scale& scale, const Verdict* failure) const {
    Command command = filled(pattern_, ranges_, scale);
    // A smaller run that takes far longer than the original is stuck, or is another matter.
    if (failure != nullptr) command.seconds = 30 + 10 * failure->seconds;
    return command;
  }

  /// A program can load code that no digest of ours covers: a plugin, a Python module, a script
  /// that its script runs. So the journal is believed only if its smallest failure shows again.
  bool still_fails(const Document& earlier) {
    observer_.status("checking that the best so far still fails");
    try {
      Scale scale{earlier.at("ranks"), earlier.at("ranks_per_node")};
      for (const Range& range : ranges_)
        scale.values.push_back(earlier.at("params").at(range.name));
      const Estimate before{.trials = earlier.at("trials"), .failures = earlier.at("failures")};
      // An unfinished search has not measured the rate, which may be anything.
      const int trials = earlier.at("complete") == true
                             ? trials_to_trust(low_rate_of(before), sampling::miss_in_claim)
                             : sampling::trials_if_flaky;
      Command command = command_at(scale, nullptr);
      command.seconds = earlier.at("timeout");
      return measure(runner_, {command, {.unjournalled = true}}, {minimal_failure_of(earlier)},
                     until_failure(std::max(trials, sampling::trials_if_dear)))
                 .failures > 0;
    } catch (const Document::exception&) {
      return false;
    }
  }

  ShrunkScale search(int attempts, std::optional<Verdict> known_failure) {
    ParameterInput input{.original = {pattern_.ranks, pattern_.ranks_per_node},
                         .attempts = attempts};
    for (const Range& range : ranges_) {
      input.original.values.push_back(range.high);
      input.lowest.push_back(range.low);
    }
    input.subject_at = [&](const Scale& scale, const Verdict* failure) {
      return command_at(scale, failure);
    };
    Activity phase{""};
    input.on_phase = [&](const Activity& activity) { phase = activity; };
    input.on_best = [&](const Scale& best, const Verdict& verdict) { take_best(best, verdict); };
    WrappedExecutor announcing(runner_, [&](const Subject& subject, const Conditions& conditions) {
      // The search begins with a launch of the original.
      if (const auto known = std::exchange(known_failure, std::nullopt)) return *known;
      if (observer_.monitor != nullptr) observer_.monitor->now.ranks = ranks_of(subject);
      observer_.status(fmt::format("launch {}: {} ({})", runner_.spent().launches + 1, phase.name,
                                   counted(ranks_of(subject), "rank")));
      observer_.enter(stage_of(phase), 30 + 30 * static_cast<int>(ranges_.size()));
      return runner_.run(subject, conditions);
    });
    return shrink_parameters(announcing, input);
  }

  void take_best(const Scale& best, const Verdict& verdict) {
    descent_.push_back({{"launch", runner_.spent().launches},
                        {"ranks", best.ranks},
                        {"params", named_values(ranges_, best)}});
    found_.command = filled(pattern_, ranges_, best);
    // The instruments' own variables are no settings of the user's.
    Variables given = found_.command.setup.env;
    std::erase_if(
        given, [&](const auto& entry) { return !runner_.options().given.contains(entry.first); });
    found_.needs = untried_needs(given, runner_.platform());
    observer_.note(fmt::format("{}, {}: {}", counted(best.ranks, "rank"),
                               shell_words(found_.command.words), verdict.failure.signature()));
    if (observer_.monitor != nullptr) {
      observer_.monitor->now.best_ranks = best.ranks;
      observer_.monitor->now.best_steps = 0;
      observer_.monitor->now.signature = verdict.failure.signature();
    }
    // The program itself has just failed so, which is all the proof that it needs.
    const Verdict original = found_.shrunk.original.failed() ? found_.shrunk.original : verdict;
    found_.shrunk = {original, best, {.trials = 1, .failures = 1, .shown = verdict}, true};
    if (writes_each_best_) write();
  }

  void write() {
    const Uninterrupted finishing;
    const Platform& platform = runner_.platform();
    const ShrunkScale& shrunk = found_.shrunk;
    const Command& command = found_.command;
    const Verdict& shown = shrunk.estimate.shown;
    Recipe recipe = recipe_for(platform, command.ranks, command.ranks_per_node, command.setup,
                               platform.timeout.value_or(60 + 10 * shown.seconds));
    recipe.command = command.words;
    recipe.fails_with = command.fails_with;
    recipe.needs_watching = command.check && shown.failure.is<symptom::WrongData>();
    recipe.folder = fs::current_path();
    if (std::error_code ignored; fs::is_regular_file("/dev/stdin", ignored))
      recipe.input = fs::canonical("/dev/stdin", ignored);
    Document summary = summary_of({shown.failure, shown.failure, shrunk.original.failure,
                                   blame_for_command, shrunk.estimate, !shrunk.stopped},
                                  recipe, found_.needs, runner_);
    summary.update({{"steps", 0},
                    {"command", recipe.command},
                    {"params", descent_.back().at("params")},
                    {"descent", descent_}});
    found_.json = text_of(summary);
    folder_.files.write("run.sh", run_script(recipe, platform.mpi), true);
    folder_.files.write(
        "report.md", write_command_report(shrunk, pattern_.ranks, found_.needs, recipe, platform));
    folder_.files.write("finding.json", found_.json);
  }

  Runner& runner_;
  const std::vector<Range>& ranges_;
  const Observer& observer_;
  fs::path path_;
  ShrinkFolder folder_;
  Command pattern_;
  bool writes_each_best_ = true;
  CommandInvestigation found_;
  Document descent_ = Document::array();
};

}  // namespace

Range parse_range(const std::string& text) {
  static const std::regex form =
      pattern_of(R"(([A-Za-z_][\w-]{0,99})=(-?\d{1,18})\.\.(-?\d{1,18}))");
  std::smatch match;
  if (text.size() > 200 || !std::regex_match(text, match, form))
    throw std::invalid_argument(
        fmt::format("--param {}: write NAME=HIGH..LOW, with integers of at most 18 digits", text));
  Range range{match[1], std::stoll(match[2]), std::stoll(match[3])};
  if (range.high < range.low) {
    throw std::invalid_argument(
        fmt::format("--param {}: the value that fails comes first, and is the higher: {}={}..{}",
                    text, range.name, range.low, range.high));
  }
  return range;
}

CommandInvestigation investigate(Runner& runner, const Command& pattern,
                                 const std::vector<Range>& ranges, const fs::path& folder,
                                 const Effort& effort, const Observer& observer) {
  check_ranges(pattern, ranges);
  output_reader(pattern);  // refuses a bad expression before there is a folder
  const BudgetKeeper budget(runner.dispatcher(), effort.budget);
  return CommandShrink(runner, pattern, ranges, folder, observer).run(effort);
}

}  // namespace mpirepro
