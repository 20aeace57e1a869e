// Convoy's C API: load a model, predict, and train. docs/c.md shows its use.
//
// A function that can fail returns a status, and convoy_last_error() then has the message. Every
// struct begins with its own size, so that it can grow: start yours as {.size = sizeof(...)}, and
// any field that stays zero has its default.
#ifndef CONVOY_CONVOY_H
#define CONVOY_CONVOY_H

#include <stddef.h>
#include <stdint.h>

#include "convoy/export.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C

typedef enum convoy_status {
  CONVOY_OK = 0,
  /// Any other failure, such as a damaged file or a run that diverged.
  CONVOY_ERROR = 1,
  /// An argument or a setting that is missing, unknown or out of range.
  CONVOY_ERROR_USAGE = 2,
  CONVOY_ERROR_SHAPE = 3,
  /// The system would not read or write a file.
  CONVOY_ERROR_FILE = 4,
  CONVOY_ERROR_MEMORY = 5,
  /// The progress callback stopped the run.
  CONVOY_CANCELLED = 6,
} convoy_status;

/// The message of this thread's last failure. It lasts until the next one.
CONVOY_EXPORT const char* convoy_last_error(void);

/// Such as "0.1.0".
CONVOY_EXPORT const char* convoy_version(void);

/// Sets how many threads the CPU's kernels use for each call.
CONVOY_EXPORT convoy_status convoy_set_threads(int count);

// Models

/// Any number of threads may use one at the same time.
typedef struct convoy_model convoy_model;

typedef struct convoy_model_options {
  size_t size;
  /// "cpu", the default, "cuda", "cuda:N" or "auto".
  const char* device;
  /// TOML for what an ONNX file does not say, such as "mean = [0.5]".
  const char* overrides;
  /// If not zero, a GPU computes in bfloat16.
  int64_t bfloat16;
  /// If not zero, a detector looks at a large picture in tiles of this side, as with `--tile`.
  int64_t tile;
  /// If not zero, the values are the pooled features before the head, as with `--embed`.
  int64_t embed;
} convoy_model_options;

/// Opens a model, an ONNX file or a ResNet's weights. The options may be NULL.
CONVOY_EXPORT convoy_status convoy_model_load(const char* path, const convoy_model_options* options,
                                              convoy_model** model);
/// The same from the bytes of such a file, which it does not keep.
CONVOY_EXPORT convoy_status convoy_model_load_memory(const void* file, size_t bytes,
                                                     const convoy_model_options* options,
                                                     convoy_model** model);
CONVOY_EXPORT void convoy_model_free(convoy_model* model);

/// It belongs to the model, and lasts as long.
typedef struct convoy_model_info {
  size_t size;
  /// "classify", "upscale" and so on; "none" for an ONNX graph that takes tensors alone.
  const char* task;
  /// Of the classes, or of the numbers that a regression gives.
  size_t name_count;
  const char* const* names;
  /// Of one sample: [C, H, W], or [columns].
  size_t input_rank;
  const int64_t* input_shape;
  /// What was guessed, where the file is silent.
  size_t warning_count;
  const char* const* warnings;
  /// For each name, the score from which that tag or box is given. Null for the other tasks.
  const double* thresholds;
} convoy_model_info;

CONVOY_EXPORT const convoy_model_info* convoy_model_describe(const convoy_model* model);

// Prediction

/// The order of a pixel's channels. Alpha is not premultiplied.
typedef enum convoy_pixel_format {
  CONVOY_RGB = 0,
  CONVOY_BGR = 1,
  CONVOY_GREY = 2,
  CONVOY_RGBA = 3,
  CONVOY_BGRA = 4,
  CONVOY_GREY_ALPHA = 5,
} convoy_pixel_format;

typedef enum convoy_pixel_type {
  CONVOY_UINT8 = 0,
  CONVOY_UINT16 = 1,
  /// From 0 to 1.
  CONVOY_FLOAT32 = 2,
} convoy_pixel_type;

