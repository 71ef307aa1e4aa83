"""panel serve app/dashboard.py --address 127.0.0.1"""

from knothe_app.server import visit

visit().servable(title="Knothe", location=False)
