"""Taking an earlier release's starter skills out of a bank."""

import sqlalchemy as sa

from tabletrace.skills.starter import retired_fingerprints
from tabletrace.store.bank_edit import BankEdit
from tabletrace.store.schema import skill_sources, skills


def remove_retired(edit: BankEdit) -> None:
    """Leaves any whose text or status was ever changed, that feedback confirmed, or that a job taught again."""
    taught = sa.exists().where(skill_sources.c.skill_id == skills.c.id, skill_sources.c.job_id.is_not(None))
    untouched = sa.select(skills.c.id).filter_by(workspace_id=edit.workspace, origin="starter", version=1)
    untouched = untouched.filter_by(status="active", confirmed=False).where(~taught)
    for skill_id in edit.connection.scalars(untouched.where(skills.c.fingerprint.in_(retired_fingerprints()))).all():
        edit.remove(skill_id)
