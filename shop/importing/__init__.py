"""From exported files to the shop's database: sheets, then tables, then products and orders."""
