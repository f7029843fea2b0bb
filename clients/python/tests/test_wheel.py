"""The wheel, installed in a new environment outside the checkout, runs the examples and the page's code."""

import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from shop import ADMIN, PROJECT, ROOT, Shop

PAGE = (ROOT / "docs/agents/python.md").read_text()
REVIEW_ID = re.compile(r"(?<=\(review )[^)]+")

# The page leaves the model to its reader.
ARGS = '{"order": "1001", "amount": "150.00 EUR"}'
MODELS = {
    "from agents import": f"""
from agents.testing import ScriptedModel, function_call
model = ScriptedModel([[function_call("refund", {ARGS}, call_id="1")]])
""",
    "from langchain.agents import": f"""
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
Model = type("Model", (GenericFakeChatModel,), {{"bind_tools": lambda self, *_, **__: self}})
model = Model(messages=iter([AIMessage("", tool_calls=[{{"name": "refund", "args": {ARGS}, "id": "1"}}])]))
""",
}


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.M | re.S)


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Install the wheel. Its dependencies are the pinned ones, lent by a path file so that nothing is fetched."""
    folder = tmp_path_factory.mktemp("wheel")
    output(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=PROJECT)
    (wheel,) = folder.glob("*.whl")
    assert "precept/py.typed" in zipfile.ZipFile(wheel).namelist()
    output(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "pinned.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "env/bin/python"
    output(python, "-m", "pip", "install", "--no-index", f"{wheel}[openai-agents,langchain]", cwd=folder)
    where, imported = output(
        python, "-c", "import precept, sys; print(precept.__file__); print(*sys.modules)", cwd=folder
    ).splitlines()
    assert Path(where).is_relative_to(packages)
    assert not {"pydantic", "agents", "langchain"} & set(imported.split())
    return python


@pytest.fixture(scope="module")
def reader(binary, tmp_path_factory):
    """Follow the page to a server and its tokens, and return the server and the reader's environment."""
    folder = tmp_path_factory.mktemp("reader")
    (folder / "precept").symlink_to(Path(binary).resolve())
    (grants,) = [block for block in blocks("sh") if "precept grant" in block]
    with Shop(binary, folder) as shop:
        start = {**os.environ, "PRECEPT_SERVER": shop.address, "PRECEPT_TOKEN": ADMIN}
        variables = output("bash", "-ec", grants + "env -0", cwd=folder, env=start).strip("\0").split("\0")
        environment = dict(variable.split("=", 1) for variable in variables)
        shop.reviewer = environment["REVIEWER_TOKEN"]
        yield shop, environment


def test_the_page(python, reader, tmp_path):
    code = [next((m for start, m in MODELS.items() if b.startswith(start)), "") + b for b in blocks("python")]
    (tmp_path / "page.py").write_text("\n".join(code))
    printed = output(python, "page.py", cwd=tmp_path, env=reader[1])
    assert REVIEW_ID.sub("ID", printed) == "".join(blocks("text"))


@pytest.mark.parametrize("example", sorted(path.name for path in PROJECT.glob("examples/*.py")))
def test_an_example(python, reader, tmp_path, example):
    shop, environment = reader
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [python, "-u", PROJECT / "examples" / example], cwd=tmp_path, env=environment, **pipes
    ) as child:
        assert child.stdout.readline() == "ran: refund of 40.00 EUR\n"
        paused = child.stdout.readline()
        assert paused.startswith("paused: refund.issue needs a person's approval")
        assert child.stdout.readline().startswith("Answer it")
        shop.answer(REVIEW_ID.search(paused)[0])
        ran, allowed, denied, reviewed = child.communicate("\n")[0].splitlines()
    assert (child.returncode, ran) == (0, "ran: refund of 150.00 EUR")
    assert allowed == "the model was told: Refunded 40.00 EUR of order 1001."
    assert denied.startswith("the model was told: Precept denied refund.issue: Refunds would pass")
    assert reviewed == "the model was told: Refunded 150.00 EUR of order 1001."
