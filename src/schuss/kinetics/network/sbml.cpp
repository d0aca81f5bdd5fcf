#include "schuss/kinetics/network/sbml.h"

#include "schuss/base/error.h"

#ifdef SCHUSS_SBML

#include <sbml/SBMLTypes.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <numbers>

#include "schuss/base/text.h"
#include "schuss/io/file/shared_library.h"
#include "schuss/kinetics/network/draft.h"

LIBSBML_CPP_NAMESPACE_USE;  // Some builds of libSBML have a namespace.

// The function `name` of libSBML, with the type that its header gives it.
#define SCHUSS_LIBSBML(name) sbml_library().function<decltype(::name)>(#name)

namespace schuss::kinetics {
namespace {

std::mutex sbml_mutex;  // libSBML has global state.
std::string sbml_file = "libsbml.so.5";

// Loading libSBML takes several times as long as starting the program, so it waits until needed.
const SharedLibrary& sbml_library() {
  static const std::string file = sbml_file;
  static const SharedLibrary library(file.c_str(), "reading SBML",
                                     "libsbml5; for Python also: pip install python-libsbml");
  return library;
}

template <class Parent, class Count, class Item>
auto items_of(const Parent* parent, Count count, Item item) {
  auto* owner = const_cast<Parent*>(parent);  // Some of the getters are not declared const.
  std::vector<decltype(item(owner, 0))> items(count(owner));
  for (unsigned i = 0; i < items.size(); ++i) items[i] = item(owner, i);
  return items;
}

// A list within an element, such as SCHUSS_SBML_LIST(Model, Reaction, s, model).
#define SCHUSS_SBML_LIST(Parent, Item, plural, parent)            \
  items_of(parent, SCHUSS_LIBSBML(Parent##_getNum##Item##plural), \
           SCHUSS_LIBSBML(Parent##_get##Item))

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

using Document = std::unique_ptr<SBMLDocument_t, void (*)(SBMLDocument_t*)>;

// libSBML reads nested elements by recursion, with no limit of its own.
void refuse_deep_nesting(const std::string& source, std::string_view text) {
  std::ptrdiff_t depth = 0;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair == "</" || pair == "/>") {
      depth = std::max<std::ptrdiff_t>(depth - 1, 0);
    } else if (pair[0] == '<' && pair[1] != '!' && pair[1] != '?' &&
               ++depth > limits::kXmlNesting) {
      throw Error("{} is nested past the limit of {} levels", source,
                  with_commas(limits::kXmlNesting));
    }
  }
}

Document open_document(const std::string& source, const std::string& text) {
  refuse_deep_nesting(source, text);
  Document document(SCHUSS_LIBSBML(readSBMLFromString)(text.c_str()),
                    SCHUSS_LIBSBML(SBMLDocument_free));
  for (const auto* error : SCHUSS_SBML_LIST(SBMLDocument, Error, s, document.get())) {
    if (SCHUSS_LIBSBML(XMLError_getSeverity)(error) < LIBSBML_SEV_ERROR) continue;
    const std::string message = join(split(SCHUSS_LIBSBML(XMLError_getMessage)(error), '\n'), " ");
    throw Error("{}, line {}: this is not valid SBML: {}", source,
                SCHUSS_LIBSBML(XMLError_getLine)(error), printable(trim(message)));
  }
  if (SCHUSS_LIBSBML(SBMLDocument_getModel)(document.get()) == nullptr) {
    throw Error("{} has no SBML model", source);
  }
  return document;
}

// Every parameter, global or local. A local one is called REACTION.NAME.
std::map<std::string, Parameter_t*> parameters_of(Model_t* model) {
  std::map<std::string, Parameter_t*> found;
  for (auto* parameter : SCHUSS_SBML_LIST(Model, Parameter, s, model)) {
    found[text_of(SCHUSS_LIBSBML(Parameter_getId)(parameter))] = parameter;
  }
  for (auto* reaction : SCHUSS_SBML_LIST(Model, Reaction, s, model)) {
    const auto* law = SCHUSS_LIBSBML(Reaction_getKineticLaw)(reaction);
    if (law == nullptr) continue;
    for (auto* parameter : SCHUSS_SBML_LIST(KineticLaw, Parameter, s, law)) {
      found[text_of(SCHUSS_LIBSBML(Reaction_getId)(reaction)) + "." +
            text_of(SCHUSS_LIBSBML(Parameter_getId)(parameter))] = parameter;
    }
  }
  return found;
}

class SbmlReader {
 public:
  SbmlReader(const std::string& source, SBMLDocument_t* document)
      : document_(document), model_(SCHUSS_LIBSBML(SBMLDocument_getModel)(document)) {
    draft_.source = source;
  }

  const Draft& read() {
    try {
      refuse_model_features();
      for (auto* item : SCHUSS_SBML_LIST(Model, Compartment, s, model_)) read_compartment(item);
      for (auto* item : SCHUSS_SBML_LIST(Model, Species, , model_)) read_species(item);
      read_parameters();
      for (auto* item : SCHUSS_SBML_LIST(Model, InitialAssignment, s, model_)) read_initial(item);
      for (auto* item : SCHUSS_SBML_LIST(Model, Rule, s, model_)) read_rule(item);
      for (auto* item : SCHUSS_SBML_LIST(Model, Reaction, s, model_)) read_reaction(item);
      for (auto* item : SCHUSS_SBML_LIST(Model, Event, s, model_)) read_event(item);
    } catch (const Error& error) {
      throw Error("{}, line {}: {}", draft_.source, line_, error.what());
    }
    return draft_;
  }

 private:
  using Arguments = std::map<std::string, Expression>;

  void visit(const SBase_t* element) { line_ = SCHUSS_LIBSBML(SBase_getLine)(element); }

  static void refuse_if(int present, std::string_view what) {
    if (present != 0) throw Error("{} are not supported", what);
  }

  void refuse_model_features() {
    visit(document_);
    const auto* spaces = SCHUSS_LIBSBML(SBMLDocument_getNamespaces)(document_);
    for (int i = 0; i < SCHUSS_LIBSBML(XMLNamespaces_getLength)(spaces); ++i) {
      const std::unique_ptr<char, void (*)(void*)> uri(
          SCHUSS_LIBSBML(XMLNamespaces_getURI)(spaces, i), std::free);
      const std::string name = text_of(uri.get());
      if (name.find("/sbml/level3/") == std::string::npos || name.ends_with("/core")) continue;
      if (SCHUSS_LIBSBML(SBMLDocument_getPackageRequired)(document_, uri.get()) != 0) {
        throw Error("the SBML package {} is not supported", printable(name));
      }
    }
    visit(model_);
    refuse_if(SCHUSS_LIBSBML(Model_isSetConversionFactor)(model_), "conversion factors");
    for (const auto* constraint : SCHUSS_SBML_LIST(Model, Constraint, s, model_)) {
      visit(constraint);
      refuse_if(1, "constraints");
    }
  }

  Draft::Symbol& declare(const SBase_t* element, const std::string& name, Draft::Kind kind) {
    visit(element);
    if (draft_.places.contains(name)) throw Error("{} is declared twice", quote(name));
    Draft::Symbol& symbol = draft_.symbols[draft_.intern(name, line_)];
    symbol.kind = kind;
    return symbol;
  }

  std::size_t find(const std::string& name) const {
    const auto place = draft_.places.find(name);
    if (place != draft_.places.end()) return place->second;
    throw Error("{} is not a species, parameter or compartment, and only those are supported here",
                quote(name));
  }

  // SBML's formulas give some species as concentrations, which this turns into amounts.
  Expression volume_of(std::size_t symbol) const {
    const auto compartment = concentrations_.find(symbol);
    return compartment == concentrations_.end() ? 1.0 : Expression::symbol(compartment->second);
  }

  void read_compartment(const Compartment_t* compartment) {
    const bool sized = SCHUSS_LIBSBML(Compartment_isSetSize)(compartment) != 0;
    declare(compartment, text_of(SCHUSS_LIBSBML(Compartment_getId)(compartment)),
            Draft::Kind::kConstant)
        .initial = sized ? SCHUSS_LIBSBML(Compartment_getSize)(compartment) : 1.0;
  }

  void read_species(const Species_t* species) {
    Draft::Symbol& symbol =
        declare(species, text_of(SCHUSS_LIBSBML(Species_getId)(species)), Draft::Kind::kSpecies);
    refuse_if(SCHUSS_LIBSBML(Species_isSetConversionFactor)(species), "conversion factors");
    const std::size_t compartment = find(text_of(SCHUSS_LIBSBML(Species_getCompartment)(species)));
    symbol.boundary = SCHUSS_LIBSBML(Species_getBoundaryCondition)(species) != 0 ||
                      SCHUSS_LIBSBML(Species_getConstant)(species) != 0;
    if (SCHUSS_LIBSBML(Species_isSetInitialAmount)(species) != 0) {
      symbol.initial = SCHUSS_LIBSBML(Species_getInitialAmount)(species);
    } else if (SCHUSS_LIBSBML(Species_isSetInitialConcentration)(species) != 0) {
      symbol.initial = SCHUSS_LIBSBML(Species_getInitialConcentration)(species) *
                       Expression::symbol(compartment);
    }
    if (SCHUSS_LIBSBML(Species_getHasOnlySubstanceUnits)(species) == 0) {
      concentrations_[find(symbol.name)] = compartment;
    }
  }

  void read_parameters() {
    for (const auto& [name, parameter] : parameters_of(model_)) {
      Draft::Symbol& symbol = declare(parameter, name, Draft::Kind::kParameter);
      if (SCHUSS_LIBSBML(Parameter_isSetValue)(parameter) == 0) continue;
      symbol.initial = SCHUSS_LIBSBML(Parameter_getValue)(parameter);
    }
  }

  Event::Assignment assignment(const char* name, const ASTNode_t* math) {
    const std::size_t target = find(text_of(name));
    return {target, formula(math), volume_of(target)};
  }

  void read_initial(const InitialAssignment_t* initial) {
    visit(initial);
    const auto [target, value, volume] =
        assignment(SCHUSS_LIBSBML(InitialAssignment_getSymbol)(initial),
                   SCHUSS_LIBSBML(InitialAssignment_getMath)(initial));
    Draft::Symbol& symbol = draft_.symbols[target];
    symbol.initial = value * volume;
    // A fitted value, written to the parameter, would lose to the assignment when read again.
    if (symbol.kind == Draft::Kind::kParameter) symbol.kind = Draft::Kind::kConstant;
  }

  void read_rule(const Rule_t* rule) {
    visit(rule);
    refuse_if(SCHUSS_LIBSBML(Rule_isRate)(rule), "rate rules");
    refuse_if(SCHUSS_LIBSBML(Rule_isAlgebraic)(rule), "algebraic rules");
    const auto [target, value, volume] =
        assignment(SCHUSS_LIBSBML(Rule_getVariable)(rule), SCHUSS_LIBSBML(Rule_getMath)(rule));
    draft_.symbols[target].rule = value * volume;
  }

  std::vector<Draft::Part> parts(const std::vector<SpeciesReference_t*>& references) const {
    std::vector<Draft::Part> side;
    for (const SpeciesReference_t* reference : references) {
      refuse_if(SCHUSS_LIBSBML(SpeciesReference_isSetStoichiometryMath)(reference),
                "formulas for stoichiometry");
      const std::size_t i = find(text_of(SCHUSS_LIBSBML(SpeciesReference_getSpecies)(reference)));
      if (draft_.symbols[i].kind != Draft::Kind::kSpecies) {
        throw Error("{} is not a species", quote(draft_.symbols[i].name));
      }
      const double count = SCHUSS_LIBSBML(SpeciesReference_getStoichiometry)(reference) /
                           SCHUSS_LIBSBML(SpeciesReference_getDenominator)(reference);
      side.push_back({i, std::isnan(count) ? 1 : count});
    }
    return side;
  }

  void read_reaction(Reaction_t* reaction) {
    visit(reaction);
    scope_ = text_of(SCHUSS_LIBSBML(Reaction_getId)(reaction));
    refuse_if(SCHUSS_LIBSBML(Reaction_getFast)(reaction), "fast reactions");
    const auto* law = SCHUSS_LIBSBML(Reaction_getKineticLaw)(reaction);
    if (law == nullptr) throw Error("the reaction {} has no kinetic law", quote(scope_));
    Draft::Step step = {scope_, line_, parts(SCHUSS_SBML_LIST(Reaction, Reactant, s, reaction)),
                        parts(SCHUSS_SBML_LIST(Reaction, Product, s, reaction)),
                        formula(SCHUSS_LIBSBML(KineticLaw_getMath)(law))};
    step.reversible = SCHUSS_LIBSBML(Reaction_getReversible)(reaction) != 0;
    draft_.reactions.push_back(std::move(step));
    scope_.clear();
  }

  void read_event(Event_t* element) {
    visit(element);
    const auto* trigger = SCHUSS_LIBSBML(Event_getTrigger)(element);
    if (trigger == nullptr) return;  // Such an event never happens.
    Event event = {.name = text_of(SCHUSS_LIBSBML(Event_getId)(element)),
                   .trigger = formula(SCHUSS_LIBSBML(Trigger_getMath)(trigger)),
                   .initial_value = SCHUSS_LIBSBML(Trigger_getInitialValue)(trigger) != 0,
                   .persistent = SCHUSS_LIBSBML(Trigger_getPersistent)(trigger) != 0,
                   .values_from_trigger_time =
                       SCHUSS_LIBSBML(Event_getUseValuesFromTriggerTime)(element) != 0};
    if (const auto* delay = SCHUSS_LIBSBML(Event_getDelay)(element)) {
      event.delay = formula(SCHUSS_LIBSBML(Delay_getMath)(delay));
    }
    if (const auto* priority = SCHUSS_LIBSBML(Event_getPriority)(element)) {
      event.priority = formula(SCHUSS_LIBSBML(Priority_getMath)(priority));
    }
    for (const auto* item : SCHUSS_SBML_LIST(Event, EventAssignment, s, element)) {
      event.assignments.push_back(assignment(SCHUSS_LIBSBML(EventAssignment_getVariable)(item),
                                             SCHUSS_LIBSBML(EventAssignment_getMath)(item)));
    }
    draft_.events.push_back({line_, std::move(event)});
  }

  Expression formula(const ASTNode_t* root) {
    nodes_ = 0;
    return convert(root, {}, 0);
  }

  Expression convert(const ASTNode_t* node, const Arguments& bound, std::size_t depth) {
    if (node == nullptr) throw Error("an element lacks its formula");
    if (++nodes_ > limits::kFormulaNodes || depth > limits::kFormulaDepth) refuse_large_formula();
    const std::string name = text_of(SCHUSS_LIBSBML(ASTNode_getName)(node));
    std::vector<Expression> arguments;
    for (const auto* child : SCHUSS_SBML_LIST(ASTNode, Child, ren, node)) {
      arguments.push_back(convert(child, bound, depth + 1));
    }
    // clang-format off
    switch (SCHUSS_LIBSBML(ASTNode_getType)(node)) {
      case AST_INTEGER:        return static_cast<double>(SCHUSS_LIBSBML(ASTNode_getInteger)(node));
      case AST_REAL: case AST_REAL_E: case AST_RATIONAL: case AST_NAME_AVOGADRO:
                               return SCHUSS_LIBSBML(ASTNode_getReal)(node);
      case AST_CONSTANT_E:     return std::numbers::e;
      case AST_CONSTANT_PI:    return std::numbers::pi;
      case AST_CONSTANT_TRUE:  return 1.0;
      case AST_CONSTANT_FALSE: return 0.0;
      case AST_NAME_TIME:      return Expression::symbol(Draft::kTime);
      case AST_NAME:           return bound.contains(name) ? bound.at(name) : value_of(name);
      case AST_PLUS:           return call("plus", arguments);
      case AST_MINUS:          return call("minus", arguments);
      case AST_TIMES:          return call("times", arguments);
      case AST_DIVIDE:         return call("divide", arguments);
      case AST_POWER:          return call("power", arguments);
      case AST_FUNCTION:       return call_definition(name, arguments, depth);
      case AST_FUNCTION_DELAY: throw Error("the function 'delay' is not supported");
      default:                 return call(name, arguments);
    }
    // clang-format on
  }

  Expression value_of(const std::string& name) const {
    const std::string local = scope_ + "." + name;
    const std::size_t i = find(draft_.places.contains(local) ? local : name);
    return Expression::symbol(i) / volume_of(i);
  }

  Expression call_definition(const std::string& name, const std::vector<Expression>& arguments,
                             std::size_t depth) {
    const auto* function = SCHUSS_LIBSBML(Model_getFunctionDefinitionById)(model_, name.c_str());
    if (function == nullptr) throw Error("the function {} is not defined", quote(name));
    const auto names = SCHUSS_SBML_LIST(FunctionDefinition, Argument, s, function);
    if (names.size() != arguments.size()) {
      throw Error("the function {} takes {} arguments", quote(name), names.size());
    }
    Arguments bound;
    for (std::size_t i = 0; i < names.size(); ++i) {
      bound[text_of(SCHUSS_LIBSBML(ASTNode_getName)(names[i]))] = arguments[i];
    }
    return convert(SCHUSS_LIBSBML(FunctionDefinition_getBody)(function), bound, depth + 1);
  }

  SBMLDocument_t* document_;
  Model_t* model_;
  Draft draft_;
  std::map<std::size_t, std::size_t> concentrations_;  // From a species to its compartment.
  std::string scope_;                                  // The reaction being read.
  std::size_t line_ = 0;
  std::size_t nodes_ = 0;
};

std::string sbml_with_values(const std::string& source, const std::string& text,
                             std::span<const NamedValue> values) {
  const std::lock_guard lock(sbml_mutex);
  const Document document = open_document(source, text);
  const auto parameters = parameters_of(SCHUSS_LIBSBML(SBMLDocument_getModel)(document.get()));
  for (const auto& [name, value] : values) {
    SCHUSS_LIBSBML(Parameter_setValue)(parameters.at(name), value);
  }
  const std::unique_ptr<char, void (*)(void*)> written(
      SCHUSS_LIBSBML(writeSBMLToString)(document.get()), std::free);
  return written.get();
}

}  // namespace

Network parse_sbml(const std::string& source, const std::string& text) {
  const std::lock_guard lock(sbml_mutex);
  const Document document = open_document(source, text);
  Network network = resolve(SbmlReader(source, document.get()).read());
  network.is_sbml = true;
  network.rewrite = std::bind_front(sbml_with_values, source, text);
  return network;
}

void use_sbml_library(const std::string& path) {
  const std::lock_guard lock(sbml_mutex);
  sbml_file = path;
}

}  // namespace schuss::kinetics

#else

namespace schuss::kinetics {

Network parse_sbml(const std::string& source, const std::string& /*text*/) {
  throw Error("{} is SBML, which this build cannot read; build with -DSCHUSS_SBML=ON", source);
}

void use_sbml_library(const std::string& /*path*/) {}

}  // namespace schuss::kinetics

#endif
