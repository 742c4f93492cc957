// Values are pieces of a case's text, in which ";" ends a line. A value with "@" is a frame: the
// call goes in the place of that.
#include "fuzz/call_space.h"

#include <fmt/format.h>

#include <algorithm>

#include "case/text.h"
#include "support/text.h"

namespace mpirepro::fuzz {
namespace {

using Family = Operation::Family;

struct Shape {
  std::string_view constructor;  ///< with "{}" for the element
  std::int64_t elements, cells;  ///< that an item holds, and that it spans
};

constexpr std::array shapes = std::to_array<Shape>({
    {"", 1, 1},
    {"contiguous {} count=2", 2, 2},
    {"vector {} count=2 length=1 stride=2", 2, 3},
    {"indexed {} lengths=[1] displs=[1]", 1, 2},
    {"indexed_block {} length=1 displs=[2,0]", 2, 3},
    {"resized {} lb=-1 extent=3", 1, 3},
    {"subarray {} sizes=[2,2] subsizes=[2,1] starts=[0,1]", 2, 4},
    {"darray {} sizes=[4] grid=[2] spread=[2] blocks=[1] position=1", 2, 4},
    {"type_dup {}", 1, 1},
    {"struct members={},char", 1, 2},
    {"hstruct types={},double lengths=[1,2] displs=[0,32]", 3, 12},
    {"contiguous {} count=0", 0, 1},
});

/// Each declares `c`, but for the predefined ones.
const Arguments communicators = {
    "world",
    "comm c = dup world",
    "comm c = split world by=rank%2",
    "comm c = split world key=0-rank",
    "self",
    "comm c = from_group world by=rank?0:-1 how=members",
    "comm c = dup world mode=nonblocking;wait c",
    "comm h = split world by=rank%2;comm c = bridge h",
    "comm h = split world by=rank/2;comm i = bridge h;comm c = merge i",
    "comm h = split world by=rank%2;comm i = bridge h;comm d = split i by=rank-1;comm c = merge d",
};

const Arguments topologies = {
    "comm c = graph world offsets=[1]",
    "comm c = cart world dims=[size] periodic=[0]",
    "comm c = cart world dims=[size] periodic=[1]",
    "comm c = cart world dims=[size,1] periodic=[1,1]",
    "comm g = cart world dims=[1,size] periodic=[0,0];comm c = sub g remain=[0,1]",
    "comm c = edges world to=[rank?0:-1]",
    "comm c = edges world to=[next,prev,self] weighted",
};

const Arguments open_epochs = {
    "win_lock_all w;@ sync=open;win_flush_all w;win_sync w;win_unlock_all w",
    "win_lock_all w assert=nocheck;@ sync=open;win_flush_all w local;win_unlock_all w",
    "win_lock w target=next;@ sync=open;win_flush w target=next local;win_unlock w target=next",
    "win_fence w;@ sync=open;win_fence w assert=nosucceed",
    "win_post w;win_start w;@ sync=open;win_complete w;win_wait w test",
};

/// For the parameters whose values the table does not list. Any other such stays at its default.
const std::map<std::string_view, Arguments> listed_values = {
    {"root", {"0", "size-1", "size/2"}},
    {"to", {"next", "self", "rank-1", "rank?-1:0", "-1"}},
    {"target", {"next", "self", "0", "rank?-1:size-1"}},
    {"at", {"0", "5"}},
    {"gap", {"0", "2"}},
    {"tag", {"0", "32767"}},
    {"partitions", {"4", "1", "33"}},
    {"recvpartitions", {"0", "1"}},
    {"initial", {"auto", "1", "topbit"}},
    {"compare", {"auto", "1"}},
};

/// One value at a type's edge among small ones, so that most operations can take it.
const Arguments reduction_data = {"auto",          "0",        "rank?0:topbit",
                                  "rank?1:lowest", "rank?2:1", "highest overflow"};

/// Whether the parameter is misuse, or is written by a frame or another dimension.
bool is_set_elsewhere(const Operation& op, std::string_view key) {
  return key == "unsafe" || key == "diagnostic" || key == "mode" || key == "later" ||
         key == "overlap" || key == "overflow" || (key == "null" && op.family == Family::rma);
}

Arguments values_of(const Operation& op, const Parameter& parameter) {
  if (is_set_elsewhere(op, parameter.key)) return {};
  if (parameter.key == "data" && op.has(trait::reduces)) return reduction_data;
  if (listed_values.contains(parameter.key)) return listed_values.at(parameter.key);
  if (parameter.form == Parameter::Form::flag) return {"", "yes"};
  Arguments values(parameter.choices.begin(), parameter.choices.end());
  if (std::erase(values, "open") > 0)
    values.insert(values.end(), open_epochs.begin(), open_epochs.end());
  return values;
}

/// How often the call is made, and how its request is started and completed.
Arguments frames_of(const Form& form) {
  Arguments frames = {"@", "repeat 6 {;@;}"};
  const bool is_persistent = form.mode == "persistent" || form.op->name == "partitioned";
  if (form.op->family == Family::rma || (form.mode != "nonblocking" && !is_persistent))
    return frames;
  if (form.op->family == Family::collective) frames.emplace_back("@ overlap;@");
  const std::string start = form.op->name == "send" ? "start r.send" : "start r";
  for (const std::string_view how : find_operation("wait")->find("how")->choices) {
    frames.push_back(is_persistent
                         ? fmt::format("request r = @;repeat 2 {{;{};wait r how={};}}", start, how)
                         : fmt::format("request r = @;wait r how={}", how));
  }
  return frames;
}

void add_data_dimensions(const Operation& op, Dimensions& all) {
  if (op.find("data") == nullptr) return;
  all.push_back({dimension::element,
                 {"int", "uint8", "unsigned_long", "double", "double_complex", "double_int"}});
  const Parameter* count = op.find("count");
  if (count == nullptr) return;
  // 17 items are more than a vector register takes, and each size in bytes is past a power of two.
  all.push_back({dimension::size, {"1", "0", "3", "17", "300B", "2100B", "9000B"}});
  Dimension& shape = all.emplace_back(Dimension{dimension::shape});
  for (const Shape& each : shapes) shape.values.emplace_back(each.constructor);
  if (op.find("recvtype") != nullptr || op.find("targettype") != nullptr)
    all.push_back({dimension::sides, {"both", "near", "far"}});
  const auto allows = [&](Symbol symbol) { return std::ranges::count(count->symbols, symbol) > 0; };
  if (!allows(Symbol::rank)) return;
  all.push_back({"counts", {"{}", "{}*(rank+1)", "rank%2*{}"}});
  if (allows(Symbol::peer)) all.back().values.emplace_back("{}*(rank+peer)");
}

/// Writes the case of one row.
class CaseWriter {
 public:
  CaseWriter(const Form& form, const Dimensions& dimensions, const Row& row) : op_(*form.op) {
    for (std::size_t k = 0; k < row.size(); ++k)
      chosen_[dimensions[k].key] = dimensions[k].values[row[k]];
    if (!form.mode.empty()) chosen_["mode"] = form.mode;
    shape_ = *std::ranges::find(shapes, chosen_[dimension::shape], &Shape::constructor);
    make_plain_values_fit();
  }

