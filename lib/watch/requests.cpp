// The calls that start, complete, cancel and free requests.
#include <algorithm>

#include "watch/families.h"
#include "watch/transfer.h"

namespace mpirepro::watch {
namespace {

/// The requests that a call names, as far as they are known. They are looked up before the real
/// call, because within it the library may give a handle to another thread.
class NamedRequests {
 public:
  struct Named {
    std::int64_t index;
    std::uintptr_t handle;
    std::shared_ptr<Request> request;
  };

  explicit NamedRequests(Call& call) : call_(call) {
    count = call.has(Arg::requests) && call.word(Arg::requests) == 0 ? 0 : call.count(Arg::length);
    for (std::int64_t k = 0; k < count; ++k) {
      const std::uintptr_t handle = handle_now(k);
      if (handle == library.null_request) continue;
      const auto* const known = watcher->requests.find(handle);
      has_unknown = has_unknown || known == nullptr;
      if (known == nullptr) continue;
      ++(*known)->calls_in_progress;
      list.push_back({k, handle, *known});
    }
  }
  NamedRequests(const NamedRequests&) = delete;
  NamedRequests& operator=(const NamedRequests&) = delete;
  ~NamedRequests() {
    for (const Named& named : list) --named.request->calls_in_progress;
  }

  [[nodiscard]] std::uintptr_t handle_now(std::int64_t index) const {
    return call_.has(Arg::requests) ? handle_at(call_.pointer(Arg::requests), index)
                                    : call_.handle(Arg::request_value);
  }

  [[nodiscard]] const Named* at(std::int64_t index) const {
    const auto found = std::ranges::lower_bound(list, index, {}, &Named::index);
    return found != list.end() && found->index == index ? &*found : nullptr;
  }

  std::int64_t count = 0;
  std::vector<Named> list;
  bool has_unknown = false;

 private:
  Call& call_;
};

void forget(const NamedRequests::Named& named) {
  if (const auto* known = watcher->requests.find(named.handle);
      known != nullptr && *known == named.request)
    watcher->requests.erase(named.handle);
}

void settle(const NamedRequests::Named* named, const void* status, bool has_failed = false) {
  if (named == nullptr) return;
  finish(*named->request, status, Event::completed, has_failed);
  if (!named->request->is_persistent) forget(*named);
}

/// Some of the requests are enough to show that a wait for all of them is stuck, but it takes all
/// to show that of a wait for any.
void show_awaited(Call& call, const NamedRequests& requests, bool any_will_do) {
  bool has_all = !requests.has_unknown;
  for (const NamedRequests::Named& named : requests.list) {
    const Request& request = *named.request;
    if (!request.is_active) continue;
    has_all = has_all && request.transfer.operations.size() == 1 && !request.is_cancelled;
    for (const Operation& operation : request.transfer.operations) {
      if (!request.is_cancelled)
        has_all = call.show_awaited(operation.event.request, any_will_do) && has_all;
    }
  }
  if (any_will_do && !has_all) call.hide_awaited();
}

int complete(Call& call, api::Request meaning) {
  const NamedRequests requests(call);
  const bool is_all = meaning == api::Request::complete_all;
  if (!call.row.has(api::trait::polls)) show_awaited(call, requests, !is_all);
  const std::int64_t room = meaning == api::Request::complete_any ? 1 : requests.count;
  const Statuses statuses(call, requests.list.empty() ? 0 : static_cast<std::size_t>(room));
  const int code = call.forward();
  if (requests.list.empty()) return code;
  if (code != 0) {
    watcher->set(Figure::has_blind_spot);
    for (const NamedRequests::Named& named : requests.list) {
      if (named.request->is_persistent || requests.handle_now(named.index) != named.handle)
        settle(&named, nullptr, true);
    }
  } else if (call.has(Arg::flag) && *call.pointer<int>(Arg::flag) == 0) {
    return code;
  } else if (is_all) {
    for (const NamedRequests::Named& named : requests.list)
      settle(&named, statuses[static_cast<std::size_t>(named.index)]);
  } else if (meaning == api::Request::complete_any) {
    settle(requests.at(*call.pointer<int>(Arg::index)), statuses[0]);
  } else {
    // MPI_UNDEFINED, which is negative, says that no request was active.
    for (int k = 0; k < *call.pointer<int>(Arg::done_count); ++k)
      settle(requests.at(call.pointer<int>(Arg::indices)[k]),
             statuses[static_cast<std::size_t>(k)]);
  }
  return code;
}

int start(Call& call) {
  const NamedRequests requests(call);
  std::vector<Request*> started;
  for (const NamedRequests::Named& named : requests.list) {
    if (!named.request->is_persistent || named.request->is_active) continue;
    begin(call, *named.request);
    started.push_back(named.request.get());
  }
  const int code = call.forward();
  if (code != 0) watcher->set(Figure::has_blind_spot);
  for (Request* request : started) {
    if (code == 0) announce(*request);
  }
  return code;
}

int cancel(Call& call) {
  for (const NamedRequests requests(call); const NamedRequests::Named& named : requests.list) {
    named.request->is_cancelled = true;
    for (const Operation& operation : named.request->transfer.operations) {
      if (operation.event.has(Event::sends)) watcher->set(Figure::is_unordered);
    }
  }
  return call.forward();
}

int free_request(Call& call) {
  const NamedRequests requests(call);
  const int code = call.forward();
  for (const NamedRequests::Named& named : requests.list) {
    if (code != 0) break;
    finish(*named.request, nullptr, Event::abandoned);
    forget(named);
  }
  return code;
}

}  // namespace

int handle(Call& call, api::Request meaning) {
  switch (meaning) {
    case api::Request::start: return start(call);
    case api::Request::cancel: return cancel(call);
    case api::Request::free: return free_request(call);
    case api::Request::complete_all:
    case api::Request::complete_any:
    case api::Request::complete_some: break;
  }
  return complete(call, meaning);
}

}  // namespace mpirepro::watch
