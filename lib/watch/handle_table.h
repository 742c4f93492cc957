// A map from MPI's handles in fixed storage. The heap may be where the program's bug is, so the
// preload keeps out of it. All zeros is an empty table.
#pragma once

#include <array>
#include <cstdint>

namespace mpirepro::watch {

template <typename Value, std::uint32_t Capacity>
class HandleTable {
 public:
  Value* find(std::uintptr_t handle) {
    const std::uint32_t index = *link_to(handle);
    return index == 0 ? nullptr : &nodes_[index].value;
  }

  /// Null if it is full.
  Value* insert(std::uintptr_t handle, const Value& value) {
    erase(handle);
    if (spare_ == 0 && used_ + 1 == Capacity) return nullptr;
    const std::uint32_t index = spare_ != 0 ? spare_ : ++used_;
    if (spare_ != 0) spare_ = nodes_[index].next;
    nodes_[index] = {handle, 0, true, value};
    *link_to(handle) = index;
    return &nodes_[index].value;
  }

  void erase(std::uintptr_t handle) {
    std::uint32_t* link = link_to(handle);
    const std::uint32_t index = *link;
    if (index == 0) return;
    *link = nodes_[index].next;
    nodes_[index].next = spare_;
    nodes_[index].is_live = false;
    spare_ = index;
  }

  template <typename Use>
  void for_each(const Use& use) {
    for (std::uint32_t index = 1; index <= used_; ++index) {
      if (nodes_[index].is_live) use(nodes_[index].value);
    }
  }

 private:
  struct Node {
    std::uintptr_t handle;
    std::uint32_t next;  ///< node 0 is never used, and stands for none
    bool is_live;
    Value value;
  };

  std::uint32_t* link_to(std::uintptr_t handle) {
    std::uint32_t* link = &buckets_[(handle * 0x9e3779b97f4a7c15U >> 40U) % buckets_.size()];
    while (*link != 0 && nodes_[*link].handle != handle) link = &nodes_[*link].next;
    return link;
  }

  std::array<std::uint32_t, Capacity / 4> buckets_;
  std::array<Node, Capacity> nodes_;
  std::uint32_t used_, spare_;
};

}  // namespace mpirepro::watch
