// What convoy.Model is built on.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/tuple.h>

#include "binding.hpp"

namespace convoy::python {
namespace {

using Levels = nb::ndarray<nb::ro, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

Pixels pixels_of(const Levels& levels, bool is_bgr) {
  using enum PixelFormat;
  const std::array formats{grey, grey_alpha, is_bgr ? bgr : rgb, is_bgr ? bgra : rgba};
  if (levels.shape(2) < 1 || levels.shape(2) > formats.size())
    fail<ShapeError>("a picture has 1 to 4 channels on its last axis, not {}", levels.shape(2));
  for (const auto& [type, theirs] :
       {std::pair(DType::u8, nb::dtype<uint8_t>()), std::pair(DType::u16, nb::dtype<uint16_t>()),
        std::pair(DType::f32, nb::dtype<float>())}) {
    if (levels.dtype() != theirs) continue;
    return {levels.data(), levels.shape_ptr()[0], levels.shape_ptr()[1],
            formats.at(levels.shape(2) - 1), type};
  }
  fail<ShapeError>("pixels are uint8, uint16, or floats from 0 to 1");
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Prediction>(module, "Prediction")
      .def_prop_ro("input", [](const Prediction& self) { return text_of(self.input); })
      .def_ro("values", &Prediction::values)
      .def_ro("labels", &Prediction::labels)
      .def_ro("score", &Prediction::score)
      .def_prop_ro("boxes",
                   [](const Prediction& self) {
                     std::vector<std::tuple<int32_t, float, float, float, float, float>> rows;
                     rows.reserve(self.boxes.size());
                     for (const Detection& box : self.boxes)
                       rows.emplace_back(box.class_index, box.score, box.left, box.top, box.right,
                                         box.bottom);
                     return rows;
                   })
      .def_prop_ro("picture", [](const Prediction& self) {
        return self.picture.defined() ? std::optional(self.picture) : std::nullopt;
      });

  nb::class_<Model>(module, "Model")
      .def(
          "__init__",
          [](Model* self, const std::variant<nb::bytes, std::filesystem::path>& file,
             const std::string& device, bool bfloat16, const std::string& overrides, int64_t tile,
             bool embed) {
            const auto* bytes = std::get_if<nb::bytes>(&file);
            const auto contents = bytes ? std::as_bytes(std::span(bytes->c_str(), bytes->size()))
                                        : std::span<const std::byte>();
            const Unlocked scope;
            const ModelOptions options{Device::parse(device), bfloat16, overrides, tile, embed};
            new (self) Model(bytes ? Model::from_memory(contents, options)
                                   : Model(std::get<1>(file), options));
          },
          "file"_a, "device"_a, "bfloat16"_a, "overrides"_a, "tile"_a, "embed"_a)
      .def_prop_ro("task", &Model::task)
      .def_prop_ro("names", &Model::names)
      .def_prop_ro("thresholds", &Model::thresholds)
      .def_prop_ro("input_shape", &Model::input_shape)
      .def_prop_ro("warnings", &Model::warnings)
      .def("predict_file",
           nb::overload_cast<const std::filesystem::path&>(&Model::predict, nb::const_), "path"_a,
           unlocked)
      .def(
          "predict_array",
          [](const Model& self, const Array& samples) { return self.predict(Tensor(samples)); },
          "samples"_a, unlocked)
      .def(
          "predict_pixels",
          [](const Model& self, const std::vector<Levels>& pictures, bool is_bgr) {
            std::vector<Pixels> all(pictures.size());
            for (size_t i = 0; i < all.size(); ++i) all[i] = pixels_of(pictures[i], is_bgr);
            return self.predict(all);
          },
          "pictures"_a, "is_bgr"_a, unlocked,
          nb::sig(
              "def predict_pixels(self, pictures: collections.abc.Sequence[convoy._typing.Array],"
              " is_bgr: bool) -> list[convoy._core.Prediction]"))
      .def(
          "run",
          [](const Model& self, const std::vector<Array>& inputs) {
            return self.run(tensors_of(inputs));
          },
          "inputs"_a, unlocked);
}

}  // namespace convoy::python
