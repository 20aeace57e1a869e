#include <fstream>
#include <random>
#include <thread>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "convoy/convoy.h"
#include "graph/tensor_type.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using testing::HasSubstr;
using OwnedModel = std::unique_ptr<convoy_model, decltype(&convoy_model_free)>;
using OwnedPrediction = std::unique_ptr<convoy_prediction, decltype(&convoy_prediction_free)>;

constexpr int64_t height = 6;
constexpr int64_t width = 5;

/// [H, W, 3], from 0 to 255.
std::vector<float> colours_of(int number) {
  std::mt19937 random(number);
  std::vector<float> levels(height * width * 3);
  for (float& level : levels) level = static_cast<float>(random() % 256);
  return levels;
}

Tensor planes_of(const std::vector<float>& colours) {
  return permute(Tensor::from_values({height, width, 3}, colours), {2, 0, 1}) / 255;
}

/// Rows with a gap after each. `channels` are places among red, green, blue and an opaque alpha.
template <class Level>
std::vector<Level> arranged(const std::vector<float>& colours, const std::vector<int>& channels,
                            double white) {
  std::vector<Level> levels;
  for (int64_t pixel = 0; pixel < height * width; ++pixel) {
    for (const int c : channels)
      levels.push_back(static_cast<Level>(c == 3 ? white : colours[pixel * 3 + c] * (white / 255)));
    if ((pixel + 1) % width == 0) levels.push_back(Level{77});
  }
  return levels;
}

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    seed(1);
    nn::Sequential network(nn::Conv2d(4, 3), relu, nn::Linear(3));
    save(path("m"), network, {3, height, width, {0.4, 0.5, 0.6}, {0.2, 0.2, 0.2}}, {"a", "b", "c"});
    model_ = loaded(path("m"));
    for (int i = 0; i < 12; ++i) {
      std::filesystem::create_directories(path(fmt::format("data/{}", i % 2)));
      write_png(path(fmt::format("data/{}/{}.png", i % 2, i)), planes_of(colours_of(i)));
    }
  }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] const convoy_model* model() const { return model_.get(); }

  static OwnedModel loaded(const std::string& file) {
    convoy_model* model = nullptr;
    EXPECT_EQ(convoy_model_load(file.c_str(), nullptr, &model), CONVOY_OK) << convoy_last_error();
    return {model, convoy_model_free};
  }

  static OwnedPrediction predicted(const auto& function, const auto&... arguments) {
    convoy_prediction* prediction = nullptr;
    if (function(arguments..., &prediction) != CONVOY_OK) throw Error(convoy_last_error());
    return {prediction, convoy_prediction_free};
  }

  static std::vector<float> values(const auto& function, const auto&... arguments) {
    const OwnedPrediction prediction = predicted(function, arguments...);
    return {prediction->values, prediction->values + prediction->count};
  }

  template <class Level>
  [[nodiscard]] std::vector<float> of_pixels(const std::vector<Level>& levels, int format,
                                             int type) const {
    const auto row_bytes = static_cast<int64_t>(levels.size() * sizeof(Level) / height);
    const convoy_pixels pixels{sizeof(pixels), levels.data(), width, height,
                               row_bytes,      format,        type};
    return values(convoy_predict_pixels, model(), &pixels);
  }

  [[nodiscard]] std::vector<float> of_file(int number) const {
    return values(convoy_predict_file, model(),
                  path(fmt::format("data/{}/{}.png", number % 2, number)).c_str());
  }

  /// The strings last as long as the test.
  convoy_train_options training(const char* settings) {
    data_ = path("data");
    output_ = path("trained");
    return {.size = sizeof(convoy_train_options),
            .data = data_.c_str(),
            .output = output_.c_str(),
            .settings = settings,
            .device = "cpu"};
  }

 private:
  ScratchFolder folder_;
  OwnedModel model_{nullptr, convoy_model_free};
  std::string data_, output_;
};

auto near_to(const std::vector<float>& expected) {
  return testing::Pointwise(testing::FloatNear(1e-6F), expected);
}

TEST_F(CApi, DescribesAModel) {
  const convoy_model_info& info = *convoy_model_describe(model());
  EXPECT_STREQ(info.task, "classify");
  ASSERT_EQ(info.name_count, 3);
  EXPECT_STREQ(info.names[2], "c");
  EXPECT_EQ(Shape(info.input_shape, info.input_shape + info.input_rank), (Shape{3, height, width}));
}

