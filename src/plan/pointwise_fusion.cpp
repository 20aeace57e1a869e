// Gathers elementwise nodes and sums into pointwise programs, greedily and in the graph's order.
//
// A group stays open until something outside it reads one of its results, and runs at the place of
// its last node. A node joins an open group that has made or read one of its operands. An operand
// from elsewhere is computed again wherever that moves no more bytes than reading it, which is what
// spares the backward pass its stored activations. Whatever nothing reads in the end is dropped.
#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "ops/convert.hpp"
#include "ops/unary.hpp"
#include "plan/memory.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/pointwise_program.hpp"

namespace convoy::detail {
namespace {

/// What one program may hold, so that a GPU's thread has registers for it.
constexpr int64_t most_terms = 160, most_loads = 32, most_full_loads = 6, most_column_sums = 4;
/// How many nodes back an operand is computed again.
constexpr int deepest_recomputation = 16;
/// A group waits for no more than so many other steps, since its operands must live that long.
constexpr int longest_wait = 4;

struct Group : Fragment {
  /// The term for a value, as it is spread over the group's work.
  std::map<std::pair<ValueId, Spread>, int> known = {};
  size_t last_node = 0;
  /// The other steps that have come before that node.
  int steps_before = 0;
  bool is_open = true;

  [[nodiscard]] bool is_runnable() const {
    const auto is_full_load = [](const Term& term) {
      return term.is_load() && term.spread.is_full();
    };
    const auto is_loaded = [&](const Yield& yield) {
      return std::ranges::count(terms, yield.value, &Term::value) > 0;
    };
    return std::ssize(terms) <= most_terms &&
           std::ranges::count_if(terms, &Term::is_load) <= most_loads &&
           std::ranges::count_if(terms, is_full_load) <= most_full_loads &&
           std::ranges::count_if(yields, &Yield::is_sum) <= most_column_sums &&
           std::ranges::none_of(yields, is_loaded) && extents();
  }

  /// The place of a term, which is added unless the group has its like.
  int intern(const Term& term) {
    const auto found = std::ranges::find_if(terms, [&](const Term& other) {
      return other.instruction == term.instruction && other.value == term.value &&
             other.spread == term.spread;
    });
    if (found != terms.end()) return static_cast<int>(found - terms.begin());
    terms.push_back(term);
    return static_cast<int>(terms.size()) - 1;
  }
};

/// Whether it could also be spread over larger work.
bool has_no_cuts(const Fragment& fragment) {
  const auto is_uncut = [](const Term& term) {
    return term.spread.cuts.empty() && !term.instruction.has_signs;
  };
  return std::ranges::all_of(fragment.terms, is_uncut) &&
         std::ranges::all_of(fragment.yields,
                             [](const Yield& one) { return one.spread.is_full(); });
}

/// Whether it loads a value that could also be computed.
bool is_whole_value(const Term& term) {
  return term.is_load() && term.instruction.stride == 1 && !term.is_exact;
}

/// Whether it takes more than a few instructions, as an exponential does.
bool is_costly(const Term& term) {
  using enum Instruction::Kind;
  const Instruction& step = term.instruction;
  const auto is_one_of = [&](auto all, std::initializer_list<Op> some) {
    return std::ranges::any_of(some,
                               [&](const Op& op) { return place_among(op, all) == step.index; });
  };
  if (step.kind == binary) return is_one_of(BinaryOps{}, {Power{}, Remainder{}});
  return (step.kind == unary || step.kind == derivative) &&
         !is_one_of(
             UnaryFormulas{},
             {Unary<Affine>{}, Unary<Quotient>{}, Unary<Square>{}, Unary<Abs>{}, Unary<Clamp>{},
              Unary<Relu>{}, Unary<LeakyRelu>{}, Unary<HardSigmoid>{}, Unary<HardSwish>{}});
}

class Grouper {
 public:
  Grouper(const Graph& graph, const Fusions& fusions)
      : graph_(graph),
        recomputes_all_(fusions.has_spare_arithmetic),
        sources_(alias_sources(graph)),
        readers_(graph.value_count()),
        is_stored_(graph.value_count()),
        group_of_(graph.value_count(), -1) {
    for (const Node& node : graph.nodes()) {
      auto& fragment = fragments_.emplace_back(fragment_of(graph, node, *fusions.pointwise));
      if (node.op.as<Alias>()) continue;
      for (const ValueId input : node.inputs) {
        ++readers_[sources_[input]];
        if (!fragment) is_stored_[sources_[input]] = true;
      }
      for (size_t i = 0; fragment && i < fragment->terms.size(); ++i) {
        Term& term = fragment->terms[i];
        if (term.is_load()) term.value = sources_[term.value];
        if (term.is_exact) is_stored_[term.value] = true;
      }
    }
    for (const ValueId output : graph.outputs()) is_stored_[sources_[output]] = true;
  }

