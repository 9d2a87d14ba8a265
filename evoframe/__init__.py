"""Evolve neural networks and solve several optimisation tasks at once.

The public names are listed in `__init__.pyi`. Each loads on first use, so importing evoframe is quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
