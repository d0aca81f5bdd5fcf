#include "schuss/io/text/entity_spans.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/io/text/text_lines.h"

namespace schuss {
namespace {

struct EntitySpan {
  std::size_t start;  // In characters, as is the next.
  std::size_t end;
  std::string kind;
};

const Json* member_of(const Json& object, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto found = object.find(key); found != object.end() && !found->is_null())
      return &*found;
  }
  return nullptr;
}

// Each version of doccano has its own names. "spans" is Prodigy's.
const Json* text_in(const Json& record) {
  const Json* text = member_of(record, {"text", "data"});
  return text != nullptr && text->is_string() ? text : nullptr;
}
const Json* spans_in(const Json& record) {
  return member_of(record, {"entities", "spans", "label", "labels", "annotations"});
}

// [0, 3, "PER"], or an object with the same three.
std::optional<EntitySpan> span_from(const Json& item) {
  const bool listed = item.is_array() && item.size() == 3;
  const Json* start = listed ? &item[0] : member_of(item, {"start_offset", "start"});
  const Json* end = listed ? &item[1] : member_of(item, {"end_offset", "end"});
  const Json* kind = listed ? &item[2] : member_of(item, {"label"});
  if (start == nullptr || end == nullptr || kind == nullptr || !start->is_number_unsigned() ||
      !end->is_number_unsigned() || !(kind->is_string() || kind->is_number_integer())) {
    return std::nullopt;
  }
  const std::string name = kind->is_string() ? kind->get<std::string>() : kind->dump();
  if (trim(name).empty()) return std::nullopt;
  return EntitySpan{start->get<std::size_t>(), end->get<std::size_t>(), printable(trim(name))};
}

// For each of a text's characters, the span that it is in, or null. Of spans that overlap, the
// longer one counts.
std::vector<const EntitySpan*> cover_text(std::vector<EntitySpan>& spans, std::size_t length,
                                          std::size_t& overlaps) {
  std::ranges::stable_sort(spans, std::greater(), [](auto& span) { return span.end - span.start; });
  std::vector<const EntitySpan*> owners(length);
  for (const EntitySpan& span : spans) {
    // None that is there already is shorter, so it would hold one of this span's ends.
    if (owners[span.start] != nullptr || owners[span.end - 1] != nullptr) {
      ++overlaps;
    } else {
      std::ranges::fill(std::span(owners).subspan(span.start, span.end - span.start), &span);
    }
  }
  return owners;
}

// How many ends of the spans are out of place: within a word, or at a space.
std::size_t count_ragged_ends(std::span<const EntitySpan> spans, std::span<const Character> text) {
  const auto splits_word = [&](std::size_t place) {
    return place > 0 && place < text.size() && joins_word(text[place - 1]) &&
           joins_word(text[place]);
  };
  std::size_t count = 0;
  for (const EntitySpan& span : spans) {
    if (span.start >= span.end || span.end > text.size()) return SIZE_MAX;
    count += splits_word(span.start) || is_white_space(text[span.start]) ? 1 : 0;
    count += splits_word(span.end) || is_white_space(text[span.end - 1]) ? 1 : 0;
  }
  return count;
}

// A browser counts in UTF-16, where an emoji takes two places. That reading holds if it fits
// better.
void count_in_characters(std::vector<EntitySpan>& spans, std::span<const Character> text) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < text.size(); ++i)
    places.insert(places.end(), text[i].bytes.size() == 4 ? 2 : 1, i);
  if (places.size() == text.size()) return;
  places.push_back(text.size());
  std::vector<EntitySpan> moved = spans;
  for (EntitySpan& span : moved) {
    if (std::max(span.start, span.end) >= places.size()) return;
    span.start = places[span.start];
    span.end = places[span.end];
  }
  if (count_ragged_ends(moved, text) < count_ragged_ends(spans, text)) spans = std::move(moved);
}

