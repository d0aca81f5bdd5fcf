#include "schuss/io/text/conll_dialect.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/data/table.h"
#include "schuss/io/text/conll_lines.h"

namespace schuss {
namespace conll {
namespace {

using Role = FileLayout::Role;
using Names = std::vector<std::string>;

// A layout's name for a first column that numbers the tokens.
constexpr std::string_view kTokenNumber = "token number";

const Names& universal_names() {
  static const Names names = {"ID",    "FORM", "LEMMA",  "UPOS", "XPOS",
                              "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"};
  return names;
}

std::optional<std::size_t> place_of(const Names& names, const std::string& name) {
  const std::size_t place = match_names({&name, 1}, names)[0];
  return place < names.size() ? std::optional(place) : std::nullopt;
}

// As `predict --probabilities` writes it: B-NP/0.123456
bool is_marginal(std::string_view cell) {
  constexpr std::size_t kDigits = 8;
  const std::size_t slash = cell.rfind('/');
  return slash != cell.npos && slash + 1 + kDigits == cell.size() && cell[slash + 2] == '.' &&
         to_number(cell.substr(slash + 1));
}

// What most of the first lines are like, so that a faulty one is blamed even if it is the first.
class Survey {
 public:
  std::size_t sentences = 0;
  std::size_t columns = 0;
  std::size_t marginals = 0;  // Cells after the columns.
  Names names;                // Of the columns, if the file is CoNLL-U.
  bool declared = false;      // The file gives those names itself, as CoNLL-U Plus.
  bool has_metadata = false;
  bool has_documents = false;
  bool tabbed = false;
  bool commented = false;

  explicit Survey(std::string_view text) {
    gather_lines(text);
    tabbed = most(lines_, [](std::string_view line) { return trim(line).find('\t') != line.npos; });
    count_columns();
    const std::size_t after_ten = columns == universal_names().size() ? marginals : 0;
    if (!declared && counts_words_in_ten_columns(after_ten)) {
      names = universal_names();
      marginals = after_ten;
    }
    if (!names.empty()) columns = names.size();
    count_tags();
  }

  // The share of the tokens whose cells pass a test.
  template <class Test>
  double share(const Test& test) const {
    Cells cells;
    const auto passed = std::ranges::count_if(lines_, [&](std::string_view line) {
      split_line(line, columns + marginals, cells);
      return cells.size() == columns + marginals && test(cells);
    });
    return share_of(passed);
  }

  // Whether the last column looks like predictions of another: it mostly repeats that.
  bool last_repeats(std::size_t column) const {
    return share([&](const Cells& cells) { return cells[column] == cells[columns - 1]; }) > 0.5;
  }

  double chunk_share(std::size_t column) const { return share_of(chunks_[column]); }
  double outside_share(std::size_t column) const { return share_of(outside_[column]); }

  // Whether nearly all its cells are such as B-NP and O, and not only O.
  bool marks_chunks(std::size_t column) const {
    const double chunks = chunk_share(column);
    return chunks > 0 && chunks + outside_share(column) >= 0.9;
  }

  // Whether the column marks only a few names within those of the column before, as in GermEval.
  bool is_nested(std::size_t column) const {
    const auto is_stray = [&](const Cells& cells) {
      return cells[column] != "O" && cells[column - 1] == "O";
    };
    return column > 0 && marks_chunks(column - 1) && outside_share(column - 1) > 0.5 &&
           2 * (1 - outside_share(column)) < chunk_share(column - 1) && share(is_stray) == 0;
  }

  // Whether the first column counts the tokens of each sentence, from 1 or from 0.
  bool counts_tokens() const {
    std::size_t counted = 0;
    std::size_t sentence = 0;
    std::uint64_t previous = 0;
    Cells cells;
    for (const std::string_view line : lines_) {
      const bool first = sentence < sentences && line.data() == first_lines_[sentence].data();
      sentence += first ? 1 : 0;
      split_at_gaps(line, cells);
      const auto number = to_unsigned(cells[0]);
      if (!number) continue;
      counted += *number == previous + 1 || (first && *number <= 1) ? 1 : 0;
      previous = *number;
    }
    return 10 * counted >= 9 * lines_.size() && lines_.size() > sentences;
  }

