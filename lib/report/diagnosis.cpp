#include "report/diagnosis.h"

#include <fmt/format.h>

namespace mpirepro {
namespace {

std::vector<Section> empty_sections() {
  return {
      {"H1", "a communicator is wider than expected", "program"},
      {"H2", "an input of a logical reduction is neither 0 nor 1", "program"},
      {"H3", "a result does not follow from the inputs", "library"},
      {"H4", "a rank takes part twice", "program"},
      {"mismatch", "ranks disagree on a collective's root, operation or signature", "program"},
      {"order", "ranks call collectives in different order, or skip one", "program"},
      {"outside-window", "an access lies outside its window", "program"},
      {"freed-memory", "memory is freed before its window", "program"},
      {"changed-buffer", "a send buffer changes while its call is in flight", "program"},
      {"live-handle", "a window or request is alive at MPI_Finalize", "program"},
      {"late-call", "MPI is called after MPI_Finalize", "program"},
      {"no-finalize", "a rank exits without MPI_Finalize", "program"},
      {"hang", "the job hangs", ""},
      {"crash", "a rank fails", ""},
      {"unfreed", "a communicator or datatype is alive at MPI_Finalize", "program", true},
      {"error-code", "a call returns an error", "", true},
      {"uncertain-result", "a result is odd, but overflow or rounding may explain it", "", true},
      {"vote", "a rank votes 1, which may be a real shutdown", "", true},
  };
}

bool is_anomaly(const Section& section) { return section.count > 0 && !section.is_warning; }

}  // namespace

Diagnosis::Diagnosis(std::string source_, bool is_log_, const ReportOptions& options_)
    : source(std::move(source_)), is_log(is_log_), options(options_), sections(empty_sections()) {
  // MPI takes any value but 0 as true. A log's program, though, only ever puts 0 or 1 there.
  (*this)[Topic::h2].is_warning = !is_log;
  heatmap.counts_calls = is_log;
}

void Diagnosis::show(Topic topic, Spot spot, const std::function<std::string()>& example) {
  Section& section = (*this)[topic];
  ++section.count;
  if (section.examples.size() < most_examples) section.examples.push_back(example());
  if (!section.is_warning) heatmap.mark(spot.rank, spot.when, std::string(section.id));
}

bool Diagnosis::lists_another_call() {
  if (!options.lists_calls || has_too_many_calls) return false;
  has_too_many_calls = !options.lists_all_calls && calls.rows.size() == most_listed_calls;
  if (has_too_many_calls) calls.rows.clear();
  return !has_too_many_calls;
}

Outcome Diagnosis::outcome() const {
  if (std::any_of(sections.begin(), sections.end(), is_anomaly)) return Outcome::fail;
  return doubt.empty() ? Outcome::pass : Outcome::inconclusive;
}

std::string_view Diagnosis::blame() const {
  std::string_view culprit;
  for (const Section& section : sections) {
    if (is_anomaly(section) && culprit != "library" && !section.blame.empty())
      culprit = section.blame;
  }
  return culprit;
}

std::string Diagnosis::verdict() const {
  if (outcome() == Outcome::inconclusive) return fmt::format("Inconclusive: {}.", doubt);
  if (outcome() == Outcome::pass) {
    return is_log ? "Clean log: no anomalies on any of the four hypotheses."
                  : fmt::format("Clean run: no anomalies in {}.", scope);
  }
  std::vector<std::string> sentences;
  for (const std::string_view culprit : {"library", "program", ""}) {
    std::vector<std::string> faults;
    for (const Section& section : sections) {
      if (!is_anomaly(section) || section.blame != culprit) continue;
      faults.push_back(section.id.starts_with('H')
                           ? fmt::format("{} ({})", section.title, section.id)
                           : std::string(section.title));
    }
    if (faults.empty()) continue;
    const std::string lead = !culprit.empty()    ? fmt::format("The {} is to blame", culprit)
                             : sentences.empty() ? "A failure that no check explains"
                                                 : "Also";
    sentences.push_back(fmt::format("{}: {}.", lead, fmt::join(faults, "; ")));
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

}  // namespace mpirepro
