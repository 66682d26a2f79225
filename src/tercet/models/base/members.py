"""The members of a hybrid as settings: given as names, models or text, and kept as plain values."""

from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, model_validator

from tercet.models.base.model import Model
from tercet.models.base.registry import model_class
from tercet.settings import Settings


def listed(value: Any) -> Any:
    """The entries of text such as "a,b"."""
    if isinstance(value, str):
        return [entry.strip() for entry in value.split(",") if entry.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]


Numbers: TypeAlias = Annotated[list[float], BeforeValidator(listed)]


class HybridSettings(Settings):
    """Members are names or models. A key such as "als.dim" is a setting of a member."""

    models: list[dict[str, Any]]
    """Each member's name, and its settings."""

    @model_validator(mode="before")
    @classmethod
    def _gather_members(cls, given: dict[str, Any]) -> dict[str, Any]:
        wanted = given.get("models", cls.model_fields["models"].default)
        members = [_described(member) for member in listed(wanted)]
        for key in (key for key in given if "." in key):
            name, _, setting = key.partition(".")
            owners = [member for member in members if member["name"] == model_class(name).name]
            if not owners:
                raise ValueError(f"{key} is for {name}, which is not among the models")
            for member in owners:
                member[setting] = given[key]
        for member in members:
            built(member)  # so that a bad setting is refused before anything is fitted
        return {key: value for key, value in given.items() if "." not in key} | {"models": members}


def _described(member: Any) -> dict[str, Any]:
    if isinstance(member, Model):
        settings = member.settings.model_dump(exclude={"threads", "device"})
        if "seed" not in member.settings.model_fields_set:
            del settings["seed"]
        return {"name": member.name, **settings}
    settings = member if isinstance(member, dict) else {"name": member}
    return settings | {"name": model_class(str(settings.get("name"))).name}


def built(member: dict[str, Any], **defaults: Any) -> Model:
    settings = defaults | member
    return model_class(settings.pop("name"))(**settings)


def chosen_settings(model: Model) -> dict[str, Any]:
    """The values that a fit gave to the settings left unset, as `alpha_` is that of `alpha`."""
    return {
        name: getattr(model, f"{name}_", None) for name, given in model.settings if given is None
    }
