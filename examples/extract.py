"""Structured data from free text: python examples/extract.py "TEXT"

The model answers by calling `final_answer`, which passes the gate like any call. A wrong value
goes back to it to be corrected.
"""

import sys
from typing import Literal

from dotenv import load_dotenv
from pydantic import BaseModel, Field

from callgate import Agent

SAMPLE = "Hi, this is Anna Nowak. The 2 keyboards that I got yesterday arrived damaged."


class Complaint(BaseModel):
    """A customer's complaint."""

    customer: str = Field(description="Their name.")
    product: str = Field(description="What they bought.")
    quantity: int = Field(ge=1, description="How many.")
    problem: Literal["damaged", "late", "wrong_item", "other"]


agent = Agent(prompt="You file customers' complaints.", output_type=Complaint)


def extract(text: str) -> str | None:
    """The complaint as JSON, or `None` if the model gave no valid one."""
    complaint = agent.run(text).value
    return None if complaint is None else complaint.model_dump_json()


if __name__ == "__main__":
    load_dotenv()
    print(extract(" ".join(sys.argv[1:]) or SAMPLE) or "The model gave no valid complaint.")