std::vector<EntitySpan> checked_spans(const Json& list, std::span<const Character> text) {
  if (!list.is_array()) throw Error("{} is not a list of entities", quote(to_text(list)));
  std::vector<EntitySpan> spans;
  for (const Json& item : list) {
    std::optional<EntitySpan> span = span_from(item);
    if (!span) throw Error("{} is not a start, an end and a label", quote(to_text(item)));
    spans.push_back(std::move(*span));
  }
  count_in_characters(spans, text);
  for (const EntitySpan& span : spans) {
    if (span.start < span.end && span.end <= text.size()) continue;
    throw Error("the entity {} from {} to {} is not within its text of {} characters",
                quote(span.kind), span.start, span.end, text.size());
  }
  return spans;
}

// A token that crosses an entity's edge is cut there.
void tag_tokens(std::span<const Character> text, std::span<const EntitySpan* const> owners,
                AnnotatedText& annotated) {
  std::vector<TextToken> tokens;
  const EntitySpan* earlier = nullptr;
  std::size_t i = 0;
  for (const TextToken& whole : annotated.tokens) {
    while (text[i].bytes.begin() < whole.source.begin()) ++i;
    const auto is_within = [&] {
      return i < text.size() && text[i].bytes.begin() < whole.source.end();
    };
    while (is_within()) {
      const EntitySpan* const owner = owners[i];
      const char* const start = text[i].bytes.begin();
      while (is_within() && owners[i] == owner) ++i;
      const std::string_view part(start, text[i - 1].bytes.end());
      tokens.push_back(part.size() == whole.source.size() ? whole
                                                          : TextToken{part, std::string(part)});
      annotated.tags.push_back(owner == nullptr ? "O"
                                                : (owner == earlier ? "I-" : "B-") + owner->kind);
      earlier = owner;
    }
  }
  annotated.tokens = std::move(tokens);
}

}  // namespace

SpanLines survey_span_lines(std::string_view start) {
  SpanLines found = SpanLines::kNone;
  while (!start.empty() && found != SpanLines::kEntities) {
    const std::string_view line = trim(pop_line(start));
    if (line.empty()) continue;
    if (!line.starts_with('{')) break;
    Json record;
    try {
      record = parse_json(line);
    } catch (const Error&) {
      break;  // If lines before it were good, reading will report this one.
    }
    if (text_in(record) == nullptr) break;
    const Json* spans = spans_in(record);
    if (spans != nullptr && (!spans->is_array() || (!spans->empty() && !span_from(spans->front()))))
      return SpanLines::kNone;  // The labels are those of whole texts.
    found = std::max(found, spans == nullptr ? SpanLines::kTexts
                            : spans->empty() ? SpanLines::kEmpty
                                             : SpanLines::kEntities);
  }
  return found;
}

std::size_t for_each_annotated_text(std::string_view lines, bool labelled,
                                    const Tokenizer& tokenizer,
                                    const std::function<void(const AnnotatedText&)>& use) {
  std::size_t overlaps = 0;
  for (std::string_view rest = lines; !rest.empty();) {
    const std::size_t offset = lines.size() - rest.size();
    const std::string_view line = trim(pop_line(rest));
    if (line.empty()) continue;
    try {
      const Json record = parse_json(line);
      const Json* const given = text_in(record);
      if (given == nullptr) throw Error("{} has no \"text\"", quote(as_utf8(line)));
      const auto& whole = given->get_ref<const std::string&>();
      AnnotatedText annotated = {whole, tokenizer(whole)};
      if (labelled) {
        std::vector<Character> text;
        for (std::string_view left = whole; !left.empty();) text.push_back(take_character(left));
        const Json* const list = spans_in(record);
        auto spans = list != nullptr ? checked_spans(*list, text) : std::vector<EntitySpan>();
        tag_tokens(text, cover_text(spans, text.size(), overlaps), annotated);
      }
      use(annotated);
    } catch (const Error& error) {
      throw BadText(offset, "{}", error.what());
    }
  }
  return overlaps;
}

}  // namespace schuss
