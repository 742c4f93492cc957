#include "exec/subject.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <regex>

#include "case/text.h"
#include "support/overloaded.h"
#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::string identity_of_setup(const Setup& setup) {
  std::string text =
      fmt::format("{} {} {}", fmt::join(setup.cflags, " "), setup.malloc_checks, setup.valgrind);
  for (const auto& [name, value] : setup.env) text += fmt::format("\n{}={}", name, value);
  return text;
}

}  // namespace

int ranks_of(const Subject& subject) {
  return std::visit(Overloaded{[](const Program& program) { return program.origin.ranks; },
                               [](const auto& other) { return other.ranks; }},
                    subject);
}

const Variables& settings_of(const Subject& subject) {
  return std::visit(
      Overloaded{[](const Case& c) -> const Variables& { return c.env; },
                 [](const auto& other) -> const Variables& { return other.setup.env; }},
      subject);
}

Variables& settings_of(Subject& subject) {
  return const_cast<Variables&>(settings_of(std::as_const(subject)));
}

std::string identity_of(const Subject& subject) {
  return std::visit(
      Overloaded{
          [](const Case& c) { return print_case(c); },
          [](const Program& program) {
            return fmt::format("{}{} {} {}", program.source, identity_of_setup(program.setup),
                               program.origin.ranks_per_node, program.yields);
          },
          // Its time limit follows from a measured time, which differs from one run to the next.
          [](const Command& command) {
            return fmt::format(
                "{}\n{} {} {}\n{}{}{}", shell_words(command.words), command.ranks,
                command.ranks_per_node, command.fails_with, identity_of_setup(command.setup),
                command.code,
                command.check ? "\ntraced " + identity_of_setup({.env = command.check->settings})
                              : "");
          },
      },
      subject);
}

std::function<bool(std::string_view)> output_reader(const Command& command) {
  if (command.fails_with.empty() && !command.on_output) return {};
  try {
    return [command, pattern = pattern_of(command.fails_with)](std::string_view line) {
      if (command.on_output) command.on_output(line);
      line = line.substr(0, line.find_last_not_of("\r\n") + 1);
      return !command.fails_with.empty() && std::regex_search(line.begin(), line.end(), pattern);
    };
  } catch (const std::regex_error& error) {
    throw std::invalid_argument(
        fmt::format("'{}' is not a regular expression: {}", command.fails_with, error.what()));
  }
}

}  // namespace mpirepro
