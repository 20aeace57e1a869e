#include "fuzz/targets.hpp"

#include <cstring>
#include <fstream>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "base/process.hpp"
#include "data/annotations/box_table.hpp"
#include "data/layouts/source.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/heif_container.hpp"
#include "data/video/video.hpp"
#include "model/foreign_onnx.hpp"
#include "model/open_model.hpp"
#include "model/predictor.hpp"
#include "nn/analysis/footprint.hpp"
#include "onnx/import/import.hpp"
#include "plan/program.hpp"
#include "settings/request.hpp"
#include "support/scratch_folder.hpp"
#include "train/checkpoint.hpp"
#include "train/run_log.hpp"

namespace convoy::test {
namespace {

using namespace detail;

/// For the readers that take a path. Each target's files have a folder of their own.
Path written(std::string_view name, std::string_view bytes) {
  static const ScratchFolder folder;
  const Path path = folder / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary).write(bytes.data(), std::ssize(bytes));
  return path;
}

/// With its checksum mended, or no change would get past that.
std::string resealed(std::string_view file) {
  constexpr std::string_view opening = R"("convoy.crc32":")";
  constexpr size_t digits = 8;
  std::string bytes(file);
  const size_t found = bytes.find(opening);
  if (found == std::string::npos || found + opening.size() + digits > bytes.size()) return bytes;
  bytes.replace(found + opening.size(), digits, digits, '0');
  return bytes.replace(found + opening.size(), digits,
                       fmt::format("{:08x}", extend_checksum(0, bytes)));
}

void run_if_quick(Network& network, const TensorType& input) {
  constexpr int64_t modest = 1 << 16;
  if (input.size() > modest) return;
  const Tensor x = Tensor::full(input.shape, 0.5);
  network.set_training(false);
  const TracedFunction traced =
      trace_function([&](const Tensors& inputs) { return Tensors{network(inputs[0])}; }, {x});
  for (size_t value = 0; value < traced.graph.value_count(); ++value) {
    if (traced.graph.type(static_cast<ValueId>(value)).size() > modest) return;
  }
  Program(traced, {}).run({x});
}

void open_and_run(std::string_view bytes) {
  Warnings warnings;
  const detail::Model model = open_model({"input", bytes}, {}, Device::cpu(), warnings);
  if (model.task->is_dense()) footprint_of(*model.network);
  run_if_quick(*model.network, model.input_type(2));
}

/// Unlike a model, it may take and give anything, and so reaches every operator's rule.
void read_graph(std::string_view bytes) {
  const onnx::File file = onnx::read_onnx({"input", bytes});
  Network network = network_of_foreign(file, Device::cpu());
  Shape shape;
  for (const onnx::Dimension& dimension : *file.inputs.front().shape) {
    const auto* size = std::get_if<int64_t>(&dimension);
    shape.push_back(size && *size > 0 ? *size : 2);
  }
  run_if_quick(network, {DType::f32, shape});
}

void read_checkpoint(std::string_view bytes) {
  const std::string sealed = resealed(bytes);
  const Checkpoint checkpoint = load_checkpoint({"input", sealed});
  const RunLog log({}, {}, checkpoint.log);
  continue_request(checkpoint.model.recipe, {}, "input");
}

void read_data(const Path& path) {
  const DataSource source(path);
  for (const Part part : source.parts()) {
    const Samples samples = source.load(part, {});
    if (!samples.pictures.empty()) (void)samples.pictures.read(samples.count() - 1);
    if (samples.table.empty()) continue;
    Warnings warnings;
    TableFormat format = TableFormat::with_roles(samples.table, {samples.target_columns}, warnings);
    format.measure(samples.table, warnings);
    (void)format.encode(samples.table, warnings);
  }
}

/// Two bytes give the length of the targets' file, which comes first. Without it there is none.
void read_pair(std::string_view inputs_name, std::string_view targets_name,
               std::string_view bytes) {
  uint16_t length = 0;
  if (bytes.size() < sizeof length) return;
  std::memcpy(&length, bytes.data(), sizeof length);
  const std::string_view targets = bytes.substr(sizeof length, length);
  const Path of_targets = written(targets_name, targets);
  if (targets.empty()) std::filesystem::remove(of_targets);
  read_data(written(inputs_name, bytes.substr(sizeof length + targets.size())));
}

void read_idx(std::string_view bytes) {
  read_pair("idx/train-images-idx3-ubyte", "idx/train-labels-idx1-ubyte", bytes);
}

/// Bytes beyond the last whole record are the classes' names.
void read_cifar(std::string_view bytes) {
  constexpr size_t record = 3073;
  const size_t whole = bytes.size() / record * record;
  written("cifar/batches.meta.txt", bytes.substr(whole));
  read_data(written("cifar/data_batch_1.bin", whole > 0 ? bytes.substr(0, whole) : bytes));
}

void read_list(std::string_view bytes) {
  for (const char* name : {"list/a/1.pgm", "list/a/2 b.pgm"}) written(name, "P2 2 1 9 1 2");
  read_data(written("list/train.txt", bytes).parent_path());
}

