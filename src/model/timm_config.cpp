#include "model/timm_config.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <string_view>

#include "base/errors.hpp"
#include "model/json_text.hpp"

namespace convoy::detail {
namespace {

using Json = nlohmann::json;

/// Variants such as resnetaa50 and tf_efficientnet_b0 have the very same keys, so the weights alone
/// do not show this.
bool names_plain_member(std::string_view name, Family family) {
  name = name.substr(0, name.find('.'));  // the tag names the training
  // timm's former names for torchvision's, Facebook's and Gluon's weights.
  if (name.starts_with("gluon_") && name.ends_with("_v1b")) name.remove_suffix(4);
  for (const std::string_view source : {"tv_", "ssl_", "swsl_", "gluon_"}) {
    if (name.starts_with(source)) name.remove_prefix(source.size());
  }
  const Architecture* named = architecture_called(name);
  return named && named->family == family;
}

bool suits_plain_member(const std::string& key, const Json& value, Family family) {
  // These concern only training, or show in the weights' keys and shapes.
  constexpr auto harmless =
      std::to_array<std::string_view>({"num_classes", "in_chans", "layers", "drop_rate",
                                       "drop_path_rate", "drop_block_rate", "zero_init_last"});
  const Json usual{{"output_stride", 32}, {"global_pool", "avg"}, {"features_only", false}};
  const Json of_resnets{{"cardinality", 1},
                        {"base_width", 64},
                        {"stem_width", 64},
                        {"stem_type", ""},
                        {"replace_stem_pool", false},
                        {"block_reduce_first", 1},
                        {"down_kernel_size", 1},
                        {"avg_down", false},
                        {"channels", {64, 128, 256, 512}},
                        {"act_layer", "relu"},
                        {"norm_layer", "batchnorm2d"},
                        {"block_args", Json::object()}};
  if (value.is_null() || std::ranges::count(harmless, key) > 0) return true;
  if (key == "global_pool" && (value == "fast" || value == "fastavg")) return true;
  if (usual.contains(key)) return usual[key] == value;
  if (family != Family::resnet) return false;
  if (key == "norm_layer" && value == "batchnorm") return true;
  return of_resnets.contains(key) && of_resnets[key] == value;
}

/// A key whose value is null counts as absent.
Json entry(const Json& object, const char* key, const Json& fallback) {
  return object.contains(key) && !object[key].is_null() ? object[key] : fallback;
}

void require_plain_member(const Json& file, const Json& stated, Family family, bool has_head) {
  const auto refuse = [](std::string_view key, const Json& value) {
    fail(
        "it has {} = {}, which Convoy does not build from such weights; export the network to ONNX",
        key, value.dump());
  };
  const Json name = entry(file, "architecture", entry(stated, "architecture", {}));
  if (!name.is_null() && !names_plain_member(name.get<std::string>(), family))
    refuse("architecture", name);
  Json arguments = entry(file, "model_args", Json::object());
  arguments.emplace("global_pool", entry(file, "global_pool", {}));
  if (!has_head) arguments.erase("global_pool");
  for (const auto& [key, value] : arguments.items()) {
    if (!suits_plain_member(key, value, family)) refuse(key, value);
  }
  const Json dropped_classes = entry(stated, "label_offset", 0);
  if (has_head && dropped_classes != 0) refuse("label_offset", dropped_classes);
}

/// What the file leaves out has timm's default.
TimmConfig preprocessing_of(const Json& file, const Json& stated) {
  TimmConfig config{usual_timm_preprocessing(1)};
  Preprocessing& input = config.preprocessing;
  const auto [channels, height, width] =
      entry(stated, "input_size", {3, 224, 224}).get<std::array<int64_t, 3>>();
  input.channels = entry(entry(file, "model_args", {}), "in_chans", channels);
  input.size = {height, width};
  input.scaling = {entry(stated, "mean", input.scaling.mean),
                   entry(stated, "std", input.scaling.deviation)};
  for (std::vector<double>* values : {&input.scaling.mean, &input.scaling.deviation}) {
    if (values->size() == 1 && input.channels == 3) values->resize(3, double{values->front()});
  }

  const std::string filter = entry(stated, "interpolation", "bicubic");
  if (filter == "bilinear") input.filter = FrameFilter::bilinear;
  if (filter != "bilinear" && filter != "bicubic") config.unknown_filter = filter;

  const std::string mode = entry(stated, "crop_mode", "center");
  const double fraction = entry(stated, "crop_pct", 0.875);
  input.crop_fraction = std::min(fraction, 1.0);
  if (mode == "squash" && fraction == 1) {
    input.fit = Fit::stretch;
  } else if (mode != "center" || fraction > 1) {
    config.unknown_fit = fmt::format("crop_mode = \"{}\" with crop_pct = {}", mode, fraction);
  }
  input.validate();
  return config;
}

}  // namespace

std::optional<TimmConfig> read_timm_config(const Path& path, Family family, bool has_head) try {
  if (first_bytes(path, 1).empty()) return {};
  const Json file = parse_json(read_file(path));
  if (!file.contains("pretrained_cfg") && !file.contains("architecture")) return {};
  // Early files have all their keys at the top.
  const Json stated = entry(file, "pretrained_cfg", file);
  require_plain_member(file, stated, family, has_head);
  return preprocessing_of(file, stated);
} catch (const Json::exception&) {
  fail("cannot read {}: it does not describe a network and its preprocessing as timm does",
       path.string());
} catch (const Error& error) {
  fail("cannot follow {}: {}", path.string(), error.what());
}

Preprocessing usual_timm_preprocessing(double crop_fraction) {
  return {.channels = 3,
          .size = {224, 224},
          .fit = Fit::crop,
          .scaling = {{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}},
          .filter = FrameFilter::bicubic,
          .crop_fraction = crop_fraction};
}

}  // namespace convoy::detail
