from .chance import Chance as Chance
from .microdynamics.heads import MicrodynamicsEstimator as MicrodynamicsEstimator
from .microdynamics.heads import MicrodynamicsForest as MicrodynamicsForest
