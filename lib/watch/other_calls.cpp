// The calls that belong to no other family. They leave no event, unless they break a rule.
#include <algorithm>

#include "watch/families.h"
#include "watch/window.h"

namespace mpirepro::watch {

int handle(Call& call, api::Other meaning) {
  call.check_plain_arguments();
  if (call.row.id == 0) call.count_as_unknown();
  switch (meaning) {
    case api::Other::plain: break;
    case api::Other::free_memory:
      note_freed_memory(call.pointer(Arg::base), 1, call.site.number);
      break;
    case api::Other::list_ranks: {
      const int* const ranks = call.pointer<int>(Arg::ranks);
      const std::int64_t count = ranks != nullptr ? call.count(Arg::length) : 0;
      // MPI rejects a list that is longer than the group, without reading it.
      const std::vector<int> listed(ranks,
                                    ranks + std::min<std::int64_t>(count, watcher->world.size + 1));
      for (const int rank : listed) call.checked_count(Arg::ranks, rank);
      if (const int twice = first_repeat(listed); twice >= 0)
        call.object({.rule = Remark::rank_listed_twice, .value = twice});
    }
  }
  return call.forward();
}

}  // namespace mpirepro::watch
