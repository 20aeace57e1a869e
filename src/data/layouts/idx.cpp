#include "data/layouts/finders.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

#include "base/errors.hpp"
#include "base/shared_bytes.hpp"
#include "graph/backend.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

constexpr uint8_t unsigned_byte_code = 0x08;

/// The header is two zero bytes, a type code, the rank, and a big-endian 32-bit size for each axis.
class IdxFile {
 public:
  explicit IdxFile(const Path& path) : path_(path) {
    require_readable(path);
    file_.reset(gzopen(path.c_str(), "rb"));
    if (!file_) refuse("it cannot be opened");
    gzbuffer(file_.get(), 1 << 18);
  }

  /// The rank, or 0 if this is no IDX file of bytes.
  int read_magic() {
    std::array<uint8_t, 4> magic{};
    if (read_some(magic.data(), magic.size()) < 4 || magic[0] != 0 || magic[1] != 0) return 0;
    return magic[2] == unsigned_byte_code ? magic[3] : 0;
  }

  Shape read_shape(int least_rank, int most_rank, std::string_view contents) {
    const int rank = read_magic();
    if (rank < least_rank || rank > most_rank) {
      refuse(fmt::format("it is not an IDX file of {} in unsigned bytes", contents));
    }
    Shape shape;
    double promised = 1;
    for (int axis = 0; axis < rank; ++axis) {
      std::array<uint8_t, 4> size{};
      if (read_some(size.data(), size.size()) < 4) refuse("it is truncated inside its header");
      shape.push_back(int64_t{size[0]} << 24 | size[1] << 16 | size[2] << 8 | size[3]);
      promised *= static_cast<double>(shape.back());
    }
    if (promised == 0) refuse(fmt::format("it holds no {}", contents));
    // Nothing is allocated on the header's word alone: deflate expands data at most 1032 times.
    const auto stored = static_cast<double>(std::filesystem::file_size(path_));
    if (promised > stored * (gzdirect(file_.get()) ? 1 : 1032)) {
      refuse(fmt::format("it is truncated: {} bytes cannot hold the {} of its header", stored,
                         to_string(shape)));
    }
    return shape;
  }

  Tensor read_body(const Shape& shape) {
    const TensorType type(DType::u8, shape);
    const int64_t header = gztell(file_.get());
    const SharedBytes stored = SharedBytes::map(path_);
    const std::shared_ptr<void> memory = backend_of(Device::cpu()).allocate(header + type.bytes());
    const std::span room(static_cast<char*>(memory.get()), header + type.bytes());
    const bool is_plain = gzdirect(file_.get());
    const size_t size = is_plain ? stored.size() : inflate(stored, room);
    if (size > room.size()) refuse("it has more data than its header says");
    if (size < room.size()) {
      refuse(fmt::format("it is truncated: its data ends after {} of {} bytes", size - header,
                         type.bytes()));
    }
    std::memmove(room.data(), (is_plain ? stored.data() : room.data()) + header, type.bytes());
    return tensor_with({type, Device::cpu(), memory});
  }

 private:
  /// Gives the size of all the file's members. A short run waits for this, so it is libdeflate's
  /// work; zlib reads only the header, which takes a stream.
  [[nodiscard]] size_t inflate(const SharedBytes& gzip, std::span<char> room) const {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) throw std::bad_alloc();
    size_t size = 0;
    // As gzip does, it ignores padding after the last member.
    for (size_t at = 0; gzip.view().substr(at).starts_with("\x1f\x8b");) {
      size_t read = 0, written = 0;
      const libdeflate_result result =
          libdeflate_gzip_decompress_ex(inflater.get(), gzip.data() + at, gzip.size() - at,
                                        room.data() + size, room.size() - size, &read, &written);
      // A truncated member may seem too long, since libdeflate reads zeros past its end.
      if (result != LIBDEFLATE_SUCCESS)
        refuse("its gzip data is truncated or damaged, or it has more data than its header says");
      at += read;
      size += written;
    }
    return size;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    fail("cannot read {}: {}", path_.string(), cause);
  }

  [[nodiscard]] int status() const {
    int code = Z_OK;
    gzerror(file_.get(), &code);
    return code;
  }

  int64_t read_some(void* to, int64_t bytes) {
    const size_t got = gzfread(to, 1, bytes, file_.get());
    if (status() == Z_DATA_ERROR) refuse("its gzip data is damaged");
    if (status() != Z_OK && status() != Z_BUF_ERROR) refuse("reading it failed");
    return static_cast<int64_t>(got);
  }

  Path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
};