  std::string text() {
    const std::string_view comm = chosen_["communicator"];
    const bool is_declared = comm.starts_with("comm ");
    std::string subject(is_declared ? "c" : comm);
    std::string lines = fmt::format("mpir 1;ranks {};{};", chosen_[dimension::ranks],
                                    is_declared ? comm : std::string_view());
    if (!shape_.constructor.empty())
      lines += "type t = " + replace_all(std::string(shape_.constructor), "{}", element()) + ";";
    if (op_.family == Family::rma) lines += window_on(std::exchange(subject, "w"));
    if (const std::string_view earlier = chosen_[dimension::earlier]; !earlier.empty())
      lines += fmt::format("{} {};", earlier, subject);
    std::string call = fmt::format("{} {}{}{}", op_.name, subject, amount(), parameters());
    if (includes(chosen_["sync"], "@")) call = replace_all(std::string(chosen_["sync"]), "@", call);
    lines += replace_all(std::string(chosen_["frame"]), "@", call);
    if (!chosen_[dimension::sequel].empty()) lines += fmt::format(";{} {}", op_.name, subject);
    return replace_all(lines, ";", "\n");
  }

  std::optional<std::size_t> position(const char* key) {
    if (chosen_[key].empty()) return std::nullopt;
    return std::stoul(std::string(chosen_[key]));
  }

 private:
  std::string_view element() { return chosen_[dimension::element]; }

  /// A plain value gives way to the plainest that the other values allow.
  void make_plain_values_fit() {
    if (op_.family == Family::rma && chosen_["mode"] == "nonblocking" && chosen_["sync"] == "fence")
      chosen_["sync"] = "lock";
    if (!op_.has(trait::reduces)) return;
    std::string_view& operation = chosen_["op"];
    const auto allows = [](std::string_view reduction, std::string_view type) {
      return (find_reduction(reduction).groups & find_predefined_type(type)->group) != 0;
    };
    if (operation == "sum" && !shape_.constructor.empty() && op_.family != Family::rma)
      operation = "user_sum";
    for (const char* other : {"maxloc", "lor", "bor"}) {
      if (operation == "sum" && !allows(operation, element()) && allows(other, element()))
        operation = other;
    }
    if (element() == "int" && !allows(operation, "int")) chosen_[dimension::element] = "int_int";
  }

