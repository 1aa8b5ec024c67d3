"""A shop's tools, over the database that `SHOP_DATABASE_URL` names."""

from shop.customers import demo_sign_in, identify
from shop.tickets import forget_tickets, hand_off_stopped_run
from tools.shop.orders import cancel_order, get_order_status, list_orders, request_return
from tools.shop.policies import search_policies
from tools.shop.products import check_stock, get_price, search_products
from tools.shop.tickets import hand_off

TOOLS = [
    get_price,
    check_stock,
    search_products,
    get_order_status,
    cancel_order,
    hand_off,
    search_policies,
    list_orders,
    request_return,
]

# These take an address in `context["user"]` as proof of who is asking. With this, the service
# checks that it was verified, even when it is given another `Site` than the shop's, or none.
for _tool in (get_order_status, list_orders, cancel_order, request_return, hand_off):
    _tool.metadata = {**(_tool.metadata or {}), "identify": identify}

__all__ = [
    "TOOLS",
    "cancel_order",
    "check_stock",
    "demo_sign_in",
    "forget_tickets",
    "get_order_status",
    "get_price",
    "hand_off",
    "hand_off_stopped_run",
    "list_orders",
    "request_return",
    "search_policies",
    "search_products",
]
