// The step for one collective call. A case gives a collective one datatype for all senders and one
// for all receivers, and counts as the senders have them. Ranks may describe the same data in other
// ways; the step then moves as many plain elements.
#include <algorithm>
#include <utility>

#include "record/forms.h"
#include "support/text.h"

namespace mpirepro::record {
namespace {

namespace script = trace::script;
using Slot = Action::Slot;
__extension__ using Product = __int128;

/// One block of a rank's send or receive buffer.
struct Block {
  std::int64_t count;
  int type;
  StepTemplate::Source source;
  std::int64_t displacement = 0;
};

/// A buffer that MPI reads or writes on some rank.
struct Buffer {
  const Action* action;
  std::vector<Block> blocks;
};

bool is_root(const Run& run, const Action& action) {
  return action.given->one(Arg::root) ==
         (run.group(action.group).first_group > 0 ? script::this_is_root : action.member);
}

bool uses_buffer(const Run& run, const Action& action, Slot slot) {
  using enum api::Collective;
  const CallValues& call = *action.given;
  const api::Call& row = call.row();
  if (row.is(barrier) ||
      call.one(slot == Slot::sent ? Arg::send_buffer : Arg::receive_buffer) == script::is_in_place)
    return false;
  if (!row.has(Arg::root)) return true;
  if ((slot == Slot::sent) == row.is(broadcast, scatter)) return is_root(run, action);
  return call.one(Arg::root) >= 0 && !(row.is(broadcast) && is_root(run, action));
}

Buffer buffer_of(const Run& run, const Action& action, std::size_t part, Slot slot) {
  const CallValues& call = *action.given;
  const bool sends = slot == Slot::sent;
  const Arg counts = sends && !call.row().is_reduction() ? Arg::send_counts : Arg::receive_counts;
  const int type = action.types.at(slot);
  if (!call.has(counts))
    return {
        &action,
        {{bounded(call.one(call.either(sends ? Arg::send_count : Arg::receive_count, Arg::count))),
          type,
          {part, slot}}}};
  Buffer buffer{&action, {}};
  const auto displacements = call.entries(sends ? Arg::send_displs : Arg::receive_displs);
  for (const std::int64_t count : call.entries(counts)) {
    const std::size_t k = buffer.blocks.size();
    Block& block = buffer.blocks.emplace_back(
        Block{bounded(count), type, {part, slot}, k < displacements.size() ? displacements[k] : 0});
    if (action.list < 0 || k >= run.list(action.list + slot).size()) continue;
    block.source.entry = static_cast<int>(k);
    block.type = run.list(action.list + slot)[k];
  }
  return buffer;
}

std::int64_t bytes_of(const Run& run, const Block& block) {
  return static_cast<std::int64_t>(std::min<Product>(
      Product{block.count} * run.types.structure_of(block.type).bytes, INT64_MAX));
}

class CollectiveWriter {
 public:
  CollectiveWriter(const Run& run, const Actions& parts)
      : run_(run),
        parts_(parts),
        first_(*parts[0]),
        group_(run.group(first_.group)),
        form_{Step(lower_case(std::string(first_.row().name)), "$0")},
        step_(*form_.step),
        op_(*step_.op) {
    for (std::size_t k = 0; k < parts.size(); ++k) {
      for (const Slot slot : {Slot::sent, Slot::received}) {
        if (uses_buffer(run, *parts[k], slot))
          buffers_.at(slot).push_back(buffer_of(run, *parts[k], k, slot));
      }
    }
  }

  StepTemplate write() {
    for (const Action* part : parts_) set_flags(*part);
    set_hints(form_, first_.given->one(Arg::info));
    if (step_.is("barrier")) return std::move(form_);
    if (op_.has(trait::rooted)) set_root();
    if (op_.has(trait::reduces)) set_reduction(step_, first_);
    if (!choose_types()) return {std::nullopt, {}, {" with a datatype of unknown origin"}};
    fit_into(form_, "count", counts());
    if (op_.find("gap") != nullptr) place_blocks();
    if (op_.find("recvcount") != nullptr && run_.mistakes.has_deadlock_or_mismatch)
      keep_size_mismatch();
    return std::move(form_);
  }

 private:
  void set_flags(const Action& part) {
    const CallValues& call = *part.given;
    set_call_variant(step_, call);
    for (const Arg buffer : {Arg::buffer, Arg::send_buffer, Arg::receive_buffer}) {
      if (call.one(buffer) == script::is_in_place && op_.find("inplace") != nullptr)
        step_.set("inplace", "yes");
      if (call.one(buffer) == script::is_null) step_.set("null_buffers", "yes");
    }
    for (const Arg array : {Arg::send_counts, Arg::receive_counts}) {
      if (call.has(array) && call.all(array).empty()) step_.set("null_arrays", "yes");
    }
  }

