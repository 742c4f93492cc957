#include "fuzz/folder.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "case/analysis.h"
#include "case/text.h"
#include "finding/finding.h"
#include "support/text.h"
#include "support/workspace.h"
#include "telemetry/monitor.h"

namespace mpirepro::fuzz {
namespace {

constexpr int campaign_format = 1;
constexpr const char* campaign_file = "fuzz.json";
/// Names the platform on which the folder's failures are known to fail.
constexpr const char* checked_file = "checked.json";

/// Launches the finding's case until it fails. A finding that passes is retired as fixed, so a miss
/// must be rare.
Estimate try_finding(const fs::path& folder, Executor& executor) {
  Estimate before;
  Failure failure;
  read_document(folder / "finding.json", finding_format, [&](const Document& found) {
    before = {.trials = found.at("trials"), .failures = found.at("failures")};
    failure = minimal_failure_of(found);
  });
  // Other code can make a sure failure flaky.
  const int trials = std::max(trials_to_trust(low_rate_of(before), sampling::miss_in_claim / 10),
                              sampling::trials_if_flaky);
  return measure(executor, {case_in(folder / "case.mpir")}, {failure},
                 {.trials = trials, .enough_failures = 1});
}

}  // namespace

bool is_campaign(const Folders& folders) { return fs::exists(folders.root / campaign_file); }

std::string mpi_of(const Folders& folders) {
  std::string version;
  read_document(folders.root / campaign_file, campaign_format,
                [&](const Document& found) { version = found.at("mpi"); });
  return version;
}

Case case_in(const fs::path& file) {
  Case c = parse_case(read_file(file), file);
  validate(c);
  return c;
}

fs::path save_in(const fs::path& folder, const Case& c) {
  const std::string text = print_case(c);
  fs::path file = folder / (digest(text) + ".mpir");
  write_file(file, text);
  return file;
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

fs::path unused_name(const fs::path& folder, const std::string& name,
                     const std::set<fs::path>& reserved) {
  fs::path path = folder / name;
  for (int k = 2; fs::exists(path) || reserved.contains(path.filename()); ++k)
    path = folder / fmt::format("{}-{}", name, k);
  return path;
}

Descriptor claim(const Folders& folders, const Platform& platform) {
  Arguments preloads;
  for (const fs::path& preload : platform.preloads) preloads.push_back(preload.filename());
  const Document identity = {
      {"format", campaign_format}, {"mpi", platform.traits.version}, {"preloads", preloads}};
  const fs::path path = folders.root / campaign_file;
  check_status_file(folders.root);
  if (!fs::exists(path)) {
    // A campaign moves and removes these, so it must have written them.
    for (const fs::path& folder : {folders.pending, folders.unproven}) {
      for (const fs::path& file : files_in(folder, ".mpir")) throw NotOurs(file);
    }
    for (const fs::path& finding : findings_in(folders.findings)) throw NotOurs(finding);
    for (const fs::path& file : {folders.root / checked_file, folders.sweep, folders.history}) {
      if (fs::exists(file)) throw NotOurs(file);
    }
    make_folder(folders.root);
    write_document(path, identity);
  }
  Descriptor lock(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!take_lock(lock))
    throw std::runtime_error(
        fmt::format("another fuzz is at work in {}; use --jobs instead", folders.root.string()));
  const Document found = read_document(path, campaign_format);
  if (found.value("mpi", Document()) != identity["mpi"] ||
      found.value("preloads", Document()) != identity["preloads"]) {
    throw std::invalid_argument(
        fmt::format("{} holds the findings of another MPI or preload; give another --out, and copy "
                    "corpus into it to go on from there",
                    folders.root.string()));
  }
  remove_leftovers(folders.root);
  for (const fs::path& folder :
       {folders.corpus, folders.findings, folders.pending, folders.unproven})
    make_folder(folder);
  return lock;
}

void recheck(const Folders& folders, Executor& executor,
             const std::function<void(const std::string&)>& note) {
  const fs::path path = folders.root / checked_file;
  const std::string& now = executor.platform().identity;
  std::string before;
  if (fs::exists(path))
    read_document(path, campaign_format,
                  [&](const Document& found) { before = found.at("platform"); });
  if (before == now) return;

  const auto set_aside = [&](const fs::path& entry) {
    make_folder(folders.gone);
    fs::path moved = unused_name(folders.gone, entry.filename());
    fs::rename(entry, moved);
    return moved;
  };
  const auto still_fails = [&](const fs::path& entry, const Estimate& estimate) {
    if (estimate.gave_up) {
      throw std::runtime_error(fmt::format("cannot tell whether {} still fails: {}", entry.string(),
                                           estimate.last.detail));
    }
    if (estimate.failures > 0) note(fmt::format("{} still fails", entry.string()));
    return estimate.failures > 0;
  };
  const auto retire = [&](const fs::path& entry) {
    note(fmt::format("{} no longer fails as it did, and is now {}", entry.string(),
                     set_aside(entry).string()));
  };
  // A pending case is not shrunk, and may be slow. If the time does not settle it, triage will.
  Confidence confidence = until_failure(sampling::trials_if_flaky);
  confidence.most_seconds = 10;
  for (const fs::path& file : files_in(folders.pending, ".mpir")) {
    const Estimate estimate =
        measure(executor, {case_in(file), {.patience = Patience::hasty}}, {}, confidence);
    if (!still_fails(file, estimate) && estimate.trials == confidence.trials) retire(file);
  }
  for (std::vector<fs::path> left = findings_in(folders.findings); !left.empty();) {
    const fs::path finding = left.front();
    left.erase(left.begin());
    const Estimate estimate = try_finding(finding, executor);
    const std::vector<fs::path> special_cases = findings_in(finding / special_cases_folder);
    if (still_fails(finding, estimate)) {
      left.insert(left.end(), special_cases.begin(), special_cases.end());
      continue;
    }
    if (estimate.others > 0) {
      note(fmt::format("its case now fails with {}, and waits to be shrunk as {}",
                       estimate.other.failure.signature(),
                       save_in(folders.pending, case_in(finding / "case.mpir")).string()));
    }
    // The fix may not cover the special cases, so each becomes a finding and is tried by itself.
    for (const fs::path& special : special_cases) {
      left.push_back(unused_name(folders.findings, special.filename()));
      fs::rename(special, left.back());
    }
    retire(finding);
  }
  // These never failed reliably, so no launch would settle them. They say nothing of other code.
  if (!before.empty()) {
    for (const fs::path& file : files_in(folders.unproven, ".mpir")) set_aside(file);
  }
  executor.expect({});
  write_document(path, {{"format", campaign_format}, {"platform", now}});
}

}  // namespace mpirepro::fuzz
