"""The keys of every study."""

from pydantic import Field, JsonValue

from rxvigil.pipelines.study.section import Section, StudyPath


class Study(Section):
    design: str
    output: StudyPath | None = None
    """The output folder; by default runs/NAME beside a study file NAME.yaml."""
    seed: int = Field(1, ge=0)
    """Seeds every fold, replicate and tie-break."""
    min_cell_count: int = Field(5, ge=0)
    """Counts from 1 to one less than this are masked in the results."""

    def settings(self, *keys: str) -> dict[str, JsonValue]:
        """The named keys as plain data, for a stage to be keyed on."""
        plain = self.model_dump(mode="json")
        return {key: plain[key] for key in keys}
