"""Sample programs and machine files. `foretrace demo` uses the stencil."""
