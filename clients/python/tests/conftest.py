import os
import subprocess

import pytest

from shop import ROOT, Order, Shop

BINARY = os.environ.get("PRECEPT_TEST_BINARY")
for name in list(os.environ):
    if name.startswith(("PRECEPT_", "LANGSMITH_", "LANGCHAIN_", "OPENAI_", "OTEL_")):
        del os.environ[name]
os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", OTEL_SDK_DISABLED="true")


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    if BINARY:
        return BINARY
    built = tmp_path_factory.mktemp("bin") / "precept"
    subprocess.run(["go", "build", "-o", built, "./cmd/precept"], cwd=ROOT, check=True)
    return str(built)


@pytest.fixture(scope="session")
def shop(binary, tmp_path_factory):
    with Shop(binary, tmp_path_factory.mktemp("shop")) as shop:
        shop.grant_all()
        yield shop


@pytest.fixture
def client(shop):
    with shop.client() as client:
        yield client


@pytest.fixture
def order(shop):
    return Order(shop)
