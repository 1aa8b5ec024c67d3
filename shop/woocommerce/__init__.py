"""A live WooCommerce shop, through its REST API v3."""

from shop.woocommerce.shop import Shop

__all__ = ["Shop"]
