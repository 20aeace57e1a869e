#include "train/quantization/quantize.hpp"

#include "base/errors.hpp"
#include "commands.hpp"
#include "model/model_file.hpp"
#include "model/outputs.hpp"

namespace convoy::detail::cli {

void quantize(const QuantizeFlags& flags, const CommonFlags& common) {
  if (has_suffix(flags.output, ".onnx"))
    fail<UsageError>("quantize writes Convoy's own format; give its result to export for {}",
                     flags.output.string());
  // Only the CPU computes in int8, so only its scores count.
  if (common.device != "auto" && choose_device(common) != Device::cpu())
    common.say("warning", "quantize runs on the CPU, for which int8 is made");
  const Model model = flags.model.open(Device::cpu(), common);
  const ReplacedFiles replaced({flags.output});
  replaced.require_kept(model.files);
  replaced.require_kept(flags.data);
  const OutputClaim claim(flags.output, Role::model, flags.force);
  const DataSource data = open_data_to_score(flags.data, model, Choices::read(flags.layout));
  const Quantized result =
      quantize(model, data, flags.skip_bad, std::bind_front(&CommonFlags::say, common));
  for (const std::string& warning : result.scores.warnings) common.say("warning", warning);
  if (result.layers > 0 && !result.float_layers.empty())
    common.say("layers", fmt::format("left in float32: {}", fmt::join(result.float_layers, ", ")));
  save_model(flags.output, result.model);
  common.say("wrote", flags.output.string());
  if (!common.json) {
    fmt::print("float32  {}\n", result.float_scores.summary());
    if (result.layers > 0) fmt::print("int8     {}\n", result.scores.summary());
    return;
  }
  Json json = result.scores.to_json();
  json["int8_layers"] = result.layers;
  json["float_layers"] = result.float_layers;
  json["float"] = result.float_scores.to_json();
  fmt::print("{}", json_line(json));
}

}  // namespace convoy::detail::cli
