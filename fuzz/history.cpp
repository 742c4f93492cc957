#include "fuzz/history.h"

#include <cmath>

namespace mpirepro::fuzz {
namespace {

constexpr int history_format = 1;
/// About one for every three pixels of a plot.
constexpr double most_samples = 300;

/// Drops the samples that are closer to the one before than a plot can show. The last stays.
Document thinned(const Document& samples) {
  const double least_gap = samples.back().at("seconds").get<double>() / most_samples;
  Document kept = Document::array();
  for (const Document& sample : samples) {
    if (kept.empty() || &sample == &samples.back() ||
        sample.at("seconds").get<double>() >= kept.back()["seconds"].get<double>() + least_gap)
      kept.push_back(sample);
  }
  return kept;
}

}  // namespace

Document read_history(const Folders& folders) {
  Document history = {{"format", history_format}, {"unreplayed", 0}};
  for (const char* key : {"progress", "sweep", "avoided"}) history[key] = Document::array();
  if (!fs::exists(folders.history)) return history;
  read_document(folders.history, history_format, [&](const Document& found) {
    for (const char* key : {"progress", "sweep", "avoided"})
      history[key] = found.at(key).get<std::vector<Document>>();
    history["unreplayed"] = found.value("unreplayed", 0);
    for (const Document& sample : history["progress"]) {
      for (const char* key : {"seconds", "cases", "findings", "features"})
        std::ignore = sample.at(key).get<double>();
    }
  });
  return history;
}

HistoryWriter::HistoryWriter(const Folders& folders)
    : file_(folders.history), history_(read_history(folders)) {
  if (history_["progress"].empty()) return;
  earlier_seconds_ = history_["progress"].back()["seconds"];
  earlier_cases_ = history_["progress"].back()["cases"];
}

void HistoryWriter::add_sample(double seconds, const Statistics& now, std::size_t findings) {
  Document& progress = history_["progress"];
  progress.push_back({{"seconds", std::round(10 * (earlier_seconds_ + seconds)) / 10},
                      {"cases", earlier_cases_ + now.executions},
                      {"findings", findings},
                      {"features", now.features}});
  progress = thinned(progress);
}

void HistoryWriter::note(double seconds, const Statistics& now, std::size_t findings) {
  if (seconds < next_sample_) return;
  add_sample(seconds, now, findings);
  next_sample_ = seconds + std::max(1.0, (earlier_seconds_ + seconds) / most_samples);
}

void HistoryWriter::finish(double seconds, const Statistics& now, std::size_t findings) {
  add_sample(seconds, now, findings);
  history_["sweep"] = history_["avoided"] = Document::array();
  for (const auto& [stage, tally] : now.stages) {
    history_["sweep"].push_back({{"stage", stage}});
    history_["sweep"].back().update(stored_form(tally));
  }
  for (Avoided avoided : now.avoided) {
    avoided.finding = fs::path(avoided.finding).filename();  // the folder may be moved
    history_["avoided"].push_back(stored_form(avoided));
  }
  history_["unreplayed"] = now.unreplayed;
  write_document(file_, history_);
}

}  // namespace mpirepro::fuzz
