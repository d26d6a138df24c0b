from dateutil import tz

print(tz.tzutc())
