#include "model/chain.hpp"

namespace convoy::detail {

PainterChain::PainterChain(std::span<const Model> models, Device device, int64_t tile_side) {
  for (const Model& model : models) painters_.emplace_back(model, device, tile_side);
}

void PainterChain::run(const Samples& samples, int64_t first, const OnUnreadable& skip,
                       const Visit& visit) const {
  run_from(0, samples, first, skip, visit);
}

void PainterChain::run_from(size_t stage, const Samples& samples, int64_t first,
                            const OnUnreadable& skip, const Visit& visit) const {
  if (stage == painters_.size()) return visit(samples, first);
  painters_[stage].paint(samples.pictures, skip, [&](const Painter::Results& results) {
    // A picture that was skipped ends a run of neighbours.
    for (auto next = results.begin(); next != results.end();) {
      const int64_t begin = next->index;
      std::vector<std::string> names;
      std::vector<Picture> pictures;
      for (; next != results.end() && next->index == begin + std::ssize(names); ++next) {
        names.push_back(samples.pictures.name(next->index));
        pictures.push_back(next->value);
      }
      run_from(stage + 1, {.pictures = {std::move(names), std::move(pictures)}}, first + begin,
               skip, visit);
    }
  });
}

}  // namespace convoy::detail
