#include <fstream>

#include "model/model_file.hpp"
#include "model/safetensors.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;
using detail::Model;

Model tiny_model() {
  const Tensor constant = Tensor::from_values({2, 1, 1}, {2, -3});
  nn::Sequential module(
      nn::Conv2d(2, 2, {.stride = {1, 2}}), nn::BatchNorm({.epsilon = 1.0 / 3}),
      [&](const Tensor& x) { return gelu(x * constant + 0.1); }, nn::Linear(2));
  Model model{.task = task_called("classify"),
              .preprocessing = {1, {3, 4}, Fit::crop, {{0.1}, {1.0 / 3}}},
              .names = {"naïve \"one\"", "two"},
              .recipe = "seed = 1\n",
              .hold_out = {{.fraction = 0.25, .seed = 3, .fingerprint = 99}}};
  model.network = std::make_shared<Network>(Network::record(module, model.input_type(2), {}));
  return model;
}

class ModelFile : public testing::Test {
 protected:
  void SetUp() override { save_model(path_, model_); }
  void edit_metadata(const std::string& key, const std::string& from, const std::string& to) const {
    TensorFile file = read_safetensors(path_);
    std::string& text = file.metadata.at(key);
    text.replace(text.find(from), from.size(), to);
    write_safetensors(path_, file);
  }

  ScratchFolder folder_;
  Path path_ = folder_ / "model.safetensors";
  Model model_ = tiny_model();
};

TEST(Safetensors, WidensFloat16) {
  const std::string header = R"({"w":{"dtype":"F16","shape":[3],"data_offsets":[0,6]}})";
  const std::array<uint16_t, 3> bits{0x3c00, 0xc100, 0x0001};
  std::string bytes(sizeof(uint64_t), '\0');
  bytes[0] = static_cast<char>(header.size());
  bytes += header + std::string(reinterpret_cast<const char*>(bits.data()), sizeof(bits));
  EXPECT_THAT(read_safetensors({"weights", bytes}).tensors.at(0).tensor.to_values<float>(),
              testing::ElementsAre(1, -2.5, 0x1p-24));
}

TEST_F(ModelFile, ComesBackWhole) {
  const Model loaded = load_model(path_, {});
  const Tensor x = generate({3, 1, 3, 4}, [](const Index& at) {
                     return at[0] - at[2] * at[3];
                   }).to_tensor(DType::f32);
  model_.network->set_training(false);
  EXPECT_EQ((*loaded.network)(x).to_values(), (*model_.network)(x).to_values());
  save_model(folder_ / "again", loaded);
  EXPECT_EQ(read_file(folder_ / "again"), read_file(path_));
}

TEST_F(ModelFile, NoticesEveryFlippedByte) {
  const std::string whole = read_file(path_);
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string damaged = whole;
    damaged[i] ^= 1;
    std::ofstream(path_, std::ios::binary) << damaged;
    EXPECT_ERROR(load_model(path_, {}), path_.string()) << "byte " << i;
  }
}

TEST_F(ModelFile, NoticesThatItIsCutShort) {
  const std::string whole = read_file(path_);
  for (const size_t length : {size_t{20}, whole.size() - 1}) {
    write_file(path_, whole.substr(0, length));
    EXPECT_ERROR(load_model(path_, {}), "truncated");
  }
}

TEST_F(ModelFile, RefusesALaterVersionByName) {
  edit_metadata("convoy.version", "2", "3");
  EXPECT_ERROR(load_model(path_, {}), "format version 3");
}

TEST_F(ModelFile, RefusesAnOperatorThatNetworksCannotHold) {
  edit_metadata("convoy.network", "\"gelu\"", "\"gelu_grad\"");
  EXPECT_ERROR(load_model(path_, {}), "'gelu_grad' is unknown");
}

TEST_F(ModelFile, RefusesANetworkThatDoesNotFitItsTensors) {
  edit_metadata("convoy.network", "\"0.bias\"", "\"0.weight\"");
  EXPECT_ERROR(load_model(path_, {}), "bias_add at layer 0");
}

}  // namespace
}  // namespace convoy::test
