// What differs between the formats of a trace file. Internal to the reader.
#pragma once

#include <cstring>
#include <deque>
#include <functional>

#include "trace/state.h"

namespace mpirepro::trace {

/// Returns fewer bytes where the file ends.
using ReadBytes = std::function<std::string(std::size_t offset, std::size_t bytes)>;

template <typename Record>
bool decode(std::string_view bytes, Record& record) {
  if (bytes.size() < sizeof record) return false;
  std::memcpy(static_cast<void*>(&record), bytes.data(), sizeof record);
  return true;
}

template <typename Record>
bool is_intact(const Record& record) {
  return record.checksum == checksum_of(&record, sizeof record);
}

/// What the preamble of a file says.
struct Opening {
  RankState state;  ///< with a `world` of 0 if too little is left to tell whose the file is
  std::size_t segments = 0, sites = 0, summary_at = 0;
  bool is_damaged = false;
};

struct Segment {
  std::uint64_t serial;
  std::size_t used, offset;
};

/// Each function returns nothing, or false, for what is cut short or garbled.
struct Decoder {
  std::size_t preamble_bytes, least_record_bytes;
  Opening (*open)(const ReadBytes& read);
  std::optional<Segment> (*segment)(std::string_view header);
  /// Of the record that begins with these `least_record_bytes`.
  std::size_t (*record_bytes)(std::string_view start);
  /// A record may stand for more than one event. `models` are the events of its segment so far
  /// that a `Repeat` may refer to.
  bool (*events)(std::string_view record, std::vector<Event>& models,
                 std::deque<RankEvent>& events);
  std::optional<CallSite> (*site)(const ReadBytes& read, std::size_t number);
  bool (*uses)(const ReadBytes& read, std::size_t sites, std::vector<SiteUse>& uses);
};

extern const Decoder format1_decoder, format2_decoder;

/// Whether the checks can take the event as it is, without reading out of any bounds.
bool is_plausible(const Event& event, int world);

}  // namespace mpirepro::trace
