#include "data/layouts/pairing.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/path_pattern.hpp"
#include "data/layouts/roles.hpp"

namespace convoy::detail {
namespace {

using Tokens = std::span<const std::string>;

std::string joined(Tokens tokens) {
  std::string text;
  for (const std::string& token : tokens) text.append(token).push_back('/');
  return text;
}

void append(NameWords& words, Tokens more) { words.insert(words.end(), more.begin(), more.end()); }

NameWords roles_among(NameWords tokens) {
  std::erase_if(tokens, [](const std::string& token) {
    return kind_of_word(token) != WordKind::input && !names_a_target({token});
  });
  return tokens;
}

/// The tokens of each folder on the way to a file, without those for parts.
std::vector<NameWords> steps_to(const Inventory& inventory, std::string_view folder) {
  std::vector<NameWords> steps;
  for (; !folder.empty(); folder = folder_of(folder)) {
    NameWords tokens = tokens_of(composed(folder.substr(folder.rfind('/') + 1)));
    if (inventory.is_part_folder(folder))
      std::erase_if(
          tokens, [](const std::string& token) { return part_among_tokens({token}).has_value(); });
    steps.insert(steps.begin(), std::move(tokens));
  }
  return steps;
}

/// The files of one role, with what their folders say.
struct Side {
  struct Place {
    std::vector<NameWords> steps;
    std::optional<Part> part;
    /// The folders that the other side has too, such as a clip's; and the words of the rest.
    std::string shared = {};
    NameWords kind = {};
  };
  struct File {
    const Place* place;
    std::string stem;
    NameWords tokens = {}, roles = {};
    /// How many of the tokens tell it from the others.
    size_t length = 0;
  };

  Side(const Inventory& inventory, const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      const std::string_view folder = folder_of(inventory.relative(path));
      auto place = places.find(folder);
      if (place == places.end()) {
        place = places.emplace(folder, Place{steps_to(inventory, folder), inventory.part_of(path)})
                    .first;
        for (const NameWords& step : place->second.steps) folder_names.insert(without_roles(step));
      }
      files.push_back({&place->second, composed(stem_of(path))});
    }
  }

  void compare_folders_with(const Side& other) {
    for (auto& [folder, place] : places) {
      for (const NameWords& step : place.steps) {
        const NameWords name = without_roles(step);
        const bool is_shared = !name.empty() && other.folder_names.contains(name);
        if (is_shared) place.shared += joined(name) + "|";
        append(place.kind, is_shared ? roles_among(step) : step);
      }
    }
  }

  void keep_stems_whole() {
    for (File& file : files) {
      file.tokens = {file.stem};
      file.length = 1;
    }
  }

  void split_stems() {
    for (File& file : files) {
      NameWords tokens = tokens_of(file.stem);
      // A scale follows any name, as in `babyx2`.
      if (tokens.size() > 1 && tokens.back().size() == 1 && tokens.end()[-2].size() > 1 &&
          tokens.end()[-2].ends_with('x')) {
        tokens.end()[-2].pop_back();
        tokens.insert(tokens.end() - 1, "x");
      }
      file.tokens = without_roles(tokens);
      file.roles = roles_among(tokens);
      file.length = file.tokens.size();
    }
  }

  /// Folders of one kind share an end, such as `x2` or `leftImg8bit`.
  void drop_shared_ends() {
    std::map<std::pair<std::optional<Part>, NameWords>, std::vector<File*>> series;
    for (File& file : files) series[{file.place->part, file.place->kind}].push_back(&file);
    for (const auto& [kind, members] : series) {
      const NameWords& first = members.front()->tokens;
      size_t shared = members.size() > 1 ? first.size() : 0;
      for (const File* file : members) {
        const auto differs =
            std::mismatch(first.rbegin(), first.rend(), file->tokens.rbegin(), file->tokens.rend())
                .first;
        shared = std::min<size_t>(shared, differs - first.rbegin());
      }
      for (File* file : members) file->length = file->tokens.size() - shared;
    }
  }

  void drop_shared_start() {
    const NameWords first = files.front().tokens;
    ptrdiff_t shared = files.size() > 1 ? std::ssize(first) : 0;
    for (const File& file : files)
      shared = std::min(shared, std::ranges::mismatch(first, file.tokens).in1 - first.begin());
    for (File& file : files) {
      file.tokens.erase(file.tokens.begin(), file.tokens.begin() + shared);
      file.length -= std::min<size_t>(file.length, shared);
    }
  }

  /// Such as "noisy" in `0002_noisy_010`.
  void drop_shared_words() {
    NameWords shared = files.size() > 1 ? files.front().tokens : NameWords();
    for (const File& file : files)
      std::erase_if(shared, [&](const std::string& word) {
        return kind_of_word(word) == WordKind::number || !has_any(file.tokens, {word});
      });
    for (File& file : files) {
      std::erase_if(file.tokens, [&](const std::string& word) { return has_any(shared, {word}); });
      file.length = file.tokens.size();
    }
  }

  std::map<std::string_view, Place> places;
  std::set<NameWords> folder_names;
  std::vector<File> files;
};

NameWords kind_beside(const Side::File& file, const Side::File& other) {
  NameWords kind = file.place->kind;
  append(kind, file.roles);
  append(kind, {std::ranges::mismatch(file.tokens, other.tokens).in1, file.tokens.end()});
  return kind;
}

class Matcher {
 public:
  Matcher(const Side& pictures, const Side& partners) : pictures_(pictures), partners_(partners) {
    for (size_t i = 0; i < pictures.files.size(); ++i) {
      const Side::File& file = pictures.files[i];
      by_key_[key_of(file, file.length)].push_back(i);
    }
  }

