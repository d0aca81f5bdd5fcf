// Tokens show what was joined, but not whether what stands apart had spaces between. So each choice
// is a vote between the places where its pieces are one token, and those where they are several.
#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "schuss/base/text.h"
#include "schuss/data/text/tokenizer.h"

namespace schuss {
namespace {

// A mark that stands apart between two words mostly had spaces round it, as a dash has. So it
// takes this many such places to outvote one where it is within a token.
constexpr std::size_t kWeightWithinWords = 2;
// Between digits it nearly always had, as in a list or a date.
constexpr std::size_t kWeightWithinNumbers = 10;

// These have one vote to be joined from the start, for training data that says nothing of them.
constexpr std::array<std::string_view, 9> kUsualJoints = {
    "0.0", "0,0", "0:0", "a'a", "a_a", "@a", "#a", "..", Tokenizer::kAddressJoint};

// A mark gives way to another spelling that is this many times commoner.
constexpr std::size_t kRespellingOdds = 10;
constexpr std::array<std::pair<std::string_view, std::string_view>, 18> kOtherSpellings = {
    {{"’", "'"},
     {"'", "’"},
     {"‘", "'"},
     {"‘", "`"},
     {"“", "\""},
     {"“", "``"},
     {"”", "\""},
     {"”", "''"},
     {"\"", "''"},
     {"…", "..."},
     {"–", "--"},
     {"—", "--"},
     {"(", "-LRB-"},
     {")", "-RRB-"},
     {"[", "-LSB-"},
     {"]", "-RSB-"},
     {"{", "-LCB-"},
     {"}", "-RCB-"}}};

struct Votes {
  std::size_t joined = 0;
  std::size_t apart = 0;
};
using Ballot = std::unordered_map<std::string, Votes>;

// Calls `use(pieces)` for each sentence. They touch wherever they could have in its text.
template <class Use>
void for_each_cut_sentence(const Sentences& sentences, const Use& use) {
  std::vector<TextPiece> pieces;
  for (std::size_t row = 0; row < sentences.rows; ++row) {
    pieces.clear();
    for (std::size_t token = sentences.starts[row]; token < sentences.starts[row + 1]; ++token) {
      const std::size_t first = pieces.size();
      cut_into_pieces(sentences.cells[token * sentences.columns], pieces);
      for (std::size_t i = first + 1; i < pieces.size(); ++i) pieces[i].joined = pieces[i].touches;
      if (first > 0 && first < pieces.size())
        pieces[first].touches = !pieces[first - 1].is_word() || !pieces[first].is_word();
    }
    use(std::span<const TextPiece>(pieces));
  }
}

bool ends_token(std::span<const TextPiece> pieces, std::size_t i) {
  return i + 1 == pieces.size() || !pieces[i + 1].joined;
}

class HabitCounter {
 public:
  void add(std::span<const TextPiece> pieces) {
    for (std::size_t i = 0, first = 0; i < pieces.size(); ++i) {
      if (!pieces[i].joined) first = i;
      if (pieces[i].is_mark()) add_mark(pieces, i);
      if (i > first && ends_token(pieces, i))
        ++compounds_[{pieces[first].source.begin(), pieces[i].source.end()}];
    }
  }

  // All but the words.
  Tokenizer rules() {
    Tokenizer rules;
    if (compounds_.empty()) return rules;
    for (const std::string_view name : kUsualJoints) ++joints_[std::string(name)].joined;
    for (const auto& [name, votes] : joints_) {
      if (votes.joined > votes.apart) rules.joints.insert(name);
    }
    for (const auto& [name, votes] : clitics_) {
      if (votes.apart > votes.joined) rules.clitics.insert(name);
    }
    for (const auto& [mark, other] : kOtherSpellings) {
      if (count_of(other) > kRespellingOdds * count_of(mark))
        rules.spellings[std::string(mark)] = other;
    }
    return rules;
  }

