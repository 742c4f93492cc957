#include "verdict/output.h"

#include <algorithm>
#include <regex>
#include <span>

#include "support/text.h"

namespace mpirepro {
namespace {

/// `hint` is cheap to look for; `pattern` is tried only on the lines that hold it.
struct Rule {
  FailureKind kind;
  std::string_view hint;
  std::regex pattern;
  const char* operation;
  const char* title;
};

const std::vector<Rule>& rules() {
  using enum FailureKind;
  static const std::regex glibc(
      R"(^((?:malloc|free|realloc|calloc|munmap_chunk|malloc_consolidate|mremap_chunk|int_mallinfo|_int_memalign|tcache_thread_shutdown)\(\): .*|malloc(?:_check_get_size)?: (?:top chunk|memory corruption).*|double free or corruption.*|corrupted (?:size vs|double-linked).*|Fatal glibc error: malloc|.*malloc\.c:\d+: sysmalloc: Assertion).*)");
  static const std::vector<Rule> table = {
      {asan, "AddressSanitizer",
       std::regex(R"(ERROR: AddressSanitizer:? (?:attempting )?([A-Za-z-]+))"), "", "$1"},
      {valgrind, "== ",
       std::regex(
           R"(^==\d+== (Invalid (?:read|write|free)|Mismatched free|Source and destination overlap|Jump to the invalid address|Syscall param \S+ points to unaddressable))"),
       "", "$1"},
      {canary, ": expected ", std::regex(R"(^rank \d+: canary after (\w+): )"), "$1",
       "write outside the data"},
      {mpi_error, ": expected ", std::regex(R"(^rank \d+: (\w+): expected MPI_SUCCESS)"), "$1",
       "error code returned"},
      {wrong_result, ": expected ", std::regex(R"(^rank \d+: (\w+): element )"), "$1",
       "wrong data"},
      {heap, "alloc", glibc, "", "$1"},
      {heap, "free", glibc, "", "$1"},
      {heap, "corrupted", glibc, "", "$1"},
      {heap, "chunk", glibc, "", "$1"},
      {crash, "stack smashing", std::regex("stack smashing detected"), "", "stack smashing"},
      {mpi_error, "Fatal error in",
       std::regex(R"(Fatal error in (?:internal_|P?MPI_)(\w+): ([^,]*))"), "MPI_$1", "$2"},
      {mpi_error, "*** MPI_ERR", std::regex(R"(\*\*\* (MPI_ERR_\w+))"), "", "$1"},
      {mpi_error, "Assertion failed in file",
       std::regex(R"(Assertion failed in file (?:\S*/)?(\S+))"), "", "assertion in $1"},
      {mpi_error, "called MPI_Abort", std::regex("application called MPI_Abort"), "", "MPI_Abort"},
      {mpi_error, "MPI_ABORT was", std::regex("MPI_ABORT was invoked"), "", "MPI_Abort"},
  };
  return table;
}

struct Excuse {
  std::string_view hint;
  std::string_view reason;
};

constexpr std::array excuses = std::to_array<Excuse>({
    {"cannot be preloaded", "a preload did not load"},
    {"error while loading shared libraries", "a shared library is missing"},
    {"symbol lookup error", "a shared library lacks a symbol"},
    {"ASan runtime does not come first", "ASan could not start"},
    {"Shadow memory range interleaves", "ASan could not start"},
    {"ReserveShadowMemoryRange failed", "ASan could not start; is virtual memory limited?"},
    {"AddressSanitizer: out of memory", "out of memory"},
    {"AddressSanitizer: allocator is out of memory", "out of memory"},
    {"valgrind: Unrecognised instruction", "valgrind cannot run this library's instructions"},
    {"Valgrind's memory management: out of memory", "out of memory"},
    {"No space left on device", "a disk or /dev/shm is full"},
    {"Disk quota exceeded", "a quota is exhausted"},
    {"Too many open files", "the limit on open files is too low"},
    {"Cannot allocate memory", "out of memory"},
    {"Unable to allocate", "out of memory"},
    {"MPI_ERR_NO_MEM", "out of memory"},
    {"Connection timed out", "a connection timed out"},
    {"Fatal error in internal_Init", "MPI_Init failed"},
    {"Fatal error in PMPI_Init", "MPI_Init failed"},
    {"An error occurred in MPI_Init", "MPI_Init failed"},
    {"MPI_INIT failed", "MPI_Init failed"},
});

constexpr std::array certain_losses = std::to_array<Excuse>({
    {"DUE TO TIME LIMIT", "the time limit was reached"},
    {"DUE TO NODE FAILURE", "a node has failed"},
    {"Node failure on", "a node has failed"},
    {"DUE TO PREEMPTION", "the job was preempted"},
    {"DUE TO JOB REQUEUE", "the job was requeued"},
    {"failed on node", "a node did not start its ranks"},
    {"Unable to create step", "Slurm refused the step"},
    {"Unable to allocate resources", "Slurm refused the allocation"},
    {"Unable to confirm allocation", "the allocation has ended"},
    {"has expired", "the allocation has ended"},
    {"has been revoked", "the allocation has ended"},
    {"oom-kill", "out of memory"},
    {"oom_kill", "out of memory"},
});

constexpr std::array possible_losses = std::to_array<Excuse>({
    {"CANCELLED AT", "the step was cancelled"},
    {"Job step aborted", "the step was cancelled"},
    {"Force Terminated", "the step was cancelled"},
    {"slurm_receive_msg", "Slurm did not answer"},
    {"Socket timed out", "Slurm did not answer"},
});

std::string_view line_round(std::string_view text, std::size_t at) {
  constexpr std::size_t longest = 400;
  const std::size_t start = text.rfind('\n', at) + 1;
  return text.substr(start, std::min(text.find('\n', at) - start, longest));
}

std::optional<std::string> first_excuse(std::string_view output, std::span<const Excuse> table) {
  for (const Excuse& excuse : table) {
    if (const std::size_t at = output.find(excuse.hint); at != std::string_view::npos)
      return std::string(excuse.reason) + " (" + trim(line_round(output, at)) + ")";
  }
  return std::nullopt;
}

std::string without_numbers(const std::string& title) {
  static const std::regex numbers(R"( ?\b(0x[0-9a-fA-F]+|\d+)\b)");
  // Open MPI's "[host:pid] *** Process received signal" can land on the same line.
  return trim(std::regex_replace(title.substr(0, title.find('[')), numbers, ""));
}

}  // namespace

std::optional<Symptom> find_symptom(std::string_view output) {
  constexpr std::size_t excerpt_lines = 24;
  constexpr std::size_t short_lead = 600;
  for (const Rule& rule : rules()) {
    for (std::size_t at = output.find(rule.hint); at != std::string_view::npos;
         at = output.find(rule.hint, output.find('\n', at))) {
      const std::string_view line = line_round(output, at);
      const std::string text(line);
      std::smatch match;
      if (!std::regex_search(text, match, rule.pattern)) continue;
      Signature signature{rule.kind, match.format(rule.operation),
                          without_numbers(match.format(rule.title))};
      // Open MPI names the call some lines above the error's class.
      static const std::regex failed_call(R"(An error occurred in (MPI_\w+))");
      const std::size_t call_at = rule.kind == FailureKind::mpi_error
                                      ? output.find("An error occurred in")
                                      : std::string_view::npos;
      const std::string call_line(call_at == std::string_view::npos ? ""
                                                                    : line_round(output, call_at));
      if (signature.operation.empty() && std::regex_search(call_line, match, failed_call))
        signature.operation = match[1];
      // A library often says what is wrong just before it aborts.
      const auto start = static_cast<std::size_t>(line.data() - output.data());
      const bool with_lead = rule.kind == FailureKind::mpi_error && start < short_lead;
      return Symptom{signature, trim(text),
                     first_lines(output.substr(with_lead ? 0 : start), excerpt_lines)};
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_excuse(std::string_view output) {
  return first_excuse(output, excuses);
}

std::optional<std::string> find_loss(std::string_view launcher_output, bool certain) {
  const auto loss = first_excuse(launcher_output, certain_losses);
  return loss || certain ? loss : first_excuse(launcher_output, possible_losses);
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

bool misses_a_peer(std::string_view output) {
  constexpr std::array hints = {"Connection reset",
                                "Connection refused",
                                "Endpoint timeout",
                                "Broken pipe",
                                "Transport retry count exceeded",
                                "Communication error with rank",
                                "Process failed",
                                "MPI_ERR_PROC_FAILED"};
  return std::any_of(hints.begin(), hints.end(),
                     [&](const char* hint) { return includes(output, hint); });
}

std::string error_title(std::string_view message) {
  return without_numbers(std::string(message.substr(0, message.find_first_of(",:\n"))));
}

}  // namespace mpirepro