 private:
  double share_of(std::size_t lines) const {
    return static_cast<double>(lines) / std::max<double>(lines_.size(), 1);
  }

  template <class Test>
  static bool most(const std::vector<std::string_view>& lines, const Test& test) {
    return 2 * std::ranges::count_if(lines, test) > std::ssize(lines);
  }

  // A line that starts with # may be a comment or a token, and so is no evidence.
  void gather_lines(std::string_view text) {
    constexpr std::size_t kMostLines = 1000;
    std::vector<std::string_view> hashed;
    std::size_t comments = 0;
    bool inside = false;
    bool after_comment = false;
    Cells cells;
    while (!text.empty() && lines_.size() < kMostLines) {
      const std::string_view line = take_line(text);
      if (line.empty() || starts_document(line)) {
        has_documents = has_documents || !line.empty();
        inside = after_comment = false;
      } else if (declares_columns(line) && lines_.empty()) {
        split_at_gaps(line.substr(line.find('=') + 1), cells);
        names.assign(cells.begin(), cells.end());
        declared = !names.empty();
      } else if (line.starts_with('#')) {
        has_metadata = has_metadata || is_metadata(line);
        split_at_gaps(line, cells);
        after_comment = after_comment || (cells[0] == "#" && cells.size() > 2);
        if (!is_metadata(line)) hashed.push_back(line);
      } else {
        if (!std::exchange(inside, true)) {
          first_lines_.push_back(line);
          comments += after_comment ? 1 : 0;
        }
        lines_.push_back(line);
      }
    }
    if (lines_.empty()) lines_ = first_lines_ = hashed;
    sentences = first_lines_.size();
    commented = sentences > 2 && 10 * comments >= 9 * sentences;
  }

  // Tabs count if more lines agree on the number of columns that way, or if as many do and the tags
  // of the marginals have spaces.
  void count_columns() {
    std::size_t most_lines = 0;
    Cells cells;
    for (const auto split : {split_at_gaps, split_at_tabs}) {
      std::map<std::pair<std::size_t, std::size_t>, std::size_t> lines_by_shape;
      for (const std::string_view line : lines_) {
        split(line, cells);
        const std::size_t own =
            std::find_if_not(cells.rbegin(), cells.rend() - 1, is_marginal).base() - cells.begin();
        const std::size_t lines = ++lines_by_shape[{own, cells.size()}];
        const bool has_spaced_marginal =
            std::ranges::any_of(std::span(cells).subspan(own),
                                [](std::string_view cell) { return cell.find(' ') != cell.npos; });
        if (lines < most_lines || (lines == most_lines && !has_spaced_marginal)) continue;
        most_lines = lines;
        columns = own;
        marginals = cells.size() - own;
      }
      if (!tabbed) break;
    }
  }

  // In one pass, since the file may turn out to be a wide table.
  void count_tags() {
    chunks_.resize(columns);
    outside_.resize(columns);
    Cells cells;
    for (const std::string_view line : lines_) {
      split_line(line, columns + marginals, cells);
      if (cells.size() != columns + marginals) continue;
      for (std::size_t i = 0; i < columns; ++i) {
        chunks_[i] += is_chunk_tag(cells[i]) ? 1 : 0;
        outside_[i] += cells[i] == "O" ? 1 : 0;
      }
    }
  }

