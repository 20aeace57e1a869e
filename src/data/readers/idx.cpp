#include "data/readers/idx.hpp"

#include <zlib.h>

#include <algorithm>

#include "graph/errors.hpp"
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

  void read_body(void* to, int64_t bytes) {
    if (const int64_t got = read_some(to, bytes); got < bytes) {
      refuse(fmt::format("it is truncated: its data ends after {} of {} bytes", got, bytes));
    }
    // Reading on to the end also checks gzip's checksum.
    uint8_t extra = 0;
    if (read_some(&extra, 1) > 0) refuse("it has more data than its header says");
    if (status() == Z_BUF_ERROR) refuse("it is truncated: its gzip checksum is missing");
  }

 private:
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
  Tensor pictures =
      allocate_tensor({DType::u8, {stored[0], channels, stored[1], stored[2]}}, Device::cpu());
  file.read_body(address_of(pictures), pictures.size());
  return pictures;
}

std::vector<int64_t> read_idx_labels(const Path& path) {
  IdxFile file(path);
  std::vector<uint8_t> labels(file.read_shape(1, 1, "labels").front());
  file.read_body(labels.data(), std::ssize(labels));
  return {labels.begin(), labels.end()};
}

}  // namespace convoy::detail
