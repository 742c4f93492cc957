#include "fuzz/sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "document/document.h"
#include "fuzz/admission.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

constexpr int sweep_format = 1;

const Arguments large_sizes = {"70000B", "300000B", "1100000B"};

/// What one stage covers of one form. It is left out if it wants no interaction.
class Design {
 public:
  Design(const Form& form_, const Grammar& grammar_, const std::vector<int>& rank_counts)
      : form(form_), grammar(grammar_), dimensions(dimensions_of(form_, rank_counts)) {}

  /// Null if the form has no such dimension.
  Arguments* values(std::string_view key) {
    const auto found = std::ranges::find(dimensions, key, &Dimension::key);
    return found != dimensions.end() ? &found->values : nullptr;
  }
  /// Does nothing unless the form has all of these dimensions.
  void want(const std::vector<std::string_view>& keys) {
    Interaction interaction;
    for (const std::string_view key : keys) {
      const auto found = std::ranges::find(dimensions, key, &Dimension::key);
      if (found == dimensions.end()) return;
      interaction.push_back(static_cast<std::size_t>(found - dimensions.begin()));
    }
    interactions.push_back(std::move(interaction));
  }
  void want_each_with(std::string_view key) {
    for (const Dimension& other : dimensions) {
      if (other.key != key) want({key, other.key});
    }
  }
  /// Libraries have code of their own for two ranks, and a tree of two ranks is no tree.
  void prefer_more_than_two_ranks() {
    Arguments& ranks = *values(dimension::ranks);
    if (ranks.size() > 1 && ranks[0] == "2" && ranks[1] != "1") std::swap(ranks[0], ranks[1]);
  }
  void use_every_element() {
    Arguments* elements = values(dimension::element);
    if (elements == nullptr) return;
    for (const Element& type : predefined_types()) {
      if (grammar.has(type) && std::ranges::count(*elements, type.name) == 0)
        elements->push_back(type.name);
    }
  }

  const Form& form;
  const Grammar& grammar;
  Dimensions dimensions;
  std::vector<Interaction> interactions;
  bool packs = true;
};

void each_alone(Design& design) {
  design.packs = false;
  design.use_every_element();
  if (Arguments* sizes = design.values(dimension::size))
    sizes->insert(sizes->end(), large_sizes.begin(), large_sizes.end());
  for (const Dimension& each : design.dimensions) design.want({each.key});
}

/// A library has one set of reduction loops for all its collectives, and others for one-sided
/// calls.
void types_with_operations(Design& design) {
  const Form& form = design.form;
  const auto& transfers = design.grammar.transfers;
  const auto reduces = [](const Operation* op) { return op->has(trait::reduces); };
  const Operation* allreduce = find_operation("allreduce");
  const bool stands_for_collectives =
      form.op == allreduce || (std::ranges::count(transfers, allreduce) == 0 && reduces(form.op) &&
                               form.op == *std::ranges::find_if(transfers, reduces));
  if (!form.mode.empty() && form.mode != "blocking") return;
  if (!stands_for_collectives && form.op->family != Operation::Family::rma) return;
  design.use_every_element();
  // 67 items fill the widest vector register, and leave some for the loop that follows it.
  if (Arguments* sizes = design.values(dimension::size)) *sizes = {"67", "1"};
  design.want({dimension::element, "op", "data"});
  design.want({"op", "data", "initial", dimension::size});
  design.want({dimension::element, "op", "initial"});
  design.want({dimension::element, "compare", "initial"});
}

/// A collective can leave state in its communicator that only another kind of call trips over.
void after_each_other(Design& design) {
  const auto takes_part = [](const Operation* op) {
    return op->family == Operation::Family::collective && !op->has(trait::neighbors);
  };
  if (!takes_part(design.form.op) || design.form.mode != "blocking") return;
  Dimension earlier{dimension::earlier};
  for (const Operation* op : design.grammar.transfers) {
    if (takes_part(op)) earlier.values.emplace_back(op->name);
  }
  design.dimensions.push_back(std::move(earlier));
  design.packs = false;
  design.prefer_more_than_two_ranks();
  design.want({dimension::earlier});
  design.want({dimension::earlier, "op"});
}

/// If the two sides of a collective disagree on whether to send, the call passes and leaves a
/// message behind. Met later by chance, that would spoil some other case, and be dear to trace.
void before_a_plain_call(Design& design) {
  Arguments* sequels = design.values(dimension::sequel);
  if (sequels == nullptr) return;
  sequels->erase(sequels->begin());
  design.packs = false;
  design.want({dimension::shape, dimension::sides});
}

void all_pairs(Design& design) {
  for (std::size_t second = 1; second < design.dimensions.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first)
      design.interactions.push_back({first, second});
  }
  design.want({dimension::size, "inplace", "root"});
  design.want({dimension::size, "inplace", dimension::shape});
}

