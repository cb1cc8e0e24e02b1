"""Being moved here."""

from rummy_training.reports.files import claim_report as claim_report
