from rates import FOR_A_LATE_IMPORT as COPY  # noqa: F401
