#include "exec/journal.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "document/document.h"
#include "failure/stored.h"
#include "support/text.h"

namespace mpirepro {
namespace {

constexpr int journal_format = 2;

bool is_header(const Document& entry) {
  return entry.is_object() && entry.contains("format") && entry.contains("input");
}

Verdict verdict_from(const Document& entry) {
  if (entry.at("outcome") == "pass")
    return {.outcome = Outcome::pass, .seconds = entry.at("seconds")};
  return {Outcome::fail,    read_failure(entry),   entry.at("detail"), entry.at("rank"),
          entry.at("step"), entry.at("iteration"), entry.at("output"), entry.at("seconds")};
}

}  // namespace

bool is_journal(const fs::path& path) {
  constexpr std::size_t longest_header = 4096;
  constexpr std::string_view opening = R"({"format":)";
  const std::string start = trim(read_file(path, longest_header));
  // A full disk may have torn the header itself.
  return is_header(parse_or_null(first_lines(start, 1))) || opening.starts_with(start) ||
         (start.starts_with(opening) && !includes(first_lines(start, 1), "}"));
}

Journal::Journal(fs::path path, const Input& input)
    : path_(std::move(path)), input_(input.current) {
  if (fs::exists(path_) && !is_journal(path_)) throw NotOurs(path_);
  file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  write_all(file_, "", path_);
  if (!take_lock(file_)) {
    throw std::runtime_error(
        fmt::format("another shrink is at work in {}", path_.parent_path().string()));
  }
  const std::string text = read_file(path_);
  Document header;
  for (const std::string& line : split(text, "\r\n")) {
    const Document entry = parse_or_null(line);
    if (is_header(entry)) {
      header = entry;
      earlier_.clear();
      continue;
    }
    try {
      Verdict verdict = verdict_from(entry);
      earlier_[entry.at("key")].push_back(std::move(verdict));
    } catch (const std::exception&) {
      continue;  // a torn line costs one launch
    }
  }
  const bool is_current = !header.is_null() && header["format"] == journal_format;
  if (!header.is_null() && !is_current && header["format"] != 1) {
    throw std::invalid_argument(fmt::format("{} has format {}; this mpirepro reads formats 1 to {}",
                                            path_.string(), trim(line_of(header["format"])),
                                            journal_format));
  }
  if (!header.is_null() && header["input"] != (is_current ? input.current : input.of_format_1())) {
    throw std::invalid_argument(
        fmt::format("{} holds the shrink of another case, MPI or settings; give another --out, "
                    "or remove it",
                    path_.parent_path().string()));
  }
  if (!text.empty() && !text.ends_with('\n')) write_all(file_, "\n", path_);
  if (!is_current) start_over();
}

void Journal::start_over() {
  earlier_.clear();
  write_all(file_, line_of({{"format", journal_format}, {"input", input_}}), path_);
}

std::optional<Verdict> Journal::replay(const std::string& key) {
  const auto found = earlier_.find(key);
  if (found == earlier_.end() || found->second.empty()) return std::nullopt;
  Verdict verdict = std::move(found->second.front());
  found->second.pop_front();
  return verdict;
}

std::size_t Journal::count(const std::string& key) const {
  const auto found = earlier_.find(key);
  return found != earlier_.end() ? found->second.size() : 0;
}

void Journal::append(const std::string& key, int ranks, const Verdict& verdict) {
  if (verdict.outcome == Outcome::inconclusive) return;
  Document entry = {{"key", key},
                    {"ranks", ranks},
                    {"outcome", name_of(verdict.outcome)},
                    {"seconds", verdict.seconds}};
  if (verdict.failed()) {
    entry.update(stored_form(verdict.failure));
    entry.update({{"detail", verdict.detail},
                  {"rank", verdict.rank},
                  {"step", verdict.step},
                  {"iteration", verdict.iteration},
                  {"output", verdict.output}});
  }
  write_all(file_, line_of(entry), path_);
}

}  // namespace mpirepro
