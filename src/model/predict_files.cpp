#include "model/predict_files.hpp"

#include <map>

#include "base/errors.hpp"
#include "data/layouts/folder.hpp"
#include "data/layouts/source.hpp"
#include "data/video/video.hpp"
#include "model/coco_results.hpp"
#include "model/drawing.hpp"
#include "model/predictor.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

bool has_picture_files(const Samples& samples) {
  return !samples.pictures.empty() && !samples.pictures.is_array();
}

/// The name of a picture's result within the output folder, without its suffix.
Path mirrored_name(const Input& input, int64_t index, bool is_alone) {
  const PictureSet& pictures = input.samples.pictures;
  const Path named = (fs::absolute(input.path) / "").lexically_normal().parent_path();
  if (pictures.is_array()) return named.stem() / std::to_string(index);
  const bool is_folder = fs::is_directory(input.path);
  const Path file = fs::absolute(pictures.name(index)).lexically_normal();
  Path name = file.lexically_relative(is_folder ? named : named.parent_path());
  // A table may list pictures from anywhere.
  if (name.empty() || *name.begin() == "..") name = file.filename();
  if (is_named_like_a_picture(name)) name.replace_extension();
  return is_folder && !is_alone ? named.filename() / name : name;
}

void make_folders_for(const Painter::Results& results, std::span<const Path> places) {
  for (const auto& [index, picture] : results) make_folder_for(places[index]);
}

void write_results(const Model& model, const Painter::Results& results,
                   std::span<const Path> places) {
  make_folders_for(results, places);
  for_each_in_parallel(std::ssize(results), [&](int64_t i) {
    const auto& [index, picture] = results[i];
    write_picture(places[index], model.task->form() == AnswerForm::mask
                                     ? model.masks.mask_of(picture.pixels)
                                     : picture);
  });
}

void write_drawings(const Model& model, const PictureSet& pictures, const Painter::Results& results,
                    std::span<const Path> places) {
  make_folders_for(results, places);
  for_each_in_parallel(std::ssize(results), [&](int64_t i) {
    const auto& [index, answer] = results[i];
    Drawing drawing(pictures.read(index));
    model.task->draw(drawing, model, answer.pixels);
    write_picture(places[index], drawing.finish());
  });
}

void leave_out_within(std::vector<Input>& inputs, const Path& folder, bool (*goes)(const Path&)) {
  const auto is_inside = [whole = fs::absolute(folder)](const Path& path) {
    return is_within(fs::absolute(path), whole);
  };
  for (auto& [path, samples] : inputs) {
    if (!has_picture_files(samples) || is_inside(path)) continue;
    std::vector<int64_t> kept;
    for (int64_t i = 0; i < samples.count(); ++i) {
      const Path file = samples.pictures.name(i);
      if (!is_inside(file) || !goes(file)) kept.push_back(i);
    }
    samples = samples.select(kept);
  }
}

}  // namespace

std::vector<Input> read_inputs_for(const Model& model, const std::vector<Path>& paths,
                                   bool skip_bad) {
  ReadOptions options = model.read_options();
  options.skip_bad = skip_bad;
  std::vector<Input> inputs;
  for (const Path& path : paths) {
    const bool is_coco = !model.table && holds_coco(path);
    inputs.push_back(
        {path, is_coco ? read_pictures_of_coco(path, options) : read_inputs(path, options)});
    Samples& samples = inputs.back().samples;
    require_inputs_for(model, samples, path.string());
    if (inputs.size() == 1) model.preprocessing.check_range(samples.pictures, samples.warnings);
    if (!samples.pictures.is_array()) continue;
    // [H, W, 3] reads as many pictures that are three pixels wide.
    const Tensor first = samples.pictures.read(0).pixels;
    if (first.dim(1) == 1 && first.dim(3) == 3 && model.preprocessing.size[1] != 3) {
      fail(
          "{} seems to be one colour picture; an array needs a first axis that counts its pictures",
          path.string());
    }
  }
  return inputs;
}

