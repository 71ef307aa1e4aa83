"""The frame around every page: name, navigation, theme and the address."""

import param
from panel.custom import Child

from knothe_app.components.base import Component, script, styles


class Shell(Component):
    page = Child(doc="Set once: a new child would draw the whole shell again.")
    navigation = Child()
    dark = param.Boolean()
    present = param.Boolean()
    query = param.String(doc="What the address should hold after its question mark.")
    notice = param.String()

    _synced = ("dark", "present", "notice")
    _esm = script("shell")
    _stylesheets = styles("shell")