  // A sentence of CoNLL-U starts with the word 1, the range 1-2, or the empty node 0.1.
  // Only its words have the `appended` cells.
  bool counts_words_in_ten_columns(std::size_t appended) const {
    Cells cells;
    const auto has = [&](std::string_view line, std::size_t width) {
      split_line(line, width, cells);
      return cells.size() == width;
    };
    const auto has_ten = [&](std::string_view line) {
      return has(line, universal_names().size() + appended) || has(line, universal_names().size());
    };
    const auto is_first = [&](std::string_view line) {
      return has_ten(line) && (cells[0] == "1" || cells[0].starts_with("1-") || cells[0] == "0.1");
    };
    const auto is_word_one = [&](std::string_view line) {
      return has_ten(line) && cells[0] == "1";
    };
    return most(lines_, has_ten) && most(first_lines_, is_first) &&
           std::ranges::count_if(lines_, is_word_one) <= std::ssize(first_lines_);
  }

  std::vector<std::string_view> lines_;
  std::vector<std::string_view> first_lines_;  // Of each sentence.
  std::vector<std::size_t> chunks_;            // In each column, how many cells are such as B-NP.
  std::vector<std::size_t> outside_;           // And how many are O.
};

std::size_t column_for(std::string_view option, const std::string& name, const std::string& file,
                       const Survey& survey) {
  const std::size_t place =
      place_of(survey.names, name).value_or(to_unsigned(name).value_or(0) - 1);
  if (place < survey.columns) return place;
  throw Error("{} has no column {} for --{}; it has columns 1 to {}{}", file, quote(name), option,
              survey.columns,
              survey.names.empty() ? "" : ", or " + printable(join(survey.names, " ")));
}

// The last column, unless that holds no tags of chunks and another that is not ignored does.
std::size_t likely_tag_column(const Survey& survey, std::span<const std::size_t> ignored) {
  const std::size_t last = survey.columns - 1;
  const auto is_free = [&](std::size_t column) { return std::ranges::count(ignored, column) == 0; };
  for (std::size_t column = survey.columns; column-- > 0;) {
    // Between the ends, a column that is mostly O may be a feature.
    const bool at_end = column == 0 || column == last;
    const bool holds_tags =
        survey.marks_chunks(column) || (at_end && survey.outside_share(column) > 0.5);
    if (!holds_tags || !is_free(column)) continue;
    return survey.is_nested(column) && is_free(column - 1) ? column - 1 : column;
  }
  return last;
}

std::size_t tag_column(const std::string& file, const Survey& survey, const ReadOptions& options,
                       std::span<const std::size_t> ignored) {
  if (options.label) return column_for("label", *options.label, file, survey);
  if (const auto upos = place_of(survey.names, "UPOS")) return *upos;
  return likely_tag_column(survey, ignored);
}

bool has_tokens(std::span<const FileLayout::Field> fields) {
  return std::ranges::count(fields, Role::kTexts, &FileLayout::Field::role) > 0;
}

FileLayout chosen_layout(const std::string& file, const Survey& survey,
                         const ReadOptions& options) {
  if (survey.columns < 2) {
    throw Error("{} needs a token and a tag on each line, with spaces or tabs between them", file);
  }
  FileLayout layout = conll_layout(survey.columns);
  // CoNLL-U's other annotations would give the tag away, and new text has only its words.
  const auto words = options.ignore ? std::nullopt : place_of(survey.names, "FORM");
  for (std::size_t i = 0; i < survey.columns; ++i) {
    if (survey.declared) layout.fields[i].name = survey.names[i];
    layout.fields[i].role = words && i != *words ? Role::kUnused : Role::kTexts;
  }
  std::vector<std::size_t> ignored;
  for (const std::string& name : options.ignore.value_or(Names())) {
    ignored.push_back(column_for("ignore", name, file, survey));
  }
  const std::size_t tag = tag_column(file, survey, options, ignored);
  layout.fields[tag].role = Role::kTextLabel;
  for (const std::size_t place : ignored) {
    if (place == tag) {
      throw UsageError("--ignore names the column of the tags; choose another with --label");
    }
    layout.fields[place].role = Role::kUnused;
  }
  const std::span fields(layout.fields);
  if (!has_tokens(fields)) throw UsageError("--label and --ignore leave no column of tokens");
  const bool named = !survey.names.empty();
  if (!named && tag > 0 && has_tokens(fields.subspan(1)) && survey.counts_tokens()) {
    fields[0].name = kTokenNumber;
    fields[0].role = Role::kUnused;
  }
  // What follows both the tokens and their tags, such as who gave the tag, would give it away.
  if (!named && !options.label && has_tokens(fields.first(tag))) {
    for (FileLayout::Field& field : fields.subspan(tag + 1)) field.role = Role::kUnused;
  }
  for (const std::string& name : options.text.value_or(Names())) {
    const std::size_t place = column_for("text", name, file, survey);
    if (place == tag || std::ranges::count(ignored, place) > 0) continue;
    fields[place].role = Role::kTexts;
    if (!named) fields[place].name = default_column_name(place);
  }
  return layout;
}

void tell_of_doubts(const std::string& file, const Survey& survey, const ReadOptions& options,
                    ConllDialect& dialect) {
  if (dialect.layout.fields[0].name == kTokenNumber) {
    dialect.notices.push_back(
        fmt::format("{}: column 1 numbers the tokens, and is left out; --text 1 keeps it", file));
  }
  if (options.label) return;
  if (!dialect.universal && dialect.tag + 1 < survey.columns) {
    dialect.notices.push_back(
        fmt::format("{}: the tags are in column {}{}; --label names another", file, dialect.tag + 1,
                    dialect.features.back() < dialect.tag ? ", and what follows is left out" : ""));
  }
  if (survey.declared && survey.names != universal_names()) {
    dialect.notices.push_back(
        fmt::format("{}: the tags are in the column {}; --label names another", file,
                    quote(survey.names[dialect.tag])));
  }
  const std::size_t before = survey.columns - 2;
  if (!dialect.universal && before > 0 && dialect.features.back() == before &&
      survey.last_repeats(before)) {
    dialect.notices.push_back(fmt::format(
        "{}: column {} mostly repeats the tags, and is taken as a feature; if new text will lack "
        "it, give --ignore {}",
        file, before + 1, before + 1));
  }
}

// The names that CoNLL-U would have for the training data's columns.
Names names_in(const FileLayout& layout) {
  Names names;
  std::ranges::transform(layout.fields, std::back_inserter(names), &FileLayout::Field::name);
  const bool standard =
      names.size() == universal_names().size() && names[0] == default_column_name(0);
  return standard ? universal_names() : names;
}

// Returns false unless the file names all the columns that give features.
bool locate_by_name(const Survey& survey, ConllDialect& dialect) {
  const Names names = names_in(dialect.layout);
  const std::vector<std::size_t> places = match_names(names, survey.names);
  std::vector<std::size_t> features;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const FileLayout::Field& field = dialect.layout.fields[i];
    if (field.role == Role::kTexts) features.push_back(places[i]);
    if (!field.is_label()) continue;
    dialect.tag = places[i];
    dialect.tag_name = names[i];
  }
  if (std::ranges::count(features, survey.names.size()) > 0) return false;
  dialect.features = std::move(features);
  dialect.labelled = dialect.tag < survey.columns;
  dialect.columns = survey.columns;
  dialect.appended = survey.marginals;
  return true;
}

// A file has the training data's columns, perhaps without the tags, and perhaps without those that
// are unused. One that fits none of these is taken to have them all, and its first line is blamed.
void locate_by_position(const Survey& survey, ConllDialect& dialect) {
  std::span<const FileLayout::Field> fields = dialect.layout.fields;
  // Token numbers show by themselves whether they are there.
  if (fields.size() > 2 && fields[0].name == kTokenNumber) {
    fields = fields.subspan(1);
    const auto is_numbered = [](const Cells& cells) { return to_unsigned(cells[0]).has_value(); };
    dialect.columns = survey.columns > 1 && survey.share(is_numbered) > 0.5 ? 1 : 0;
  }
  const std::size_t columns = survey.columns - dialect.columns;
  const std::size_t unused = std::ranges::count(fields, Role::kUnused, &FileLayout::Field::role);
  const std::size_t tag =
      std::ranges::find_if(fields, &FileLayout::Field::is_label) - fields.begin();
  const std::size_t absent = fields.size() - columns;  // Wraps around if there are more.
  const bool has_unused = absent <= 1 || (absent != unused && absent != unused + 1);
  dialect.labelled = absent != (has_unused ? 1 : unused + 1);
  for (const FileLayout::Field& field : fields) {
    if (field.role == Role::kTexts) dialect.features.push_back(dialect.columns);
    if (field.is_label()) dialect.tag = dialect.columns;
    const bool present =
        field.is_label() ? dialect.labelled : field.role == Role::kTexts || has_unused;
    dialect.columns += present ? 1 : 0;
  }
  dialect.appended = survey.marginals;
  const auto is_placeholder = [&](const Cells& cells) {
    return cells[dialect.tag] == "O" || cells[dialect.tag] == "_";
  };
  if (columns == fields.size() + 1 && tag < fields.size() &&
      (survey.last_repeats(dialect.tag) || survey.share(is_placeholder) == 1)) {
    ++dialect.appended;
  }
}

}  // namespace
}  // namespace conll

