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

if __name__ == "__main__":
    load_dotenv()
    run = agent.run(" ".join(sys.argv[1:]) or SAMPLE)
    if run.value is None:
        sys.exit(f"The model gave no valid complaint ({run.reason}).")
    print(run.value.model_dump_json())
