#include "schuss/data/text/tokenizer.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/data/stored.h"

namespace schuss {
namespace {

using PieceRun = std::span<TextPiece>;

void join_pieces(PieceRun pieces, std::size_t first, std::size_t end) {
  for (std::size_t i = first + 1; i < end; ++i) pieces[i].joined = true;
}

const TextPiece* word_before(PieceRun pieces, std::size_t i) {
  return i > 0 && pieces[i].touches && pieces[i - 1].is_word() ? &pieces[i - 1] : nullptr;
}

const TextPiece* word_after(PieceRun pieces, std::size_t i) {
  return i + 1 < pieces.size() && pieces[i + 1].touches && pieces[i + 1].is_word() ? &pieces[i + 1]
                                                                                   : nullptr;
}

std::string_view gap_before(PieceRun pieces, std::size_t i) {
  return {pieces[i - 1].source.end(), pieces[i].source.begin()};
}

// What is shown as one character stays one, as a flag or a family of emoji is. So does a word with
// a soft hyphen, or with the joiners of Persian and the Indic scripts.
void join_clusters(PieceRun pieces) {
  const char* cluster_end = nullptr;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    TextPiece& piece = pieces[i];
    if (i > 0 && piece.source.begin() < cluster_end) {
      piece.joined = true;
      continue;
    }
    const std::string_view gap = i > 0 && pieces[i - 1].is_word() ? gap_before(pieces, i) : "";
    if (piece.is_word() && (gap == "\u00ad" || gap == "\u200c" || gap == "\u200d"))
      piece.joined = true;
    cluster_end = piece.source.begin();
    if (piece.is_mark() && !is_ascii(piece.source))
      cluster_end += grapheme_bytes({piece.source.begin(), pieces.back().source.end()});
  }
}

// The end of the touching words and `marks` from `first`, without the marks that end them.
std::size_t end_of_run(PieceRun pieces, std::size_t first, std::string_view marks) {
  std::size_t end = first;
  for (std::size_t i = first; i < pieces.size() && pieces[i].touches; ++i) {
    if (!pieces[i].is_word() && marks.find(pieces[i].source) == marks.npos) break;
    if (pieces[i].is_word() || pieces[i].source == "/") end = i + 1;
  }
  return end;
}

void join_addresses(PieceRun pieces) {
  constexpr std::string_view kMarksOfUrls = "-._~:/?#@!$&*+,;=%";
  constexpr std::string_view kMarksOfMail = "-._+";
  for (std::size_t i = 0; i + 2 < pieces.size();) {
    if (!pieces[i].is_word() || !pieces[i + 1].touches) {
      ++i;
      continue;
    }
    const std::string_view rest(pieces[i + 1].source.begin(), pieces.back().source.end());
    const bool is_url =
        rest.starts_with("://") || (pieces[i].source == "www" && rest.starts_with('.'));
    const std::size_t end = end_of_run(pieces, i + 1, is_url ? kMarksOfUrls : kMarksOfMail);
    const bool has_at = end < pieces.size() && pieces[end].touches && pieces[end].source == "@";
    // A host's name has at least two words and a point.
    const std::size_t host_end = has_at ? end_of_run(pieces, end + 1, "-.") : end;
    if (is_url || host_end > end + 3) join_pieces(pieces, i, is_url ? end : host_end);
    i = end;
  }
}

// A straight quote has two spellings, and the one that opens stands before its word.
void respell(PieceRun pieces, const Tokenizer& tokenizer) {
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (!pieces[i].is_mark()) continue;
    auto found = tokenizer.spellings.find(pieces[i].source);
    if (found == tokenizer.spellings.end()) continue;
    if (found->first == "\"" && word_before(pieces, i) == nullptr &&
        (word_after(pieces, i) != nullptr ||
         (!pieces[i].touches && i + 1 < pieces.size() && pieces[i + 1].touches))) {
      if (const auto opening = tokenizer.spellings.find("“"); opening != tokenizer.spellings.end())
        found = opening;
    }
    pieces[i].spelling = found->second;
  }
}

// The longest word counts, and the next starts after it: forward maximum matching.
void join_words(PieceRun pieces, const Tokenizer::Names& words) {
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].joined) continue;
    for_each_word_at(pieces.subspan(i), words, [&](const std::string& /*word*/, std::size_t count) {
      join_pieces(pieces, i, i + count);
    });
  }
}

bool is_negated(PieceRun token) {
  const std::size_t count = token.size();
  return count > 2 && lower_case(token[count - 1].source) == "t" &&
         token[count - 2].is_apostrophe() && token[count - 2].touches &&
         lower_case(token[count - 3].source).ends_with('n');
}

TextToken token_of(PieceRun pieces) {
  TextToken token = {{pieces.front().source.begin(), pieces.back().source.end()}};
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) token.spelling += gap_before(pieces, i);
    token.spelling += pieces[i].spelling;
  }
  return token;
}

