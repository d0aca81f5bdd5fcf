#include "schuss/kinetics/network/text_format.h"

#include <algorithm>
#include <numbers>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/kinetics/network/draft.h"
#include "schuss/kinetics/network/tokens.h"

namespace schuss::kinetics {
namespace {

struct BinaryMark {
  std::string_view mark;
  std::string_view function;
  int precedence;
};

constexpr int kPowerPrecedence = 6;
constexpr BinaryMark kBinaryMarks[] = {
    {"||", "or", 1},   {"&&", "and", 2},   {"<", "lt", 3},    {">", "gt", 3},    {"<=", "leq", 3},
    {">=", "geq", 3},  {"==", "eq", 3},    {"!=", "neq", 3},  {"+", "plus", 4},  {"-", "minus", 4},
    {"*", "times", 5}, {"/", "divide", 5}, {"^", "power", 6}, {"**", "power", 6}};

// Where in the text each name's value stands: its first byte and its length.
using ValuePlaces = std::map<std::string, std::pair<std::size_t, std::size_t>>;

class TextParser {
 public:
  TextParser(const std::string& source, std::string_view text) : text_(text), tokens_(text) {
    draft_.source = source;
  }

  const Draft& parse() {
    try {
      while (tokens_.next().kind != Kind::kEnd) {
        if (!at_statement_end()) statement();
        if (!at_statement_end()) expected("the end of the statement");
        tokens_.take();
      }
    } catch (const Error& error) {
      throw Error("{}, line {}: {}", draft_.source, line(), error.what());
    }
    if (const auto pi = draft_.places.find("pi"); pi != draft_.places.end()) {
      Draft::Symbol& symbol = draft_.symbols[pi->second];
      if (!symbol.initial && !symbol.distribution && symbol.kind == Draft::Kind::kParameter) {
        symbol = {"pi", symbol.line, Draft::Kind::kConstant, false, std::numbers::pi};
      }
    }
    return draft_;
  }

  const ValuePlaces& value_places() const { return value_places_; }

 private:
  using Kind = Token::Kind;

  std::size_t line() const { return tokens_.next().line; }

  bool at_statement_end() const {
    const Token& next = tokens_.next();
    return next.kind == Kind::kLineEnd || next.kind == Kind::kEnd || next.text == ";";
  }

  Token second() const {
    Tokens ahead = tokens_;
    ahead.take();
    return ahead.next();
  }

  [[noreturn]] void expected(std::string_view what) const {
    const Token& next = tokens_.next();
    const bool ended = next.kind == Kind::kLineEnd || next.kind == Kind::kEnd;
    throw Error("expected {}, but found {}", what, ended ? "the line's end" : quote(next.text));
  }

  void require(std::string_view mark) {
    if (!tokens_.accept(mark)) expected(quote(mark));
  }

  // A keyword is one only where a name could not stand, so that a species may be called "at".
  bool accept_keyword(std::string_view word) {
    const Token after = second();
    const bool opens = after.kind == Kind::kName || after.kind == Kind::kNumber ||
                       after.text == "(" || after.text == "$" || after.text == "*";
    return opens && tokens_.accept(word);
  }

  void statement() {
    for (const std::string_view word : {"function", "import", "unit", "delete"}) {
      if (accept_keyword(word)) throw Error("{} statements are not supported", quote(word));
    }
    if (accept_keyword("model")) {
      if (++models_ > 1) throw Error("a file can hold only one model");
      while (!at_statement_end()) tokens_.take();
      return;
    }
    if (models_ > 0 && second().kind != Kind::kMark && tokens_.accept("end")) return;
    if (declarations()) return;
    const std::string_view mark = second().text;
    if (mark == "=" || mark == ":=") return definition(symbol());
    if (mark == "~") return distribution(symbol());
    if (mark == "'") throw Error("rate rules are not supported");
    std::string label;
    if (mark == ":") {
      label = tokens_.take().text;
      tokens_.take();
    }
    accept_keyword("at") ? event(label) : reaction(label);
  }

