import re
from pathlib import Path

from symtask import load

README = (Path(__file__).parents[2] / "README.md").read_text("utf-8")


def test_the_examples_run(symtask):
    commands = re.findall(
        "^symtask (.*)", "".join(re.findall("```sh\n(.*?)```", README, re.DOTALL)), re.MULTILINE
    )
    assert [symtask(command).status for command in commands] == [0] * 4
    exec("".join(re.findall("```python\n(.*?)```", README, re.DOTALL)), {})
    assert Path("predictions.csv").read_text().startswith("enzyme,substrate,rate,rate_predicted\n")
    assert list(load("laws.json")) == ["energy", "drag"]
