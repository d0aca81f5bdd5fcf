"""schuss kinetics simulate, against closed forms and the SBML stochastic test suite."""

import io

import numpy as np
import pandas as pd
import pytest

from benchmarks.kinetics import suite_misses

SBML = """<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version1/core" level="3" version="1"{root}>
<model id="m">{functions}
<listOfCompartments><compartment id="cell" size="2" constant="true"/></listOfCompartments>
<listOfSpecies><species id="X" compartment="cell" initialConcentration="{start}" constant="false"
  hasOnlySubstanceUnits="false" boundaryCondition="false"/></listOfSpecies>
<listOfParameters><parameter id="k" value="{k}" constant="false"/></listOfParameters>
{before}
<listOfReactions><reaction id="decay" reversible="{reversible}" fast="{fast}">
<listOfReactants><speciesReference species="X" stoichiometry="{count}" constant="true"/>
</listOfReactants><kineticLaw>{law}</kineticLaw></reaction></listOfReactions>
{after}</model></sbml>"""
TIME = '<csymbol definitionURL="http://www.sbml.org/sbml/symbols/time">t</csymbol>'
K, X = "<ci>k</ci>", "<ci>X</ci>"


def math(content):
    return f'<math xmlns="http://www.w3.org/1998/Math/MathML">{content}</math>'


def apply(operator, *arguments):
    return f"<apply><{operator}/>{''.join(arguments)}</apply>"


def sbml(law="<apply><times/><ci>k</ci><ci>X</ci></apply>", **changes):
    plain = {"start": 50, "k": 1, "reversible": "false", "fast": "false", "count": 1}
    empty = dict.fromkeys(("root", "functions", "before", "after"), "")
    return SBML.format(law=math(law), **plain | empty | changes)


def event(trigger, value, extra="", persistent="true", at_trigger="true", variable="X"):
    return f"""<event useValuesFromTriggerTime="{at_trigger}">
    <trigger initialValue="false" persistent="{persistent}">{math(trigger)}</trigger>{extra}
    <listOfEventAssignments><eventAssignment variable="{variable}">{math(value)}
    </eventAssignment></listOfEventAssignments></event>"""


def simulate(schuss, network, *options):
    done = schuss("kinetics", "simulate", "-", *options, input=network)
    return pd.read_csv(io.StringIO(done.stdout))


# Each of these takes another simulator: in lanes, small, general, and with a deep tree.
@pytest.mark.parametrize(
    ("death", "extra", "runs"),
    [
        ("d*X", "", 4000),
        ("d*X", "", 4),
        ("d*X/(1 + 0*X^3) + 0", "at time > 99: X = 0", 4000),
        ("d*sqrt(X)^2", "".join(f"-> Y{i}; 0.01\n" for i in range(300)), 4000),
    ],
)
def test_immigration_and_death_has_its_closed_form(schuss, death, extra, runs):
    network = f"-> X; 30\nX -> ; {death}\nX = 10; d = 0.5\n{extra}"
    if runs == 4:  # Far apart, the counts of one long run are independent.
        x = simulate(schuss, network, "--until", 20_000, "--steps", 1000, "--runs", runs)
        x = x["X"][x["time"] > 0]
        assert (x.mean(), x.var()) == (pytest.approx(60, abs=0.5), pytest.approx(60, rel=0.1))
        return
    found = simulate(schuss, network, "--until", 2, "--steps", 4, "--runs", runs, "--summary")
    assert list(found)[:3] == ["time", "X-mean", "X-sd"]
    kept = np.exp(-0.5 * found["time"])
    variance = (1 - kept) * (60 + 10 * kept)
    assert (abs(found["X-mean"] - 60 + 50 * kept) <= 4 * np.sqrt(variance / runs)).all()
    np.testing.assert_allclose(found["X-sd"] ** 2, variance, rtol=0.1)


@pytest.mark.parametrize("case", ["00001", "00011", "00019", "00026", "00028", "00033", "00034"])
def test_cases_of_the_sbml_suite(schuss, shared, case):
    folder = shared / "dsmts" / case
    command = ("kinetics", "simulate", next(folder.glob("*.xml")), "--until", 50, "--steps", 50)
    summaries = (
        schuss(*command, "--runs", 10_000, "--summary", "--seed", s).stdout for s in (1, 2)
    )
    assert any(suite_misses(folder, summary, 10_000) == 0 for summary in summaries)


