"""A program as infix assignments, in the syntax that Python and C share."""

from collections import Counter
from collections.abc import Callable

from skelarm_ros.codegen.trace import INFIX, Program

_MAX_NESTING = 12


def statements(
    program: Program, element: Callable[[int, int], str]
) -> tuple[list[tuple[str, str]], list[str]]:
    """Return (variable, expression) assignments, and an expression for each output.

    `element` spells an element of an argument. A value that is used once is written in place,
    and a variable is reused once its value is dead, which keeps a batch's arrays in cache.
    """
    uses = Counter(operand for step in program.instructions for operand in step.operands)
    uses.update(program.outputs)
    text: list[str] = []
    nesting: list[int] = []
    reads: list[list[int]] = []  # the variables that each expression reads, by instruction
    assignments: list[tuple[str, str]] = []
    free: list[str] = []
    variables = 0

    for index, (op, operands, detail) in enumerate(program.instructions):
        parts = [text[operand] for operand in operands]
        if op == "constant":
            expression = f"({detail!r})" if detail < 0 else repr(detail)
        elif op == "input":
            expression = element(*detail)
        elif op in INFIX:
            expression = f"({parts[0]} {INFIX[op]} {parts[1]})"
        elif op == "neg":
            expression = f"(-{parts[0]})"
        elif op == "positive":
            expression = f"positive({parts[0]}, {detail})"
        else:
            expression = f"{op}({parts[0]})"
        depth = 1 + max((nesting[operand] for operand in operands), default=0)
        read = [variable for operand in operands for variable in reads[operand]]

        if operands and (uses[index] != 1 or depth > _MAX_NESTING or op == "positive"):
            for variable in read:
                uses[variable] -= 1
                if not uses[variable]:
                    free.append(text[variable])
            if not free:
                free.append(f"t{variables}")
                variables += 1
            assignments.append((free[-1], expression))
            expression, depth, read = free.pop(), 0, [index]
        text.append(expression)
        nesting.append(depth)
        reads.append(read)
    return assignments, [text[index] for index in program.outputs]
