// The step for messages that are alike in all but their ranks, counts and tags.
#include <algorithm>

#include "record/forms.h"
#include "support/text.h"

namespace mpirepro::record {
namespace {

namespace script = trace::script;

const char* mode_name(api::Form form) {
  return form == api::Form::blocking      ? "blocking"
         : form == api::Form::nonblocking ? "nonblocking"
                                          : "persistent";
}

/// The call that says where a receive takes its message from.
const CallValues& envelope_of(const Half& receive) {
  return receive.action->given->has(Arg::source) || receive.probe == nullptr
             ? *receive.action->given
             : *receive.probe;
}

int type_of(const Half& half) { return half.action->types.at(static_cast<std::size_t>(half.side)); }

std::int64_t count_of(const Half& half) {
  const CallValues& call = *half.action->given;
  return bounded(call.one(call.either(
      half.side == MessageSide::send ? Arg::send_count : Arg::receive_count, Arg::count)));
}

class MessageWriter {
 public:
  MessageWriter(const Run& run, const Messages& messages, bool is_exchange)
      : run_(run),
        messages_(messages),
        send_(first_half(MessageSide::send)),
        receive_(first_half(MessageSide::recv)) {
    const Half& either = send_ != nullptr ? *send_ : *receive_;
    form_.step.emplace(is_exchange                                  ? "sendrecv"
                       : either.action->given->has(Arg::partitions) ? "partitioned"
                                                                    : "send",
                       "$0");
  }

  StepTemplate write(std::string_view later) {
    Step& step = *form_.step;
    for (const Half* half : {receive_, send_}) {
      if (half != nullptr) set_call_variant(step, *half->action->given);
    }
    if (step.is("send")) set_modes(later);
    if (step.is("sendrecv") && send_->action->given->has(Arg::buffer)) step.set("replace", "yes");
    if (step.is("partitioned") && !set_partitions())
      return {std::nullopt, {}, {" without a partner"}};
    if (receive_ != nullptr && !step.is("partitioned")) {
      step.set("any_source",
               envelope_of(*receive_).one(Arg::source) == script::wildcard ? "yes" : "");
      step.set("any_tag",
               envelope_of(*receive_).one(Arg::receive_tag) == script::wildcard ? "yes" : "");
      step.set("status", receive_->wants_status ? "yes" : "");
    }
    if (!choose_types()) return {std::nullopt, {}, {" with a datatype of unknown origin"}};
    set_envelopes();
    if (messages_[0]->is_unsafe && step.op->find("unsafe") != nullptr) step.set("unsafe", "yes");
    return std::move(form_);
  }

 private:
  /// Also notes its place among `parts_of` the messages.
  const Half* first_half(MessageSide side) {
    for (std::size_t k = 0; k < messages_.size(); ++k) {
      if (messages_[k]->half(side) < 0) continue;
      parts_.at(static_cast<std::size_t>(side)) = 2 * k + static_cast<std::size_t>(side);
      return &run_.half(messages_[k]->half(side));
    }
    return nullptr;
  }

  void set_modes(std::string_view later) {
    Step& step = *form_.step;
    step.set("later", std::string(later));
    step.set("mode", send_ != nullptr ? mode_name(send_->form) : "blocking");
    step.set("recv", receive_ != nullptr ? mode_name(receive_->form) : "nonblocking");
    if (send_ == nullptr || receive_ == nullptr)
      step.set("null", send_ != nullptr ? "send" : "recv");
    if (receive_ != nullptr && receive_->probe != nullptr)
      step.set("probe", lower_case(std::string(receive_->probe->row().name)));
    const std::string_view name = send_ != nullptr ? send_->action->row().name : "";
    step.set("kind", name == "Ssend"   ? "sync"
                     : name == "Bsend" ? "buffered"
                     : name == "Rsend" ? "ready"
                                       : "standard");
  }

  bool set_partitions() {
    if (send_ == nullptr || receive_ == nullptr) return false;
    Step& step = *form_.step;
    step.set("partitions", Expr(send_->action->given->one(Arg::partitions)));
    if (const Expr own = receive_->action->given->one(Arg::partitions);
        own != step.expr("partitions"))
      step.set("recvpartitions", own);
    if (const CallValues* const readying = run_.half(send_->request).readying)
      step.set("ready", readying->has(Arg::pointer) ? "list" : "range");
    return true;
  }

