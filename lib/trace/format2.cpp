// Decodes the format of format.h.
#include <algorithm>

#include "case/limits.h"
#include "trace/decoder.h"

namespace mpirepro::trace {
namespace {

bool read_place(const Place& place, RankState& state) {
  if (!place.state.is_sound()) return false;
  const std::uint64_t now = place.state.value();
  if ((now & Place::site_bits) == 0) return true;
  OpenCall call{.site = static_cast<std::uint16_t>(now),
                .is_in_callback = (now & Place::is_in_callback) != 0,
                .awaits_any = (now & Place::awaits_any) != 0,
                .has_returned = (now & Place::has_returned) != 0};
  for (std::size_t k = 0; k < std::min<std::size_t>(now / Place::one_awaited, place.awaited.size());
       ++k) {
    if (!place.awaited[k].is_sound()) return false;
    call.awaited.push_back(place.awaited[k].value());
  }
  for (std::size_t k = 0; k < place.events.size(); ++k) {
    if ((now & (k == 0 ? Place::has_first_event : Place::has_second_event)) == 0) continue;
    Event event = place.events[k];
    if (!is_intact(event) || !place.sequence.is_sound()) return false;
    event.sequence = place.sequence.value();
    if (event.stage != Event::entered || event.kept_in + event.kept_out > 0 ||
        !is_plausible(event, state.world))
      return false;
    call.object = event.object;
    if (event.row().is_sequenced()) call.sequence = event.sequence;
    call.events.push_back(event);
  }
  if ((now & Place::has_remark) != 0) {
    if (!is_intact(place.remark) || place.remark.stage != Event::remarked ||
        !is_plausible(place.remark, state.world))
      return false;
    call.remark = place.remark;
    if ((now & Place::has_failed) != 0) call.remark->flags |= Event::failed;
  }
  state.open_calls.push_back(std::move(call));
  return true;
}

Opening open_format2(const ReadBytes& read) {
  Opening opening;
  Header header = {};
  const Header::Identity& identity = header.identity;
  if (!decode(read(0, sizeof header), header) || !is_intact(identity) || identity.rank < 0 ||
      identity.rank >= identity.world || identity.world > limits::ranks)
    return opening;
  const auto figure = [&](Figure which) {
    opening.is_damaged = opening.is_damaged || !header[which].is_sound();
    return header[which].is_sound() ? header[which].value() : 0;
  };
  RankState& state = opening.state;
  state = {.rank = identity.rank,
           .world = identity.world,
           .cap_mb = identity.cap_mb,
           .started = identity.started,
           .phase = static_cast<Phase>(std::min<std::uint64_t>(figure(Figure::phase), 2)),
           .events = figure(Figure::events),
           .accesses_checked = figure(Figure::accesses_checked),
           .requests = figure(Figure::requests),
           .transfers = figure(Figure::transfers),
           .write_error = static_cast<int>(figure(Figure::write_error)),
           .abort_code = static_cast<int>(figure(Figure::abort_code)),
           .late_site = static_cast<std::uint16_t>(figure(Figure::late_site)),
           .has_threads = figure(Figure::has_threads) != 0,
           .is_unordered = figure(Figure::is_unordered) != 0,
           .has_blind_spot = figure(Figure::has_blind_spot) != 0,
           .has_exited = figure(Figure::has_exited) != 0,
           .has_aborted = figure(Figure::has_aborted) != 0};
  opening.segments = figure(Figure::segments);
  opening.sites =
      std::min<std::size_t>(figure(Figure::sites), std::tuple_size_v<decltype(Preamble::sites)>);
  opening.summary_at = figure(Figure::summary_at);
  decltype(Preamble::places) places = {};
  if (!decode(read(offsetof(Preamble, places), sizeof places), places) ||
      !std::ranges::all_of(places, [&](const Place& place) { return read_place(place, state); }))
    opening.is_damaged = true;
  return opening;
}

std::size_t record_bytes(std::string_view start) {
  if (Repeat::begins(start.data()))
    return std::max(sizeof(Repeat), 8 * std::size_t{api::load<Repeat>(start.data()).words});
  Event event = {};
  std::memcpy(static_cast<void*>(&event), start.data(), sizeof(Repeat));
  return event.bytes();
}

bool decode_record(std::string_view record, std::vector<Event>& models,
                   std::deque<RankEvent>& events) {
  if (api::load<std::uint32_t>(record.data()) != checksum_of(record.data(), record.size()))
    return false;
  Event event = {};
  std::size_t kept_at = sizeof event;
  if (Repeat::begins(record.data())) {
    const std::size_t model = api::load<Repeat>(record.data()).model;
    if (model >= models.size()) return false;
    event = models[model];
    kept_at = Repeat::kept_at(event);
    if (record.size() - kept_at != event.bytes() - sizeof event) return false;
    Repeat::round_in(record.data(), event, kept_at).apply_to(event);
  } else {
    event = api::load<Event>(record.data());
    if (event.has(Event::is_model)) models.push_back(event);
  }
  events.push_back(
      {0, event, std::string(record.substr(kept_at, std::size_t{event.kept_in} + event.kept_out))});
  return event.stage != Event::entered;
}

}  // namespace

const Decoder format2_decoder = {
    .preamble_bytes = sizeof(Preamble),
    .least_record_bytes = sizeof(Repeat),
    .open = open_format2,
    .segment = [](std::string_view bytes) -> std::optional<Segment> {
      SegmentHeader header = {};
      if (!decode(bytes, header) || !header.serial.is_sound() || !header.used.is_sound())
        return std::nullopt;
      return Segment{header.serial.value(), header.used.value()};
    },
    .record_bytes = record_bytes,
    .events = decode_record,
    .site = [](const ReadBytes& read, std::size_t number) -> std::optional<CallSite> {
      using Modules = decltype(Preamble::modules);
      StoredSite::Name name = {};
      Modules::value_type module = {};
      if (!decode(read(offsetof(Preamble, sites) + number * sizeof(StoredSite), sizeof name),
                  name) ||
          !is_intact(name))
        return std::nullopt;
      if (name.module < std::tuple_size_v<Modules>)
        decode(read(offsetof(Preamble, modules) + name.module * sizeof module, sizeof module),
               module);
      return CallSite{std::string(name.function.get()), module.get(), name.offset,
                      name.is_line != 0};
    },
    .uses =
        [](const ReadBytes& read, std::size_t sites, std::vector<SiteUse>& uses) {
          const std::string table = read(offsetof(Preamble, sites), sites * sizeof(StoredSite));
          for (std::size_t k = 1; k < sites; ++k) {
            StoredSite site = {};
            if (table.size() < k * sizeof site ||
                !decode(std::string_view(table).substr(k * sizeof site), site) ||
                !is_intact(site.name) || !site.alive.is_sound())
              return false;
            uses.push_back({static_cast<std::uint16_t>(k), std::string(site.name.function.get()),
                            site.calls, site.unknown_calls, site.alive.value()});
          }
          return true;
        }};

}  // namespace mpirepro::trace
