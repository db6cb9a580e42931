"""The C99 back end: a program as the text of a function."""

import re

from skelarm_ros.codegen.statements import statements
from skelarm_ros.codegen.trace import Program


def c_string(text: str) -> str:
    """A string literal in which no character of `text` can act as C."""
    escaped = re.sub(rb"[^\w .-]", lambda match: b"\\%03o" % match[0][0], text.encode())
    return f'"{escaped.decode()}"'


def c_function(program: Program, name: str, result: str) -> str:
    """`void name(inputs..., double *result)`, where the result may overlap an input."""
    if unsupported := {step.op for step in program.instructions} & {"saturate", "positive"}:
        raise ValueError(f"the C back end has no {', '.join(sorted(unsupported))}")
    arguments = list(program.inputs)
    assignments, outputs = statements(program, lambda k, element: f"{arguments[k]}{element}")
    used = [step.detail for step in program.instructions if step.op == "input"]
    lines = [f"const double {arguments[k]}{i} = {arguments[k]}[{i}];" for k, i in used]
    lines += [f"double {variable};" for variable in dict(assignments)]
    lines += [f"(void){argument};" for k, argument in enumerate(arguments) if k not in dict(used)]
    lines += [f"{variable} = {expression};" for variable, expression in assignments]
    lines += [f"{result}[{index}] = {expression};" for index, expression in enumerate(outputs)]
    parameters = "".join(f"const double *{argument}, " for argument in arguments)
    body = "".join(f"    {line}\n" for line in lines)
    return f"static inline void {name}({parameters}double *{result})\n{{\n{body}}}\n"
