"""Requests on a full disk: one that needs room gets a 507, and one that deletes is lent the reserve."""

from contextlib import ExitStack

from anyio import CancelScope, to_thread
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabletrace.store.database import Database
from tabletrace.store.disk import is_disk_full
from tabletrace_app.problems import problem_for


class FullDisk:
    """It goes outside the guard, since a deletion's entry in the audit log needs room too."""

    def __init__(self, app: ASGIApp, database: Database) -> None:
        self._app = app
        self._database = database

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        loan, has_replied = ExitStack(), False

        async def repay() -> None:
            if scope["method"] == "DELETE":
                with CancelScope(shield=True):
                    await to_thread.run_sync(loan.close)

        async def replying(message: Message) -> None:
            nonlocal has_replied
            if not has_replied:
                has_replied = True
                # First, so that the caller's next request sees the disk as it is.
                await repay()
            await send(message)

        try:
            if scope["method"] == "DELETE":
                await to_thread.run_sync(loan.enter_context, self._database.making_room())
            await self._app(scope, receive, replying)
        except Exception as error:
            if has_replied or not is_disk_full(error):
                raise
            await problem_for(error)(scope, receive, replying)
        finally:
            if not has_replied:
                await repay()
