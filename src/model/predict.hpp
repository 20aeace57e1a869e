#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/classifier.hpp"

namespace convoy::detail {

/// The files that the inputs name: each file itself, and the pictures below each folder, in order.
std::vector<Path> list_inputs(const std::vector<Path>& inputs);

using PredictionVisitor = std::function<void(const std::string& input, const Scores&)>;

/// Classifies PNG and JPEG pictures in batches, and each picture of an IDX file as "FILE[INDEX]".
void predict_files(const Model& model, Device device, const std::vector<Path>& files,
                   const PredictionVisitor& visit);

}  // namespace convoy::detail
