// Lowers the steps that synchronise a window, one MPI call each, and `shared_query`.
#include <cctype>

#include "model/by_rank.h"
#include "model/window.h"

namespace mpirepro::plan {
namespace {

/// The constants are distinct bits, so their sum is their union.
Expr assertion_bits(Builder& b) {
  const std::vector<std::string> words = b.facts->step->words("assert");
  Expr bits = 0;
  for (std::string word : std::set(words.begin(), words.end())) {
    for (char& c : word) c = static_cast<char>(std::toupper(c));
    bits = bits + b.constant("MPI_MODE_" + word);
  }
  return bits;
}

/// A post or a start, with the group of the ranks for which the step's condition holds.
void call_with_group(Builder& b, Block& to, const Window& window) {
  const Step& step = *b.facts->step;
  const Id peer = b.counter("peer", b.plan.ranks);
  const Expr is_member = Builder::on_rank(step.expr(step.is("win_post") ? "from" : "to"),
                                          window.comm, window.comm.rank, read(peer));
  const auto call = [&](const Expr& group) {
    Builder::call(to, step.op->function, {group, assertion_bits(b), window.handle});
  };
  if (is_member.is(0)) return call(b.constant("MPI_GROUP_EMPTY"));
  const Id all = b.declare_handle(to, "all", "MPI_Group");
  if (is_member.is_number()) {
    Builder::call(to, "Win_get_group", {window.handle, address(all)});
    call(read(all));
  } else {
    const Id group = b.declare_handle(to, "group", "MPI_Group");
    const Id members = b.array(to, "members", "int", window.comm.size);
    const Id count = b.declare(to, "member_count", 0, {0, b.plan.ranks});
    Block add, body, release;
    b.store(add, members, read(count), read(peer));
    add.emplace_back(Assign{count, read(count) + 1});
    when(body, unequal(is_member, 0), std::move(add));
    to.emplace_back(Loop{peer, window.comm.size, std::move(body)});
    Builder::call(to, "Win_get_group", {window.handle, address(all)});
    Builder::call(to, "Group_incl", {read(all), read(count), read(members), address(group)});
    call(read(group));
    // A group of no ranks is the predefined MPI_GROUP_EMPTY.
    Builder::call(release, "Group_free", {address(group)});
    when(to, less(0, read(count)), std::move(release));
  }
  Builder::call(to, "Group_free", {address(all)});
}

/// What a query must answer, by world rank. It is empty where the standard does not say.
struct Segments {
  using Answers = std::vector<std::optional<std::int64_t>>;
  Answers cells, distance;  ///< the distance is from the rank's own first cell
};

/// MPI 4.0, section 12.2.3: MPI_PROC_NULL stands for the lowest rank that has any memory, and each
/// rank's memory follows that of the rank before.
Segments queried_segments(const Facts& facts) {
  Segments answers{Segments::Answers(facts.runners->size()),
                   Segments::Answers(facts.runners->size())};
  for (const auto& group : facts.subject->partition->groups) {
    const auto size = static_cast<int>(group.size());
    std::vector<std::int64_t> starts = {0};
    for (int rank = 0; rank < size; ++rank)
      starts.push_back(starts.back() + cells_of(*facts.subject, rank, size));
    const auto lowest =
        std::min<std::ptrdiff_t>(std::ranges::upper_bound(starts, 0) - starts.begin(), size) - 1;
    for (std::size_t rank = 0; rank < group.size(); ++rank) {
      const auto world = static_cast<std::size_t>(group[rank]);
      if (!(*facts.runners)[world]) continue;
      const int named = target_of(facts, group, rank);
      const auto target = static_cast<std::size_t>(named >= 0 ? named : lowest);
      answers.cells[world] = starts[target + 1] - starts[target];
      if (starts[target + 1] > starts[target] && starts[rank + 1] > starts[rank])
        answers.distance[world] = starts[target] - starts[rank];
    }
  }
  return answers;
}

void lower_shared_query(Builder& b, Block& to, const Window& window) {
  const Object& object = *b.facts->subject;
  const Element& cell = object.layout.element;
  const Expr target = target_on(b, window.comm.rank);
  const Id bytes = b.array(to, "bytes", "aint", 1);
  const Id unit = b.declare(to, "unit", std::nullopt);
  const Id base = b.buffer_variable("segment", cell);
  to.emplace_back(Declare{base, std::nullopt});
  Builder::call(to, "Win_shared_query",
                {window.handle, choose(has_target(b, target), target, b.constant("MPI_PROC_NULL")),
                 read(bytes), address(unit), address(base)});
  const Segments answers = queried_segments(*b.facts);
  const Expr cells = by_world_rank(answers.cells);
  const auto expect_true = [&](const char* name, const Expr& condition) {
    b.expect_number(to, b.declare(to, name, condition, {0, 1}), 1);
  };
  const bool is_contiguous = !object.step->has_word("info", "noncontig");
  if (is_contiguous) {
    b.expect_result(to, {{.id = bytes}, {.element = b.plan.at(bytes).element}, 0, 1},
                    everywhere(cells * cell.bytes));
  } else {
    // A library may pad each rank's memory then, and report the padding too.
    expect_true("is_large_enough", at_least(load(bytes, 0), cells * cell.bytes));
  }
  Block check;
  b.expect_number(check, unit, object.step->flag("bytewise") ? 1 : cell.bytes);
  when(to, less(0, cells), std::move(check));
  if (!is_contiguous) return;
  const Expr is_placed =
      on_holders(object, [&](std::size_t rank) { return answers.distance[rank] ? 1 : 0; });
  expect_true("is_contiguous",
              choose(is_placed,
                     equal(read(base), window.memory.pointer(by_world_rank(answers.distance))), 1));
}

}  // namespace

void lower_epoch_step(Builder& b, Block& to) {
  const Step& step = *b.facts->step;
  const Window& window = *b.windows.at(b.facts->subject);
  if (step.is("shared_query")) return lower_shared_query(b, to, window);
  if (step.is("win_post") || step.is("win_start")) return call_with_group(b, to, window);
  if (step.flag("test")) {
    const Id done = b.declare(to, "done", 0);
    Block poll;
    Builder::call(poll, "Win_test", {window.handle, address(done)});
    to.emplace_back(Until{read(done), std::move(poll)});
    return;
  }
  std::vector<Expr> args;
  Expr calls = 1;
  if (step.is("win_lock"))
    args.push_back(
        b.constant(step.word("kind") == "shared" ? "MPI_LOCK_SHARED" : "MPI_LOCK_EXCLUSIVE"));
  if (step.op->find("target") != nullptr)
    calls = has_target(b, args.emplace_back(target_on(b, window.comm.rank)));
  if (step.op->find("assert") != nullptr) args.push_back(assertion_bits(b));
  args.push_back(window.handle);
  const std::string_view function = !step.flag("local")    ? step.op->function
                                    : step.is("win_flush") ? "Win_flush_local"
                                                           : "Win_flush_local_all";
  Block call;
  Builder::call(call, function, std::move(args));
  when(to, calls, std::move(call));
  expect_completed(b, to);
}

}  // namespace mpirepro::plan
