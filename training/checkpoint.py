"""`MODEL.partial`: a model folder that can be served as it is, plus one file from which training goes on."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from query2box.model.errors import ModelError
from query2box.model.folder import check_destination, delete_model, flush, holds_model, save_model
from query2box.model.manifest import Validation
from query2box.model.trained import TrainedModel
from query2box.training.curves import curve_files
from query2box.training.loop import Course
from query2box.training.presets import LinkRecipe, Recipe

Stage = Literal["opening", "links", "boxes", "scored"]  # once scored, a run may learn its held-out facts


class Run(BaseModel):
    """All that a run knows, other than its tensors."""

    fingerprint: int
    preset: str
    seed: int
    planned_seconds: float
    recipe: Recipe
    link_recipe: LinkRecipe
    boxes: Course
    links: Course
    stage: Stage = "opening"
    inherited_steps: int = 0  # taken by the models that this one started from
    removed_facts: int = 0  # that those models knew
    calibrated_on: int  # held-out facts; where that is not this run's own count, the fit is an older model's
    validation: Validation | None = None


class Partial:
    def __init__(self, out: Path) -> None:
        out = out if out.name not in ("", "..") else out.resolve()
        self.folder = out.with_name(f"{out.name}.partial")
        self._file, self._draft = self.folder / "checkpoint.safetensors", self.folder / "checkpoint.draft"

    def check_unused(self, overwrite: bool) -> None:
        if holds_model(self.folder) and not overwrite:
            raise ModelError(
                f"{self.folder} holds an interrupted run. Add --resume to go on, or --overwrite to restart."
            )
        if self.folder.exists():
            check_destination(self.folder, overwrite)

    def save(self, model: TrainedModel, run: Run, tensors: dict[str, Tensor]) -> None:
        """The checkpoint has its own copy of the weights, so each half stands alone, and is one rename."""
        save_model(model, self.folder, overwrite=True, extras=curve_files(run.boxes.curve))
        try:
            save_file(tensors, self._draft, metadata={"run": run.model_dump_json()})
            flush(self._draft)
            self._draft.replace(self._file)
        except (OSError, SafetensorError) as error:
            raise ModelError(f"Cannot write {self._file}: {error}") from None
        finally:
            self._draft.unlink(missing_ok=True)

    def load(self, fingerprint: int) -> tuple[Run, dict[str, Tensor]]:
        if not self._file.exists():
            raise ModelError(
                f"--resume: there is no checkpoint in {self.folder}. Use --overwrite in its place."
            )
        try:
            with safe_open(self._file, "pt") as file:
                run = Run.model_validate_json(file.metadata()["run"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError, ValidationError, KeyError, TypeError):
            raise ModelError(
                f"{self._file} is damaged, or from another release. Start again with --overwrite."
            ) from None
        if run.fingerprint != fingerprint:
            raise ModelError(
                f"--resume: {self.folder} was trained on other facts. Give the same GRAPH and options as "
                f"before, or go on from its weights with --from {self.folder} --overwrite."
            )
        return run, tensors

    def discard(self) -> None:
        if holds_model(self.folder):
            delete_model(self.folder, extras=[self._file.name, self._draft.name, *curve_files([])])
