// Lowers accesses with sync=open. Such a step makes just its call. Its buffers stay in use until a
// later step completes it, which may lie outside the step's loop, or earlier in that loop's text.
// So the buffers are made and freed in the window's own block, round all of those steps. A fetch
// notes what it must get as it is issued (see shadow.cpp), and each step that completes it checks
// that. If several executions can be in flight, each has a slot of the result buffer. The request
// forms are simpler, since their own wait completes them.
#include "model/by_rank.h"
#include "model/window.h"

namespace mpirepro::plan {
namespace {

/// The origin's side of the builder's current step.
class Origin {
 public:
  explicit Origin(Builder& b)
      : b_(b),
        facts_(*b.facts),
        step_(*facts_.step),
        window_(*b.windows.at(facts_.subject)),
        known_(window_.epochs->accesses.at(facts_.number)),
        near_(facts_.type->layout),
        count_(rma_count(step_)),
        target_(target_on(b, window_.comm.rank)),
        is_new_(!window_.buffers.contains(facts_.number)),
        buffers_(window_.buffers[facts_.number]) {}

  Parts lower() {
    Parts parts;
    const Id request = declare_request(b_, parts);
    request >= 0 ? allocate(parts) : allocate_round_completions();
    const Expr acts = has_target(b_, target_);
    const Expr calls = step_.flag("null") ? 1 : acts;
    const Expr slot = known_.most_in_flight > 1 && buffers_.result ? read(buffers_.in_flight) : 0;
    Block prepare, call;
    if (known_.most_in_flight == 1) fill_sent(prepare);
    std::vector<Expr> pointers;
    for (const auto& [key, buffer] : buffers_.sent) pointers.push_back(buffer.pointer());
    if (buffers_.result) pointers.push_back(buffers_.result->pointer(result(slot).start));
    when(parts.prepare, calls, std::move(prepare));
    if (buffers_.is_checked) when(parts.prepare, acts, note_expected(slot));
    update_shadow(b_, parts.prepare);
    call_access(b_, call, pointers, target_, request);
    if (buffers_.in_flight >= 0)
      when(call, step_.flag("null") ? acts : 1,
           {Assign{buffers_.in_flight, read(buffers_.in_flight) + 1}});
    when(parts.issue, calls, std::move(call));
    if (request < 0) return parts;

    parts.request = request;
    parts.has_request = calls;
    Block wait;
    wait_for_access(b_, wait, request);
    when(parts.complete, step_.is_request() ? 1 : calls, std::move(wait));
    when(parts.verify, acts, check());
    return parts;
  }

  /// For a step that has completed the access, on the ranks where it has.
  Block after_completion() {
    allocate_round_completions();
    Block checks = check();
    if (!checks.empty())
      checks.insert(checks.begin(), Mark{facts_.number, b_.iteration(facts_.block)});
    if (buffers_.in_flight >= 0) checks.emplace_back(Assign{buffers_.in_flight, 0});
    return checks;
  }

 private:
  [[nodiscard]] Region result(const Expr& slot) const {
    return {buffers_.result.value(), near_, slot * (count_ * near_.extent), count_};
  }

  [[nodiscard]] Formulas sent(std::string_view key) const {
    return cell_formulas(near_.element, sent_number(b_, key, window_.comm.rank));
  }

  void fill_sent(Block& to) {
    for (const auto& [key, buffer] : buffers_.sent)
      b_.fill(to, {buffer, near_, 0, count_}, sent(key));
  }

  /// Whether each step that completes the access follows exactly one execution of it.
  [[nodiscard]] bool is_completed_in_same_pass() const {
    return known_.most_in_flight == 1 &&
           (known_.completions.empty() || known_.completions.begin()->first > facts_.number);
  }

  /// Whether, besides, each of those steps is inside the access's block, where the loop counters
  /// still say which data was sent.
  [[nodiscard]] bool is_completed_in_own_block() const {
    return is_completed_in_same_pass() &&
           std::ranges::all_of(known_.completions, [&](const auto& completion) {
             return common_block(b_.analysis, facts_.block, completion.first) == facts_.block;
           });
  }

  void allocate(Parts& parts) {
    Block canaries;
    const auto buffer = [&](const char* name, std::int64_t items) {
      Buffer made = b_.allocate(parts, name, near_, items, step_.word("memory") == "alloc_mem");
      b_.expect_canaries_round(canaries, {made, near_, 0, items});
      return made;
    };
    if (step_.op->has(trait::stores)) buffers_.sent.emplace_back("data", buffer("sendbuf", count_));
    if (step_.is("compare_and_swap"))
      buffers_.sent.emplace_back("compare", buffer("compare", count_));
    if (known_.most_in_flight > 1) fill_sent(parts.setup);
    if (step_.op->has(trait::fetches)) {
      buffers_.result = buffer("recvbuf", known_.most_in_flight * count_);
      if (!is_completed_in_same_pass())
        buffers_.in_flight = b_.declare(parts.setup, "in_flight", 0, {0, known_.most_in_flight});
      const bool needs_shadow = reads_stored_cells(b_);
      buffers_.is_checked = b_.checks().results && (!needs_shadow || window_.shadow_row > 0) &&
                            !is_determined().is(0);
      if (buffers_.is_checked && needs_shadow) {
        buffers_.expected = allocate_numbers(b_, parts.setup, "expected",
                                             known_.most_in_flight * facts_.most_elements);
        parts.teardown.emplace_back(Release{buffers_.expected});
      }
    }
    parts.teardown.insert(parts.teardown.begin(), canaries.begin(), canaries.end());
  }

