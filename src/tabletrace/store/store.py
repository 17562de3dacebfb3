"""The parts of the store, put together for one process."""

import logging
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from tabletrace.policies.confinement import Confinement
from tabletrace.settings import Settings
from tabletrace.skills.embeddings import Embeddings
from tabletrace.skills.skill import SkillSource
from tabletrace.sources.addresses import allowed_address
from tabletrace.sources.live.pool import Pools
from tabletrace.store.admission import Admission
from tabletrace.store.attempts import Attempts
from tabletrace.store.audit import Audit
from tabletrace.store.batches import Batches
from tabletrace.store.copies import ConfiningCache
from tabletrace.store.critiques import Critiques
from tabletrace.store.database import Database
from tabletrace.store.datasets import Datasets
from tabletrace.store.deliveries import Deliveries
from tabletrace.store.disk import is_nearly_full
from tabletrace.store.erasure import empty_log
from tabletrace.store.events import Events
from tabletrace.store.feedback import FeedbackStore
from tabletrace.store.files import Files
from tabletrace.store.imports import Imports
from tabletrace.store.jobs import Jobs
from tabletrace.store.keys import Keys
from tabletrace.store.lessons import Lessons
from tabletrace.store.pending_feedback import PendingFeedbackStore
from tabletrace.store.policies import DatasetPolicies
from tabletrace.store.retention import Retention
from tabletrace.store.saved_questions import SavedQuestions
from tabletrace.store.sealing import Seal
from tabletrace.store.skill_search import SkillSearch
from tabletrace.store.skills import Skills
from tabletrace.store.sources import Sources
from tabletrace.store.tables import Tables
from tabletrace.store.tokens import Tokens
from tabletrace.store.viewer_skills import ViewerSkills
from tabletrace.tables.table import Table

logger = logging.getLogger(__name__)

_ABANDONED_AFTER = timedelta(hours=6)


class Store:
    """Every method of every part blocks: call it off the event loop."""

    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Beside the cache, since the system's temporary folder is often in memory and a move from it is a copy.
        self._scratch = settings.data_dir / "scratch"
        self.database = Database.from_settings(settings)
        self._data_dir = settings.data_dir
        self._seal = Seal.from_settings(settings)
        self.files = Files(self.database)
        self.tables = Tables(self.database, self.files)
        self.sources = sources = Sources(self.database, self._seal)
        # A process's jobs, exports and refreshes share each live source's turns.
        self.warehouses = Pools(settings, lambda source_id: allowed_address(sources.url_of_live(source_id), settings))
        self.cache = ConfiningCache(self.files, self.tables, self._scratch, self.warehouses, settings)
        self.jobs = Jobs(self.database, self.files, self.cache, settings.max_queued_jobs)
        self.batches = Batches(self.database, settings.max_queued_jobs)
        self.saved_questions = SavedQuestions(self.database)
        self.imports = Imports(self.database, self.files, timedelta(seconds=settings.lease_seconds))
        self.deliveries = Deliveries(self.database, self._seal)
        self.retention = Retention(self.database, self.files, self.batches, settings)
        self.keys = Keys(self.database)
        self.tokens = Tokens(self.database)
        self.audit = Audit(self.database)
        self.events = Events(self.database)
        self.attempts = Attempts(self.database, timedelta(seconds=settings.lease_seconds))
        self.datasets = Datasets(self.database, self.files, self.tables, self.cache)
        self.policies = DatasetPolicies(self.database, self.tables, self.datasets, self.cache)
        self.embeddings = Embeddings(settings)
        self.skills = Skills(self.database)
        self.skill_search = SkillSearch(self.database, self.embeddings, settings)
        self.admission = Admission(self.database, self.skill_search, settings)
        self.lessons = Lessons(self.database, self.admission, timedelta(seconds=settings.lease_seconds))
        self.critiques = Critiques(self.database)
        self.feedback = FeedbackStore(self.database, self.admission)
        self.pending_feedback = PendingFeedbackStore(self.database)

    def skills_for(
        self, workspace: str, tables: Sequence[Table], viewer_id: str | None, confinement: Confinement | None = None
    ) -> SkillSource:
        """A key has all the workspace's, and a token only its viewer's. Whatever runs them gives the confinement."""
        source = self.skill_search.source(workspace, tables)
        if viewer_id is None:
            return source
        hidden = partial(self.policies.texts.hidden, workspace, confinement or Confinement(attributes={}, tables={}))
        return ViewerSkills(source, self.jobs, viewer_id, hidden)

    def scratch(self) -> "tempfile.TemporaryDirectory[str]":
        """A folder for an upload on its way in, or a file on its way out."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True)

    def scrub(self, content_hashes: Sequence[str] | None = None) -> None:
        """Removes what a deletion leaves on this machine: local copies, of those files or of any, and SQLite's log."""
        self.cache.forget_deleted(content_hashes)
        if self.database.is_sqlite:
            empty_log(self.database)

    def reseal(self) -> None:
        """Only a gateway or a worker does this: a command may be run on a machine that lacks their key."""
        if self._seal.reseal(self.database):
            self.scrub([])

    def lacks_key(self) -> bool:
        return self._seal.count_unreadable(self.database) > 0

    def has_room(self) -> bool:
        """Also keeps up SQLite's reserve."""
        return self.database.has_room() and not is_nearly_full(self._data_dir)

    def tidy(self) -> None:
        """Clears away what killed processes left, expired tokens, and local copies of deleted tables."""
        if not self.has_room():
            logger.error("storage.full")
        self.files.remove_abandoned(_ABANDONED_AFTER)
        self.tokens.remove_expired()
        self.scrub()
        self.cache.trim()
        for folder in self._scratch.glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - _last_change(folder) > _ABANDONED_AFTER.total_seconds():
                    shutil.rmtree(folder, ignore_errors=True)

    def keep_skills_ready(self) -> int:
        """Loads the embedding model if it is at hand, embeds a few skills, and returns how many."""
        self.embeddings.prepare()
        embedded = 0
        for workspace in self.skills.workspaces():
            embedded += self.skill_search.embed_missing(workspace)
            self.skill_search.refresh(workspace)
        return embedded

    def close(self) -> None:
        self.warehouses.close()
        # The ONNX runtime can abort a process that exits while a model is being loaded.
        self.embeddings.wait(3)
        self.database.close()


def _last_change(folder: Path) -> float:
    return max(path.stat().st_mtime for path in (folder, *folder.rglob("*")))
