#include "commands.hpp"

namespace convoy::cli {

using namespace detail;

Model ModelFlags::open(Device device, const CommonFlags& common) const {
  ModelOverrides given;
  try {
    given = read_attributes<ModelOverrides>(overrides.values);
  } catch (const AttributeError& error) {
    overrides.rethrow(error);
  }
  Warnings warnings;
  Model model = open_model(path, given, device, warnings);
  for (const std::string& warning : warnings) common.say("warning", warning);
  return model;
}

}  // namespace convoy::cli