// Cuts the last three pieces' n't from the last token.
void cut_negation(PieceRun last, std::vector<TextToken>& tokens) {
  TextToken& verb = tokens.back();
  const std::size_t bytes = last[1].source.size() + 2;
  if (bytes >= verb.source.size()) return;
  const std::size_t spelt = verb.spelling.size() - (last[1].spelling.size() + 2);
  TextToken negation = {verb.source.substr(verb.source.size() - bytes),
                        verb.spelling.substr(spelt)};
  verb.source.remove_suffix(bytes);
  verb.spelling.resize(spelt);
  tokens.push_back(std::move(negation));
}

// Cuts the last token into one for each word. From the last word back, each takes the letters that
// it ends with, and at least one, so that tokens never overlap: "del" "la" for "di" "la".
void cut_multiword(std::span<const std::string> words, std::vector<TextToken>& tokens) {
  const std::string_view whole = tokens.back().source;
  std::vector<const char*> starts;
  for (std::string_view rest = whole; !rest.empty();) {
    const Character character = take_character(rest);
    if (starts.empty() || character.kind != Character::kAccent)
      starts.push_back(character.bytes.begin());
  }
  if (starts.size() < words.size()) return;
  const std::size_t first = tokens.size() - 1;
  tokens.resize(first + words.size());
  const char* end = whole.end();
  for (std::size_t w = words.size(), letter = starts.size(); w-- > 0; end = starts[letter]) {
    letter = w > 0 ? letter - 1 : 0;
    while (letter > w && words[w].ends_with(std::string_view(starts[letter - 1], end))) --letter;
    tokens[first + w] = {{starts[letter], end}, words[w], true};
  }
}

}  // namespace

void Tokenizer::join_by_rules(PieceRun pieces) const {
  if (joints.empty()) return;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    TextPiece& mark = pieces[i];
    if (!mark.is_mark()) continue;
    if (i > 0 && mark.touches && pieces[i - 1].is_mark())
      mark.joined = joints.contains(std::string(pieces[i - 1].spelling).append(mark.spelling));
    const TextPiece* const left = word_before(pieces, i);
    const TextPiece* const right = word_after(pieces, i);
    const bool holds = joints.contains(joint_name(left, mark, right));
    bool to_left = holds;
    bool to_right = holds;
    if (mark.is_apostrophe() && left != nullptr && right != nullptr) {
      const bool ends_word = clitics.contains("'" + folded(right->source));
      const bool starts_word = clitics.contains(folded(left->source) + "'");
      if (clitics.contains(kNegation) && is_negated(pieces.subspan(i - 1, 3))) {
        to_left = to_right = true;
      } else if (ends_word || starts_word) {
        to_left = !ends_word;
        to_right = ends_word;
      }
    }
    if (left != nullptr) mark.joined = to_left;
    if (right != nullptr) pieces[i + 1].joined = to_right;
  }
  join_clusters(pieces);
  if (joints.contains(kAddressJoint)) join_addresses(pieces);
}

std::vector<TextToken> Tokenizer::operator()(std::string_view text) const {
  std::vector<TextPiece> pieces;
  cut_into_pieces(text, pieces);
  respell(pieces, *this);
  join_by_rules(pieces);
  join_words(pieces, words);
  std::vector<TextToken> tokens;
  tokens.reserve(pieces.size());
  for (auto first = pieces.begin(); first != pieces.end();) {
    const PieceRun own(first,
                       std::ranges::find(first + 1, pieces.end(), false, &TextPiece::joined));
    tokens.push_back(token_of(own));
    const std::string& spelling = tokens.back().spelling;
    if (is_negated(own) && clitics.contains(kNegation) && !words.contains(spelling)) {
      cut_negation(own.last(3), tokens);
    } else if (const auto found = multiwords.find(spelling); found != multiwords.end()) {
      cut_multiword(found->second, tokens);
    }
    first += std::ssize(own);
  }
  return tokens;
}

Json Tokenizer::to_json() const {
  Json json = {
      {"joints", joints}, {"clitics", clitics}, {"words", words}, {"spellings", spellings}};
  if (!multiwords.empty()) json["multiwords"] = multiwords;
  return json;
}

Tokenizer Tokenizer::from_json(const Json& json) {
  Tokenizer loaded;
  stored::list(json, "joints").get_to(loaded.joints);
  stored::list(json, "clitics").get_to(loaded.clitics);
  stored::list(json, "words").get_to(loaded.words);
  json.at("spellings").get_to(loaded.spellings);
  for (const std::string& word : loaded.words) stored::require(word.size() <= kLongestWord, "word");
  const auto is_cell = [](const std::string& text) {
    return text.size() <= kLongestWord && text.find('\0') == text.npos;
  };
  for (const auto& [mark, spelling] : loaded.spellings)
    stored::require(is_cell(spelling), "spelling");
  if (json.contains("multiwords")) json.at("multiwords").get_to(loaded.multiwords);
  for (const auto& [token, parts] : loaded.multiwords)
    stored::require(parts.size() > 1 && std::ranges::all_of(parts, is_cell), "multiword token");
  return loaded;
}

}  // namespace schuss
