#include "data/layouts/roles.hpp"

#include <algorithm>
#include <unordered_map>

namespace convoy::detail {
namespace {

const std::unordered_map<std::string_view, WordKind>& vocabulary() {
  static const auto words = [] {
    std::unordered_map<std::string_view, WordKind> all;
    const auto add = [&](WordKind kind, std::initializer_list<std::string_view> list) {
      for (const std::string_view word : list) all.emplace(word, kind);
    };
    add(WordKind::input, {"image", "img", "im", "picture", "pic", "photo", "frame", "input", "rgb",
                          "raw", "original", "source", "lr", "lq"});
    add(WordKind::target, {"mask", "msk", "label", "lbl", "target", "output", "seg", "semantic",
                           "instance", "depth", "alpha", "matte", "manual", "ann", "hr", "hq"});
    add(WordKind::annotation, {"annotation", "annot", "anno", "gt", "gtruth", "groundtruth",
                               "segmentation", "trimap", "disparity", "panoptic"});
    add(WordKind::part,
        {"train",   "training",   "val",        "valid",    "validation", "dev",       "test",
         "testing", "eval",       "evaluation", "holdout",  "query",      "gallery",   "pred",
         "predict", "prediction", "labeled",    "labelled", "unlabeled",  "unlabelled"});
    add(WordKind::division,
        {"fold", "split",    "part",  "batch", "shard", "chunk",   "set",    "subset",
         "seq",  "sequence", "video", "clip",  "scene", "session", "run",    "take",
         "cam",  "camera",   "tile",  "slide", "scan",  "case",    "patient"});
    add(WordKind::filler, {"data", "dataset", "file", "all", "map", "jpeg", "jpg", "png", "tif"});
    return all;
  }();
  return words;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// The bytes of letters beyond ASCII count as letters.
bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || static_cast<unsigned char>(letter) > 127;
}

void add_word(NameWords& tokens, std::string_view word) {
  const auto is_known = [](std::string_view part) { return kind_of_word(part) != WordKind::other; };
  if (word == "truth" && !tokens.empty() && tokens.back() == "ground") {
    tokens.back() += word;
    return;
  }
  for (size_t cut = is_known(word) ? word.size() : 2; cut + 1 < word.size(); ++cut) {
    if (!is_known(word.substr(0, cut)) || !is_known(word.substr(cut))) continue;
    tokens.emplace_back(word.substr(0, cut));
    word.remove_prefix(cut);
    break;
  }
  tokens.emplace_back(word);
}

}  // namespace

NameWords tokens_of(std::string_view name) {
  NameWords tokens;
  for (const std::string& word : words_of(name)) {
    for (auto begin = word.begin(); begin != word.end();) {
      const bool is_number = is_digit(*begin);
      const auto end = std::find_if_not(begin, word.end(), is_number ? is_digit : is_letter);
      const std::string_view run(begin, end);
      if (is_number) {
        tokens.emplace_back(run.substr(std::min(run.find_first_not_of('0'), run.size() - 1)));
      } else if (!run.empty()) {
        add_word(tokens, run);
      }
      begin = run.empty() ? end + 1 : end;
    }
  }
  return tokens;
}

WordKind kind_of_word(std::string_view token) {
  if (!token.empty() && is_digit(token.front())) return WordKind::number;
  auto found = vocabulary().find(token);
  if (found == vocabulary().end() && token.ends_with('s')) {
    found = vocabulary().find(token.substr(0, token.size() - 1));
  }
  return found == vocabulary().end() ? WordKind::other : found->second;
}

bool has_kind(const NameWords& tokens, WordKind kind) {
  return std::ranges::find(tokens, kind, kind_of_word) != tokens.end();
}

bool names_a_target(const NameWords& tokens) {
  return has_kind(tokens, WordKind::target) || has_kind(tokens, WordKind::annotation);
}

bool names_a_mask(const NameWords& tokens) {
  return std::ranges::any_of(tokens, [](const std::string& token) {
    return has_any({token.ends_with('s') ? token.substr(0, token.size() - 1) : token},
                   {"mask", "msk", "label", "lbl", "seg", "semantic", "segmentation", "trimap",
                    "annotation", "annot", "anno", "ann", "manual"});
  });
}

std::optional<Part> part_among_tokens(const NameWords& tokens) {
  if (has_any(tokens, {"train"}) && has_any(tokens, {"val"})) return Part::train;
  if (const std::optional<Part> part = part_named_in(tokens)) return part;
  if (has_any(tokens, {"dev", "eval", "evaluation"})) return Part::val;
  if (has_any(tokens, {"tr"})) return Part::train;
  return has_any(tokens, {"ts", "te"}) ? std::optional(Part::test) : std::nullopt;
}

bool is_named_for_records(std::string_view name) {
  return has_any(tokens_of(name),
                 {"readme",       "license",   "licence", "licenses",    "credit",
                  "credits",      "author",    "authors", "attribution", "attributions",
                  "photographer", "copyright", "url",     "urls",        "checksum",
                  "checksums",    "log",       "notes",   "submission",  "predictions"});
}

NameWords without_roles(NameWords tokens) {
  std::erase_if(tokens, [](const std::string& token) {
    using enum WordKind;
    const WordKind kind = kind_of_word(token);
    return kind == input || kind == target || kind == annotation || kind == filler;
  });
  return tokens;
}

}  // namespace convoy::detail
