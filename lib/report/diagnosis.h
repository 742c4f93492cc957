// What a log or a watched run comes to, before it is shown as text, JSON or HTML.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "failure/blame.h"
#include "failure/verdict.h"
#include "report/heatmap.h"
#include "report/table.h"

namespace mpirepro {

/// What a report can find, in the order of its sections. diagnosis.cpp has the title of each.
enum class Topic : std::uint8_t {
  h1,
  h2,
  h3,
  h4,
  mismatch,
  order,
  message_mismatch,
  deadlock,
  invalid_argument,
  overlap,
  epoch,
  concurrent_collectives,
  leak,
  outside_window,
  freed_memory,
  changed_buffer,
  live_handle,
  late_call,
  no_finalize,
  hang,
  crash,
  unfreed,
  unreceived,
  early_free,
  odd_argument,
  error_code,
  uncertain_result,
  vote,
};

/// The four explanations of a wrong logical reduction that a LOR_bug log is printed to tell apart.
/// Reports list them even when nothing shows them.
inline constexpr std::array hypotheses = {Topic::h1, Topic::h2, Topic::h3, Topic::h4};

/// Whose fault an anomaly is. A party is blamed only if the evidence leaves no other explanation.
struct Attribution {
  std::optional<Party> blame = {};
  std::optional<Party> suspect = {};  ///< only where nobody is blamed

  static Attribution suspecting(Party party) { return {std::nullopt, party}; }
};

/// The call of an anomaly. For a wrong message or result, it is the call that started the receive
/// or the collective on a rank that got it wrong. For a one-sided call it is the origin's access.
/// For a crash, an error or a hang, it is the call that the failing rank was in.
struct Culprit {
  int rank = 0;
  std::uint16_t site = 0;  ///< in that rank's trace; 0 if unknown
  /// As in trace::Event. 0 if unknown, as for a call that was dropped or that never returned.
  std::int64_t time = 0;
  /// Of a collective call that was dropped, its number on its communicator; else 0.
  std::uint64_t sequence = 0;
};

/// What a recording needs to know of an anomaly.
struct Cause {
  std::optional<Culprit> culprit = {};
  std::optional<Failure> failure = {};  ///< as a replay of the same bug would show it
};

/// What replays of a watched run have shown of its first anomaly.
struct ReplayNote {
  bool blames_library = false;  ///< a legal case has shown the same failure
  std::string sentence;         ///< for the verdict; empty if no replay was tried
};

/// What a report says on one topic.
struct Section {
  std::string_view id;  ///< must not change, as scripts rely on it
  std::string_view title;
  std::optional<Party> blame;  ///< empty if that cannot be told
  bool is_warning = false;
  bool is_hypothesis = false;
  std::int64_t count = 0;
  std::vector<std::string> examples = {};
  std::optional<Party> suspect = {};
  std::int64_t first_when = INT64_MAX;
  bool is_consequence = false;  ///< it came after the first anomaly, and may follow from that
  Cause cause = {};             ///< of its earliest occurrence that has one
  std::int64_t cause_when = INT64_MAX;
};

struct CommRow {
  std::string name;
  std::string origin;  ///< in a log, the class that printed; else the call that made it
  std::vector<std::int64_t> sizes;
  std::string ranks;
  std::int64_t calls = 0, anomalies = 0;
};

struct ReportOptions {
  int expected_size = 0;  ///< 0: any
  bool lists_calls = false;
  bool lists_all_calls = false;
};

/// Where an anomaly is, on the heatmap.
struct Spot {
  std::int64_t rank = 0, when = 0;
};

struct Diagnosis {
  static constexpr std::size_t most_examples = 5;
  static constexpr std::size_t most_comms = 2000;
  static constexpr std::size_t most_listed_calls = 2000;

  Diagnosis(std::string source_, bool is_log_, const ReportOptions& options_);

  Section& operator[](Topic topic) { return sections.at(static_cast<std::size_t>(topic)); }
  const Section& operator[](Topic topic) const {
    return sections.at(static_cast<std::size_t>(topic));
  }
  /// Counts one occurrence of the topic. `example` is called only while the section has room for
  /// more.
  void show(Topic topic, Spot spot, const std::function<std::string()>& example);
  /// For a topic whose blame depends on the evidence. The section keeps the strongest.
  void show(Topic topic, Spot spot, Attribution attribution,
            const std::function<std::string()>& example);
  /// For an occurrence that has been shown.
  void add_cause(Topic topic, Spot spot, const Cause& cause);
  /// Leaves the blame to the earliest anomaly of a watched run, and makes the others consequences.
  void settle_first_cause();
  /// An experiment outweighs what the traces suggest, though not a broken rule that they show.
  void take_in(const ReplayNote& note);
  /// Whether the table `calls` wants another row. Past `most_listed_calls`, the table is emptied.
  bool lists_another_call();

  [[nodiscard]] Outcome outcome() const;
  /// The earliest anomaly that has a cause in the run. Null if there is none.
  [[nodiscard]] const Section* first_anomaly() const;
  /// Empty if no anomaly says.
  [[nodiscard]] std::optional<Party> blame() const;
  /// The party that is blamed, or else suspected.
  [[nodiscard]] std::optional<Party> suspect() const;
  [[nodiscard]] std::string verdict() const;

  std::string source;
  bool is_log;
  ReportOptions options;
  std::int64_t blocks = 0, damaged = 0;
  std::vector<Section> sections;
  std::vector<CommRow> comms;
  std::vector<std::string> seen;  ///< what was examined, and what was not
  std::map<std::string, std::int64_t> figures;
  std::map<std::string, std::uint64_t> functions, unknown_calls;  ///< how often each was called
  /// Of the calls that move data between ranks, the part whose delivery was checked.
  double share_checked = 0;
  std::string doubt;  ///< why the run or log cannot be called clean; empty if it can
  std::string scope;  ///< what a clean verdict covers
  /// That of the first anomaly, as a replay of the same bug would show it. Where that anomaly is a
  /// broken rule, it is the failure that followed, if any did.
  std::optional<Failure> failure;
  std::optional<Culprit> culprit;  ///< of the first anomaly
  ReplayNote replay;
  Heatmap heatmap;
  Table calls;
  bool has_too_many_calls = false;
};

}  // namespace mpirepro
