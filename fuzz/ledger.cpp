#include "fuzz/ledger.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <thread>

#include "case/analysis.h"
#include "case/line_reader.h"
#include "case/text.h"
#include "finding/finding.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

using nlohmann::ordered_json;
using Variants = decltype(Known::also);

Known read_known(const fs::path& folder) {
  const fs::path path = folder / "finding.json";
  try {
    const ordered_json found = read_finding(folder);
    const FailureKind kind =
        kind_named(found.at("kind").get<std::string>()).value_or(FailureKind::crash);
    Known known{found.at("trigger"), {symptoms_of(kind)}, folder};
    known.minimal = parse_case(read_file(folder / "case.mpir"), folder / "case.mpir");
    validate(known.minimal);

    known.flaky = found.at("failures") != found.at("trials") || found.value("looped", false);
    known.damages = symptoms_of(kind) == Symptoms::corruption && kind != FailureKind::mpi_error;
    known.poisons = transfer_count(known.minimal) > 1;
    known.also = found.at("also").get<Variants>();
    return known;
  } catch (const ordered_json::exception& error) {
    throw std::invalid_argument(fmt::format("{} is not a whole finding of fuzz; move it away: {}",
                                            path.string(), error.what()));
  }
}

fs::path unused_name(const fs::path& parent, const std::string& name) {
  fs::path path = parent / name;
  for (int k = 2; fs::exists(path); ++k) path = parent / fmt::format("{}-{}", name, k);
  return path;
}

/// The last section of report.md is rewritten whenever the list grows.
void write_variants(const fs::path& folder, ordered_json found, const Variants& also) {
  constexpr std::string_view heading = "\n## Also shows with\n";
  std::string rows;
  for (const auto& [key, values] : also) {
    if (values.size() > 1) rows += fmt::format("| {} | {} |\n", key, fmt::join(values, ", "));
  }
  std::string report = read_file(folder / "report.md");
  report.erase(std::min(report.rfind(heading), report.size()));
  if (!rows.empty()) {
    report += fmt::format(
        "{}\nEach of these failed in the same way in a fresh launch, though not every combination "
        "was tried.\n\n| | |\n| --- | --- |\n{}",
        heading, rows);
  }
  found["also"] = also;
  write_file(folder / "report.md", report);
  write_file(folder / "finding.json", found.dump(2) + "\n");
}

}  // namespace

Symptoms symptoms_of(FailureKind kind) {
  return kind == FailureKind::wrong_result ? Symptoms::wrong_data
         : kind == FailureKind::hang       ? Symptoms::hang
                                           : Symptoms::corruption;
}

std::vector<fs::path> findings_in(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (fs::exists(entry.path() / "finding.json", ignored)) found.push_back(entry.path());
  }
  std::sort(found.begin(), found.end());
  return found;
}

void Ledger::refresh() {
  for (const fs::path& folder : findings_in(folder_)) {
    if (std::none_of(entries.begin(), entries.end(),
                     [&](const Known& k) { return k.folder == folder; }))
      entries.push_back(read_known(folder));
  }
}

Descriptor Ledger::lock() const {
  Descriptor folder(
      ::open((folder_ / "../triage.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  while (::flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return folder;
}

Known& Ledger::admit(const fs::path& draft, const Tags& trigger, const Particulars& particulars) {
  ordered_json found = read_finding(draft);
  found["trigger"] = trigger;
  Variants also;
  std::string name;
  for (const char* key : {"call", "op", "type", "algorithm"}) {
    if (!particulars.contains(key)) continue;
    also[key] = {particulars.at(key)};
    name += particulars.at(key) + "-";
  }
  name = replace_all(name + found["kind"].get<std::string>(), "_", "-");
  write_variants(draft, found, also);
  const fs::path folder = unused_name(folder_, name);
  fs::rename(draft, folder);
  return entries.emplace_back(read_known(folder));
}

void Ledger::add_variant(Known& known, const Particulars& particulars) const {
  if (fs::exists(known.folder)) known.also = read_known(known.folder).also;
  for (const auto& [key, value] : particulars) known.also[key].insert(value);
  if (fs::exists(known.folder))
    write_variants(known.folder, read_finding(known.folder), known.also);
}

void Ledger::merge(const Known& special, Known& general) const {
  if (!fs::exists(special.folder)) return;
  for (const auto& [key, values] : special.also) {
    for (const std::string& value : values) {
      if (general.also.contains(key)) add_variant(general, {{key, value}});
    }
  }
  make_folder(general.folder / "special-cases");
  fs::rename(special.folder,
             unused_name(general.folder / "special-cases", special.folder.filename()));
}

bool Ledger::steers_from(const std::vector<Profile>& profiles) const {
  const double now = clock_.seconds();
  return std::any_of(entries.begin(), entries.end(), [&](const Known& known) {
    return (known.poisons || now < known.rests_until) && any_has(profiles, known.trigger);
  });
}

void Ledger::charge(Known& known, double seconds) const {
  // There is nothing more to learn about what has no finding.
  const double factor =
      known.folder.empty() ? 300 : std::min(6 * std::pow(1.15, known.hits), 300.0);
  ++known.hits;
  known.rests_until = clock_.seconds() + seconds * factor;
}

}  // namespace mpirepro::fuzz
