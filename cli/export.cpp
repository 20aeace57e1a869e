#include "model/onnx_model.hpp"

#include "base/errors.hpp"
#include "commands.hpp"
#include "model/model.hpp"
#include "model/outputs.hpp"
#include "printing.hpp"

namespace convoy::detail::cli {

void export_onnx(const ExportFlags& flags, const CommonFlags& common) {
  if (has_suffix(flags.output, ".safetensors"))
    fail<UsageError>("export writes ONNX, and {} is named like another format",
                     flags.output.string());
  // Nothing is computed, so no GPU is started.
  const Model model = flags.model.open(Device::cpu(), common);
  ReplacedFiles({flags.output}).require_kept(model.files);
  const OutputClaim claim(flags.output, Role::onnx, flags.force);
  export_model(flags.output, fit_to_hand_on(model), flags.stores_float16);
  if (common.json) return fmt::print("{}", json_line({{"output", flags.output.string()}}));
  fmt::print("{}\n", flags.output.string());
}

}  // namespace convoy::detail::cli
