#include "commands.hpp"
#include "train/settings.hpp"

namespace convoy::detail::cli {

Model ModelFlags::open(Device device, const CommonFlags& common) const {
  const ModelOverrides given = ModelOverrides::read(overrides);
  const PrecisionName precision =
      read_attributes<Settings>(settings.values).precision.value_or(PrecisionName::f32);
  const bool bfloat16 = uses_bfloat16(precision, device);
  Warnings warnings;
  Model model = open_model(path, given, device, warnings);
  for (const std::string& warning : warnings) common.say("warning", warning);
  model.files.insert(model.files.end(), overrides.files.begin(), overrides.files.end());
  model.bfloat16 = bfloat16;
  return model;
}

}  // namespace convoy::detail::cli
