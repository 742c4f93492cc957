#include "verdict/stacks.h"

#include <algorithm>
#include <filesystem>
#include <regex>
#include <sstream>
#include <utility>

#include "support/pattern.h"
#include "support/text.h"

namespace mpirepro {
namespace {

struct Frame {
  std::string function;  ///< empty if it has no name
  std::string source;    ///< "file:line", or empty
  std::string offset;    ///< "module+0x1f", or empty
  std::string line;      ///< as it was printed

  [[nodiscard]] std::string name() const { return function.empty() ? offset : function; }
  [[nodiscard]] bool is_mpi_call() const {
    static const std::regex entry = pattern_of(R"(P?MPI_[A-Z][a-z_0-9]*)");
    return std::regex_match(function, entry);
  }
  [[nodiscard]] bool is_of_tool() const {
    static const std::regex marks =
        pattern_of("__interceptor_|__asan|libasan|sanitizer_|vgpreload|vg_replace");
    return std::regex_search(line, marks);
  }
  [[nodiscard]] bool is_of_libc() const {
    static const std::regex marks =
        pattern_of(R"(\blibc(\.so|-\d)|sysdeps/|/bits/\w+\.h|\b(malloc|nptl)/\w+\.c:)");
    return std::regex_search(line, marks);
  }
};

std::optional<Frame> frame_in(const std::string& whole_line) {
  constexpr std::size_t longest = 400;  // for the regular expressions
  const std::string line = whole_line.substr(0, longest);
  // A text that has been trimmed lacks its first frame's indent.
  static const std::regex of_asan = pattern_of(R"(^ *#\d+ 0x[0-9a-f]+ +(?:in (\S+))?)");
  static const std::regex of_valgrind = pattern_of(R"(^==\d+== +(?:at|by) 0x[0-9A-F]+: (\S+))");
  static const std::regex source = pattern_of(R"([ (]([^\s()]+\.\w+:\d+))");
  static const std::regex offset = pattern_of(R"(\((?:\S*/)?(\S+\+0x[0-9a-f]+)\))");
  std::smatch match;
  if (!std::regex_search(line, match, of_asan) && !std::regex_search(line, match, of_valgrind))
    return std::nullopt;
  Frame frame{.function = match[1], .line = line};
  if (std::regex_search(line, match, source))
    frame.source = std::filesystem::path(match.str(1)).lexically_normal();
  if (std::regex_search(line, match, offset)) frame.offset = match[1];
  return frame;
}

std::vector<Frame> first_stack_in(std::string_view report) {
  constexpr std::size_t most_lines = 200;
  std::vector<Frame> stack;
  for (const std::string& line : split(first_lines(report, most_lines), "\n")) {
    const std::optional<Frame> frame = frame_in(line);
    if (!frame && !stack.empty()) break;
    // ASan's next stack. The worker numbers all its frames 0, but indents them less.
    if (frame && !stack.empty() && line.starts_with("    #0 ")) break;
    if (frame) stack.push_back(*frame);
  }
  return stack;
}

}  // namespace

std::vector<std::string> frames_in(std::string_view report) {
  constexpr std::size_t most_frames = 8;
  std::vector<std::string> names;
  for (const Frame& frame : first_stack_in(report)) {
    if (!frame.is_of_tool() && names.size() < most_frames) names.push_back(frame.name());
  }
  return names;
}

std::string without_callers_of_mpi(std::string_view report) {
  std::string kept;
  std::string held_back;  // the frames since this stack's latest MPI call
  bool has_seen_mpi_call = false;
  std::istringstream lines{std::string(report)};
  for (std::string line; std::getline(lines, line);) {
    const std::optional<Frame> frame = frame_in(line);
    if (frame && has_seen_mpi_call && !frame->is_mpi_call()) {
      held_back += line + "\n";
      continue;
    }
    // The library may call MPI itself, and then what lies between the two calls is its own.
    if (frame) kept += held_back;
    kept += line + "\n";
    held_back.clear();
    has_seen_mpi_call = frame && frame->is_mpi_call();
  }
  return kept;
}

void locate(Failure& failure, std::string_view report) {
  std::vector<Frame> stack = first_stack_in(report);
  while (!stack.empty() && !stack.back().is_mpi_call()) stack.pop_back();
  bool is_innermost = true;
  for (Frame& frame : stack) {
    if (frame.function == "???") frame.function.clear();  // valgrind's word for no name
    if (frame.is_of_tool() || frame.is_of_libc()) {
      // Which of its many copies libc runs depends on the size, so they all count as one.
      if (failure.library_stack.empty()) failure.library_stack.emplace_back("the C library");
      continue;
    }
    if (std::exchange(is_innermost, false))
      failure.location = frame.source.empty() ? frame.function : frame.source;
    failure.library_stack.push_back(trim(frame.name() + " " + frame.source));
  }
}

}  // namespace mpirepro
