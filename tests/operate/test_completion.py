import subprocess

import pytest

from command_line import CommandLine

# Each prints what its shell would offer after the words in LINE.
PROBES = {
    "bash": """source ./script; read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=${#COMP_WORDS[@]}; COMP_WORDS+=("$START")
        _escrow; echo "${COMPREPLY[@]}" """,
    # Zsh's own completion functions work only inside its line editor.
    "zsh": """compdef() { }; compadd() { shift; print -l -- ${(M)@:#$START*} }; _files() { ls }
        source ./script; words=(${=LINE} "$START"); CURRENT=$#words; _escrow""",
    "fish": """source ./script; complete -C "$LINE $START" | cut -f1""",
}


@pytest.mark.parametrize("shell", PROBES)
def test_commands_options_values_and_files_are_completed(shell, tmp_path):
    (tmp_path / "script").write_text(CommandLine("")("completion", shell))

    def offers(line, start=""):
        environment = {"LINE": line, "START": start, "PATH": "/usr/bin:/bin", "HOME": str(tmp_path / ".home")}
        options = ["--no-config"] if shell == "fish" else []
        command = [shell, *options, "-c", PROBES[shell]]
        return set(subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split())

    assert offers("escrow", "t") == {"tail", "topic", "txn"}
    assert offers("escrow --json txn", "r") == {"recheck", "rollback"}
    assert offers("escrow txn list", "--st") == {"--state"}
    assert offers("escrow txn list --topic orders --state", "p") == {"parked", "pending"}
    assert offers("escrow completion", "z") == {"zsh"}
    assert offers("escrow serve -c", "scr") == {"script"}
