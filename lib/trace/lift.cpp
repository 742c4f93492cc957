#include "trace/lift.h"

#include <fmt/core.h>

#include <set>

#include "case/analysis.h"
#include "case/limits.h"
#include "case/text.h"
#include "support/process.h"
#include "trace/loops.h"
#include "trace/steps.h"

namespace mpirepro::trace {
namespace {

class Lifter {
 public:
  explicit Lifter(Recording recording)
      : recording_(std::move(recording)), world_(static_cast<int>(recording_.ranks.size())) {
    for (int rank = 0; rank < world_; ++rank) everyone_.push_back(rank);
    names_ = {{Family::world, {"world"}}, {Family::self, {"self"}}};
  }

  Lifted lift(bool as_misuse) {
    schedule(recording_, as_misuse, [this](const Move& move) { add(move); });
    std::size_t next = 0;
    Shape root(Node{.body = nodes_});
    deal(root, next);
    result_.c.ranks = world_;
    result_.c.steps = steps_of(root.children, runner_sets_.number_of(everyone_));
    make_valid();
    result_.left_out = std::move(recording_.left_out);
    result_.is_cut = result_.is_cut || recording_.is_cut;
    return std::move(result_);
  }

 private:
  /// A step but for its data, and who runs it. Repeats of one are folded.
  struct Item {
    Step step;
    int runners;
  };
  struct Execution {
    int gesture;
    Parts parts;
  };
  /// A freed object's name goes to the next, so that a loop which makes and frees one can be seen.
  struct Name {
    std::string text;
    std::size_t holders = 0;
  };
  /// A node, with the executions that fall to it.
  struct Shape {
    Shape(const Node& node)
        : item(node.item), times(node.times), children(node.body.begin(), node.body.end()) {}
    int item = -1;
    std::int64_t times = 1;
    std::vector<Shape> children;
    std::vector<const Execution*> executions;
  };

  [[nodiscard]] const Item& item(int number) const {
    return items_[static_cast<std::size_t>(number)];
  }

  int number_of(Step step, const std::vector<int>& runners) {
    const int set = runner_sets_.number_of(runners);
    const int number = item_numbers_.number_of({print_step(step), set});
    if (number == std::ssize(items_)) items_.push_back({std::move(step), set});
    return number;
  }

  /// A loop's body must free what it declares, and only that.
  [[nodiscard]] bool is_closed(std::span<const Node> body) const {
    std::set<std::string> alive;
    for (const Node& node : body) {
      if (node.item < 0) continue;
      const Step& step = item(node.item).step;
      if (!step.name.empty()) alive.insert(step.name);
      if (step.is("free") && alive.erase(step.subject) == 0) return false;
    }
    return alive.empty();
  }

  void append(int number, Execution execution = {}) {
    executions_.push_back(std::move(execution));
    append_folding(nodes_, number, [this](std::span<const Node> body) { return is_closed(body); });
  }

  void add(const Move& move) {
    constexpr std::size_t most_unfolded = 4000;
    if (executions_.size() % 4096 == 0) throw_if_interrupted();
    result_.is_cut = result_.is_cut ||
                     nodes_.size() >= std::min<std::size_t>(
                                          most_unfolded, limits::rank_steps / 8 / everyone_.size());
    if (result_.is_cut) return;
    const Gesture& gesture = recording_.gestures[move.gesture];
    const unsigned call = gesture.call;
    if (makes_communicator(call) || makes_window(call)) return declare(gesture.family);
    if (!names_.contains(gesture.family)) return;
    if (call == call_comm_free || call == call_win_free)
      return free(gesture.family, move.parts.size());
    if (call == call_win_fence) return add_epoch(move);
    if (call != call_memory_freed) return add_call(move);
    if (!released_.insert(gesture.family).second) return;
    Step step("release", names_[gesture.family].text);
    step.set("unsafe", std::string("yes"));
    append(number_of(step, everyone_));
  }

  /// Outside every `on` block, whose end would free it.
  void declare(int number) {
    const Family& family = recording_.family(number);
    if (names_.contains(number) || !names_.contains(family.parent)) return;
    Step step = declaration_of(recording_, family);
    if (step.subject.empty()) step.subject = names_[family.parent].text;
    for (int k = 1; step.name.empty() || !taken_.insert(step.name).second; ++k)
      step.name = fmt::format("o{}", k);
    names_[number] = {step.name, static_cast<std::size_t>(std::count_if(
                                     family.made.begin(), family.made.end(),
                                     [](const auto& made) { return made.second.object != 0; }))};
    append(number_of(step, everyone_));
  }

  void free(int family, std::size_t ranks) {
    Name& name = names_[family];
    if (name.holders == 0 || (name.holders -= std::min(ranks, name.holders)) > 0) return;
    taken_.erase(name.text);
    append(number_of(Step("free", name.text), everyone_));
  }

  /// The ranks' k-th accesses become one step where they differ only in their targets.
  void add_epoch(const Move& fence) {
    std::map<std::pair<std::size_t, int>, Parts> accesses;
    for (const auto& [rank, entry] : fence.parts) {
      if (entry.data < 0) continue;
      const std::vector<Entry>& epoch = recording_.epochs[static_cast<std::size_t>(entry.data)];
      for (std::size_t k = 0; k < epoch.size(); ++k)
        accesses[{k, epoch[k].gesture}].emplace_back(rank, epoch[k]);
    }
    for (auto& [key, parts] : accesses) add_call({key.second, fence.runners, std::move(parts)});
  }

