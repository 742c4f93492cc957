// From moves to steps. Two passes of a loop make different requests and communicators, so they look
// alike only once those are named alike. Each declaration therefore gets the lowest *slot* that is
// free during its life, and a move becomes an *item*: its step with slots in place of names.
// Repeats of items are folded into loops, provided that a loop's body ends the life of all that it
// declares. Last, each declaration gets a name of its own.
#include "record/assemble.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "case/limits.h"
#include "record/loops.h"

namespace mpirepro::record {
namespace {

/// A program that makes more things alike than this, and frees none, leaks them in a loop.
constexpr int most_unfreed = 4;
/// With more than this alive at once, they pile up, and it does not matter that they are freed
/// later.
constexpr int most_alive = 64;

struct Item {
  int step = 0, ranks = 0, all_ranks = 0;
  std::vector<int> slots = {};  ///< for the move's things; -1 for none
  int declares = -1;
  std::vector<int> ends = {};  ///< the slots that it leaves free
  bool is_kept = false, is_unsafe = false;
  bool is_whole = false;  ///< it includes the start and the waits of its request
  bool is_culprit = false;

  auto operator<=>(const Item&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Life {
  std::size_t last_use = 0;  ///< a position in the slice
  bool is_freed = false;     ///< in the slice
  bool is_kept = false;      ///< its declaration is marked `keep`
  bool ends = false;         ///< after its last use; else it lives as long as the case
  int slot = -1;
};

/// Whether the call moves data, or starts a request that does.
bool is_transfer(const Run& run, const Action& call) {
  return call.time != 0 &&
         (call.row().is(api::Request::start)
              ? call.half < 0 || run.half(call.half).action->row().moves_data()
              : call.row().moves_data() && call.given->function.form != api::Form::persistent);
}

class Assembler {
 public:
  Assembler(const Sequence& sequence, const Slice& slice)
      : sequence_(sequence), run_(sequence.run), slice_(slice), moves_(slice.moves()) {
    std::erase_if(moves_, [&](int number) { return sequence.move(number).is_dropped; });
    draft_.c.ranks = run_.ranks();
  }

  std::optional<Draft> assemble(bool keeps_data) {
    find_lives();
    const auto most_steps = static_cast<std::size_t>(
        std::min<std::int64_t>(limits::steps, limits::rank_steps / run_.ranks()));
    std::vector<Node> nodes;
    for (std::size_t at = 0; at < moves_.size();) {
      const Span span{at, moves_taken_by(at)};
      at += span.moves;
      const std::optional<Item> item = item_for(span);
      if (!item) continue;
      spans_.push_back(span);
      append_folding(nodes, items_.number_of(*item),
                     [&](std::span<const Node> body) { return is_balanced(body); });
      if (nodes.size() > most_steps) return std::nullopt;
    }
    draft_.c.steps = steps_for(nodes);
    if (draft_.origins.size() > most_steps) return std::nullopt;
    first_moves_.resize(draft_.origins.size(), nullptr);
    count_calls(draft_.c.steps);
    for (Step* step : all_steps(draft_.c)) finish(*step, keeps_data);
    return std::move(draft_);
  }

 private:
  /// The moves that make one item.
  struct Span {
    std::size_t first, moves;
  };

  [[nodiscard]] const Move& move_at(std::size_t position) const {
    return sequence_.move(moves_[position]);
  }
  [[nodiscard]] bool names(std::size_t position, int thing) const {
    return thing > Declared::self &&
           (sequence_.step(move_at(position).step).op->family != Operation::Family::completion ||
            slice_.keeps(moves_[position], thing));
  }

  void find_lives() {
    std::map<int, int> unfreed, alive, peaks;  // by the step that declares them
    for (std::size_t at = 0; at < moves_.size(); ++at) {
      const Move& move = move_at(at);
      const bool is_free = sequence_.step(move.step).is("free");
      if (is_free) --alive[declaration_of(move.things[0])];
      if (move.declares >= 0) {
        lives_[move.declares].last_use = at;
        peaks[move.step] = std::max(peaks[move.step], ++alive[move.step]);
      }
      for (const int thing : move.things) {
        if (names(at, thing) && !is_free) lives_[thing].last_use = at;
      }
      if (is_free) lives_[move.things[0]].is_freed = true;
    }
    for (const auto& [thing, life] : lives_)
      unfreed[declaration_of(thing)] += life.is_freed ? 0 : 1;
    const bool has_finished = std::ranges::count(run_.has_finalized, false) == 0;
    for (auto& [number, life] : lives_) {
      const Declared& thing = sequence_.thing(number);
      const int declaration = declaration_of(number);
      const bool piles_up = peaks[declaration] > most_alive ||
                            (!life.is_freed && unfreed[declaration] > most_unfreed);
      life.is_kept =
          thing.space != Space::request && (piles_up || (has_finished && !thing.is_freed));
      life.ends = (thing.space == Space::request && !thing.is_persistent) || piles_up;
    }
  }

  [[nodiscard]] int declaration_of(int thing) const {
    return sequence_.move(sequence_.thing(thing).declared_at).step;
  }

  /// A request whose start and waits follow at once, in the usual order, needs no name. Returns how
  /// many moves such a step stands for, and else 1.
  [[nodiscard]] std::size_t moves_taken_by(std::size_t position) const {
    const Move& move = move_at(position);
    const Step& step = sequence_.step(move.step);
    if (move.declares < 0 || step.op->declares != Space::none ||
        sequence_.thing(move.declares).is_persistent || step.word("kind") == "ready")
      return 1;
    // The operation and the side of each move that has to follow.
    std::vector<std::pair<std::string_view, std::string_view>> usual;
    if (!has_two_sides(step)) usual = {{"wait", "$0"}};
    const bool sends_first = has_two_sides(step) && blocks_on_start(step, MessageSide::recv);
    if (step.args.contains("later")) {
      if (step.word("later") != (sends_first ? "recv" : "send") ||
          (sends_first && blocks_on_start(step, MessageSide::send)))
        return 1;
      usual = {{"start", sends_first ? "$0.recv" : "$0.send"}};
    }
    for (const MessageSide side : {MessageSide::recv, MessageSide::send}) {
      const bool exists = step.word("null") != (side == MessageSide::send ? "recv" : "send");
      if (has_two_sides(step) && exists && mode_of(step, side) != "blocking")
        usual.emplace_back("wait", side == MessageSide::send ? "$0.send" : "$0.recv");
    }
    if (lives_.at(move.declares).last_use != position + usual.size()) return 1;
    for (const auto& [operation, side] : usual) {
      const Move& next = move_at(++position);
      const Step& named = sequence_.step(next.step);
      if (!named.is(operation) || named.word("requests") != side || named.args.contains("how") ||
          next.things[0] != move.declares || next.ranks != next.all_ranks)
        return 1;
    }
    return 1 + usual.size();
  }

  int take_slot() {
    if (free_slots_.empty()) return slots_made_++;
    return free_slots_.extract(free_slots_.begin()).value();
  }

  /// Empty for the free of a thing that piles up.
  std::optional<Item> item_for(Span span) {
    const Move& move = move_at(span.first);
    const bool is_free = sequence_.step(move.step).is("free");
    if (is_free && lives_.at(move.things[0]).ends) {
      if (lives_.at(move.things[0]).is_kept)
        ++draft_.left_out["the free of a handle that piles up"];
      return std::nullopt;
    }
    Item item{move.step, move.ranks, move.all_ranks};
    item.is_whole = span.moves > 1;
    item.is_culprit = moves_[span.first] == sequence_.culprit &&
                      std::ranges::any_of(sequence_.parts_of(move), &Action::data);
    for (const int thing : move.things)
      item.slots.push_back(thing <= Declared::self    ? thing
                           : names(span.first, thing) ? lives_.at(thing).slot
                                                      : -1);
    if (move.declares >= 0 && !item.is_whole) {
      item.declares = lives_.at(move.declares).slot = take_slot();
      item.is_kept = lives_.at(move.declares).is_kept;
      item.is_unsafe = sequence_.thing(move.declares).is_unsafe;
    }
    const auto end_if_last = [&](int thing) {
      const auto life = lives_.find(thing);
      if (life == lives_.end() || life->second.slot < 0 ||
          !(is_free || (life->second.ends && life->second.last_use == span.first)))
        return;
      item.ends.push_back(std::exchange(life->second.slot, -1));
      free_slots_.insert(item.ends.back());
    };
    std::ranges::for_each(move.things, end_if_last);
    end_if_last(move.declares);
    return item;
  }

  /// Whether the body frees exactly the slots that it takes, and so can be repeated.
  [[nodiscard]] bool is_balanced(std::span<const Node> body) const {
    std::set<int> open;
    for (const Node& node : body) {
      if (node.item < 0) continue;
      const Item& item = items_[node.item];
      if (item.declares >= 0) open.insert(item.declares);
      if (!std::ranges::all_of(item.ends, [&](int slot) { return open.erase(slot) > 0; }))
        return false;
    }
    return open.empty();
  }

  void set_ranks(Step& step, const Item& item) {
    if (item.ranks == item.all_ranks || step.op->find("on") == nullptr) return;
    const auto [known, is_new] = conditions_.try_emplace({item.ranks, item.all_ranks});
    if (is_new) {
      std::vector<Sample> samples;
      for (const int rank : sequence_.rank_sets[item.all_ranks])
        samples.push_back(
            {.rank = rank,
             .size = run_.ranks(),
             .value = std::ranges::binary_search(sequence_.rank_sets[item.ranks], rank) ? 1 : 0});
      known->second = fit_for(step, "on", samples).value_or(1);
    }
    step.set("on", known->second);
  }

  Step step_for(const Item& item) {
    Step step = sequence_.step(item.step);
    each_name_used(step, [&](std::string& name) {
      if (!name.starts_with('$')) return;
      const int slot = item.slots.at(std::stoul(name.substr(1)));
      // Repair takes an unknown request out of its list.
      name = slot >= 0 ? names_.at(slot) : "none";
    });
    if (item.declares >= 0) {
      const std::string_view kind =
          keyword(step.op->declares != Space::none ? step.op->declares : Space::request);
      step.name = names_[item.declares] =
          fmt::format("{}{}", kind == "request" ? "r" : kind, ++name_counts_[kind]);
    }
    if (item.is_whole) step.args.erase("later");
    if (item.is_kept) step.set("keep", "yes");
    if (item.is_unsafe && step.op->find("unsafe") != nullptr) step.set("unsafe", "yes");
    set_ranks(step, item);
    return step;
  }

  std::vector<Step> steps_for(const std::vector<Node>& nodes) {
    std::vector<Step> steps;
    for (const Node& node : nodes) {
      Step& step =
          steps.emplace_back(node.item >= 0 ? step_for(items_[node.item]) : Step("repeat"));
      draft_.origins.emplace_back();
      step.line = static_cast<int>(draft_.origins.size());
      if (node.item >= 0) continue;
      step.set("times", Expr(node.times));
      step.body = steps_for(node.body);
    }
    return steps;
  }

  /// Goes through the steps as they run, beside the moves that they stand for.
  void count_calls(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      for (std::int64_t pass = 0; step.is("repeat") && pass < step.number("times"); ++pass)
        count_calls(step.body);
      if (step.is("repeat")) continue;
      const Span span = spans_.at(next_span_++);
      const auto line = static_cast<std::size_t>(step.line) - 1;
      Origin& origin = draft_.origins[line];
      for (std::size_t at = span.first; at < span.first + span.moves; ++at) {
        origin.is_culprit = origin.is_culprit || moves_[at] == sequence_.culprit;
        for (const Action* call : sequence_.parts_of(move_at(at))) {
          if (origin.calls++ == 0) origin.function = function_name(*call->given);
          if (is_transfer(run_, *call))
            origin.transfers +=
                call->kind == Action::Kind::start ? std::ssize(run_.list(call->list)) : 1;
        }
      }
      const Move& move = move_at(span.first);
      if (first_moves_[line] == nullptr) first_moves_[line] = &move;
      const auto is_same_data = [](const Action* a, const Action* b) {
        return a->data == b->data ||
               (a->data != nullptr && b->data != nullptr && *a->data == *b->data);
      };
      if (!std::ranges::equal(sequence_.parts_of(move), sequence_.parts_of(*first_moves_[line]),
                              is_same_data))
        has_changing_data_.insert(line);
    }
  }

  /// Lists the step's notes, and gives a reduction the program's data if that is the same each
  /// time.
  void finish(Step& step, bool keeps_data) {
    const auto line = static_cast<std::size_t>(step.line) - 1;
    const Move* const move = first_moves_[line];
    if (move == nullptr) return;
    const Origin& origin = draft_.origins[line];
    const std::string function = draft_.function_of(step);
    for (const std::string& note : sequence_.steps.at(static_cast<std::size_t>(move->step)).notes)
      draft_.changed[fmt::format("{} {}", function, note)] +=
          std::max<std::int64_t>(origin.calls, 1);
    if (step.op->family != Operation::Family::collective || !step.op->has(trait::reduces)) return;
    bool is_known = keeps_data && !has_changing_data_.contains(line) &&
                    !find_reduction(step.word("op")).is_user();
    std::vector<Sample> samples;
    for (const Action* call : sequence_.parts_of(*move)) {
      is_known = is_known && call->data != nullptr;
      for (std::size_t k = 0; is_known && k < call->data->size(); ++k) {
        samples.push_back(sample_of(run_.group(call->group), call->member, (*call->data)[k]));
        samples.back().i = static_cast<std::int64_t>(k);
      }
    }
    const std::optional<Expr> data = is_known ? fit_for(step, "data", samples) : std::nullopt;
    if (data) step.set("data", *data);
    if (!data) draft_.changed[function + " reduces generated data"] += origin.calls;
  }

  const Sequence& sequence_;
  const Run& run_;
  const Slice& slice_;
  std::vector<int> moves_;
  std::unordered_map<int, Life> lives_;  ///< by thing
  std::set<int> free_slots_;
  int slots_made_ = Declared::self + 1;
  Numbering<Item> items_;
  std::vector<Span> spans_;  ///< of the items, in the order in which they run
  std::size_t next_span_ = 0;
  std::map<int, std::string> names_ = {{Declared::world, "world"},
                                       {Declared::self, "self"}};  ///< by slot
  std::map<std::string_view, int> name_counts_;
  std::map<std::pair<int, int>, Expr> conditions_;
  std::vector<const Move*> first_moves_;     ///< by origin
  std::set<std::size_t> has_changing_data_;  ///< origins
  Draft draft_;
};

}  // namespace

std::optional<Draft> assemble(const Sequence& sequence, const Slice& slice, bool keeps_data) {
  return Assembler(sequence, slice).assemble(keeps_data);
}

}  // namespace mpirepro::record
