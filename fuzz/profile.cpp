#include "fuzz/profile.h"

#include <bit>

#include "case/analysis.h"
#include "case/data.h"

namespace mpirepro::fuzz {
namespace {

void tag_communicator(const Facts& facts, Tags& tags) {
  const Object* comm = facts.subject->space == Space::win ? facts.subject->parent : facts.subject;
  const auto& groups = comm->partition->groups;
  const auto shared =
      std::count_if(groups.begin(), groups.end(), [](const auto& g) { return g.size() > 1; });
  if (shared < std::ssize(groups)) tags.insert("one rank");
  if (shared > 1) tags.insert("sibling communicators");
  if (comm->topology == nullptr || !facts.step->op->has(trait::neighbors)) return;
  tags.emplace(comm->topology->op->name);
  if (comm->topology->is("cart") && contains(comm->topology->expr("periodic"), 1))
    tags.insert("periodic");
}

void tag_window(const Facts& window, Tags& tags) {
  constexpr int widest_alignment = 16;
  tags.insert("win:" + std::string(window.step->op->name));
  if (window.step->op->find("memory") != nullptr) tags.insert("own memory");
  for (const int size : window.sizes) {
    for (int rank = 0; rank < size; ++rank) {
      const std::int64_t cells = value_at(window.step->expr("count"), rank, size).value_or(0);
      if (cells == 0) tags.insert("empty window");
      if (cells * window.type->layout.element.bytes % widest_alignment != 0)
        tags.insert("unaligned size");
    }
  }
}

void tag_types(const Facts& facts, Tags& tags) {
  using namespace type_group;
  const Element& element = facts.type->layout.element;
  if (element.name != "int") {
    tags.insert(element.group == floating  ? "type:floating"
                : element.group == complex ? "type:complex"
                : element.group == pair    ? "type:pair"
                : element.group == record  ? "type:struct"
                                           : "type:integer");
  }
  if (facts.type->layout.elements == 0 || facts.far_type->layout.elements == 0) {
    tags.insert("empty type");
    return;
  }
  for (const Object* side : {facts.type, facts.far_type}) {
    const Layout& layout = side->layout;
    if (side->parent != nullptr) tags.insert("derived type");
    if (!layout.dense() || layout.lb != 0) tags.insert("scattered type");
  }
  if (facts.type->layout.elements != facts.far_type->layout.elements) tags.insert("mixed types");
}

void tag_reduction(const Step& step, Tags& tags) {
  using enum Reduction::Kind;
  const Reduction& reduction = find_reduction(step.word("op"));
  const Reduction::Kind kind = reduction.kind;
  tags.insert("reduction");
  if (kind == alternate) tags.insert("op:noncommutative");
  if (reduction.is_user()) {
    tags.insert("op:user");
  } else if (kind != sum) {
    tags.insert(reduction.is_logical()             ? "op:logical"
                : kind == max || kind == min       ? "op:extreme"
                : kind == maxloc || kind == minloc ? "op:location"
                : kind >= band && kind <= bxor     ? "op:bitwise"
                                                   : "op:" + std::string(reduction.name));
  }
}

void tag_message(const Analysis& analysis, const Facts& facts, Profile& profile) {
  const Step& step = *facts.step;
  const auto bytes =
      static_cast<std::uint64_t>(facts.most_elements * facts.type->layout.element.bytes);
  profile.scale = static_cast<int>(std::bit_width(bytes));
  if (bytes >= 256) profile.tags.insert("256 bytes");
  if (bytes >= 8192) profile.tags.insert("8 KiB");
  if (step.op->find("count") == nullptr || profile.tags.contains("empty type")) return;
  const Expr& count = step.expr("count");
  if (contains(count, Symbol::rank) || contains(count, Symbol::peer))
    profile.tags.insert("uneven counts");
  if (symbol_bounds(count, data_ranges(analysis, facts)).value_or(1).low <= 0)
    profile.tags.insert("zero count");
}

void tag_arguments(const Step& step, Tags& tags) {
  for (const auto& [key, value] : step.args) {
    const Parameter::Form form = step.op->find(key)->form;
    if (form == Parameter::Form::flag || key == "gap" || key == "memory") tags.emplace(key);
    if (key == "mode") tags.insert({"nonblocking", std::string(step.word(key))});
    if (key == "sync" || key == "lock") tags.insert(step.word(key) == "pscw" ? "pscw" : "passive");
  }
}

Profile profile_of(const Analysis& analysis, const Facts& facts, const Algorithm* forced) {
  const Step& step = *facts.step;
  const Operation& op = *step.op;
  Profile profile{facts.number, {}, {{"call", std::string(op.name)}}};
  Tags& tags = profile.tags;
  if (op.declares == Space::comm || op.declares == Space::type) {
    tags.insert("declares:" + std::string(op.name));
    return profile;
  }
  tag_communicator(facts, tags);
  if (op.declares == Space::win) {
    tags.insert("window");
    tag_window(facts, tags);
    return profile;
  }
  // Libraries write each collective apart, but the neighbourhood ones by one pattern.
  const bool suffixed = op.has(trait::varying | trait::neighbors);
  tags.insert("call:" + std::string(op.name.substr(0, op.name.size() - (suffixed ? 1 : 0))));
  if (op.family == Operation::Family::rma) {
    tags.insert({"window", "one-sided"});
    tag_window(analysis.at(facts.subject->declared_at), tags);
  }
  tag_arguments(step, tags);
  if (facts.type != nullptr) {
    tag_types(facts, tags);
    tag_message(analysis, facts, profile);
    if (!tags.contains("type:struct"))
      profile.particulars["type"] = facts.type->layout.element.name;
  }
  if (op.has(trait::reduces)) {
    tag_reduction(step, tags);
    // To compare as signed what is not, and the reverse, are two mistakes.
    if (tags.contains("op:extreme") && tags.contains("type:integer"))
      tags.insert(facts.type->layout.element.lowest < 0 ? "signed" : "unsigned");
    profile.particulars["op"] = step.word("op");
  }
  if (forced != nullptr && forced->function == algorithm_family(step)) {
    tags.insert({"forced:" + forced->function, "algorithm:" + forced->name});
    profile.particulars["algorithm"] = forced->name;
  }
  return profile;
}

}  // namespace

std::vector<Profile> profiles_of(const Case& c, const Grammar& grammar) {
  const Analysis analysis = analyse(c);
  const Algorithm* forced = grammar.forced_in(c);
  std::vector<Profile> profiles;
  for (const Facts& facts : analysis.steps) {
    if (is_transfer(*facts.step) || facts.declared != nullptr)
      profiles.push_back(profile_of(analysis, facts, forced));
  }
  return profiles;
}

std::vector<std::size_t> features_of(const std::vector<Profile>& profiles, int ranks) {
  const auto hash = std::hash<std::string>();
  const auto pair = [](std::size_t a, std::size_t b) {
    return (a * 1'000'003 + b) * 0x9e3779b97f4a7c15 >> 32U;
  };
  std::vector<std::size_t> features;
  std::size_t previous = 0;
  for (const Profile& profile : profiles) {
    const auto particular = [&](const char* key) {
      const auto found = profile.particulars.find(key);
      return found != profile.particulars.end() ? hash(found->second) : 0;
    };
    const std::size_t call = particular("call");
    const std::size_t route = pair(call, particular("algorithm"));
    const auto scale = static_cast<std::size_t>(profile.scale);
    features.insert(
        features.end(),
        {pair(previous, call), pair(route, scale / 3),
         pair(route, 64U + static_cast<unsigned>(ranks)), pair(call, particular("op")),
         pair(particular("op"), particular("type")), pair(particular("type"), scale / 2)});
    for (auto tag = profile.tags.begin(); tag != profile.tags.end(); ++tag) {
      features.push_back(pair(route, hash(*tag)));
      for (auto other = profile.tags.begin(); other != tag; ++other) {
        if (!other->starts_with("algorithm:")) features.push_back(pair(hash(*other), hash(*tag)));
      }
    }
    previous = call;
  }
  return features;
}

}  // namespace mpirepro::fuzz
