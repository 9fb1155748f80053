"""Checks each connection and right that the worker needs, and changes nothing."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from typing import Literal

from ..connectors.alfresco import (
    Alfresco,
    AlfrescoError,
    Forbidden,
    Gone,
    LoginFailed,
    Node,
    Person,
    content_model,
)
from ..connectors.alfresco.search import PAGE, date_range
from ..connectors.events import BrokerError
from .errors import Problem
from .folders import find_folder
from .intake import event_source
from .labels import labels_for
from .ledger import Ledger, now
from .ledger.database import SchemaBehind
from .outcomes import Stop
from .scope import Scope
from .services import open_alfresco, open_reader
from .serving import Serving
from .settings import Settings
from .sweep import DOCUMENTS

State = Literal["ok", "warning", "failed", "skipped"]

_OLDEST_ALFRESCO = 7
_SAMPLE = 20


@dataclass(frozen=True, slots=True)
class Verdict:
    status: State
    detail: str
    remedy: str | None = None

    @classmethod
    def of(cls, problem: Problem) -> "Verdict":
        """A problem reads "cause; remedy"."""
        cause, _, remedy = str(problem).rpartition("; ")
        if not cause:
            return cls("failed", _sentence(remedy), "Correct that, and run `pigeonhole doctor` again.")
        return cls("failed", _sentence(cause), _sentence(remedy))


Check = Callable[[], Awaitable[Verdict]]


async def examine(settings: Settings) -> AsyncIterator[tuple[str, Verdict]]:
    """Each check's name and verdict. A check is skipped only if one that it needs has failed."""
    async with AsyncExitStack() as stack:
        repository = None
        try:
            repository = _Repository(settings, *await stack.enter_async_context(open_alfresco(settings)))
        except Problem as error:
            is_login = isinstance(error.__cause__, LoginFailed) or str(error).startswith("no login")
            yield "login" if is_login else "alfresco", Verdict.of(error)
            for name in ("alfresco" if is_login else "login", "content model", "search", "folders", "rights"):
                yield name, Verdict("skipped", "It needs a connection to Alfresco.")
        else:
            for name, check in repository.checks.items():
                yield name, await _attempt(check)
        yield "broker", await _attempt(lambda: _broker(settings))
        ledger = _LedgerChecks(settings, stack)
        yield "database", await _attempt(ledger.database)
        yield "ocr", await _attempt(lambda: _ocr(settings))
        yield "model", await _attempt(ledger.model)


async def _attempt(check: Check) -> Verdict:
    try:
        return await check()
    except Problem as error:
        return Verdict.of(error)
    except BrokerError as error:
        return Verdict("failed", _sentence(error.cause), _sentence(error.remedy))
    except AlfrescoError as error:
        return Verdict("failed", _sentence(str(error)), "See Alfresco's log, and any proxy in front of it.")