bool declares_columns(std::string_view line) {
  return conll::is_metadata(line) && trim(line.substr(1, line.find('=') - 1)) == "global.columns";
}

bool is_conll(std::string_view start) {
  const conll::Survey survey(start);
  if (survey.declared || survey.has_documents) return true;
  if (!survey.names.empty()) return survey.sentences > 1 || survey.has_metadata;
  if (survey.columns < 2) return false;
  const std::size_t tag = conll::likely_tag_column(survey, {});
  const double chunks = survey.chunk_share(tag);
  const double outside = survey.outside_share(tag);
  // A table may have codes such as B-12 in any column, so there it takes more evidence.
  if (tag + 1 < survey.columns && !survey.is_nested(tag + 1)) {
    return survey.marks_chunks(tag) && outside > 0 && survey.sentences > 1;
  }
  // Files in which entities are rare may start without one.
  return chunks + outside >= 0.9 &&
         (chunks > 0 ? survey.sentences > 1 || outside > 0 : survey.sentences > 2);
}

FileLayout conll_layout(std::size_t columns) {
  FileLayout layout = {.conll = true};
  for (std::size_t i = 0; i < columns; ++i) {
    layout.fields.push_back({default_column_name(i), FileLayout::Role::kTexts});
  }
  layout.fields.back().role = FileLayout::Role::kTextLabel;
  return layout;
}

