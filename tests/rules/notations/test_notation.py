import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastlife._base.errors import RuleError
from fastlife._rules import Rule
from fastlife._rules.notations.names import NAMES
from tests import strategies

LIFE_MAP = "MAPARYXfhZofugWaH7oaIDogBZofuhogOiAaIDogIAAgAAWaH7oaIDogGiA6ICAAIAAaIDogIAAgACAAIAAAAAAAA"

SPELLINGS = {
    "B3/S23": [
        *("b3s23", "S23/B3", "B3/23", "23/B3", "23/3", "3/S23", " B33/S32\n", "23/3/2", "B3-/S23", "LIFE"),
        *("Conway's life", "B3aceijknqry/S23", LIFE_MAP, "R1,C0,M0,S2..3,B3..3,NM", "1,3,3,3,4", "Life:T"),
        *("R1,C2,S2,3,B3", "R1,C0,S2-3,B3,N@ff", "R1,C0,S4-6,B6,NW222202222", "R2,C0,S2-3,B3,N@0399c0"),
    ],
    "B2/S": ["B2", "B2 / S", "/2", "b2s", "seeds"],
    "B/S": ["/", "B", "B/SV"],
    "B3678/S34678": ["Day & Night", "dayandnight", "day_and_night"],
    "B13/S012V": ["012/13v", "b13s012v", "R1,C0,S0-2,B1,3,NN", "R1,C0,S0-2,B1,3,N+"],
    "B2/S34H": ["b2s34h", "R1,C2,S3-4,B2,NH"],
    "B2-a/S12": ["B2ceikn/S12", "B2-A_S12", "b2-as12", "12/2nkiec"],
    "B4aceikny/S": ["B4-qjrtwz/S"],
    "345/2/4": ["g4b2s345", "B2/S345/4", "B2/S345/C4", "B2/S345/G4", "star wars"],
    "/2/3": ["B2/S/C3", "g3b2s", "Brian\u2019s Brain", "BriansBrain"],
    "1/2/3V": ["B2/S1V/C3", "g3b2s1v"],
    "W30": ["w030"],
    "MAPF3+/5A/3": ["MAPF3+/5A==/3"],
    "R5,C0,M1,S34..58,B34..45,NM": [
        *("Bosco", "5,34,45,34,58", "r5b34t45s34t58", "R5,C2,S33-57,B34-45", "r5,c1,m0,s33..57,b34..45,nm"),
    ],
    "R2,C4,M1,S3..5,B6..7,NM": ["g4r2b6t7s3t5"],
    "R2,C2,S,B3-5,9": ["R2,C0,S,B9,4-5,3,NM", "R2,C0,S,B3-5,9,N@ffffff"],
    "R2,C2,S1,B,N@891891": ["R2,C0,S1,B,N@891891H", "R2,C0,S1,B,NW1000100100010100010010001"],
    "R2,C2,S0,B-1,NW9000000000001000000000002": ["R2,C0,M1,S-1..-1,B-1..-1,NW9000000000000000000000002"],
    "B3/S23:T10,10": ["life:t10"],
}


@pytest.mark.parametrize(("canonical", "text"), [(key, text) for key in SPELLINGS for text in SPELLINGS[key]])
def test_spellings(canonical, text):
    assert str(Rule(text)) == canonical
    assert Rule(text) == Rule(canonical)
    assert hash(Rule(text)) == hash(Rule(canonical))


@settings(max_examples=300)
@given(strategies.rules())
def test_every_rule_reads_back_equal(rule):
    assert Rule(str(rule)) == rule


def test_every_name_is_its_notation_in_any_case():
    for name, text in NAMES.items():
        assert Rule(name.upper()) == Rule(name.lower()) == Rule(text)


@pytest.mark.parametrize(
    ("letter", "picture"),
    [
        ("N", "..o.. .ooo. oo.oo .ooo. ..o.."),
        ("C", ".ooo. ooooo oo.oo ooooo .ooo."),
        ("2", "...o... .ooooo. .ooooo. ooo.ooo .ooooo. .ooooo. ...o..."),
        ("H", "ooo.. oooo. oo.oo .oooo ..ooo"),
        ("+", "..o.. ..o.. oo.oo ..o.. ..o.."),
        ("X", "o...o .o.o. ..... .o.o. o...o"),
        ("*", "o.o.o .ooo. oo.oo .ooo. o.o.o"),
        ("#", ".o.o. ooooo .o.o. ooooo .o.o."),
        ("B", ".o.o. o.o.o .o.o. o.o.o .o.o."),
        ("D", "o.o.o .o.o. o...o .o.o. o.o.o"),
        ("A", "o.o.. .oo.. oo.oo ..oo. ..o.o"),
        ("3", "..o.. ..o.. oo... ...o. ....o"),
        ("@c00011", "oo... ..... ..... ..... o...o"),
    ],
)
def test_shapes(letter, picture):
    expected = tuple(tuple(int(cell == "o") for cell in row) for row in picture.split())
    text = f"R{len(expected) // 2},C2,S1,3,B2,N{letter}"
    assert Rule(text)._transition.weights == expected
    assert str(Rule(text)) == text


