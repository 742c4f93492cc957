#include "report/diagnosis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace mpirepro {
namespace {

std::vector<Section> empty_sections() {
  using enum Party;
  return {
      {"H1", "a communicator is wider than expected", program},
      {"H2", "an input of a logical reduction is neither 0 nor 1", program},
      {"H3", "a result does not follow from the inputs", library},
      {"H4", "a rank takes part twice", program},
      {"mismatch", "ranks disagree on a collective's root, operation or signature", program},
      {"order", "ranks call collectives in different order, or skip one", program},
      {"message-mismatch", "a message does not fit its receive", program},
      {"deadlock", "ranks wait for each other", program},
      {"invalid-argument", "a call has an invalid argument", program},
      {"overlap", "buffers overlap while MPI writes to one", program},
      {"epoch", "a one-sided call breaks the rules of epochs", program},
      {"concurrent-collectives", "two threads are in collectives on one communicator", program},
      {"leak", "handles pile up until the library runs out", program},
      {"outside-window", "an access lies outside its window", program},
      {"freed-memory", "memory is freed before its window", program},
      {"changed-buffer", "a buffer changes while its call is in flight", program},
      {"live-handle", "an epoch or a collective call is open at MPI_Finalize", program},
      {"late-call", "MPI is called after MPI_Finalize", program},
      {"no-finalize", "a rank exits without MPI_Finalize", program},
      {"hang", "the job hangs", {}},
      {"crash", "a rank fails", {}},
      {"unfreed", "a handle or a request is alive at MPI_Finalize", program, true},
      {"unreceived", "a message is never received", program, true},
      {"early-free", "memory is freed after the last epoch, but before its window", program, true},
      {"odd-argument", "the library accepts an argument that MPI does not allow", program, true},
      {"error-code", "a call returns an error", {}, true},
      {"uncertain-result",
       "a result is odd, but overflow, rounding or a race may explain it",
       {},
       true},
      {"vote", "a rank votes 1, which may be a real shutdown", {}, true},
  };
}

bool is_anomaly(const Section& section) { return section.count > 0 && !section.is_warning; }

/// Whether the section takes part in the search for the first cause. H1 and H2 do not: they break
/// no rule of MPI, and so neither cause an anomaly nor follow from one.
bool has_a_cause(const Diagnosis& diagnosis, const Section& section) {
  return is_anomaly(section) && &section != &diagnosis[Topic::h1] &&
         &section != &diagnosis[Topic::h2];
}

}  // namespace

Diagnosis::Diagnosis(std::string source_, bool is_log_, const ReportOptions& options_)
    : source(std::move(source_)), is_log(is_log_), options(options_), sections(empty_sections()) {
  for (const Topic topic : hypotheses) (*this)[topic].is_hypothesis = true;
  // MPI takes any value but 0 as true. A log's program, though, only ever puts 0 or 1 there.
  (*this)[Topic::h2].is_warning = !is_log;
  heatmap.counts_calls = is_log;
}

void Diagnosis::show(Topic topic, Spot spot, const std::function<std::string()>& example) {
  Section& section = (*this)[topic];
  ++section.count;
  if (section.examples.size() < most_examples) section.examples.push_back(example());
  if (section.is_warning) return;
  heatmap.mark(spot.rank, spot.when, std::string(section.id));
  // A rank's last event comes before its end by an unknown time.
  if (topic != Topic::hang && topic != Topic::crash)
    section.first_when = std::min(section.first_when, spot.when);
}

void Diagnosis::show(Topic topic, Spot spot, Attribution attribution,
                     const std::function<std::string()>& example) {
  Section& section = (*this)[topic];
  if (section.count == 0 || (!section.blame && attribution.blame))
    std::tie(section.blame, section.suspect) = std::tie(attribution.blame, attribution.suspect);
  show(topic, spot, example);
}