TEST_F(CApi, EveryFormOfAPictureGivesItsFilesProbabilities) {
  const std::vector<float> colours = colours_of(0);
  const std::vector<float> expected = of_file(0);
  EXPECT_NEAR(expected.at(0) + expected.at(1) + expected.at(2), 1, 1e-6);
  EXPECT_THAT(of_file(1), testing::Not(near_to(expected)));
  EXPECT_THAT(of_pixels(arranged<uint8_t>(colours, {0, 1, 2}, 255), CONVOY_RGB, CONVOY_UINT8),
              near_to(expected));
  EXPECT_THAT(of_pixels(arranged<uint8_t>(colours, {2, 1, 0}, 255), CONVOY_BGR, CONVOY_UINT8),
              near_to(expected));
  EXPECT_THAT(
      of_pixels(arranged<uint16_t>(colours, {0, 1, 2, 3}, 65535), CONVOY_RGBA, CONVOY_UINT16),
      near_to(expected));
  EXPECT_THAT(of_pixels(arranged<float>(colours, {2, 1, 0, 3}, 1), CONVOY_BGRA, CONVOY_FLOAT32),
              near_to(expected));
  const Shape shape{1, 3, height, width};
  EXPECT_THAT(values(convoy_predict_tensor, model(), planes_of(colours).to_values().data(),
                     shape.data(), shape.size()),
              near_to(expected));

  const auto red_as_grey =
      of_pixels(arranged<uint8_t>(colours, {0, 0, 0}, 255), CONVOY_RGB, CONVOY_UINT8);
  EXPECT_THAT(of_pixels(arranged<uint8_t>(colours, {0}, 255), CONVOY_GREY, CONVOY_UINT8),
              near_to(red_as_grey));
  EXPECT_THAT(of_pixels(arranged<uint8_t>(colours, {0, 3}, 255), CONVOY_GREY_ALPHA, CONVOY_UINT8),
              near_to(red_as_grey));
}

TEST_F(CApi, RowsMayRunUpwards) {
  const std::vector<float> colours = colours_of(0);
  std::vector<uint8_t> levels;
  for (int64_t row = height - 1; row >= 0; --row)
    levels.insert(levels.end(), colours.begin() + row * width * 3,
                  colours.begin() + (row + 1) * width * 3);
  const convoy_pixels pixels{sizeof(pixels), &levels[(height - 1) * width * 3], width, height,
                             -width * 3};
  EXPECT_THAT(values(convoy_predict_pixels, model(), &pixels), near_to(of_file(0)));
}

TEST_F(CApi, LoadsFromMemoryThatItDoesNotKeep) {
  std::string bytes = detail::read_file(path("m"));
  convoy_model* copy = nullptr;
  ASSERT_EQ(convoy_model_load_memory(bytes.data(), bytes.size(), nullptr, &copy), CONVOY_OK);
  const OwnedModel owner(copy, convoy_model_free);
  EXPECT_EQ(convoy_model_load_memory(bytes.data(), bytes.size() - 1, nullptr, &copy), CONVOY_ERROR);
  EXPECT_EQ(copy, nullptr);
  std::ranges::fill(bytes, 0);
  const OwnedPrediction all = predicted(convoy_predict_file, owner.get(), path("data").c_str());
  EXPECT_EQ(Shape(all->shape, all->shape + all->rank), (Shape{12, 3}));
  EXPECT_THAT(std::vector(all->values, all->values + 3), near_to(of_file(0)));
}

TEST_F(CApi, ConcurrentCallersGetTheirOwnAnswersAndErrors) {
  std::vector<std::vector<float>> answers(12);
  {
    std::vector<std::jthread> threads;
    threads.reserve(answers.size());
    for (int i = 0; i < std::ssize(answers); ++i) {
      threads.emplace_back([&, i] {
        const std::string missing = fmt::format("missing-{}.png", i);
        EXPECT_ERROR(values(convoy_predict_file, model(), missing.c_str()), missing);
        for (int round = 0; round < 10; ++round) answers[i] = of_file(i);
      });
    }
  }
  for (int i = 0; i < std::ssize(answers); ++i) EXPECT_EQ(answers[i], of_file(i));
}

TEST_F(CApi, ConcurrentCallersPaintPicturesOfAnySize) {
  const convoy_train_options options = training("task = 'upscale'\nsteps = 2\nbatch = 2\nsize = 2");
  ASSERT_EQ(convoy_train(&options, nullptr), CONVOY_OK) << convoy_last_error();
  const OwnedModel upscaler = loaded(options.output);
  const std::vector<uint16_t> levels(4 * 9 * 9, 30000);
  std::vector<std::jthread> threads;
  for (int64_t side = 5; side < 9; ++side) {
    threads.emplace_back([&, side] {
      const convoy_pixels pixels{sizeof(pixels), levels.data(), side, 9, 0,
                                 CONVOY_BGRA,    CONVOY_UINT16};
      const OwnedPrediction prediction = predicted(convoy_predict_pixels, upscaler.get(), &pixels);
      const convoy_pixels& larger = *prediction->picture;
      EXPECT_EQ(std::tuple(larger.width, larger.height, larger.row_bytes),
                std::tuple(2 * side, 18, 2 * side * 8));
      EXPECT_EQ(std::pair(larger.format, larger.type),
                (std::pair<int, int>(CONVOY_RGBA, CONVOY_UINT16)));
      EXPECT_EQ(static_cast<const uint16_t*>(larger.data)[3], 30000);
    });
  }
}

