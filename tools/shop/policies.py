"""The tool that answers from the shop's own pages."""

from typing import Any

from langchain_core.tools import tool
from pydantic import BaseModel, Field

from callgate import policy
from shop.database import reading
from shop.pages.library import ranking_of

SECTIONS_SHOWN = 3
TITLES_SHOWN = 100


class PolicyArguments(BaseModel):
    query: str = Field(
        max_length=600, description="The customer's question.", examples=["delivery cost"]
    )


@policy(read_only=True)
@tool(args_schema=PolicyArguments)
def search_policies(query: str) -> dict[str, Any]:
    """Answer how, how long or how much on delivery, returns, payment, warranty, contact.

    Not for prices of products.
    """
    with reading() as db:
        ranking = ranking_of(db)
    found = ranking.best(query, SECTIONS_SHOWN)
    if not found and (titles := ranking.titles[:TITLES_SHOWN]):
        note = "If one of these sections may answer, search for its title. Else the shop's pages"
        return {
            "results": [],
            "note": f"{note} do not say: offer to ask the staff.",
            "sections": titles,
        }
    if not found:
        return {"results": [], "note": "The shop's pages do not say. Offer to ask the staff."}
    return {"results": [{"title": s.title, "text": s.text, "source": s.source} for s in found]}
