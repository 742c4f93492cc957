#include "trace/reader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "trace/folder.h"

namespace mpirepro::trace {
namespace {

/// False unless all `count` records are there, each with its checksum.
template <typename Record>
bool decode_all(std::string_view bytes, std::size_t count, std::vector<Record>& records) {
  for (Record record = {}; records.size() < count; bytes.remove_prefix(sizeof record)) {
    if (!decode(bytes, record) || !is_intact(record)) return false;
    records.push_back(record);
  }
  return true;
}

}  // namespace

// Opens the file each time, as a run may have more ranks than a process may have open files.
std::string RankTrace::read(std::size_t offset, std::size_t bytes) const {
  const Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string data(bytes, '\0');
  const ssize_t got = ::pread(file.get(), data.data(), bytes, static_cast<off_t>(offset));
  data.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return data;
}

ReadBytes RankTrace::reader() const {
  return [this](std::size_t offset, std::size_t bytes) { return read(offset, bytes); };
}

RankTrace::RankTrace(fs::path path) : path_(std::move(path)) {
  Header header = {};
  if (!decode(read(0, sizeof header), header) || header.signature != magic) return;
  // A header that is sound but for its version is one of ours with a flipped bit.
  const bool is_ours = is_intact(header.identity) && header.version_check == ~format;
  if (is_ours != (header.version == format) || header.version == 0) return;
  if (header.version > format) {
    throw std::invalid_argument(fmt::format("{} has format {}; this mpirepro reads formats 1 to {}",
                                            path_.string(), header.version, format));
  }
  decoder_ = header.version == 1 ? &format1_decoder : &format2_decoder;
  opening_ = decoder_->open(reader());
  if (!is_readable()) return;
  if (opening_.summary_at != 0) {
    const std::string start = read(opening_.summary_at, offsetof(Summary, remarks));
    Sealed is_changing = {};
    std::vector<Summary::Counts> counts;
    if (!decode(start, is_changing) || !is_changing.is_sound() ||
        (is_changing.value() == 0 &&
         !decode_all(std::string_view(start).substr(sizeof is_changing), 1, counts)))
      opening_.is_damaged = true;
    if (!counts.empty()) summary_ = counts[0];
  }
  list_segments();
  if (is_damaged()) give_up();
}

void RankTrace::give_up() {
  opening_.is_damaged = true;
  RankState& state = opening_.state;
  state = {.rank = state.rank,
           .world = state.world,
           .cap_mb = state.cap_mb,
           .started = state.started,
           .transfers = state.transfers,
           .has_threads = state.has_threads,
           .is_unordered = true};
  summary_.reset();
}

void RankTrace::list_segments() {
  for (std::size_t k = 0; k < opening_.segments; ++k) {
    const std::size_t offset = decoder_->preamble_bytes + k * segment_bytes;
    std::optional<Segment> segment = decoder_->segment(read(offset, sizeof(SegmentHeader)));
    if (!segment || segment->used > segment_bytes) {
      opening_.is_damaged = true;
      break;
    }
    segment->offset = offset;
    // A rank may have been killed between summarising a segment and reusing it.
    const bool is_summarised =
        summary_ && k >= opening_.segments / 2 && segment->serial <= summary_->last_serial;
    if (segment->serial != 0 && !is_summarised) segments_.push_back(*segment);
  }
  std::ranges::sort(segments_, {}, &Segment::serial);
}

bool RankTrace::fill(std::size_t bytes) {
  if (buffer_.size() - taken_ >= bytes) return true;
  const Segment& segment = segments_[segment_];
  buffer_ = read(segment.offset + position_,
                 std::min(std::max(buffer_bytes, bytes), segment.used - position_));
  taken_ = 0;
  // The rank may still be running, and its ring may have come round.
  if (state().phase != Phase::finished && segment_ >= segments_.size() / 2) {
    const auto now = decoder_->segment(read(segment.offset, sizeof(SegmentHeader)));
    if (!now || now->serial != segment.serial) buffer_.clear();
  }
  return buffer_.size() >= bytes;
}

bool RankTrace::read_record() {
  if (!fill(decoder_->least_record_bytes)) return false;
  const std::size_t bytes = decoder_->record_bytes(std::string_view(buffer_).substr(taken_));
  if (!fill(bytes) ||
      !decoder_->events(std::string_view(buffer_).substr(taken_, bytes), models_, decoded_))
    return false;
  taken_ += bytes;
  position_ += bytes;
  ++records_read_;
  return std::ranges::all_of(
      decoded_, [&](const RankEvent& part) { return is_plausible(part.event, state().world); });
}

void RankTrace::recall_remarks() {
  if (!summary_) return;
  std::vector<Event> remarks;
  if (!decode_all(read(opening_.summary_at + offsetof(Summary, remarks), sizeof(Summary::remarks)),
                  summary_->remarks, remarks))
    return give_up();
  for (const Event& remark : remarks) {
    if (remark.stage != Event::remarked || remark.bytes() != sizeof remark ||
        !is_plausible(remark, state().world))
      return give_up();
    decoded_.push_back({0, remark});
  }
}

void RankTrace::end() {
  has_ended_ = true;
  buffer_ = std::string();
  if (is_damaged() || (gaps_ == 0 && records_read_ < state().events)) ++gaps_;
  for (const OpenCall& call : state().open_calls) {
    for (Event event : call.events) {
      event.time = std::max(event.time, last_time_);
      decoded_.push_back({0, event});
    }
  }
}

bool RankTrace::next(RankEvent& part) {
  while (decoded_.empty() && !has_ended_) {
    if (segment_ == segments_.size()) {
      end();
    } else if (const Segment& segment = segments_[segment_]; segment.serial > serial_ + 1) {
      ++gaps_;
      serial_ = segment.serial;
      recall_remarks();
      if (is_damaged()) segment_ = segments_.size();
    } else if (serial_ = segment.serial; position_ >= segment.used) {
      ++segment_;
      models_.clear();
      position_ = sizeof(SegmentHeader);
      taken_ = buffer_.size();
    } else if (!read_record()) {
      decoded_.clear();
      give_up();
      segment_ = segments_.size();
    }
  }
  if (decoded_.empty()) return false;
  part = std::move(decoded_.front());
  decoded_.pop_front();
  part.rank = state().rank;
  last_time_ = std::max(last_time_, part.event.time);
  return true;
}

CallSite RankTrace::site(std::uint64_t number) const {
  CallSite site = number > 0 && number < opening_.sites
                      ? decoder_->site(reader(), number).value_or(CallSite())
                      : CallSite();
  if (site.function.ends_with("_c")) site.function.resize(site.function.size() - 2);
  return site;
}

std::vector<SiteUse> RankTrace::uses() {
  std::vector<SiteUse> found;
  if (!decoder_->uses(reader(), opening_.sites, found)) give_up();
  return found;
}

std::optional<Dropped> RankTrace::dropped() {
  if (!summary_) return std::nullopt;
  constexpr std::size_t most_shortfalls = 4 << 20;
  Dropped found{*summary_};
  const std::size_t tallies =
      std::min<std::size_t>(summary_->tallies, std::tuple_size_v<decltype(Summary::tallies)>);
  const std::size_t shortfalls = std::min<std::size_t>(summary_->shortfalls, most_shortfalls);
  if (decode_all(
          read(opening_.summary_at + offsetof(Summary, tallies), tallies * sizeof(Summary::Tally)),
          tallies, found.tallies) &&
      decode_all(read(opening_.summary_at + sizeof(Summary), shortfalls * sizeof(Shortfall)),
                 shortfalls, found.shortfalls) &&
      std::ranges::all_of(found.tallies, [](const Summary::Tally& t) {
        return t.kind.element < api::elements().size() &&
               static_cast<unsigned>(t.kind.op) < api::op_count;
      }))
    return found;
  give_up();
  return std::nullopt;
}

const RankTrace* Run::find(int rank) const {
  const auto found = std::partition_point(
      ranks.begin(), ranks.end(), [&](const RankTrace& t) { return t.state().rank < rank; });
  return found != ranks.end() && found->state().rank == rank ? &*found : nullptr;
}

Run open_run(const fs::path& folder, int world) {
  constexpr std::size_t all_buffers = 8 << 20;
  constexpr std::size_t least_buffer = 2 << 10;
  Run run;
  for (const fs::path& path : traces_in(folder)) {
    RankTrace trace(path);
    run.unreadable += trace.is_readable() ? 0 : 1;
    run.world = world > 0 ? world : std::max(run.world, trace.state().world);
    if (trace.is_readable()) run.ranks.push_back(std::move(trace));
  }
  run.strangers = static_cast<int>(
      std::erase_if(run.ranks, [&](const RankTrace& t) { return t.state().world != run.world; }));
  std::sort(run.ranks.begin(), run.ranks.end(),
            [](const RankTrace& a, const RankTrace& b) { return a.state().rank < b.state().rank; });
  for (std::size_t k = 0; k < run.ranks.size(); ++k) {
    RankTrace& trace = run.ranks[k];
    trace.buffer_bytes = std::clamp(all_buffers / run.ranks.size(), least_buffer, segment_bytes);
    if (k == 0 || run.ranks[k - 1].state().rank != trace.state().rank) continue;
    throw std::invalid_argument(fmt::format(
        "{} and {} are both of rank {}, so the folder holds several runs{}; give each its own",
        run.ranks[k - 1].path().string(), trace.path().string(), trace.state().rank,
        run.world == 1 ? ", or the launcher belongs to another MPI" : ""));
  }
  return run;
}

}  // namespace mpirepro::trace
