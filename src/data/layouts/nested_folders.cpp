// The layouts in which each part is a folder or a file by itself, at any depth of wrappers.
#include "data/layouts/finders.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/layouts/table_files.hpp"
#include "data/tables/table_samples.hpp"

namespace convoy::detail {
namespace {

/// Where in a data set a folder lies.
struct Surroundings {
  TextChoices text;
  /// Inside a part, a folder called `train` is a class like any other.
  bool is_in_a_part = false;
  /// The training part's subfolders, if it has several. Where another part has just one of them,
  /// that is a class and no wrapper.
  std::vector<Path> classes = {};
};

PartReaders find_in_folder(const Folder& folder, const Surroundings& surroundings);

bool has_part(const PartReaders& readers, Part part) {
  return std::ranges::count(readers, std::optional(part), &PartReader::part) > 0;
}

/// The arrays' own names come before the name of their archive.
PartReaders npz_readers(const Path& archive, std::optional<Part> part) {
  PartReaders readers = find_npz_parts(archive);
  if (readers.size() == 1 && !readers[0].part) readers[0].part = part;
  return readers;
}

PartReaders find_tables_and_arrays(const Folder& folder, const TableFiles& tables) {
  const std::vector<Path> files = folder.other_files();
  PartReaders readers = find_npy_files(files);
  for (const Path& path : files) {
    if (!is_named_npz(path)) continue;
    std::ranges::move(npz_readers(path, part_named_in(words_of(path.stem().native()))),
                      std::back_inserter(readers));
  }
  // A table beside arrays describes them more often than the other way round.
  return readers.empty() ? tables.others() : readers;
}

Surroundings surroundings_of(const std::vector<PartFolder>& parts, const TextChoices& text) {
  Surroundings surroundings{.text = text, .is_in_a_part = true};
  const auto train = std::ranges::find(parts, Part::train, &PartFolder::part);
  if (train == parts.end()) return surroundings;
  const std::vector<Path> subfolders = Folder(train->path).subfolders();
  if (subfolders.size() < 2) return surroundings;
  for (const Path& path : subfolders) surroundings.classes.push_back(path.filename());
  return surroundings;
}

std::optional<PartReader> part_folder_reader(const PartFolder& folder,
                                             const Surroundings& surroundings,
                                             const TableFiles& tables_beside) {
  PartReaders found = find_in_folder(Folder(folder.path), surroundings);
  if (found.size() > 1) {
    std::erase_if(found, [&](const PartReader& reader) { return reader.part != folder.part; });
  }
  if (found.empty()) return std::nullopt;
  PartReader reader = std::move(found[0]);
  if (reader.layout == plain_pictures_layout) {
    reader = tables_beside.list_of(folder.path).value_or(reader);
  }
  reader.part = folder.part;
  reader.sources.push_back(folder.path);
  return reader;
}

/// Part folders, and tables that list pictures. A table named for a part speaks for its folder.
PartReaders find_named_parts(const Folder& folder, const TableFiles& tables,
                             const TextChoices& text) {
  const std::vector<PartFolder> part_folders = find_part_folders(folder);
  const Surroundings inside = surroundings_of(part_folders, text);
  const PartReaders lists = tables.lists();
  PartReaders readers = lists;
  for (const PartFolder& part_folder : part_folders) {
    if (has_part(lists, part_folder.part)) continue;
    if (auto reader = part_folder_reader(part_folder, inside, tables)) {
      readers.push_back(std::move(*reader));
    }
  }
  return readers;
}

bool holds_no_pictures(const Path& folder) try {
  const PictureListing listing = list_pictures(Folder(folder));
  return listing.files.empty() && listing.missing.empty();
} catch (const FileError&) {
  return false;
}

/// The one subfolder of a folder without pictures, as archives unpack; or one such as `images/`,
/// beside others that hold no pictures.
std::optional<Path> find_wrapper(const Folder& folder, const Surroundings& surroundings) {
  std::vector<Path> subfolders = folder.subfolders();
  if (std::ranges::count_if(subfolders, is_named_for_pictures) == 1) {
    std::erase_if(subfolders, [](const Path& path) {
      return !is_named_for_pictures(path) && holds_no_pictures(path);
    });
  }
  if (subfolders.size() != 1 || folder.has(Folder::Kind::picture) ||
      std::ranges::count(surroundings.classes, subfolders[0].filename()) > 0) {
    return std::nullopt;
  }
  return subfolders[0];
}

PartReaders look_through(const Path& wrapper, const Surroundings& surroundings) {
  PartReaders readers = find_in_folder(Folder(wrapper), surroundings);
  if (readers.size() != 1 || readers[0].layout != plain_pictures_layout ||
      is_named_for_pictures(wrapper)) {
    return readers;
  }
  // One folder of pictures may as well be one class, which only the caller's wish can tell.
  readers[0].read = [wrapper, read_plain = readers[0].read](const ReadOptions& options) {
    Samples samples = read_plain(options);
    if (options.targets == TargetKind::labels) {
      samples.labels = {{wrapper.filename()}, std::vector<int64_t>(samples.count(), 0)};
    }
    return samples;
  };
  return readers;
}

bool only_undecoded(const PartReader& reader) {
  return reader.layout == plain_pictures_layout &&
         reader.read({.targets = TargetKind::none, .skip_bad = true}).count() == 0;
}

/// Pictures come before the tables and arrays beside them, unless those make several parts.
PartReaders find_by_contents(const Folder& folder, const Surroundings& surroundings,
                             const TableFiles& tables) {
  const std::optional<Path> wrapper = find_wrapper(folder, surroundings);
  PartReaders pictures =
      wrapper ? look_through(*wrapper, surroundings) : find_picture_folders(folder);
  if (pictures.empty()) return find_tables_and_arrays(folder, tables);
  try {
    PartReaders files = one_for_each_part(find_tables_and_arrays(folder, tables));
    // A logo in a format that is not decoded does not stand in a table's way.
    const bool prevail = files.size() > 1 || (!files.empty() && only_undecoded(pictures[0]));
    return prevail ? files : pictures;
  } catch (const Error&) {
    return pictures;  // those files are no data set, and are listed as skipped
  }
}

/// The layouts, from the one that names make most certain to the one that they say least about.
PartReaders recognize(const Folder& folder, const Surroundings& surroundings) {
  if (PartReaders found = find_idx_files(folder); !found.empty()) return found;
  if (PartReaders found = find_cifar_files(folder.other_files()); !found.empty()) return found;
  const TableFiles tables(folder, surroundings.text);
  PartReaders found = surroundings.is_in_a_part
                          ? tables.lists()
                          : find_named_parts(folder, tables, surroundings.text);
  if (found.empty()) return find_by_contents(folder, surroundings, tables);
  // The test part's answers often come in an archive of their own, and unpack beside the rest.
  const std::optional<Path> wrapper = find_wrapper(folder, surroundings);
  if (wrapper && !surroundings.is_in_a_part &&
      std::ranges::all_of(found, [](const PartReader& list) {
        return list.part == Part::test && list.layout == picture_list_layout;
      })) {
    for (PartReader& reader : look_through(*wrapper, surroundings)) {
      if (reader.part && reader.part != Part::test) found.push_back(std::move(reader));
    }
  }
  return found;
}

/// Without the part that a broken link is named for, another would be scored or trained on.
void require_part(PartReader& reader, const Path& link) {
  reader.read = [link, read = reader.read](const ReadOptions& options) {
    Samples samples = read(options);
    skip_or_refuse(samples, {link, "it is a broken link"}, options);
    return samples;
  };
}

/// Has the first reader list whatever else the folder holds.
void note_what_is_unread(const Folder& folder, PartReaders& readers) {
  std::vector<Path> sources;
  for (const PartReader& reader : readers) {
    std::ranges::copy(reader.sources, std::back_inserter(sources));
  }
  if (sources.empty() || std::ranges::count(sources, folder.path()) > 0) return;
  for (const Folder::Entry& entry : folder.entries()) {
    const Path path = folder.path() / entry.name;
    if (std::ranges::any_of(sources, [&](const Path& used) { return is_within(used, path); })) {
      continue;
    }
    if (entry.kind == Folder::Kind::broken_link) {
      if (part_named_in(words_of(entry.name))) {
        for (PartReader& reader : readers) require_part(reader, path);
        continue;
      }
      readers[0].warnings.push_back(path.string() + " is left out: it is a broken link");
    }
    readers[0].passed_over.push_back({path, "no part of the data is read from it"});
  }
}

PartReaders find_in_folder(const Folder& folder, const Surroundings& surroundings) {
  PartReaders readers = one_for_each_part(recognize(folder, surroundings));
  note_what_is_unread(folder, readers);
  return readers;
}

}  // namespace

PartReaders one_for_each_part(PartReaders readers) {
  if (has_part(readers, Part::train)) {
    std::erase_if(readers, [](const PartReader& reader) { return !reader.part; });
  }
  const auto part_of = [](const PartReader& reader) { return reader.part.value_or(Part::train); };
  std::ranges::sort(readers, {}, [&](const PartReader& reader) {
    return std::pair(part_of(reader), reader.sources[0]);
  });
  if (const auto twin = std::ranges::adjacent_find(readers, {}, part_of); twin != readers.end()) {
    fail(
        "both {} and {} look like the {} part; name one of them instead of their folder, or with "
        "--targets",
        twin[0].sources[0].string(), twin[1].sources[0].string(), to_string(part_of(*twin)));
  }
  return readers;
}

PartReaders find_nested(const Folder& folder, const TextChoices& text) {
  return find_in_folder(folder, {text});
}

PartReaders find_in_file(const Path& path) {
  require_readable(path);
  // Only a bare name counts here: whoever names `blood_test.csv` means to train on it.
  const NameWords words = words_of(path.stem().native());
  const std::optional<Part> part = words.size() == 1 ? part_named_in(words) : std::nullopt;
  if (is_named_like_a_table(path)) return {table_reader(path, part)};
  if (is_named_npz(path)) return one_for_each_part(npz_readers(path, part));
  if (is_named_npy(path)) return {find_npy_files_of(path)};
  if (PartReaders found = find_cifar_files({path}); !found.empty()) return found;
  return find_idx_files_of(path);
}

}  // namespace convoy::detail
