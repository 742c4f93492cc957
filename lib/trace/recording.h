// A run's calls in memory, as each rank's list of numbered gestures. Internal to the recorder.
#pragma once

#include <optional>

#include "trace/reader.h"

namespace mpirepro::trace {

/// Gives equal values one number.
template <typename Value>
class Numbering {
 public:
  int number_of(const Value& value) {
    const auto [entry, is_new] = numbers_.try_emplace(value, static_cast<int>(values_.size()));
    if (is_new) values_.push_back(&entry->first);
    return entry->second;
  }
  const Value& operator[](int number) const {
    return *values_.at(static_cast<std::size_t>(number));
  }
  [[nodiscard]] std::size_t size() const { return values_.size(); }

 private:
  std::map<Value, int> numbers_;
  std::vector<const Value*> values_;
};

/// The communicators or windows that one call makes on different ranks. A case has one name for
/// them.
struct Family {
  static constexpr int world = 0, self = 1;
  unsigned call = call_comm_dup;
  int parent = -1;
  std::map<int, Made> made;       ///< by world rank; also of those that got no communicator
  const Element* cell = nullptr;  ///< of a window
};

/// A call, without what may differ from rank to rank within one step.
struct Gesture {
  enum Lock : std::uint8_t { fenced, shared, exclusive };
  unsigned call = 0;
  int family = 0;  ///< that it acts on, or makes
  unsigned op = 0, element = 0;
  std::uint64_t bytes = 0;
  int root = 0;
  bool is_nonblocking = false;
  Lock lock = fenced;
  std::int64_t displacement = 0, low = 0;

  auto operator<=>(const Gesture&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Entry {
  int gesture = 0;
  int data = -1;              ///< its number, if it was kept; of a fence, its epoch's
  std::int64_t argument = 0;  ///< a target, this rank's bytes, or the number of its counts
  bool is_in_place = false;
};

struct Recording {
  std::vector<std::vector<Entry>> ranks;
  std::vector<Family> families;
  Numbering<Gesture> gestures;
  Numbering<std::string> data;
  std::vector<std::vector<Entry>> epochs;
  std::map<std::string, std::int64_t> left_out;  ///< calls, by what they are
  bool is_cut = false;                           ///< it ends before the run did

  [[nodiscard]] const Family& family(int number) const {
    return families.at(static_cast<std::size_t>(number));
  }
};

Recording load_recording(Run& run);

}  // namespace mpirepro::trace