@pytest.mark.parametrize("law", ["X", "X^1.5"])
def test_runs_follow_the_seed_and_not_the_threads(schuss, law):
    network = f"-> X; 5\nX -> ; {law}\nX = 0"
    one, three, other = (
        simulate(schuss, network, "--until", 3, "--runs", 70, "--threads", threads, "--seed", seed)
        for threads, seed in ((1, 1), (3, 1), (1, 2))
    )
    assert one.equals(three) and not one.equals(other)
    assert list(one) == ["time", "X", "run"] and len(one) == 70 * 101


def test_the_text_form(schuss):
    network = (
        "\ufeffmodel decay() # a comment\r\n species A = 3, $Pool = 0.5\r\n /* more\r\n */"
        "r1: 2A + Pool => ; β*1e3 // fires once, for lack of reactants\r\n β = 2^-1\r\n"
        "y := -2^2 + max(A, 2, 1)*piecewise(10, A == 1 && !(time < 1), 0)\r\n"
        "at 0.5 after time >= 1: A = A + 100, β = 0\r\nend"
    )
    found = simulate(schuss, network, "--until", 2, "--steps", 2)
    assert found.to_dict("list") == {
        "time": [0, 1, 2],
        "A": [3, 1, 101],
        "Pool": [0.5] * 3,
        "y": [-4, 16, -4],
    }


def test_sbml_events_keep_their_delays_priorities_and_values(schuss):
    def after(time):
        return f"<apply><gt/>{TIME}<cn>{time}</cn></apply>"

    def tag(name, value):
        return f"<{name}>{math(f'<cn>{value}</cn>')}</{name}>"

    plus_one, double = (
        f"<apply><{op}/><ci>X</ci><cn>{x}</cn></apply>" for op, x in (("plus", 1), ("times", 2))
    )
    brief = f"<apply><and/>{after(3)}<apply><lt/>{TIME}<cn>3.2</cn></apply></apply>"
    events = [
        event(after(1), plus_one, tag("priority", 1), at_trigger="false"),
        event(after(1), double, tag("priority", 2), at_trigger="false"),
        event(after(0.5), plus_one, tag("delay", 1.5)),
        event(brief, "<cn>7</cn>", tag("delay", 0.5), persistent="false"),
        event(brief, "<cn>9</cn>", tag("delay", 1.5)),
    ]
    network = sbml(k=0, after=f"<listOfEvents>{''.join(events)}</listOfEvents>")
    found = simulate(schuss, network, "--until", 5, "--steps", 5)
    assert list(found["X"]) == [100, 202, 102, 102, 102, 18]  # Amounts, in a volume of 2.


@pytest.mark.parametrize(
    ("value", "at_trigger", "amount"),
    [("<cn>5</cn>", "true", 40), ("<cn>5</cn>", "false", 40), (X, "true", 400), (X, "false", 100)],
)
def test_a_delayed_concentration_fills_the_volume_of_its_time(schuss, value, at_trigger, amount):
    """The volume goes from 2 to 8 during the delay, which dilutes X from 50 to 12.5."""
    first, second = (apply("geq", TIME, f"<cn>{time}</cn>") for time in (1, 2))
    events = event(first, value, f"<delay>{math('<cn>2</cn>')}</delay>", at_trigger=at_trigger)
    events += event(second, "<cn>8</cn>", variable="cell")
    network = sbml(k=0, after=f"<listOfEvents>{events}</listOfEvents>")
    found = simulate(schuss, network, "--until", 4, "--steps", 4)
    assert list(found["X"]) == [100, 100, 100, amount, amount]


def test_one_event_sets_a_concentration_in_the_volume_before_it(schuss):
    grow = f'<eventAssignment variable="cell">{math("<cn>8</cn>")}</eventAssignment>'
    both = event(apply("geq", TIME, "<cn>1</cn>"), "<cn>5</cn>")
    both = both.replace("<listOfEventAssignments>", "<listOfEventAssignments>" + grow)
    network = sbml(k=0, after=f"<listOfEvents>{both}</listOfEvents>")
    assert list(simulate(schuss, network, "--until", 1, "--steps", 1)["X"]) == [100, 10]


