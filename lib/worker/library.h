// The MPI library as the worker sees it: the binding's calls and constants by name, with each call
// noted in the rank's record.
#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <unordered_map>

#include "verdict/record.h"
#include "worker/binding.h"

namespace mpirepro {

/// The rank has failed, and its record says how.
struct RankFailed : std::exception {};

class Library {
 public:
  using Function = int (*)(const std::int64_t*);

  Library(const mpirepro_binding& binding, RankRecord& record_);

  /// Both throw std::runtime_error if this library lacks the name.
  [[nodiscard]] Function function(std::string_view name) const;
  [[nodiscard]] std::int64_t constant(std::string_view name) const;

  /// Throws RankFailed if the call returns an error.
  void invoke(Function target, const std::int64_t* args);
  void call(Function target, const std::int64_t* args, std::string_view operation) {
    blame(operation);
    invoke(target, args);
  }
  void call(std::string_view name, std::initializer_list<std::int64_t> args) {
    call(function(name), args.begin(), name);
  }

  /// While it lives, calls count as no progress, and the rank as being in a call throughout.
  class Polling {
   public:
    explicit Polling(Library& library) : library_(library) {
      library_.is_polling_ = true;
      library_.set_in_call(true);
    }
    Polling(const Polling&) = delete;
    Polling& operator=(const Polling&) = delete;
    ~Polling() {
      library_.is_polling_ = false;
      library_.set_in_call(false);
    }

   private:
    Library& library_;
  };

  /// Names the operation that any failure from now on is reported against.
  void blame(std::string_view operation) {
    if (record.failed_at == 0) record.operation.set(operation);
  }
  /// Keeps the rank's first failure.
  void note(RankRecord::Note what, std::string_view title, std::string_view detail);

  RankRecord& record;

 private:
  void set_in_call(bool is_in_call) {
    record.in_call = is_in_call;
    ++record.progress;
  }

  bool is_polling_ = false;
  std::unordered_map<std::string_view, Function> functions_;
  std::unordered_map<std::string_view, std::int64_t> constants_;
};

template <typename T>
std::int64_t as_argument(T* pointer) {
  return reinterpret_cast<std::int64_t>(pointer);
}

}  // namespace mpirepro
