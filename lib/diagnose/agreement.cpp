// Checks that the ranks agree on a call. MPI 4.0, section 6.1: all ranks make the same collective
// calls in the same order, and what is sent matches what is received exactly.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks.h"
#include "diagnose/naming.h"

namespace mpirepro {
namespace {

using trace::Event;
using trace::MatchedCall;
using trace::RankEvent;

/// What one rank sends to a peer, or expects from one.
struct Amount {
  const RankEvent* part;
  bool is_sent;

  [[nodiscard]] const trace::Side& side() const {
    return is_sent ? part->event.data.sent : part->event.data.received;
  }
  [[nodiscard]] unsigned element() const {
    return is_sent ? part->event.sent_element : part->event.received_element;
  }
  [[nodiscard]] std::string text() const {
    return fmt::format("rank {} {} {}", part->rank, is_sent ? "sends" : "expects",
                       amount_of(side().bytes, element()));
  }
};

bool clash(const Amount& a, const Amount& b, const api::Call& row) {
  const api::Number x = api::elements()[a.element()].first;
  const api::Number y = api::elements()[b.element()].first;
  const auto differ = [](std::uint32_t one, std::uint32_t other) {
    return one != other && one != trace::untyped && other != trace::untyped;
  };
  if (row.varies() && !row.is_reduction())
    return differ(trace::signature_of(x), trace::signature_of(y));
  // To a reduction it matters whether a number has a sign.
  const auto has_sign = [](api::Number n) { return n.form == api::Number::Form::signed_integer; };
  const auto lacks_sign = [](api::Number n) {
    return n.form == api::Number::Form::unsigned_integer;
  };
  return a.side().bytes != b.side().bytes || differ(a.side().signature, b.side().signature) ||
         (row.is_reduction() && ((has_sign(x) && lacks_sign(y)) || (lacks_sign(x) && has_sign(y))));
}

/// For calls in which all blocks that go one way have one datatype.
std::optional<Complaint> check_amounts(const MatchedCall& matched) {
  const api::Call& row = matched.event().row();
  // An intercommunicator's two directions are independent, except in a reduction.
  std::array<std::optional<Amount>, 2> first;
  for (const RankEvent& part : matched.parts) {
    const Event& e = part.event;
    for (const bool is_sent : {true, false}) {
      const Amount amount{&part, is_sent};
      const bool counts = row.is_reduction() ? is_sent && e.has_any(Event::sends | Event::receives)
                                             : e.has(is_sent ? Event::sends : Event::receives);
      if (!e.has(Event::sized) || !counts ||
          (row.varies() && !row.is_reduction() && amount.side().bytes == 0))
        continue;
      std::optional<Amount>& model =
          first[e.first_group > 0 && !row.is_reduction() && e.is_in_first_group() == is_sent ? 1
                                                                                             : 0];
      if (model && clash(amount, *model, row))
        return Complaint{Topic::mismatch, &part,
                         fmt::format("{}, but {}", amount.text(), model->text()), model->part};
      if (!model || model->side().signature == trace::untyped) model = amount;
    }
  }
  return std::nullopt;
}

/// The bytes that a rank has for the member `peer`. Empty if its trace did not keep them.
std::optional<std::uint64_t> bytes_for(const Amount& amount, std::size_t peer) {
  if (!amount.part->event.row().has(amount.is_sent ? api::Arg::send_counts
                                                   : api::Arg::receive_counts))
    return amount.side().bytes;
  const std::string_view sizes = amount.is_sent ? amount.part->input() : amount.part->output();
  return sizes.size() >= 4 * (peer + 1) ? std::optional(api::load<std::uint32_t>(&sizes[4 * peer]))
                                        : std::nullopt;
}

/// Names a pair of ranks whose counts differ, if the traces allow.
Complaint counts_differ(const MatchedCall& matched, const RankEvent& odd) {
  const bool has_all_pairs = matched.event().first_group == 0 &&
                             !matched.event().row().is(api::Collective::neighbour_allgather,
                                                       api::Collective::neighbour_alltoall);
  for (std::size_t to = 0; has_all_pairs && to < matched.parts.size(); ++to) {
    const RankEvent& receiver = matched.parts[to];
    for (std::size_t from = 0; receiver.event.has(Event::receives) && from < matched.parts.size();
         ++from) {
      const RankEvent& sender = matched.parts[from];
      const auto sent =
          sender.event.has(Event::sends) ? bytes_for({&sender, true}, to) : std::nullopt;
      const auto expected = bytes_for({&receiver, false}, from);
      if (!sent || !expected || sent == expected) continue;
      return {Topic::mismatch, &receiver,
              fmt::format("rank {}'s counts are not those of the other ranks: it expects {} from "
                          "rank {}, which sends {}",
                          receiver.rank, amount_of(*expected, receiver.event.received_element),
                          sender.rank, amount_of(*sent, sender.event.sent_element)),
              &sender};
    }
  }
  return {Topic::mismatch, &odd,
          fmt::format("the counts that are sent are not those that are expected; in all, {} and {}",
                      Amount{&odd, true}.text(), Amount{&odd, false}.text())};
}

/// A trace keeps the sizes and signatures of blocks that vary as sums, which must come to the same
/// on the senders and on the receivers.
std::optional<Complaint> check_sums_of_blocks(const MatchedCall& matched) {
  struct Totals {
    std::uint32_t shape = 0, signature = 0;
  };
  std::array<Totals, 2> sent;  // by whether the sender is in the first group
  Totals received;
  bool has_signatures = true;
  for (const RankEvent& part : matched.parts) {
    const Event& e = part.event;
    if (!e.has(Event::sized)) return std::nullopt;
    has_signatures = has_signatures && !e.has(Event::partly_untyped);
    Totals& own = sent[e.is_in_first_group() ? 1 : 0];
    if (e.has(Event::sends))
      own = {own.shape + e.data.sent.shape, own.signature + e.data.sent.signature};
    if (e.has(Event::receives))
      received = {received.shape + e.data.received.shape,
                  received.signature + e.data.received.signature};
  }
  const auto compare = [&](Totals given, Totals taken,
                           const RankEvent& part) -> std::optional<Complaint> {
    if (given.shape != taken.shape) return counts_differ(matched, part);
    if (given.signature == taken.signature || !has_signatures) return std::nullopt;
    const auto other = std::ranges::find_if(matched.parts, [&](const RankEvent& p) {
      return p.event.sent_element != part.event.received_element && p.event.sent_element != 0;
    });
    if (other == matched.parts.end())
      return Complaint{Topic::mismatch, &part,
                       "the datatypes that are sent are not those that are expected"};
    return Complaint{
        Topic::mismatch, &part,
        fmt::format(
            "the datatypes that are sent are not those that are expected; in all, {}, and {}",
            Amount{&part, false}.text(), Amount{&*other, true}.text()),
        &*other};
  };
  if (!matched.event().row().is_broadcast())
    return compare({sent[0].shape + sent[1].shape, sent[0].signature + sent[1].signature}, received,
                   matched.parts[0]);
  for (const RankEvent& part : matched.parts) {
    const Event& e = part.event;
    if (auto complaint = compare(sent[e.first_group > 0 && !e.is_in_first_group() ? 1 : 0],
                                 {e.data.received.shape, e.data.received.signature}, part))
      return complaint;
  }
  return std::nullopt;
}

/// The arguments other than counts and datatypes.
std::optional<Complaint> check_against(const RankEvent& part, const RankEvent& first) {
  const Event& e = part.event;
  const Event& model = first.event;
  const auto differs_in = [&](unsigned flags) { return ((e.flags ^ model.flags) & flags) != 0; };
  const auto mismatch = [&](std::string text) {
    return Complaint{Topic::mismatch, &part, std::move(text), &first};
  };
  const auto only_one_gives = [&](Event::Flag flag, std::string_view name) {
    return mismatch(fmt::format("rank {} gives {}, but rank {} does not",
                                (e.has(flag) ? part : first).rank, name,
                                (e.has(flag) ? first : part).rank));
  };
  if (e.call != model.call || differs_in(Event::nonblocking | Event::persistent | Event::makes))
    return Complaint{Topic::order, &first, "", &part};
  if (e.peer != model.peer && e.peer != trace::any && model.peer != trace::any)
    return mismatch(fmt::format("rank {} names root {}, but rank {} root {}", part.rank, e.peer,
                                first.rank, model.peer));
  if (e.op != model.op && e.has_any(Event::sends | Event::receives) &&
      model.has_any(Event::sends | Event::receives))
    return mismatch(fmt::format("rank {} uses {}, but rank {} {}", part.rank, api::name_of(e.op),
                                first.rank, api::name_of(model.op)));
  if (differs_in(Event::in_place) && e.row().shares_in_place())
    return only_one_gives(Event::in_place, "MPI_IN_PLACE");
  if (differs_in(Event::no_precede)) return only_one_gives(Event::no_precede, "MPI_MODE_NOPRECEDE");
  if (differs_in(Event::no_succeed)) return only_one_gives(Event::no_succeed, "MPI_MODE_NOSUCCEED");
  return std::nullopt;
}

/// Within a group, all ranks split a scattered reduction's result alike.
std::optional<Complaint> check_scattering(const MatchedCall& matched) {
  const RankEvent* model = nullptr;
  for (const RankEvent& part : matched.parts) {
    const Event& e = part.event;
    if (!e.has(Event::sized)) continue;
    if (model == nullptr || model->event.is_in_first_group() != e.is_in_first_group())
      model = &part;
    if (e.data.sent.shape != model->event.data.sent.shape)
      return Complaint{Topic::mismatch, &part,
                       fmt::format("rank {}'s counts are not those of the other ranks", part.rank),
                       model};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Complaint> check_agreement(const MatchedCall& matched) {
  // On an intercommunicator, most of the root's group does not say who the root is.
  const auto informed = std::ranges::find_if(
      matched.parts, [](const RankEvent& part) { return part.event.peer != trace::any; });
  for (const RankEvent& part : matched.parts) {
    if (auto complaint =
            check_against(part, informed != matched.parts.end() ? *informed : matched.parts[0]))
      return complaint;
  }
  using enum api::Collective;
  const api::Call& row = matched.event().row();
  if (!row.moves_data() || matched.event().has(Event::makes)) return std::nullopt;
  const bool has_one_datatype =
      !row.varies() || !row.is(alltoall, neighbour_allgather, neighbour_alltoall);
  if (auto complaint = has_one_datatype ? check_amounts(matched) : std::nullopt) return complaint;
  if (row.is_reduction())
    return row.is(reduce_scatter) && row.varies() ? check_scattering(matched) : std::nullopt;
  return row.varies() && matched.is_whole() ? check_sums_of_blocks(matched) : std::nullopt;
}

}  // namespace mpirepro
