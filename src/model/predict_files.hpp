// What `predict` is given, and where pictures made from it go.
#pragma once

#include <optional>
#include <vector>

#include "data/reading.hpp"
#include "model/painter.hpp"

namespace convoy::detail {

/// Samples to predict, and the file or folder that the user named for them.
struct Input {
  Path path;
  Samples samples;
};

/// Throws for an input of a kind that the model does not take.
CONVOY_EXPORT std::vector<Input> read_inputs_for(const Model& model, const std::vector<Path>& paths,
                                                 bool skip_bad);

/// Throws a UsageError unless the model can work in tiles of that side.
CONVOY_EXPORT void require_tiles_for(const Model& model, int64_t side);

/// Leaves out the pictures that an input folder holds in this subfolder.
CONVOY_EXPORT void leave_out_folder(std::vector<Input>& inputs, const Path& folder);
/// The same, but only those that Convoy wrote.
CONVOY_EXPORT void leave_out_results(std::vector<Input>& inputs, const Path& folder);

/// The inputs' samples, with neighbouring picture files joined so that they share batches.
CONVOY_EXPORT std::vector<Samples> join_inputs(const std::vector<Input>& inputs);

/// A file for each picture of the inputs, in turn. `output` is the file for a single picture, or
/// else a folder that mirrors the inputs' subfolders. Throws if two pictures would share a file.
CONVOY_EXPORT std::vector<Path> place_pictures(const std::vector<Input>& inputs, const Path& output,
                                               std::string_view suffix);

/// The same, with `folder` a folder whatever its name.
CONVOY_EXPORT std::vector<Path> place_in_folder(const std::vector<Input>& inputs,
                                                const Path& folder, std::string_view suffix);

/// Makes the folder in which a file is to lie, and those above it.
CONVOY_EXPORT void make_folder_for(const Path& file);

/// The files for the pictures of the inputs, in turn.
struct PaintedFiles {
  std::vector<Path> results;
  /// For each picture with its result drawn on it, if that is wanted.
  std::vector<Path> drawings = {};
};

/// Writes the results of some pictures, with any drawings, to the files from `first` on.
CONVOY_EXPORT void write_painted(const Model& model, const PictureSet& pictures,
                                 const Painter::Results& results, const PaintedFiles& files,
                                 size_t first);

/// Those below a folder that has no pictures, or the file itself if it is a video.
CONVOY_EXPORT std::vector<Path> videos_named_by(const Path& path);

}  // namespace convoy::detail