  /// Whichever is lowered first, the access or a step that completes it, makes the buffers.
  void allocate_round_completions() {
    if (!is_new_) return;
    Parts parts;
    allocate(parts);
    const Facts& declaration = b_.analysis.at(facts_.subject->declared_at);
    const auto in_window_block = [&](int number) {
      while (b_.analysis.at(number).block != declaration.block)
        number = b_.analysis.at(number).block;
      return number;
    };
    const int last = known_.completions.empty()
                         ? facts_.number
                         : std::max(facts_.number, known_.completions.rbegin()->first);
    const OnBehalfOf window(b_, declaration);
    const auto add = [&](Block& to, Block part) {
      to.emplace_back(Mark{facts_.number, b_.iteration(declaration.block)});
      append(to, b_.guarded(b_.is_among(*facts_.runners), std::move(part)));
    };
    add(b_.surroundings[in_window_block(facts_.number)].before, std::move(parts.setup));
    add(b_.surroundings[in_window_block(last)].after, std::move(parts.teardown));
  }

  /// Whether what this rank fetches can be known, given that it has a target.
  [[nodiscard]] Expr is_determined() const {
    std::vector<std::optional<std::int64_t>> values(known_.is_determined.size());
    for (const auto& group : facts_.subject->partition->groups) {
      for (std::size_t rank = 0; rank < group.size(); ++rank) {
        const auto world = static_cast<std::size_t>(group[rank]);
        if (target_of(facts_, group, rank) >= 0)
          values[world] = known_.is_determined[world] ? 1 : 0;
      }
    }
    return by_world_rank(values);
  }

  Block note_expected(const Expr& slot) {
    Block out;
    b_.fill(out, result(slot), everywhere(poison));
    if (buffers_.expected < 0) return out;
    const Layout numbers{.element = b_.plan.at(buffers_.expected).element};
    b_.fill(out,
            {{.id = buffers_.expected}, numbers, slot * facts_.most_elements, facts_.most_elements},
            everywhere(accessed_number(b_, true)));
    return out;
  }

  Block check() {
    Block out;
    if (b_.checks().untouched && is_completed_in_own_block()) {
      for (const auto& [key, buffer] : buffers_.sent)
        b_.expect_untouched(out, {buffer, near_, 0, count_}, sent(key), "write to a send buffer");
    }
    if (!buffers_.is_checked) return out;
    const Id counter = b_.counter("slot", known_.most_in_flight);
    const Expr slot = known_.most_in_flight > 1 ? read(counter) : 0;
    const Expr number = buffers_.expected >= 0
                            ? load(buffers_.expected, slot * facts_.most_elements + Symbol::i)
                            : accessed_number(b_, false);
    Block fetched;
    b_.expect_result(fetched, result(slot), cell_formulas(near_.element, number),
                     window_.known->by_truth);
    if (buffers_.in_flight >= 0) {
      const Expr used = read(buffers_.in_flight);
      fetched = {slot.is(0) ? Statement(If{used, fetched})
                            : Statement(Loop{counter, used, fetched})};
    }
    when(out, is_determined(), std::move(fetched));
    return out;
  }

  Builder& b_;
  const Facts& facts_;
  const Step& step_;
  Window& window_;
  const OpenAccess& known_;
  const Layout& near_;  ///< of the origin's datatype
  const std::int64_t count_;
  const Expr target_;
  const bool is_new_;  ///< whether the step has no buffers yet
  OriginBuffers& buffers_;
};

}  // namespace

Parts lower_open_access(Builder& b) { return Origin(b).lower(); }

void expect_completed(Builder& b, Block& to) {
  const Facts& completion = *b.facts;
  const Epochs& epochs = *b.windows.at(completion.subject)->epochs;
  const auto completed = epochs.completed_by.find(completion.number);
  if (completed == epochs.completed_by.end()) return;
  for (const int number : completed->second) {
    std::vector<std::optional<std::int64_t>> completes(completion.runners->size());
    for (std::size_t rank = 0; rank < completes.size(); ++rank) {
      if ((*completion.runners)[rank]) completes[rank] = 0;
    }
    for (const int rank : epochs.accesses.at(number).completions.at(completion.number))
      completes[static_cast<std::size_t>(rank)] = 1;
    const OnBehalfOf access(b, b.analysis.at(number));
    when(to, by_world_rank(completes), Origin(b).after_completion());
  }
}

}  // namespace mpirepro::plan