void thresholds(Design& design) {
  Arguments* sizes = design.values(dimension::size);
  if (sizes == nullptr) return;
  std::set<std::int64_t> edges;
  for (const Threshold& threshold : design.grammar.thresholds) {
    if (!threshold.collective.empty() && !design.form.op->name.starts_with(threshold.collective))
      continue;
    for (const int step : {-1, 0, 1})
      edges.insert(threshold.bytes + step * std::int64_t{sizeof(int)});
  }
  sizes->clear();
  for (const std::int64_t bytes : edges) sizes->push_back(fmt::format("{}B", bytes));
  design.prefer_more_than_two_ranks();
  if (!edges.empty()) design.want({dimension::size});
}

void large_with_each(Design& design) {
  Arguments* sizes = design.values(dimension::size);
  if (sizes == nullptr) return;
  *sizes = {large_sizes[0]};
  design.want_each_with(dimension::size);
}

/// These take milliseconds each, so they meet only what commonly selects an algorithm or a
/// protocol.
void largest_with_some(Design& design) {
  Arguments* sizes = design.values(dimension::size);
  if (sizes == nullptr) return;
  sizes->assign(large_sizes.begin() + 1, large_sizes.end());
  // The first three shapes are the plain type, a contiguous one and a vector. Some libraries take
  // minutes over a one-sided call of so many pieces.
  if (Arguments* kinds = design.values(dimension::shape))
    kinds->resize(design.form.op->family == Operation::Family::rma ? 2 : 3);
  for (const char* key : {dimension::ranks, dimension::shape, "inplace", "root", "window", "kind"})
    design.want({dimension::size, key});
}

void forced_algorithms(Design& design) {
  Dimension forced{dimension::algorithm};
  bool needs_launches = false;
  for (std::size_t k = 0; k < design.grammar.algorithms.size(); ++k) {
    const Algorithm& algorithm = design.grammar.algorithms[k];
    if (algorithm.function != design.form.family()) continue;
    forced.values.push_back(std::to_string(k));
    needs_launches = needs_launches || !algorithm.is_writable;
  }
  if (forced.values.empty()) return;
  design.prefer_more_than_two_ranks();
  // Each rank count would take a launch for each algorithm.
  if (needs_launches) design.values(dimension::ranks)->resize(1);
  design.dimensions.push_back(std::move(forced));
  design.want_each_with(dimension::algorithm);
  design.want({dimension::algorithm, dimension::size, dimension::ranks});
  design.want({dimension::algorithm, dimension::size, "inplace"});
  design.want({dimension::algorithm, dimension::shape, "inplace"});
  design.want({dimension::algorithm, dimension::shape, dimension::sides});
}

/// For a stage that needs a launch of its own: pairs the dimension `key` with every other, and adds
/// the pairs by which a library commonly chooses an algorithm.
void each_value_and_route(Design& design, std::string_view key) {
  design.want_each_with(key);
  for (const char* other : {dimension::size, "root", "inplace", "communicator", "op", "window"})
    design.want({dimension::ranks, other});
  for (const char* other : {dimension::shape, "root", "inplace"})
    design.want({dimension::size, other});
}

void on_simulated_nodes(Design& design, std::size_t placement) {
  Arguments& ranks = *design.values(dimension::ranks);
  if (std::erase(ranks, "1"); ranks.empty()) return;
  design.dimensions.push_back({dimension::placement, {std::to_string(placement)}});
  each_value_and_route(design, dimension::placement);
}

void on_more_ranks(Design& design, int ranks) {
  *design.values(dimension::ranks) = {std::to_string(ranks)};
  if (Arguments* sizes = design.values(dimension::size)) sizes->push_back(large_sizes[0]);
  each_value_and_route(design, dimension::ranks);
}

/// Moves out the rank counts that would be too many to keep alive together, the largest first.
std::vector<int> take_larger_counts(std::vector<int>& counts) {
  constexpr int most_ranks_together = 10;
  std::ranges::sort(counts);
  std::vector<int> larger;
  // One rank exchanges nothing, so it is never left by itself.
  const std::size_t fewest_left = counts.front() == 1 ? 2 : 1;
  while (counts.size() > fewest_left &&
         std::reduce(counts.begin(), counts.end()) > most_ranks_together) {
    larger.push_back(counts.back());
    counts.pop_back();
  }
  return larger;
}

using NamedStage = std::pair<std::string, std::function<void(Design&)>>;

std::vector<NamedStage> stages_of(const Grammar& grammar, const std::vector<int>& larger_counts) {
  std::vector<NamedStage> stages = {{"alone", each_alone},
                                    {"values", types_with_operations},
                                    {"before", before_a_plain_call},
                                    {"after", after_each_other},
                                    {"pairs", all_pairs},
                                    {"limits", thresholds},
                                    {"large", large_with_each},
                                    {"largest", largest_with_some}};
  // Most of what needs many ranks shows on the most, so the stage of that count runs second.
  for (const int ranks : larger_counts) {
    stages.emplace(ranks == larger_counts.front() ? stages.begin() + 1 : stages.end(), "ranks",
                   [ranks](Design& design) { on_more_ranks(design, ranks); });
  }
  // Each placement needs ranks of its own, so one is finished before the next begins.
  for (std::size_t k = 0; k < grammar.placements.size(); ++k)
    stages.emplace_back("nodes", [k](Design& design) { on_simulated_nodes(design, k); });
  stages.emplace_back("forced", forced_algorithms);
  return stages;
}

