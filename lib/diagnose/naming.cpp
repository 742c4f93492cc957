#include "diagnose/naming.h"

#include <fmt/format.h>

#include "support/process.h"
#include "support/text.h"

namespace mpirepro {
namespace {

std::string symbolise(const fs::path& module, std::uint64_t offset) {
  if (module.empty() || offset == 0) return "";
  // The address is the one to return to, so the call is just before it.
  const Captured found = capture(
      {"addr2line", "-C", "-f", "-s", "-e", module, fmt::format("{:#x}", offset - 1)}, {}, 20);
  const Arguments lines = split(found.output, "\n");
  const bool has_answer = found.status == 0 && lines.size() >= 2;
  if (has_answer && !includes(lines.back(), "?") && !lines.back().ends_with(":0"))
    return " at " + lines.back().substr(0, lines.back().find(" (discriminator"));
  const std::string name = module.filename();
  if (name.starts_with("MPI.")) return "";  // mpi4py, for a call whose line was not looked up
  // A stripped file has only its exported names, and the nearest of those would mislead.
  const bool has_symbols = has_answer && lines[lines.size() - 2] != "??" &&
                           includes(capture({"readelf", "-S", module}, {}, 20).output, ".symtab");
  return has_symbols ? fmt::format(" from {} ({}+{:#x})", lines[lines.size() - 2], name, offset)
                     : fmt::format(" at {}+{:#x}", name, offset);
}

}  // namespace

std::string brief_ranks(std::vector<int> ranks) {
  std::sort(ranks.begin(), ranks.end());
  bool is_strided = ranks.size() > 4 && ranks[1] - ranks[0] > 1;
  for (std::size_t k = 2; is_strided && k < ranks.size(); ++k)
    is_strided = ranks[k] - ranks[k - 1] == ranks[1] - ranks[0];
  return is_strided ? fmt::format("ranks {},{},...,{}", ranks[0], ranks[1], ranks.back())
                    : fold_ranks(std::move(ranks));
}

std::size_t Naming::add_row(std::uint64_t key, const std::function<Row()>& make) {
  if (const auto known = by_origin_.find(key); known != by_origin_.end()) return known->second;
  if (rows_.size() == Diagnosis::most_comms) rows_.push_back({{"all others"}});
  if (rows_.size() > Diagnosis::most_comms) return Diagnosis::most_comms;
  rows_.push_back(make());
  return by_origin_[key] = rows_.size() - 1;
}

void Naming::add_made(const trace::RankEvent& part, Spot spot) {
  const api::Call& made_by = part.event.row();
  const trace::Made& made = part.event.made;
  const auto parent = static_cast<std::size_t>(&row_of(part) - rows_.data());
  auto [known, is_new] = numbers_.try_emplace(made.object, parent);
  // A persistent collective goes by the name of its communicator.
  if (made_by.as<api::Collective>() != nullptr) return;
  if (is_new) {
    const trace::CallSite site = run_.find(part.rank)->site(part.event.site);
    known->second = add_row(
        trace::mix(trace::mix(made.members, parent), trace::mix(site.offset, made_by.id)), [&] {
          const bool is_window = made_by.as<api::Window>() != nullptr;
          const std::string of =
              made_by.has(api::Arg::comm) ? " of " + rows_[parent].shown.name : "";
          return Row{.shown = {fmt::format("{} {}", is_window ? "window" : "communicator",
                                           ++made_.at(is_window ? 1 : 0)),
                               site.function + of + place(part.rank, part.event.site),
                               {made.size}},
                     .is_window = is_window,
                     .is_part = !is_window && !made_by.is(api::Comm::duplicate),
                     .first_object = made.object,
                     .first_seen = spot};
        });
  }
  if (Row& row = rows_[known->second]; row.first_object == made.object)
    row.ranks.push_back(part.rank);
}

Naming::Row& Naming::row_of(const trace::RankEvent& part) {
  const trace::Event& event = part.event;
  auto [known, is_new] = numbers_.try_emplace(event.object);
  if (!is_new) return rows_[known->second];
  const bool is_world = event.object == trace::world_id;
  const bool is_self = event.object == trace::self_id(part.rank);
  const auto size = static_cast<std::uint64_t>(event.size);
  known->second =
      add_row(is_world  ? 0
              : is_self ? 1
                        : 1 + size,
              [&] {
                Row row{{is_world  ? "MPI_COMM_WORLD"
                         : is_self ? "MPI_COMM_SELF"
                                   : fmt::format("an object of {}", counted(event.size, "rank")),
                         is_world || is_self ? "predefined" : "a call that was dropped",
                         {event.size}}};
                if (is_world)
                  row.shown.ranks = size == 1 ? "rank 0" : fmt::format("ranks 0-{}", size - 1);
                return row;
              });
  return rows_[known->second];
}

std::string Naming::object(std::uint64_t id) const {
  const auto known = numbers_.find(id);
  if (known == numbers_.end() || known->second == Diagnosis::most_comms)
    return id == trace::world_id ? "MPI_COMM_WORLD" : "its communicator";
  const Row& row = rows_[known->second];
  return row.shown.name + (row.ranks.empty() ? "" : fmt::format(" ({})", brief_ranks(row.ranks)));
}

std::string Naming::function(int rank, std::uint64_t site) const {
  const trace::RankTrace* const trace = run_.find(rank);
  return (trace != nullptr ? trace->site(site) : trace::CallSite()).function;
}

std::string Naming::place(int rank, std::uint64_t number) {
  constexpr std::size_t most_lookups = 64;
  if (run_.find(rank) == nullptr) return "";
  const trace::CallSite site = run_.find(rank)->site(number);
  if (site.is_line) return fmt::format(" at {}:{}", site.module.filename().string(), site.offset);
  const std::pair key(site.module, site.offset);
  if (places_.size() == most_lookups && !places_.contains(key)) return "";
  const auto [entry, is_new] = places_.try_emplace(key);
  if (is_new) entry->second = symbolise(site.module, site.offset);
  return entry->second;
}

std::string Naming::site(int rank, std::uint64_t number) {
  return function(rank, number) + place(rank, number);
}

std::string Naming::call(const trace::RankEvent& part) {
  const trace::Event& e = part.event;
  const bool is_numbered = e.sequence > 0 && e.row().is_sequenced();
  // A remark on a call that has no object of its own stands under the world.
  if (e.stage == trace::Event::remarked && e.object == trace::world_id &&
      !e.row().has(api::Arg::comm))
    return site(part.rank, e.site);
  return fmt::format(
      "{}{} on {}", site(part.rank, e.site),
      is_numbered
          ? fmt::format(
                ", {} {}",
                e.has(trace::Event::persistent) && !e.has(trace::Event::makes) ? "start" : "call",
                e.sequence)
          : "",
      object(e.object));
}

std::string amount_of(std::uint64_t bytes, unsigned element) {
  const api::Element& each = api::elements()[element];
  return element != 0 && bytes % each.bytes() == 0
             ? fmt::format("{} {}", bytes / each.bytes(), each.mpi_name)
             : counted(static_cast<long long>(bytes), "byte");
}

std::string envelope_of(const trace::Event& event) {
  const std::string peer =
      event.peer == trace::any ? "any rank" : fmt::format("rank {}", event.peer);
  return fmt::format("{} {}{}", event.has(trace::Event::sends) ? "to" : "from", peer,
                     event.tag >= 0 ? fmt::format(" with tag {}", event.tag) : "");
}

}  // namespace mpirepro
