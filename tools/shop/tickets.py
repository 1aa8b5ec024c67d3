"""The tool that passes a customer to a person."""

import re
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from pydantic import BaseModel, ConfigDict, Field

from callgate import policy
from shop.tickets import SUMMARY_CHARS, file_for

_EMAIL = r"[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+"
_CONTACT = re.compile(rf"{_EMAIL}|\+?\(?\d(?:[ ()-]{{0,2}}\d){{6,14}}")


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


@policy(approval=False, once=True)  # a write, but all it does is ask a person to look
@tool(args_schema=HandOffArguments)
def hand_off(summary: str, config: RunnableConfig, contact: str = "") -> dict[str, Any]:
    """Pass the customer to a person. Only if no other tool helps. Not for returns."""
    given = _CONTACT.search(contact) or re.search(_EMAIL, summary)
    ticket = file_for(config, summary, contact=given[0] if given else None)
    result = {"ticket": ticket["id"], "status": "passed to the shop's staff"}
    if not ticket["contact"]:
        result["note"] = (
            "Staff cannot reply yet. Ask for an e-mail or phone, and send it as contact."
        )
    return result
