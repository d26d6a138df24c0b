"""Bytecode, compiled once per wheel and interpreter, and only for what attempts import.

An attempt reports only the names of modules. The harness compiles their sources itself, and links
the result into each environment that has the same files. So no attempt writes what another runs.
"""
