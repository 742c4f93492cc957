#include "trace/reader.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "case/limits.h"

namespace mpirepro::trace {
namespace {

#define TRACE_NAME(name, ...) #name,
#define TRACE_CALL_NAME(name) #name,
constexpr std::array call_names = {TRACE_CALLS(TRACE_CALL_NAME)};
constexpr std::array element_names = {"", TRACE_TYPES(TRACE_NAME)};
constexpr std::array op_names = {"", TRACE_OPS(TRACE_NAME)};

template <typename Record>
bool decode(std::string_view bytes, Record& record) {
  if (bytes.size() < sizeof record) return false;
  std::memcpy(static_cast<void*>(&record), bytes.data(), sizeof record);
  return true;
}

}  // namespace

std::string_view call_name(unsigned call) { return call_names.at(call); }
std::string_view op_name(unsigned op) { return op_names.at(op); }

const Element* element_of(unsigned element) {
  static const auto elements = [] {
    std::array<const Element*, element_names.size()> found = {};
    std::transform(element_names.begin(), element_names.end(), found.begin(), find_predefined_type);
    return found;
  }();
  return elements.at(element);
}

std::int64_t integer_at(std::string_view data, std::size_t offset, const Scalar& scalar) {
  const auto load = [&](auto number) -> std::int64_t {
    decode(data.substr(offset), number);
    return scalar.wrap(number);
  };
  return scalar.bytes == 1   ? load(std::uint8_t{})
         : scalar.bytes == 2 ? load(std::uint16_t{})
         : scalar.bytes == 4 ? load(std::uint32_t{})
                             : load(std::int64_t{});
}

double floating_at(std::string_view data, std::size_t offset, const Scalar& scalar) {
  const auto load = [&](auto number) -> double {
    decode(data.substr(offset), number);
    return number;
  };
  return scalar.bytes == 4 ? load(0.0F) : load(0.0);
}

// A run may have more ranks than a process may have open files.
std::string RankTrace::read(std::size_t offset, std::size_t bytes) const {
  const Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string data(bytes, '\0');
  const ssize_t got = ::pread(file.get(), data.data(), bytes, static_cast<off_t>(offset));
  data.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return data;
}

RankTrace::RankTrace(fs::path path) : path_(std::move(path)) {
  Header header = {};
  if (!decode(read(0, sizeof header), header) || header.signature != magic) return;
  if (header.version != format) {
    throw std::invalid_argument(fmt::format("{} has format {}; this mpirepro reads format {}",
                                            path_.string(), header.version, format));
  }
  if (header.rank < 0 || header.rank >= header.world || header.world > limits::ranks ||
      header.phase > Header::finished)
    return;
  header_ = header;
  list_segments();
}

void RankTrace::list_segments() {
  for (std::size_t k = 0; k < header_.segments; ++k) {
    Segment segment{{}, sizeof(Preamble) + k * segment_bytes};
    if (!decode(read(segment.offset, sizeof segment.header), segment.header)) {
      ++damaged_;
      break;
    }
    if (segment.header.serial != 0 && segment.header.used <= segment_bytes) {
      segments_.push_back(segment);
    } else if (segment.header.serial != 0 || k + 1 < header_.segments) {
      ++damaged_;  // only the last can have been made and not yet begun
    }
  }
  std::sort(segments_.begin(), segments_.end(),
            [](const Segment& a, const Segment& b) { return a.header.serial < b.header.serial; });
}

bool RankTrace::fill(std::size_t bytes) {
  if (buffer_.size() - taken_ >= bytes) return true;
  const Segment& segment = segments_[segment_];
  buffer_ = read(segment.offset + position_,
                 std::min(std::max(buffer_bytes, bytes), segment.header.used - position_));
  taken_ = 0;
  // The rank may still be running, and its ring may have come round.
  SegmentHeader now = {};
  if (header_.phase != Header::finished && segment_ >= segments_.size() / 2 &&
      (!decode(read(segment.offset, sizeof now), now) || now.serial != segment.header.serial))
    buffer_.clear();
  return buffer_.size() >= bytes;
}

bool RankTrace::is_plausible(const Event& event) const {
  // A group that holds ranks twice can be larger than the world.
  return event.object != 0 && event.call < call_codes && event.op < op_codes &&
         event.sent_element < element_codes && event.received_element < element_codes &&
         event.state <= Event::failed && event.member >= 0 && event.member < event.size &&
         event.size <= 4 * header_.world && event.kept_in <= kept_whole &&
         event.kept_out <= kept_whole && event.spare == decltype(event.spare){} &&
         (event.sequence != 0) == (event.call <= call_win_free);
}

bool RankTrace::next(Part& part) {
  for (; segment_ < segments_.size(); ++segment_) {
    const SegmentHeader& segment = segments_[segment_].header;
    gaps_ += segment.serial > serial_ + 1 ? 1 : 0;
    serial_ = segment.serial;
    if (position_ < segment.used) {
      Event& event = part.event;
      if (fill(sizeof event) && decode(std::string_view(buffer_).substr(taken_), event) &&
          is_plausible(event) && fill(event.bytes())) {
        part.rank = header_.rank;
        part.kept.assign(buffer_, taken_ + sizeof event, event.kept_in + event.kept_out);
        taken_ += event.bytes();
        position_ += event.bytes();
        ++events_read_;
        return true;
      }
      ++damaged_;
      ++gaps_;
    }
    position_ = sizeof(SegmentHeader);
    taken_ = buffer_.size();
  }
  if (events_read_ < header_.events && (gaps_ == 0 || damaged_ > 0)) ++gaps_;
  buffer_ = std::string();
  taken_ = 0;
  return false;
}

CallSite RankTrace::site(std::uint64_t number) const {
  using Modules = decltype(Preamble::modules);
  Site site = {};
  Modules::value_type module = {};
  if (number == 0 || number >= header_.sites ||
      !decode(read(offsetof(Preamble, sites) + number * sizeof site, sizeof site), site))
    return {"an MPI call"};
  if (site.module < std::tuple_size_v<Modules>)
    decode(read(offsetof(Preamble, modules) + site.module * sizeof module, sizeof module), module);
  std::string_view function = site.function.get();
  if (function.ends_with("_c")) function.remove_suffix(2);
  return {std::string(function), module.get(), site.offset};
}

std::map<std::string, std::uint64_t> RankTrace::unknown_calls() const {
  const std::string table = read(offsetof(Preamble, sites),
                                 std::min(header_.sites * sizeof(Site), sizeof(Preamble::sites)));
  std::map<std::string, std::uint64_t> counts;
  Site site = {};
  for (std::string_view rest = table; decode(rest, site); rest.remove_prefix(sizeof site)) {
    if (site.unknown_calls > 0) counts[std::string(site.function.get())] += site.unknown_calls;
  }
  return counts;
}

const RankTrace* Run::find(int rank) const {
  const auto found = std::partition_point(
      ranks.begin(), ranks.end(), [&](const RankTrace& t) { return t.header().rank < rank; });
  return found != ranks.end() && found->header().rank == rank ? &*found : nullptr;
}

Run open_run(const fs::path& folder, int world) {
  constexpr std::size_t all_buffers = 8 << 20;
  constexpr std::size_t least_buffer = 2 << 10;
  Run run;
  for (const fs::path& path : files_in(folder, extension)) {
    RankTrace trace(path);
    run.unreadable += trace.is_readable() ? 0 : 1;
    run.world = world > 0 ? world : std::max(run.world, trace.header().world);
    if (trace.is_readable()) run.ranks.push_back(std::move(trace));
  }
  run.strangers = static_cast<int>(
      std::erase_if(run.ranks, [&](const RankTrace& t) { return t.header().world != run.world; }));
  std::sort(run.ranks.begin(), run.ranks.end(), [](const RankTrace& a, const RankTrace& b) {
    return a.header().rank < b.header().rank;
  });
  for (std::size_t k = 0; k < run.ranks.size(); ++k) {
    RankTrace& trace = run.ranks[k];
    trace.buffer_bytes = std::clamp(all_buffers / run.ranks.size(), least_buffer, segment_bytes);
    if (k == 0 || run.ranks[k - 1].header().rank != trace.header().rank) continue;
    throw std::invalid_argument(fmt::format(
        "{} and {} are both of rank {}, so the folder holds several runs{}; give each its own",
        run.ranks[k - 1].path().string(), trace.path().string(), trace.header().rank,
        run.world == 1 ? ", or the launcher belongs to another MPI" : ""));
  }
  return run;
}

}  // namespace mpirepro::trace
