// Prints the boxes that training would get from a data set, as a line of JSON for each part.
#include <nlohmann/json.hpp>

#include "data/layouts/source.hpp"

int main(int count, char** arguments) try {
  using namespace convoy::detail;
  if (count != 2) fail("usage: convoy_boxes DATA");
  const DataSource data(arguments[1], {.wish = LayoutChoices::Wish::boxes});
  for (const Part part : data.parts()) {
    const Samples samples = data.load(part, {.targets = TargetKind::boxes});
    const auto& [names, sets, ids] = samples.boxes;
    nlohmann::json pictures = nlohmann::json::object();
    for (int64_t i = 0; i < std::ssize(sets); ++i) {
      auto& rows = pictures[Path(samples.pictures.name(i)).stem()] = nlohmann::json::array();
      for (const auto& [box, label, kind] : sets[i]) {
        constexpr std::array kinds{"plain", "difficult", "crowd"};
        rows.push_back({names[label], box.left, box.top, box.right, box.bottom,
                        kinds.at(static_cast<size_t>(kind))});
      }
    }
    const nlohmann::json line{{"part", to_string(part)},
                              {"names", names},
                              {"ids", ids},
                              {"pictures", pictures},
                              {"warnings", samples.warnings}};
    fmt::print("{}\n", line.dump());
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
