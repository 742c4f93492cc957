// Lowers RMA steps with lock=, between which ranks do not wait for each other, so that a Get has
// more than one right answer. Each cell has one writing step, and the n-th execution of that Put
// writes version n into all its cells. A reader takes the version from the first cell that it got,
// and checks three things. All the Put's cells must carry that one version, as the lock makes a Put
// atomic. The version must be one that happens-before allows: a barrier after a Put sets the oldest
// that may be seen, a barrier before the next Put sets the newest, and a rank that wrote the cells
// itself must see its own last version. And a reader must never go back to an older version than it
// has seen.
#include <algorithm>

#include "model/by_rank.h"
#include "model/window.h"

namespace mpirepro::plan {
namespace {

/// What cell `cell` of rank `owner` holds in a version. Version 0 is the window's first content.
Expr cell_value(const Expr& version, const Expr& cell, const Expr& owner) {
  return version * version_stride + (cell + owner) % version_stride;
}

/// A reader of a window: a Get, or the owner just before it frees the window.
struct Reader {
  const Object& window;
  int block;     ///< the number of the block that the reader stands in
  int position;  ///< steps with a lower number come before the reader
  Expr owner;
  const Buffer& buffer;
  std::int64_t first_cell;  ///< at the start of `buffer`
  Expr end_cell;
  const Facts* get;
};

/// Whether the step is a barrier that every rank of the window passes.
bool orders_window(const Facts& facts, const Object& window) {
  const Step& step = *facts.step;
  if (!step.is("barrier") || step.flag("unsafe") || step.is_request()) return false;
  for (std::size_t rank = 0; rank < window.holders->size(); ++rank) {
    if ((*window.holders)[rank] && !(*facts.runners)[rank]) return false;
  }
  // Above an intercommunicator, the groups are smaller than the window's again.
  for (const Object* comm = window.parent; comm != nullptr && !comm->partition->is_inter();
       comm = comm->parent) {
    if (comm == facts.subject) return true;
  }
  return facts.subject->name == "world";
}

struct Versions {
  Expr oldest, newest;  ///< the bounds, if another rank is the writer
  Expr own;             ///< the only one, if the reader is the writer
};

/// The versions of `put` that the reader may see.
Versions visible_versions(const Builder& b, const Reader& reader, const Facts& put) {
  const Analysis& analysis = b.analysis;
  const int block = common_block(analysis, reader.block, put.number);
  const std::int64_t per_pass = put.executions / analysis.at(block + 1).executions;
  const std::int64_t total = executions_per_window(analysis, put);
  const bool put_first = put.number < reader.position;
  // Passes through the common block alternate put and read. A barrier on the way from a put to
  // the next read publishes it; one on the way from a read to the next put holds that put back.
  bool publishes = false;
  bool holds_back = false;
  const int end = block < 0 ? static_cast<int>(analysis.steps.size()) : analysis.at(block).end;
  for (int number = block + 1; number < end; number = analysis.at(number).end) {
    if (number < reader.window.declared_at || !orders_window(analysis.at(number), reader.window))
      continue;
    const bool between = (put.number < number) == (number < reader.position);
    const bool repeats = block > reader.window.declared_at;
    if (between || repeats) (between == put_first ? publishes : holds_back) = true;
  }
  const Expr done =
      (b.iteration(block, reader.window.declared_at) + (put_first ? 1 : 0)) * per_pass;
  return {publishes    ? done
          : holds_back ? maximum(done - per_pass, 0)
                       : 0,
          holds_back  ? done
          : publishes ? minimum(done + per_pass, total)
                      : total,
          done};
}

enum Writer : std::int64_t { nobody, another, itself };

/// Who writes, through `put`, the cells that each world rank reads.
Expr writer_of(const Reader& reader, const Facts& put) {
  const std::vector<int> writers = origins(put);
  std::vector<std::optional<std::int64_t>> result(writers.size());
  for (const auto& group : reader.window.partition->groups) {
    for (std::size_t rank = 0; rank < group.size(); ++rank) {
      auto owner = static_cast<std::int64_t>(rank);
      if (reader.get != nullptr) owner = target_of(*reader.get, group, rank);
      if (owner < 0) continue;
      const int writer = writers[static_cast<std::size_t>(group[static_cast<std::size_t>(owner)])];
      result[static_cast<std::size_t>(group[rank])] = writer < 0              ? nobody
                                                      : writer == group[rank] ? itself
                                                                              : another;
    }
  }
  return by_world_rank(result);
}

/// Checks the cells that `put` covers. `seen` keeps a reader from going back to an older version.
void expect_version(Builder& b, Block& to, Block* setup, const Reader& reader, const Facts& put,
                    Interval cells) {
  const Expr writer = writer_of(reader, put);
  const Versions visible = visible_versions(b, reader, put);
  const Expr own = equal(writer, itself);
  Expr oldest = choose(own, visible.own, visible.oldest);
  const Expr newest = choose(own, visible.own, visible.newest);
  const Expr start = cells.low - reader.first_cell;
  Expr version = oldest;
  Block check;
  if (oldest != newest) {
    const Interval range(0, executions_per_window(b.analysis, put));
    const Id found =
        b.declare(check, "version",
                  load(reader.buffer.id, reader.buffer.origin + start) / version_stride, range);
    version = read(found);
    std::optional<Id> seen;
    if (setup != nullptr && executions_per_window(b.analysis, *reader.get) > 1) {
      seen = b.declare(*setup, "seen", 0, range);
      oldest = oldest.is(0) ? read(*seen) : maximum(oldest, read(*seen));
    }
    // A version out of bounds is reported against the nearest one within them.
    check.emplace_back(
        Assign{found, choose(less(version, oldest), oldest, minimum(version, newest))});
    if (seen) check.emplace_back(Assign{*seen, version});
  }
  b.expect_result(check, {reader.buffer, reader.window.layout, start, cells.high - cells.low + 1},
                  everywhere(cell_value(version, Expr(Symbol::i) + cells.low, reader.owner)));
  when(to, both(unequal(writer, nobody), less(cells.high, reader.end_cell)), std::move(check));
}

void expect_versions(Builder& b, Block& to, Block* setup, const Reader& reader) {
  std::vector<Interval> written;
  for (const int number : reader.window.accesses) {
    const Facts& put = b.analysis.at(number);
    if (!put.step->is("put")) continue;
    Interval cells = rma_cells(put);
    cells.low = std::max(cells.low, reader.first_cell);
    if (reader.end_cell.is_number()) cells.high = std::min(cells.high, reader.end_cell.value - 1);
    if (cells.low > cells.high) continue;
    written.push_back(cells);
    if (b.checks().results) expect_version(b, to, setup, reader, put, cells);
  }
  // The cells that no Put covers are the window's canaries.
  std::sort(written.begin(), written.end(), [](Interval x, Interval y) { return x.low < y.low; });
  std::int64_t from = reader.first_cell;
  const auto expect_first_content = [&](const Expr& until) {
    const Region region{reader.buffer, reader.window.layout, from - reader.first_cell,
                        until + -from};
    const Formulas content = everywhere(cell_value(0, Expr(Symbol::i) + from, reader.owner));
    if (reader.get != nullptr) {
      b.expect_result(to, region, content);
    } else if (b.checks().untouched) {
      b.expect_untouched(to, region, content, "write outside a window's fields");
    }
  };
  for (const Interval& cells : written) {
    expect_first_content(minimum(cells.low, reader.end_cell));
    from = std::max(from, cells.high + 1);
  }
  expect_first_content(reader.end_cell);
}

}  // namespace

void initialise_versions(Builder& b, Block& to, const Window& window) {
  Block fill;
  b.fill(fill, {window.memory, b.facts->declared->layout, 0, window.cells},
         everywhere(cell_value(0, Symbol::i, window.comm.rank)));
  under_own_lock(b, to, window, std::move(fill));
  Builder::call(to, "Barrier", {window.comm.handle});
}

void expect_final_versions(Builder& b, Block& to, const Object& object, int position) {
  const Window& window = *b.windows.at(&object);
  const int block = b.analysis.at(object.declared_at).block;
  Block checks;
  expect_versions(
      b, checks, nullptr,
      {object, block, position, window.comm.rank, window.memory, 0, window.cells, nullptr});
  under_own_lock(b, to, window, std::move(checks));
}

Parts lower_free_running(Builder& b) {
  const Facts& facts = *b.facts;
  const Step& step = *facts.step;
  const Object& object = *facts.subject;
  const Window& window = *b.windows.at(&object);
  const Expr target = target_on(b, window.comm.rank);
  const std::int64_t at = step.number("at");
  const Expr count = step.expr("count");
  Parts parts;
  const Buffer buffer = b.allocate(parts, step.is("put") ? "sendbuf" : "recvbuf", object.layout,
                                   count, step.word("memory") == "alloc_mem");
  const Region region{buffer, object.layout, 0, count};
  const Formulas data = everywhere(
      cell_value(b.iteration(facts.block, object.declared_at) + 1, Expr(Symbol::i) + at, target));
  Block access;
  if (step.is("put")) {
    b.fill(access, region, data);
  } else if (b.checks().results) {
    b.fill(access, region, everywhere(-1));
  }
  Builder::call(
      access, "Win_lock",
      {b.constant(step.word("lock") == "shared" ? "MPI_LOCK_SHARED" : "MPI_LOCK_EXCLUSIVE"), target,
       0, window.handle});
  call_access(b, access, {buffer.pointer()}, target);
  Builder::call(access, "Win_unlock", {target, window.handle});
  if (step.is("get") && !step.flag("unsafe")) {
    expect_versions(b, access, &parts.setup,
                    {object, facts.block, facts.number, target, buffer, at, count + at, &facts});
  } else if (step.is("put") && b.checks().untouched) {
    b.expect_untouched(access, region, data, "write to a send buffer");
  }
  b.expect_canaries(access, buffer);
  when(parts.issue, has_target(b, target), std::move(access));
  return parts;
}

}  // namespace mpirepro::plan
