// What a message step comes to on each rank, and how its two sides start and end.
#pragma once

#include "case/analysis.h"

namespace mpirepro {

/// The two sides of a message. A request that is no message has only the first.
enum class MessageSide : std::uint8_t { send, recv };
inline constexpr std::array both_sides = {MessageSide::send, MessageSide::recv};

/// One message of a step.
struct Envelope {
  static constexpr int nobody = -1;        ///< the other end is MPI_PROC_NULL
  int sender = nobody, receiver = nobody;  ///< world ranks
  int source = nobody, target = nobody;    ///< the same two, as ranks of the communicator
  std::int64_t count = 0, recvcount = 0, tag = 0;

  [[nodiscard]] bool has_both_ends() const { return sender != nobody && receiver != nobody; }
  [[nodiscard]] int rank_of(MessageSide side) const {
    return side == MessageSide::send ? sender : receiver;
  }
};

/// The messages of a valid step. A rank sends at most one, and receives at most one.
std::vector<Envelope> envelopes_of(const Analysis& analysis, const Facts& facts);

/// "blocking", "nonblocking" or "persistent", for a side of a message or for any other request.
std::string_view mode_of(const Step& step, MessageSide side);
/// Whether `start` and `wait` can name the sides of this request one by one.
bool has_two_sides(const Step& step);
/// Whether that side of a request starts where the request is declared.
bool starts_at_once(const Step& step, MessageSide side);
/// Whether starting the side may take until the other rank has started its own.
bool blocks_on_start(const Step& step, MessageSide side);

/// An entry of a `start` or a `wait`.
struct Awaited {
  const Object* request;
  std::optional<MessageSide> side;  ///< empty for the whole request

  [[nodiscard]] bool covers(MessageSide wanted) const { return side.value_or(wanted) == wanted; }
};
std::vector<Awaited> requests_of(const Facts& completion);

/// The messages that a step of another family sends on a communicator that the case can use too.
struct OwnMessages {
  const Object* comm;
  std::int64_t tag;
  bool rely_on_order = false;
};
std::optional<OwnMessages> own_messages_of(const Facts& facts);

/// What MPI_Buffer_attach must make room for, should no buffered message leave before the last.
struct BufferedLoad {
  std::int64_t messages = 0, bytes = 0;
  const Facts* last = nullptr;  ///< the last step that adds to it
};
BufferedLoad buffered_load(const Analysis& analysis);

}  // namespace mpirepro
