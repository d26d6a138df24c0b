"""The operating system: files, helper programs, the sandbox, and facts about this machine."""