VALUES = "\nA = 60; B = 0; f = 1; r = 3; m = -3; K = 40; p = 0.5; E = 2"
MASS_ACTION = "A -> B; f*A\nB -> A; r*B"
NET_RATES = {
    "A -> B; f*A - r*B": MASS_ACTION,
    "A -> B; f*A + -1*r*B": MASS_ACTION,
    "A -> B; f*A + m*B": MASS_ACTION,
    "A -> B; -(r*B - f*A)": MASS_ACTION,
    "A -> B; (r*B - f*A)/-1": MASS_ACTION,
    "A -> B; r*(A/3 - B)": MASS_ACTION,
    "A -> B; (r - E)*A + (E - 5)*B": MASS_ACTION,
    "A -> B; (p - 1)*(r*B - f*A)*2": MASS_ACTION,
    "A -> B; p*(f*A - (B + (2*r*B - f*A)) + B)": MASS_ACTION,
    "A -> B; piecewise(f*A - r*B, E > 1, 0)": MASS_ACTION,
    "A -> B; v\nv := f*A - back; back := r*B": MASS_ACTION,
    "A -> B; f*A - z*B\nz = 0; at time > 0: z = 3": MASS_ACTION,
    "A + E -> B + E; E*(f*A - r*B)/2": MASS_ACTION,
    "A -> B; K*(f*A - r*B)/(K + A + B)": "A -> B; K*f*A/(K + A + B)\nB -> A; K*r*B/(K + A + B)",
    "2 A -> B; f*A*(A - 1)/K - r*B": "2 A -> B; f*A*(A - 1)/K\nB -> 2 A; r*B",
    "2 A -> B; f*A^2/K - f*A/K - r*B": "2 A -> B; f*A*(A - 1)/K\nB -> 2 A; r*B",
    "A -> 2 B; f*A - r*B*(B - 1)/K": "A -> 2 B; f*A\n2 B -> A; r*B*(B - 1)/K",
    "A -> ; f*A - K": "A -> ; f*A\n-> A; K",
    "$E -> A; K*E - r*A": "-> A; 2*K\nA -> ; r*A",
    "A -> $E; f*A - 9*E": "A -> ; f*A\n-> A; 18",
}


@pytest.mark.parametrize("net", NET_RATES)
def test_a_net_rate_is_split_however_it_is_written(schuss, net):
    options = ("--until", 1, "--steps", 1, "--runs", 2000, "--summary")
    done = schuss("kinetics", "simulate", "-", *options, input=net + VALUES)
    found = pd.read_csv(io.StringIO(done.stdout)).iloc[1]
    right = simulate(schuss, NET_RATES[net] + VALUES, *options).iloc[1]
    assert found["A-mean"] == pytest.approx(right["A-mean"], abs=0.15 * right["A-sd"])
    assert found["A-sd"] == pytest.approx(right["A-sd"], rel=0.1)
    assert "was split into one reaction for each direction" in done.stderr


@pytest.mark.parametrize(
    "net",
    [
        "-> B; K - r*B",
        "-> B; p*(K - r*B)",
        "-> B; K - B/r",
        "A -> 2 A; r*A - f*A",
        "A -> 2 A; (r - f)*A",
        "-> A; K + (f - r)*A",
        "A -> B; f*A - r",
        "A -> B + C; f*A - r*B",
        "A -> B; f*A*(1 - B/(K*A))",
        "A -> B; f*ln(A/(B + 1))",
        "A -> B; f*tanh(A - B)",
    ],
)
def test_a_net_rate_without_clear_directions_is_refused(schuss, net):
    message = schuss.error("kinetics", "simulate", "-", "--until", 1, input=net + VALUES)
    assert "line 1" in message and "one reaction for each direction" in message


@pytest.mark.parametrize(
    ("reaction", "end"),
    [
        ("-> A; f*(100 - A)", 100),
        ("-> A; f*(140 - K - A)", 100),
        ("A -> ; f*(A - K + r)", 37),
        ("A -> 2 A; (r - f)*A*(1 - A/(2*K))", 80),
        ("A -> 2 A; r*A*(1 - A/(2*K))", 80),
        ("A -> B; f*A*(K - B)", 20),
        ("A -> B; f*(A - K)", 40),
        ("A -> B; (1 - p)*A", 0),
        ("A -> B; r*(1 - K/(K + A))*K", 0),
        ("2 A -> B; f*A*A - f*A", 0),
        ("2 A -> A; f*A*(A - 1)", 1),
        ("A -> B; max(0, f*A - r*B)", 45),
    ],
)
def test_a_difference_within_one_propensity_is_no_net_rate(schuss, reaction, end):
    found = simulate(schuss, reaction + VALUES, "--until", 99, "--steps", 1, "--runs", 9)
    assert set(found["A"][found["time"] > 0]) == {end}


