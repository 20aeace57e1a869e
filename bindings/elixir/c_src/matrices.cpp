// What Cumatrix calls. Indices count from 0 here.
#include <cmath>

#include "calls.hpp"
#include "operations.hpp"

namespace convoy::elixir {
namespace {

using Arguments = const Term&;

/// DeepPipe2 gives a maximum's place as the float row * 1000 + column.
constexpr int64_t row_weight = 1000;

void require_exact_places(int64_t height, int64_t width) {
  constexpr int64_t largest_exact = 1 << 24;
  if (width > row_weight || height > largest_exact / row_weight) {
    throw ShapeError("the places in " + shape_text({height, width}) +
                     " cannot be written as floats row * 1000 + column");
  }
}

Term pooling(Arguments given) {
  const Tensor x = given[0].tensor();
  const Pair tile = tile_of(x, given[1].integer(), given[2].integer());
  const int64_t width = x.dim(3);
  require_exact_places(x.dim(2), width);
  const Maxima maxima = max_pool2d_with_indices(x, tile);
  std::vector<int64_t> places = maxima.indices.to_values<int64_t>();
  for (int64_t& place : places) place = place / width * row_weight + place % width;
  return Term::Tuple{maxima.values, Tensor::from_values(maxima.values.shape(), places)};
}

Term unpooling(Arguments given) {
  const Tensor places = given[0].tensor();
  const Tensor g = of_rank(4, given[1].tensor());
  require_same_shape(places, g);
  const int64_t height = g.dim(2) * std::clamp<int64_t>(given[2].integer(), 0, 1 << 24);
  const int64_t width = g.dim(3) * std::clamp<int64_t>(given[3].integer(), 0, 1 << 24);
  require_exact_places(height, width);
  std::vector<int64_t> indices;
  for (const double place : places.to_values<double>()) {
    const double column = std::fmod(place, row_weight);
    if (!(place >= 0 && place < height * row_weight && column < width) ||
        place != std::trunc(place))
      throw UsageError(std::to_string(place) + " is no place in " + shape_text({height, width}));
    indices.push_back(static_cast<int64_t>(place) / row_weight * width +
                      static_cast<int64_t>(column));
  }
  return max_unpool2d(g, Tensor::from_values(g.shape(), indices),
                      Tensor::full({g.dim(0), g.dim(1), height, width}, 0));
}

/// The gradient that reaches `source`, when `g` reaches the function's result.
Tensor passed_back(const Tensor& g, const Tensor& source, const std::function<Tensor()>& function) {
  const auto weighted = [&] {
    const Tensor y = function();
    require_same_shape(y, g);
    return sum(y * g);
  };
  return grad(weighted, {source}).front();
}

Term gradfilter(Arguments given) {
  const Tensor x = given[0].tensor();
  const Tensor w = given[1].tensor();
  const auto convolute = [&] { return conv2d(x, w, {}, conv_options(given[3], given[4])); };
  return passed_back(given[2].tensor(), w, convolute) / static_cast<double>(x.dim(0));
}

/// From the method, the weights, their moments, the gradient and the rate, to the new moments and
/// then the weights.
Term update(Arguments given) {
  const Tensor w = given[1].tensor();
  Tensors moments;
  for (const Term& moment : given[2].items())
    require_same_shape(w, moments.emplace_back(moment.tensor()));
  if (!moments.empty() && given[0].atom() != "momentum" && summary(moments.back()).min < 0)
    throw UsageError("a sum of squares cannot be negative");
  optim::Optimizer optimizer = make_optimizer(given[0].atom(), {w}, {given[4].number()}, {moments});
  require_finite(optimizer.step({given[3].tensor()}));
  Term::Tuple results;
  for (size_t k = 0; k < moments.size(); ++k)
    results.emplace_back(optimizer.history().moments[0].at(k));
  results.emplace_back(w);
  return results;
}

template <class Combine>
Term elementwise(Arguments given) {
  const Tensor a = given[0].tensor();
  const Tensor b = given[1].tensor();
  require_same_shape(a, b);
  return Combine{}(a, b);
}

Calls array_calls() {
  return {
      {"seed", [](Arguments a) -> Term { return seed(a[0].integer()), Term::Atom{"ok"}; }},
      {"fill", [](Arguments a) -> Term { return Tensor::full(a[0].integers(), a[1].number()); }},
      {"rand", [](Arguments a) -> Term { return randn(a[0].integers()); }},
      {"ident", [](Arguments a) -> Term { return eye(a[0].integer()); }},
      {"get", [](Arguments a) -> Term { return convoy::get(a[0].tensor(), a[1].integers()); }},
      {"set",
       [](Arguments a) -> Term { return set(a[0].tensor(), a[1].integers(), a[2].number()); }},
      {"add_at",
       [](Arguments a) -> Term { return add_at(a[0].tensor(), a[1].integers(), a[2].number()); }},
      {"transpose", [](Arguments a) -> Term { return transpose(a[0].tensor()); }},
      {"reshape", [](Arguments a) -> Term { return reshape(a[0].tensor(), a[1].integers()); }},
      {"slice",
       [](Arguments a) -> Term { return slice(a[0].tensor(), 1, a[1].integer(), a[2].integer()); }},
      {"join",
       [](Arguments a) -> Term {
         return concat({a[0].tensor(), a[1].tensor(), a[2].tensor(), a[3].tensor()});
       }},
      {"random_select",
       [](Arguments a) -> Term {
         const Batch batch = sample_batch(a[0].tensor(), a[1].tensor(), a[2].integer());
         return Term::Tuple{batch.inputs, batch.targets};
       }},
  };
}

Calls arithmetic_calls() {
  return {
      {"matmul",
       [](Arguments a) -> Term {
         return matmul(of_rank(2, a[0].tensor()), of_rank(2, a[1].tensor()));
       }},
      {"scale", [](Arguments a) -> Term { return a[0].tensor() * a[1].number(); }},
      {"add", [](Arguments a) -> Term { return add(a[0].tensor(), a[1].tensor()); }},
      {"sub", elementwise<std::minus<>>},
      {"emult", elementwise<std::multiplies<>>},
      {"mean_rows", [](Arguments a) -> Term { return mean_rows(a[0].tensor()); }},
      {"sum", [](Arguments a) -> Term { return sum(a[0].tensor()).item(); }},
      {"trace", [](Arguments a) -> Term { return trace(a[0].tensor()).item(); }},
      {"equal", [](Arguments a) { return Term::truth(equal(a[0].tensor(), a[1].tensor())); }},
      {"near",
       [](Arguments a) {
         return Term::truth(allclose(a[0].tensor(), a[1].tensor(), a[2].number()));
       }},
      {"summary",
       [](Arguments a) -> Term {
         const Summary found = summary(a[0].tensor());
         if (found.has_nan || found.has_infinity) return Term::Atom{"not_finite"};
         return Term::Tuple{found.max, found.min, found.mean};
       }},
  };
}

Calls layer_calls() {
  return {
      {"activate", [](Arguments a) -> Term { return activate(a[0].tensor(), a[1].atom()); }},
      {"diff",
       [](Arguments a) -> Term {
         const Tensor x = a[1].tensor();
         return passed_back(a[0].tensor(), x, [&] { return activate(x, a[2].atom()); });
       }},
      {"convolute",
       [](Arguments a) -> Term {
         return conv2d(a[0].tensor(), a[1].tensor(), {}, conv_options(a[2], a[3]));
       }},
      {"deconvolute",
       [](Arguments a) -> Term {
         return conv_transpose2d(a[0].tensor(), a[1].tensor(), {},
                                 {conv_options(a[2], a[3]).stride, a[3].integer()});
       }},
      {"gradfilter", gradfilter},
      {"pooling", pooling},
      {"unpooling", unpooling},
      {"standardize", [](Arguments a) -> Term { return standardize(a[0].tensor()); }},
      {"dropout", [](Arguments a) -> Term { return dropout_mask(a[0].tensor(), a[1].number()); }},
      {"loss",
       [](Arguments a) -> Term {
         return loss_of(a[0].tensor(), a[1].tensor(), a[2].atom()).item();
       }},
      {"correct",
       [](Arguments a) -> Term {
         const Tensor scores = a[0].tensor();
         return count_correct(scores, labels_for(scores, a[1]));
       }},
      {"update", update},
  };
}

}  // namespace

Calls matrix_calls() {
  Calls calls = array_calls();
  calls.merge(arithmetic_calls());
  calls.merge(layer_calls());
  return calls;
}

}  // namespace convoy::elixir
