#include "verdict/output.h"

#include <algorithm>
#include <regex>

#include "mpi/family.h"
#include "support/pattern.h"
#include "support/text.h"
#include "verdict/stacks.h"

namespace mpirepro {
namespace {

using namespace symptom;

struct Rule {
  std::string_view hint;  ///< is cheap to look for; `pattern` is tried only on lines that hold it
  std::regex pattern;
  /// Gets the whole output, and the part of it from the matching line on.
  std::function<Failure(const std::smatch&, std::string_view output, std::string_view rest)> read;
};

std::string without_numbers(const std::string& title) {
  static const std::regex numbers = pattern_of(R"( ?\b(0x[0-9a-fA-F]+|\d+)\b)");
  // A signal handler's "[host:pid] *** Process received signal" can land on the same line.
  return trim(std::regex_replace(title.substr(0, title.find('[')), numbers, ""));
}

/// The start of a report, in lines that are short enough for a regular expression.
Arguments leading_lines(std::string_view text) {
  constexpr std::size_t most_lines = 200, longest = 400;
  Arguments lines = split(first_lines(text, most_lines), "\n");
  for (std::string& line : lines) line.resize(std::min(line.size(), longest));
  return lines;
}

/// The first group of the first match in the text's leading lines.
std::string first_group(const std::optional<std::regex>& pattern, std::string_view text) {
  for (const std::string& line : pattern ? leading_lines(text) : Arguments()) {
    if (std::smatch match; std::regex_search(line, match, *pattern)) return match[1];
  }
  return "";
}

Failure read_asan(const std::smatch& match, std::string_view, std::string_view rest) {
  // For these ASan has only caught a signal, or cannot place the address.
  static const std::set<std::string> wild = {"SEGV", "BUS",           "FPE",           "ILL",
                                             "ABRT", "unknown-crash", "stack-overflow"};
  return {.symptom = ToolReport{ToolReport::Tool::asan, match[1], !wild.contains(match[1])},
          .title = match[1],
          .frames = frames_in(rest)};
}

Failure read_valgrind(const std::smatch& match, std::string_view, std::string_view rest) {
  return {.symptom =
              ToolReport{ToolReport::Tool::valgrind, match[1], includes(rest, " a block of size ")},
          .title = without_numbers(match[1]),
          .frames = frames_in(rest)};
}

Rule rule_for(const Family& family, const FatalMessage& message) {
  const auto read = [&](const std::smatch& match, std::string_view output, std::string_view rest) {
    const std::string what = match.format(message.what);
    Failure failure;
    switch (message.meaning) {
      case FatalMessage::Meaning::error: failure = mpi_error_from(what); break;
      case FatalMessage::Meaning::assertion:
        failure = {Assertion{what}, "", "assertion in " + what};
        failure.location = match.format(message.location);
        break;
      case FatalMessage::Meaning::abort:
        const std::string code = first_group(family.abort_code, rest);
        failure = {code.empty() ? Abort{} : Abort{std::stoi(code)}, "", "MPI_Abort"};
    }
    failure.call = match.format(message.call);
    if (failure.call.empty()) failure.call = first_group(family.failed_call, output);
    return failure;
  };
  return {message.hint, message.pattern, read};
}

/// The most telling first: a tool names the access, glibc finds its effect, and the library only
/// gives up.
std::vector<Rule> make_rules(bool of_reproducer) {
  const std::regex glibc = pattern_of(
      R"(^((?:malloc|free|realloc|calloc|munmap_chunk|malloc_consolidate|mremap_chunk|int_mallinfo|_int_memalign|tcache_thread_shutdown)\(\): .*|malloc(?:_check_get_size)?: (?:top chunk|memory corruption).*|double free or corruption.*|corrupted (?:size vs|double-linked).*|Fatal glibc error: malloc|.*malloc\.c:\d+: sysmalloc: Assertion).*)");
  std::vector<Rule> rules = {
      // ASan names an error with one word, or with a few that end before "on" or a number.
      {"AddressSanitizer",
       pattern_of(
           R"(ERROR: AddressSanitizer:? (?:attempting )?([A-Za-z-]+(?: (?!on )[a-z]+){0,2}))"),
       read_asan},
      {"== ",
       pattern_of(
           R"(^==\d+== (Invalid (?:read|write|free)|Mismatched free|Source and destination overlap|Jump to the invalid address|Syscall param \S+ points to unaddressable))"),
       read_valgrind}};
  if (of_reproducer) {
    rules.push_back({": expected ", pattern_of(R"(^rank \d+: canary after (\w+): )"),
                     [](const std::smatch& match, auto...) {
                       return Failure{StrayWrite{}, match[1], "write outside the data"};
                     }});
    rules.push_back({": expected ",
                     pattern_of(R"(^rank \d+: (\w+): expected MPI_SUCCESS, got (.*))"),
                     [](const std::smatch& match, auto...) {
                       Failure failure = mpi_error_from(match.str(2));
                       failure.call = match[1];
                       return failure;
                     }});
    rules.push_back({": expected ", pattern_of(R"(^rank \d+: (\w+): element )"),
                     [](const std::smatch& match, auto...) {
                       return Failure{WrongData{}, match[1], "wrong data"};
                     }});
  }
  for (const char* hint : {"alloc", "free", "corrupted", "chunk"}) {
    rules.push_back({hint, glibc, [](const std::smatch& match, auto...) {
                       return Failure{HeapDamage{}, "", without_numbers(match[1])};
                     }});
  }
  rules.push_back({"stack smashing", pattern_of("stack smashing detected"), [](auto&&...) {
                     return Failure{StackDamage{}, "", "stack smashing"};
                   }});
  // An abort is often how an error or an assertion ends the job.
  for (const bool aborts : {false, true}) {
    for (const Family* family : families()) {
      for (const FatalMessage& message : family->fatal_messages) {
        if ((message.meaning == FatalMessage::Meaning::abort) == aborts)
          rules.push_back(rule_for(*family, message));
      }
    }
  }
  return rules;
}

std::optional<PrintedFailure> apply(const std::vector<Rule>& rules, std::string_view output,
                                    const std::function<bool(const Failure&)>& is_credible) {
  constexpr std::size_t excerpt_lines = 24;
  constexpr std::size_t short_lead = 600;
  for (const Rule& rule : rules) {
    for (std::size_t at = output.find(rule.hint); at != std::string_view::npos;
         at = output.find(rule.hint, output.find('\n', at))) {
      const std::string_view line = line_round(output, at);
      const std::string text(line);
      std::smatch match;
      if (!std::regex_search(text, match, rule.pattern)) continue;
      const auto start = static_cast<std::size_t>(line.data() - output.data());
      Failure failure = rule.read(match, output, output.substr(start));
      if (failure.is<ToolReport>()) locate(failure, output.substr(start));
      if (is_credible && !is_credible(failure)) break;
      // A library often says what is wrong just before it gives up.
      const bool with_lead = !is_first_hand(failure) && start < short_lead;
      return PrintedFailure{failure, trim(text),
                            first_lines(output.substr(with_lead ? 0 : start), excerpt_lines)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::string_view line_round(std::string_view text, std::size_t at) {
  constexpr std::size_t longest = 400;
  const std::size_t start = text.rfind('\n', at) + 1;
  return text.substr(start, std::min(text.find('\n', at) - start, longest));
}

std::optional<PrintedFailure> find_failure(std::string_view output,
                                           const std::function<bool(const Failure&)>& is_credible) {
  static const std::vector<Rule> rules = make_rules(false);
  return apply(rules, output, is_credible);
}

std::optional<PrintedFailure> find_failure_of_reproducer(std::string_view output) {
  static const std::vector<Rule> rules = make_rules(true);
  return apply(rules, output, {});
}

std::optional<std::string> find_wrong_size(std::string_view output) {
  static const std::regex complaint = pattern_of(R"(^(run on \d+ ranks?, not \d+))");
  const std::string line = first_group(complaint, output);
  return line.empty() ? std::nullopt : std::optional(line);
}

Failure mpi_error_from(std::string_view message) {
  constexpr std::size_t longest = 100;
  const std::string title = without_numbers(
      std::string(message.substr(0, std::min(message.find_first_of(",:\n"), longest))));
  for (const Family* family : families()) {
    if (const auto name = family->error_class(title)) return {MpiError{*name}, "", title};
  }
  return {MpiError{title}, "", title};
}

std::optional<std::string> find_exception(std::string_view output) {
  const std::size_t start = output.rfind("Traceback (most recent call last):");
  if (start == std::string_view::npos) return std::nullopt;
  const std::vector<std::string> lines = split(output.substr(start), "\n");
  const auto last = std::find_if(lines.begin() + 1, lines.end(),
                                 [](const std::string& line) { return line[0] != ' '; });
  if (last == lines.end()) return std::nullopt;
  constexpr std::size_t longest = 60;
  return last->substr(0, std::min(last->find_first_of(": \r"), longest));
}

}  // namespace mpirepro
