"""Prints the installed genai-prices package's data as the catalogue, with one model on each line."""

import dataclasses
import datetime
import json
from decimal import Decimal

import genai_prices
from genai_prices.data import providers
from genai_prices.types import ModelPrice

# Nothing here bears on a price.
LEFT_OUT = {
    "context_window",
    "deprecated",
    "description",
    "extractors",
    "price_comments",
    "pricing_urls",
}


def plain(value: object) -> object:
    """What JSON has for one of the package's own types."""
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, ModelPrice):
        return {
            key: rate
            for key, rate in vars(value).items()
            if rate is not None and not key.startswith("_")
        }
    if dataclasses.is_dataclass(value):
        names = [
            field.name for field in dataclasses.fields(value) if not field.name.startswith("_")
        ]
        fields = {name.rstrip("_"): getattr(value, name) for name in names if name not in LEFT_OUT}
        return {name: field for name, field in fields.items() if field is not None}
    raise TypeError(f"cannot export {value!r}")


catalogue = {
    "source": f"genai-prices {genai_prices.__version__}",
    "stored_at": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
    "providers": providers,
}
print(json.dumps(catalogue, default=plain, separators=(",", ":")).replace('{"id":', '\n{"id":'))
