// The command line: its grammar, and its exit status.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "base/errors.hpp"
#include "commands.hpp"
#include "flag_types.hpp"
#include "interruption.hpp"

namespace convoy::detail::cli {
namespace {

enum ExitStatus : uint8_t { success, failure, wrong_usage };

constexpr const char* skip_help = "Leave out and count the samples that cannot be read";
constexpr const char* force_help = "Replace files that Convoy did not write, or that were edited";

void describe_model(CLI::App& command, const std::string& name, const std::string& help,
                    ModelFlags& flags) {
  command.add_option(name, flags.path, help)->required();
  add_settings(command, Setting::for_models, flags.overrides, "Where the files do not say");
}

/// One setting by itself, among the command's own options.
void describe_one(CLI::App& command, std::string_view key, LocatedAttributes& settings,
                  std::string_view help) {
  Setting setting = *std::ranges::find(all_settings(), key, &Setting::key);
  setting.group = "Options";
  setting.help = help;
  add_setting(command, setting, settings);
}

constexpr const char* precision_help = "By default f32, though bf16 is faster on a GPU";
constexpr const char* model_help = "A model, an ONNX file, or a ResNet's weights";

void describe_train(CLI::App& command, TrainFlags& flags) {
  command
      .add_option("DATA", flags.job.data,
                  "A folder of pictures or videos, a video, a table, or arrays")
      ->required();
  command.add_option("-o,--output", flags.job.output, "The model file to write")
      ->type_name("MODEL")
      ->required();
  add_path(command, "--recipe", "FILE|NAME",
           "Settings and layers in TOML, or a built-in recipe; flags beat it", flags.recipe);
  add_path(command, "--report", "FILE", "Write an HTML page of the run, and a log beside it",
           flags.job.report);
  add_path(command, "--log", "FILE", "Write a line of JSON for each epoch", flags.job.log);
  command.add_flag("--force", flags.job.force, force_help);
  add_settings(command, Setting::for_runs, flags.settings);
  add_flag_with_value(
      command, "--checkpoint-every", "SECONDS", "How often to write MODEL.ckpt; by default 60",
      [&](const std::string& text) {
        flags.job.checkpoint_every = parse_number<double>(text, "--checkpoint-every");
      })
      ->group("Run");
  command.add_flag("--resume", flags.job.resume, "Go on from MODEL.ckpt, if there is one")
      ->group("Run");
  command.add_flag("--overwrite", flags.job.overwrite, "Start afresh, and give up MODEL.ckpt")
      ->group("Run");
}

void describe_scored_data(CLI::App& command, Path& data, LocatedAttributes& layout) {
  command.add_option("DATA", data, "Labelled data")->required();
  describe_one(command, "inputs", layout,
               "The pictures' folder or pattern; by default as in training");
  describe_one(command, "targets", layout, "The same for their targets");
  describe_one(command, "label", layout, "Finds each picture's label in its path");
}

void describe_eval(CLI::App& command, EvalFlags& flags) {
  describe_model(command, "MODEL", model_help, flags.model);
  describe_one(command, "precision", flags.model.settings, precision_help);
  describe_scored_data(command, flags.data, flags.layout);
  add_flag_with_value(command, "--split", "PART", "What to score; by default, held-out data",
                      [&](const std::string& split) { flags.split = split; })
      ->check(CLI::IsMember({"train", "val", "test", "all"}));
  command.add_flag("--multi-crop", flags.multi_crop,
                   "Average over each picture's centre, corners and their mirror images");
  command.add_flag("--multi-scale", flags.multi_scale,
                   "Average a segmenter over three sizes and their mirror images");
  command.add_flag("--skip-bad", flags.skip_bad, skip_help);
}

void describe_predict(CLI::App& command, PredictFlags& flags) {
  describe_model(command, "MODEL", model_help, flags.model);
  describe_one(command, "precision", flags.model.settings, precision_help);
  command
      .add_option(
          "INPUT", flags.inputs,
          "Pictures, videos, folders of them, tables or arrays; - is a stream of PPM frames")
      ->required();
  add_path(command, "-o,--output", "PATH",
           "A file for CSV or JSON; for pictures, videos or labels, a file or a folder",
           flags.output);
  add_flag_with_value(command, "--format", "FORMAT",
                      "Write boxes as COCO's results, or as YOLO's label files",
                      [&](const std::string& format) { flags.format = format; })
      ->check(CLI::IsMember({"coco", "yolo"}));
  add_path(command, "--draw", "FOLDER", "Also write each picture with its answer drawn on it",
           flags.draw);
  command
      .add_option("--then", flags.then,
                  "Further models, each of which takes the pictures of the one before")
      ->type_name("MODEL");
  command.add_flag("--embed", flags.embed,
                   "Give the features before the head; -o FILE.npy writes an array");
  command.add_flag("--force", flags.force, force_help);
  add_count(command, "--tile", "Work on large pictures in tiles of about this side",
            [&](int side) { flags.tile = side; });
  command.add_flag("--skip-bad", flags.skip_bad, skip_help);
  add_count(command, "--top", "Show this many of the likeliest classes",
            [&](int top) { flags.top = top; });
}

void describe_sample(CLI::App& command, SampleFlags& flags) {
  command.add_option("MODEL", flags.model.path, "An autoencoder")->required();
  command
      .add_option("-o,--output", flags.output,
                  "A folder for pictures, a video, or - for a stream of PPM frames")
      ->type_name("PATH")
      ->required();
  add_count(command, "--count", "How many; by default 16 pictures, or 250 frames",
            [&](int count) { flags.count = count; });
  describe_one(command, "seed", flags.model.overrides, "Chooses the samples");
  command.add_flag("--force", flags.force, force_help);
}

void describe_info(CLI::App& command, InfoFlags& flags) {
  describe_model(command, "PATH", "A model of any kind, or data", flags.model);
  command.add_flag("--recipe", flags.recipe, "Print the recipe that repeats the model's run");
  command.add_flag("--duplicates", flags.duplicates,
                   "List the data's pictures that are nearly the same");
  add_settings(command, Setting::for_data, flags.columns, "For data, as in training");
}

void describe_export(CLI::App& command, ExportFlags& flags) {
  describe_model(command, "MODEL", model_help, flags.model);
  command.add_option("-o,--output", flags.output, "The ONNX file to write")
      ->type_name("FILE")
      ->required();
  add_flag_with_value(command, "--precision", "TYPE", "Of the stored weights; f16 halves the file",
                      [&](const std::string& type) { flags.stores_float16 = type == "f16"; })
      ->check(CLI::IsMember({"f32", "f16"}));
  command.add_flag("--force", flags.force, force_help);
}

void describe_quantize(CLI::App& command, QuantizeFlags& flags) {
  describe_model(command, "MODEL", model_help, flags.model);
  describe_scored_data(command, flags.data, flags.layout);
  command.add_option("-o,--output", flags.output, "The model file to write")
      ->type_name("MODEL")
      ->required();
  command.add_flag("--force", flags.force, force_help);
  command.add_flag("--skip-bad", flags.skip_bad, skip_help);
}

void describe_bench(CLI::App& command, BenchFlags& flags) {
  command
      .add_option("WORKLOAD", flags.workload,
                  "A model or ONNX file, a named network, an operator, or 'operators'")
      ->required();
  add_count(command, "--batch", "Samples in a batch", [&](int batch) { flags.batch = batch; });
  command.add_flag("--infer", flags.infer, "Time the forward pass alone");
  command.add_flag("--profile", flags.profile, "Also time each kernel");
  describe_one(command, "size", flags.settings, "Of the pictures, for a file");
  describe_one(command, "precision", flags.settings, "By default bf16 on a GPU");
}

template <class Flags>
void add_command(CLI::App& app, const std::string& name, const std::string& summary,
                 void (*describe)(CLI::App&, Flags&),
                 void (*run)(const Flags&, const CommonFlags&)) {
  CLI::App& command = *app.add_subcommand(name, summary);
  const auto flags = std::make_shared<Flags>();
  const auto common = std::make_shared<CommonFlags>();
  describe(command, *flags);
  command.add_option("--device", common->device, "auto, cpu, cuda or cuda:N")->type_name("DEVICE");
  add_count(command, "--threads", "Threads for the CPU", set_threads);
  command.add_flag("--json", common->json, "Print results as one JSON object a line");
  command.add_flag("--quiet", common->quiet, "Print results and errors alone");
  command.callback([=] { run(*flags, *common); });
}

ExitStatus report(ExitStatus status, const char* message) {
  std::fflush(stdout);
  std::fprintf(stderr, "convoy: %s\n", message);
  return status;
}

ExitStatus run(int argc, const char* const* argv) {
  CLI::App app("Trains and runs convolutional networks.", "convoy");
  app.set_version_flag("--version", "convoy " CONVOY_VERSION);
  app.require_subcommand(0, 1);
  add_command(app, "train", "Train a model", describe_train, train);
  add_command(app, "eval", "Score a model on labelled data", describe_eval, eval);
  add_command(app, "predict", "Run a model on new inputs", describe_predict, predict);
  add_command(app, "sample", "Make new pictures with an autoencoder", describe_sample, sample);
  add_command(app, "info", "Describe a model or data", describe_info, info);
  add_command(app, "export", "Write a model as an ONNX file", describe_export, export_onnx);
  add_command(app, "quantize", "Make a model smaller, and faster on a CPU, with int8",
              describe_quantize, quantize);
  add_command(app, "bench", "Time a step of a model or a standard workload", describe_bench, bench);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return success;
  } catch (const CLI::ParseError& error) {
    return report(wrong_usage, fmt::format("{}; see --help", error.what()).c_str());
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return wrong_usage;
  }
  if (std::fflush(stdout) != 0) return report(failure, "cannot write to standard output");
  return success;
}

int run_and_report(int argc, const char* const* argv) try {
  return run(argc, argv);
} catch (const Stopped& stopped) {
  if (!stopped.message.empty()) report(failure, stopped.message.c_str());
  return stopped.exit_status;
} catch (const UsageError& error) {
  return report(wrong_usage, error.what());
} catch (const std::bad_alloc&) {
  return report(failure, "there is not enough memory");
} catch (const std::exception& error) {
  return report(failure, error.what());
}

}  // namespace
}  // namespace convoy::detail::cli

int main(int argc, char** argv) { return convoy::detail::cli::run_and_report(argc, argv); }