  [[nodiscard]] std::vector<Match> matches() const {
    std::vector<Match> all;
    std::map<NameWords, size_t> kinds;
    std::vector<int> partners(pictures_.files.size());
    for (size_t i = 0; i < partners_.files.size(); ++i) {
      const Side::File& partner = partners_.files[i];
      for (const size_t picture : pictures_of(partner)) {
        const Side::File& file = pictures_.files[picture];
        all.push_back({{picture, i}, {kind_beside(file, partner), kind_beside(partner, file)}});
        ++kinds[all.back().kinds[1]];
        ++partners[picture];
      }
    }
    // Where `1_2.jpg` is missing, `1_2.png` is no mask of `1.jpg`.
    constexpr size_t rare = 16;
    std::erase_if(all, [&, count = all.size()](const Match& match) {
      const bool goes_on = partners_.files[match.files[1]].tokens.size() >
                           pictures_.files[match.files[0]].tokens.size();
      const size_t alike = kinds.at(match.kinds[1]);
      return goes_on && partners[match.files[0]] == 1 &&
             (rare * alike < count || (alike == 1 && count > 1));
    });
    return all;
  }

 private:
  static std::string key_of(const Side::File& file, size_t length) {
    return file.place->shared + joined(Tokens(file.tokens).first(length));
  }

  /// Those whose keys are the longest start of its own.
  [[nodiscard]] std::vector<size_t> pictures_of(const Side::File& partner) const {
    constexpr size_t most_rivals = 32;
    for (size_t length = partner.tokens.size() + 1; length-- > 0;) {
      const auto found = by_key_.find(key_of(partner, length));
      if (found == by_key_.end()) continue;
      if (found->second.size() > most_rivals) break;
      std::vector<size_t> places = found->second;
      const auto part_of = [&](size_t place) { return pictures_.files[place].place->part; };
      const std::optional<Part> part = partner.place->part;
      std::erase_if(places,
                    [&](size_t place) { return part && part_of(place) && part != part_of(place); });
      // Test pictures are often numbered like the others, and come without answers.
      const auto is_for_testing = [&](size_t place) { return part_of(place) == Part::test; };
      if (!part && !std::ranges::all_of(places, is_for_testing))
        std::erase_if(places, is_for_testing);
      return places;
    }
    return {};
  }

  const Side& pictures_;
  const Side& partners_;
  std::unordered_map<std::string, std::vector<size_t>> by_key_;
};

/// How many pictures, and how many partners, are in some match.
std::array<size_t, 2> count_matched(const std::vector<Match>& matches) {
  std::set<size_t> pictures, partners;
  for (const Match& match : matches) {
    pictures.insert(match.files[0]);
    partners.insert(match.files[1]);
  }
  return {pictures.size(), partners.size()};
}

}  // namespace

std::vector<Match> match_files(const Inventory& inventory, const std::vector<std::string>& pictures,
                               const std::vector<std::string>& partners) {
  if (pictures.empty() || partners.empty()) return {};
  Side inputs(inventory, pictures), targets(inventory, partners);
  inputs.compare_folders_with(targets);
  targets.compare_folders_with(inputs);
  std::vector<Match> best;
  // Says whether looser ways are worth trying. Partners that are left may be of a better kind.
  const auto lacks_pairs = [&] {
    std::vector<Match> matches = Matcher(inputs, targets).matches();
    const auto found = count_matched(matches), before = count_matched(best);
    if (found[0] > before[0] || (found[0] == before[0] && 4 * found[1] > 5 * before[1]))
      best = std::move(matches);
    const auto [paired, partnered] = count_matched(best);
    return 10 * paired < 9 * std::min(pictures.size(), partners.size()) ||
           5 * partnered < 4 * partners.size();
  };
  for (Side* side : {&inputs, &targets}) side->keep_stems_whole();
  if (!lacks_pairs()) return best;
  for (Side* side : {&inputs, &targets}) side->split_stems();
  if (!lacks_pairs()) return best;
  inputs.drop_shared_ends();
  if (!lacks_pairs()) return best;
  for (Side* side : {&inputs, &targets}) side->drop_shared_start();
  if (!lacks_pairs()) return best;
  for (Side* side : {&inputs, &targets}) side->drop_shared_words();
  lacks_pairs();
  return best;
}

std::string pattern_like(const Inventory& inventory, std::string_view file,
                         std::string_view other) {
  const Path own = inventory.relative(file), others = inventory.relative(other);
  const std::string name = own.filename();
  const size_t shared = std::ranges::mismatch(stem_of(name), stem_of(other)).in1 - name.data();
  const bool has_addition = shared > 0 && shared < stem_of(name).size();
  std::string pattern = has_addition ? "*" + literal_pattern(name.substr(shared)) : "";
  for (Path folder = own.parent_path(); !folder.empty(); folder = folder.parent_path()) {
    const std::string step = folder.filename();
    const bool is_shared = std::ranges::count(others, folder.filename()) > 0;
    pattern.insert(0, (is_shared                                   ? "*"
                       : inventory.is_part_folder(folder.native()) ? pattern_for_any_part(step)
                                                                   : literal_pattern(step)) +
                          "/");
  }
  while (pattern.starts_with("*/")) pattern.erase(0, 2);
  while (pattern.ends_with("/") || pattern.ends_with("/*")) pattern.pop_back();
  return pattern.empty() ? "*" + own.extension().string() : pattern;
}

}  // namespace convoy::detail