def test_the_gaussian_counts_the_middle_cell():
    rule = Rule("R2,C2,S10-12,B3,NG")
    weights = np.outer([1, 2, 3, 2, 1], [1, 2, 3, 2, 1])
    assert rule == Rule(birth=[3], survival=[10, 11, 12], neighborhood=weights)
    assert str(rule) == "R2,C2,S10-12,B3,NG"


@pytest.mark.parametrize(
    ("digits", "weights"),
    [
        ("12349f320", [[1, 2, 3], [4, -1, -7], [3, 2, 0]]),
        ("7f10080a850a0810ff", [[127, 16, 8], [10, -5, 10], [8, 16, -127]]),
    ],
)
def test_weights_have_a_sign_bit(digits, weights):
    expected = Rule(birth=[3, 8], survival=[2, 5], neighborhood=weights)
    assert Rule(f"R1,C2,S2,5,B3,8,NW{digits}") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("B39/S23", "at '9/S23' (character 3): a cell has only 8 neighbours"),
        ("B3/S25V", "at '5V' (character 6): a cell has only 4"),
        ("B7/SH", "only 6"),
        ("B3/S2z", "at 'z' (character 6): 2 has no letter 'z' (it has aceikn)"),
        ("B2a2-ae/S", "(character 4): 2 appears twice"),
        ("B0a/S", "it has none"),
        ("B2o/S2m34H", "at 'o/S2m34H' (character 3): Hensel letters need the Moore"),
        ("B3/B2", "at 'B2' (character 4): B appears twice"),
        ("B3_S23", "(character 3): '_' stands for '/' only"),
        ("23", "at the end: expected '/'"),
        ("B3/S23 x", "at ' x' (character 7): unexpected text"),
        ("B3/S2\x1b[0m", r"at '\x1b[0m'"),
        ("B\u0663/S23", "character 2"),
        ("23/3/257", "at '257' (character 6): the number of states must be from 2 to 256"),
        ("23/3/", "at the end: expected the number of states"),
        ("23/03/3", "(B0) needs two states"),
        ("W31", "must be even"),
        ("W256", "from 0 to 254"),
        ("MAPABC", "6, 22 or 86 base64 characters, but has 3"),
        ("R501,C0,S1,B1", "(character 2): the radius must be from 1 to 500"),
        ("R" + "9" * 5000 + ",C0,S1,B1", "the radius must be"),
        ("R2,S1,B1", "(character 3): expected ',C'"),
        ("R2,C0,M2,S1..2,B1..2,NM", "M must be from 0 to 1"),
        ("R2,C0,S1-25,B1", "at '25,B1' (character 10): the end of this range must be from 1 to 24"),
        ("R2,C0,S5-3,B1", "from 5 to 24"),
        ("R2,C0,S1", "expected ',B'"),
        ("R2,C0,S1,B1x,NM", "at 'x,NM'"),
        ("R2,C0,S1,B1,NQ", "at 'Q' (character 14): the neighbourhood must be one of"),
        ("R2,C0,S1,B1,N@ff", "takes 6 hexadecimal digits, but has 2"),
        ("R1,C0,S1,B1,NW11", "takes 9 or 18"),
        ("R51,C0,S1,B1,NG", "at most 50"),
        ("R2,C0,S1,B1,NL", "triangular grids"),
        ("R1,C0,S1,B1,N@ffL", "triangular grids"),
        ("B4/S34L", "triangular grids"),
        ("R1,C3,S1,B1,NW111101111,012", "state weights"),
        ("5,34,45,34", "at the end: expected ','"),
        ("NoSuchRule", ".rule file"),
        ("B36/S23Super", "Super and Investigator"),
        ("HihgLife", "did you mean 'HighLife'?"),
        ("", "unknown rule ''"),
        ("B3/S23:T0,7", "cylinders"),
        ("B3/S23:X4", "in the grid 'X4'"),
        ("B" + "3" * 5_000_000, "at most 4,008,004 characters"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_errors_point_at_the_fault(text, message):
    with pytest.raises(RuleError, match=re.escape(message)) as caught:
        Rule(text)
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 250


@settings(max_examples=500)
@given(st.sampled_from([text for texts in SPELLINGS.values() for text in texts]), st.data())
def test_a_mistyped_rule_is_refused_or_reads_back_equal(text, data):
    place = data.draw(st.integers(0, len(text)))
    typed = data.draw(st.text("BSbsRCMNWVHGacit0139/_-,.:*+=@ \n\u0130\u212a", max_size=2))
    try:
        rule = Rule(text[:place] + typed + text[place + data.draw(st.integers(0, 2)) :])
    except RuleError:
        return
    assert Rule(str(rule)) == rule


@pytest.mark.parametrize(
    ("start", "piece", "end", "cause"),
    [
        ("B", "3", "/S23", "at most 1,000 characters"),
        ("B3/S", "2a", "", "at most 1,000 characters"),
        ("R2,C0,S", "1,", "B3", "over 1,000 counts must be in rising order"),
    ],
)
def test_a_rule_that_repeats_itself_at_length_is_refused(start, piece, end, cause):
    assert Rule(start + piece * 400 + end) == Rule(start + piece + end)
    with pytest.raises(RuleError, match=cause):
        Rule(start + piece * 500_000 + end)
