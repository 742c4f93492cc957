// Checks that what the ranks received follows from what they sent, and whose fault it is if not.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks.h"
#include "diagnose/naming.h"
#include "support/text.h"

namespace mpirepro {
namespace {

using trace::Event;
using trace::MatchedCall;
using trace::RankEvent;

Delivery check_moved(const MatchedCall& matched) {
  std::array<std::uint64_t, 2> sent = {};  // by whether the sender is in the first group
  std::uint64_t received = 0;
  bool has_all = true;
  for (const RankEvent& part : matched.parts) {
    const Event& e = part.event;
    if (e.has(Event::sends) && !e.has(Event::has_input)) return {};
    if (e.has(Event::sends)) sent[e.is_in_first_group() ? 1 : 0] += e.data.sent.digest;
    if (e.has(Event::receives)) received += e.data.received.digest;
    has_all = has_all && (!e.has(Event::receives) || e.has(Event::has_output));
  }
  const api::Call& row = matched.event().row();
  if (!row.is_broadcast() && !row.is(api::Collective::gather)) {
    if (!has_all || sent[0] + sent[1] == received) return {has_all};
    return {true, Complaint{Topic::h3, matched.parts.data(),
                            "some rank received other data than was sent to it"}};
  }
  std::vector<int> wronged;
  const RankEvent* first = nullptr;
  for (const RankEvent& part : matched.parts) {
    const Event& e = part.event;
    if (!e.has(Event::receives | Event::has_output) ||
        e.data.received.digest == sent[e.first_group > 0 && !e.is_in_first_group() ? 1 : 0])
      continue;
    wronged.push_back(part.rank);
    if (first == nullptr) first = &part;
  }
  if (first == nullptr) return {has_all};
  return {true,
          Complaint{Topic::h3, first, fold_ranks(wronged) + " received other data than was sent"}};
}

std::optional<Complaint> check_split(const MatchedCall& matched) {
  std::map<int, std::vector<std::tuple<int, int, const RankEvent*>>> colours;
  for (const RankEvent& part : matched.parts) {
    const trace::Made& made = part.event.made;
    if (made.colour >= 0) colours[made.colour].emplace_back(made.key, part.event.member, &part);
  }
  for (auto& [colour, members] : colours) {
    std::sort(members.begin(), members.end());
    for (std::size_t k = 0; k < members.size(); ++k) {
      const RankEvent* part = std::get<2>(members[k]);
      const trace::Made& made = part->event.made;
      if (part->event.stage != Event::returned || made.object == 0 ||
          (made.size == std::ssize(members) && made.member == static_cast<int>(k)))
        continue;
      return Complaint{
          Topic::h3, part,
          fmt::format("rank {} became rank {} of {}, but colours and keys make it {} of {}",
                      part->rank, made.member, made.size, k, members.size()),
          nullptr, Attribution{Party::library}};
    }
  }
  return std::nullopt;
}

}  // namespace

Delivery weigh(Complaint difference, std::uint32_t flags, std::uint32_t common_flags) {
  if ((flags & Event::misused) != 0 || ((flags & ~common_flags) & Event::packed) != 0) return {};
  if (difference.topic != Topic::h3) return {true, difference};
  if ((flags & Event::overwritten) != 0) {
    difference.topic = Topic::changed_buffer;
    difference.text +=
        "; the program wrote to the receive buffer after the data had come, but before it "
        "completed the request";
  } else if ((flags & Event::unguarded) != 0) {
    difference.attribution = Attribution::suspecting(Party::library);
    difference.text += "; the program, too, could have written to a buffer meanwhile";
  } else {
    difference.attribution = {Party::library};
  }
  return {true, difference};
}

Delivery check_results(const MatchedCall& matched) {
  const Event& model = matched.event();
  std::uint32_t flags = 0;
  std::uint32_t common_flags = ~0U;
  for (const RankEvent& part : matched.parts) {
    flags |= part.event.flags;
    common_flags &= part.event.flags;
  }
  if (!matched.is_whole() || (flags & Event::failed) != 0) return {};
  if (model.row().is(api::Comm::split) && model.first_group == 0 && model.has(Event::makes))
    return {true, check_split(matched)};
  if (!model.row().moves_data() || model.has(Event::makes) || (common_flags & Event::sized) == 0)
    return {};
  const Delivery delivery =
      model.row().is_reduction() ? check_reduction(matched) : check_moved(matched);
  return delivery.complaint ? weigh(*delivery.complaint, flags, common_flags) : delivery;
}

}  // namespace mpirepro
