"""Says which locale and time zone a process really has. Keeps to Python 3.6.

Usage: regional_check.py TIMESTAMP...
"""

import _locale
import calendar
import json
import sys
import time

try:
    name = _locale.setlocale(_locale.LC_ALL, "")
except _locale.Error:
    name = None
facts = {"locale": name}
if sys.platform == "win32":
    facts["language"], facts["code_page"] = _locale._getdefaultlocale()
moments = map(int, sys.argv[1:])
facts["offsets"] = [calendar.timegm(time.localtime(moment)) - moment for moment in moments]
print(json.dumps(facts))
