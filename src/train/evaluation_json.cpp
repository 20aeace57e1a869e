#include "train/evaluation_json.hpp"

namespace convoy::detail {
namespace {

using Json = nlohmann::ordered_json;

Json classes_of(const Confusion& confusion, bool with_iou) {
  Json classes = Json::array();
  for (int64_t label = 0; label < confusion.size(); ++label) {
    classes.push_back({{"name", confusion.classes()[label]},
                       {"count", confusion.labelled(label)},
                       {"precision", confusion.precision(label)},
                       {"recall", confusion.recall(label)}});
    if (with_iou) classes.back()["iou"] = confusion.iou(label);
  }
  return classes;
}

Json json_of(const ClassScores& scores) {
  const Confusion& confusion = scores.confusion;
  return {{"accuracy", confusion.accuracy()},
          {"balanced_accuracy", confusion.balanced_accuracy()},
          {"baseline_accuracy", confusion.baseline_accuracy()},
          {"classes", classes_of(confusion, false)}};
}

Json json_of(const MaskScores& scores) {
  return {{"miou", scores.confusion.mean_iou()},
          {"pixel_accuracy", scores.confusion.accuracy()},
          {"classes", classes_of(scores.confusion, true)}};
}

Json json_of(const NumberScores& scores) {
  return {{"rmse", scores.rmse}, {"mae", scores.mae}, {"baseline_rmse", scores.baseline_rmse}};
}

Json json_of(const PictureScores& scores) {
  return {{"psnr", scores.psnr}, {"baseline_psnr", scores.baseline_psnr}};
}

}  // namespace

Json json_of(Task task, const Evaluation& result) {
  Json json{{"task", to_string(task)},   {"split", result.split},
            {"samples", result.samples}, {"skipped", result.unreadable},
            {"unknown", result.unknown}, {"copies", result.copies},
            {"loss", result.loss}};
  json.update(std::visit([](const auto& scores) { return json_of(scores); }, result.scores));
  return json;
}

}  // namespace convoy::detail
