#include "base/errors.hpp"
#include "commands.hpp"
#include "frame_sink.hpp"
#include "model/predict_files.hpp"
#include "model/sampling.hpp"

namespace convoy::detail::cli {
namespace {

void show_sample(const Path& file, const CommonFlags& common) {
  fmt::print("{}", common.json ? json_line({{"output", file.string()}}) : file.string() + "\n");
}

void sample_frames(const Model& model, Device device, const SampleFlags& flags,
                   const CommonFlags& common) {
  if (model.makes_measurements())
    fail<UsageError>("the model makes measurements, which no video holds");
  ReplacedFiles({flags.output}).require_kept(model.files);
  const VideoFacts plain;
  FrameSink sink(flags.output, plain, Compression::lossy, flags.force);
  sample_pictures(model, device, {flags.count.value_or(250), model.seed, true},
                  [&](int64_t number, const Tensor& pixels) {
                    sink.write({{pixels, static_cast<double>(number) / plain.frame_rate.value()}});
                  });
  sink.finish();
  if (!is_stream(flags.output)) show_sample(flags.output, common);
}

void sample_files(const Model& model, Device device, const SampleFlags& flags,
                  const CommonFlags& common) {
  if (flags.output.empty() ||
      (is_named_like_a_picture(flags.output) && !std::filesystem::is_directory(flags.output)))
    fail<UsageError>("-o needs a folder or a video, and not '{}'", flags.output.string());
  const int64_t count = flags.count.value_or(16);
  const auto file_of = [&](int64_t number) {
    return flags.output /
           fmt::format("{:04}.{}", number, model.makes_measurements() ? "tif" : "png");
  };
  for (int64_t number = 0; number < count && !flags.force; ++number)
    require_replaceable(file_of(number), Role::picture);
  make_folder_for(file_of(0));
  sample_pictures(model, device, {count, model.seed, false},
                  [&](int64_t number, const Tensor& pixels) {
                    write_picture(file_of(number), {pixels});
                    show_sample(file_of(number), common);
                  });
}

}  // namespace

void sample(const SampleFlags& flags, const CommonFlags& common) {
  const Device device = choose_device(common);
  const Model model = flags.model.open(device, common);
  require_codes(model);
  (takes_frames(flags.output) ? sample_frames : sample_files)(model, device, flags, common);
}

}  // namespace convoy::detail::cli
