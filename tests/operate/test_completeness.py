import re

import pytest
from jsonschema import ValidationError

import command_line
import contract


def test_the_contract_refuses_a_missing_or_an_extra_property():
    outcome = {"id": "1", "outcome": "done", "message": None}
    contract.check_schema("Outcomes", {"results": [outcome]})
    for wrong in ({"id": "1", "outcome": "done"}, outcome | {"more": 1}):
        with pytest.raises(ValidationError):
            contract.check_schema("Outcomes", {"results": [wrong]})


def test_every_operation_of_the_api_was_exercised():
    """tests/cluster exercises those of a cluster."""
    alone = [operation for _, _, operation in contract.OPERATIONS if "cluster" not in operation.get("tags", [])]
    assert {operation["operationId"] for operation in alone} == contract.exercised


def test_every_command_was_run(escrow):
    run_so_far = set(command_line.exercised) | {("serve",)}

    def children(*path):
        return re.findall(r"^  (\w+)", escrow(*path, "--help").partition("Subcommands:")[2], re.MULTILINE)

    commands = {(first, *rest) for first in children() for rest in [[name] for name in children(first)] or [[]]}
    assert ("txn", "commit") in commands
    assert commands - run_so_far == set()
