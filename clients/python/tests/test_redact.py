from collections import namedtuple
from dataclasses import dataclass
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

import precept

FIELDS = ["Account.bank_details"]


@dataclass
class Plain:
    name: str
    bank_details: str


class Model(BaseModel):
    name: str
    bank_details: str
    password: str = Field("secret", exclude=True)


@pytest.mark.parametrize(
    ("result", "redacted"),
    [
        ({"limit": Decimal("1.10"), "bank_details": "x", "Account.bank_details": "x"}, {"limit": Decimal("1.10")}),
        ([{"parent": {"BankDetails": "x", "tags": ["[a"]}}], [{"parent": {"tags": ["[a"]}}]),
        ('{"rate": 0.10000000000000000001, "bank_details": "x"}', '{"rate": 0.10000000000000000001}'),
        ({"body": '{"bank_details": "x"}'}, {"body": "{}"}),
        ([{"type": "text", "text": '{"bank_details": "x"}'}], [{"type": "text", "text": "{}"}]),
        ({"body": '"{\\"bank_details\\": 1}"'}, {"body": '"{}"'}),
        (Plain("a", "x"), {"name": "a"}),
        (Model(name="a", bank_details="x"), {"name": "a"}),
        ([namedtuple("Row", "name bank_details")("a", "x")], [{"name": "a"}]),
        (None, None),
    ],
)
def test_what_is_redacted(result, redacted):
    assert precept.redact.after(FIELDS, result) == redacted


@pytest.mark.parametrize(
    "result", ["IBAN x", b"{}", [("a", "x")], ["x"], {"row": object()}, [{"type": "text", "text": "IBAN x"}]]
)
def test_what_cannot_be(result):
    with pytest.raises(ValueError, match=r"Expecting value|not a record|no form in JSON"):
        precept.redact.after(FIELDS, result)


def test_a_field_in_text_that_is_nearly_json():
    with pytest.raises(ValueError, match="text that is not JSON"):
        precept.redact.after(FIELDS, {"lines": '{"bank_details": 1}\n{"bank_details": 2}'})


def test_a_value_that_is_no_list_of_names():
    with pytest.raises(ValueError, match="not a list of names"):
        precept.redact.before("bank_details", None)
