"""Serving a script's downloads, while its sandbox has no network.

serving.py     what an attempt is given: a port, variables and a certificate
proxy.py       the server on that port
traffic.py     which requests it answers, and what the attempt is later told to have done
"""