  // The tokens of several pieces, and how often each comes.
  const std::unordered_map<std::string_view, std::size_t>& compounds() const { return compounds_; }

 private:
  void add_mark(std::span<const TextPiece> pieces, std::size_t i) {
    const TextPiece& mark = pieces[i];
    ++marks_[mark.source];
    if (i > 0 && pieces[i - 1].is_mark()) {
      Votes& votes = joints_[std::string(pieces[i - 1].source).append(mark.source)];
      ++(mark.joined ? votes.joined : votes.apart);
    }
    const TextPiece* const left = i > 0 && pieces[i - 1].is_word() ? &pieces[i - 1] : nullptr;
    const TextPiece* const right =
        i + 1 < pieces.size() && pieces[i + 1].is_word() ? &pieces[i + 1] : nullptr;
    const bool to_left = left != nullptr && mark.joined;
    const bool to_right = right != nullptr && right->joined;
    // An apostrophe that stands apart is a quote, unless one letter follows, as in "don ' t".
    const bool is_quote =
        mark.is_apostrophe() && !to_right && right != nullptr && right->source.size() > 1;
    if (left != nullptr && right != nullptr && to_left == to_right && !is_quote) {
      const bool in_number = to_unsigned(left->source) && to_unsigned(right->source);
      const std::size_t weight = in_number ? kWeightWithinNumbers : kWeightWithinWords;
      vote_on_joint(left, mark, right, to_left ? weight : 0);
    }
    if (left != nullptr && !to_right) vote_on_joint(left, mark, nullptr, to_left ? 1 : 0);
    if (right != nullptr && !to_left) vote_on_joint(nullptr, mark, right, to_right ? 1 : 0);

    if (!mark.is_apostrophe()) return;
    const auto vote_on_clitic = [&](const std::string& name, bool joined) {
      ++(joined ? clitics_[name].joined : clitics_[name].apart);
    };
    if (to_right && ends_token(pieces, i + 1)) vote_on_clitic("'" + folded(right->source), to_left);
    if (!to_left) return;
    const std::string word = folded(left->source);
    if (!left->joined) vote_on_clitic(word + "'", to_right);
    if (to_right && word.ends_with('n') && folded(right->source) == "t")
      vote_on_clitic(std::string(Tokenizer::kNegation), word.size() > 1);
  }

  // Each word has one vote however often it comes, or "Mr." would speak for every full stop. A
  // weight of 0 is a vote for standing apart.
  void vote_on_joint(const TextPiece* left, const TextPiece& mark, const TextPiece* right,
                     std::size_t weight) {
    voter_.assign(left != nullptr ? left->source : "").append(mark.source);
    voter_.append(right != nullptr ? right->source : "").push_back(weight > 0 ? '+' : '-');
    if (!voters_.insert(voter_).second) return;
    Votes& votes = joints_[joint_name(left, mark, right)];
    weight > 0 ? votes.joined += weight : ++votes.apart;
  }

  std::size_t count_of(std::string_view spelling) const {
    const auto& counts = marks_.contains(spelling) ? marks_ : compounds_;
    return counts.contains(spelling) ? counts.at(spelling) : 0;
  }