std::vector<int64_t> read_idx_labels(const Path& path) {
  IdxFile file(path);
  return file.read_body(file.read_shape(1, 1, "labels")).to_values<int64_t>();
}

struct IdxPair {
  Path pictures;
  Path labels;
};

/// The words of a name, without what differs between the forms of one file:
/// "Train-images.idx3-ubyte.gz" gives train, images, idx, ubyte. None if it is no IDX file's.
NameWords idx_words_of(const Path& path) {
  NameWords words = words_of(path.filename().native());
  for (std::string& word : words) {
    if (word.size() == 4 && word.starts_with("idx")) word.pop_back();
  }
  std::erase(words, "gz");
  const bool is_idx = has_any(words, {"idx"}) && (words.back() == "idx" || words.back() == "ubyte");
  return is_idx ? words : NameWords();
}

/// Pairs the files whose names differ only in "images" and "labels". Where a file is there both
/// packed and unpacked, the unpacked one comes first and is taken.
std::map<NameWords, IdxPair> pair_idx_files(const std::vector<Path>& paths) {
  std::map<NameWords, IdxPair> pairs;
  for (const Path& path : paths) {
    NameWords words = idx_words_of(path);
    const bool is_pictures = std::erase(words, "images") > 0;
    if (!is_pictures && std::erase(words, "labels") == 0) continue;
    Path& slot = is_pictures ? pairs[words].pictures : pairs[words].labels;
    if (slot.empty()) {
      slot = path;
    } else if (path.string() != slot.string() + ".gz") {
      fail("{} and {} claim to be the same data; keep one of them", slot.string(), path.string());
    }
  }
  return pairs;
}

Samples read_idx_pair(const IdxPair& files, const ReadOptions& options) {
  Samples samples{.pictures = PictureSet(files.pictures, read_idx_pictures(files.pictures))};
  const std::vector<int64_t> labels = read_idx_labels(files.labels);
  if (samples.count() != std::ssize(labels)) {
    fail("{} has {} pictures, but {} has {} labels", files.pictures.string(), samples.count(),
         files.labels.string(), labels.size());
  }
  set_targets(samples, Labels::from_numbers(labels), options.targets, files.labels);
  return samples;
}

PartReader idx_reader(const NameWords& words, const IdxPair& files) {
  if (files.labels.empty()) {
    fail("{} has no labels: the file with 'labels' in place of 'images' is missing",
         files.pictures.string());
  }
  if (files.pictures.empty()) {
    fail("{} has no pictures: the file with 'images' in place of 'labels' is missing",
         files.labels.string());
  }
  return {part_named_in(words),
          "IDX files",
          {files.pictures, files.labels},
          std::bind_front(read_idx_pair, files)};
}

}  // namespace

bool holds_idx_pictures(const Path& path) {
  const int rank = IdxFile(path).read_magic();
  return rank == 3 || rank == 4;
}

Tensor read_idx_pictures(const Path& path) {
  IdxFile file(path);
  const Shape stored = file.read_shape(3, 4, "pictures");
  const int64_t channels = stored.size() == 4 ? stored[3] : 1;
  if (channels != 1 && channels != 3) {
    fail("cannot read {}: the last axis of {} must be 1 or 3 channels", path.string(),
         to_string(stored));
  }
  // Channels-last is both the file's order and the native layout.
  return file.read_body({stored[0], channels, stored[1], stored[2]});
}

PartReaders find_idx_files(const Folder& folder) {
  PartReaders readers;
  for (const auto& [words, files] : pair_idx_files(folder.other_files())) {
    readers.push_back(idx_reader(words, files));
  }
  return readers;
}

PartReaders find_idx_files_of(const Path& pictures) {
  if (!has_any(idx_words_of(pictures), {"images"})) return {};
  std::vector<Path> paths = Folder(pictures.parent_path()).other_files();
  std::erase_if(paths, [](const Path& path) { return has_any(idx_words_of(path), {"images"}); });
  paths.push_back(pictures);
  for (const auto& [words, files] : pair_idx_files(paths)) {
    if (!files.pictures.empty()) return {idx_reader(words, files)};
  }
  return {};
}

}  // namespace convoy::detail
