"""Removes repeated work from Hydra, which otherwise takes most of the time of a tiny fairseq command."""

import copy
from functools import cache

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser

_stock_parse_rule = OverridesParser.parse_rule
_parser = OverridesParser.create()


@cache
def _parse_rule_once(text, rule_name):
    return _stock_parse_rule(_parser, text, rule_name)


# fairseq passes some 250 overrides, and nearly all are the same in every command.
OverridesParser.parse_rule = lambda _, text, rule_name: copy.deepcopy(_parse_rule_once(text, rule_name))
# Hydra copies its repository, and with it the store of all configs, which it only reads.
ConfigStore.__deepcopy__ = lambda store, _: store
