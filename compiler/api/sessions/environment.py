"""What programs ask of ONNX Runtime's module, and tell it."""

from __future__ import annotations

PROVIDER = "CPUExecutionProvider"


def get_available_providers() -> list[str]:
    return [PROVIDER]


def get_all_providers() -> list[str]:
    return [PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """unspool keeps no log."""


def set_default_logger_verbosity(level: int) -> None:
    """unspool keeps no log."""


def disable_telemetry_events() -> None:
    """unspool has no telemetry."""