/// A picture of any size, row by row from the top.
typedef struct convoy_pixels {
  size_t size;
  const void* data;
  int64_t width;
  int64_t height;
  /// From the start of one row to that of the next, which may lie before it. 0 leaves no gap.
  int64_t row_bytes;
  /// A convoy_pixel_format and a convoy_pixel_type.
  int32_t format;
  int32_t type;
} convoy_pixels;

/// An object that a detector has found. These come in arrays, so this struct will never grow.
typedef struct convoy_box {
  /// The place of its picture among those of a folder or a file; 0 for a single picture.
  int64_t sample;
  /// In the upright picture's own pixels.
  float left, top, right, bottom;
  /// From 0 to 1.
  float score;
  /// The place of its class among the model's names.
  int32_t class_index;
} convoy_box;

/// The library makes it, and convoy_prediction_free frees it.
typedef struct convoy_prediction {
  size_t size;
  /// Row-major. For pictures and rows, [samples, names]: every class's probability, or a
  /// regression's numbers. For a tensor, the model's output.
  const float* values;
  size_t count;
  size_t rank;
  const int64_t* shape;
  /// In place of values, when the model of a dense task is given a picture. A mask is grey, and
  /// holds places among the model's names.
  const convoy_pixels* picture;
  /// In place of values, when a detector is given pictures: each one's boxes in turn, best first.
  /// The shape is then [samples, 0].
  const convoy_box* boxes;
  size_t box_count;
} convoy_prediction;

/// As `convoy predict`: for a picture, or each sample of a folder, a table or a file of arrays.
CONVOY_EXPORT convoy_status convoy_predict_file(const convoy_model* model, const char* path,
                                                convoy_prediction** prediction);
CONVOY_EXPORT convoy_status convoy_predict_pixels(const convoy_model* model,
                                                  const convoy_pixels* pixels,
                                                  convoy_prediction** prediction);
/// Computes what the model's ONNX file does, from row-major values: pixels [N, C, H, W] from 0 to
/// 1, in the model's own size. The normalization and the final softmax are included.
CONVOY_EXPORT convoy_status convoy_predict_tensor(const convoy_model* model, const float* values,
                                                  const int64_t* shape, size_t rank,
                                                  convoy_prediction** prediction);
CONVOY_EXPORT void convoy_prediction_free(convoy_prediction* prediction);

// Training

typedef struct convoy_progress {
  size_t size;
  int64_t step;
  int64_t steps;
  /// From 1.
  int64_t epoch;
  int64_t epochs;
  /// The mean over this epoch's steps so far.
  double loss;
  double seconds;
} convoy_progress;

typedef struct convoy_train_options {
  size_t size;
  /// A folder or a file, as `convoy train` takes it, and the model to write.
  const char* data;
  const char* output;
  /// TOML with the keys of a recipe, such as "epochs = 3". It beats `recipe`.
  const char* settings;
  /// A file, or the name of a built-in recipe.
  const char* recipe;
  /// An HTML page to write.
  const char* report;
  /// "auto", the default, "cpu", "cuda" or "cuda:N".
  const char* device;

  /// Seconds between checkpoints; by default 60.
  double checkpoint_every;
  /// While there is a checkpoint, a run needs one of these: to go on from it, or to start afresh.
  int32_t resume;
  int32_t overwrite;

  /// Called several times a second, on the calling thread. Any result but zero cancels the run,
  /// which leaves a checkpoint.
  int (*on_progress)(const convoy_progress* progress, void* context);
  /// Told, a line at a time, what was found and picked. Warnings have the topic "warning".
  void (*on_message)(const char* topic, const char* line, void* context);
  void* context;

  /// Whether the outputs may replace files that Convoy did not write, or that were edited since.
  int32_t force;
} convoy_train_options;

typedef struct convoy_train_result {
  size_t size;
  int64_t steps;
  double seconds;
  /// On held-out data.
  int64_t samples;
  double loss;
  /// The task's main score. Its name, such as "accuracy", lasts for ever.
  double score;
  const char* score_name;
} convoy_train_result;

/// What `convoy train` does. The result may be NULL.
CONVOY_EXPORT convoy_status convoy_train(const convoy_train_options* options,
                                         convoy_train_result* result);

// NOLINTEND(modernize-use-using, performance-enum-size)

#ifdef __cplusplus
}
#endif

#endif
