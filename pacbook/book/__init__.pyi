from .chapter import Chapter as Chapter
from .project import example as example
from .report import Report as Report