TEST_F(CApi, FailuresHaveTheirCodes) {
  convoy_model* none = nullptr;
  convoy_prediction* nothing = nullptr;
  EXPECT_EQ(convoy_model_load(path("absent").c_str(), nullptr, &none), CONVOY_ERROR_FILE);
  EXPECT_THAT(convoy_last_error(), HasSubstr("absent: No such file"));
  EXPECT_EQ(convoy_model_load(nullptr, nullptr, &none), CONVOY_ERROR_USAGE);
  EXPECT_EQ(convoy_model_load(path("m").c_str(), nullptr, nullptr), CONVOY_ERROR_USAGE);
  EXPECT_EQ(convoy_predict_file(nullptr, "a.png", &nothing), CONVOY_ERROR_USAGE);
  EXPECT_EQ(convoy_set_threads(0), CONVOY_ERROR_USAGE);
  const std::vector<float> zeros(100);
  for (const Shape& shape : {Shape{1, 1, height, width}, Shape{1, 3, 4, 4}, Shape{-1, 3}})
    EXPECT_EQ(convoy_predict_tensor(model(), zeros.data(), shape.data(), shape.size(), &nothing),
              CONVOY_ERROR_SHAPE);
  const convoy_pixels sound{sizeof(sound), zeros.data(), 4, 4};
  for (const auto& spoil : std::initializer_list<void (*)(convoy_pixels&)>{
           [](convoy_pixels& p) { p.size = 0; }, [](convoy_pixels& p) { p.data = nullptr; },
           [](convoy_pixels& p) { p.height = -1; }, [](convoy_pixels& p) { p.row_bytes = 11; },
           [](convoy_pixels& p) { p.format = 6; }, [](convoy_pixels& p) { p.type = -1; }}) {
    convoy_pixels pixels = sound;
    spoil(pixels);
    EXPECT_EQ(convoy_predict_pixels(model(), &pixels, &nothing), CONVOY_ERROR_USAGE);
  }
}

TEST_F(CApi, AStructOfALaterReleaseWorksUnlessItUsesItsNewFields) {
  struct {
    convoy_model_options known;
    int64_t later;
  } options{{sizeof(options)}, 0};
  convoy_model* other = nullptr;
  ASSERT_EQ(convoy_model_load(path("m").c_str(), &options.known, &other), CONVOY_OK);
  convoy_model_free(other);
  options.later = 1;
  EXPECT_EQ(convoy_model_load(path("m").c_str(), &options.known, &other), CONVOY_ERROR_USAGE);
}

TEST_F(CApi, OnlyForceReplacesAForeignFile) {
  convoy_train_options options = training("steps = 1");
  const std::string notes = path("notes");
  std::ofstream(notes) << "Mine.";
  options.output = notes.c_str();
  EXPECT_EQ(convoy_train(&options, nullptr), CONVOY_ERROR_USAGE);
  EXPECT_EQ(std::filesystem::file_size(notes), 5);
  options.force = 1;
  EXPECT_EQ(convoy_train(&options, nullptr), CONVOY_OK) << convoy_last_error();
}

TEST_F(CApi, TheCallbackCancelsARunThatThenResumes) {
  convoy_train_options options = training("steps = 8\nbatch = 4");
  int64_t last_step = 0;
  options.context = &last_step;
  options.on_progress = [](const convoy_progress* progress, void* context) {
    return std::exchange(*static_cast<int64_t*>(context), progress->step) == 0 ? 1 : 0;
  };
  convoy_train_result result{.size = sizeof(result)};
  EXPECT_EQ(convoy_train(&options, &result), CONVOY_CANCELLED);
  EXPECT_EQ(result.steps, 1);
  EXPECT_FALSE(std::filesystem::exists(options.output));
  options.resume = 1;
  ASSERT_EQ(convoy_train(&options, &result), CONVOY_OK) << convoy_last_error();
  EXPECT_EQ(std::tuple(last_step, result.steps, result.samples), std::tuple(8, 8, 2));
  EXPECT_STREQ(result.score_name, "accuracy");

  options.settings = "step = 8";
  EXPECT_EQ(convoy_train(&options, nullptr), CONVOY_ERROR_USAGE);
  EXPECT_THAT(convoy_last_error(), HasSubstr("did you mean 'steps'"));
}

}  // namespace
}  // namespace convoy::test
