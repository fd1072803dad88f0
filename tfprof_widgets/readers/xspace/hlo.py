"""From an XLA instruction back to the op it was compiled from, through the programs in the profile."""

from __future__ import annotations

import re
from typing import Any

from ...model.errors import MalformedError
from ..text import decode_name
from ..wire import parse
from .events import as_signed
from .names import type_from_path
from .planes import Space

_PROGRAM_NAME = re.compile(r"(.*)\((\d{1,20})\)", re.DOTALL)
_PRODUCTS = (b"convolution", b"dot")
_MOST_HOPS = 4
_INSTRUCTION_NUMBER = re.compile(r"(\.(\d+|clone))+$")


class Programs:
    """Programs are decoded on first use: a profile also holds those of earlier runs."""

    def __init__(self, space: Space) -> None:
        self.warnings: list[str] = []
        self._encoded: dict[int | str, bytes] = {}
        self._decoded: dict[int | str, dict[str, tuple[str, str]]] = {}
        for plane in space.planes:
            for event_type in plane.types if plane.name == "/host:metadata" else ():
                encoded = event_type.stats.get("Hlo Proto")
                if isinstance(encoded, bytes):
                    match = _PROGRAM_NAME.fullmatch(event_type.name)
                    for key in (match[1], as_signed(int(match[2]))) if match else (event_type.name,):
                        self._encoded[key] = encoded

    def op_of(self, program_id: int, module: str, instruction: str) -> tuple[str, str] | None:
        """The name and type of the op behind an instruction, if its program is stored and says."""
        key = program_id if program_id in self._encoded else module
        if key not in self._encoded:
            return None
        if key not in self._decoded:
            try:
                self._decoded[key] = _ops_by_instruction(parse("HloProto", self._encoded[key]).hlo_module)
            except MalformedError:
                self._decoded[key] = {}
                self.warnings.append(f"the stored XLA program {module or key} is damaged, so its ops keep XLA's names")
        return self._decoded[key].get(instruction)


def as_own_op(instruction: str) -> tuple[str, str]:
    """An instruction that leads back to no op stands as one itself."""
    return instruction, _INSTRUCTION_NUMBER.sub("", instruction[:200]) or instruction


def _ops_by_instruction(module: Any) -> dict[str, tuple[str, str]]:
    ops = {}
    last_op_in: dict[int, tuple[str, str]] = {}
    for computation in module.computations:  # callees come before their callers
        for instruction in computation.instructions:
            name = decode_name(instruction.metadata.op_name)
            if name:
                op = (name, decode_name(instruction.metadata.op_type) or type_from_path(name))
            elif instruction.opcode == b"fusion" and instruction.called_computation_ids:
                # A fusion without an origin takes that of the last instruction inside it.
                op = last_op_in.get(instruction.called_computation_ids[0], ("", ""))
            else:
                continue
            if op[0]:
                ops[decode_name(instruction.name)] = last_op_in[computation.id] = op
    return ops | _rewritten_products(module, ops)


def _rewritten_products(module: Any, ops: dict[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
    """XLA drops the origin of a convolution that it rewrites. The transpose that it puts after it keeps it."""
    bodies = {computation.id: computation.instructions for computation in module.computations}

    def body_of(instruction: Any) -> Any:
        return (
            bodies.get(instruction.called_computation_ids[0], ())
            if instruction.opcode == b"fusion" and instruction.called_computation_ids
            else ()
        )

    found = {}
    for instructions in bodies.values():
        for start in (each for each in instructions if decode_name(each.name) not in ops):
            if not any(each.opcode in _PRODUCTS for each in (start, *body_of(start))):
                continue
            at, among = start, instructions
            for _ in range(_MOST_HOPS):
                user = next((each for each in among if at.id in each.operand_ids), None)
                if user is None:
                    break
                slot = list(user.operand_ids).index(at.id)
                inner = [
                    each for each in body_of(user) if each.opcode == b"parameter" and each.parameter_number == slot
                ]
                at, among = (inner[0], body_of(user)) if inner else (user, among)
                if not inner and decode_name(user.name) in ops:
                    found[decode_name(start.name)] = ops[decode_name(user.name)]
                    break
    return found