  /// For each node: the work that is done at its place, if a program could stand for the node.
  std::vector<std::optional<Fragment>> run() && {
    for (size_t index = 0; index < fragments_.size(); ++index) {
      const Node& node = graph_.nodes()[index];
      if (fragments_[index]) {
        place(index);
      } else if (!node.op.as<Alias>()) {
        for (const ValueId input : node.inputs) read_from_memory(sources_[input]);
        ++steps_;
        if (writes_state(node)) first_movable_ = index;
      }
    }
    for (auto& fragment : fragments_) {
      if (fragment) fragment.emplace();
    }
    for (Group& group : groups_) fragments_[group.last_node] = std::move(group);
    return std::move(fragments_);
  }

 private:
  void read_from_memory(ValueId value) {
    is_stored_[value] = true;
    if (group_of_[value] >= 0) groups_[group_of_[value]].is_open = false;
  }

  [[nodiscard]] bool may_grow(const Group& group) const {
    return group.is_open && steps_ - group.steps_before <= longest_wait &&
           group.last_node >= first_movable_;
  }

  void place(size_t index) {
    const Fragment& fragment = *fragments_[index];
    if (narrows_a_sum(index)) return;
    // The groups that made an operand come before those that only have it.
    for (const bool must_have_made : {true, false}) {
      for (int candidate = static_cast<int>(groups_.size()) - 1; candidate >= 0; --candidate) {
        if (!may_grow(groups_[candidate])) continue;
        const std::optional<Spread> spread = way_into(candidate, fragment, must_have_made);
        if (spread && try_to_join(candidate, groups_[candidate], index, *spread, 0)) return;
      }
    }
    const int fresh = static_cast<int>(groups_.size());
    groups_.emplace_back();
    if (!try_to_join(fresh, {{fragment.size}}, index, {}, 0))
      try_to_join(fresh, {{fragment.size}}, index, {}, deepest_recomputation);
  }

  /// Has a group give one of its sums in another type too, if that is all that the node does.
  bool narrows_a_sum(size_t index) {
    const Fragment& fragment = *fragments_[index];
    const Term& operand = fragment.terms[0];
    const int place = group_of_[operand.value];
    if (!graph_.nodes()[index].op.as<Convert>() || !operand.spread.is_full() || place < 0 ||
        !may_grow(groups_[place]))
      return false;
    Group& group = groups_[place];
    Yield sum = *std::ranges::find(group.yields, operand.value, &Yield::value);
    if (!sum.is_sum) return false;
    sum.value = fragment.yields[0].value;
    sum.is_second_form = true;
    group.yields.push_back(sum);
    group.last_node = index;
    group_of_[sum.value] = place;
    fragments_[index]->yields[0].value = -1;  // so that it is read, and not converted again
    return true;
  }

  /// How the fragment's elements are spread over the group's, if the two share a value. A smaller
  /// one may only work on the sums of rows.
  [[nodiscard]] std::optional<Spread> way_into(int candidate, const Fragment& fragment,
                                               bool must_have_made) const {
    const Group& group = groups_[candidate];
    for (const Term& term : fragment.terms) {
      if (!term.is_load() || (must_have_made && group_of_[term.value] != candidate)) continue;
      if (fragment.size == group.size) {
        if ((must_have_made || term.spread.is_full()) &&
            group.known.contains({term.value, term.spread}))
          return Spread{};
      } else if (must_have_made && term.spread.is_full() && has_no_cuts(fragment)) {
        const Yield& made = *std::ranges::find(group.yields, term.value, &Yield::value);
        if (!made.is_sum) return made.spread;
      }
    }
    return std::nullopt;
  }

  bool try_to_join(int place, Group group, size_t index, const Spread& spread, int depth) {
    const Fragment& fragment = *fragments_[index];
    const std::vector<int> terms = import(group, fragment, spread, depth);
    for (Yield yield : fragment.yields) {
      yield.term = terms[yield.term];
      if (!spread.is_full()) yield.spread = spread;
      if (!yield.is_sum) group.known[{yield.value, yield.spread}] = yield.term;
      group.yields.push_back(yield);
    }
    if (!group.is_runnable()) return false;
    group.last_node = index;
    group.steps_before = steps_;
    for (const Term& term : group.terms) {
      if (term.is_load()) read_from_memory(term.value);
    }
    for (const Yield& yield : fragment.yields) group_of_[yield.value] = place;
    groups_[place] = std::move(group);
    return true;
  }

