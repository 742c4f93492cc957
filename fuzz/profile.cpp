#include "fuzz/profile.h"

#include <algorithm>
#include <bit>

#include "case/analysis.h"
#include "case/data.h"
#include "case/messages.h"

namespace mpirepro::fuzz {
namespace {

/// "key:word" for each word of the parameter, if the step gives it.
void tag_words(const Step& step, std::string_view key, Tags& tags) {
  if (!step.args.contains(key)) return;
  for (const std::string& word : step.words(key)) tags.insert(std::string(key) + ":" + word);
}

/// How the communicator was made, unless that was by plain splits and duplicates of `world`.
void tag_ancestry(const Object& comm, Tags& tags) {
  if (comm.partition->is_inter()) tags.insert("intercommunicator");
  for (const Object* each = &comm; each->step != nullptr; each = each->parent) {
    const Step& step = *each->step;
    if (step.is("from_group") || step.is("split_type") || step.is("sub") ||
        each->parent->partition->is_inter())
      tags.insert("comm:" + std::string(step.op->name));
    if (step.is_request()) tags.insert("comm:idup");
    if (step.flag("reorder")) tags.insert("comm:reorder");
    tag_words(step, "info", tags);
  }
}

void tag_communicator(const Facts& facts, Tags& tags) {
  const Object* comm = facts.subject->space == Space::win ? facts.subject->parent : facts.subject;
  const auto& groups = comm->partition->groups;
  const auto shared =
      std::count_if(groups.begin(), groups.end(), [](const auto& g) { return g.size() > 1; });
  if (shared < std::ssize(groups)) tags.insert("one rank");
  if (shared > 1) tags.insert("sibling communicators");
  tag_ancestry(*comm, tags);
  if (comm->topology == nullptr || !facts.step->op->has(trait::neighbors)) return;
  // A part of a grid is a grid.
  const Object* whole = comm;
  while (whole->topology->is("sub")) whole = whole->parent;
  tags.emplace(whole->topology->op->name);
  if (whole->topology->is("cart") && contains(whole->topology->expr("periodic"), 1))
    tags.insert("periodic");
}

/// The steps that a case spells out for a window.
void tag_epochs(const Analysis& analysis, const Object& window, Tags& tags) {
  for (const Facts& facts : analysis.steps) {
    const Step& step = *facts.step;
    if (facts.subject != &window) continue;
    if (step.is("attach")) tags.insert("attach");
    if (step.op->family != Operation::Family::epoch || step.is("shared_query")) continue;
    tags.insert("open epoch");
    if (step.is_win_lock()) tags.insert("passive");
    if (step.is("win_start")) tags.insert("pscw");
    if (step.op->find("local") != nullptr)
      tags.insert(step.flag("local") ? "local flush" : "flush");
    if (step.flag("test")) tags.insert("win_test");
    tag_words(step, "assert", tags);
  }
}

/// How a request is started and completed.
void tag_request(const Analysis& analysis, const Object& request, Tags& tags) {
  tags.insert("request");
  for (const Facts& facts : analysis.steps) {
    if (facts.step->op->family != Operation::Family::completion ||
        std::ranges::count(requests_of(facts), &request, &Awaited::request) == 0)
      continue;
    if (facts.step->args.contains("how")) {
      const std::string name(facts.step->op->name);
      tags.insert({name + ":" + std::string(facts.step->word("how")), "other " + name});
    }
    if (facts.executions > analysis.at(request.declared_at).executions) tags.insert("restarted");
  }
}

void tag_window(const Analysis& analysis, const Facts& window, Tags& tags) {
  constexpr int widest_alignment = 16;
  tags.insert("win:" + std::string(window.step->op->name));
  if (window.step->op->find("memory") != nullptr) tags.insert("own memory");
  tag_words(*window.step, "info", tags);
  tag_epochs(analysis, *window.declared, tags);
  for (const int size : window.sizes) {
    for (int rank = 0; rank < size; ++rank) {
      const std::int64_t cells = value_at(window.step->expr("count"), rank, size).value_or(0);
      if (cells == 0) tags.insert("empty window");
      if (cells * window.type->layout.element.bytes % widest_alignment != 0)
        tags.insert("unaligned size");
    }
  }
}

/// The constructors that a library is likely to have code of their own for.
void tag_constructors(const Object& type, Tags& tags) {
  for (const Object* each = &type; each != nullptr && each->step != nullptr; each = each->parent) {
    const Step& step = *each->step;
    if (step.is("subarray") || step.is("darray") || step.is("hstruct") || step.is("type_dup"))
      tags.insert("made by:" + std::string(step.op->name));
    if (each->layout.depth == 0) tags.insert("made by:f90");
    if (step.flag("wide")) tags.insert("wide type");
  }
}

bool is_padded(const Element& element) {
  int used = 0;
  for (const Member& member : element.members) used += member.scalar.bytes;
  return used < element.bytes;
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
  if (element.is_optional) tags.insert("optional type");
  if (facts.type->layout.elements == 0 || facts.far_type->layout.elements == 0) {
    tags.insert("empty type");
    return;
  }
  for (const Object* side : {facts.type, facts.far_type}) {
    const Layout& layout = side->layout;
    if (side->step != nullptr) tags.insert("derived type");
    if (!layout.dense() || layout.lb != 0 || is_padded(layout.element)) tags.insert("gaps");
    tag_constructors(*side, tags);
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
                : kind == band || kind == bor || kind == bxor
                    ? "op:bitwise"
                    : "op:" + std::string(reduction.name));
  }
}

void tag_amount(const Analysis& analysis, const Facts& facts, Profile& profile) {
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
    if ((key == "sync" && step.word(key) != "open") || key == "lock")
      tags.insert(step.word(key) == "pscw" ? "pscw" : "passive");
    if (key == "root") tags.insert("other root");
    if (key == "senddispls" || key == "recvdispls") tags.insert("placed blocks");
    if (key == "recvcount" || key == "recvpartitions") tags.emplace(key);
  }
  if (step.op->family != Operation::Family::message) return;
  for (const std::string_view key : {"kind", "recv", "probe", "later", "ready"})
    tag_words(step, key, tags);
}