ConllDialect ConllDialect::of(const std::string& file, std::string_view start,
                              const ReadOptions& options, const FileLayout* trained) {
  if (options.weight || options.id || options.numeric || options.categorical || options.separator ||
      options.header || options.quotes || options.decimal || options.missing || options.labels) {
    throw Error(
        "{} is a CoNLL file, for which the only options of reading are --label, --ignore, "
        "--text and --encoding",
        file);
  }
  if (trained != nullptr && !trained->conll) {
    throw Error("{} holds sentences, but the model was not trained on a CoNLL file", file);
  }
  if (trained == nullptr && trim(start).empty()) throw Error("{} is empty: it has no rows", file);
  const conll::Survey survey(start);
  ConllDialect dialect = {
      .layout = trained != nullptr ? *trained : conll::chosen_layout(file, survey, options),
      .tabbed = survey.tabbed,
      .commented = survey.commented,
      .universal = !survey.names.empty()};
  if (!dialect.universal) {
    conll::locate_by_position(survey, dialect);
  } else if (!conll::locate_by_name(survey, dialect)) {
    throw Error("{} has the columns of CoNLL-U ({}), but the training data had others", file,
                printable(join(survey.names, " ")));
  }
  dialect.id = conll::place_of(survey.names, "ID");
  if (const auto misc = conll::place_of(survey.names, "MISC"); misc > dialect.tag) {
    dialect.misc = misc;
  }
  if (trained == nullptr) conll::tell_of_doubts(file, survey, options, dialect);
  return dialect;
}

}  // namespace schuss
