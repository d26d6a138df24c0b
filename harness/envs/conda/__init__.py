"""conda-forge, through py-rattler. It supplies the interpreters."""
