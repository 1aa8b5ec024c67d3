"""The tool that passes a customer to a person."""

import re
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from pydantic import BaseModel, ConfigDict, Field, field_validator

from callgate import policy
from shop.tickets import SUMMARY_CHARS, file_for

_EMAIL = r"[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+"
# Not a date, nor the end of a code such as "ORD-1234567".
_PHONE = (
    r"(?<![\w#/-])(?!\d{4}-\d\d-\d\d\b|\d\d[.-]\d\d[.-]20\d\d\b)\+?\(?\d(?:[ ().-]{0,2}\d){6,14}"
)
_CONTACT = re.compile(rf"{_EMAIL}|{_PHONE}")


class HandOffArguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    summary: str = Field(
        min_length=1,
        max_length=SUMMARY_CHARS,
        description="What the customer needs.",
        examples=["The parcel arrived damaged."],
    )
    contact: str = Field(
        default="",
        max_length=200,
        description="Their e-mail or phone, if given.",
        examples=["ola@example.com"],
    )

    @field_validator("contact", mode="before")
    @classmethod
    def _address_or_number(cls, given: object) -> str:
        """Other text counts as none: to refuse it would keep the customer from the staff."""
        found = _CONTACT.search(str(given)[:1_000])
        return found[0] if found else ""


@policy(approval=False, once=True)  # a write, but all it does is ask a person to look
@tool(args_schema=HandOffArguments)
def hand_off(summary: str, config: RunnableConfig, contact: str = "") -> dict[str, Any]:
    """Pass the customer to a person. Only if no other tool helps. Not for returns."""
    in_summary = re.search(_EMAIL, summary)
    ticket = file_for(config, summary, contact=contact or (in_summary[0] if in_summary else None))
    result = {"ticket": ticket["id"], "status": "passed to the shop's staff"}
    if not ticket["contact"]:
        result["note"] = (
            "Staff cannot reply yet. Ask for an e-mail or phone, and send it as contact."
        )
    return result
