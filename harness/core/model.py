"""The base of every model that is stored or reported."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from drivers import Mode as Mode

Sandbox = Literal["auto", "repo", "strict", "off"]
AppliedSandbox = Literal["repo", "strict", "off"]


class Model(BaseModel):
    # A command uses few of the models that it imports, and building one takes milliseconds.
    model_config = ConfigDict(defer_build=True)
