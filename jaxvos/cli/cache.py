"""JAX's persistent compilation cache, which the commands turn on and the library leaves alone."""

import os
from pathlib import Path


def keep_compiled_programs() -> None:
    """Caches every program, in `$JAX_COMPILATION_CACHE_DIR` or else the user's cache folder."""
    import jax

    from jaxvos.models.compiled import mend_compilation_cache

    mend_compilation_cache()
    if not os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        jax.config.update("jax_compilation_cache_dir", str(home / "jaxvos" / "compiled"))
    # By default quick compiles are left out, and together they take seconds.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
