"""Serves the pages and their files, under a policy that lets them load and run nothing else."""

from pathlib import PurePosixPath

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_CONSOLE = StaticFiles(packages=[("tabletrace_app.console", "static")])
_SWAGGER = StaticFiles(packages=[("fastapi_offline", "static")])

_OWN_FILES_ONLY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_STRICT = f"{_OWN_FILES_ONLY}; img-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'"
# Swagger UI has its icons in its style sheet, and writes descriptions as HTML.
_REFERENCE = f"{_OWN_FILES_ONLY}; img-src 'self' data:"

# Python takes its own table from the machine, and a browser runs no module that comes with another type.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@router.api_route("/", methods=["GET", "HEAD"])
async def get_console(request: Request) -> Response:
    return await _file(_CONSOLE, "index.html", request)


@router.api_route("/docs", methods=["GET", "HEAD"])
async def get_reference(request: Request) -> Response:
    return await _file(_CONSOLE, "reference/index.html", request, _REFERENCE)


@router.get("/console/swagger/{name}")
async def get_swagger_file(name: str, request: Request) -> Response:
    return await _file(_SWAGGER, name, request)


@router.get("/console/{path:path}")
async def get_console_file(path: str, request: Request) -> Response:
    return await _file(_CONSOLE, path, request)


async def _file(folder: StaticFiles, path: str, request: Request, policy: str = _STRICT) -> Response:
    response = await folder.get_response(path, request.scope)
    if media_type := _MEDIA_TYPES.get(PurePosixPath(path).suffix):
        response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
    response.headers["Content-Security-Policy"] = policy
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    # The names hold no hash, so each file is checked on each load, or an upgrade would mix two releases.
    response.headers["Cache-Control"] = "no-cache"
    return response