std::string digest_of(const Design& design) {
  std::string text;
  for (const Dimension& each : design.dimensions)
    text += fmt::format("{}:{}\n", each.key, fmt::join(each.values, "|"));
  for (const Interaction& each : design.interactions)
    text += fmt::format("{}\n", fmt::join(each, " "));
  return digest(text);
}

/// The saved parts by name; none if they are of other code or settings.
Document parts_in(const fs::path& file, const std::string& key) {
  Document parts = Document::object();
  if (!fs::exists(file)) return parts;
  read_document(file, sweep_format, [&](const Document& found) {
    if (found.at("key") == key) parts = found.at("parts").get<std::map<std::string, std::string>>();
  });
  return parts;
}

}  // namespace

Tally sum_of(const StageTallies& tallies) {
  Tally sum;
  for (const auto& [stage, tally] : tallies) sum += tally;
  return sum;
}

void add_to_stage(StageTallies& tallies, const std::string& stage, const Tally& more) {
  const auto same = std::ranges::find(tallies, stage, &StageTallies::value_type::first);
  (same != tallies.end() ? *same : tallies.emplace_back(stage, Tally())).second += more;
}

Sweep::Sweep(const Grammar& grammar, std::vector<int> rank_counts, SweepShare share)
    : grammar_(grammar) {
  const std::vector<int> larger_counts = take_larger_counts(rank_counts);
  // The plain rank count is the fewest that exchange data, which is by far the quickest.
  std::ranges::sort(rank_counts, {}, [](int ranks) { return ranks == 1 ? INT_MAX : ranks; });
  int turn = 0;
  std::vector<NamedStage> stages = stages_of(grammar, larger_counts);
  std::erase_if(stages, [&](const NamedStage& stage) {
    return share.is_short && stage.first != "alone" && stage.first != "values";
  });
  for (const auto& [stage, plan] : stages) {
    for (const Form& form : forms_of(grammar)) {
      Design design(form, grammar, rank_counts);
      plan(design);
      if (design.interactions.empty() || turn++ % share.jobs != share.job) continue;
      std::vector<std::size_t> sizes;
      for (const Dimension& each : design.dimensions) sizes.push_back(each.values.size());
      parts_.push_back({stage, fmt::format("{}: {} {}", stage, form.name(), digest_of(design)),
                        form, design.dimensions,
                        Covering(sizes, design.interactions, design.packs)});
    }
  }
}

std::optional<Sweep::Item> Sweep::next(const Steering& steers_from) {
  for (; current_ < parts_.size(); ++current_) {
    Part& part = parts_[current_];
    Profiled input;
    const auto judge = [&](const Row& row) {
      throw_if_interrupted();
      try {
        input = profiled(case_for(part.form, part.dimensions, row, grammar_), grammar_);
      } catch (const CaseError&) {
        return Covering::Ruling::illegal;
      }
      return !is_in_grammar(input.c, grammar_) ? Covering::Ruling::illegal
             : steers_from(input.profiles)     ? Covering::Ruling::avoided
                                               : Covering::Ruling::runs;
    };
    if (auto pick = part.covering.next(judge))
      return Item{std::move(input), {current_, std::move(*pick)}};
  }
  if (std::exchange(has_reopened_, true)) return std::nullopt;
  // Some were blocked by a guess at a trigger, which has become narrower since.
  for (Part& part : parts_) part.covering.reopen_blocked();
  current_ = 0;
  return next(steers_from);
}

void Sweep::settle(const Ticket& ticket, bool has_passed) {
  parts_.at(ticket.part).covering.settle(ticket.pick, has_passed);
  if (!has_passed) current_ = std::min(current_, ticket.part);
}

void Sweep::withdraw(const Ticket& ticket) {
  parts_.at(ticket.part).covering.withdraw(ticket.pick);
  current_ = std::min(current_, ticket.part);
}

StageTallies Sweep::tallies() const {
  StageTallies stages;
  for (const Part& part : parts_) add_to_stage(stages, part.stage, part.covering.tally());
  return stages;
}

void Sweep::resume(const fs::path& file, const std::string& key) {
  const Document saved = parts_in(file, key);
  for (Part& part : parts_) part.covering.restore(saved.value(part.name, ""));
}

void Sweep::save(const fs::path& file, const std::string& key) const {
  Document parts = parts_in(file, key);
  for (const Part& part : parts_) parts[part.name] = part.covering.saved();
  write_document(file, {{"format", sweep_format}, {"key", key}, {"parts", parts}});
}

}  // namespace mpirepro::fuzz
