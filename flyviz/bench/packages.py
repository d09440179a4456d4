"""The versions of the packages that a result depends on."""

from importlib.metadata import PackageNotFoundError, version


def version_of(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
