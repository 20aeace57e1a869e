#include <endian.h>

#include <algorithm>
#include <cctype>

#include "base/errors.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/pixels.hpp"
#include "data/pictures/raster.hpp"
#include "data/video/ffmpeg.hpp"

namespace convoy::detail {
namespace {

/// Comments count as blanks.
int next_letter(FILE* stream) {
  int letter = std::getc(stream);
  if (letter != '#') return letter;
  while (letter != '\n' && letter != EOF) letter = std::getc(stream);
  return letter;
}

int next_mark(FILE* stream) {
  int letter = next_letter(stream);
  while (std::isspace(letter) != 0) letter = next_letter(stream);
  return letter;
}

/// With the one blank after it.
int64_t header_number(FILE* stream) {
  int64_t number = 0;
  int letter = next_mark(stream);
  for (; std::isdigit(letter) != 0 && number < INT32_MAX; letter = next_letter(stream))
    number = 10 * number + letter - '0';
  if (std::isspace(letter) == 0) fail("its header is damaged, or cut short");
  return number;
}

void read_exactly(FILE* stream, void* to, size_t bytes) {
  if (std::fread(to, 1, bytes, stream) != bytes) fail("it is cut short");
}

class PpmReader final : public FrameReader {
 public:
  PpmReader(FILE* stream, std::string name) : stream_(stream), name_(std::move(name)) {}

  std::optional<Frame> next() override {
    std::optional<Tensor> pixels;
    try {
      pixels = read_ppm_frame(stream_);
    } catch (const Error& error) {
      fail("cannot read frame {} of {}: {}", frames_, name_, error.what());
    }
    if (!pixels && frames_ == 0) fail("{} has no frames", name_);
    if (!pixels) return std::nullopt;
    return Frame{*pixels, static_cast<double>(frames_++) / VideoFacts().frame_rate.value()};
  }

 private:
  FILE* stream_;
  std::string name_;
  int64_t frames_ = 0;
};

class PpmWriter final : public FrameWriter {
 public:
  explicit PpmWriter(FILE* stream) : stream_(stream) {}

  void write(const Frame& frame) override {
    Tensor pixels = with_channels(frame.pixels, 3);
    const bool is_deep = pixels.dtype() == DType::u16;
    if (is_deep) {
      const Tensor native = std::exchange(pixels, blank_picture(DType::u16, 3, size_of(pixels)));
      std::ranges::transform(levels_of<uint16_t>(native), levels_of<uint16_t>(pixels).begin(),
                             [](uint16_t level) { return htobe16(level); });
    }
    const std::string header = fmt::format("P6\n{} {}\n{}\n", pixels.dim(3), pixels.dim(2),
                                           is_deep ? UINT16_MAX : UINT8_MAX);
    if (std::fputs(header.c_str(), stream_) == EOF ||
        std::fwrite(address_of(pixels), type_of(pixels).bytes(), 1, stream_) != 1 ||
        std::fflush(stream_) != 0)
      fail<FileError>("cannot write the stream of frames");
  }

 private:
  FILE* stream_;
};

}  // namespace

std::optional<Tensor> read_ppm_frame(FILE* stream) {
  const int first = next_mark(stream);
  if (first == EOF) return std::nullopt;
  const int kind = first == 'P' ? std::getc(stream) : 0;
  if (kind != '5' && kind != '6')
    fail("it is not a binary PPM or PGM picture; ffmpeg gives those with -f image2pipe -c:v ppm");
  const int64_t channels = kind == '6' ? 3 : 1;
  const int64_t width = header_number(stream), height = header_number(stream),
                white = header_number(stream);
  require_plausible_size(height, width, channels);
  if (white == UINT8_MAX) {
    Tensor pixels = allocate_raster(DType::u8, channels, height, width);
    read_exactly(stream, address_of(pixels), pixels.size());
    return pixels;
  }
  std::string file = fmt::format("P{:c} {} {} {}\n", kind, width, height, white);
  // By rows, so that a false header takes no more memory than the stream has bytes.
  const size_t row = width * channels * (white > UINT8_MAX ? 2 : 1);
  for (int64_t y = 0; y < height; ++y) {
    file.resize(file.size() + row);
    read_exactly(stream, &file[file.size() - row], row);
  }
  return decode_pnm(file).picture.pixels;
}

std::unique_ptr<FrameReader> read_ppm_stream(FILE* stream, std::string name) {
  return std::make_unique<PpmReader>(stream, std::move(name));
}

std::unique_ptr<FrameWriter> write_ppm_stream(FILE* stream) {
  return std::make_unique<PpmWriter>(stream);
}

}  // namespace convoy::detail
