/* Leaves a line marker in preprocessed output; see tracer/toolchain/compiler_cache.py. */
#line 1 FORETRACE_STAMP
#undef FORETRACE_STAMP
