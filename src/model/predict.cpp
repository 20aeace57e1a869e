#include "model/predict.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <set>

#include "data/readers/idx.hpp"
#include "data/pictures/picture.hpp"
#include "graph/errors.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

bool is_named_like_a_picture(const Path& path) {
  std::string suffix = path.extension().string();
  std::ranges::transform(suffix, suffix.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return suffix == ".png" || suffix == ".jpg" || suffix == ".jpeg";
}

std::vector<Path> pictures_below(const Path& folder) {
  std::vector<Path> found;
  std::set<Path> visited{fs::canonical(folder)};  // since links may form a loop
  for (fs::recursive_directory_iterator entry(folder,
                                              fs::directory_options::follow_directory_symlink);
       entry != fs::end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.') ||
        (entry->is_directory() && !visited.insert(fs::canonical(entry->path())).second)) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory() && is_named_like_a_picture(entry->path())) {
      found.push_back(entry->path());
    }
  }
  if (found.empty()) fail("{} holds no PNG or JPEG pictures", folder.string());
  std::ranges::sort(found);
  return found;
}

/// Joins pictures [1, C, H, W] of one type and size.
Tensor stack(const Tensors& pictures) {
  TensorType type = type_of(pictures.front());
  const int64_t bytes = type.bytes();
  type.shape[0] = std::ssize(pictures);
  Tensor batch = allocate_tensor(type, Device::cpu());
  for (size_t i = 0; i < pictures.size(); ++i) {
    std::memcpy(static_cast<std::byte*>(address_of(batch)) + i * bytes, address_of(pictures[i]),
                bytes);
  }
  return batch;
}

}  // namespace

std::vector<Path> list_inputs(const std::vector<Path>& inputs) {
  std::vector<Path> files;
  for (const Path& input : inputs) {
    if (std::error_code ignored; fs::is_directory(input, ignored)) {
      std::ranges::copy(pictures_below(input), std::back_inserter(files));
    } else {
      files.push_back(input);
    }
  }
  std::ranges::for_each(files, require_readable);
  return files;
}

void predict_files(const Model& model, Device device, const std::vector<Path>& files,
                   const PredictionVisitor& visit) {
  const Classifier classifier(model, device);
  Tensors waiting;
  std::vector<std::string> names;
  const auto flush = [&] {
    if (waiting.empty()) return;
    classifier.classify(stack(waiting),
                        [&](int64_t i, const Scores& scores) { visit(names[i], scores); });
    waiting.clear();
    names.clear();
  };
  for (const Path& file : files) {
    if (holds_idx_pictures(file)) {
      flush();
      classifier.classify(read_idx_pictures(file), [&](int64_t i, const Scores& scores) {
        visit(fmt::format("{}[{}]", file.string(), i), scores);
      });
      continue;
    }
    waiting.push_back(widen_pixels(model.preprocessing.frame(read_picture(file))));
    names.push_back(file.string());
    if (std::ssize(waiting) == classifier.batch_size()) flush();
  }
  flush();
}

}  // namespace convoy::detail