@pytest.mark.parametrize(
    ("difference", "number"), [("r - p", 2.5), ("p - z", 0.5), ("p - f", -0.5)]
)
def test_a_difference_of_parameters_is_one_number(schuss, difference, number):
    def counts(factor):
        network = f"-> A; f + ({factor})*A/(A + 50){VALUES}; z = 0"
        return list(simulate(schuss, network, "--until", 9, "--steps", 3, "--runs", 9)["A"])

    assert counts(difference) == counts(number)


@pytest.mark.parametrize("reversible", ["true", "false"])
@pytest.mark.parametrize("through", ["law", "rule", "function"])
def test_a_net_rate_in_sbml_is_split(schuss, through, reversible):
    """X/2 goes and 25 come in a unit of time, so X settles to a Poisson count with a mean of 50."""
    law, parts = apply("plus", X, apply("times", "<cn>-1</cn>", "<cn>25</cn>")), {}
    if through == "rule":
        rule = f'<assignmentRule variable="k">{math(law)}</assignmentRule>'
        law, parts = K, {"before": f"<listOfRules>{rule}</listOfRules>"}
    if through == "function":
        body = math(f"<lambda><bvar>{X}</bvar>{law}</lambda>")
        function = f'<functionDefinition id="net">{body}</functionDefinition>'
        law = f"<apply><ci>net</ci>{X}</apply>"
        parts = {"functions": f"<listOfFunctionDefinitions>{function}</listOfFunctionDefinitions>"}
    network = sbml(law, reversible=reversible, **parts)
    found = simulate(schuss, network, "--until", 20, "--steps", 1, "--runs", 1000, "--summary")
    assert (found["X-mean"][1], found["X-sd"][1]) == pytest.approx((50, 50**0.5), abs=0.8)


def test_sbml_functions_and_initial_assignments(schuss):
    body = "<lambda><bvar><ci>k</ci></bvar><apply><times/><cn>3</cn><ci>k</ci></apply></lambda>"
    network = sbml(
        "<apply><ci>triple</ci><ci>X</ci></apply>",
        functions=f'<listOfFunctionDefinitions><functionDefinition id="triple">{math(body)}'
        "</functionDefinition></listOfFunctionDefinitions>",
        before='<listOfInitialAssignments><initialAssignment symbol="X">'
        f"{math('<apply><root/><cn>1e10</cn></apply>')}</initialAssignment></listOfInitialAssignments>",
    )
    found = simulate(schuss, network, "--until", 1, "--steps", 1)
    assert list(found["X"]) == [200_000, pytest.approx(200_000 * np.exp(-1.5), rel=0.02)]


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("<apply><plus/></apply>", 0),
        ("<apply><times/></apply>", 1),
        ("<apply><lt/><cn>1</cn><cn>2</cn><cn>3</cn></apply>", 1),
        ("<apply><lt/><cn>1</cn><cn>3</cn><cn>2</cn></apply>", 0),
        ("<apply><log/><cn>1000</cn></apply>", 3),
        ("<apply><log/><logbase><cn>2</cn></logbase><cn>32</cn></apply>", 5),
        ("<apply><root/><degree><cn>3</cn></degree><cn>64</cn></apply>", 4),
        ("<apply><ceiling/><cn type='rational'>7<sep/>2</cn></apply>", 4),
        ("<cn type='e-notation'>2.5<sep/>1</cn>", 25),
    ],
)
def test_mathml_means_what_sbml_says(schuss, formula, value):
    assignment = f'<initialAssignment symbol="X">{math(formula)}</initialAssignment>'
    network = sbml(k=0, before=f"<listOfInitialAssignments>{assignment}</listOfInitialAssignments>")
    assert simulate(schuss, network, "--until", 1, "--steps", 1)["X"][0] == 2 * value


def rules(rule):
    return sbml(before=f"<listOfRules>{rule}</listOfRules>")