  Ballot joints_;
  Ballot clitics_;
  std::unordered_set<std::string> voters_;
  std::string voter_;
  std::unordered_map<std::string_view, std::size_t> marks_;
  std::unordered_map<std::string_view, std::size_t> compounds_;
};

bool is_cut_by_rules(std::string_view token, const Tokenizer& rules) {
  std::vector<TextPiece> pieces;
  cut_into_pieces(token, pieces);
  rules.join_by_rules(pieces);
  return !std::all_of(pieces.begin() + 1, pieces.end(), std::mem_fn(&TextPiece::joined));
}

// Calls `use(form, first, count)` for each of CoNLL-U's lines such as "3-4 del", with the tokens
// that it stands for. Such a line is kept with the token before it, or else with the sentence's
// first.
template <class Use>
void for_each_multiword(const Sentences& sentences, std::size_t row, const Use& use) {
  const std::size_t end = sentences.starts[row + 1];
  for (std::size_t token = sentences.starts[row]; token < end; ++token) {
    const std::string_view entry = sentences.lines[token];
    if (entry.find('\n') + 1 == entry.size()) continue;
    std::size_t first = token;
    for (std::string line : split(entry, '\n')) {
      if (line.find('\0') != line.npos) {  // The token's own.
        ++first;
        continue;
      }
      if (line.find('\t') == line.npos) std::ranges::replace(line, ' ', '\t');
      const std::vector<std::string> cells = split(line, '\t');
      if (cells.size() < 2) continue;
      const std::vector<std::string> range = split(cells[0], '-');
      if (range.size() != 2) continue;
      const auto from = to_unsigned(range[0]);
      const auto to = to_unsigned(range[1]);
      if (from && to && *to > *from && *to - *from < end - first)
        use(cells[1], first, *to - *from + 1);
    }
  }
}

// A form gets its commonest words, unless it is as often a word itself, as French "des" may be.
void learn_multiwords(const Sentences& sentences, Tokenizer& learnt) {
  if (sentences.lines.codes.size() != sentences.tokens()) return;
  const auto word_at = [&](std::size_t token) {
    return sentences.cells[token * sentences.columns];
  };
  const auto can_store = [](std::string_view text) {
    return !text.empty() && text.size() <= Tokenizer::kLongestWord && is_utf8(text);
  };
  std::map<std::string, std::map<std::vector<std::string>, std::size_t>> readings;
  for (std::size_t row = 0; row < sentences.rows; ++row) {
    for_each_multiword(sentences, row,
                       [&](const std::string& form, std::size_t first, std::size_t count) {
                         if (!can_store(form) || count > form.size()) return;
                         std::vector<std::string> words(count);
                         for (std::size_t i = 0; i < count; ++i) words[i] = word_at(first + i);
                         if (std::ranges::all_of(words, can_store)) ++readings[form][words];
                       });
  }
  if (readings.empty()) return;
  std::unordered_map<std::string_view, std::size_t> as_word;
  for (std::size_t token = 0; token < sentences.tokens(); ++token) ++as_word[word_at(token)];
  for (const auto& [form, counts] : readings) {
    const auto best =
        std::ranges::max_element(counts, {}, [](auto& entry) { return entry.second; });
    if (best->second > as_word[form] && learnt(form).size() == 1)
      learnt.multiwords[form] = best->first;
  }
}

}  // namespace

Tokenizer Tokenizer::of(const Sentences& sentences) {
  HabitCounter habits;
  for_each_cut_sentence(sentences, [&](std::span<const TextPiece> pieces) { habits.add(pieces); });
  Tokenizer learnt = habits.rules();
  for (const auto& [token, count] : habits.compounds()) {
    if (token.size() <= kLongestWord && is_utf8(token) && is_cut_by_rules(token, learnt))
      learnt.words.emplace(token);
  }

  // A word goes if its pieces are as often several tokens, as those of a stray "it." are.
  std::unordered_map<std::string, std::size_t> apart;
  for_each_cut_sentence(sentences, [&](std::span<const TextPiece> pieces) {
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (pieces[i].joined) continue;
      for_each_word_at(pieces.subspan(i), learnt.words, [&](const auto& word, std::size_t count) {
        const bool is_several =
            !std::ranges::all_of(pieces.subspan(i + 1, count - 1), &TextPiece::joined);
        if (is_several && ends_token(pieces, i + count - 1)) ++apart[word];
      });
    }
  });
  for (const auto& [word, count] : apart) {
    if (count >= habits.compounds().at(word)) learnt.words.erase(word);
  }
  learn_multiwords(sentences, learnt);
  return learnt;
}

}  // namespace schuss