void Diagnosis::add_cause(Topic topic, Spot spot, const Cause& cause) {
  Section& section = (*this)[topic];
  if (section.is_warning || spot.when >= section.cause_when) return;
  section.cause = cause;
  section.cause_when = spot.when;
}

const Section* Diagnosis::first_anomaly() const {
  // At the same moment, a broken rule comes before what the library made of it.
  const auto order_of = [](const Section& section) {
    return std::pair(section.first_when, section.blame != Party::program);
  };
  const Section* first = nullptr;
  for (const Section& section : sections) {
    if (has_a_cause(*this, section) && !section.is_consequence &&
        (first == nullptr || order_of(section) < order_of(*first)))
      first = &section;
  }
  return first;
}

void Diagnosis::settle_first_cause() {
  const Section* const first = first_anomaly();
  if (first != nullptr)
    std::tie(culprit, failure) = std::tie(first->cause.culprit, first->cause.failure);
  for (Section& section : sections) {
    // Where a trace is damaged, the true first cause may be lost.
    if (is_anomaly(section) && damaged > 0 && section.blame)
      section.suspect = std::exchange(section.blame, std::nullopt);
    if (!has_a_cause(*this, section) || &section == first) continue;
    if (!failure) failure = section.cause.failure;
    section.is_consequence = true;
    section.blame = section.suspect = std::nullopt;
  }
}

void Diagnosis::take_in(const ReplayNote& note) {
  const Section* const first = first_anomaly();
  if (first == nullptr || first->blame == Party::program) return;
  replay = note;
  for (Section& section : sections) {
    if (note.blames_library && &section == first)
      std::tie(section.blame, section.suspect) = std::pair(Party::library, std::nullopt);
  }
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

std::optional<Party> Diagnosis::blame() const {
  std::optional<Party> party;
  for (const Section& section : sections) {
    if (is_anomaly(section) && party != Party::library && section.blame) party = section.blame;
  }
  return party;
}

std::optional<Party> Diagnosis::suspect() const {
  const auto suspecting =
      std::ranges::find_if(sections, [](const Section& s) { return is_anomaly(s) && s.suspect; });
  return blame() || suspecting == sections.end() ? blame() : suspecting->suspect;
}

std::string Diagnosis::verdict() const {
  if (outcome() == Outcome::inconclusive) return fmt::format("Inconclusive: {}.", doubt);
  if (outcome() == Outcome::pass) {
    return is_log ? "Clean log: no anomalies on any of the four hypotheses."
                  : fmt::format("Clean run: no anomalies in {}.", scope);
  }
  std::vector<std::string> sentences;
  const auto add = [&](std::string_view lead, const auto& belongs) {
    std::vector<std::string> faults;
    for (const Section& section : sections) {
      if (!is_anomaly(section) || !belongs(section)) continue;
      faults.push_back(section.is_hypothesis ? fmt::format("{} ({})", section.title, section.id)
                                             : std::string(section.title));
    }
    if (!faults.empty()) sentences.push_back(fmt::format("{}: {}.", lead, fmt::join(faults, "; ")));
  };
  for (const Party party : {Party::library, Party::program})
    add(fmt::format("The {} is to blame", name_of(party)),
        [&](const Section& s) { return s.blame == party; });
  for (const Party party : {Party::library, Party::program})
    add(fmt::format("The {} is suspected, but not shown to be at fault", name_of(party)),
        [&](const Section& s) { return s.suspect == party; });
  add(sentences.empty() ? "A failure that no check explains" : "Also",
      [](const Section& s) { return !s.blame && !s.suspect && !s.is_consequence; });
  add("What followed", [](const Section& s) { return s.is_consequence; });
  if (!replay.sentence.empty()) {
    sentences.push_back(replay.sentence);
  } else if (!is_log && !blame()) {
    sentences.emplace_back(
        damaged > 0 ? "A run with whole traces may settle it."
                    : "A replay that fails alike would settle it; watch --shrink tries one.");
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

}  // namespace mpirepro