void tag_envelopes(const Analysis& analysis, const Facts& facts, Tags& tags) {
  for (const Envelope& message : envelopes_of(analysis, facts)) {
    if (message.sender == Envelope::nobody || message.receiver == Envelope::nobody)
      tags.insert("null peer");
    if (message.sender == message.receiver) tags.insert("to self");
  }
}

Profile profile_of(const Analysis& analysis, const Facts& facts, const Algorithm* forced) {
  const Step& step = *facts.step;
  const Operation& op = *step.op;
  Profile profile{facts.number, {}, {{"call", std::string(op.name)}}};
  Tags& tags = profile.tags;
  if (op.declares == Space::comm || op.declares == Space::type) {
    tags.insert("declares:" + std::string(op.name));
    if (op.declares == Space::comm) tag_ancestry(*facts.subject, tags);
    return profile;
  }
  tag_communicator(facts, tags);
  if (op.declares == Space::win) {
    tags.insert("window");
    tag_window(analysis, facts, tags);
    return profile;
  }
  // Libraries write each collective apart, but the neighbourhood ones by one pattern.
  const bool suffixed = op.has(trait::varying | trait::neighbors);
  tags.insert("call:" + std::string(op.name.substr(0, op.name.size() - (suffixed ? 1 : 0))));
  if (op.subject == Space::win) {
    tags.insert("window");
    tag_window(analysis, analysis.at(facts.subject->declared_at), tags);
  }
  if (op.family == Operation::Family::rma) tags.insert("one-sided");
  if (op.family == Operation::Family::message) tag_envelopes(analysis, facts, tags);
  if (step.is_request()) tag_request(analysis, *facts.declared, tags);
  tag_arguments(step, tags);
  if (op.find("mode") != nullptr) profile.particulars["mode"] = step.word("mode");
  if (facts.type != nullptr) {
    tag_types(facts, tags);
    tag_amount(analysis, facts, profile);
    if (!tags.contains("type:struct") && !tags.contains("made by:hstruct"))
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

Profiled profiled(Case c, const Grammar& grammar) {
  Profiled result{std::move(c)};
  const Analysis analysis = analyse(result.c);
  const Algorithm* forced = grammar.forced_in(result.c);
  const bool is_on_nodes = grammar.simulates_nodes_in(result.c);
  for (const Facts& facts : analysis.steps) {
    const bool transfers = is_transfer(*facts.step);
    if (!transfers && facts.declared == nullptr && !facts.step->is("shared_query")) continue;
    Profile& profile = result.profiles.emplace_back(profile_of(analysis, facts, forced));
    if (is_on_nodes) profile.tags.insert("several nodes");
    profile.ranks = result.c.ranks;
    for (const std::string& tag : profile.tags)
      profile.hashes.push_back(std::hash<std::string>()(tag));
    if (!transfers) continue;
    result.calls += facts.executions;
    if (facts.type != nullptr)
      result.bytes += facts.executions * facts.most_elements * facts.type->layout.element.bytes;
  }
  return result;
}

std::vector<std::size_t> features_of(const std::vector<Profile>& profiles) {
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
         pair(route, 64U + static_cast<unsigned>(profile.ranks)), pair(call, particular("op")),
         pair(particular("op"), particular("type")), pair(particular("type"), scale / 2)});
    std::size_t position = 0;
    for (const std::string& tag : profile.tags) {
      const std::size_t own = profile.hashes[position++];
      features.push_back(pair(route, own));
      if (tag.starts_with("algorithm:")) continue;
      for (std::size_t later = position; later < profile.hashes.size(); ++later)
        features.push_back(pair(own, profile.hashes[later]));
    }
    previous = call;
  }
  return features;
}

}  // namespace mpirepro::fuzz
