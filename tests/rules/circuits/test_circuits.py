"""Circuits, simulated on every neighbourhood, against the reference."""

import numpy as np
import pytest
from hypothesis import given, settings

from fastlife import Rule
from fastlife._rules.circuits import Cell, RuleBit, any_rule_circuit, pair_circuit, rule_circuit
from fastlife._rules.circuits.circuit import apply_table, formulas
from fastlife.reference._arrays import step_interior
from tests.strategies import radius_one_rules

PATTERNS = (np.arange(512)[:, None] >> np.arange(9) & 1).astype(np.uint8).reshape(512, 3, 3)


def neighbourhoods(states):
    """Every pattern of live neighbours round every centre, the others in random states."""
    others = np.random.default_rng(states).choice([0, *range(2, states)], (states, 512, 3, 3))
    blocks = np.where(PATTERNS, 1, others).astype(np.uint8)
    blocks[..., 1, 1] = np.arange(states)[:, None]
    return blocks.reshape(-1, 3, 3)


def simulate(circuit, blocks, rule_bits=()):
    values = []
    for node in circuit.nodes:
        if isinstance(node, Cell):
            values.append(blocks[:, 1 + node.row, 1 + node.column] >> node.layer & 1)
        elif isinstance(node, RuleBit):
            values.append(np.full(len(blocks), node.number in rule_bits, np.uint8))
        else:
            values.append(apply_table(node.table, [values[signal] for signal in node.inputs], 1))
    return sum(values[signal] << layer for layer, signal in enumerate(circuit.outputs))


def check(rule, fan_in):
    circuit, blocks = rule_circuit(rule._transition, fan_in), neighbourhoods(rule.states)
    assert all(len(getattr(node, "inputs", ())) <= fan_in for node in circuit.nodes)
    assert (simulate(circuit, blocks) == step_interior(blocks, rule._transition).ravel()).all()


@pytest.mark.slow
@settings(max_examples=20)
@given(radius_one_rules())
def test_any_rule_on_every_neighbourhood(rule):
    check(rule, 2)
    check(rule, 3)


@pytest.mark.parametrize("fan_in", [2, 3])
@pytest.mark.parametrize(
    "rule",
    ["B3/S23", "B/S", "B012345678/S012345678", "B/S012345678", "B0/S", "23/3/3", "/2/255", "345/2/256"],
)
def test_extreme_rules(rule, fan_in):
    check(Rule(rule), fan_in)


@pytest.mark.parametrize("fan_in", [2, 3])
@pytest.mark.parametrize("count", range(9))
def test_each_switch_governs_its_own_count(count, fan_in):
    circuit, blocks = any_rule_circuit(fan_in), neighbourhoods(2)
    for rule_bit, rule in ((count, f"B{count}/S"), (9 + count, f"B/S{count}")):
        assert (
            simulate(circuit, blocks, {rule_bit}) == step_interior(blocks, Rule(rule)._transition).ravel()
        ).all()


@pytest.mark.parametrize(("fan_in", "gates"), [(2, 4 * 4 + 26), (3, 4 * 2 + 11)])
def test_two_cells_at_once_on_every_neighbourhood(fan_in, gates):
    life = Rule("B3/S23")._transition
    blocks = (np.arange(4096)[:, None] >> np.arange(12) & 1).astype(np.uint8).reshape(-1, 4, 3)
    circuit, expected = pair_circuit(life, fan_in), step_interior(blocks, life)
    assert circuit.gates == gates
    assert (simulate(circuit, blocks) == expected[:, 0, 0] + 2 * expected[:, 1, 0]).all()
    assert pair_circuit(Rule("23/3/3")._transition, fan_in) is None


def test_every_formula_computes_its_function():
    assert len(formulas()) == 256
    for table, formula in formulas().items():
        assert not formula.operands or apply_table(formula.table, formula.operands, 0xFF) == table


def test_life_takes_the_published_ten_gates():
    """Two of them are a row's sums, which a stencil has from the row before."""
    assert rule_circuit(Rule("B3/S23")._transition, 3).gates == 10