COMP = ' xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true"'
DELAY = '<csymbol definitionURL="http://www.sbml.org/sbml/symbols/delay">d</csymbol>'
ONE = math("<cn>1</cn>")
REFUSALS = {
    "rate rules are not": rules(f'<rateRule variable="k">{ONE}</rateRule>'),
    "algebraic rules are not": rules(f"<algebraicRule>{ONE}</algebraicRule>"),
    "constraints are not": sbml(
        before=f"<listOfConstraints><constraint>{math('<true/>')}</constraint></listOfConstraints>"
    ),
    "line 9: fast reactions are not": sbml(fast="true"),
    "split 'decay'": sbml(apply("times", K, apply("minus", X, K)), reversible="true"),
    "stoichiometry of 'X' is 1.5": sbml(count=1.5),
    "'X' starts at 0.5": sbml(start=0.25),
    "'delay' is not": sbml(f"<apply>{DELAY}<ci>X</ci><cn>1</cn></apply>"),
    "'factorial' of 1 argument": sbml("<apply><factorial/><ci>X</ci></apply>"),
    "comp/version1 is not supported": sbml(root=COMP),
    "not valid SBML": sbml()[:400],
    "past the limit of 1,000 levels": sbml(
        "<apply><minus/>" * 50_000 + "<cn>1</cn>" + "</apply>" * 50_000
    ),
    "line 2: 'k' has no value": "X = 1\nX -> ; k*X",
    "line 1: expected ';' and the reaction's rate": "A -> B\nA = 1",
    "line 2: 'x' has a value, but the species 'X'": "X -> ; X\nx = 5",
    "'X' starts at -1": "X -> ; X\nX = -1",
    "in terms of itself": "X -> ; a*X\na := b; b := a",
    "ln(x) or log10(x)": "X -> ; log(X)",
    "not linear in time": "X -> ; X\nat sin(time) > 0.5: X = 1",
    "500 levels": "X -> ; " + "(" * 100_000,
    "100,000 terms": "X -> ; a0\n"
    + "".join(f"a{i} := a{i + 1}*a{i + 1}\n" for i in range(50))
    + "a50 := X",
    "is -0.5 at time": "-> X; 0.5*(1 - 2*X)\nX = 0",
    "sets 'X' to 0.5": "-> X; 0\nat time > 1: X = 0.5",
    "trigger one another": "-> X; 0\nat time > 1 && X == 0: X = 1\nat X == 1: X = 0",
    "has no reactions": "",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_cannot_be_simulated_exactly_is_refused(schuss, message):
    command = ("kinetics", "simulate", "-", "--until", 100)
    assert message in schuss.error(*command, input=REFUSALS[message])


@pytest.mark.parametrize(("law", "runs"), [("X^2", 1), ("X^2", 10_000), ("X^2.5", 10_000)])
def test_an_explosion_stops_at_the_limit(schuss, law, runs):
    command = ("kinetics", "simulate", "-", "--until", 9, "--runs", runs, "--max-firings", 100_000)
    message = schuss.error(*command, input=f"X -> 2 X; {law}\nX = 5")
    assert "limit of 100,000 firings" in message and "'X' at 100" in message


@pytest.mark.parametrize(("rate", "noticed"), [("k", True), ("k*A", False)])
def test_a_rate_constant_alone_is_not_taken_for_mass_action_in_silence(schuss, rate, noticed):
    (schuss.folder / "decay.txt").write_text(f"-> A; 0.1\nA -> ; {rate}\nA = 9; k = 1")
    done = schuss("kinetics", "simulate", "decay.txt", "--until", 2, "--steps", 4)
    assert ("uses up A, but its rate depends on no count" in done.stderr) == noticed
    fitted = schuss("kinetics", "fit", "decay.txt", "-", input=done.stdout)
    assert ("uses up A" in fitted.stderr) == noticed


def test_a_network_may_be_pasted_or_saved_as_utf_16(schuss):
    clean = "S + I -> 2 I; 0.02*S*I\nI -> R; 3*I\nS = 254; I = 7; R = 0\n"
    command = ("kinetics", "simulate", "net", "--until", 1, "--steps", 3, "--runs", 1)
    pasted = [clean.replace(" ", space, 9) for space in ("\u2009", "\u3000", "\u200b ")]
    printed = set()
    for content in (clean.encode(), clean.encode("utf-16"), *map(str.encode, pasted)):
        (schuss.folder / "net").write_bytes(content)
        printed.add(schuss(*command).stdout)
    assert len(printed) == 1
