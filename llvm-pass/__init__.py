"""The sources of the LLVM pass, which `foretrace cc` builds against the LLVM that it finds."""
