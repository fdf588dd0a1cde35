"""Which values matter, and which calls each must be passed into and out of."""
import collections
from collections.abc import Iterable

from .members import Members
from .values import BATCH, Call, Member, Value


class Flow:
    def __init__(self, members: Members, top: Call, results: Iterable[Value]) -> None:
        self.members, self.top = members, top
        # Dicts serve as sets that keep their order.
        self.live: dict[Value, None] = {}
        self.inputs: dict[Call, dict[Value, None]] = collections.defaultdict(dict)
        self.outputs: dict[Call, dict[Value, None]] = collections.defaultdict(dict)
        self.calls: set[Call] = set()
        pending = [*results, *self.assignments_in(top)]
        while pending:
            if (value := pending.pop()) not in self.live:
                self.live[value] = None
                pending += value.operands()
        for value in results:
            self.route(value, top)
        self.visit(top)

    def assignments_in(self, call: Call) -> list[Value]:
        return [*call.assignments, *(x for step in call.steps if isinstance(step, Call)
                                     for x in self.assignments_in(step))]

    def visit(self, call: Call) -> None:
        for step in call.steps:
            if isinstance(step, Call):
                self.visit(step)
            elif step in self.live:
                self.calls.update(call.lineage())
                for operand in step.operands():
                    self.route(operand, call)

    def route(self, value: Value, user: Call) -> None:
        if value is BATCH:
            return
        lineage = user.lineage()
        if isinstance(value, Member):
            common = next(call for call in lineage if self.members.path_to(value, call.module))
        else:
            assert value.call
            makers = value.call.lineage()
            common = next(call for call in lineage if call in makers)
            for call in makers[:makers.index(common)]:
                self.outputs[call][value] = None
        for call in lineage[:lineage.index(common)]:
            self.inputs[call][value] = None