  void set_root() {
    for (const Action* part : parts_) {
      const std::int64_t root = part->given->one(Arg::root);
      if (root < 0 && root != script::this_is_root) continue;
      step_.set("root", Expr(root >= 0 ? root : part->member - group_.first_beside(part->member)));
      step_.set("from",
                Expr(group_.side_of(root >= 0 ? group_.first_peer(part->member) : part->member)));
    }
  }

  /// The block whose datatype stands for all of one side, and whether all that hold data share it.
  [[nodiscard]] std::pair<const Block*, bool> typical_block(Slot slot) const {
    const Block* typical = nullptr;
    bool is_shared = true;
    for (const Buffer& buffer : buffers_.at(slot)) {
      for (const Block& block : buffer.blocks) {
        if (typical == nullptr || (typical->count == 0 && block.count > 0)) typical = &block;
        is_shared = is_shared && (block.count == 0 || run_.types[block.type].structure ==
                                                          run_.types[typical->type].structure);
      }
    }
    return {typical, is_shared};
  }

  /// The element that all blocks are made of, or else MPI_BYTE.
  [[nodiscard]] unsigned common_element() const {
    std::optional<unsigned> element;
    for (const auto& side : buffers_) {
      for (const Buffer& buffer : side) {
        for (const Block& block : buffer.blocks) {
          const unsigned own = run_.types.structure_of(block.type).element;
          if (block.count > 0) element = element.value_or(own) == own ? own : byte_element();
        }
      }
    }
    return element.value_or(byte_element());
  }

  bool choose_types() {
    auto [sent, sent_is_shared] = typical_block(Slot::sent);
    auto [received, received_is_shared] = typical_block(Slot::received);
    if (sent == nullptr) sent = received;
    if (received == nullptr) received = sent;
    if (sent == nullptr) return true;  // no rank has a neighbour
    if ((sent->type == 0 && sent->count > 0) || (received->type == 0 && received->count > 0))
      return false;
    const auto& sent_layout = run_.types.structure_of(sent->type).layout;
    const auto& received_layout = run_.types.structure_of(received->type).layout;
    const Reduction* const reduction =
        op_.has(trait::reduces) ? &find_reduction(step_.word("op")) : nullptr;
    const bool is_user = reduction != nullptr && reduction->is_user();
    if (is_user) form_.notes.emplace_back("has a simple user operation in place of the program's");
    is_plain_ = !sent_is_shared || !received_is_shared || !sent_layout || !received_layout ||
                !same_signature(*sent_layout, *received_layout) ||
                (is_user && (reduction->groups & sent_layout->element.group) == 0);
    types_ = {sent->type, received->type};
    if (is_plain_) {
      unsigned element = common_element();
      if (is_user && (reduction->groups & case_element(element)->group) == 0)
        element = api::element_for(api::Group::c_integer, bytes_of(run_, *sent) % 4 == 0 ? 4 : 1);
      types_.fill(static_cast<int>(element));
      if (op_.has(trait::typed_each)) step_.set("block_types", "yes");
      form_.notes.emplace_back(note_on_flattening);
    }
    set_type(form_, run_, "type", types_[0], sent->source);
    if (reduction == nullptr && run_.types[types_[0]].structure != run_.types[types_[1]].structure)
      set_type(form_, run_, "recvtype", types_[1], received->source);
    return true;
  }

  /// In items of the step's datatype for that side.
  [[nodiscard]] std::int64_t items(const Block& block, Slot slot) const {
    const std::int64_t each = run_.types.structure_of(types_.at(slot)).bytes;
    return each == 0 ? block.count : bytes_of(run_, block) / each;
  }

  [[nodiscard]] std::vector<Sample> counts() const {
    const auto& senders = buffers_[Slot::sent];
    const auto& receivers = buffers_[Slot::received];
    const bool is_gather =
        op_.has(trait::receives_each) && !op_.has(trait::sends_each) && !op_.has(trait::neighbors);
    const bool by_block =
        op_.has(trait::varying) && (is_gather ? !receivers.empty()
                                              : !op_.has(trait::receives_each) &&
                                                    (!senders.empty() || op_.has(trait::reduces)));
    std::vector<Sample> samples;
    std::array<bool, 2> has_side = {};
    for (const Buffer& buffer : senders.empty() || (is_gather && by_block) ? receivers : senders) {
      const int member = buffer.action->member;
      // Every rank that has a block for each of the others has the same counts for them.
      if (by_block &&
          std::exchange(has_side.at(static_cast<std::size_t>(group_.side_of(member))), true))
        continue;
      const int first =
          op_.has(trait::reduces) ? group_.first_beside(member) : group_.first_peer(member);
      for (int k = 0; k < std::ssize(buffer.blocks); ++k) {
        const std::int64_t count = items(buffer.blocks[static_cast<std::size_t>(k)], Slot::sent);
        if (!by_block || first + k < group_.size())
          samples.push_back(by_block ? sample_of(group_, first + k, count)
                                     : sample_of(group_, member, count, k));
      }
    }
    return samples;
  }

