#include "data/layouts/finders.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/layouts/array_samples.hpp"
#include "data/layouts/folder.hpp"

namespace convoy::detail {
namespace {

enum class ArrayRole : uint8_t { unknown, inputs, targets };

ArrayRole role_called(const std::string& word) {
  if (has_any({word}, {"x", "images", "image", "imgs", "input", "inputs", "features", "data"})) {
    return ArrayRole::inputs;
  }
  if (has_any({word}, {"y", "labels", "label", "targets", "target", "masks", "mask"})) {
    return ArrayRole::targets;
  }
  return ArrayRole::unknown;
}

/// An array that has not been read yet, and what its name says.
struct NamedArray {
  explicit NamedArray(Path path, std::optional<ZipMember> in_archive = std::nullopt)
      : file(std::move(path)),
        member(std::move(in_archive)),
        name((member ? Path(member->name) : file).stem()) {
    // np.savez(file, x, y) gives these two names.
    const NameWords words = words_of(name == "arr_0" ? "x" : (name == "arr_1" ? "y" : name));
    part = part_named_in(words);
    are_masks = has_any(words, {"masks", "mask"});
    for (const std::string& word : without_parts(words)) {
      // The greater role wins: "label_data" holds targets.
      role = std::max(role, role_called(word));
      if (role_called(word) == ArrayRole::unknown) other_words.push_back(word);
    }
    if (part && without_parts(words).empty()) role = ArrayRole::inputs;
    if (has_any(words, {"names"})) role = ArrayRole::unknown;
  }

  [[nodiscard]] NpyArray read() const { return member ? NpyArray(file, *member) : NpyArray(file); }
  [[nodiscard]] std::string shown() const {
    return member ? fmt::format("{}:{}", file.string(), name) : file.string();
  }

  Path file;
  std::optional<ZipMember> member;
  std::string name;
  std::optional<Part> part;
  ArrayRole role = ArrayRole::unknown;
  bool are_masks = false;
  NameWords other_words;
};

using NamedArrays = std::vector<NamedArray>;

/// The part's arrays in this role. Where several are, those whose names say nothing more than
/// `other_words`, if any do: `x_train` before `x_train_mean`.
NamedArrays arrays_in_role(NamedArrays arrays, ArrayRole role, std::optional<Part> part,
                           const NameWords& other_words) {
  std::erase_if(arrays,
                [&](const auto& array) { return array.role != role || array.part != part; });
  if (std::ranges::count(arrays, other_words, &NamedArray::other_words) > 0) {
    std::erase_if(arrays, [&](const auto& array) { return array.other_words != other_words; });
  }
  return arrays;
}

const NamedArray& choose_targets(const NamedArrays& candidates, const ReadOptions& options) {
  if (candidates.size() == 1) return candidates[0];
  for (const NamedArray& array : candidates) {
    for (const std::string& name : options.columns.targets) {
      if (without_parts(words_of(array.name)) == without_parts(words_of(name))) return array;
    }
  }
  fail("both {} and {} look like the targets; choose one with --target", candidates[0].shown(),
       candidates[1].shown());
}

PartReader array_reader(const NamedArray& inputs, const NamedArrays& all) {
  const NamedArrays targets =
      arrays_in_role(all, ArrayRole::targets, inputs.part, inputs.other_words);
  std::vector<Path> sources{inputs.file};
  for (const NamedArray& array : targets) {
    if (!array.member) sources.push_back(array.file);
  }
  return {inputs.part, "NumPy arrays", sources, [inputs, targets](const ReadOptions& options) {
            Samples samples = samples_of(inputs.read(), options.input_levels);
            if (!targets.empty() && options.targets != TargetKind::none) {
              const NamedArray& chosen = choose_targets(targets, options);
              add_targets(samples, chosen.read(), options, chosen.are_masks);
            }
            return samples;
          }};
}

PartReaders array_readers(NamedArrays arrays) {
  // Whatever it is called, the only array that is no target holds the inputs.
  const auto is_no_target = [](const auto& array) { return array.role != ArrayRole::targets; };
  if (std::ranges::count_if(arrays, is_no_target) == 1) {
    std::ranges::find_if(arrays, is_no_target)->role = ArrayRole::inputs;
  }
  PartReaders readers;
  for (const auto part :
       std::initializer_list<std::optional<Part>>{Part::train, Part::val, Part::test, {}}) {
    const NamedArrays inputs = arrays_in_role(arrays, ArrayRole::inputs, part, {});
    if (inputs.size() > 1 && inputs[0].member) {
      fail("both {} and {} look like the inputs", inputs[0].shown(), inputs[1].shown());
    }
    for (const NamedArray& array : inputs) readers.push_back(array_reader(array, arrays));
  }
  return readers;
}

NamedArrays npy_files_among(const std::vector<Path>& files) {
  NamedArrays arrays;
  for (const Path& path : files) {
    if (is_named_npy(path)) arrays.emplace_back(path);
  }
  return arrays;
}

}  // namespace

PartReaders find_npz_parts(const Path& archive) {
  NamedArrays arrays;
  std::string names;
  for (const ZipMember& member : list_zip(archive)) {
    if (is_named_npy(member.name) && !is_hidden(Path(member.name).filename().native())) {
      names += (names.empty() ? "" : ", ") + arrays.emplace_back(archive, member).name;
    }
  }
  PartReaders readers = array_readers(std::move(arrays));
  if (readers.empty()) {
    fail("{} has no inputs among its arrays [{}]; name them x and y, or x_train, y_train and so on",
         archive.string(), names);
  }
  return readers;
}

PartReaders find_npy_files(const std::vector<Path>& files) {
  return array_readers(npy_files_among(files));
}

PartReader find_npy_files_of(const Path& inputs) {
  const NamedArray named(inputs);
  NamedArrays beside;
  if (named.role == ArrayRole::inputs) {
    beside = npy_files_among(Folder(inputs.parent_path()).other_files());
    std::erase_if(beside,
                  [&](const auto& array) { return array.other_words != named.other_words; });
  }
  return array_reader(named, beside);
}

}  // namespace convoy::detail
