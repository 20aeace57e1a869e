#include "data/layouts/picture_group.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include "base/text.hpp"
#include "data/layouts/roles.hpp"

namespace convoy::detail {
namespace {

/// Each token ends in a slash, so that one key starts another only by whole tokens.
std::string key_of(std::span<const std::string> tokens) {
  std::string key;
  for (const std::string& token : tokens) key.append(token).push_back('/');
  return key;
}

/// How many tokens all the names share, from the end at which `view` starts.
size_t shared_tokens(const std::vector<NameWords>& names, const auto& view) {
  size_t shared = names.front().size();
  for (const NameWords& name : names) {
    const auto first = view(names.front()), tokens = view(name);
    shared = std::min<size_t>(shared, std::ranges::mismatch(first, tokens).in1 - first.begin());
  }
  return shared;
}

}  // namespace

PictureGroup::PictureGroup(Path folder, std::vector<std::string> files)
    : folder_(std::move(folder)), files_(std::move(files)) {
  if (files_.empty()) return;
  const size_t prefix = (folder_ / "").native().size();
  std::vector<NameWords> paths, stems;
  for (const std::string& file : files_) {
    const Path below = file.substr(prefix);
    stems.push_back(without_roles(tokens_of(below.stem().native())));
    paths.push_back(without_roles(tokens_of(below.parent_path().native())));
    paths.back().insert(paths.back().end(), stems.back().begin(), stems.back().end());
  }
  const auto keys_of = [](const std::vector<NameWords>& names, size_t start) {
    const size_t end = shared_tokens(names, std::views::reverse);
    Keys keys;
    for (size_t i = 0; i < names.size(); ++i) {
      const auto tokens = std::span(names[i]).subspan(start);
      keys.trimmed.push_back(key_of(tokens.first(tokens.size() - std::min(end, tokens.size()))));
      keys.whole.emplace_back(key_of(tokens), i);
    }
    std::ranges::sort(keys.whole);
    return keys;
  };
  keys_ = {keys_of(paths, 0), keys_of(stems, 0),
           keys_of(stems, shared_tokens(stems, std::views::all))};
}

FilePairs PictureGroup::pair_with(const PictureGroup& partners) const {
  for (size_t way = 0; way < keys_.size(); ++way) {
    const auto& candidates = partners.keys_.at(way).whole;
    std::vector<bool> is_taken(candidates.size());
    FilePairs pairs;
    for (size_t i = 0; i < files_.size(); ++i) {
      const std::string& key = keys_.at(way).trimmed[i];
      const auto found = std::ranges::lower_bound(candidates, std::pair(key, size_t{0}));
      if (found == candidates.end() || !found->first.starts_with(key) || is_taken[found->second]) {
        continue;
      }
      is_taken[found->second] = true;
      pairs.emplace_back(files_[i], partners.files_[found->second]);
    }
    if (2 * pairs.size() >= std::min(files_.size(), candidates.size())) return pairs;
  }
  return {};
}

bool PictureGroup::is_only_numbered() const {
  // A count may start anywhere, and a split into parts leaves gaps in it.
  constexpr size_t most_gaps = 20, short_key = 6;
  std::vector<uint64_t> numbers;
  size_t short_keys = 0;
  for (const std::string_view key : keys_.back().trimmed) {
    if (const auto number = number_in<uint64_t>(key.substr(0, key.size() - 1))) {
      numbers.push_back(*number);
    } else if (key.size() <= short_key) {
      ++short_keys;
    }
  }
  if (2 * numbers.size() <= files_.size())
    return 2 * (numbers.size() + short_keys) >= files_.size();
  const auto [least, most] = std::ranges::minmax(numbers);
  return most - least < most_gaps * numbers.size();
}

}  // namespace convoy::detail
