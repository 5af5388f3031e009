"""`python -m scripts.servers` fills the cache that Kafka starts from, ahead of the first start."""

import sys

from scripts.programs import Missing
from scripts.servers.kafka import class_archive

try:
    class_archive()
except Missing as error:
    sys.exit(str(error))
