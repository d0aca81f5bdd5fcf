// Feature templates in the notation of CRF++. Each line is a pattern, which names one feature of
// each token:
//
//     U05:%x[-1,0]/%x[0,0]     the first column of the token before, and of this one
//     B                        the tag before
//
// A U pattern's features weigh the token's tag, and a B pattern's the pair that it ends.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/data/sentences.h"
#include "schuss/preprocess/text/name_table.h"

namespace schuss {

/// For words, and `columns - 1` further columns.
std::string default_template(std::size_t columns);

class FeatureTemplate {
 public:
  /// A column, and what a macro makes of its cells.
  struct View {
    enum class Kind { kCell, kShape, kLength, kPrefix, kSuffix };
    Kind kind = Kind::kCell;
    bool lower = false;          ///< Case is folded first.
    std::size_t characters = 0;  ///< Of a prefix or suffix.
    std::size_t column = 0;

    bool operator==(const View&) const = default;
  };
  struct Literal {
    explicit Literal(std::string_view written) : text(written), key(written) {}
    std::string text;
    NameKey key;
  };
  struct Macro {
    int offset;
    std::size_t view;
    Literal after;
  };
  struct Pattern {
    Literal start;
    std::vector<Macro> macros;
  };

  /// Throws Error, with `name` and the line. Tokens have `columns` cells.
  FeatureTemplate(std::string_view text, std::size_t columns, std::string_view name);

  /// Its patterns, one a line.
  const std::string& text() const { return text_; }
  /// The U patterns, and after them the B patterns that have macros.
  std::span<const Pattern> patterns() const { return patterns_; }
  std::size_t unigram_patterns() const { return unigram_patterns_; }
  /// Whether it has a B pattern without macros.
  bool shared_pair() const { return shared_pair_; }
  std::span<const View> views() const { return views_; }
  /// How many tokens away the macros look.
  std::size_t reach() const { return reach_; }

 private:
  void add_line(std::string_view line, std::size_t columns);
  Macro parse_macro(std::string_view text, std::size_t columns);

  std::string text_;
  std::vector<Pattern> patterns_;
  std::vector<View> views_;
  std::size_t unigram_patterns_ = 0;
  bool shared_pair_ = false;
  std::size_t reach_ = 0;
};

/// Applies a template to one sentence after another. Each thread needs its own.
class TemplateExpander {
 public:
  /// Both must outlive it.
  TemplateExpander(const FeatureTemplate& patterns, const Sentences& sentences);

  /// The NameKey values of a sentence's features, as [pattern][token].
  std::span<const std::uint64_t> keys(std::size_t row);
  /// The name of one of them.
  std::string name(std::size_t row, std::size_t pattern, std::size_t t);

 private:
  std::string_view text_at(std::size_t row, std::ptrdiff_t t, const FeatureTemplate::View& view);

  const FeatureTemplate& template_;
  const Sentences& sentences_;
  std::vector<std::string> before_;  // What stands 1, 2, ... tokens outside the sentence.
  std::vector<std::string> after_;
  std::vector<NameKey> viewed_;  // [view][token], with the reach on either side.
  std::vector<std::uint64_t> keys_;
  std::string scratch_;
  std::size_t lowered_row_ = SIZE_MAX;
  std::vector<std::string> lowered_;  // That row's cells, as far as views have folded them.
};

}  // namespace schuss