  /// Where a block begins, in items. Empty if that is no whole number.
  [[nodiscard]] std::optional<std::int64_t> start_of(const Block& block, Slot slot) const {
    const Layout& layout = run_.types.structure_of(types_.at(slot)).layout.value();
    const std::int64_t unit = op_.has(trait::typed_each) ? layout.extent * layout.element.bytes : 1;
    if (unit <= 0 || block.displacement % unit != 0 || block.displacement < 0) return std::nullopt;
    return block.displacement / unit;
  }

  /// The gap with which the blocks of all buffers follow each other, if there is one.
  [[nodiscard]] std::optional<std::int64_t> common_gap(bool reversed) const {
    std::optional<std::int64_t> gap;
    for (const Slot slot : {Slot::sent, Slot::received}) {
      for (const Buffer& buffer : buffers_.at(slot)) {
        if (!op_.has(slot == Slot::sent ? trait::sends_each : trait::receives_each)) continue;
        std::int64_t end = 0;
        for (std::size_t k = 0; k < buffer.blocks.size(); ++k) {
          const Block& block = buffer.blocks[reversed ? buffer.blocks.size() - 1 - k : k];
          const std::int64_t space = start_of(block, slot).value_or(-1) - end;
          if (space < 0 || space != (k == 0 ? 0 : gap.value_or(space))) return std::nullopt;
          if (k > 0) gap = space;
          end += space + items(block, slot);
        }
      }
    }
    return gap.value_or(0);
  }

  void place_blocks() {
    if (is_plain_ || types_[0] == 0) return;
    for (const bool reversed : {false, true}) {
      const std::optional<std::int64_t> gap = common_gap(reversed);
      if (!gap) continue;
      step_.set("gap", Expr(*gap));
      step_.set("reversed", reversed ? "yes" : "");
      return;
    }
    bool is_kept = !op_.has(trait::neighbors);
    for (const auto& [slot, key] :
         {std::pair(Slot::sent, "senddispls"), std::pair(Slot::received, "recvdispls")}) {
      std::vector<Sample> samples;
      for (const Buffer& buffer : buffers_.at(slot)) {
        for (int k = 0; k < std::ssize(buffer.blocks) && op_.find(key) != nullptr; ++k) {
          const Block& block = buffer.blocks[static_cast<std::size_t>(k)];
          samples.push_back(sample_of(group_, buffer.action->member,
                                      start_of(block, slot).value_or(block.count == 0 ? 0 : -1),
                                      k));
        }
      }
      if (samples.empty()) continue;
      const std::optional<Expr> found = std::ranges::min(samples, {}, &Sample::value).value < 0
                                            ? std::nullopt
                                            : fit_for(step_, key, samples);
      if (found) step_.set(key, *found);
      is_kept = is_kept && found;
    }
    if (!is_kept)
      form_.notes.emplace_back("has its blocks packed, as a case cannot say their displacements");
  }

  void keep_size_mismatch() {
    if (buffers_[Slot::sent].empty() || buffers_[Slot::received].empty() || group_.first_group > 0)
      return;
    const Block& received = buffers_[Slot::received][0].blocks[0];
    if (bytes_of(run_, received) == bytes_of(run_, buffers_[Slot::sent][0].blocks[0])) return;
    step_.set("recvcount", Expr(items(received, Slot::received)));
    step_.set("unsafe", "yes");
  }

  const Run& run_;
  const Actions& parts_;
  const Action& first_;
  const Group& group_;
  StepTemplate form_;
  Step& step_;
  const Operation& op_;
  std::array<std::vector<Buffer>, 2> buffers_;  ///< by `Slot`
  std::array<int, 2> types_ = {};               ///< likewise
  bool is_plain_ = false;  ///< the datatypes have been replaced by their elements
};

}  // namespace

StepTemplate collective_form(const Run& run, const Actions& parts) {
  return CollectiveWriter(run, parts).write();
}

bool are_one_collective(const Run& run, const Action& a, const Action& b) {
  const api::Call& row = a.row();
  if (&row != &b.row() || a.given->function.form != b.given->function.form) return false;
  if (row.as<api::Collective>() == nullptr || row.is(api::Collective::barrier) ||
      run.group(a.group).first_group > 0)
    return true;
  const auto essentials = [&](const Action& action) {
    const CallValues& call = *action.given;
    const Buffer buffer =
        row.varies()
            ? Buffer{}
            : buffer_of(run, action, 0,
                        uses_buffer(run, action, Slot::sent) ? Slot::sent : Slot::received);
    return std::tuple(call.one(Arg::root),
                      std::clamp<std::int64_t>(call.one(Arg::op), 0, api::op_count) % api::op_count,
                      row.shares_in_place() && call.one(Arg::send_buffer) == script::is_in_place,
                      buffer.blocks.empty() ? 0 : bytes_of(run, buffer.blocks[0]));
  };
  return essentials(a) == essentials(b);
}

}  // namespace mpirepro::record
