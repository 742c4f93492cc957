#include "runner/journal.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/text.h"

namespace mpirepro {
namespace {

using nlohmann::json;

constexpr int journal_format = 1;

std::string line_of(const json& entry) {
  return entry.dump(-1, ' ', false, json::error_handler_t::replace) + "\n";
}

Verdict verdict_from(const json& entry) {
  Verdict verdict{.outcome = Outcome::pass, .seconds = entry.at("seconds")};
  if (entry.at("outcome") == "pass") return verdict;
  return {Outcome::fail,
          {kind_named(entry.at("kind").get<std::string>()).value(), entry.at("operation"),
           entry.at("title")},
          entry.at("detail"),
          entry.at("rank"),
          entry.at("step"),
          entry.at("iteration"),
          entry.at("output"),
          verdict.seconds};
}

}  // namespace

Journal::Journal(fs::path path, const std::string& input)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  write_all(file_, "", path_);
  if (!take_lock(file_)) {
    throw std::runtime_error(
        fmt::format("another shrink is at work in {}", path_.parent_path().string()));
  }
  const std::string text = read_file(path_);
  bool has_header = false;
  for (const std::string& line : split(text, "\r\n")) {
    const json entry = json::parse(line, nullptr, false);
    if (entry.is_object() && entry.contains("format")) {
      if (entry["format"] != journal_format) {
        throw std::invalid_argument(fmt::format("{} has format {}; this mpirepro reads format {}",
                                                path_.string(), entry["format"].dump(),
                                                journal_format));
      }
      if (!entry.contains("input") || entry["input"] != input) {
        throw std::invalid_argument(
            fmt::format("{} holds the shrink of another case, MPI or settings; give another --out, "
                        "or remove it",
                        path_.parent_path().string()));
      }
      has_header = true;
      continue;
    }
    try {
      if (has_header) earlier_[entry.at("key")].push_back(verdict_from(entry));
    } catch (const std::exception&) {
      continue;  // a torn line costs one launch
    }
  }
  if (!text.empty() && !text.ends_with('\n')) write_all(file_, "\n", path_);
  if (!has_header) write_all(file_, line_of({{"format", journal_format}, {"input", input}}), path_);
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
  json entry = {{"key", key},
                {"ranks", ranks},
                {"outcome", name_of(verdict.outcome)},
                {"seconds", verdict.seconds}};
  if (verdict.failed()) {
    entry.update({{"kind", name_of(verdict.signature.kind)},
                  {"operation", verdict.signature.operation},
                  {"title", verdict.signature.title},
                  {"detail", verdict.detail},
                  {"rank", verdict.rank},
                  {"step", verdict.step},
                  {"iteration", verdict.iteration},
                  {"output", verdict.output}});
  }
  write_all(file_, line_of(entry), path_);
}

}  // namespace mpirepro