  bool choose_types() {
    const Half& sending = send_ != nullptr ? *send_ : *receive_;
    const Half& receiving = receive_ != nullptr ? *receive_ : *send_;
    if (type_of(sending) == 0 || type_of(receiving) == 0) return false;
    const Structure& sent = run_.types.structure_of(type_of(sending));
    const Structure& received = run_.types.structure_of(type_of(receiving));
    const bool takes_recvtype = form_.step->op->find("recvtype") != nullptr;
    types_ = {type_of(sending), type_of(receiving)};
    if (!sent.layout || !received.layout || !same_signature(*sent.layout, *received.layout) ||
        (&sent != &received && !takes_recvtype)) {
      types_.fill(
          static_cast<int>(sent.element == received.element ? sent.element : byte_element()));
      form_.notes.emplace_back(note_on_flattening);
    }
    const auto source = [&](const Half& half) {
      return StepTemplate::Source{parts_.at(static_cast<std::size_t>(half.side)),
                                  static_cast<int>(half.side)};
    };
    set_type(form_, run_, "type", types_[0], source(sending));
    if (run_.types[types_[0]].structure != run_.types[types_[1]].structure)
      set_type(form_, run_, "recvtype", types_[1], source(receiving));
    return true;
  }

  [[nodiscard]] std::int64_t bytes_of(MessageSide side) const {
    return run_.types.structure_of(types_.at(static_cast<std::size_t>(side))).bytes;
  }

  /// In items of the step's datatype for that side.
  [[nodiscard]] std::int64_t items(const Half& half) const {
    const std::int64_t own = run_.types.structure_of(type_of(half)).bytes;
    return own == bytes_of(half.side)
               ? count_of(half)
               : count_of(half) * std::min<std::int64_t>(own, INT32_MAX / 4) /
                     std::max<std::int64_t>(bytes_of(half.side), 1);
  }

  void set_envelopes() {
    std::map<std::pair<int, int>, Sample> targets;  // by communicator and member
    std::vector<Sample> counts, tags, rooms;
    bool has_spare_room = false;
    for (const Message* message : messages_) {
      for (const MessageSide side : both_sides) {
        if (message->half(side) < 0) continue;
        const Half& half = run_.half(message->half(side));
        const Group& group = run_.group(half.action->group);
        const auto sample = [&](std::int64_t value) {
          return sample_of(group, half.action->member, value);
        };
        const bool is_alone =
            message->half(side == MessageSide::send ? MessageSide::recv : MessageSide::send) < 0;
        targets.try_emplace({half.action->group, half.action->member}, sample(-1));
        if (side == MessageSide::send)
          targets.at({half.action->group, half.action->member}).value = is_alone ? -1 : half.peer;
        if (side == MessageSide::send || send_ == nullptr) {
          counts.push_back(sample(items(half)));
          tags.push_back(sample(std::max(half.tag, 0)));
        }
        if (side == MessageSide::send) continue;
        rooms.push_back(sample(items(half)));
        const std::int64_t sent = is_alone ? (send_ == nullptr ? items(half) * bytes_of(side) : -1)
                                           : items(run_.half(message->half(MessageSide::send))) *
                                                 bytes_of(MessageSide::send);
        has_spare_room =
            has_spare_room || sent != items(half) * bytes_of(side) || bytes_of(side) == 0;
      }
    }
    std::vector<Sample> to;
    to.reserve(targets.size());
    for (const auto& [place, sample] : targets) to.push_back(sample);
    fit_into(form_, "to", to);
    fit_into(form_, "count", counts);
    fit_into(form_, "tag", tags);
    if (has_spare_room && !form_.step->is("partitioned") && !form_.step->flag("replace"))
      fit_into(form_, "recvcount", rooms);
  }

  const Run& run_;
  const Messages& messages_;
  std::array<std::size_t, 2> parts_ = {};
  const Half* send_;     ///< any one of the sends; null if there is none
  const Half* receive_;  ///< likewise
  std::array<int, 2> types_ = {};
  StepTemplate form_;
};

}  // namespace

Actions parts_of(const Run& run, const Messages& messages) {
  Actions parts;
  for (const Message* message : messages) {
    for (const int half : message->halves)
      parts.push_back(half >= 0 ? run.half(half).action : nullptr);
  }
  return parts;
}

StepTemplate message_form(const Run& run, const Messages& messages, std::string_view later,
                          bool is_exchange) {
  return MessageWriter(run, messages, is_exchange).write(later);
}

Values grouping_key(const Run& run, const Message& message) {
  Values key = {message.is_unsafe ? 1 : 0};
  for (const int number : message.halves) {
    key.push_back(number < 0 ? 0 : 1);
    if (number < 0) continue;
    const Half& half = run.half(number);
    const CallValues& call = *half.action->given;
    key.insert(key.end(), {run.group(half.action->group).thing, call.row().id,
                           static_cast<int>(half.form), call.function.is_wide ? 1 : 0,
                           run.types[type_of(half)].structure, call.one(Arg::partitions)});
    if (half.side == MessageSide::send) continue;
    key.insert(key.end(),
               {half.probe != nullptr ? half.probe->row().id : 0, half.wants_status ? 1 : 0,
                envelope_of(half).one(Arg::source) == script::wildcard ? 1 : 0,
                envelope_of(half).one(Arg::receive_tag) == script::wildcard ? 1 : 0});
  }
  return key;
}

}  // namespace mpirepro::record
