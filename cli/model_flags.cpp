#include "commands.hpp"
#include "train/settings.hpp"

namespace convoy::cli {

using namespace detail;

Model ModelFlags::open(Device device, const CommonFlags& common) const {
  ModelOverrides given;
  try {
    given = read_attributes<ModelOverrides>(overrides.values);
  } catch (const AttributeError& error) {
    overrides.rethrow(error);
  }
  const PrecisionName precision =
      read_attributes<Settings>(settings.values).precision.value_or(PrecisionName::f32);
  const bool bfloat16 = uses_bfloat16(precision, device);
  Warnings warnings;
  Model model = open_model(path, given, device, warnings);
  for (const std::string& warning : warnings) common.say("warning", warning);
  model.bfloat16 = bfloat16;
  return model;
}

}  // namespace convoy::cli
