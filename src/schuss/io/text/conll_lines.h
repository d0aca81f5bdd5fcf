// The kinds of line in a CoNLL file, and how a line is cut into cells.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace schuss::conll {

/// Each is a view into its line.
using Cells = std::vector<std::string_view>;

constexpr bool is_gap(char c) { return c == ' ' || c == '\t'; }

/// Takes the first line from `text`, and gives it without its end and the white space before that.
std::string_view take_line(std::string_view& text);

/// At runs of spaces and tabs.
void split_at_gaps(std::string_view line, Cells& cells);
/// At each tab, so a cell may hold spaces or nothing.
void split_at_tabs(std::string_view line, Cells& cells);
/// In whichever of those ways gives `expected` cells, if one does.
void split_line(std::string_view line, std::size_t expected, Cells& cells);

/// Such as B-NP, but not O.
bool is_chunk_tag(std::string_view cell);

/// Whether a word is a full stop, a question mark or an exclamation mark.
bool is_stop(std::string_view word);

/// CoNLL-2003 and the tools that follow it put -DOCSTART- before each document.
bool starts_document(std::string_view line);

/// Such as "# sent_id = 1" or "#sent_id=1".
bool is_metadata(std::string_view line);

/// Whether it is the line that names the columns of a CoNLL-U Plus file.
bool declares_columns(std::string_view line);

}  // namespace schuss::conll
