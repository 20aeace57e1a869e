#include "model/onnx/export.hpp"

#include "commands.hpp"
#include "graph/errors.hpp"
#include "json_output.hpp"

namespace convoy::cli {

void export_onnx(const ExportFlags& flags, const CommonFlags& common) {
  if (flags.output.extension() == ".safetensors")
    detail::fail<UsageError>("export writes ONNX, and {} is named like another format",
                             flags.output.string());
  // Nothing is computed, so no GPU is started.
  const detail::Model model = flags.model.open(Device::cpu(), common);
  model.require_kept_by(flags.output);
  detail::require_writable(flags.output);
  detail::onnx::export_model(flags.output, model);
  if (common.json) return fmt::print("{}", json_line({{"output", flags.output.string()}}));
  fmt::print("{}\n", flags.output.string());
}

}  // namespace convoy::cli
