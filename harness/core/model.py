"""The base of every model that is stored or reported."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

# Repeats `drivers.Mode`, so that no command has to import `drivers` to read a record. A test compares them.
Mode = Literal["readonly", "supervised", "autonomous"]
Sandbox = Literal["auto", "repo", "off"]


class Model(BaseModel):
    # A command uses few of the models that it imports, and building one takes milliseconds.
    model_config = ConfigDict(defer_build=True)
