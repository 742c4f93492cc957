#include "check/catalogue.h"

#include <algorithm>

#include "document/document.h"
#include "finding/proof.h"
#include "finding/suite.h"
#include "fuzz/folder.h"

namespace mpirepro::check {
namespace {

constexpr int catalogue_format = 1;

/// Which of these a bug shows as depends on the heap and on the instruments.
bool is_crash_or_damage(const Failure& failure) {
  return failure.is<symptom::Signal>() || is_damage(failure);
}

Entry read_entry(const fs::path& test, const Document& about) {
  const Case c = fuzz::case_in(test / "case.mpir");
  const std::vector<Failure> failures = known_failures(test);
  // Without glibc's heap checks, whether damage shows depends on the heap's layout.
  const Setup setup =
      setup_for({.heap_probe = std::ranges::any_of(failures, is_damage),
                 .under = about.value("under_asan", false) ? Under::asan : Under::nothing},
                c.env);
  return {.name = test.filename(),
          .summary = about.at("summary"),
          .advice = about.at("advice"),
          .settings = about.value("settings", Variables()),
          .reports = about.value("reports", std::map<std::string, std::string>()),
          .affected = affected_versions(test),
          .failures = failures,
          .program = {c, read_file(test / "repro.c"), setup, time_limit(c, setup, true), true},
          .launches = about.value("launches", 1),
          .in_any_call = about.value("in_any_call", false)};
}

}  // namespace

std::string Entry::report_for(const Traits& traits) const {
  const auto found = reports.find(std::string(traits.family->name));
  return found != reports.end() ? found->second : "";
}

bool Entry::fails_as(const Failure& failure) const {
  return std::ranges::any_of(failures, [&](const Failure& known) {
    return known.kind() == failure.kind() ||
           (is_crash_or_damage(known) && is_crash_or_damage(failure));
  });
}

std::vector<Entry> read_catalogue(const fs::path& folder) {
  std::vector<Entry> entries;
  read_document(folder / "catalogue.json", catalogue_format, [&](const Document& found) {
    for (const auto& [name, about] : found.at("bugs").items())
      entries.push_back(read_entry(folder / name, about));
  });
  return entries;
}

}  // namespace mpirepro::check
