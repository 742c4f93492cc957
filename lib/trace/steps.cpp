#include "trace/steps.h"

#include <algorithm>
#include <cmath>

#include "trace/fit.h"

namespace mpirepro::trace {
namespace {

constexpr std::array by_rank = {Symbol::size, Symbol::rank};

Sample sample_at(const Family& family, int rank, std::int64_t value) {
  const auto made = family.made.find(rank);
  return made == family.made.end() ? Sample{{0, 1, rank}, value}
                                   : Sample{{made->second.member, made->second.size, rank}, value};
}

/// The same with `next` and `prev` spelled so.
Expr as_target(const Expr& expr) {
  for (const Symbol neighbour : {Symbol::self, Symbol::next, Symbol::prev}) {
    if (substitute(neighbour, {}) == expr) return neighbour;
  }
  return expr;
}

/// By the colours that the program gave, or else by numbering each parent's groups.
std::optional<Step> split_of(const Family& family, const Family& parent, bool has_colours) {
  std::map<std::uint64_t, std::map<std::uint64_t, std::int64_t>> numbers;
  std::map<std::uint64_t, int> last_member;
  std::vector<Sample> colours;
  std::vector<Sample> keys;
  std::vector<std::pair<int, int>> order;
  std::int64_t spare = 0;
  for (const auto& [rank, made] : family.made)
    spare = std::max<std::int64_t>(spare, made.colour + std::int64_t{1});
  for (const auto& [rank, place] : parent.made) order.emplace_back(place.member, rank);
  std::sort(order.begin(), order.end());
  bool keeps_order = true;
  for (const auto& [member, rank] : order) {
    const auto own = family.made.find(rank);
    if (own == family.made.end() && parent.parent != -1) continue;
    const Made made = own != family.made.end() ? own->second : Made{.colour = -1};
    auto& groups = numbers[parent.made.at(rank).object];
    const std::int64_t number = groups.try_emplace(made.object, std::ssize(groups)).first->second;
    colours.push_back(sample_at(parent, rank,
                                !has_colours      ? number
                                : made.colour < 0 ? spare
                                                  : made.colour));
    if (made.object == 0) continue;
    keys.push_back(sample_at(parent, rank, made.member));
    int& last = last_member.try_emplace(made.object, -1).first->second;
    keeps_order = keeps_order && std::exchange(last, made.member) < made.member;
  }
  const auto colour = fit(colours, by_rank);
  const auto key = keeps_order ? Symbol::rank : fit(keys, by_rank);
  if (!colour || !key) return std::nullopt;
  Step step("split");
  step.set("by", *colour);
  step.set("key", *key);
  return step;
}

const Element& cell_of(const Family& window) {
  return window.cell != nullptr ? *window.cell : *find_predefined_type("byte");
}

Step window_of(const Family& family) {
  constexpr std::array kinds = {"allocate", "create", "shared", "dynamic"};
  Step step(kinds.at(family.call - call_win_allocate));
  const Element& cell = cell_of(family);
  std::vector<Sample> counts;
  std::int64_t most = 0;
  for (const auto& [rank, made] : family.made) {
    counts.push_back(sample_at(family, rank, made.bytes / cell.bytes));
    most = std::max(most, counts.back().value);
  }
  step.set("type", cell.name);
  step.set("count", fit(counts, by_rank).value_or(most));
  return step;
}

/// A mixture of types is moved as bytes.
const Element& element_for(const Gesture& gesture) {
  const Element* element = element_of(gesture.element);
  return element != nullptr ? *element : *find_predefined_type("byte");
}

/// A pair's size is without the padding of its struct.
std::int64_t data_bytes(const Element& element) {
  std::int64_t bytes = 0;
  for (const Member& member : element.members) bytes += member.scalar.bytes;
  return bytes;
}

std::optional<Expr> counts_of(const Recording& recording, const Gesture& gesture,
                              const Move& move) {
  const Family& family = recording.family(gesture.family);
  std::vector<Sample> samples;
  for (const auto& [rank, entry] : move.parts) {
    Sample sample = sample_at(family, rank, entry.argument / data_bytes(element_for(gesture)));
    if (gesture.call != call_alltoallv) {
      samples.push_back(sample);
      continue;
    }
    if (entry.argument < 0) return std::nullopt;
    const std::string& counts = recording.data[static_cast<int>(entry.argument)];
    const std::int64_t size = std::max<std::int64_t>(sample.of(Symbol::size), 1);
    const Scalar scalar{.bytes = std::ssize(counts) == 8 * size ? 8 : 4};
    for (std::int64_t peer = 0; peer < size && (peer + 1) * scalar.bytes <= std::ssize(counts);
         ++peer) {
      sample.at[static_cast<std::size_t>(Symbol::peer)] = peer;
      sample.value = integer_at(counts, static_cast<std::size_t>(peer * scalar.bytes), scalar);
      samples.push_back(sample);
    }
  }
  constexpr std::array by_pair = {Symbol::size, Symbol::rank, Symbol::peer};
  return gesture.call == call_alltoallv ? fit(samples, by_pair) : fit(samples, by_rank);
}

std::optional<Step> collective_of(const Recording& recording, const Gesture& gesture,
                                  const Move& move) {
  Step step(call_name(gesture.call));
  if (gesture.is_nonblocking) step.set("mode", std::string("nonblocking"));
  if (move.is_unsafe) step.set("unsafe", std::string("yes"));
  if (gesture.call == call_barrier) return step;
  const Element& element = element_for(gesture);
  const auto count = step.op->has(trait::varying)
                         ? counts_of(recording, gesture, move)
                         : static_cast<std::int64_t>(gesture.bytes) / data_bytes(element);
  if (!count || (step.op->has(trait::reduces) && gesture.op == op_user)) return std::nullopt;
  step.set("type", element.name);
  step.set("count", *count);
  if (step.op->has(trait::reduces)) step.set("op", std::string(op_name(gesture.op)));
  if (step.op->has(trait::rooted)) step.set("root", Expr(gesture.root));
  if (step.op->find("inplace") != nullptr &&
      std::any_of(move.parts.begin(), move.parts.end(),
                  [](const auto& part) { return part.second.is_in_place; }))
    step.set("inplace", std::string("yes"));
  return step;
}

std::optional<Step> access_of(const Recording& recording, const Gesture& gesture,
                              const Move& move) {
  const Family& window = recording.family(gesture.family);
  std::map<int, std::int64_t> aims;
  for (const auto& [rank, entry] : move.parts) aims[rank] = entry.argument;
  std::map<std::pair<std::uint64_t, std::int64_t>, const Made*> members;
  for (const auto& [rank, made] : window.made) members[{made.object, made.member}] = &made;
  std::vector<Sample> targets;
  std::optional<std::int64_t> start;
  bool is_outside = false;
  const auto bytes = static_cast<std::int64_t>(gesture.bytes);
  for (const int rank : move.runners) {
    const auto aim = aims.find(rank);
    targets.push_back(sample_at(window, rank, aim != aims.end() ? aim->second : -1));
    if (aim == aims.end() || !window.made.contains(rank)) continue;
    const auto target = members.find({window.made.at(rank).object, aim->second});
    if (target == members.end()) return std::nullopt;
    start = apply_operator(
        Expr::Kind::add,
        apply_operator(Expr::Kind::multiply, gesture.displacement, target->second->unit),
        gesture.low);
    is_outside =
        is_outside || apply_operator(Expr::Kind::add, *start, bytes) > target->second->bytes;
  }
  const int cell = cell_of(window).bytes;
  const auto target = fit(targets, by_rank);
  if (!target || !start || *start < 0 || *start % cell != 0 || bytes % cell != 0)
    return std::nullopt;
  Step step(call_name(gesture.call));
  step.set("target", as_target(*target));
  step.set("at", Expr(*start / cell));
  if (step.op->find("count") != nullptr) step.set("count", Expr(bytes / cell));
  if (step.op->has(trait::reduces)) {
    const auto& choices = step.op->find("op")->choices;
    if (std::find(choices.begin(), choices.end(), op_name(gesture.op)) == choices.end())
      return std::nullopt;
    step.set("op", std::string(op_name(gesture.op)));
  }
  if (gesture.lock != Gesture::fenced)
    step.set("lock", std::string(gesture.lock == Gesture::shared && step.is("get") ? "shared"
                                                                                   : "exclusive"));
  if (is_outside) step.set("unsafe", std::string("yes"));
  return step;
}

std::optional<std::int64_t> whole_number(std::string_view data, std::size_t offset,
                                         const Element& element) {
  const Scalar& scalar = element.scalar();
  if (scalar.form != Scalar::Form::floating) return integer_at(data, offset, scalar);
  const double value = floating_at(data, offset, scalar);
  const bool is_exact =
      std::abs(value) <= static_cast<double>(element.highest) && value == std::trunc(value);
  return is_exact ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
}

}  // namespace

Step declaration_of(const Recording& recording, const Family& family) {
  if (makes_window(family.call)) return window_of(family);
  if (family.call == call_comm_dup) return Step("dup");
  if (family.call != call_comm_create_group) {
    if (auto step =
            split_of(family, recording.family(family.parent), family.call == call_comm_split))
      return *step;
  }
  Step step = split_of(family, recording.family(Family::world), false).value_or(Step("split"));
  step.subject = "world";
  return step;
}

std::optional<Step> step_of(const Recording& recording, const Move& move) {
  const Gesture& gesture = recording.gestures[move.gesture];
  return is_access(gesture.call) ? access_of(recording, gesture, move)
                                 : collective_of(recording, gesture, move);
}

std::optional<Expr> data_of(const Recording& recording, const Gesture& gesture,
                            const std::vector<const Parts*>& executions) {
  constexpr std::size_t most_samples = 400'000;
  const Element& element = element_for(gesture);
  if (element.members.size() > 1 || element.bytes > 8) return std::nullopt;
  const auto width = static_cast<std::size_t>(element.bytes);
  const bool has_peers = gesture.call == call_scatter || gesture.call == call_alltoall;
  const auto block = static_cast<std::int64_t>(std::max<std::size_t>(gesture.bytes / width, 1));
  const bool never_changes =
      std::all_of(executions.begin(), executions.end(), [&](const Parts* parts) {
        return std::equal(
            parts->begin(), parts->end(), executions[0]->begin(), executions[0]->end(),
            [](const auto& a, const auto& b) { return a.second.data == b.second.data; });
      });
  std::vector<Sample> samples;
  for (std::size_t iteration = 0; iteration < (never_changes ? 1 : executions.size());
       ++iteration) {
    for (const auto& [rank, entry] : *executions[iteration]) {
      Sample sample = sample_at(recording.family(gesture.family), rank, 0);
      const std::string_view data =
          entry.data >= 0 ? recording.data[entry.data] : std::string_view();
      for (std::size_t offset = 0; offset + width <= data.size(); offset += width) {
        const auto value = whole_number(data, offset, element);
        if (!value || samples.size() == most_samples) return std::nullopt;
        const auto i = static_cast<std::int64_t>(offset / width);
        samples.push_back({{sample.at[0], sample.at[1], rank, has_peers ? i / block : 0,
                            has_peers ? i % block : i, static_cast<std::int64_t>(iteration)},
                           *value});
      }
    }
  }
  constexpr std::array symbols = {Symbol::i,    Symbol::iter,  Symbol::peer,
                                  Symbol::rank, Symbol::world, Symbol::size};
  return fit(samples, symbols);
}

Expr condition_for(const std::vector<int>& runners, int world) {
  std::vector<Sample> samples;
  std::vector<Expr> entries;
  for (int rank = 0; rank < world; ++rank) {
    samples.push_back(
        {{rank, world}, std::binary_search(runners.begin(), runners.end(), rank) ? 1 : 0});
    entries.emplace_back(samples.back().value);
  }
  return fit(samples, std::array{Symbol::rank}).value_or(lookup(entries, Symbol::rank));
}

}  // namespace mpirepro::trace
