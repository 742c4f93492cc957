// What a log or a watched run comes to, before it is shown as text, JSON or HTML.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "report/heatmap.h"
#include "verdict/verdict.h"

namespace mpirepro {

/// In the order in which they are shown.
enum class Topic : std::uint8_t {
  h1,
  h2,
  h3,
  h4,
  mismatch,
  order,
  outside_window,
  freed_memory,
  changed_buffer,
  live_handle,
  late_call,
  no_finalize,
  hang,
  crash,
  unfreed,
  error_code,
  uncertain_result,
  vote,
};

struct Section {
  std::string_view id;  ///< scripts rely on it
  std::string_view title;
  std::string_view blame;  ///< library, program, or empty if that cannot be told
  bool is_warning = false;
  std::int64_t count = 0;
  std::vector<std::string> examples = {};
};

struct Table {
  std::vector<std::string> heads;
  std::vector<std::vector<std::string>> rows;
};

struct CommRow {
  std::string name;
  std::string origin;  ///< the printer's class in a log; else the call that made it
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
  /// Counts it. `example` is called only if one is wanted.
  void show(Topic topic, Spot spot, const std::function<std::string()>& example);
  /// Whether `calls` wants another row. Past the threshold it is emptied.
  bool lists_another_call();

  [[nodiscard]] Outcome outcome() const;
  /// library, program, or empty.
  [[nodiscard]] std::string_view blame() const;
  [[nodiscard]] std::string verdict() const;

  std::string source;
  bool is_log;
  ReportOptions options;
  std::int64_t blocks = 0, damaged = 0;
  std::vector<Section> sections;
  std::vector<CommRow> comms;
  std::vector<std::string> seen;  ///< what was examined, and what was not
  std::map<std::string, std::int64_t> figures;
  std::map<std::string, std::uint64_t> unknown_calls;
  std::string doubt;                 ///< why it cannot be called clean
  std::string scope;                 ///< of a clean verdict
  std::optional<Signature> failure;  ///< the first that a replay could show too
  Heatmap heatmap;
  Table calls;
  bool has_too_many_calls = false;
};

}  // namespace mpirepro