class _Repository:
    def __init__(self, settings: Settings, alfresco: Alfresco, account: Person) -> None:
        self._settings = settings
        self._alfresco = alfresco
        self._account = account
        self._newest: list[Node] = []
        self.checks: dict[str, Check] = {
            "alfresco": self._version,
            "login": self._login,
            "content model": self._content_model,
            "search": self._search,
            "folders": self._folders,
            "rights": self._rights,
        }

    async def _version(self) -> Verdict:
        server = await self._alfresco.server()
        if server is None:
            return Verdict(
                "warning",
                "The discovery API is off, so the version and any security marks are unknown.",
                "Set system.api.discovery.enabled=true in alfresco-global.properties.",
            )
        found = f"{server.edition} {server.version} at {self._settings.alfresco_url}"
        if int(server.version.split(".")[0]) < _OLDEST_ALFRESCO:
            return Verdict("failed", found, f"Upgrade to Alfresco {_OLDEST_ALFRESCO}.0 or later.")
        return Verdict("ok", found)

    async def _login(self) -> Verdict:
        if self._account.is_admin:
            return Verdict(
                "warning",
                f"Logged in as {self._account.id}, an administrator, who can read every document.",
                "Give the worker an account of its own; see docs/operations.md.",
            )
        return Verdict("ok", f"Logged in as {self._account.id}.")

    async def _content_model(self) -> Verdict:
        if await content_model.is_installed(self._alfresco):
            return Verdict("ok", f"{content_model.ASPECT} is active.")
        if self._settings.dry_run:
            return Verdict("ok", "Not installed, and a dry run does not need it.")
        remedy = "Run `pigeonhole setup` with an administrator's login."
        return Verdict("failed", f"{content_model.ASPECT} is missing or incomplete.", remedy)

    async def _search(self) -> Verdict:
        remedy = "Check that Solr or Elasticsearch runs and has indexed the repository."
        # A date range makes the index answer, as it must for the sweep.
        query = f"{DOCUMENTS} AND {date_range('cm:created', now().replace(2000, 1, 1))}"
        try:
            self._newest, _ = await self._alfresco.search.page(
                query, limit=PAGE, sort="cm:created", newest=True
            )
        except AlfrescoError as error:
            return Verdict("failed", _sentence(str(error)), remedy)
        if not self._newest:
            return Verdict("warning", f"The index shows {self._account.id} no documents.", remedy)
        return Verdict("ok", f"The index answers. Its newest document is of {self._newest[0].created_at:%F}.")

    async def _folders(self) -> Verdict:
        settings, missing = self._settings, dict[str, str]()
        for setting in ("excluded_folders", "confidential_folders", "folders"):
            for name in getattr(settings, setting):
                if not await find_folder(self._alfresco, name):
                    missing[name] = setting
        if missing:
            variables = " and ".join(sorted({f"PIGEONHOLE_{name.upper()}" for name in missing.values()}))
            return Verdict(
                # The account may have been shut out of a confidential folder on purpose.
                "failed" if "folders" in missing.values() else "warning",
                f"{self._account.id} sees no folder {', '.join(missing)}.",
                f"Correct {variables}, which takes ids or paths such as /Shared/Inbox, or grant access.",
            )
        named = len(settings.folders + settings.excluded_folders + settings.confidential_folders)
        return Verdict("ok", f"All {named} in the settings exist." if named else "The settings name none.")

    async def _rights(self) -> Verdict:
        name = self._account.id
        remedy = f"Make {name} a Collaborator in the sites and folders to classify; see docs/operations.md."
        try:
            root = await self._alfresco.node("-root-")
        except (Forbidden, Gone):
            return Verdict("failed", f"{name} may not read Company Home.", f"Make {name} a Consumer there.")
        sample = await self._untyped_documents()
        if not sample:
            places = [await find_folder(self._alfresco, folder) for folder in self._settings.folders]
            if all(folder and folder.may_update for folder in places or [root]):
                return Verdict("ok", f"{name} may change the folders in scope.")
            return Verdict("warning", "There is no untyped document in scope to check the rights on.", remedy)
        closed = [node for node in sample if not node.may_update]
        if not closed:
            return Verdict("ok", f"{name} may change the {len(sample)} newest untyped documents.")
        return Verdict(
            "failed" if len(closed) == len(sample) and not self._settings.dry_run else "warning",
            f"{name} may not change {len(closed)} of the {len(sample)} newest untyped documents, "
            f"such as one in {closed[0].folder}.",
            remedy,
        )

    async def _untyped_documents(self) -> list[Node]:
        settings, alfresco = self._settings, self._alfresco
        dictionary_id = await content_model.data_dictionary_id(alfresco) if self._newest else None
        scope = Scope(settings, alfresco, dictionary_id=dictionary_id, has_security_marks=False)
        labels, sample = labels_for(settings, alfresco), list[Node]()
        await labels.refresh()
        for hit in [hit for hit in self._newest if labels.is_target(hit, ())][: 5 * _SAMPLE]:
            try:
                node = await scope.look(hit.id)
            except Stop:
                continue
            if labels.is_target(node, ()) and not scope.why_out_of_scope(node) and not node.is_locked:
                sample.append(node)
            if len(sample) == _SAMPLE:
                break
        return sample


class _LedgerChecks:
    def __init__(self, settings: Settings, stack: AsyncExitStack) -> None:
        self._settings = settings
        self._stack = stack
        self._ledger: Ledger | None = None
        self._is_new = False

    async def database(self) -> Verdict:
        ledger = self._stack.enter_context(closing(Ledger(self._settings.database_url.get_secret_value())))
        where = f"{'SQLite' if ledger.is_sqlite else 'PostgreSQL'}, {ledger.engine.url.database}"
        try:
            ledger.prepare(migrate=False)
        except SchemaBehind:
            if not self._settings.migrate:
                raise
            self._is_new = True
            return Verdict("ok", f"{where}. The next command that uses it brings its schema up to date.")
        self._ledger = ledger
        return Verdict("ok", f"{where}. The schema is up to date.")

    async def model(self) -> Verdict:
        if not self._ledger and not self._is_new:
            return Verdict("skipped", "It needs the database.")
        if self._ledger:
            serving = Serving(self._ledger)
            await serving.refresh()
            if serving.error:
                remedy = "Run `pigeonhole models rollback`, or `pigeonhole train`. Documents wait meanwhile."
                return Verdict("failed", _sentence(serving.error), remedy)
            if serving.model:
                return Verdict("ok", f"{serving.model.version} serves {len(serving.labels)} types.")
        return Verdict("warning", "No model is serving, so documents wait.", "Run `pigeonhole train`.")


async def _broker(settings: Settings) -> Verdict:
    source = event_source(settings)
    if source is None:
        return Verdict("ok", f"None is set, so a search every {settings.sweep_seconds:g} s finds uploads.")
    await source.check()
    return Verdict("ok", f"Events can be read from {source}")


async def _ocr(settings: Settings) -> Verdict:
    with open_reader(settings):
        return Verdict("ok", f"{settings.ocr_engine} has {', '.join(settings.ocr_languages)}.")


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."
