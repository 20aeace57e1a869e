// Prints a model's answer twice, as a list in JSON: through the C++ library, and through the C API.
//
//   convoy_answers MODEL INPUT DEVICE            for the first sample of what `predict` takes
//   convoy_answers MODEL FLOATS DEVICE SHAPE...  for a tensor, as `run` takes it
#include <fmt/format.h>

#include <convoy/convoy.hpp>
#include <cstdio>
#include <fstream>
#include <numeric>

#include "convoy/convoy.h"

namespace {

template <class Values>
void print_list(const Values& values) {
  fmt::print("[{}]\n", fmt::join(values, ", "));
}

void check(convoy_status status) {
  if (status != CONVOY_OK) throw std::runtime_error(convoy_last_error());
}

void add_box(std::vector<double>& numbers, const auto& box) {
  numbers.insert(numbers.end(), {box.left, box.top, box.right, box.bottom, box.score,
                                 static_cast<double>(box.class_index)});
}

void print_predictions(const convoy::Model& model, const convoy_model* in_c, const char* input) {
  const convoy::Prediction first = model.predict(input).front();
  std::vector<double> numbers =
      first.picture.defined() ? first.picture.to_values<double>() : first.values;
  for (const convoy::Detection& box : first.boxes) add_box(numbers, box);
  print_list(numbers);

  convoy_prediction* answer = nullptr;
  check(convoy_predict_file(in_c, input, &answer));
  if (const convoy_pixels* picture = answer->picture) {
    const int64_t bytes = picture->height * picture->row_bytes;
    const auto* levels = static_cast<const uint8_t*>(picture->data);
    if (picture->type == CONVOY_FLOAT32) {
      print_list(std::span(static_cast<const float*>(picture->data), bytes / sizeof(float)));
    } else {
      print_list(std::vector<int>(levels, levels + bytes));
    }
  } else if (answer->box_count > 0) {
    numbers.clear();
    for (const convoy_box& box : std::span(answer->boxes, answer->box_count)) {
      if (box.sample == 0) add_box(numbers, box);
    }
    print_list(numbers);
  } else {
    print_list(std::span(answer->values, answer->rank == 3 ? answer->count : answer->shape[1]));
  }
  convoy_prediction_free(answer);
}

void print_runs(const convoy::Model& model, const convoy_model* in_c, const char* file,
                const convoy::Shape& shape) {
  std::vector<float> values(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies{}));
  std::ifstream(file, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), std::ssize(std::as_bytes(std::span(values))));
  print_list(model.run({convoy::Tensor::from_values(shape, values)}).front().to_values());

  convoy_prediction* answer = nullptr;
  check(convoy_predict_tensor(in_c, values.data(), shape.data(), shape.size(), &answer));
  print_list(std::span(answer->values, answer->count));
  convoy_prediction_free(answer);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error("usage: convoy_answers MODEL INPUT DEVICE [SHAPE...]");
  const convoy::Model model(argv[1], {.device = convoy::Device::parse(argv[3])});
  const convoy_model_options options{.size = sizeof(options), .device = argv[3]};
  convoy_model* in_c = nullptr;
  check(convoy_model_load(argv[1], &options, &in_c));
  convoy::Shape shape;
  for (const char* size : std::span(argv + 4, argc - 4)) shape.push_back(std::stoll(size));
  shape.empty() ? print_predictions(model, in_c, argv[2]) : print_runs(model, in_c, argv[2], shape);
  convoy_model_free(in_c);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
