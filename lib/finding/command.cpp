#include "finding/command.h"

#include <fmt/format.h>

#include <cmath>
#include <regex>

#include "finding/folder.h"
#include "finding/report.h"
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

Command filled(Command command, const std::vector<Range>& ranges, const Setting& setting) {
  command.ranks = setting.ranks;
  command.ranks_per_node = setting.ranks_per_node;
  for (std::size_t k = 0; k < ranges.size(); ++k) {
    const auto fill = [&](std::string& text) {
      text = replace_all(text, placeholder(ranges[k]), std::to_string(setting.values[k]));
    };
    std::for_each(command.words.begin(), command.words.end(), fill);
    for (auto& [name, value] : command.setup.env) fill(value);
  }
  return command;
}

/// With the content of the program and its scripts. Other files among its arguments may be its
/// output.
std::string identity_of(const Command& pattern, const std::vector<Range>& ranges) {
  std::string text = pattern.identity() + fs::current_path().string();
  for (const Range& range : ranges)
    text += fmt::format("\n{}={}..{}", range.name, range.high, range.low);
  for (const std::string& word : pattern.words) {
    std::error_code error;
    const fs::path path =
        &word == pattern.words.data() ? find_program(word).value_or("") : fs::path(word);
    if (fs::is_regular_file(path, error) &&
        (path.extension() == ".py" || path.extension() == ".sh" ||
         find_program(fs::absolute(path))))
      text += digest(read_file(path));
  }
  return text;
}

Document named_values(const std::vector<Range>& ranges, const Setting& setting) {
  Document values = Document::object();
  for (std::size_t k = 0; k < ranges.size(); ++k) values[ranges[k].name] = setting.values[k];
  return values;
}

std::string write_command_finding(const fs::path& folder, const Command& pattern,
                                  const CommandInvestigation& found, const Document& descent,
                                  Runner& runner) {
  const ShrunkSetting& shrunk = found.shrunk;
  Recipe recipe =
      recipe_for(runner, found.command.ranks, found.command.ranks_per_node, found.command.setup,
                 runner.settings().timeout.value_or(60 + 10 * shrunk.verdict.seconds));
  recipe.command = found.command.words;
  recipe.fails_with = pattern.fails_with;
  recipe.folder = fs::current_path();
  // Whose fault it is cannot be told from outside the program.
  Document summary =
      summary_of(shrunk.verdict.signature, shrunk.original.signature, "disputed", recipe, runner);
  summary.update({{"steps", 0},
                  {"command", recipe.command},
                  {"params", descent.back().at("params")},
                  {"failures", shrunk.failures},
                  {"trials", shrunk.trials},
                  {"complete", !shrunk.stopped},
                  {"descent", descent}});
  write_file(folder / "run.sh", run_script(recipe, runner.mpi()), true);
  write_file(folder / "report.md", write_command_report(shrunk, pattern.ranks, recipe, runner));
  write_document(folder / "finding.json", summary);
  return text_of(summary);
}

}  // namespace

Range parse_range(const std::string& text) {
  static const std::regex form(R"(([A-Za-z_][\w-]{0,99})=(-?\d{1,18})\.\.(-?\d{1,18}))");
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
  Dispatcher& dispatcher = runner.dispatcher();
  const Purse purse(dispatcher, effort.budget);
  ShrinkFolder claimed(runner, folder, identity_of(pattern, ranges), observer);
  ParameterInput input{{pattern.ranks, pattern.ranks_per_node > 0
                                           ? pattern.ranks_per_node
                                           : dispatcher.site.spread(pattern.ranks)}};
  for (const Range& range : ranges) {
    input.original.values.push_back(range.high);
    input.lowest.push_back(range.low);
  }
  const auto order = [&](const Setting& setting, const Verdict* failure) {
    Command command = filled(pattern, ranges, setting);
    // A smaller run that takes far longer than the original is stuck, or is another matter.
    if (failure != nullptr) command.seconds = 30 + 10 * failure->seconds;
    return runner.order(command);
  };
  Activity phase{""};
  input.attempts = effort.attempts;
  input.on_phase = [&](const Activity& activity) { phase = activity; };
  input.run = [&](const Setting& setting, const Verdict* failure) {
    if (observer.monitor != nullptr) observer.monitor->now.ranks = setting.ranks;
    observer.status(fmt::format("launch {}: {} ({})", runner.spent().launches + 1, phase.name,
                                counted(setting.ranks, "rank")));
    observer.enter(stage_of(phase), 30 + 30 * static_cast<int>(ranges.size()));
    try {
      return dispatcher.fetch(order(setting, failure));
    } catch (const BudgetSpent&) {
      if (failure == nullptr) throw;
      throw StopSearch();
    }
  };
  input.foresee = [&](const std::vector<Setting>& settings, const Verdict& failure) {
    std::vector<Order> orders;
    orders.reserve(settings.size());
    for (const Setting& setting : settings) orders.push_back(order(setting, &failure));
    dispatcher.anticipate(std::move(orders));
  };
  Document descent = Document::array();
  CommandInvestigation found;
  const bool finished_before =
      fs::exists(folder / "finding.json") && read_finding(folder).value("complete", true);
  input.on_best = [&](const Setting& best, const Verdict& verdict) {
    descent.push_back({{"launch", runner.spent().launches},
                       {"ranks", best.ranks},
                       {"params", named_values(ranges, best)}});
    found.command = filled(pattern, ranges, best);
    observer.note(fmt::format("{}, {}: {}", counted(best.ranks, "rank"),
                              shell_words(found.command.words), verdict.signature.text()));
    if (observer.monitor != nullptr) {
      observer.monitor->now.best_ranks = best.ranks;
      observer.monitor->now.best_steps = 0;
      observer.monitor->now.signature = verdict.signature.text();
    }
    // The program itself has just failed so, which is all the proof that it needs.
    found.shrunk = {found.shrunk.original.failed() ? found.shrunk.original : verdict,
                    best,
                    verdict,
                    1,
                    1,
                    true};
    if (!finished_before) write_command_finding(folder, pattern, found, descent, runner);
  };
  found.shrunk = shrink_parameters(input);
  dispatcher.anticipate({});
  if (!found.shrunk.original.failed()) claimed.abandon(found.shrunk.original);
  const Uninterrupted finishing;
  if (found.shrunk.original.failed())
    found.json = write_command_finding(folder, pattern, found, descent, runner);
  return found;
}

}  // namespace mpirepro
