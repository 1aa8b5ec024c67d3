"""The command line of the two textbook agents."""

import re
import sys
from argparse import ArgumentParser
from collections.abc import Callable

from dotenv import load_dotenv

from callgate import CallgateError, load_model
from prompts import safari, safari_sentences, shop, shop_sentences
from tools.safari import calculate_distance, get_weather
from tools.shop import check_stock, get_price, search_products

ASSISTANTS = {
    "shop": (shop.PROMPT, [get_price, check_stock, search_products]),
    "safari": (safari.PROMPT, [calculate_distance, get_weather]),
}
SENTENCES = {"shop": shop_sentences.SENTENCES, "safari": safari_sentences.SENTENCES}


def main(agent: Callable[..., str]) -> None:
    parser = ArgumentParser(description="Answer one question, with no gate.")
    parser.add_argument("command", nargs="?", choices=["ask"], help="may be left out")
    parser.add_argument("text", help="the question, in quotes")
    parser.add_argument("--assistant", choices=ASSISTANTS, default="shop")
    parser.add_argument("--model", help="provider:name, or local for the embedded model")
    options = parser.parse_intermixed_args()
    load_dotenv(".env", encoding="utf-8-sig")
    try:
        metadata = {"local_sentences": SENTENCES[options.assistant]}
        model = load_model(options.model, metadata=metadata)
        answer = agent(options.text, model, *ASSISTANTS[options.assistant])
    except CallgateError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        sys.exit(f"With no gate, this ends the run: {error!r}")
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", answer))  # no codes for the terminal
