// Backbones with timm's weights: as classifiers, and as the start of other networks.
#pragma once

#include "model/model.hpp"
#include "model/weights_cache.hpp"
#include "zoo/backbone.hpp"

namespace convoy::detail {

struct Pretrained {
  /// The name of its weights, or their file.
  std::string origin;
  Architecture architecture;
  /// As it was trained.
  Model classifier;

  /// Gives its values to a network of its architecture, with any head. A first layer for other
  /// channels answers grey pictures as this one's does. The last layer keeps its own values unless
  /// it `takes_head`.
  void copy_into(const Network& network, bool takes_head) const;
};

/// Whether it has the keys of a backbone, as timm and torchvision's ResNets name them.
bool has_keys_of_a_backbone(const Readable& source);
/// The same, for a file that is no model of Convoy's.
bool holds_backbone_weights(const Readable& source);

enum class Head : bool { needed, optional };

/// Of the architecture that the keys show, unless one is given. It preprocesses as timm's
/// config.json beside the file says, or else as most of its family do. Throws if that file or the
/// keys show another architecture. `chosen` is given where the model is to answer as the file does,
/// and must then replace any framing that Convoy lacks.
Pretrained load_backbone(const Readable& source, const Architecture* architecture, Head head,
                         Device device, Warnings& warnings, const Choices* chosen = nullptr);

/// Throws Unavailable if the weights are not in the cache and cannot be downloaded.
Pretrained fetch_backbone(const NamedWeights& weights, Device device,
                          const DownloadListener& listener, Warnings& warnings);

}  // namespace convoy::detail