  /// Adds the fragment's terms, whose elements are spread so, and gives their new places.
  std::vector<int> import(Group& group, const Fragment& fragment, const Spread& spread, int depth) {
    const auto spread_of = [&](const Term& term) {
      return term.spread.is_full() ? spread : term.spread;
    };
    // What has to be read anyway comes first, since it may serve to compute the rest.
    for (const Term& term : fragment.terms) {
      if (is_whole_value(term) && is_stored_[term.value])
        obtain(group, term.value, spread_of(term), depth);
    }
    std::vector<int> places;
    for (Term term : fragment.terms) {
      Instruction& instruction = term.instruction;
      if (term.is_load()) term.spread = spread_of(term);
      if (instruction.a >= 0) instruction.a = places[instruction.a];
      if (instruction.b >= 0) instruction.b = places[instruction.b];
      places.push_back(is_whole_value(term) ? obtain(group, term.value, term.spread, depth)
                                            : group.intern(term));
    }
    return places;
  }

  int obtain(Group& group, ValueId value, const Spread& spread, int depth) {
    if (const auto found = group.known.find({value, spread}); found != group.known.end())
      return found->second;
    const Fragment* recipe = depth < deepest_recomputation ? recipe_for(value) : nullptr;
    const bool recomputes =
        recipe && (spread.is_full() ? is_worth_recomputing(group, value, *recipe, depth)
                                    : has_no_cuts(*recipe));
    const int term = recomputes ? import(group, *recipe, spread, depth + 1)[recipe->yields[0].term]
                                : group.intern({{Instruction::Kind::load}, value, spread});
    return group.known[{value, spread}] = term;
  }

  /// The fragment whose first result is the value, if it can be run again here.
  [[nodiscard]] const Fragment* recipe_for(ValueId value) const {
    const Node* producer = graph_.producer(value);
    if (!producer) return nullptr;
    const size_t index = producer - graph_.nodes().data();
    const std::optional<Fragment>& fragment = fragments_[index];
    if (!fragment || index < first_movable_) return nullptr;
    if (!recomputes_all_ && std::ranges::any_of(fragment->terms, is_costly)) return nullptr;
    const Yield& first = fragment->yields[0];
    return first.value == value && first.spread.is_full() ? &*fragment : nullptr;
  }

  using Leaves = std::set<ValueId>;

  [[nodiscard]] int64_t bytes_in(const Leaves& leaves) const {
    int64_t bytes = 0;
    for (const ValueId leaf : leaves) bytes += graph_.type(leaf).bytes();
    return bytes;
  }

  [[nodiscard]] bool is_worth_recomputing(const Group& group, ValueId value, const Fragment& recipe,
                                          int depth) const {
    // Its own group then has nothing left to do for it.
    if (!is_stored_[value] && readers_[value] == 1 && may_grow(groups_[group_of_[value]]))
      return true;
    std::map<ValueId, Leaves> seen;
    const int64_t bytes = bytes_in(leaves_of(group, recipe, depth, seen));
    return bytes + (is_stored_[value] ? 1 : 0) <= graph_.type(value).bytes();
  }

  /// The large values that the group would have to read, beyond those that it has, for this recipe.
  Leaves leaves_of(const Group& group, const Fragment& recipe, int depth,
                   std::map<ValueId, Leaves>& seen) const {
    Leaves leaves;
    for (const Term& term : recipe.terms) {
      const ValueId value = term.value;
      if (!term.is_load() || !term.spread.is_full() || group.known.contains({value, {}})) continue;
      if (!seen.contains(value)) {
        const bool goes_on = !is_stored_[value] && depth + 1 < deepest_recomputation;
        const Fragment* inner = goes_on ? recipe_for(value) : nullptr;
        const Leaves before = inner ? leaves_of(group, *inner, depth + 1, seen) : Leaves{value};
        seen[value] = bytes_in(before) <= graph_.type(value).bytes() ? before : Leaves{value};
      }
      leaves.insert(seen[value].begin(), seen[value].end());
    }
    return leaves;
  }

  const Graph& graph_;
  bool recomputes_all_;
  ValueIds sources_;
  /// For each node.
  std::vector<std::optional<Fragment>> fragments_;
  std::vector<Group> groups_;

  // For each value that is no alias.
  std::vector<int> readers_;
  /// Whether it is certain to be in memory.
  std::vector<bool> is_stored_;
  std::vector<int> group_of_;

  /// The steps so far that no program stands for.
  int steps_ = 0;
  /// No work from before a write to state may move past it.
  size_t first_movable_ = 0;
};

}  // namespace

Graph fuse_pointwise(const Graph& graph, const Fusions& fusions) {
  return with_programs(graph, Grouper(graph, fusions).run());
}

}  // namespace convoy::detail
