#include "model/yolo_labels.hpp"

#include <numeric>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "model/outputs.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

/// YOLO counts from 0. So ids that do, or that are the classes' only names, are those of its files.
std::vector<int64_t> yolo_numbers_of(const Model& model) {
  const std::vector<int64_t>& ids = model.class_ids;
  if (!ids.empty()) {
    const auto [least, most] = std::ranges::minmax(ids);
    const bool are_names =
        std::ranges::equal(ids, model.names, {}, [](int64_t id) { return std::to_string(id); });
    if ((least == 0 || (least > 0 && are_names)) && most < limits::outputs.most) return ids;
  }
  std::vector<int64_t> places(model.names.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

/// A line for each number. One that no class has is its own name.
std::string yolo_class_list(const Model& model, const std::vector<int64_t>& numbers) {
  std::vector<std::string> lines = numbered_classes(std::ranges::max(numbers) + 1);
  for (size_t k = 0; k < numbers.size(); ++k) {
    std::string& line = lines[numbers[k]] = model.names[k];
    std::ranges::replace_if(
        line, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace

YoloLabels::YoloLabels(const Model& model, const std::vector<Input>& inputs, const Path& folder,
                       bool force)
    : force_(force),
      numbers_(yolo_numbers_of(model)),
      files_(place_in_folder(inputs, folder, ".txt")),
      texts_(files_.size()) {
  const Path list = folder / "classes.txt";
  if (std::ranges::count(files_, list) > 0)
    fail<UsageError>("{} would be both a picture's labels and the list of classes", list.string());
  if (const std::string classes = yolo_class_list(model, numbers_);
      first_bytes(list, classes.size() + 1) != classes) {
    files_.push_back(list);
    texts_.emplace_back(classes);
  }
  require_room();
}

void YoloLabels::require_room() const {
  for (const Path& file : files_) {
    if (!force_) require_replaceable(file, Role::labels);
    if (std::error_code absent; fs::exists(file, absent)) require_writable(file);
  }
}

void YoloLabels::add(size_t place, const Detections& found) {
  const auto height = static_cast<double>(found.size[0]),
             width = static_cast<double>(found.size[1]);
  std::string& text = texts_[place].emplace();
  for (const auto& [box, score, label] : found.boxes) {
    text += fmt::format("{} {:.6f} {:.6f} {:.6f} {:.6f}\n", numbers_[label], box.centre_x() / width,
                        box.centre_y() / height, box.width() / width, box.height() / height);
  }
}

void YoloLabels::write() const {
  require_room();  // someone may have begun to label while the model ran
  std::vector<Path> added;
  for (size_t i = 0; i < files_.size(); ++i) {
    if (!texts_[i]) continue;
    make_folder_for(files_[i]);
    if (std::error_code absent; !fs::exists(fs::symlink_status(files_[i], absent)))
      added.push_back(files_[i]);
  }
  try {
    for_each_in_parallel(std::ssize(files_), [&](int64_t i) {
      if (const auto& text = texts_[i]) write_file(files_[i], *text);
    });
  } catch (const Error&) {
    // A picture without its file would pass for background.
    for (std::error_code ignored; const Path& file : added) fs::remove(file, ignored);
    throw;
  }
}

}  // namespace convoy::detail
