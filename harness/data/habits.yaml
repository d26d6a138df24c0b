# What the snippets in projects' reports take for granted. docs/importing.md explains the keys.
# A workspace's own habits.yaml is laid over this file.

imports:
  np: import numpy as np
  pd: import pandas as pd
  plt: import matplotlib.pyplot as plt
  mpl: import matplotlib as mpl
  sns: import seaborn as sns
  so: import seaborn.objects as so
  xr: import xarray as xr
  pl: import polars as pl
  pa: import pyarrow as pa
  dd: import dask.dataframe as dd
  da: import dask.array as da
  nx: import networkx as nx
  tf: import tensorflow as tf
  jnp: import jax.numpy as jnp
  sa: import sqlalchemy as sa
  Image: from PIL import Image
  Path: from pathlib import Path
  Decimal: from decimal import Decimal
  Fraction: from fractions import Fraction
  StringIO: from io import StringIO
  BytesIO: from io import BytesIO
  OrderedDict: from collections import OrderedDict
  defaultdict: from collections import defaultdict
  namedtuple: from collections import namedtuple
  dataclass: from dataclasses import dataclass
  deepcopy: from copy import deepcopy
  cached_property: from functools import cached_property
  partial: from functools import partial
  timedelta: from datetime import timedelta
  pprint: from pprint import pprint
  Enum: from enum import Enum
  Any: from typing import Any
  Dict: from typing import Dict
  List: from typing import List
  Optional: from typing import Optional
  Union: from typing import Union

projects:
  astropy:
    imports:
      u: import astropy.units as u
      fits: from astropy.io import fits

  black:
    command: [black, --diff, "{file}"]
    finished: would be (reformatted|left unchanged)|^reformatted |left unchanged

  django:
    imports:
      models: from django.db import models
      forms: from django import forms
      admin: from django.contrib import admin
      timezone: from django.utils import timezone
      transaction: from django.db import transaction
      User: from django.contrib.auth.models import User
      _: from django.utils.translation import gettext_lazy as _
    values:
      # An app's label starts its tables' names, so it shows in any SQL that a report quotes.
      app: {pattern: 'FROM "([a-z]+)_', default: app}
    setup: |
      import django
      from django.apps import AppConfig
      from django.conf import settings


      class ThisScript(AppConfig):
          name = __name__
          label = "{app}"


      settings.configure(
          INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth", __name__ + ".ThisScript"],
          DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
          TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
          SECRET_KEY="not secret",
      )
      django.setup()
    after_classes: |
      from django.core.management import call_command
      from django.db import connection
      from django.db.models import Model

      call_command("migrate", verbosity=0)
      with connection.schema_editor() as editor:
          for model in list(globals().values()):
              if isinstance(model, type(Model)) and model.__module__ == __name__:
                  if not (model._meta.abstract or model._meta.proxy):
                      editor.create_model(model)
    triggers:
      handle: |
        if "Command" in globals():
            globals()["Command"]().handle()
      run_checks: |
        from django.core import checks

        print(checks.run_checks())

  flake8:
    command: [flake8, "{file}"]

  isort:
    command: [isort, --diff, "{file}"]

  matplotlib:
    env: {MPLBACKEND: Agg}

  mypy:
    command: [mypy, "{file}"]
    finished: '^(Success:|Found \d+ errors? in \d+ files? \(checked)'

  paddlenlp:
    needs: [paddlepaddle]
  paddleocr:
    needs: [paddlepaddle]

  pylint:
    command: [pylint, "{file}"]
    finished: Your code has been rated

  pytest:
    command: [pytest, "{file}"]
    finished: '^=+ \d+ (passed|failed|xfailed|skipped).* in \d'

  ruff:
    command: [ruff, check, "{file}"]
    finished: '^(All checks passed|Found \d+ errors?\.)'

  seaborn:
    env: {MPLBACKEND: Agg}

  sympy:
    # Most reports come from isympy, which starts with these.
    everything: from sympy import *
    names:
      "[fgh]": "{name} = Function('{name}')"
      "[kmn]": "{name} = Symbol('{name}', integer=True)"
      '[a-z]\d?|[ABDFGHJ-MPRT-Z]|alpha|theta|phi|omega|mu|sigma|tau|rho': "{name} = Symbol('{name}')"
    imports:
      sp: import sympy as sp
      sym: import sympy as sym
    displays:
      - "sympy.pretty({value}, use_unicode=True)"
      - "sympy.pretty({value}, use_unicode=False)"

  torch:
    imports:
      nn: from torch import nn
      F: import torch.nn.functional as F
