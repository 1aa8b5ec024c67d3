"""The parts of WooCommerce's replies that are read. PHP sends "0" for false and "" for nothing."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from shop.importing.values import plain_text, web_address
from shop.text import one_line, shorten


def _amount(value: object) -> Decimal | None:
    plain = re.fullmatch(r"-?(?:\d{1,15}(?:\.\d{0,20})?|\.\d{1,20})", str(value).strip())
    return Decimal(plain[0]) if plain else None


def text(markup: object) -> str:
    return plain_text(str(markup or ""), 255)


def link(value: object) -> str | None:
    return web_address(value) if isinstance(value, str) else None


Amount = Annotated[Decimal | None, BeforeValidator(_amount)]
Text = Annotated[str, BeforeValidator(lambda markup: text(str(markup)))]
Code = Annotated[str, BeforeValidator(lambda code: shorten(one_line(str(code)), 255))]
Link = Annotated[str | None, BeforeValidator(link)]


class Reply(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value not in (None, "", [])}

    @classmethod
    def fields(cls) -> str:
        """For `_fields`, which spares the shop the work of the others."""
        return ",".join(cls.model_fields)


class Term(Reply):
    id: int = 0
    name: Text = ""
    slug: str = ""
    parent: int = 0


class Attribute(Reply):
    name: Text = ""
    option: Text = ""
    options: list[Text] = []
    visible: bool = True
    variation: bool = False


class Image(Reply):
    src: Link = None


class Dimensions(Reply):
    length: Amount = None
    width: Amount = None
    height: Amount = None


class Item(Reply):
    """A product or a variation, as its owner entered it."""

    id: int
    name: Text = ""
    type: str = "variation"
    status: str = "publish"
    catalog_visibility: str = "visible"
    post_password: str = ""
    permalink: Link = None
    sku: Code = ""
    global_unique_id: Code = ""
    description: str = ""
    short_description: str = ""
    price: Amount = None
    regular_price: Amount = None
    on_sale: bool = False
    tax_status: str = "taxable"
    tax_class: str = "standard"
    manage_stock: bool | str = False
    """ "parent" for a variation that shares its product's count."""
    stock_quantity: Amount = None
    stock_status: str = ""
    backorders: str = "no"
    weight: Amount = None
    dimensions: Dimensions = Dimensions()
    categories: list[Term] = []
    tags: list[Term] = []
    brands: list[Term] = []
    images: list[Image] = []
    image: Image = Image()
    attributes: list[Attribute] = []
    grouped_products: list[int] = []


class Prices(Reply):
    """In the currency's smallest unit."""

    price: int = 0
    regular_price: int = 0
    currency_code: Code
    currency_minor_unit: int = Field(ge=0, le=20)


class Availability(Reply):
    text: str = ""


class Listing(Reply):
    """A product or a variation, as the Store API shows it to a visitor."""

    id: int
    prices: Prices
    is_password_protected: bool = False
    low_stock_remaining: Amount = None
    stock_availability: Availability | None = None


class Meta(Reply):
    key: str = ""
    value: Any = None


class WithMeta(Reply):
    meta_data: list[Meta] = []

    def meta(self, key: str) -> Any:
        return next((each.value for each in self.meta_data if each.key == key), None)


class Line(Reply):
    name: Text = ""
    sku: Code = ""
    quantity: int | float = 1


class Billing(Reply):
    email: str = ""


class Refund(Reply):
    total: Amount = None


class Purchase(WithMeta):
    """An order."""

    id: int
    number: Code = ""
    status: Text
    customer_id: int = 0
    billing: Billing = Billing()
    line_items: list[Line] = []
    total: Amount = None
    currency: Text = ""
    date_created: datetime | None = None
    date_paid: datetime | None = None
    payment_method: str = ""
    needs_payment: bool = False
    payment_url: Link = None
    refunds: list[Refund] = []


class Fulfilment(WithMeta):
    is_fulfilled: bool = False
    date_deleted: str = ""


class Account(Reply):
    id: int
    email: str = ""


class TaxRate(Reply):
    country: str = ""
    state: str = ""
    postcodes: list[str] = []
    cities: list[str] = []
    rate: Decimal
    priority: int = 1
    compound: bool = False
    shipping: bool = True
    tax_class: str = Field(default="standard", alias="class")


class Rendered(Reply):
    rendered: str = ""
    protected: bool = False


class Post(Reply):
    """A page or a post of WordPress."""

    id: int
    slug: str = ""
    status: str = "publish"
    link: Code
    title: Rendered = Rendered()
    content: Rendered = Rendered()


class Location(Reply):
    code: Code = ""
    type: str = ""


class Setting(Reply):
    value: Any = ""


class Method(Reply):
    """A way of delivery in one shipping zone."""

    title: Text = ""
    enabled: bool = True
    method_id: str = ""
    settings: dict[str, Setting] = {}

    def setting(self, name: str) -> str:
        return str(self.settings.get(name, Setting()).value).strip()
