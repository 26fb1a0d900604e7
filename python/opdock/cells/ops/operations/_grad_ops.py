"""MindSpore keeps ops such as BiasAddGrad here. Any op of the registry is found."""

from . import __dir__, __getattr__  # noqa: F401