  bool declarations() {
    const bool constant = accept_keyword("const");
    const bool qualified = constant || accept_keyword("var");
    const bool species = accept_keyword("species");
    const bool compartment = !species && accept_keyword("compartment");
    if (!qualified && !species && !compartment) return false;
    do {
      const std::size_t i = species ? species_symbol() : symbol();
      draft_.symbols[i].boundary |= constant;
      if (compartment) draft_.symbols[i].kind = Draft::Kind::kConstant;
      if (tokens_.next().text == "=" || tokens_.next().text == ":=") definition(i);
    } while (tokens_.accept(","));
    return true;
  }

  std::size_t symbol() {
    if (tokens_.next().kind != Kind::kName) expected("a name");
    const Token name = tokens_.take();
    if (!is_utf8(name.text)) throw Error("the text is not UTF-8; save it in that encoding");
    return name.text == "time" ? Draft::kTime : draft_.intern(std::string(name.text), name.line);
  }

  std::size_t species_symbol() {
    const bool boundary = tokens_.accept("$");
    const std::size_t i = symbol();
    if (i == Draft::kTime) throw Error("a species cannot be called 'time'");
    draft_.symbols[i].kind = Draft::Kind::kSpecies;
    draft_.symbols[i].boundary |= boundary;
    return i;
  }

  Draft::Symbol& to_define(std::size_t i) {
    Draft::Symbol& symbol = draft_.symbols[i];
    if (symbol.initial || symbol.rule || symbol.distribution) {
      throw Error("{} has a value already", quote(symbol.name));
    }
    symbol.line = line();
    return symbol;
  }

  void distribution(std::size_t i) {
    tokens_.take();
    if (tokens_.next().kind != Kind::kName) expected("a distribution, such as poisson(I)");
    const std::string_view name = tokens_.take().text;
    Distribution parsed = Distribution::named(name, arguments());
    to_define(i).distribution = std::move(parsed);
  }

  void definition(std::size_t i) {
    const bool rule = tokens_.take().text == ":=";
    const std::size_t first = tokens_.next().text.data() - text_.data();
    const Expression value = formula();
    Draft::Symbol& defined = to_define(i);
    if (!rule && value.uses(Draft::kTime)) {
      throw Error("= gives {} its value at time 0 alone; write := for one that follows the time",
                  quote(defined.name));
    }
    (rule ? defined.rule : defined.initial) = value;
    const std::string_view last = tokens_.last().text;
    value_places_[defined.name] = {first, last.data() + last.size() - text_.data() - first};
  }

  bool accept_arrow() {
    if (tokens_.accept("<->") || tokens_.accept("<=>")) {
      throw Error("write each direction of a reaction on a line of its own, with its own rate");
    }
    return tokens_.accept("->") || tokens_.accept("=>") || tokens_.accept("→");
  }

  std::vector<Draft::Part> side() {
    std::vector<Draft::Part> parts;
    if (tokens_.accept("∅") || tokens_.accept("0")) return parts;
    if (tokens_.next().kind == Kind::kMark && tokens_.next().text != "$") return parts;
    do {
      const double count = tokens_.next().kind == Kind::kNumber ? number() : 1;
      tokens_.accept("*");
      parts.push_back({species_symbol(), count});
    } while (tokens_.accept("+"));
    return parts;
  }

  void reaction(const std::string& label) {
    const char* first = tokens_.next().text.data();
    Draft::Step step = {.name = label, .line = line(), .reactants = side()};
    if (!accept_arrow()) expected("'->' in a reaction, or '=' after a name");
    if (!at_statement_end()) step.products = side();
    if (label.empty()) step.name = trim({first, tokens_.next().text.data()});
    if (!tokens_.accept(";") || at_statement_end()) expected("';' and the reaction's rate");
    step.rate = formula();
    draft_.reactions.push_back(std::move(step));
  }

  void event(const std::string& label) {
    Event parsed = {.name = label.empty() ? fmt::format("on line {}", line()) : label,
                    .trigger = formula()};
    if (tokens_.accept("after")) parsed.delay = std::exchange(parsed.trigger, formula());
    require(":");
    do {
      const std::size_t target = symbol();
      require("=");
      parsed.assignments.push_back({target, formula()});
    } while (tokens_.accept(","));
    draft_.events.push_back({line(), std::move(parsed)});
  }