  void add_call(const Move& move) {
    const Gesture& gesture = recording_.gestures[move.gesture];
    std::uint64_t arguments = move.is_unsafe ? 1 : 0;
    for (const auto& [rank, entry] : move.parts)
      arguments =
          mix(mix(arguments, 2 * static_cast<std::uint64_t>(rank) + (entry.is_in_place ? 1 : 0)),
              static_cast<std::uint64_t>(entry.argument));
    const auto [known, is_new] =
        known_moves_.try_emplace({move.gesture, mix(arguments, move.runners.size())}, -1);
    if (auto step = is_new ? step_of(recording_, move) : std::nullopt) {
      step->subject = names_[gesture.family].text;
      known->second = number_of(*step, move.runners);
    }
    if (known->second >= 0) return append(known->second, {move.gesture, move.parts});
    leave_out(gesture.call, std::ssize(move.parts));
  }

  void leave_out(unsigned call, std::int64_t calls) {
    recording_.left_out[fmt::format("{} in a form that a case cannot have", call_name(call))] +=
        calls;
  }

  void deal(Shape& shape, std::size_t& next) {
    if (shape.item >= 0) return shape.executions.push_back(&executions_[next++]);
    for (std::int64_t k = 0; k < shape.times; ++k) {
      for (Shape& child : shape.children) deal(child, next);
    }
  }

  /// -1 if its steps have different ones.
  [[nodiscard]] int runners_of(const Shape& shape) const {
    if (shape.item >= 0) return item(shape.item).runners;
    const int first = runners_of(shape.children[0]);
    return std::all_of(shape.children.begin(), shape.children.end(),
                       [&](const Shape& s) { return runners_of(s) == first; })
               ? first
               : -1;
  }

  Step finished_step(const Shape& shape) {
    Step step = item(shape.item).step;
    if (const auto renamed = final_names_.find(step.subject); renamed != final_names_.end())
      step.subject = renamed->second;
    if (const Space space = step.op->declares; space != Space::none)
      step.name = final_names_[step.name] = fmt::format("{}{}", keyword(space), ++declared_[space]);
    step.line = static_cast<int>(shapes_.size()) + 1;
    shapes_.push_back(&shape);
    if (step.op->family != Operation::Family::collective || step.op->find("data") == nullptr)
      return step;
    std::vector<const Parts*> executions;
    executions.reserve(shape.executions.size());
    for (const Execution* execution : shape.executions) executions.push_back(&execution->parts);
    if (auto data =
            data_of(recording_, recording_.gestures[shape.executions[0]->gesture], executions))
      step.set("data", *data);
    return step;
  }

  std::vector<Step> steps_of(const std::vector<Shape>& shapes, int outer_runners) {
    std::vector<Step> steps;
    int block_runners = outer_runners;
    for (const Shape& shape : shapes) {
      const int own = runners_of(shape);
      const int runners = own < 0 ? outer_runners : own;
      Step step = shape.item >= 0 ? finished_step(shape) : Step("repeat");
      if (shape.item < 0) {
        step.set("times", Expr(shape.times));
        step.body = steps_of(shape.children, runners);
      }
      if (runners != outer_runners && runners != block_runners)
        steps.emplace_back("on").set("where", condition_for(runner_sets_[runners], world_));
      (runners == outer_runners ? steps : steps.back().body).push_back(std::move(step));
      block_runners = runners;
    }
    return steps;
  }

  /// Steps carry a number as their line, to tell which of them the repair has dropped.
  void make_valid() {
    result_.c = repair(std::move(result_.c));
    for (Step* step : all_steps(result_.c)) {
      if (step->line > 0)
        shapes_[static_cast<std::size_t>(std::exchange(step->line, 0)) - 1] = nullptr;
      if (step->op->family == Operation::Family::collective && step->op->find("data") != nullptr &&
          !step->args.contains("data"))
        ++result_.steps_without_data;
    }
    for (const Shape* dropped : shapes_) {
      if (dropped == nullptr) continue;
      for (const Execution* execution : dropped->executions) {
        if (!execution->parts.empty())
          leave_out(recording_.gestures[execution->gesture].call, std::ssize(execution->parts));
      }
    }
    for (std::size_t before = 0; all_steps(result_.c).size() != before;) {
      before = all_steps(result_.c).size();
      erase_steps(result_.c, [](const Step& step, int) {
        return step.op->family == Operation::Family::block && step.body.empty();
      });
    }
  }

  Recording recording_;
  int world_;
  std::vector<int> everyone_;
  Numbering<std::vector<int>> runner_sets_;
  Numbering<std::pair<std::string, int>> item_numbers_;
  std::vector<Item> items_;
  std::map<std::pair<int, std::uint64_t>, int> known_moves_;
  std::vector<Execution> executions_;
  std::vector<Node> nodes_;
  std::map<int, Name> names_;
  std::set<std::string> taken_;
  std::set<int> released_;
  std::map<std::string, std::string> final_names_;
  std::map<Space, int> declared_;
  std::vector<const Shape*> shapes_;
  Lifted result_;
};

}  // namespace

Lifted lift(Run run, bool as_misuse) { return Lifter(load_recording(run)).lift(as_misuse); }

}  // namespace mpirepro::trace
