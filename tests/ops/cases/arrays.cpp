// Picking, joining and reordering, the extremes, and the small utilities.
#include <algorithm>
#include <cmath>

#include "ops/cases/case.hpp"
#include "ops/cases/references.hpp"

namespace convoy::test {
namespace {

Array permuted_array(const Array& x, const Axes& order) {
  Shape shape;
  for (const int64_t axis : order) shape.push_back(x.dim(axis));
  return generate(shape, [&](const Index& at) {
    Index source(at.size());
    for (size_t i = 0; i < at.size(); ++i) source[order[i]] = at[i];
    return x[source];
  });
}

Array changed_at(Array x, const Index& at, double keep, double add) {
  x[at] = keep * x[at] + add;
  return x;
}

void add_indexing(Cases& cases) {
  const Input pictures = data({2, 3, 4, 5});
  cases.push_back({"permute",
                   {pictures},
                   RUN(permute(x[0], {2, 0, -1, 1})),
                   REFERENCE(permuted_array(x[0], {2, 0, 3, 1})),
                   "a.permute(2, 0, 3, 1)"});
  cases.push_back({"permute_rank_5",
                   {data({2, 3, 1, 4, 2})},
                   RUN(permute(x[0], {4, 1, 0, 2, 3})),
                   REFERENCE(permuted_array(x[0], {4, 1, 0, 2, 3})),
                   "a.permute(4, 1, 0, 2, 3)"});
  cases.push_back({"transpose",
                   {data({3, 5})},
                   RUN(transpose(x[0])),
                   REFERENCE(permuted_array(x[0], {1, 0})),
                   "a.T"});
  cases.push_back({"unflatten",
                   {data({2, 24})},
                   RUN(unflatten(x[0], {2, 3, 4})),
                   REFERENCE({{2, 2, 3, 4}, x[0].values}),
                   "a.view(2, 2, 3, 4)"});
  cases.push_back({"slice_channels",
                   {pictures},
                   RUN(slice(x[0], 1, -2)),
                   REFERENCE(reference::slice(x[0], 1, 1, 3)),
                   "a[:, -2:]"});
  cases.push_back({"slice_in_steps",
                   {pictures},
                   RUN(slice(x[0], -1, 1, -1, 2)),
                   REFERENCE(reference::slice(x[0], 3, 1, 4, 2)),
                   "a[..., 1:-1:2]"});
  cases.push_back({"slice_nothing",
                   {pictures},
                   RUN(slice(x[0], 0, 2)),
                   REFERENCE(Array::zeros({0, 3, 4, 5})),
                   "a[2:]"});
  cases.push_back({"concat_channels",
                   {pictures, data({2, 0, 4, 5}), data({2, 1, 4, 5})},
                   RUN(concat(x)),
                   REFERENCE(reference::concat(x)),
                   "torch.cat([a, b, c], 1)"});
  cases.push_back({"concat_twice",
                   {data({2, 3, 4})},
                   RUN(concat({x[0], x[0]}, -1)),
                   REFERENCE(reference::concat({x[0], x[0]}, 2)),
                   "torch.cat([a, a], -1)"});
  cases.push_back({"set",
                   {pictures},
                   RUN(set(x[0], {1, 2, 0, 3}, 1.5)),
                   REFERENCE(changed_at(x[0], {1, 2, 0, 3}, 0, 1.5)),
                   "a.index_put(tuple(torch.tensor([1, 2, 0, 3])), a.new_tensor(1.5))"});
  cases.push_back({"add_at",
                   {data({3, 2})},
                   RUN(add_at(x[0], {2, 1}, 1.5)),
                   REFERENCE(changed_at(x[0], {2, 1}, 1, 1.5)),
                   "a.index_put(tuple(torch.tensor([2, 1])), a.new_tensor(1.5), accumulate=True)"});
  cases.push_back(
      {"eye",
       {data({3}).fixed()},
       RUN(x[0] * eye(3, x[0].dtype(), x[0].device())),
       REFERENCE(generate({3, 3}, [&](const Index& at) { return at[0] == at[1] ? x[0][at] : 0; })),
       "a * torch.eye(3)"});
  cases.push_back({"full_like",
                   {pictures.fixed()},
                   RUN(full_like(x[0], 1.5)),
                   REFERENCE(x[0].map([](double) { return 1.5; })),
                   "0 * a + 1.5"});
  cases.push_back({"detach",
                   {data({3}).with({1, -2, 0.5})},
                   RUN(x[0] * detach(x[0])),
                   REFERENCE(reference::multiply(x[0], x[0])),
                   "a * a.detach()"});
}

void add_extremes(Cases& cases) {
  const Input pictures = data({2, 3, 4, 5});
  const auto least = [](const std::vector<double>& values) { return std::ranges::min(values); };
  const auto first_largest = [](const std::vector<double>& values) {
    return std::ranges::max_element(values) - values.begin();
  };
  cases.push_back({"amax",
                   {pictures},
                   RUN(amax(x[0], {1, 3})),
                   REFERENCE(reference::reduce(x[0], {1, 3}, false, reference::maximum)),
                   "a.amax((1, 3))"});
  cases.push_back({"amax_long",
                   {data({20'000}).fixed()},
                   RUN(amax(x[0])),
                   REFERENCE(Array::scalar(reference::maximum(x[0].values))),
                   "a.amax()"});
  cases.push_back({"amax_ties_and_nan",
                   {data({2, 3}).with({2, 1, 2, 1, NAN, 3})},
                   RUN(amax(x[0], {1})),
                   REFERENCE({{2}, {2, NAN}}),
                   "a.amax(1)"});
  cases.push_back({"amin",
                   {pictures},
                   RUN(amin(x[0], {2}, true)),
                   REFERENCE(reference::reduce(x[0], {2}, true, least)),
                   "a.amin(2, True)"});
  cases.push_back({"argmax",
                   {data({2, 300, 1, 5}, -3, -1).fixed()},
                   RUN(argmax(x[0])),
                   REFERENCE(reference::reduce(x[0], {1}, false, first_largest)),
                   "a.argmax(1)"});
  cases.push_back({"max_abs",
                   {data({4}).with({1, -3, 3, 0})},
                   RUN(max_abs(x[0])),
                   REFERENCE(Array::scalar(3)),
                   "a.abs().amax()"});
  cases.push_back({"max_abs_random",
                   {pictures},
                   RUN(max_abs(x[0])),
                   REFERENCE(Array::scalar(
                       reference::maximum(x[0].map([](double v) { return std::abs(v); }).values))),
                   "a.abs().amax()"});
  cases.push_back(
      {"max_abs_empty", {data({0, 2})}, RUN(max_abs(x[0])), REFERENCE(Array::scalar(0))});
}

void add_sums(Cases& cases) {
  cases.push_back({"trace",
                   {data({4, 3})},
                   RUN(trace(x[0])),
                   REFERENCE(Array::scalar(x[0][{0, 0}] + x[0][{1, 1}] + x[0][{2, 2}])),
                   "a.trace()"});
  for (const int64_t rows : {0, 5}) {
    cases.push_back(
        {"sum_squares_" + std::to_string(rows),
         {data({rows, 3})},
         RUN(sum_squares(x[0])),
         REFERENCE(Array::scalar(reference::sum(reference::multiply(x[0], x[0]).values))),
         "(a * a).sum()"});
  }
  cases.push_back({"mean_rows",
                   {data({5, 3})},
                   RUN(mean_rows(x[0])),
                   REFERENCE(reference::reduce(x[0], {0}, true, reference::mean)),
                   "a.mean(0, True)"});
  cases.push_back(
      {"center_samples",
       {data({2, 3, 4, 5}, 0, 4)},
       RUN(center_samples(x[0])),
       REFERENCE(reference::combine(x[0], reference::reduce(x[0], {1, 2, 3}, true, reference::mean),
                                    std::minus{})),
       "a - a.mean((1, 2, 3), True)"});
}

const CaseFamily indexing(add_indexing);
const CaseFamily extremes(add_extremes);
const CaseFamily sums(add_sums);

}  // namespace
}  // namespace convoy::test