  /// Of the row's datatype.
  std::int64_t items() {
    const std::string_view size = chosen_[dimension::size];
    if (size.empty()) return 1;
    const std::int64_t number = std::stoll(std::string(size));
    const std::int64_t each =
        std::max<std::int64_t>(shape_.elements, 1) * find_predefined_type(element())->bytes;
    return size.ends_with('B') ? (number + each - 1) / each : number;
  }

  std::string window_on(const std::string& comm) {
    // A window whose size is no multiple of the widest alignment is a class of its own.
    constexpr std::int64_t alignment = 16;
    const std::int64_t needed = std::stoll(std::string(chosen_["at"])) + items() * shape_.cells;
    return fmt::format("win w = {} {} type={} count={} {};", chosen_["window"], comm, element(),
                       chosen_["room"] == "tight" ? needed : (needed / alignment + 1) * alignment,
                       chosen_["hint"]);
  }

  /// The datatypes and the count.
  std::string amount() {
    if (op_.find("count") == nullptr) return "";
    const std::string_view sides = chosen_[dimension::sides];
    const std::string_view type = shape_.constructor.empty() ? element() : "t";
    const std::string count = std::to_string(items() * (sides == "far" ? shape_.elements : 1));
    const std::string counts(chosen_["counts"]);
    std::string text = fmt::format(" type={} count={}", sides == "far" ? element() : type,
                                   counts.empty() ? count : replace_all(counts, "{}", count));
    if (type == "t" && (op_.family == Family::rma || sides == "near" || sides == "far")) {
      text += fmt::format(" {}={}", op_.family == Family::rma ? "targettype" : "recvtype",
                          sides == "near" ? element() : type);
    }
    return text;
  }

  std::string parameters() {
    std::string text;
    for (const Parameter& parameter : op_.parameters) {
      const std::string_view value = chosen_[parameter.key];
      if (value.empty() || includes(value, "@")) continue;
      text += parameter.form == Parameter::Form::flag ? fmt::format(" {}", parameter.key)
                                                      : fmt::format(" {}={}", parameter.key, value);
    }
    return text;
  }

  const Operation& op_;
  std::map<std::string_view, std::string_view> chosen_;  ///< empty for what the form lacks
  Shape shape_ = {};
};

}  // namespace

std::string Form::name() const { return trim(fmt::format("{} {}", op->name, mode)); }

std::string Form::family() const {
  Step step(op->name);
  if (!mode.empty()) step.set("mode", std::string(mode));
  return op->family == Family::collective ? algorithm_family(step) : "";
}

std::vector<Form> forms_of(const Grammar& grammar) {
  std::vector<Form> forms;
  for (const Operation* op : grammar.transfers) {
    const Parameter* mode = op->find("mode");
    if (mode == nullptr) {
      forms.push_back({op, ""});
      continue;
    }
    for (const std::string_view choice : mode->choices) {
      const bool is_lacking =
          (choice == "persistent" && op->family == Family::collective && !grammar.persistent) ||
          (choice == "nonblocking" && op->name == "sendrecv" && !grammar.has_isendrecv);
      if (!is_lacking) forms.push_back({op, choice});
    }
  }
  return forms;
}

Dimensions dimensions_of(const Form& form, const std::vector<int>& rank_counts) {
  const Operation& op = *form.op;
  Dimensions all = {{dimension::ranks}};
  for (const int ranks : rank_counts) all[0].values.push_back(std::to_string(ranks));
  add_data_dimensions(op, all);
  for (const Parameter& parameter : op.parameters) {
    if (Arguments values = values_of(op, parameter); !values.empty())
      all.push_back({std::string(parameter.key), std::move(values)});
  }
  if (op.family == Family::rma) {
    all.push_back({"window", {"allocate", "create", "dynamic", "shared"}});
    all.push_back({"room", {"ample", "tight"}});
    all.push_back({"hint", {"", "bytewise", "info=same_size", "info=unordered", "info=same_op"}});
  }
  all.push_back({"communicator", op.has(trait::neighbors) ? topologies : communicators});
  all.push_back({"frame", frames_of(form)});
  // A call that leaves a message behind passes by itself, and spoils the next of its kind.
  if (op.family == Family::collective && op.find("count") != nullptr)
    all.push_back({dimension::sequel, {"", "yes"}});
  return all;
}

Case case_for(const Form& form, const Dimensions& dimensions, const Row& row,
              const Grammar& grammar) {
  CaseWriter writer(form, dimensions, row);
  Case c = with_portable_locks(parse_case(writer.text()));
  if (const auto k = writer.position(dimension::algorithm)) c.env = grammar.algorithms.at(*k).env;
  if (const auto k = writer.position(dimension::placement)) c.env = grammar.placements.at(*k);
  return c;
}

}  // namespace mpirepro::fuzz
