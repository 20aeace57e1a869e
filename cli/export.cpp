#include "model/onnx/export.hpp"

#include "commands.hpp"
#include "json_output.hpp"

namespace convoy::cli {

void export_onnx(const ExportFlags& flags, const CommonFlags& common) {
  detail::require_distinct(flags.output, flags.model.path);
  detail::require_writable(flags.output);
  // Nothing is computed, so no GPU is started.
  detail::onnx::export_model(flags.output, flags.model.open(Device::cpu(), common));
  if (common.json) return fmt::print("{}", json_line({{"output", flags.output.string()}}));
  fmt::print("{}\n", flags.output.string());
}

}  // namespace convoy::cli
