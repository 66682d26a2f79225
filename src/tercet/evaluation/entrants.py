"""The models of a comparison: their names in the result, and their settings."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from tercet.errors import TercetError, unknown_name
from tercet.models.base.model import Model
from tercet.models.base.registry import model_class

OF_THE_RUN = ("seed", "threads", "device")


def entrants(models: Any, settings: Mapping[str, Any]) -> dict[str, Model]:
    """Models by label, from names and objects, or from a mapping of labels to those.

    A name takes each of `settings` that it has. An object keeps those that it was given.
    """
    if isinstance(models, str):
        models = [name.strip() for name in models.split(",") if name.strip()]
    elif not isinstance(models, Iterable):
        models = [models]
    listed = list(models.values() if isinstance(models, Mapping) else models)
    if not listed:
        raise TercetError("Name at least one model.")
    classes = list(map(_class_of, listed))
    built = []
    for model, cls, own in zip(listed, classes, shared_out(settings, classes), strict=True):
        if isinstance(model, Model):
            kept = model.settings.model_fields_set & set(OF_THE_RUN) | chosen_settings(model).keys()
            built.append(changed(model, {k: v for k, v in own.items() if k not in kept}))
        else:
            built.append(cls(**own))
    labels = list(map(str, models)) if isinstance(models, Mapping) else _labels(built)
    return dict(zip(labels, built, strict=True))


def shared_out(settings: Mapping[str, Any], classes: list[type[Model]]) -> list[dict[str, Any]]:
    """For each class, the settings that it has. A key like "als.dim" is for that model alone."""
    shares: list[dict[str, Any]] = [{} for _ in classes]
    for key in sorted(settings, key=lambda key: "." in key):
        owner, _, name = key.partition(".") if "." in key else ("", "", key)
        takers = [
            share
            for share, cls in zip(shares, classes, strict=True)
            if (cls.name == owner.lower() if owner else name in cls.settings_class().model_fields)
        ]
        if not takers and owner:
            raise unknown_name(f"model in {key}:", owner, dict.fromkeys(c.name for c in classes))
        if not takers:
            known = {field for cls in classes for field in cls.settings_class().model_fields}
            raise unknown_name("setting", key, sorted(known))
        for share in takers:
            share[name] = settings[key]
    return shares


def changed(model: Model, changes: Mapping[str, Any]) -> Model:
    """An unfitted model like this one."""
    run = model.settings.model_dump(include=set(OF_THE_RUN))
    return type(model)(**(run | chosen_settings(model) | dict(changes)))


def chosen_settings(model: Model) -> dict[str, Any]:
    """The fewest settings that rebuild the model, so that defaults can follow a changed one."""
    cls, whole = model.settings_class(), model.settings.model_dump(exclude=set(OF_THE_RUN))
    needed = dict(whole)
    for key in reversed(whole):  # the first, such as the loss, tend to decide the others
        fewer = {name: value for name, value in needed.items() if name != key}
        try:
            if cls.checked(fewer).model_dump(exclude=set(OF_THE_RUN)) == whole:
                needed = fewer
        except TercetError:
            continue
    return needed


def assigned_text(settings: Mapping[str, Any]) -> str:
    shown = {key: f"{v:.6g}" if isinstance(v, float) else v for key, v in settings.items()}
    return ", ".join(f"{key}={v}" for key, v in shown.items() if v is not None) or "as given"


def _class_of(model: Any) -> type[Model]:
    if isinstance(model, str):
        return model_class(model)
    cls = model if isinstance(model, type) else type(model)
    if not issubclass(cls, Model):
        raise TercetError(f"A model is a name or a tercet.Model, not {model!r}.")
    return cls


def _labels(models: list[Model]) -> list[str]:
    """Each model's name and, where that is not enough, its settings or a number."""
    names = Counter(model.name for model in models)
    labels, used = [], Counter[str]()
    for model in models:
        own = chosen_settings(model) if names[model.name] > 1 else {}
        label = f"{model.name} ({assigned_text(own)})" if own else model.name
        used[label] += 1
        labels.append(label if used[label] == 1 else f"{label} #{used[label]}")
    return labels
