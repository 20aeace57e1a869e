// Plans, gradients, the trainer, and the files of networks.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/unique_ptr.h>

#include "binding.hpp"
#include "data/tables/tag_cells.hpp"

namespace convoy::python {
namespace {

using Path = std::filesystem::path;
using MaybeCallback = std::optional<ProgressRelay::Callback>;

/// Those of one compiled function. The function stays in Python, where its cycles can be collected.
struct Plans {
  std::shared_ptr<detail::ProgramCache> cache;
};

void bind_plans(nb::module_& module) {
  nb::class_<Plans>(module, "Plans")
      .def(
          "__init__",
          [](Plans* self, bool bfloat16, bool deterministic) {
            new (self) Plans{detail::make_program_cache({bfloat16, deterministic})};
          },
          "bfloat16"_a, "deterministic"_a)
      .def(
          "run",
          [](const Plans& self, const detail::Body& body, const std::vector<Array>& arguments) {
            return detail::run_cached(*self.cache, body, tensors_of(arguments));
          },
          "body"_a, "arguments"_a, unlocked);
  module.def("grad", nb::overload_cast<const Tensor&, const Tensors&>(grad), "loss"_a, "inputs"_a,
             unlocked, "The gradients of a scalar, inside compile.");
  module.def("grad", nb::overload_cast<const std::function<Tensor()>&, const Tensors&>(grad),
             "loss"_a, "inputs"_a, unlocked,
             "The gradients of the scalar that a function computes, for tensors that it uses.");
}

void bind_fit(nb::module_& module) {
  nb::class_<Progress>(module, "Progress")
      .def_ro("step", &Progress::step)
      .def_ro("steps", &Progress::steps)
      .def_ro("epoch", &Progress::epoch, "From 1.")
      .def_ro("epochs", &Progress::epochs)
      .def_ro("ends_epoch", &Progress::ends_epoch)
      .def_ro("loss", &Progress::loss, "The mean over this epoch's steps so far.")
      .def_ro("skipped_steps", &Progress::skipped_steps)
      .def_ro("seconds", &Progress::seconds);

  const FitOptions usual;
  module.def(
      "fit",
      [](nn::Module& trained, const Array& inputs, const Array& targets, const Loss& loss,
         int64_t epochs, int64_t steps, int64_t batch, const std::optional<optim::Rule>& rule,
         double norm, double clip, double average_decay, double warmup, const std::string& decay,
         uint64_t seed, bool bfloat16, bool deterministic, const MaybeCallback& callback) {
        ProgressRelay relay(callback);
        const Progress progress = fit(trained, {inputs, targets}, loss,
                                      {epochs,
                                       steps,
                                       batch,
                                       rule.value_or(optim::Adam{}),
                                       {norm, clip},
                                       average_decay,
                                       warmup,
                                       chosen<Decay>("decay", decay, {"linear", "cosine", "none"}),
                                       seed,
                                       {bfloat16, deterministic},
                                       std::ref(relay)});
        relay.finish();
        return progress;
      },
      "module"_a, "inputs"_a, "targets"_a, "loss"_a, nb::kw_only(), "epochs"_a = usual.epochs,
      "steps"_a = usual.steps, "batch"_a = usual.batch, "optimizer"_a = nb::none(),
      "max_gradient_norm"_a = 0.0, "weight_clip"_a = 0.0, "average_decay"_a = 0.0,
      "warmup"_a = usual.warmup, "decay"_a = "linear", "seed"_a = usual.seed, "bfloat16"_a = false,
      "deterministic"_a = false, "callback"_a = nb::none(), unlocked,
      "Trains a module on the arrays' device, by default with Adam, and leaves it in evaluation "
      "mode.\n\nA callback that returns False ends the run.");
}

void bind_jobs(nb::module_& module) {
  module.def(
      "tags_in_cells",
      [](const std::vector<std::string>& cells, const std::vector<std::string>& known) {
        detail::Warnings warnings;
        const detail::Tags tags = detail::tags_in_cells(cells, known, "the targets", warnings);
        return std::pair(std::pair(tags.names, tags.sets), warnings);
      },
      "cells"_a, "known"_a);
  nb::class_<TrainResult>(module, "TrainResult")
      .def_ro("finished", &TrainResult::finished)
      .def_prop_ro("device", [](const TrainResult& self) { return to_string(self.device); })
      .def_ro("progress", &TrainResult::progress)
      .def_ro("scores", &TrainResult::scores);

  module.def(
      "train",
      [](const std::variant<Path, std::array<MaybeArray, 4>>& data, const Path& output,
         const std::string& settings, const std::array<std::optional<Path>, 3>& files,
         const std::string& device, double checkpoint_every, bool resume, bool overwrite,
         bool force, const MaybeCallback& callback,
         const std::function<void(nb::str, nb::str)>& say) {
        const auto tell = [&](std::string_view topic, std::string_view line) {
          const nb::gil_scoped_acquire locked;
          say(text_of(topic), text_of(line));
        };
        ProgressRelay relay(callback);
        const auto& [recipe, report, log] = files;
        TrainOptions options{settings,
                             recipe.value_or(""),
                             report.value_or(""),
                             log.value_or(""),
                             {},
                             checkpoint_every,
                             resume,
                             overwrite,
                             std::ref(relay),
                             tell,
                             force};
        if (device != "auto") options.device = Device::parse(device);
        const auto* arrays = std::get_if<1>(&data);
        const auto array = [&](size_t place) { return or_undefined(arrays->at(place)); };
        TrainResult result =
            arrays ? train(Arrays{array(0), array(1), array(2), array(3)}, output, options)
                   : train(std::get<Path>(data), output, options);
        relay.finish();
        return result;
      },
      "data"_a, "output"_a, "settings"_a, "files"_a, "device"_a, "checkpoint_every"_a, "resume"_a,
      "overwrite"_a, "force"_a, "callback"_a, "say"_a, unlocked);
}

void bind_network_files(nb::module_& module) {
  module.def(
      "save_network",
      [](const Path& path, nn::Module& saved, const Array& example) { save(path, saved, example); },
      "path"_a, "module"_a, "example"_a, unlocked,
      "Saves any module, for load_network. The example's sizes are not stored.");
  module.def(
      "save_classifier",
      [](const Path& path, nn::Module& saved, std::array<int64_t, 3> shape,
         const std::vector<std::string>& classes, const std::optional<std::vector<double>>& mean,
         const std::optional<std::vector<double>>& deviation) {
        const auto [channels, height, width] = shape;
        const auto each = [count = std::max<int64_t>(shape[0], 0)](double value) {
          return std::vector(count, value);
        };
        save(path, saved,
             {channels, height, width, mean.value_or(each(0)), deviation.value_or(each(1))},
             classes);
      },
      "path"_a, "module"_a, "input_shape"_a, "classes"_a = nb::tuple(), nb::kw_only(),
      "mean"_a = nb::none(), "deviation"_a = nb::none(), unlocked,
      "Saves a model for load and the command line.\n\nIts network takes [C, H, W], as "
      "(pixels - mean) / deviation for pixels from 0 to 1.");
  module.def(
      "load_network",
      [](const Path& path, const std::string& device) { return load(path, Device::parse(device)); },
      "path"_a, "device"_a = "cpu", unlocked,
      "The network of any model or ONNX file, without its preprocessing, in evaluation mode.");
}

}  // namespace

void bind_training(nb::module_& module) {
  bind_plans(module);
  bind_fit(module);
  bind_jobs(module);
  bind_network_files(module);
}

}  // namespace convoy::python