  double number() {
    const std::optional<double> value = to_number(tokens_.next().text);
    if (!value) expected("a number");
    tokens_.take();
    return *value;
  }

  // Precedence climbing. Powers bind to the right, and tighter than a sign.
  Expression formula(int least_precedence = 1) {
    if (++depth_ > limits::kFormulaDepth) refuse_large_formula();
    Expression left = operand();
    while (true) {
      const auto* found = std::ranges::find(kBinaryMarks, tokens_.next().text, &BinaryMark::mark);
      if (found == std::end(kBinaryMarks) || found->precedence < least_precedence) break;
      tokens_.take();
      const Expression right = formula(std::min(found->precedence + 1, kPowerPrecedence));
      left = call(found->function, {left, right});
    }
    --depth_;
    return left;
  }

  Expression operand() {
    if (tokens_.accept("-")) return 0 - formula(kPowerPrecedence);
    if (tokens_.accept("+")) return formula(kPowerPrecedence);
    if (tokens_.accept("!")) return call("not", {formula(kPowerPrecedence)});
    if (tokens_.next().kind == Kind::kNumber) return number();
    if (tokens_.accept("(")) {
      Expression inner = formula();
      require(")");
      return inner;
    }
    if (tokens_.next().kind != Kind::kName) expected("a number, a name or '('");
    if (second().text != "(") return Expression::symbol(symbol());
    const std::string_view function = tokens_.take().text;
    return function == "firings" ? firings() : call(function, arguments());
  }

  std::vector<Expression> arguments() {
    std::vector<Expression> all;
    require("(");
    do {
      all.push_back(formula());
    } while (tokens_.accept(","));
    require(")");
    return all;
  }

  Expression firings() {
    require("(");
    if (tokens_.next().kind != Kind::kName) expected("a reaction's name");
    const Token name = tokens_.take();
    require(")");
    const std::size_t i = draft_.intern(fmt::format("firings({})", name.text), name.line);
    draft_.symbols[i].kind = Draft::Kind::kSpecies;
    draft_.symbols[i].initial = 0.0;
    draft_.symbols[i].counts = name.text;
    return Expression::symbol(i);
  }

  std::string_view text_;
  Tokens tokens_;
  Draft draft_;
  ValuePlaces value_places_;
  std::size_t depth_ = 0;
  int models_ = 0;
};

// "s = 254" beside a species S without a count would quietly start S at 0.
void refuse_misspelt_counts(const Draft& draft) {
  std::map<std::string, std::string> unstated;
  for (const Draft::Symbol& symbol : draft.symbols) {
    if (symbol.kind == Draft::Kind::kSpecies && !symbol.initial && !symbol.rule &&
        !symbol.distribution) {
      unstated[lower_case(symbol.name)] = symbol.name;
    }
  }
  std::vector<bool> in_rates(draft.symbols.size());
  for (const Draft::Step& step : draft.reactions) {
    for (const std::size_t i : step.rate.slots()) in_rates[i] = true;
  }
  for (const auto& [name, i] : draft.places) {
    const auto twin = unstated.find(lower_case(name));
    if (twin == unstated.end() || in_rates[i] || !draft.symbols[i].initial ||
        draft.symbols[i].kind == Draft::Kind::kSpecies) {
      continue;
    }
    throw Error("{}, line {}: {} has a value, but the species {} has none; letter case matters",
                draft.source, draft.symbols[i].line, quote(name), quote(twin->second));
  }
}

std::string with_values(std::string text, const ValuePlaces& places,
                        std::span<const NamedValue> values) {
  // From the end, so that the places before stay where they are.
  std::map<ValuePlaces::mapped_type, double, std::greater<>> edits;
  for (const auto& [name, value] : values) edits[places.at(name)] = value;
  for (const auto& [place, value] : edits) {
    text.replace(place.first, place.second, fmt::format("{}", value));
  }
  return text;
}

}  // namespace

Network parse_network(const std::string& source, const std::string& text) {
  TextParser parser(source, text);
  const Draft& draft = parser.parse();
  refuse_misspelt_counts(draft);
  Network network = resolve(draft);
  network.rewrite = std::bind_front(with_values, text, parser.value_places());
  return network;
}

}  // namespace schuss::kinetics
