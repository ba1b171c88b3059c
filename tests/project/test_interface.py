"""The public names and signatures. A released line of the list may grow, but never go.

After adding to the interface, rewrite the list with `python -m tests.project.test_interface`.
"""

import inspect
from pathlib import Path

import fastlife as fl
from fastlife.mpi import DistributedGrid

LIST = Path(__file__).parents[1] / "fixtures" / "interface.txt"


def public_things():
    things = {name: getattr(fl, name) for name in fl.__all__}
    things |= {"reference.step": fl.reference.step, "mpi.DistributedGrid": DistributedGrid}
    for name, owner in list(things.items()):
        if inspect.isclass(owner) and not issubclass(owner, BaseException):
            things |= {
                f"{name}.{member}": getattr(owner, member) for member in dir(owner) if member[0] != "_"
            }
    return things


def interface():
    return [name + parameters(thing) for name, thing in sorted(public_things().items())]


def parameters(thing):
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, BaseException)):
        return ""
    plain = [each.replace(annotation=each.empty) for each in inspect.signature(thing).parameters.values()]
    return str(inspect.Signature(plain))


def test_the_interface_is_the_one_on_the_list():
    assert interface() == LIST.read_text(encoding="utf-8").splitlines()


def test_all_that_can_be_called_has_an_example():
    calls = {name: thing for name, thing in public_things().items() if parameters(thing)}
    assert [name for name, thing in calls.items() if ">>> " not in thing.__doc__] == []


if __name__ == "__main__":
    LIST.write_text("\n".join(interface()) + "\n", encoding="utf-8")
