"""The menus: a few slots, each a legal move described by what it would do."""

from rummy_env.encoding.menu_v0.menus import FullMenu as FullMenu
from rummy_env.encoding.menu_v0.menus import Menu as Menu
