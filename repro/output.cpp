// How results are shown: on stdout, with progress on stderr.
#include <fmt/format.h>

#include "case/text.h"
#include "cli.h"
#include "support/text.h"
#include "workloads/workloads.h"

namespace mpirepro::cli {
namespace {

const Step* failing_step(const Case& c, const Verdict& verdict) {
  const auto steps = all_steps(c);
  return verdict.step >= 0 && verdict.step < std::ssize(steps)
             ? steps[static_cast<std::size_t>(verdict.step)]
             : nullptr;
}

std::string indented(const std::string& text, std::string_view margin) {
  std::string result;
  for (const std::string& line : split(text, "\n")) result += fmt::format("{}{}\n", margin, line);
  return result;
}

}  // namespace

void print_json(const Json& object) { fmt::print("{}", text_of(object)); }

Status status_of(Outcome outcome) {
  return outcome == Outcome::pass ? fine : outcome == Outcome::fail ? failure_found : inconclusive;
}

Status status_of(const Json& result) {
  for (const Outcome outcome : {Outcome::pass, Outcome::fail}) {
    if (result.at("outcome") == name_of(outcome)) return status_of(outcome);
  }
  return inconclusive;
}

void print_remarks(const Case& c) {
  for (const std::string& remark : remarks_on(c)) fmt::print(stderr, "note: {}\n", remark);
}

std::string describe(const Case& c, const Verdict& verdict) {
  if (verdict.passed())
    return fmt::format("pass: {} in {:.1f} s\n", counted(c.ranks, "rank"), verdict.seconds);
  if (!verdict.failed()) return verdict.summary() + "\n" + indented(verdict.output, "  | ");
  std::string text = fmt::format("FAIL: {}\n  rank {}", verdict.failure.signature(), verdict.rank);
  if (const Step* step = failing_step(c, verdict)) {
    text += fmt::format(", step {}, iteration {}\n  {}:{}: {}", verdict.step + 1, verdict.iteration,
                        c.source, step->line, print_step(*step));
  }
  return text + "\n" + indented(verdict.detail, "  ") +
         (trim(verdict.output) == verdict.detail ? "" : indented(verdict.output, "  | "));
}

std::string mpi_table(const std::vector<Reading>& rows, std::string_view margin) {
  std::size_t width = 0;
  for (const Reading& row : rows) width = std::max(width, row.name.size());
  std::string text;
  for (const Reading& row : rows)
    text += fmt::format("{}{:<{}}  {}\n", margin, row.name, width,
                        first_lines(row.verdict.summary(), 1));
  return text;
}

Json to_json(const Case& c, const Verdict& verdict) {
  Json object = {
      {"outcome", name_of(verdict.outcome)}, {"ranks", c.ranks}, {"seconds", verdict.seconds}};
  if (verdict.failed()) {
    object.update({{"kind", verdict.failure.kind()},
                   {"signature", verdict.failure.signature()},
                   {"operation", verdict.failure.call},
                   {"rank", verdict.rank}});
    if (const Step* step = failing_step(c, verdict))
      object.update(
          {{"step", verdict.step + 1}, {"line", step->line}, {"iteration", verdict.iteration}});
  }
  if (!verdict.passed()) object.update({{"detail", verdict.detail}, {"output", verdict.output}});
  return object;
}

void protect_inputs(const std::string& option, const std::string& output, const Arguments& inputs) {
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (fs::is_regular_file(output, ignored) && fs::equivalent(input, output, ignored)) {
      throw std::invalid_argument(
          fmt::format("{} {} would overwrite the input; name another file", option, output));
    }
  }
}

void protect_folder(const std::string& option, const std::string& output, const fs::path& folder) {
  static const std::set<fs::path> ours = {".json", ".jsonl", ".mpir", ".c", ".sh", ".md", ".trace"};
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored)) return;
  const fs::path file = fs::weakly_canonical(fs::absolute(output, ignored), ignored);
  if (ours.contains(file.extension()) &&
      file.string().starts_with((fs::canonical(folder) / "").string()))
    protect_inputs(option, output, {file});
}

void write_output(const std::string& path, const std::string& text) {
  throw_if_interrupted();
  if (path == "-") return fmt::print("{}", text);
  write_file(path, text);
}

bool write_also(const std::string& path, const std::function<std::string()>& text) {
  try {
    if (!path.empty()) write_output(path, text());
    return true;
  } catch (const std::exception& error) {
    if (is_our_mistake(error)) throw;
    fmt::print(stderr, "{}\n", error.what());
    return false;
  }
}

}  // namespace mpirepro::cli