void draw(const OutlinedPicture& picture) {
  constexpr int64_t modest = 1 << 10;
  picture.require_fit();
  if (std::ranges::max(picture.size) > modest) return;
  const Tensor mask = blank_picture(DType::u8, 1, picture.size);
  for (const Outline& outline : picture.outlines) fill(mask, outline, 1);
}

void read_settings(std::string_view text) {
  const Request recipe = read_request({}, parse_recipe(text, "input"));
  // What is accepted must also be accepted as a model keeps it.
  try {
    request_kept_in(recipe.to_toml());
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

/// What is placed must lie within the picture, in either frame.
void place(const BoxedPictures& set) {
  const PictureGeometry picture{{5, 7}, 6};
  for (const BoxedPicture& drawn : set.pictures) {
    const BoxFrame frame = frame_shown_by(drawn, picture).value_or(BoxFrame::upright);
    for (const LabelledBox& placed : place_boxes(drawn, picture, frame).boxes) {
      if (placed.box.empty() || placed.box.within({0, 0, 5, 7}) != placed.box ||
          std::cmp_greater_equal(placed.label, set.classes.names.size()))
        throw std::logic_error("a box is not sound");
    }
  }
}

void read_boxes_of_table(std::string_view bytes) {
  if (!begins_like_box_table(bytes)) fail("no table of boxes");
  place(read_box_table(written("boxes/a.csv", bytes), {},
                       [](const std::string&) { return Size2{7, 5}; }));
}

}  // namespace

const std::map<std::string_view, FuzzTarget>& fuzz_targets() {
  using Bytes = std::string_view;
  static const std::map<std::string_view, FuzzTarget> targets{
      {"model", [](Bytes bytes) { open_and_run(resealed(bytes)); }},
      {"checkpoint", read_checkpoint},
      {"onnx", open_and_run},
      {"onnx_graph", read_graph},
      {"idx", read_idx},
      {"cifar", read_cifar},
      {"npy", [](Bytes bytes) { read_pair("npy/x.npy", "npy/y.npy", bytes); }},
      {"npz", [](Bytes bytes) { read_data(written("npz/data.npz", bytes)); }},
      {"csv", [](Bytes bytes) { read_data(written("csv/table.csv", bytes)); }},
      {"list", read_list},
      {"jsonl", [](Bytes bytes) { (void)read_json_lines(written("jsonl/a.jsonl", bytes), {}); }},
      {"coco", [](Bytes bytes) { std::ranges::for_each(parse_coco(bytes).pictures, draw); }},
      {"labelme", [](Bytes bytes) { draw(parse_labelme(bytes).pictures.front()); }},
      {"yolo", [](Bytes bytes) { draw(parse_yolo(bytes, {5, 7})); }},
      {"coco_boxes", [](Bytes bytes) { place(parse_coco_boxes(bytes)); }},
      {"labelme_boxes", [](Bytes bytes) { place(parse_labelme_boxes(bytes)); }},
      {"yolo_boxes", [](Bytes bytes) { place(parse_yolo_boxes(bytes, false)); }},
      {"voc", [](Bytes bytes) { place(parse_voc(bytes)); }},
      {"cvat", [](Bytes bytes) { place(parse_cvat(bytes)); }},
      {"createml", [](Bytes bytes) { place(parse_createml(bytes)); }},
      {"box_table", read_boxes_of_table},
      {"yolo_yaml", [](Bytes bytes) { (void)parse_yolo_description(std::string(bytes)); }},
      {"bmp",
       [](Bytes bytes) { begins_like_bmp(bytes) ? (void)decode_bmp(bytes) : fail("no BMP"); }},
      {"pnm",
       [](Bytes bytes) { begins_like_pnm(bytes) ? (void)decode_pnm(bytes) : fail("no PNM"); }},
      {"ppm_stream",
       [](Bytes bytes) {
         const FileStream stream = open_to_read(written("stream.ppm", bytes));
         for (const auto reader = read_ppm_stream(stream.get(), "the stream"); reader->next();)
           continue;
       }},
      {"exif",
       [](Bytes bytes) {
         turned_upright({Tensor::full({1, 3, 2, 3}, 0, DType::u8)}, orientation_in(bytes, bytes));
       }},
      {"jpeg_frames", [](Bytes bytes) { (void)has_further_jpeg_frames(bytes); }},
      {"png",
       [](Bytes bytes) {
         (void)png_geometry(bytes);
         (void)decode_png(bytes);
       }},
      {"gif", [](Bytes bytes) { (void)decode_gif(bytes); }},
      {"heif_container", [](Bytes bytes) { (void)HeifContainer(bytes); }},
      {"tiff", [](Bytes bytes) { (void)decode_tiff(bytes); }},
      {"recipe", read_settings},
  };
  return targets;
}

bool is_accepted(FuzzTarget target, std::string_view bytes) try {
  target(bytes);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace convoy::test
