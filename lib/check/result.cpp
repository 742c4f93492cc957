#include "check/result.h"

#include <fmt/format.h>

#include "case/text.h"
#include "check/short_sweep.h"
#include "support/text.h"

namespace mpirepro::check {
namespace {

constexpr int result_format = 1;

Document text_or_null(const std::string& text) {
  return text.empty() ? Document() : Document(text);
}

Document stored_bug(const Entry& entry, const Answer& answer, const Traits& traits) {
  Variables needs = entry.program.origin.env;
  std::erase_if(needs,
                [&](const auto& setting) { return !traits.family->has_setting(setting.first); });
  Document bug = {{"name", entry.name},
                  {"outcome", name_of(answer.state)},
                  {"summary", replace_all(entry.summary, "`", "")},
                  {"detail", text_or_null(answer.detail)},
                  {"in_catalogue", true},
                  {"needs", needs},
                  {"affected", entry.affected},
                  {"report", text_or_null(entry.report_for(traits))}};
  if (answer.state == Answer::State::fails) {
    bug.update({{"nodes", answer.nodes},
                {"is_as_known", answer.is_as_known},
                {"workaround", answer.is_cured ? Document(entry.settings) : Document()},
                {"advice", entry.advice}});
  }
  return bug;
}

Document stored_bug(const SweptFailure& found) {
  const auto& [c, verdict] = found.failing;
  return {{"name", found.name},
          {"outcome", name_of(Answer::State::fails)},
          {"summary", found.summary},
          {"detail", verdict.failure.signature()},
          {"in_catalogue", false},
          {"needs", c.env},
          {"nodes", nodes_for(c.ranks, c.ranks_per_node)},
          {"case", print_case(c)},
          {"position", found.position}};
}

/// What the ranks inherit beyond the installation's own files.
Variables users_settings(const Platform& platform) {
  Variables settings;
  for (const Setting& setting : in_effect({}, platform.inherited)) {
    if (setting.source == Setting::Source::environment ||
        setting.source == Setting::Source::own_file)
      settings[setting.name] = setting.value;
  }
  return settings;
}

/// Whether the MPI has been checked so little that a pass would mean nothing.
bool is_in_doubt(const Document& mpi) {
  return !mpi["sweep"]["trouble"].is_null() ||
         std::ranges::all_of(mpi["bugs"], [](const Document& bug) {
           return bug["outcome"] == name_of(Answer::State::skipped);
         });
}

}  // namespace

Document check_mpi(Executor& executor, const std::vector<Entry>& entries, double seconds,
                   const StatusLine& status) {
  const Stopwatch clock;
  const Platform& platform = executor.platform();
  const std::vector<Answer> answers = try_entries(executor, entries, status);
  Document bugs = Document::array();
  std::vector<Case> known;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    bugs.push_back(stored_bug(entries[k], answers[k], platform.traits));
    const Case& c = entries[k].program.origin;
    // The sweep forces nothing, so it would not meet a bug that needs a setting.
    if (answers[k].state == Answer::State::fails && c.env.empty()) known.push_back(c);
  }
  const Swept swept = short_sweep(executor, known, seconds - clock.seconds(), status);
  for (const SweptFailure& found : swept.failures) bugs.push_back(stored_bug(found));
  return {{"mpi", platform.traits.version},
          {"wrapper", platform.mpi.wrapper.string()},
          {"settings", users_settings(platform)},
          {"seconds", clock.seconds()},
          {"bugs", bugs},
          {"sweep",
           {{"passed", swept.passed},
            {"left_out", swept.left_out},
            {"dismissed", swept.dismissed},
            {"is_out_of_time", swept.is_out_of_time},
            {"trouble", text_or_null(swept.trouble)}}}};
}

Baseline::Baseline(const fs::path& file) {
  try {
    read_document(file, result_format, [&](const Document& found) {
      for (const Document& mpi : found.at("mpis").get<std::vector<Document>>()) {
        Earlier& earlier = mpis_.emplace_back(Earlier{mpi.at("mpi")});
        for (const Document& bug : mpi.at("bugs").get<std::vector<Document>>()) {
          if (bug.at("outcome").get<std::string>() == name_of(Answer::State::fails))
            earlier.bugs.insert(bug.at("name").get<std::string>());
        }
        if (const Document& sweep = mpi.at("sweep"); sweep.at("is_out_of_time").get<bool>())
          earlier.cases_swept = sweep.at("passed");
      }
    });
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(
        fmt::format("--baseline must be the output of mpirepro check --json: {}", error.what()));
  }
}

bool Baseline::is_new(const std::string& version, std::size_t column, const Document& bug) const {
  const auto maker = [](const std::string& name) { return name.substr(0, name.find(' ')); };
  const bool is_upgrade = column < mpis_.size() && maker(mpis_[column].version) == maker(version);
  const Earlier* earlier = is_upgrade ? &mpis_[column] : nullptr;
  const auto same = std::ranges::find(mpis_, version, &Earlier::version);
  if (same != mpis_.end() && (earlier == nullptr || earlier->version != version)) earlier = &*same;
  return earlier == nullptr || (!earlier->bugs.contains(bug.at("name")) &&
                                bug.value("position", std::int64_t{-1}) < earlier->cases_swept);
}

Document result_of(Document mpis, const std::optional<Baseline>& baseline, bool are_all_checked) {
  bool has_new = false;
  for (std::size_t column = 0; column < mpis.size(); ++column) {
    Document& mpi = mpis[column];
    for (Document& bug : mpi["bugs"]) {
      if (bug["outcome"] != name_of(Answer::State::fails)) continue;
      const bool is_new = !baseline || baseline->is_new(mpi["mpi"], column, bug);
      if (baseline) bug["new"] = is_new;
      has_new = has_new || is_new;
    }
  }
  const Outcome outcome = has_new ? Outcome::fail
                          : are_all_checked && std::ranges::none_of(mpis, is_in_doubt)
                              ? Outcome::pass
                              : Outcome::inconclusive;
  return {{"format", result_format},
          {"outcome", mpirepro::name_of(outcome)},
          {"mpis", std::move(mpis)}};
}

}  // namespace mpirepro::check