void require_tiles_for(const Model& model, int64_t side) {
  if (model.task->is_dense()) return;
  if (!model.task->finds_boxes())
    fail<UsageError>("--tile is only for models that make pictures of any size, or find boxes");
  constexpr int64_t most_enlargement = 8;
  const int64_t frame = std::ranges::max(model.preprocessing.size);
  if (side < frame / most_enlargement) {
    fail<UsageError>(
        "a tile is enlarged to the model's {} pixels, so --tile is at least {}, and not {}", frame,
        frame / most_enlargement, side);
  }
}

void leave_out_folder(std::vector<Input>& inputs, const Path& folder) {
  leave_out_within(inputs, folder, [](const Path&) { return true; });
}

void leave_out_results(std::vector<Input>& inputs, const Path& folder) {
  leave_out_within(inputs, folder, holds_own_picture);
}

std::vector<Samples> join_inputs(const std::vector<Input>& inputs) {
  std::vector<Samples> joined;
  std::vector<std::string> files;
  const auto flush = [&] {
    if (!files.empty()) joined.push_back({.pictures = PictureSet(std::exchange(files, {}))});
  };
  for (const auto& [path, samples] : inputs) {
    if (has_picture_files(samples)) {
      for (int64_t i = 0; i < samples.count(); ++i) files.push_back(samples.pictures.name(i));
    } else {
      flush();
      joined.push_back(samples);
    }
  }
  flush();
  return joined;
}

std::vector<Path> place_pictures(const std::vector<Input>& inputs, const Path& output,
                                 std::string_view suffix) {
  const bool is_one_file = inputs.size() == 1 && !fs::is_directory(inputs.front().path) &&
                           inputs.front().samples.count() == 1;
  const bool names_a_file =
      is_named_like_a_picture(output) || (is_one_file && output.has_extension());
  if (names_a_file && !fs::is_directory(output)) {
    if (inputs.size() > 1 || inputs.front().samples.count() > 1) {
      fail<UsageError>("{} is one picture, and there are several inputs; give a folder",
                       output.string());
    }
    if (!can_write_picture(output)) {
      fail<UsageError>("cannot write {}: Convoy writes PNG, JPEG, WebP and TIFF", output.string());
    }
    return {output};
  }
  return place_in_folder(inputs, output, suffix);
}

std::vector<Path> place_in_folder(const std::vector<Input>& inputs, const Path& folder,
                                  std::string_view suffix) {
  if (fs::exists(folder) && !fs::is_directory(folder))
    fail<FileError>("cannot write into {}: it is not a folder", folder.string());

  std::vector<Path> places;
  std::map<Path, std::string> sources;
  for (const Input& input : inputs) {
    for (int64_t i = 0; i < input.samples.count(); ++i) {
      const Path& place =
          places.emplace_back(folder / mirrored_name(input, i, inputs.size() == 1).concat(suffix));
      const std::string source = input.samples.pictures.name(i);
      if (const auto [first, is_new] = sources.emplace(place, source); !is_new) {
        fail<UsageError>("{} and {} would both be written to {}", first->second, source,
                         place.string());
      }
    }
  }
  return places;
}

void make_folder_for(const Path& file) {
  const Path folder = file.parent_path();
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) fail<FileError>("cannot make the folder {}: {}", folder.string(), error.message());
}

void write_painted(const Model& model, const PictureSet& pictures, const Painter::Results& results,
                   const PaintedFiles& files, size_t first) {
  write_results(model, results, std::span(files.results).subspan(first));
  if (!files.drawings.empty())
    write_drawings(model, pictures, results, std::span(files.drawings).subspan(first));
}

std::vector<Path> videos_named_by(const Path& path) {
  if (std::error_code absent; !fs::is_directory(path, absent))
    return is_named_like_a_video(path) ? std::vector{path} : std::vector<Path>();
  // Most folders begin with a picture, and need no second listing.
  const Folder folder(path);
  if (folder.has(Folder::Kind::picture)) return {};
  const PictureListing listing = list_pictures(folder);
  return listing.files.empty() ? videos_in(listing) : std::vector<Path>();
}

}  // namespace convoy::detail
